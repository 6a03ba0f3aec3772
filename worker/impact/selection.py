"""Which of a repository's files a bump can affect. Only these are parsed and checked."""

import ast
import json
import posixpath
import re
import sys
from typing import Any

from worker.impact.libraries import Libraries
from worker.impact.memory import PINS
from worker.impact.probe import failure, run_script
from worker.impact.source.imports import ImportGraph
from worker.impact.source.modules import Module
from worker.impact.source.project import Project, parse
from worker.install import Install

INSTALLED = re.compile(r"(^|/)(site-packages|node_modules|\.tox|\.venv|\.eggs)/")


class Selection:
    def __init__(self, install: Install, libraries: Libraries) -> None:
        own = _own_files(install, libraries)
        graph = ImportGraph(install.tree, own)
        self.importing = graph.importing
        self.direct = sorted(graph.naming(libraries.tops) | own.intersection(libraries.edited))
        self.affected = sorted(graph.importing([*self.direct, *libraries.edited]))


def source_folders(install: Install) -> set[str]:
    recipe = install.recipe
    return {posixpath.normpath(folder) for folder in (recipe.project, recipe.workdir, *install.plan.local)}


def project_of(install: Install, libraries: Libraries, paths: list[str]) -> Project:
    tree = install.tree
    is_newer = tuple(map(int, install.python.minor.split("."))) > sys.version_info[:2]
    unparsed = [path for path in paths if is_newer and parse(path, tree.read(path)) is None]
    if not unparsed:
        return Project(tree, libraries.import_names)
    result = run_script(install, "parse", unparsed, {"/in": tree.folder})
    if not result.ok:
        raise failure("parser", result)
    trees = json.loads(result.stdout, object_hook=_node)
    return Project(tree, libraries.import_names, {p: Module(p, tree.read(p), trees[p]) for p in unparsed if trees[p]})


def _node(fields: dict[str, Any]) -> Any:
    if "_type" not in fields:
        return fields
    name = fields.pop("_type")
    kind = getattr(ast, name, None) or type(name, (ast.AST,), {"_fields": tuple(fields)})
    return kind(**fields)


def _own_files(install: Install, libraries: Libraries) -> set[str]:
    folders = source_folders(install)
    # A build runs in an environment of its own, which the bump does not touch.
    builds = {posixpath.normpath(f"{folder}/setup.py") for folder in folders}
    inside = tuple("" if folder == "." else f"{folder}/" for folder in folders)
    apart = tuple(f"{folder}/" for folder in _pinned_apart(install, libraries) - folders)
    return {
        path
        for path in install.tree.paths
        if path.endswith(".py")
        and path.startswith(inside)
        and not path.startswith(apart)
        and not INSTALLED.search(path)
    } - builds


def _pinned_apart(install: Install, libraries: Libraries) -> set[str]:
    """Inner folders that pin the bumped packages for themselves, and that the bump left alone."""
    recipe, before = install.recipe, libraries.old.tree
    names = "|".join(re.sub(r"\W", ".", name) for name in libraries.changed)
    pin = re.compile(rf'(?im)^(?:{names})(?:\[.*\])? *==|^name = "(?:{names})"|^\s*"(?:{names})": \{{'.encode())
    return {
        posixpath.dirname(path)
        for path in install.tree.paths
        if PINS.search(path)
        and path not in (recipe.lock, *recipe.requirement_files, *recipe.constraint_files)
        and not f"{recipe.project}/".startswith(f"{posixpath.dirname(path)}/")
        and before.entries.get(path) == install.tree.entries[path]
        and pin.search(install.tree.read(path))
    }

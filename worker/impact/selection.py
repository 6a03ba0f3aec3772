"""Which of a repository's files a bump can affect. Only these are parsed and checked."""

import posixpath
import re

from worker.impact.libraries import Libraries
from worker.impact.memory import PINS
from worker.impact.source.imports import ImportGraph
from worker.install import Install

INSTALLED = re.compile(r"(^|/)(site-packages|node_modules|\.tox|\.venv|\.eggs)/")


class Selection:
    """`direct` files import a library that the bump reaches, or were edited. `affected` adds their importers."""

    def __init__(self, install: Install, libraries: Libraries) -> None:
        own = _own_files(install, libraries)
        graph = ImportGraph(install.tree, own)
        self.importing = graph.importing
        self.direct = sorted(graph.naming(libraries.tops) | own.intersection(libraries.edited))
        self.affected = sorted(graph.importing([*self.direct, *libraries.edited]))


def source_folders(install: Install) -> set[str]:
    recipe = install.recipe
    return {posixpath.normpath(folder) for folder in (recipe.project, recipe.workdir, *install.plan.local)}


def python_files(install: Install) -> list[str]:
    """Those in the project's folders, less any environment that was committed there."""
    inside = tuple("" if folder == "." else f"{folder}/" for folder in source_folders(install))
    paths = (path for path in install.tree.paths if path.endswith(".py") and path.startswith(inside))
    return [path for path in paths if not INSTALLED.search(path)]


def _own_files(install: Install, libraries: Libraries) -> set[str]:
    folders = source_folders(install)
    # A build runs in an environment of its own, which the bump does not touch.
    builds = {posixpath.normpath(f"{folder}/setup.py") for folder in folders}
    apart = tuple(f"{folder}/" for folder in _pinned_apart(install, libraries) - folders)
    return {path for path in python_files(install) if not path.startswith(apart)} - builds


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

"""Parses a tree's files, on the repository's own Python where their syntax is newer than ours."""

import ast
import json
import sys
from typing import Any

from worker.impact.libraries import Libraries
from worker.impact.probe import failure, run_script
from worker.impact.source.modules import Module
from worker.impact.source.project import Project, parse
from worker.install import Install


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

"""Finds settings that mean the same in another form, mostly because a playbook says so."""

import ast
import re
from collections.abc import Iterator

from worker.proof.fix import Fix
from worker.proof.source.statements import Step


def equivalent_nodes(fix: Fix, *, both_sides: bool) -> Iterator[ast.AST]:
    """Those of pairs that have both sides, or those of pairs that have one. Two bare names only permit a rename."""
    pairs = [pair for pair in fix.equivalents if all(pair) == both_sides and not all(map(str.isidentifier, pair))]
    for revision in fix.edits:
        dissolved = [each for each in fix.edits if each.path == revision.path and not each.new]
        inner = [each for each in dissolved if each.scope.name.startswith(revision.scope.name)]
        removed = [step for each in (revision, *inner) for step in each.removed]
        for before, after in pairs:
            gone, come = _spelled(removed, before), _spelled(revision.added, after)
            if (gone or not before) and (come or not after):
                yield from (*gone, *come)


def fields_become_type_arguments(fix: Fix) -> Iterator[ast.AST]:
    """A field that the old release gave a meaning, whose type is now the argument of a generic base of the library."""
    for revision in fix.edits:
        if revision.new and isinstance(heir := revision.new.node, ast.ClassDef):
            header = revision.new.steps[0]
            generics = (base for base in heir.bases if isinstance(base, ast.Subscript))
            types = {ast.dump(base.slice): base for base in generics if fix.is_library(header.dotted(base.value))}
            for field in (step.node for step in revision.removed if isinstance(step.node, ast.AnnAssign)):
                is_special = not field.value and ast.unparse(field.target) in fix.old_release
                if is_special and (base := types.get(ast.dump(field.annotation))):
                    yield from (field, base)


def _spelled(steps: list[Step], text: str) -> list[ast.AST]:
    wanted = re.sub(r"^(\w+) *= *", r"\1=", text.replace('"', "'"))
    word = re.split(r"\W", wanted)[0].encode()
    nodes = (node for step in steps if word in step.source for node in step.nodes) if text else ()
    return [node for node in nodes if any(f".{each}".endswith(f".{wanted}") for each in _spellings(node))]


def _spellings(node: ast.AST) -> list[str]:
    if isinstance(node, ast.keyword | ast.Assign):
        name, _, value = ast.unparse(node).partition("=")
        return [name.strip(), f"{name.strip()}={value.strip()}"]
    if isinstance(node, ast.Subscript):
        return [ast.unparse(node), ast.unparse(node.value)]
    return [ast.unparse(node)] if isinstance(node, ast.expr) else []

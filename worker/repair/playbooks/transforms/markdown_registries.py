"""Markdown's registries take a priority, where they took a place among the built-in processors."""

import ast

from worker.impact.source.modules import last_name, string
from worker.repair.playbooks.work import Work

# fmt: off
PRIORITIES = {
    "preprocessors": {"normalize_whitespace": 30, "meta": 27, "fenced_code_block": 25, "html_block": 20},
    "blockprocessors": {
        "empty": 100, "indent": 90, "code": 80, "hashheader": 70, "setextheader": 60, "hr": 50, "olist": 40,
        "ulist": 30, "quote": 20, "reference": 15, "paragraph": 10,
    },
    "inlinePatterns": {
        "backtick": 190, "escape": 180, "reference": 170, "link": 160, "image_link": 150, "image_reference": 140,
        "short_reference": 130, "autolink": 120, "automail": 110, "linebreak": 100, "html": 90, "entity": 80,
        "not_strong": 70, "em_strong": 60, "em_strong2": 50,
    },
    "treeprocessors": {"hilite": 30, "inline": 20, "prettify": 10, "toc": 5},
    "postprocessors": {"raw_html": 30, "amp_substitute": 20, "unescape": 10},
}
# fmt: on


def registered(work: Work) -> None:
    draft, module = work.draft, work.module
    if not work.kinds.is_imported_by(module):
        return
    nodes: list[ast.AST] = [*module.nodes(ast.Call), *module.nodes(ast.Assign), *module.nodes(ast.Delete)]
    for node in nodes:
        match node:
            case ast.Call(func=ast.Attribute(value=registry, attr="add"), args=[name, item, place], keywords=[]):
                priority = _priority_at(last_name(registry), string(place) or "")
            case ast.Assign(targets=[ast.Subscript(value=registry, slice=name)], value=item):
                taken = PRIORITIES.get(last_name(registry), {}).get(string(name) or "")
                priority = taken or _priority_at(last_name(registry), "_end")
            case ast.Delete(targets=[ast.Subscript(value=registry, slice=name)]):
                if _is_registry(work, registry, node):
                    draft.replace(node, f"{draft.text(registry)}.deregister({draft.text(name)})")
                continue
            case _:
                continue
        if priority is not None and _is_registry(work, registry, node):
            draft.replace(node, f"{draft.text(registry)}.register({draft.text(item)}, {draft.text(name)}, {priority})")


def _is_registry(work: Work, registry: ast.expr, use: ast.AST) -> bool:
    if not isinstance(registry, ast.Attribute) or registry.attr not in PRIORITIES:
        return False
    return work.is_of(registry.value, "owner", or_unknown=True) and work.may_edit(use)


def _priority_at(registry: str, place: str) -> int | None:
    """None beside a processor that is not built in."""
    known = PRIORITIES.get(registry, {})
    if known and place in ("_begin", "_end"):
        return max(known.values()) + 5 if place == "_begin" else min(known.values()) - 4
    if place[1:] in known and place[0] in "<>":
        return known[place[1:]] + (1 if place[0] == "<" else -1)
    return None

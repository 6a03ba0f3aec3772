"""Repairs a class that inherited a placeholder, which its base now makes it define for itself."""

import ast
import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from worker.impact.source.values import Class, Instance, Located, refs
from worker.repair.derived.editing import edited, on_node
from worker.repair.derived.evidence.definitions import definition_of, is_aside, unannotated
from worker.repair.derived.evidence.witness import Description
from worker.repair.derived.scene import Fix, Scene

ABSTRACT = re.compile(r"Can't instantiate abstract class (\w+) with.* abstract methods? (.+)")


def fixes(scene: Scene) -> Iterator[Fix]:
    errors = {match.groups() for failure in scene.failures if (match := ABSTRACT.match(failure.message))}
    for cls, listed in sorted(errors):
        flow = scene.flow_with(f"class {cls}(")
        classes = [Class(module, node) for module in flow.modules for node in module.nodes(ast.ClassDef)]
        for method in re.findall(r"\w+", listed):
            for owner in (each for each in classes if each.node.name == cls):
                inherited = [ref.spelled for ref in refs(flow.inherited(Instance(owner), method))]
                old = next(filter(None, scene.old.ask(filter(scene.package_of, inherited))), None)
                if old and (source := _placeholder(old)):
                    summary = f"Gave `{cls}` the `{method}` that it inherited, since `{old.name}` is now abstract."
                    edit = (Located(owner.module, owner.node), on_node(partial(_with_method, source)))
                    yield Fix(summary, scene.package_of(old.name) or "", summary, partial(edited, scene.tree, [edit]))


def _placeholder(old: Description) -> str | None:
    """Its source, if it only did nothing, gave a constant or said that it is not implemented."""
    node = definition_of(old)
    if not isinstance(node, ast.FunctionDef) or not old.takes_instance:
        return None
    match [each for each in node.body if not is_aside(each)]:
        case []:
            body = "pass"
        case [ast.Return(value=ast.Constant() | None) as result]:
            body = ast.unparse(result)
        case [ast.Raise() as refusal] if "NotImplementedError" in ast.unparse(refusal):
            body = "raise NotImplementedError"
        case _:
            return None
    if not all(isinstance(each, ast.Constant) for each in filter(None, (*node.args.defaults, *node.args.kw_defaults))):
        return None
    return f"def {node.name}({ast.unparse(unannotated(node.args))}):\n    {body}\n"


def _with_method(source: str, holder: cst.ClassDef) -> cst.ClassDef:
    if not isinstance(holder.body, cst.IndentedBlock):
        return holder
    method = cst.parse_statement(source).with_changes(leading_lines=[cst.EmptyLine(indent=False)])
    return holder.with_changes(body=holder.body.with_changes(body=[*holder.body.body, method]))

"""What marshmallow 4 no longer does for a schema: read a validator's `False`, and nest "self"."""

import ast

from worker.impact.source.modules import string
from worker.impact.source.values import Function
from worker.repair.playbooks.draft import is_constant
from worker.repair.playbooks.splicing import edit_call
from worker.repair.playbooks.work import Work

WRAPPER = "_raising"
WRAPPER_SOURCE = '''\
def _raising(check):
    """Turn a check that returns False into a validator."""

    def validate(value):
        if check(value) is False:
            raise {error}("Invalid value.")

    return validate


'''
SCHEMA_OPTIONS = ("only", "exclude")


def raising_validators(work: Work) -> None:
    draft, module = work.draft, work.module
    given = [
        keyword.value
        for call in module.nodes(ast.Call)
        for keyword in call.keywords
        if keyword.arg == "validate" and work.is_of(call.func, "field") and work.may_edit(call)
    ]
    validators = [each for value in given for each in getattr(value, "elts", [value])]
    checks = [each for each in validators if _may_return_false(work, each)]
    for check in checks:
        draft.replace(check, f"{WRAPPER}({draft.text(check)})")
    if checks and not module.bound_in(module.tree, WRAPPER):
        first = next(each for each in module.tree.body if each in module.ancestors(checks[0]))
        source = WRAPPER_SOURCE.format(error=draft.refer("marshmallow.ValidationError"))
        draft.insert(draft.whole_lines(first)[0], source)


def nested_self(work: Work) -> None:
    draft = work.draft
    for call in (each for each in work.module.nodes(ast.Call) if each.args and string(each.args[0]) == "self"):
        owner = work.module.scope(call)
        if isinstance(owner, ast.ClassDef) and work.is_of(call.func, "nested") and work.may_edit(call):
            moved = [each for each in call.keywords if each.arg in SCHEMA_OPTIONS]
            schema = f"lambda: {owner.name}({', '.join(map(draft.text, moved))})"
            edit_call(draft, call, {**dict.fromkeys(moved), call.args[0]: schema})


def _may_return_false(work: Work, validator: ast.expr) -> bool:
    results = [validator.body] if isinstance(validator, ast.Lambda) else []
    for value in work.kinds.flow.values(work.module, validator) if not isinstance(validator, ast.Call) else ():
        if isinstance(value, Function):
            results += value.module.returns.get(value.node, [])
    tests = ast.Compare | ast.BoolOp | ast.UnaryOp | ast.Call
    return any(isinstance(result, tests) or is_constant(result, False) for result in results)

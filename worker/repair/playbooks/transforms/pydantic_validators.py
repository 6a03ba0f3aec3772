"""From `@validator` and `@root_validator` to `@field_validator` and `@model_validator`."""

import ast
from collections.abc import Iterator

from worker.impact.source.modules import last_name, string
from worker.repair.playbooks.draft import is_constant, keywords
from worker.repair.playbooks.splicing import argument_list, edit_call
from worker.repair.playbooks.transforms.pydantic_config import models, setting_of
from worker.repair.playbooks.work import Work

Validator = tuple[ast.ClassDef, ast.FunctionDef, ast.expr]  # the last is its decorator


def whole_model_validators(work: Work) -> None:
    """Those that run after the fields, which pydantic 2 refuses as they stand."""
    for model, function, decorator in _validators(work, "rootvalidator"):
        options = keywords(decorator) if isinstance(decorator, ast.Call) else {}
        if is_constant(options.get("pre"), True) or is_constant(options.get("skip_on_failure"), True):
            continue
        if _to_after_validator(work, model, function, decorator):
            continue
        if isinstance(decorator, ast.Call):
            old = [each for each in decorator.keywords if each.arg == "skip_on_failure"]
            edit_call(work.draft, decorator, dict.fromkeys(old), ["skip_on_failure=True"])
        else:
            work.draft.replace(decorator, f"{work.draft.text(decorator)}(skip_on_failure=True)")


def remaining_root_validators(work: Work) -> None:
    for model, function, decorator in _validators(work, "rootvalidator"):
        options = keywords(decorator) if isinstance(decorator, ast.Call) else {}
        if is_constant(options.get("pre"), True):
            work.draft.replace(decorator, f"{work.draft.refer('pydantic.model_validator')}({_mode(work, 'before')})")
            _make_class_method(work, function)
        else:
            _to_after_validator(work, model, function, decorator)


def validators_with_removed_parameters(work: Work) -> None:
    for _, function, decorator in _validators(work, "validator"):
        if any(each.arg in ("field", "config") for each in function.args.args[2:] + function.args.kwonlyargs):
            _to_field_validator(work, function, decorator)


def field_validators(work: Work) -> None:
    for _, function, decorator in _validators(work, "validator"):
        _to_field_validator(work, function, decorator)


def raise_value_errors(work: Work) -> None:
    kinds = ("validator", "rootvalidator", "newvalidator")
    for _, function, _ in (each for kind in kinds for each in _validators(work, kind)):
        for statement in (each for each in ast.walk(function) if isinstance(each, ast.Raise) and each.exc):
            error = statement.exc.func if isinstance(statement.exc, ast.Call) else statement.exc
            is_caught = any(isinstance(each, ast.Try) for each in work.module.ancestors(statement))
            if error and work.is_named(error, "builtins.TypeError") and not is_caught:
                work.draft.replace(error, "ValueError")


def _validators(work: Work, kind: str) -> Iterator[Validator]:
    mixins = [each for each in work.module.nodes(ast.ClassDef) if work.may_edit(each)]
    for model in mixins if b"validator" in work.module.source else ():
        for function in (each for each in model.body if isinstance(each, ast.FunctionDef)):
            for decorator in function.decorator_list:
                if work.is_of(decorator.func if isinstance(decorator, ast.Call) else decorator, kind):
                    yield model, function, decorator


def _to_field_validator(work: Work, function: ast.FunctionDef, decorator: ast.expr) -> None:
    draft, signature = work.draft, function.args
    extra = [*signature.args[2:], *filter(None, [signature.kwarg])]
    names = {each.arg for each in extra}
    if not isinstance(decorator, ast.Call) or len(signature.args) < 2 or signature.kwonlyargs or signature.defaults:
        return
    if any(not _is_translatable(each) for each in decorator.keywords) or _uses(function, "info"):
        return
    if any(_uses(function, name) for name in names - {"values", "field"}):
        return
    field_uses = [work.module.parents[each] for each in _uses(function, "field")] if "field" in names else []
    value_uses = _uses(function, "values") if "values" in names else []
    if any(last_name(each) != "name" for each in field_uses) or any(isinstance(n.ctx, ast.Store) for n in value_uses):
        return
    for use in field_uses:
        draft.replace(use, "info.field_name")
    for use in value_uses:
        draft.replace(use, "info.data")
    if extra:
        is_typed = any(each.annotation for each in signature.args)
        info = f", info: {draft.refer('pydantic.ValidationInfo')}" if is_typed else ", info"
        after_value = draft.span(signature.args[1])[1], draft.span(extra[-1])[1]
        draft.replace(after_value, info if field_uses or value_uses else "")
    changed: dict[ast.AST, str | None] = {each: None for each in decorator.keywords if each.arg != "check_fields"}
    changed |= {
        each: _mode(work, "before")
        for each in decorator.keywords
        if each.arg == "pre" and is_constant(each.value, True)
    }
    draft.replace(decorator, draft.refer("pydantic.field_validator") + argument_list(draft, decorator, changed))
    _make_class_method(work, function)


def _is_translatable(option: ast.keyword) -> bool:
    """`always` and `each_item` have their successors on the field, not on the validator."""
    if option.arg == "pre":
        return isinstance(option.value, ast.Constant)
    return option.arg in ("allow_reuse", "check_fields") or is_constant(option.value, False)


def _to_after_validator(work: Work, model: ast.ClassDef, function: ast.FunctionDef, decorator: ast.expr) -> bool:
    """Only where the dict is just read by known keys, or written where no setting makes that differ."""
    draft, parameters = work.draft, function.args.args
    if len(parameters) != 2 or _uses(function, parameters[0].arg) or _uses(function, "self"):
        return False
    is_guarded = setting_of(work, model, "validate_assignment", "frozen", "allow_mutation")
    edits = [_as_attribute(work, model, use, not is_guarded) for use in _uses(function, parameters[1].arg)]
    if None in edits or model not in models(work):
        return False
    for node, text in filter(None, edits):
        draft.replace(node, text)
    draft.replace((draft.span(parameters[0])[0], draft.span(parameters[1])[1]), "self")
    if function.returns:
        draft.replace(function.returns, f"{draft.quote}{model.name}{draft.quote}")
    for each in function.decorator_list:
        if last_name(each) == "classmethod":
            draft.replace(draft.whole_lines(each), "")
    draft.replace(decorator, f"{draft.refer('pydantic.model_validator')}({_mode(work, 'after')})")
    return True


def _as_attribute(work: Work, model: ast.ClassDef, use: ast.Name, may_write: bool) -> tuple[ast.AST, str] | None:
    parent = work.module.parents[use]
    key = None
    match parent, work.module.parents[parent]:
        case ast.Return(), _:
            return use, "self"
        case ast.Subscript(slice=index, ctx=context), _ if parent.value is use:
            is_allowed = isinstance(context, ast.Load) or (may_write and isinstance(context, ast.Store))
            key = string(index) if is_allowed else None
        case ast.Attribute(attr="get"), ast.Call(args=[index] | [index, ast.Constant()]) as call:
            parent, key = call, string(index)
    return (parent, f"self.{key}") if key and work.defines(model, key) else None


def _make_class_method(work: Work, function: ast.FunctionDef) -> None:
    if "classmethod" not in map(last_name, function.decorator_list):
        work.draft.insert(work.draft.line_start(function.lineno), f"{work.draft.indent(function)}@classmethod\n")


def _uses(function: ast.FunctionDef, name: str) -> list[ast.Name]:
    return [each for part in function.body for each in ast.walk(part) if isinstance(each, ast.Name) and each.id == name]


def _mode(work: Work, mode: str) -> str:
    return f"mode={work.draft.quote}{mode}{work.draft.quote}"

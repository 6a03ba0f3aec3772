"""Field declarations whose meaning changed in pydantic 2."""

import ast
import re
from collections.abc import Iterator

from worker.impact.source.modules import Module, last_name, string
from worker.impact.source.project import parse
from worker.impact.source.values import Class, Instance
from worker.repair.playbooks.draft import is_constant, keywords
from worker.repair.playbooks.splicing import edit_call
from worker.repair.playbooks.transforms.pydantic_config import ensure_setting, models
from worker.repair.playbooks.work import Work

NULLABLE = ("Optional", "Any", "object", "NoneStr", "NoneBytes", "NoneStrBytes")
LITERAL_TYPES = (bool, int, float, str, bytes)
CONSTRAINED = {"Int": "int", "Float": "float", "Decimal": "decimal", "Str": "str", "Bytes": "bytes", "Date": "date"}
CONSTRAINED |= {"List": "list", "Set": "set", "FrozenSet": "frozenset"}


def default_to_none(work: Work) -> None:
    for _, field in _fields(work):
        call = _field_call(work, field)
        if not _is_nullable(work.module, field.annotation) or _has_default_in_annotation(field):
            continue
        if not field.value:
            work.draft.insert(work.draft.span(field)[1], " = None")
        elif call and not call.args and keywords(call).keys().isdisjoint(("default", "default_factory", None)):
            edit_call(work.draft, call, {}, ["default=None"])


def variable_names(work: Work) -> None:
    aliased = set()
    for model, field in _fields(work):
        call = _field_call(work, field)
        if not call or not work.is_of(model, "settings") or "validation_alias" in keywords(call):
            continue
        for keyword in (each for each in call.keywords if each.arg == "env"):
            names = work.draft.text(keyword.value)
            if isinstance(keyword.value, ast.List | ast.Tuple | ast.Set):
                listed = ", ".join(map(work.draft.text, keyword.value.elts))
                names = f"{work.draft.refer('pydantic.AliasChoices')}({listed})"
            edit_call(work.draft, call, {keyword: f"validation_alias={names}"})
            aliased.add(model)
    for model in aliased:
        ensure_setting(work, model, "populate_by_name", "True")


def anchored_patterns(work: Work) -> None:
    """`regex` matched from the start of the text, and `pattern` matches anywhere."""
    for call in work.module.nodes(ast.Call):
        for keyword in (each for each in call.keywords if each.arg == "regex" and work.is_of(call.func, "limited")):
            text, pattern = work.draft.text(keyword.value), string(keyword.value)
            quoted = re.fullmatch(r"""([rRuU]?)(['"])((?:(?!\2).)*)\2""", text)
            if pattern is None or not work.may_edit(call, ["regex"]):
                continue
            if quoted and not pattern.startswith(("^", r"\A", "(?")):
                prefix, quote, body = quoted.groups()
                text = f"{prefix}{quote}^{f'(?:{body})' if '|' in body else body}{quote}"
            edit_call(work.draft, call, {keyword: f"pattern={text}"})


def constants(work: Work) -> None:
    for _, field in _fields(work):
        call = _field_call(work, field)
        if not call:
            continue
        flags = [each for each in call.keywords if each.arg == "const" and is_constant(each.value, True)]
        default = next(iter(call.args), keywords(call).get("default"))
        if flags and isinstance(default, ast.Constant | ast.Attribute) and not is_constant(default, ...):
            work.draft.replace(field.annotation, f"{work.draft.refer('typing.Literal')}[{work.draft.text(default)}]")
            if len(call.args) + len(call.keywords) == 2:
                work.draft.replace(call, work.draft.text(default))
            else:
                edit_call(work.draft, call, {flags[0]: None})


def annotate_fields(work: Work) -> None:
    for model in models(work):
        for statement in model.body:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name) as target], value=value) if _is_field_name(name):
                    if kind := _inherited_annotation(work, model, name) or _type_of(work, value):
                        work.draft.replace(target, f"{name}: {kind}")


def root_models(work: Work) -> None:
    draft = work.draft
    for model, field in _fields(work, "__root__"):
        base = next((each for each in model.bases if work.is_named(each, "pydantic.BaseModel")), None)
        if base or work.is_of(model, "rootmodel"):
            draft.replace(field.target, "root")
        if base:
            draft.replace(base, draft.refer("pydantic.RootModel"))
    for node in work.module.nodes(ast.Attribute):
        if node.attr == "__root__" and not _keeps_old_root(work, node.value):
            end = draft.span(node)[1]
            draft.replace((end - len(node.attr), end), "root")
    for call in work.module.nodes(ast.Call):
        for keyword in (each for each in call.keywords if each.arg == "__root__"):
            if work.is_of(call.func, "model") and not _keeps_old_root(work, call.func):
                start = draft.span(keyword)[0]
                draft.replace((start, start + len("__root__")), "root")


def constrained_types(work: Work) -> None:
    for node in work.module.nodes(ast.ClassDef):
        kind = CONSTRAINED.get(last_name(node.bases[0]).removeprefix("Constrained")) if len(node.bases) == 1 else None
        limits = [each for each in node.body if isinstance(each, ast.Assign)]
        rest = [each for each in node.body if not isinstance(each, ast.Assign | ast.Expr | ast.Pass)]
        if kind and not rest and work.is_of(node.bases[0], "constrained") and work.may_edit(node):
            listed = ", ".join(f"{work.draft.text(each.targets[0])}={work.draft.text(each.value)}" for each in limits)
            work.draft.replace(node, f"{node.name} = {work.draft.refer(f'pydantic.con{kind}')}({listed})")


def numbers_as_text(work: Work) -> None:
    """For the fields that an error names."""
    draft = work.draft
    for model, field in _fields(work):
        named = rf"validation errors? for {model.name}\b(?s:.*?)\b{last_name(field.target)}\b"
        texts = [each for each in ast.walk(field.annotation) if work.is_named(each, "builtins.str")]
        is_plain = not re.search(r"BeforeValidator|\b(int|float)\b", ast.unparse(field.annotation))
        if len(texts) == 1 and is_plain and re.search(named, work.all_errors):
            convert = "lambda value: str(value) if isinstance(value, (int, float)) else value"
            validator = f"{draft.refer('pydantic.BeforeValidator')}({convert})"
            draft.replace(texts[0], f"{draft.refer('typing.Annotated')}[str, {validator}]")


def rebuild_with_names(work: Work) -> None:
    draft = work.draft
    for call in (each for each in work.module.nodes(ast.Call) if each.keywords and not each.args):
        if not isinstance(call.func, ast.Attribute) or call.func.attr != "update_forward_refs":
            continue
        if work.is_of(call.func.value, "either", work.is_blamed(call, ["localns"])) and work.may_edit(call):
            keys = [f"{draft.quote}{each.arg}{draft.quote}: " if each.arg else "**" for each in call.keywords]
            names = ", ".join(key + draft.text(each.value) for key, each in zip(keys, call.keywords, strict=True))
            draft.replace(call, f"{draft.text(call.func.value)}.model_rebuild(_types_namespace={{{names}}})")


def post_init(work: Work) -> None:
    for function in (each for each in work.module.nodes(ast.FunctionDef) if each.name == "__post_init_post_parse__"):
        owner = work.module.scope(function)
        if isinstance(owner, ast.ClassDef) and not work.defines(owner, "__post_init__"):
            decorators = [each.func if isinstance(each, ast.Call) else each for each in owner.decorator_list]
            if any(work.is_named(each, "pydantic.dataclasses.dataclass") for each in decorators):
                work.draft.rename(function, "__post_init__")


def _fields(work: Work, name: str = "") -> Iterator[tuple[ast.ClassDef, ast.AnnAssign]]:
    for model in models(work):
        for statement in model.body:
            if isinstance(statement, ast.AnnAssign) and "ClassVar" not in ast.unparse(statement.annotation):
                spelled = last_name(statement.target)
                if spelled == name if name else _is_field_name(spelled):
                    yield model, statement


def _is_field_name(name: str) -> bool:
    return not name.startswith("_") and name not in ("model_config", "Config")


def _field_call(work: Work, field: ast.AnnAssign) -> ast.Call | None:
    return field.value if isinstance(field.value, ast.Call) and work.is_of(field.value.func, "field") else None


def _is_nullable(module: Module, annotation: ast.expr, depth: int = 0) -> bool:
    match annotation:
        case ast.Constant(value=str(text)):
            inner = parse("annotation", text.strip().encode())
            return bool(inner and any(_is_nullable(inner, each.value) for each in inner.nodes(ast.Expr)))
        case ast.BinOp(left=left, right=right):
            return _is_nullable(module, left, depth) or _is_nullable(module, right, depth)
        case ast.Subscript(value=form, slice=ast.Tuple(elts=members)) if last_name(form) in ("Union", "Annotated"):
            types = members[:1] if last_name(form) == "Annotated" else members
            return any(_is_nullable(module, each, depth) for each in types)
        case ast.Subscript(value=form):
            return last_name(form) == "Optional"
        case ast.Name() if depth < 4 and last_name(annotation) not in NULLABLE:
            aliases = [module.parents[binding] for binding in module.bindings(annotation)]
            return any(isinstance(each, ast.Assign) and _is_nullable(module, each.value, depth + 1) for each in aliases)
    return is_constant(annotation, None) or (last_name(annotation) in NULLABLE and not isinstance(annotation, ast.Call))


def _has_default_in_annotation(field: ast.AnnAssign) -> bool:
    return any(isinstance(each, ast.keyword) and each.arg == "default_factory" for each in ast.walk(field.annotation))


def _inherited_annotation(work: Work, model: ast.ClassDef, name: str) -> str:
    for parent in work.kinds.lineage(Class(work.module, model))[1:]:
        if isinstance(parent, Class):
            for statement in (parent.module.parents[each] for each in parent.module.bound_in(parent.node, name)):
                if isinstance(statement, ast.AnnAssign):
                    text = ast.unparse(statement.annotation)
                    return "" if "ClassVar" in text else text
    return ""


def _type_of(work: Work, value: ast.expr) -> str:
    """As pydantic 1 inferred it from the default."""
    if isinstance(value, ast.Call) and work.is_of(value.func, "field"):
        return _type_of(work, next(iter(value.args), keywords(value).get("default", value.func)))
    if isinstance(value, ast.UnaryOp):
        return _type_of(work, value.operand)
    if isinstance(value, ast.Constant):
        return type(value.value).__name__ if isinstance(value.value, LITERAL_TYPES) else ""
    return {ast.List: "list", ast.Dict: "dict", ast.Set: "set", ast.Tuple: "tuple"}.get(type(value), "")


def _keeps_old_root(work: Work, node: ast.expr) -> bool:
    """Whether it is surely no model, or one with a base of its own, which we cannot turn into a `RootModel`."""
    for value in work.kinds.flow.values(work.module, node):
        if isinstance(model := value.of if isinstance(value, Instance) else value, Class):
            bases = {last_name(base) for base in model.node.bases}
            if model.module.bound_in(model.node, "__root__") and bases.isdisjoint(("BaseModel", "RootModel")):
                return True
    may_be_model = work.kinds.is_imported_by(work.module) or work.is_blamed(node, ["__root__"])
    return not work.is_of(node, "either", or_unknown=may_be_model)

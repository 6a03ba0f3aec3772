"""From pydantic 1's `class Config` to `model_config`, and the settings that bring back its behaviour."""

import ast
import re

from worker.impact.source.modules import last_name, string
from worker.impact.source.values import Class
from worker.repair.playbooks.draft import is_constant, keywords
from worker.repair.playbooks.splicing import edit_call
from worker.repair.playbooks.work import Work

RENAMED = {
    "allow_population_by_field_name": "populate_by_name",
    "anystr_lower": "str_to_lower",
    "anystr_strip_whitespace": "str_strip_whitespace",
    "anystr_upper": "str_to_upper",
    "keep_untouched": "ignored_types",
    "max_anystr_length": "str_max_length",
    "min_anystr_length": "str_min_length",
    "orm_mode": "from_attributes",
    "schema_extra": "json_schema_extra",
    "validate_all": "validate_default",
}
NOW_THE_RULE = ("smart_union", "underscore_attrs_are_private")
NO_SUCCESSOR = ("fields", "error_msg_templates", "getter_dict", "json_loads", "json_dumps", "post_init_call")
LOOKAROUND = re.compile(r"\(\?<?[=!]|\\[1-9Z]|\(\?P=")


def models(work: Work) -> list[ast.ClassDef]:
    return [node for node in work.module.nodes(ast.ClassDef) if work.is_of(node, "model") and work.may_edit(node)]


def changed_config(work: Work) -> None:
    """Only the classes with a setting that pydantic 2 would ignore."""
    for model in models(work):
        if (config := _config_class(model)) and _settings(config).keys() & {*RENAMED, "allow_mutation"}:
            _convert(work, model, config)
        for keyword in model.keywords:
            if keyword.arg and (setting := _translated(work, keyword.arg, keyword.value)):
                work.draft.replace(keyword, setting)


def any_config(work: Work) -> None:
    for model in models(work):
        if config := _config_class(model):
            _convert(work, model, config)


def coerce_numbers(work: Work) -> None:
    for model in _failing_models(work):
        ensure_setting(work, model, "coerce_numbers_to_str", "True")


def ignore_extra_variables(work: Work) -> None:
    for model in models(work):
        if work.is_of(model, "settings") and setting_of(work, model, "env_file"):
            ensure_setting(work, model, "extra", f"{work.draft.quote}ignore{work.draft.quote}")


def python_regexes(work: Work) -> None:
    for model in models(work):
        patterns = [each.value for each in ast.walk(model) if isinstance(each, ast.keyword) and each.arg == "pattern"]
        if any(LOOKAROUND.search(string(pattern) or "") for pattern in patterns):
            ensure_setting(work, model, "regex_engine", f"{work.draft.quote}python-re{work.draft.quote}")


def setting_of(work: Work, model: ast.ClassDef, *names: str) -> ast.expr | None:
    """In either style, here or inherited."""
    for each in work.kinds.lineage(Class(work.module, model)):
        if isinstance(each, Class):
            config, call = _config_class(each.node), _config_call(each.node)
            found = keywords(call) if call else {}
            found.update(_settings(config).items() if config else ())
            found |= {keyword.arg: keyword.value for keyword in each.node.keywords}
            if value := next((found[name] for name in names if name in found), None):
                return value
    return None


def ensure_setting(work: Work, model: ast.ClassDef, name: str, value: str) -> None:
    draft = work.draft
    if setting_of(work, model, name, *(old for old, new in RENAMED.items() if new == name)):
        return
    if call := _config_call(model):
        edit_call(draft, call, {}, [f"{name}={value}"])
    elif config := _config_class(model):
        if draft.stands_alone(last := config.body[-1]):
            draft.insert(draft.whole_lines(last)[1], f"{draft.indent(last)}{name} = {value}\n")
    elif draft.stands_alone(first := model.body[0]) and not work.module.bound_in(model, "model_config"):
        line = f"{draft.indent(first)}model_config = {_config_type(work, model)}({name}={value})\n"
        if ast.get_docstring(model):
            draft.insert(draft.whole_lines(first)[1], f"\n{line}")
        else:
            draft.insert(draft.whole_lines(first)[0], f"{line}\n")


def _failing_models(work: Work) -> list[ast.ClassDef]:
    titles = set(re.findall(r"validation errors? for (\w+)", work.all_errors))
    return [model for model in models(work) if model.name in titles]


def _convert(work: Work, model: ast.ClassDef, config: ast.ClassDef) -> None:
    draft, settings = work.draft, _settings(config)
    statements = [each for each in config.body if not isinstance(each, ast.Expr | ast.Pass)]
    is_plain = len(statements) == len(settings) and all(draft.stands_alone(each) for each in statements)
    is_plain &= all(last_name(base) == "BaseConfig" for base in config.bases) and not _is_referred_to(work)
    used = {each.id for value in settings.values() for each in ast.walk(value) if isinstance(each, ast.Name)}
    if not is_plain or settings.keys() & {*NO_SUCCESSOR, *used} or work.module.bound_in(model, "model_config"):
        _rename_in_place(work, config)
        return
    rows, position = [], draft.line_start(config.lineno + 1)
    for statement, (name, value) in zip(statements, settings.items(), strict=True):
        start, end = draft.whole_lines(statement)
        rows += [line.rstrip() for line in draft.text((position, start)).splitlines() if line.strip().startswith("#")]
        if setting := _translated(work, name, value):
            remark = draft.text((draft.span(statement)[1], end)).strip()
            rows.append(f"{draft.indent(statement)}{setting},{'  ' * bool(remark)}{remark}")
        position = end
    indent, inline = draft.indent(config), " ".join(row.strip() for row in rows).removesuffix(",")
    is_short = len(inline) < 50 and not re.search(r"[#\n]", inline)
    inner = inline if is_short else "\n".join(["", *rows, indent])
    draft.replace(draft.whole_lines(config), f"{indent}model_config = {_config_type(work, model)}({inner})\n")


def _rename_in_place(work: Work, config: ast.ClassDef) -> None:
    for statement in config.body:
        for name, value in _settings(ast.ClassDef("", [], [], [statement], [])).items():
            if (setting := _translated(work, name, value)) and not setting.startswith(f"{name}="):
                work.draft.replace(statement, setting.replace("=", " = ", 1))


def _translated(work: Work, name: str, value: ast.expr) -> str:
    """`name=value` for pydantic 2, or "" where nothing need be said."""
    text = work.draft.text(value)
    text = f"({text})" if isinstance(value, ast.Tuple) and not text.startswith("(") else text
    if name == "allow_mutation":
        return f"frozen={not value.value}" if isinstance(value, ast.Constant) else f"frozen=not ({text})"
    if name == "extra" and isinstance(value, ast.Attribute) and work.is_of(value.value, "extra"):
        return f"extra={work.draft.quote}{value.attr}{work.draft.quote}"
    return "" if name in NOW_THE_RULE and is_constant(value, True) else f"{RENAMED.get(name, name)}={text}"


def _is_referred_to(work: Work) -> bool:
    """Whether any file reads `Model.Config`, which `model_config` would take away."""
    project = work.kinds.flow.project
    return any(re.search(rb"\w\.Config\b[.)]", project.files.read(path)) for path in project.paths)


def _config_type(work: Work, model: ast.ClassDef) -> str:
    is_settings = work.is_of(model, "settings")
    return work.draft.refer("pydantic_settings.SettingsConfigDict" if is_settings else "pydantic.ConfigDict")


def _config_class(model: ast.ClassDef) -> ast.ClassDef | None:
    return next((each for each in model.body if isinstance(each, ast.ClassDef) and each.name == "Config"), None)


def _config_call(model: ast.ClassDef) -> ast.Call | None:
    value = _settings(model).get("model_config")
    return value if isinstance(value, ast.Call) else None


def _settings(holder: ast.ClassDef) -> dict[str, ast.expr]:
    found = {}
    for statement in holder.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) | ast.AnnAssign(ast.Name(id=name), value=value):
                if value:
                    found[name] = value
    return found

"""Strings that pandas now reads differently: frequencies, and the patterns of `str.replace`."""

import ast
import re

from worker.impact.source.modules import last_name, string
from worker.repair.playbooks.draft import keywords
from worker.repair.playbooks.splicing import edit_call
from worker.repair.playbooks.work import Work

UNITS = {"H": "h", "BH": "bh", "CBH": "cbh", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}
PERIODS = UNITS | {"A": "Y"}
OFFSETS = UNITS | {name: f"{name}E" for name in ("M", "BM", "SM", "CBM", "Q", "BQ", "Y", "BY")}
OFFSETS |= {"A": "YE", "BA": "BYE", "AS": "YS", "BAS": "BYS"}
ALIAS = re.compile(r"(?<![A-Za-z-])[A-Z]+")
TAKES_IT_FIRST = ("resample", "asfreq", "floor", "ceil", "round", "to_period", "to_offset", "rolling")
SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")


def frequencies(work: Work) -> None:
    for call in work.module.nodes(ast.Call):
        name, named = last_name(call), keywords(call)
        first = call.args[0] if call.args and name in TAKES_IT_FIRST else None
        given = named.get("freq") or named.get("rule") or first
        if given and string(given) and work.may_edit(call, [name]):
            table = PERIODS if "period" in name.lower() else OFFSETS
            old = work.draft.text(given)
            new = ALIAS.sub(lambda alias: table.get(alias[0], alias[0]), old)  # noqa: B023
            if new != old and work.is_of(call.func, "timed", or_unknown=_is_surely_ours(work, call)):
                work.draft.replace(given, new)


def regular_expressions(work: Work) -> None:
    """A single character was always taken literally."""
    for call in work.module.nodes(ast.Call):
        match call:
            case ast.Call(func=ast.Attribute(ast.Attribute(value=column, attr="str"), "replace"), args=[first, *_]):
                pattern = string(first) or ""
                is_affected = len(pattern) > 1 and SPECIAL.search(pattern) and "regex" not in keywords(call)
                is_ours = is_affected and work.is_of(column, "data", or_unknown=_is_surely_ours(work, call))
                if is_ours and work.may_edit(call):
                    edit_call(work.draft, call, {}, ["regex=True"])


def _is_surely_ours(work: Work, call: ast.Call) -> bool:
    """A method with such an argument, on a value of unknown type, in a file that uses pandas."""
    is_method = isinstance(call.func, ast.Attribute) and not work.kinds.flow.qualified(work.module, call.func)
    return is_method and work.kinds.is_imported_by(work.module)

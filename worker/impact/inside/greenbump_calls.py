"""Tries the start of a call with stand-in arguments, since a signature alone misleads.

A decorator may still accept a keyword that the signature lost, and `**kwargs` may refuse one.
"""

from __future__ import annotations

import ast
import inspect
import re
import signal
import sys
import types
import warnings
from typing import Any, NamedTuple

from greenbump_things import Namespace, body_of, dotted, is_class, python_function

MAX_EVENTS = 1500
MAX_SECONDS = 2.0
SMALL_CODE = 1200
REMOVED = re.compile(r"removed|no longer|renamed|deprecated|has (been )?moved|instead|migrat|replaced", re.I)
REFUSED = re.compile(
    r"(unexpected|unknown|unrecogni[sz]ed|invalid|unsupported|extra|additional) (keyword|argument|option|param|kwarg)"
    r"|positional-only|removed|no longer|renamed",
    re.I,
)
MISCOUNTED = re.compile(r"missing \d+ required|takes .*(positional|arguments?)|multiple values for|missing required")
DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
Parameter = inspect.Parameter
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


class Enough(BaseException):
    """Ends a trial once the arguments have clearly been accepted."""


class StandIn:
    def __getattr__(self, name: str) -> StandIn:
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: object, **keywords: object) -> StandIn:
        return self


class Trial(NamedTuple):
    error: str = ""
    warning: str = ""


def describe(error: BaseException) -> str:
    said = " ".join(str(error).split()).partition(__file__)[0]  # some go on to quote their caller, which is us
    return f"{type(error).__name__}: {said}"[:600]


def deprecation(caught: list[warnings.WarningMessage]) -> str:
    texts = (
        " ".join(str(each.message).split())[:600]
        for each in caught
        if issubclass(each.category, DEPRECATIONS) or "deprecat" in f"{each.category} {each.message}".lower()
    )
    return next(texts, "")


def signature_of(target: Any) -> inspect.Signature | None:
    try:
        return inspect.signature(target)
    except Exception:
        return None


def examine(target: Any, positional: int, keywords: list[str], complete: bool, result: str) -> dict[str, Any]:
    """`complete` says that the call passes nothing besides these arguments, `result` how it treats what comes back."""
    signature = signature_of(target)
    parameters = list(signature.parameters.values()) if signature else []
    named = {each.name for each in parameters if each.kind in NAMED}
    known, loose = [word for word in keywords if word in named], [word for word in keywords if word not in named]
    slots = [each for each in parameters if each.kind in POSITIONAL]
    given = {*known, *(each.name for each in slots[:positional])}
    lacking = [
        each.name
        for each in parameters
        if each.default is each.empty and each.kind in POSITIONAL + NAMED and each.name not in given
    ]
    has_room = not signature or any(each.kind is Parameter.VAR_POSITIONAL for each in parameters)
    valid = positional if has_room else min(positional, len(slots))
    doubled = [each.name for each in slots[:positional] if each.name in known]
    words = [word for word in known + lacking if word not in doubled]

    answer: dict[str, Any] = {"problems": [], "loose": loose if signature else []}
    function = python_function(_constructor(target) if is_class(target) else target)
    function = function or python_function(inspect.getattr_static(type(target), "__call__", None))
    raises = bool(function and _only_raises(function))
    if function and (raises or _may_warn(target, function)):
        trial = _try(target, valid, words, to_its_end=raises)
        answer["warning"] = trial.warning
        if trial.error and raises and not MISCOUNTED.search(trial.error):
            problem = {"kind": "raises", "error": trial.error, "certain": bool(REMOVED.search(trial.error))}
            return {"problems": [problem]}
    for word in loose:
        trial = _try(target, valid, [*words, word])
        mention = re.compile(rf"(?<![\w.]){re.escape(word)}(?![\w(])")
        if mention.search(trial.error) and REFUSED.search(trial.error) and "StandIn" not in trial.error:
            answer["problems"].append({"kind": "keyword", "keyword": word, "error": trial.error})
        elif mention.search(trial.warning):
            answer["warning"], answer["warned_of"] = trial.warning, word
    if not answer["problems"] and (doubled or valid < positional or (lacking and complete)):
        trial = _try(target, positional, keywords + ([] if complete else lacking))
        if trial.error.startswith("TypeError") and MISCOUNTED.search(trial.error):
            at_fault = next(iter(doubled or (lacking if valid == positional else [])), "")
            answer["problems"].append({"kind": "arguments", "keyword": at_fault, "error": trial.error})
        answer["warning"] = answer.get("warning") or trial.warning
    if not answer["problems"] and (error := _awaiting_error(target, result)):
        answer["problems"].append({"kind": "raises", "error": error})
    return answer


def _awaiting_error(target: Any, result: str) -> str:
    """Annotations are not trusted, since one method often serves a library's plain and its asynchronous client."""
    function = getattr(target, "__func__", target)
    if type(function) is not types.FunctionType:
        return ""
    if inspect.iscoroutinefunction(function):
        return f"RuntimeWarning: coroutine {function.__qualname__!r} was never awaited" if result == "plain" else ""
    if result != "awaited" or hasattr(function, "__wrapped__") or not (body := body_of(function)):
        return ""
    is_stub = all(isinstance(each, ast.Pass) or isinstance(getattr(each, "value", None), ast.Constant) for each in body)
    ends = (ast.Return, ast.Raise, ast.Yield, ast.YieldFrom)
    gives_something = any(isinstance(node, ends) for statement in body for node in ast.walk(statement))
    return "" if is_stub or gives_something else "TypeError: object NoneType can't be used in 'await' expression"


def _constructor(cls: type) -> Any:
    return inspect.getattr_static(cls, "__init__" if "__new__" not in vars(cls) else "__new__")


def _may_warn(target: Any, function: types.FunctionType) -> bool:
    codes = (function.__code__, getattr(target, "__code__", function.__code__))
    words = " ".join(name for code in codes for name in (*code.co_names, code.co_filename))
    return bool(inspect.getattr_static(target, "__deprecated__", None) or re.search("(?i)deprecat|FutureWarn", words))


def _only_raises(function: types.FunctionType, depth: int = 0) -> bool:
    code = function.__code__
    if len(code.co_code) > SMALL_CODE or code.co_flags & inspect.CO_GENERATOR or depth > 2:
        return False
    return _ends_in_raising(body_of(function), function.__module__, depth)


def _ends_in_raising(block: list[ast.stmt], module: str, depth: int) -> bool:
    for statement in block:
        if isinstance(statement, ast.Raise):
            return True
        if isinstance(statement, ast.If) and all(
            _ends_in_raising(branch, module, depth) for branch in (statement.body, statement.orelse)
        ):
            return True
        if isinstance(statement, (ast.Expr, ast.Return)) and isinstance(statement.value, ast.Call):
            callee = Namespace(module).evaluate(dotted(statement.value.func))
            helper = python_function(callee)
            if callee is sys.exit or (helper and _only_raises(helper, depth + 1)):
                return True
        if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
            return False
    return False


def _try(target: Any, positional: int, keywords: list[str], to_its_end: bool = False) -> Trial:
    events = 0

    def count(*details: object) -> None:
        nonlocal events
        events += 1
        if events > MAX_EVENTS and not to_its_end:
            raise Enough

    def interrupt(*details: object) -> None:
        raise Enough

    error = ""
    signal.signal(signal.SIGALRM, interrupt)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            try:
                signal.setitimer(signal.ITIMER_REAL, MAX_SECONDS * (10 if to_its_end else 1), MAX_SECONDS)
                sys.setprofile(count)
                result = target(*[StandIn()] * positional, **dict.fromkeys(keywords, StandIn()))
                if type(result) is types.CoroutineType:
                    result.send(None)
            finally:
                sys.setprofile(None)
                signal.setitimer(signal.ITIMER_REAL, 0)
        except Enough:
            pass
        except BaseException as raised:
            error = describe(raised)
    return Trial(error, deprecation(caught))

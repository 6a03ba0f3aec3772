"""What the other end of an edited call expects and gives: the keys that it reads, a None, work that it puts off."""

import ast
from collections.abc import Iterator

from worker.impact.findings import Finding
from worker.impact.modules import last_name, string
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.pairing.comparison import Comparison
from worker.proof.pairing.reading import Callee, access
from worker.proof.pairing.uses import Call
from worker.proof.review.drops import Accounts
from worker.proof.source.statements import Step, shorten
from worker.testing.results import SuiteReport


def key_doubts(comparison: Comparison) -> Iterator[Doubt]:
    fix, after = comparison.fix, comparison.after
    known = {key for step in comparison.before.steps for key in _keys_read(step.nodes)}
    for step in after.steps:
        for call in (node for node in step.nodes if isinstance(node, ast.Call)):
            if callee := after.callee(step, call):
                yield from (fix.doubt(Name.KEYS, step, text) for text in _unpassed(step, call, callee))
        for key, is_required in _keys_read(step.nodes).items():
            if key not in known and not is_required and key not in fix.new_release and not is_written(fix, key):
                yield fix.doubt(Name.KEYS, step, f"It reads `{key}`, which nothing sets.")
    written = [(fact.step, fact.label) for fact in comparison.old.own if fact.kind == "key" and fact.label]
    for step, key in written:
        if not is_written(fix, key) and (reader := next(readers(fix, key), None)):
            yield fix.doubt(Name.KEYS, step, f"`{reader}` still reads `{key}`, which is no longer passed.")


def none_doubts(accounts: Accounts, findings: list[Finding]) -> Iterator[Doubt]:
    fix = accounts.fix
    for old, new in accounts.calls.items():
        if (
            old.callee
            and new.callee
            and _may_give_none(new.callee)
            and not _may_give_none(old.callee)
            and _is_used(new)
        ):
            yield fix.doubt(Name.NONE, new.step, f"`{new.name}` can give None, and `{old.name}` could not.")
    edited = {step for revision in fix.edits for step in revision.added}
    for finding in findings:
        if not finding.blocking and "None" in finding.message and finding.kind in ("type", "attribute"):
            step = fix.new.step_at(finding.path, finding.line)
            if step and step in edited:
                yield fix.doubt(Name.NONE, step, finding.message)


def idle_doubts(comparison: Comparison, report: SuiteReport) -> Iterator[Doubt]:
    """Lines that run and yet fall short, such as a coroutine that is only made, or a parameter that goes nowhere."""
    fix = comparison.fix
    for call in comparison.new.calls:
        function = call.callee.function if call.callee else None
        generators = call.callee.module.generators if call.callee and call.callee.module else ()
        if not _is_used(call) and (isinstance(function, ast.AsyncFunctionDef) or function in generators):
            text = f"`{shorten(call.node)}` does its work only when awaited or consumed, and it never is."
            yield fix.doubt(Name.BEHAVIOUR, call.step, text)
    for each in (each for each in fix.edits if each.old and each.new):
        nodes = [node for step in each.scope.steps[1:] for node in step.nodes]
        if each.old and any(
            ast.unparse(node) == f"super().{each.scope.own_name}" for node in nodes if isinstance(node, ast.Attribute)
        ):
            for name in sorted({*each.scope.parameters} - {*each.old.parameters} - {*map(last_name, nodes)}):
                yield fix.doubt(
                    Name.DROPPED, each.scope.steps[0], f"It takes `{name}` and does not hand it to the parent class."
                )
    known = {warning.message for warning in fix.job.suite.bumped.warnings}
    for warning in report.warnings:
        step = fix.new.step_at(warning.frame.path, warning.frame.line) if warning.frame.path in fix.paths else None
        if step in comparison.after.steps and step and warning.message not in known and "Deprecat" in warning.category:
            words = {last_name(node) for node in step.nodes} - {
                last_name(node) for old in comparison.before.steps for node in old.nodes
            }
            if any(word in warning.message for word in words):
                yield fix.doubt(Name.LEGACY, step, f"It turns to something deprecated: {warning.message[:200]}")


def _unpassed(step: Step, call: ast.Call, callee: Callee) -> Iterator[str]:
    function = callee.function
    if not function:
        return
    given = {callee.slots.get(index, ""): value for index, value in enumerate(call.args)} | {
        each.arg or "": each.value for each in call.keywords
    }
    passed = {name: _keys_of(step, value) for name, value in given.items()}
    if function.args.kwarg and "" not in given:
        passed[function.args.kwarg.arg] = {name for name in given if name not in callee.parameters}
    body = list(ast.walk(function)) if any(passed.values()) else []
    for parameter, keys in ((parameter, keys) for parameter, keys in passed.items() if keys):
        uses = [node for node in body if isinstance(node, ast.Name) and node.id == parameter]
        nodes = [node for node in body if (found := _key_access(node)) and found[0] in uses]
        read = _keys_read(nodes)
        tested = {string(node.left) for node in body if isinstance(node, ast.Compare)}
        is_closed = len(nodes) == len(uses)  # it hands the dict to no one else
        unread = sorted(keys - read.keys()) if is_closed else []
        for key in sorted(read.keys() - keys - tested):
            if (read[key] and is_closed) or unread:
                instead = f", while `{unread[0]}` is passed and never read" if unread else ""
                yield f"`{function.name}` reads `{key}`, which is not passed{instead}."
                break


def _keys_of(step: Step, node: ast.expr) -> set[str] | None:
    """Of a dict that is written out in the call, or in the one other place where its name appears."""
    module = step.scope.module
    if isinstance(node, ast.Name) and len(bindings := module.bindings(node)) == 1:
        mentions = [
            each for each in ast.walk(module.scope(bindings[0])) if isinstance(each, ast.Name) and each.id == node.id
        ]
        node = getattr(module.parents[bindings[0]], "value", node) if len(mentions) == 2 else node
    keys = [string(key) for key in node.keys] if isinstance(node, ast.Dict) else [None]
    return None if None in keys else {key for key in keys if key}


def _key_access(node: ast.AST) -> tuple[ast.expr, str, bool] | None:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "pop" and node.args:
        return (node.func.value, key, len(node.args) == 1) if (key := string(node.args[0])) else None
    found = (
        None if isinstance(node, ast.Attribute) or isinstance(getattr(node, "ctx", None), ast.Store) else access(node)
    )
    return (found.receiver, found.word, not found.fallback) if found else None


def _keys_read(nodes: list[ast.AST]) -> dict[str, bool]:
    """With whether each is required."""
    return {found[1]: found[2] for node in nodes if (found := _key_access(node))}


def is_written(fix: Fix, key: str) -> bool:
    for module in (each for each in fix.new.modules_with(key) if not fix.is_test(each.path)):
        stored = [node.slice for node in module.nodes(ast.Subscript) if isinstance(node.ctx, ast.Store)]
        keys = [*stored, *(each for node in module.nodes(ast.Dict) for each in node.keys)]
        if key in {*map(string, keys), *(node.arg for node in module.nodes(ast.keyword)), *module.attribute_names}:
            return True
    return False


def readers(fix: Fix, key: str) -> Iterator[str]:
    for module in (each for each in fix.new.modules_with(key) if not fix.is_test(each.path)):
        for node in (*module.nodes(ast.Subscript), *module.nodes(ast.Call)):
            if key in _keys_read([node]):
                yield f"{module.path}:{node.lineno}"


def _may_give_none(callee: Callee) -> bool:
    function = callee.function
    if not function or not callee.module or function.name == "__init__":
        return False
    if function.returns:
        options = ast.unparse(function.returns).strip("'")
        return options.startswith(("Optional[", "typing.Optional[", "None |")) or options.endswith("| None")
    values = callee.module.returns.get(function, [])
    branches = [
        each for value in values for each in ([value.body, value.orelse] if isinstance(value, ast.IfExp) else [value])
    ]
    return any(
        ast.unparse(each) == "None" or (last_name(each) == "get" and len(getattr(each, "args", ())) == 1)
        for each in branches
    )


def _is_used(call: Call) -> bool:
    return not isinstance(call.step.parent(call.node), ast.Expr)

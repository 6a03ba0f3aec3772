"""Two changes of signature that a rewrite line cannot state: one more parameter, and keywords that go in a dict."""

import ast

from worker.impact.source.modules import FunctionNode
from worker.impact.source.values import Class, Ref
from worker.repair.playbooks.splicing import edit_call
from worker.repair.playbooks.work import Work


def extend_signatures(work: Work) -> None:
    assert work.rule.signature
    kind, added = work.rule.signature.of, work.rule.signature.add
    functions: list[FunctionNode] = [*work.module.nodes(ast.FunctionDef), *work.module.nodes(ast.AsyncFunctionDef)]
    for function in functions:
        names = {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)}
        if not names or function.args.kwarg or added.strip("*").partition("=")[0] in names:
            continue
        if _is_of(work, function, kind) and work.may_edit(function, [function.name]):
            end = max(work.draft.span(each)[1] for each in ast.iter_child_nodes(function.args))
            work.draft.insert(end, f", {added}")


def gather_keywords(work: Work) -> None:
    gather, draft = work.rule.gather, work.draft
    assert gather

    def moves(name: str) -> bool:
        return work.kinds.lists(gather.only, name) if gather.only else not work.kinds.lists(gather.but, name)

    for call in reversed(work.module.nodes(ast.Call)):
        moving = [each for each in call.keywords if each.arg and each.arg != gather.into and moves(each.arg)]
        if not moving or not work.is_of(call.func, gather.of) or work.kinds.flow.callees(work.module, call):
            continue
        entries = [f"{draft.quote}{each.arg}{draft.quote}: {draft.text(each.value)}" for each in moving]
        present = [each for each in call.keywords if each.arg == gather.into]
        for value in (each.value for each in present):
            text = draft.text(value)
            entries.append(text[1:-1].strip() if isinstance(value, ast.Dict) else f"**({text} or {{}})")
        ends_in_comment = bool(present) and "#" in entries[-1]
        if not ends_in_comment and work.may_edit(call, [each.arg or "" for each in moving]):
            gathered = f"{gather.into}={{{', '.join(filter(None, entries))}}}"
            edit_call(draft, call, {**dict.fromkeys(moving), [*present, *moving][0]: gathered})


def _is_of(work: Work, function: FunctionNode, kind: str) -> bool:
    if any(work.is_of(each.func if isinstance(each, ast.Call) else each, kind) for each in function.decorator_list):
        return True
    if not isinstance(owner := work.module.scope(function), ast.ClassDef):
        return False
    bases = [each.dotted for each in work.kinds.lineage(Class(work.module, owner)) if isinstance(each, Ref)]
    return any(work.kinds.lists(kind, f"{base}.{function.name}") for base in bases)

"""SQLAlchemy 2 neither connects nor commits by itself, so statements get a `with engine.begin()` block."""

import ast
import re

from worker.impact.source.modules import last_name, spelling
from worker.repair.playbooks.draft import line_range
from worker.repair.playbooks.work import Work

RUNS = ("execute", "scalar")
NEEDS_NO_CURSOR = ("rowcount", "lastrowid", "inserted_primary_key")
MANAGES_TRANSACTIONS = {"begin", "commit", "rollback", "execution_options"}
WRITES = re.compile(r"""\b(insert|update|delete)\(|["']\s*(insert|update|delete|create|drop|alter|replace)\s""", re.I)


def explicit_connections(work: Work) -> None:
    """One block a pass in each function, since blocks may nest."""
    draft, module, done = work.draft, work.module, set[ast.AST]()
    for call in module.nodes(ast.Call):
        if not isinstance(call.func, ast.Attribute) or call.func.attr not in RUNS or not work.may_edit(call, RUNS):
            continue
        engine, statement = call.func.value, module.statement(call)
        is_named = any("Engine' object" in work.errors.get(line, "") for line in line_range(call))
        is_engine = work.is_of(engine, "engine", or_unknown=is_named and bool(spelling(engine)))
        block = _block_for(work, call) if is_engine and module.scope(call) is module.scope(statement) else []
        if not block or not done.isdisjoint([*block, *module.ancestors(call)]):
            continue
        done |= {*block, *(each for part in block for each in ast.walk(part))}
        name = _free_name(work, block)
        opening = f"{draft.indent(statement)}with {draft.text(engine)}.begin() as {name}:\n"
        draft.replace(engine, name)
        span = draft.whole_lines(block[0])[0], draft.whole_lines(block[-1])[1]
        step = "\t" if "\t" in draft.indent(statement) else "    "
        draft.replace(span, opening + re.sub(r"(?m)^(?=.*\S)", step, draft.text(span)))


def committing_connections(work: Work) -> None:
    for item in work.module.nodes(ast.withitem):
        call, block = item.context_expr, work.module.parents[item]
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute) or call.func.attr != "connect":
            continue
        inner = [each for each in ast.walk(block) if isinstance(each, ast.Call)]
        if call.args or call.keywords or not MANAGES_TRANSACTIONS.isdisjoint(map(last_name, inner)):
            continue
        written = [each.args[0] for each in inner if last_name(each) in ("execute", "exec_driver_sql") and each.args]
        writes = any(_writes(work, each) for each in written)
        if writes and work.is_of(call.func.value, "engine") and work.may_edit(call):
            work.draft.replace(call, f"{work.draft.text(call.func.value)}.begin()")


def _block_for(work: Work, call: ast.Call) -> list[ast.stmt]:
    """The statements that must run while the connection is open. None if the result may outlive them."""
    module, statement = work.module, work.module.statement(call)
    parent, siblings = module.parents[call], module.block(statement)
    if (
        not isinstance(statement, ast.stmt)
        or not work.draft.stands_alone(statement)
        or "elif" in work.draft.text(statement)[:4]
    ):
        return []
    block = [statement]
    if isinstance(parent, ast.Assign) and last_name(call) == "execute":
        if not isinstance(target := parent.targets[0], ast.Name):
            return []
        uses = [each for each in module.nodes(ast.Name) if each is not target and target in module.bindings(each)]
        reading = [each for each in uses if last_name(module.parents[each]) not in NEEDS_NO_CURSOR]
        holders = [next((each for each in siblings if each in module.ancestors(use)), None) for use in reading]
        if None in holders or any(isinstance(module.parents[use], ast.Return) for use in reading):
            return []
        block = siblings[siblings.index(statement) : max(map(siblings.index, filter(None, [statement, *holders]))) + 1]
    is_handed_on = isinstance(parent, ast.Return | ast.Yield) and last_name(call) == "execute"
    if is_handed_on or (hasattr(statement, "body") and not isinstance(statement, ast.For | ast.If)):
        return []
    strings = [each for part in block for each in ast.walk(part) if isinstance(each, ast.Constant | ast.JoinedStr)]
    # Indenting would change a string that spans lines. In the statement's own SQL that is harmless.
    is_changed = any(len(line_range(each)) > 1 and call not in module.ancestors(each) for each in strings)
    return [] if is_changed else block


def _free_name(work: Work, block: list[ast.stmt]) -> str:
    """One that an earlier block beside this one used will do again."""
    module = work.module
    openers = [each.optional_vars for each in module.nodes(ast.withitem) if last_name(each.context_expr) == "begin"]
    around = set(module.ancestors(block[0]))
    closed = {each for each in openers if each and module.statement(each) not in around}
    inside = {each for part in block for each in ast.walk(part)}
    names = [each for each in ast.walk(module.scope(block[0])) if isinstance(each, ast.Name)]
    taken = {each.id for each in names if each in inside or closed.isdisjoint([each, *module.bindings(each)])}
    taken |= {each.arg for each in ast.walk(module.scope(block[0])) if isinstance(each, ast.arg)}
    return next(name for count in range(len(taken) + 1) if (name := "connection" + "_" * count) not in taken)


def _writes(work: Work, statement: ast.expr) -> bool:
    origins = work.module.bindings(statement) if isinstance(statement, ast.Name) else []
    values = [each.value for each in map(work.module.statement, origins) if isinstance(each, ast.Assign)]
    return any(WRITES.search(work.draft.text(each)) for each in (statement, *values))

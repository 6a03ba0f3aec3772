"""Compares what the two environments answer about each use, and says which lines will fail."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum
from typing import NamedTuple

from worker.impact.checker import ABSENT_NAMES, Diagnostic
from worker.impact.findings import Finding, Kind
from worker.impact.libraries import Libraries
from worker.impact.probe import Answer, Problem, Sides
from worker.impact.rulings import brackets
from worker.impact.rulings.baseline import Baseline
from worker.impact.rulings.guards import Guards
from worker.impact.source.flow import Flow
from worker.impact.source.uses import Question, Use
from worker.impact.source.values import DERIVED, ITEM, Located, Ref, refs

SAYS: dict[Kind, str] = {
    "module": "The module `{symbol}` is not in {release}.",
    "name": "`{symbol}` is not in {release}.",
    "attribute": "`{symbol}` is not in {release}.",
    "keyword": "`{symbol}` does not take `{keyword}` in {release}.",
    "arguments": "`{symbol}` takes other arguments in {release}: {error}",
    "raises": "`{symbol}` raises with {release}: {error}",
    "type": "`{symbol}` changed in {release}. {error}",
    "deprecated": "`{symbol}` is deprecated in {release}: {error}",
}
PLAIN_VALUE = re.compile(r"builtins\.(str|bytes|int|float|bool)\.")
UNSURE = "We could not confirm that the line fails."
UNREAD = "IgnoredSetting"  # stands where an exception's name would: nothing is raised


class Certainty(Enum):
    NO_NEWS = "it was so before the bump and before any edit"
    DOUBTFUL = "it is worth a notice"
    SURE = "the line fails"


class Fault(NamedTuple):
    use: Use
    question: Question
    problem: Problem
    diagnostic: Diagnostic | None = None  # if pyrefly led us here

    @property
    def raises(self) -> bool:
        return bool(_error_class(self))


class Rulings:
    def __init__(self, flow: Flow, libraries: Libraries, probes: Sides, baseline: Baseline) -> None:
        self._flow = flow
        self._libraries = libraries
        self._old, self._new = probes
        self._baseline = baseline

    def faults(self, use: Use, diagnostic: Diagnostic | None = None) -> list[Fault]:
        """What the new environment has against a use. Of rival meanings, one that works is enough."""
        answers = {question: self._new.answers[question] for question in use.questions}
        reached = [question.ref for question, answer in answers.items() if answer.state != "unreached"]
        if any(ref.rival and not ref.fallback for ref in reached):
            answers = {question: answer for question, answer in answers.items() if not question.ref.fallback}
        has_a_way = None in use.values or any(
            question.ref.rival and answer.state != "unreached" and not answer.problems
            for question, answer in answers.items()
        )
        faults = []
        for question, answer in answers.items():
            problems = [] if question.ref.rival and has_a_way else list(answer.problems)
            if answer.warning:
                problems.append(Problem(kind="deprecated", error=answer.warning, keyword=answer.warned_of))
            refused = {problem.keyword for problem in answer.problems}
            problems += [Problem(kind="keyword", error=UNREAD, keyword=k) for k in answer.loose if k not in refused]
            problems += brackets.suspected(use, answer)
            if diagnostic and answer.state in ("unknown", "unloadable"):
                problems = _from_types_alone(question, diagnostic)
            faults += [Fault(use, question, problem, diagnostic) for problem in problems]
        return [] if use.form == "test" else faults

    def findings(self, faults: list[Fault], guards: Guards, diagnostics: list[Diagnostic]) -> Iterator[Finding]:
        disputed = {(each.path, each.end) for each in diagnostics if not each.is_reworded}
        for fault in faults:
            module, node = fault.use.module, fault.use.node
            is_disputed = isinstance(node, ast.Attribute) and (module.path, module.end(node)) in disputed
            if (certainty := self._certainty(fault, is_disputed)) != Certainty.NO_NEWS:
                yield from self._at_each_place(fault, guards, certainty == Certainty.SURE)

    def _at_each_place(self, fault: Fault, guards: Guards, is_sure: bool) -> Iterator[Finding]:
        """A forwarded keyword is at fault in the call, and wherever it is written."""
        use, finding = fault.use, self._finding(fault)
        name = finding.keyword or finding.symbol.rpartition(".")[2]
        guard = guards.of(use.module, use.node, _error_class(fault), name) or guards.by_type(use)
        places = use.origins.get(finding.keyword) if finding.kind != "arguments" else None
        excuses = {place: guard or guards.of(*place, "", name) for place in places or ()}
        # A key that is only ever put in under a guard never reaches the call.
        written = [excuse for place, excuse in excuses.items() if not _forwards(place.node)]
        guard = guard or (written[0] if written and all(written) else "")
        for place in places or [Located(use.module, use.node)]:
            excuse = excuses.get(place) or guard
            if finding.kind == "deprecated" and excuse:
                continue
            excuse = excuse or ("" if is_sure or finding.kind == "deprecated" else UNSURE)
            line, column = place.module.position(place.node)
            message, blocking = f"{finding.message} {excuse}".strip(), is_sure and not excuse
            yield replace(finding, path=place.module.path, line=line, column=column, message=message, blocking=blocking)

    def _certainty(self, fault: Fault, is_disputed: bool) -> Certainty:
        """`is_disputed` says that pyrefly newly complains of the same place."""
        use, question, problem, diagnostic = fault
        before, now = self._old.answers[question], self._new.answers[question]
        is_novel = self._baseline.lacks_line(use) if diagnostic else self._baseline.lacks(question, problem)
        if problem.kind == "deprecated":
            is_news = not before.warning and (before.state == "present" or is_novel)
            return Certainty.DOUBTFUL if is_news else Certainty.NO_NEWS
        if problem.error == UNREAD:
            was_named = before.state == "present" and problem.keyword not in before.loose and not before.problems
            return Certainty.SURE if was_named and self._has_vanished(fault) else Certainty.NO_NEWS
        if problem.kind == "type":
            if not brackets.has_changed(before, now):
                return Certainty.NO_NEWS
            return Certainty.SURE if problem.certain and len(use.values) == 1 else Certainty.DOUBTFUL
        if use.form == "store":
            return Certainty.SURE if self._is_lost_setting(fault, before) else Certainty.NO_NEWS
        if self._baseline.supplies(use, question.ref) or (before.state != "present" and self._may_be_own(fault)):
            return Certainty.NO_NEWS
        # No subclass can stand in for a function that always raises.
        always_raises = problem.kind == "raises" and question.call and now.exact and DERIVED not in question.ref.steps
        is_certain = bool(problem.certain or always_raises)
        if is_novel:
            return Certainty.SURE if is_certain and (now.exact or None not in use.values) else Certainty.DOUBTFUL
        if before.state == "absent" or any(_is_same(problem, each) for each in before.problems):
            return Certainty.NO_NEWS
        if before.state == "present":
            is_sure = is_certain or (not self._may_be_own(fault) and self._has_vanished(fault))
            return Certainty.SURE if is_sure else Certainty.DOUBTFUL
        return Certainty.SURE if self._has_second_witness(fault, is_certain, is_disputed) else Certainty.NO_NEWS

    def _has_second_witness(self, fault: Fault, is_certain: bool, is_disputed: bool) -> bool:
        """Where the probe could not see what the old release gave, pyrefly or the releases' source must agree."""
        _, question, problem, diagnostic = fault
        was_unreached = self._old.answers[question].state == "unreached"
        if diagnostic and is_certain and (diagnostic.rule in ABSENT_NAMES or was_unreached):
            return (not diagnostic.is_reworded and problem.kind != "attribute") or self._has_vanished(fault)
        if was_unreached and not diagnostic:
            return False
        is_plain_value = bool(PLAIN_VALUE.match(self._new.answers[question].symbol))
        return (is_disputed and is_plain_value) or self._has_vanished(fault)

    def _is_lost_setting(self, fault: Fault, before: Answer) -> bool:
        """An assignment never fails, but one to a name that the library has dropped no longer does anything."""
        use, ref = fault.use, fault.question.ref
        if before.state != "present" or before.warning or DERIVED in ref.steps or self._is_read(ref):
            return False
        value = getattr(use.module.parents[use.node], "value", None)
        stored = refs(self._flow.values(use.module, value)) if value else ()
        if any(each.dotted and each.module in (ref.module, "builtins") for each in stored):
            return False  # it puts an old name back for others
        return fault.problem.kind == "name" or self._has_vanished(fault)

    def _is_read(self, ref: Ref) -> bool:
        """By the repository itself, on this object or on one that we cannot identify."""
        return any(
            {ref, None}.intersection(self._flow.values(module, node))
            for module in self._flow.modules
            for node in module.nodes(ast.Attribute)
            if node.attr == ref.steps[-1] and isinstance(node.ctx, ast.Load)
        )

    def _has_vanished(self, fault: Fault) -> bool:
        problem, steps = fault.problem, fault.question.ref.steps
        name = problem.keyword or (steps[-1] if steps else "")
        is_named = problem.kind in ("name", "attribute", "keyword") and name.isidentifier()
        return is_named and self._libraries.has_dropped(self._package(fault), name)

    def _may_be_own(self, fault: Fault) -> bool:
        """The object may be of the repository's own class, which has the attribute."""
        ref = fault.question.ref
        is_object = fault.problem.kind == "attribute" and not (ref.dotted and fault.problem.certain)
        return is_object and any(ref.steps[-1] in module.attribute_names for module in self._flow.modules)

    def _package(self, fault: Fault) -> str:
        question = fault.question
        modules = [*self._new.answers[question].modules, *self._old.answers[question].modules]
        return self._libraries.culprit(question.ref.module, modules)

    def _finding(self, fault: Fault) -> Finding:
        use, question, problem, _ = fault
        before, now = self._old.answers[question], self._new.answers[question]
        symbol = (before.symbol if before.state == "present" else "") or now.symbol or question.ref.spelled
        package = self._package(fault)
        release = self._libraries.release(package)
        error = "" if problem.error == UNREAD else problem.error
        says = SAYS[problem.kind]
        if use.form == "store":
            says = "`{symbol}` is not in {release}, so setting it does nothing."
        elif problem.kind == "attribute" and (now.symbol.startswith("builtins.") or question.ref.steps[-1] == ITEM):
            says = "This value is of another type with {release}: {error}"
            symbol = question.ref.spelled if symbol.startswith("builtins.") else symbol
        elif error.endswith("was never awaited"):
            says = "`{symbol}` is a coroutine function in {release}, so it does nothing unless it is awaited."
        elif problem.error == UNREAD:
            says = "`{symbol}` no longer reads `{keyword}` in {release}."
        elif problem.kind == "deprecated" and problem.keyword:
            says = "Passing `{keyword}` to " + says
        if not self._libraries.owner(question.ref.module) and not self._libraries.is_namespace(question.ref.module):
            release = "the tested environment"
        message = says.format(symbol=symbol, release=release, keyword=problem.keyword, error=error)
        return Finding("", 0, problem.kind, package, symbol, message, False, problem.keyword, error)


def _from_types_alone(question: Question, diagnostic: Diagnostic) -> list[Problem]:
    """Where the probe cannot look, as in a module that wants configuring first."""
    if diagnostic.rule in ABSENT_NAMES:
        return [Problem(kind="name" if question.ref.steps else "module", error=f"ImportError: {diagnostic.headline}")]
    if not question.call:
        is_name = len(question.ref.steps) == 1
        error = f"AttributeError: {diagnostic.headline}"
        return [Problem(kind="name" if is_name else "attribute", error=error, certain=False)]
    if diagnostic.rule == "unexpected-keyword":
        keyword = diagnostic.headline.split("`")[1]
        return [Problem(kind="keyword", keyword=keyword, error=f"TypeError: {diagnostic.headline}", certain=False)]
    return []


def _is_same(problem: Problem, other: Problem) -> bool:
    return other.kind == "raises" or (problem.kind, problem.keyword) == (other.kind, other.keyword)


def _forwards(node: ast.AST) -> bool:
    return isinstance(node, ast.keyword) and node.arg is None


def _error_class(fault: Fault) -> str:
    is_silent = fault.problem.error in (UNREAD, brackets.UNCALLED)
    if fault.use.form == "store" or is_silent or fault.problem.kind == "deprecated":
        return ""
    name = fault.problem.error.partition(":")[0]
    return "ImportError" if fault.use.form == "import" and fault.problem.kind == "name" else name

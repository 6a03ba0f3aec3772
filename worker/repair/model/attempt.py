"""One model's try at one batch of causes: a focused request, one retry with the error, then tools."""

import re
from collections.abc import Generator, Mapping

from worker import sources
from worker.install import Install
from worker.proof.fix import install_of
from worker.proof.hunks import hunks_between, text_of
from worker.repair.model import prompts
from worker.repair.model.answers import Answer, parse
from worker.repair.model.chat import Chat
from worker.repair.model.draft import Draft, Refused
from worker.repair.model.endpoint import Reply
from worker.repair.model.evidence.library import Library
from worker.repair.model.evidence.request import Evidence
from worker.repair.model.fallout import Fallout
from worker.repair.model.packages import vouched_name
from worker.repair.model.tools import Toolbox, declarations
from worker.repair.pins import with_package
from worker.repair.proposal import Proposal
from worker.run import CannotVerify, Notice

MAX_TOOL_TURNS = 10
MAX_CALLS_A_TURN = 12
MAX_GARBLED = 2  # replies in a row that are cut off or cannot be applied
MAX_SHOWN = 8

Steps = Generator[Proposal, None, None]


class Attempt:
    """If it is resumed after a proposal, that proposal was refused."""

    def __init__(self, chat: Chat, evidence: Evidence, libraries: Mapping[str, Library]) -> None:
        self.declined: dict[int, str] = {}  # why a person is needed, by the cause's place in the batch
        self.outcome = "it proposed no edit"  # a phrase, for when it ends with nothing kept
        self._chat = chat
        self._evidence = evidence
        self._situation = evidence.situation
        self._draft = Draft(evidence.situation.install.tree, evidence.excerpts.shown)
        self._toolbox = Toolbox(evidence, self._draft, libraries, self._install)
        self._subject = ", ".join(dict.fromkeys(cause.title for cause in evidence.causes))[:120]
        self._summary = self._doubt = ""
        self._refused = self._draft.base

    @property
    def is_settled(self) -> bool:
        return len(self.declined) == len(self._evidence.causes)

    def steps(self, request: str) -> Steps:
        self._chat.say(request)
        opening = yield from self._focused()
        if opening is not None:
            self._chat.say(f"{opening}\n\n{prompts.USE_TOOLS}".strip())
            yield from self._with_tools()

    def _focused(self) -> Generator[Proposal, None, str | None]:
        """Returns the words with which to start on tools, or None if there is no point in them."""
        used: set[str] = set()  # each kind of second chance is given once
        while True:
            reply = self._chat.ask(f"{'Retry' if used else 'Repair'}: {self._subject}")
            answer, complaint = self._take(reply)
            if reply.is_refusal or (self.is_settled and complaint == prompts.NO_EDITS):
                return None
            if answer.wanted:
                chance, words = "show", self._shown(answer, complaint)
            elif complaint:
                chance, words = "resend", complaint
            else:
                yield self._proposal()
                fallout = self._fallout()
                if "retry" in used:
                    yield from self._revert(fallout)
                    return prompts.REVERTED.format(report=fallout.report)
                chance, words = "retry", prompts.RETRY.format(report=fallout.report)
            if chance in used:
                return words
            used.add(chance)
            self._chat.say(words)

    def _revert(self, fallout: Fallout) -> Steps:
        """What had no part in the new failure is offered by itself first."""
        self._draft.tree = fallout.remainder or self._draft.base
        if self._draft.changes and not self._draft.syntax_errors():
            self._summary += " Part of this was taken back, since it caused a new failure."
            yield self._proposal()
        self._draft.tree, self._summary, self._doubt = self._draft.base, "", ""

    def _with_tools(self) -> Steps:
        tried, garbled = {self._draft.base}, 0
        for _ in range(MAX_TOOL_TURNS):
            reply = self._chat.ask(f"Tools: {self._subject}", declarations())
            answer, complaint = self._take(reply)
            for count, call in enumerate(reply.tool_calls):
                too_many = "Not run: too many calls at once."
                self._chat.answer_tool(call.id, self._toolbox.answer(call) if count < MAX_CALLS_A_TURN else too_many)
            garbled = garbled + 1 if answer.faults and not reply.tool_calls else 0
            if garbled == MAX_GARBLED:
                return
            if answer.faults or answer.wanted:
                self._chat.say(self._shown(answer, complaint))
            elif not reply.tool_calls:
                if complaint or self._draft.tree in tried:
                    return
                tried.add(self._draft.tree)
                yield self._proposal()
                fallout = self._fallout()
                if len(tried) > 2:
                    return (yield from self._revert(fallout))
                self._chat.say(prompts.RETRY.format(report=fallout.report))
        self.outcome = f"it used its {MAX_TOOL_TURNS} turns with tools"
        if self._draft.tree not in tried and not self._draft.syntax_errors():
            yield self._proposal()

    def _shown(self, answer: Answer, complaint: str) -> str:
        state = complaint if answer.faults else prompts.APPLIED if answer.edits else ""
        return "\n".join([*map(self._toolbox.show, answer.wanted[:MAX_SHOWN]), state]).strip()

    def _take(self, reply: Reply) -> tuple[Answer, str]:
        """Applies what the reply holds, and says what is wrong with it."""
        answer = parse(reply.text)
        for edit in answer.edits:
            try:
                self._draft.apply(edit)
            except Refused as refusal:
                answer.faults.append(str(refusal))
        for name in answer.packages[:2]:
            try:
                self._require(name)
            except (Refused, CannotVerify) as refusal:
                answer.faults.append(str(refusal))
        answer.faults += self._draft.syntax_errors() if not reply.tool_calls else []
        answer.faults += [prompts.TRUNCATED] if reply.is_truncated else []
        self._note(answer, reply)
        if answer.faults:
            self.outcome = "its replies were cut off" if reply.is_truncated else "its edits could not be applied"
            return answer, prompts.NOT_APPLIED.format(faults="\n".join(answer.faults[:MAX_SHOWN]))
        return answer, prompts.NO_EDITS if self._draft.tree in (self._draft.base, self._refused) else ""

    def _note(self, answer: Answer, reply: Reply) -> None:
        numbers = range(1, len(self._evidence.causes) + 1)
        for number, reason in answer.declined.items():
            self.declined |= {each - 1: reason for each in numbers if number in (0, each) or len(numbers) == 1}
        if reply.is_refusal:
            self.outcome = "it refused to answer"
        # A correction's sentence describes the correction, so the first one stays; after tools the last sums up.
        sums_up = self._chat.messages[-2]["role"] == "tool" and not reply.tool_calls
        if answer.summary and (sums_up or (answer.edits and not self._summary)):
            self._summary = answer.summary
        self._doubt = answer.doubt or self._doubt
        notices = self._situation.job.run.notices
        remarks = (Notice(text=f"The model notes: {note}") for note in answer.notes[:MAX_SHOWN])
        notices += [remark for remark in remarks if remark not in notices]

    def _require(self, wanted: str) -> None:
        name = vouched_name(self._situation, self._evidence.package, wanted)
        if not (relocked := with_package(self._situation, name)):
            raise Refused(f"{name} could not be added.")
        self._draft.tree = self._draft.tree.with_changes(relocked.changes)
        self._doubt = self._doubt or relocked.doubt

    def _install(self) -> Install:
        return install_of(self._situation.job, self._draft.tree)

    def _proposal(self) -> Proposal:
        evidence = self._evidence
        base, tree = self._draft.base, self._draft.tree
        words = re.findall(r"\w+", " ".join(text_of(base, hunk.path, hunk.old) for hunk in hunks_between(base, tree)))
        # Of the names that might have been at fault, only those on the edited lines are worth a quote.
        terms = [term for term in evidence.terms if term.rpartition(".")[2] in words]
        cited = sources.cite(self._situation.job, evidence.package, terms)
        summary = self._summary or f"Adapts the code to the change behind `{self._subject}`."
        return Proposal(self._draft.changes, "model", summary, evidence.package, tuple(cited), self._doubt)

    def _fallout(self) -> Fallout:
        self._refused = self._draft.tree
        fallout = Fallout(self._situation, self._refused)
        self.outcome = f"its edit was refused. {fallout.reason.rstrip('.')}"
        return fallout

"""Decides what to ask which model next, and when to stop."""

from collections import Counter
from collections.abc import Hashable, Iterator

from config.model import ModelSettings
from worker.job import Job
from worker.repair.model.attempt import Attempt
from worker.repair.model.budget import CapReached
from worker.repair.model.causes import Cause, batch_from, causes_of
from worker.repair.model.chat import Caller, Chat
from worker.repair.model.endpoint import EndpointError
from worker.repair.model.evidence.library import Library
from worker.repair.model.evidence.request import Evidence
from worker.repair.model.prompts import INSTRUCTIONS
from worker.repair.proposal import Proposal, Situation
from worker.run import Notice

MAX_STALLS = 3  # in a row, after which a model is asked nothing more
MAX_ASKS = 2  # of one model about a cause that its accepted edits leave as it was
MAX_VISITS = 4  # to a cause, in case edits only trade its error for another


class Repairer:
    def __init__(self, job: Job, settings: ModelSettings) -> None:
        self._job = job
        self._caller = Caller(job, settings)
        self._models = list(settings.models)
        self._libraries = {name: Library(job.old.installed[name], job.new.installed.get(name)) for name in job.moved}
        self._stalls: Counter[str] = Counter()
        self._asks: Counter[Hashable] = Counter()
        self._left: dict[Hashable, str] = {}  # why, by the cause's identity
        self._stopped = ""  # why no more calls will be made

    def __call__(self, situation: Situation) -> Iterator[Proposal]:
        causes = causes_of(situation)
        while not self._stopped and (open_causes := [cause for cause in causes if cause.identity not in self._left]):
            try:
                yield from self._up_the_models(situation, batch_from(open_causes))
            except CapReached as cap:
                self._stop(f"The model was stopped at {cap}.")
        for cause in causes:
            situation.reasons.update(dict.fromkeys(cause.places, self._left.get(cause.identity, self._stopped)))

    def _up_the_models(self, situation: Situation, batch: list[Cause]) -> Iterator[Proposal]:
        """Ends only if nothing was kept, and then the batch is left for a person."""
        evidence = Evidence(situation, batch, self._libraries)
        request, why = evidence.request(), "The model's edits did not mend this."
        for model in [model for model in self._models if self._may_ask(model, batch[0])]:
            self._job.emit("repair", f"Asking {model} about {batch[0].title}")
            attempt = Attempt(Chat(self._caller, model, INSTRUCTIONS), evidence, self._libraries)
            self._asks.update([(model, batch[0].identity), (model, _extent(batch[0]))])
            stalls, self._stalls[model] = self._stalls[model], 0
            try:
                for proposal in attempt.steps(request):
                    self._leave(batch, attempt.declined)
                    yield proposal
            except EndpointError as error:
                attempt.outcome = str(error)
                if not error.is_about_the_request:
                    self._retire(model, str(error))
            self._leave(batch, attempt.declined)
            if attempt.is_settled:
                return
            why = f"`{model}` could not mend this: {attempt.outcome}."
            self._stalls[model] = stalls + 1
            if self._stalls[model] >= MAX_STALLS:
                self._retire(model, f"it stalled on {MAX_STALLS} causes in a row")
        for cause in batch:
            self._left.setdefault(cause.identity, why)
        self._notice(f"Gave up on `{batch[0].title}`. {why}")

    def _may_ask(self, model: str, cause: Cause) -> bool:
        has_shrunk = not self._asks[model, _extent(cause)]
        visits = self._asks[model, cause.identity]
        return self._asks[model, _extent(cause)] < MAX_ASKS and (has_shrunk or visits < MAX_VISITS)

    def _leave(self, batch: list[Cause], declined: dict[int, str]) -> None:
        for index, reason in declined.items():
            self._left[batch[index].identity] = f"The model says: {reason}"
            if not batch[index].findings:  # with no broken line, no site will carry the reason
                self._notice(f"The model left `{batch[index].title}` to a person: {reason}")

    def _retire(self, model: str, why: str) -> None:
        if model in self._models:
            self._models.remove(model)
            self._notice(text := f"Gave up on `{model}`: {why}.")
            self._stopped = "" if self._models else text

    def _stop(self, why: str) -> None:
        self._stopped = why
        self._notice(why)

    def _notice(self, text: str) -> None:
        if all(notice.text != text for notice in self._job.run.notices):
            self._job.run.notices.append(Notice(text=text))


def _extent(cause: Cause) -> Hashable:
    return cause.identity, len(cause.places), len(cause.tests)

"""A conversation with one model. Every request passes the caps first, and goes into the ledger and the transcript."""

import json
import time
from collections.abc import Sequence

from config.model import ModelSettings
from worker.job import Job
from worker.repair.model.budget import Budget
from worker.repair.model.endpoint import Endpoint, EndpointError, Message, Reply
from worker.repair.model.masking import masked

ATTEMPTS = 3
BACKOFF_SECONDS = 1.0
MAX_WAIT_SECONDS = 60
CHARACTERS_PER_TOKEN = 3  # code runs nearer four, so a cap errs towards stopping early


class Caller:
    """What all the conversations of a repair share."""

    def __init__(self, job: Job, settings: ModelSettings) -> None:
        self.budget = Budget(job, settings)
        self.transcript = job.run.transcript
        self._endpoint = Endpoint(settings)
        self._timeout = settings.model_timeout

    def send(self, chat: "Chat", purpose: str, tools: Sequence[Message]) -> Reply:
        """Raises `CapReached`, or `EndpointError` once retrying has not helped."""
        for attempt in range(ATTEMPTS - 1):
            try:
                return self._send_once(chat, purpose, tools)
            except EndpointError as error:
                wait = BACKOFF_SECONDS * 2**attempt if error.retry_after is None else error.retry_after
                if not error.may_pass or wait > min(MAX_WAIT_SECONDS, self.budget.seconds_left()):
                    raise
                time.sleep(wait)
        return self._send_once(chat, purpose, tools)

    def _send_once(self, chat: "Chat", purpose: str, tools: Sequence[Message]) -> Reply:
        guess = len(json.dumps([chat.messages, tools])) // CHARACTERS_PER_TOKEN
        estimate = guess + chat.underestimate
        allowance = self.budget.reply_allowance(chat.model, estimate)
        seconds = min(self._timeout, self.budget.seconds_left())
        entry: dict[str, object] = {"model": chat.model, "purpose": purpose, "earlier_messages": chat.recorded}
        entry |= {"sent": chat.messages[chat.recorded :], "tools": [tool["function"]["name"] for tool in tools]}
        self.transcript.append(entry)
        chat.recorded = len(chat.messages)
        began = time.monotonic()
        try:
            reply = self._endpoint.complete(chat.model, chat.messages, tools, allowance, seconds)
        except EndpointError as error:
            entry["error"] = f"{error} {error.detail}".strip()
            raise
        finally:
            entry["seconds"] = round(time.monotonic() - began, 2)
        entry["received"] = reply.choices[0].model_dump(exclude_none=True)
        if reply.usage and reply.usage.prompt_tokens:
            chat.underestimate = max(0, reply.usage.prompt_tokens - guess)
            self.budget.record(chat.model, purpose, reply.usage.prompt_tokens, reply.usage.completion_tokens)
        else:
            written = len(json.dumps(entry["received"])) // CHARACTERS_PER_TOKEN
            self.budget.record(chat.model, f"{purpose} (tokens estimated)", estimate, written)
        return reply


class Chat:
    def __init__(self, caller: Caller, model: str, instructions: str) -> None:
        self.model = model
        self.messages: list[Message] = [{"role": "system", "content": instructions}]
        self.recorded = 0  # how many of the messages the transcript holds already
        self.underestimate = 0  # by how many tokens the server's last count exceeded our guess
        self._caller = caller

    def say(self, text: str) -> None:
        self.messages.append({"role": "user", "content": masked(text)})

    def answer_tool(self, call_id: str, text: str) -> None:
        self.messages.append({"role": "tool", "tool_call_id": call_id, "content": masked(text)})

    def ask(self, purpose: str, tools: Sequence[Message] = ()) -> Reply:
        reply = self._caller.send(self, purpose, tools)
        self.messages.append(reply.message)
        self.recorded += 1
        return reply

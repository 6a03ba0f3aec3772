"""One request to a Chat Completions endpoint, with whatever comes back turned into a reply or a named error."""

import json
import re
from collections.abc import Sequence
from typing import Any

import openai
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError, field_validator

from config.model import ModelSettings

Message = dict[str, Any]
THINKING = re.compile(r"\A.*</think>|\A\s*<think>.*", re.DOTALL)
NO_KEY = "none"  # the client insists on a key, and local servers need none


class EndpointError(Exception):
    """The message is a phrase fit for a public report. The server's own words are in `detail`, for the operator."""

    def __init__(self, phrase: str, detail: str = "", *, status: int = 0, retry_after: float | None = None) -> None:
        super().__init__(phrase)
        self.detail = detail
        self.status = status
        self.retry_after = retry_after

    @property
    def may_pass(self) -> bool:
        return self.status in (0, 408, 409, 429) or self.status >= 500

    @property
    def is_about_the_request(self) -> bool:
        """Too long for the model, say, or with tools that the server lacks. Another request may do."""
        return self.status in (400, 413, 422)


class Function(BaseModel):
    name: str
    arguments: str = "{}"

    @field_validator("arguments", mode="before")
    @classmethod
    def _as_json(cls, value: object) -> object:
        return value if isinstance(value, str) else json.dumps(value or {})


class ToolCall(BaseModel):
    id: str = "call"
    function: Function


class Said(BaseModel):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None

    @field_validator("content", mode="before")
    @classmethod
    def _join_parts(cls, value: object) -> object:
        if isinstance(value, list):
            return "".join(str(part.get("text", "")) for part in value if isinstance(part, dict))
        return value


class Choice(BaseModel):
    message: Said
    finish_reason: str | None = None


class Tokens(BaseModel):
    prompt_tokens: NonNegativeInt = 0
    completion_tokens: NonNegativeInt = 0


class Reply(BaseModel):
    choices: list[Choice] = Field(min_length=1)
    usage: Tokens | None = None

    @property
    def text(self) -> str:
        return THINKING.sub("", self.choices[0].message.content or "")

    @property
    def tool_calls(self) -> list[ToolCall]:
        return self.choices[0].message.tool_calls or []

    @property
    def is_truncated(self) -> bool:
        return self.choices[0].finish_reason == "length"

    @property
    def is_refusal(self) -> bool:
        return bool(self.choices[0].message.refusal) or self.choices[0].finish_reason == "content_filter"

    @property
    def message(self) -> Message:
        """As it goes back to the model in the next request. Some servers refuse an empty turn."""
        calls = [{"type": "function", **call.model_dump()} for call in self.tool_calls]
        if calls:
            return {"role": "assistant", "content": self.text, "tool_calls": calls}
        return {"role": "assistant", "content": self.text or "(nothing)"}


class Endpoint:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        # Retries are the caller's, since each must pass the caps.
        self._client = openai.OpenAI(
            base_url=settings.base_url or "https://api.openai.com/v1", api_key=settings.api_key or NO_KEY, max_retries=0
        )
        self._limit_fields: dict[str, str] = {}

    def complete(
        self, model: str, messages: Sequence[Message], tools: Sequence[Message], reply_tokens: int, seconds: float
    ) -> Reply:
        if not (self._settings.api_key or self._settings.base_url):
            raise EndpointError("neither OPENAI_API_KEY nor OPENAI_BASE_URL is set", status=401)
        # Most servers know only `max_tokens`, and OpenAI's reasoning models only its successor.
        limit_field = self._limit_fields.get(model, "max_tokens")
        request: dict[str, Any] = {"model": model, "messages": messages, limit_field: reply_tokens}
        request |= {"tools": tools} if tools else {}
        try:
            answer = self._client.chat.completions.with_raw_response.create(
                **request, extra_body=self._settings.options_for(model), timeout=seconds
            )
            return Reply.model_validate_json(answer.content)
        except openai.APIStatusError as error:
            if limit_field == "max_tokens" and error.status_code == 400 and "max_completion_tokens" in error.message:
                self._limit_fields[model] = "max_completion_tokens"
                return self.complete(model, messages, tools, reply_tokens, seconds)
            raise self._refused(error) from error
        except openai.APITimeoutError as error:
            raise EndpointError(f"the endpoint did not answer within {seconds:.0f} s") from error
        except openai.APIError as error:
            raise EndpointError("the endpoint could not be reached") from error
        except ValidationError as error:
            raise EndpointError("the endpoint's answer was not a chat completion") from error

    def _refused(self, error: openai.APIStatusError) -> EndpointError:
        status = error.status_code
        hints = {401: " (check OPENAI_API_KEY)", 404: " (check OPENAI_BASE_URL and the model's name)"}
        wait = error.response.headers.get("retry-after", "")
        return EndpointError(
            f"the endpoint answered HTTP {status}{hints.get(status, '')}",
            error.message.replace(self._settings.api_key or "\0", "[key]")[:500],
            status=status,
            retry_after=float(wait) if re.fullmatch(r"\d{1,6}(\.\d+)?", wait) else None,
        )


def probe(settings: ModelSettings, model: str) -> None:
    """Raises `EndpointError` unless the model answers a tiny request."""
    # A reasoning model answers 400 if its limit leaves no room to think.
    limit, seconds = min(settings.model_reply_tokens, 1000), min(settings.model_timeout, 60)
    Endpoint(settings).complete(model, [{"role": "user", "content": "Say OK."}], (), limit, seconds)

"""The operator's settings for models and for official sources."""

from typing import Annotated, Any, NamedTuple

from pydantic import Field, Json, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, NoDecode

from config.environment import FROM_ENVIRONMENT, ApiKey, WebAddress, load

RESERVED_OPTIONS = {"model", "messages", "tools", "stream", "n", "max_tokens", "max_completion_tokens"}


class Price(NamedTuple):
    """Dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


class ModelSettings(BaseSettings):
    model_config = FROM_ENVIRONMENT

    models: Annotated[list[str], NoDecode] = []  # cheapest first; with none, no model is ever called
    base_url: WebAddress = Field(default="", alias="OPENAI_BASE_URL")
    api_key: ApiKey = Field(default="", alias="OPENAI_API_KEY", repr=False)
    model_prices: Annotated[dict[str, Price], NoDecode] = {}
    # More fields for the request, by model; "*" stands for all of them.
    model_options: Annotated[Json[dict[str, dict[str, Any]]], NoDecode] = Field(default={}, validate_default=False)
    model_timeout: PositiveFloat = 180
    model_reply_tokens: PositiveInt = 8000

    model_turns: NonNegativeInt = 60
    model_tokens: NonNegativeInt = 300_000
    model_seconds: NonNegativeInt = 1200
    model_dollars: NonNegativeFloat = 1.0
    model_daily_dollars: NonNegativeFloat = 20.0

    @field_validator("models", mode="before")
    @classmethod
    def _names(cls, value: object) -> object:
        return list(dict.fromkeys(_items(value))) if isinstance(value, str) else value

    @field_validator("model_prices", mode="before")
    @classmethod
    def _prices(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        rows = [item.rpartition("=") for item in _items(value)]
        if not all(name and price.count("/") == 1 for name, _, price in rows):
            raise ValueError("write each as MODEL=INPUT/OUTPUT, in dollars for a million tokens")
        return {name.strip(): price.split("/") for name, _, price in rows}

    @field_validator("model_options")
    @classmethod
    def _leave_the_protocol_alone(cls, options: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        if reserved := RESERVED_OPTIONS & {key for fields in options.values() for key in fields}:
            raise ValueError(f"greenbump sets {', '.join(sorted(reserved))} itself")
        return options

    def options_for(self, model: str) -> dict[str, Any]:
        return self.model_options.get("*", {}) | self.model_options.get(model, {})


class SourceSettings(BaseSettings):
    model_config = FROM_ENVIRONMENT

    web_sources: bool = True  # off: read only what the package itself ships
    source_seconds: PositiveFloat = 5  # for any one page
    tavily_key: ApiKey = Field(default="", alias="TAVILY_API_KEY", repr=False)


def load_model_settings() -> ModelSettings:
    return load(ModelSettings)


def load_source_settings() -> SourceSettings:
    return load(SourceSettings)


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]

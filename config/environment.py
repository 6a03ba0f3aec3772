"""Reads settings from environment variables, and names the ones at fault."""

from typing import Annotated, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, SettingsConfigDict

Settings = TypeVar("Settings", bound=BaseSettings)
FROM_ENVIRONMENT = SettingsConfigDict(
    env_prefix="GREENBUMP_", env_ignore_empty=True, frozen=True, protected_namespaces=(), allow_inf_nan=False
)


class ConfigurationError(ValueError):
    """The message names the variable or file at fault, and never holds its value."""


def load(kind: type[Settings]) -> Settings:
    try:
        return kind()
    except ValidationError as error:
        raise ConfigurationError("; ".join(map(_describe, error.errors()))) from None


def _describe(fault: ErrorDetails) -> str:
    name = str(fault["loc"][0])
    variable = name if name.isupper() else f"GREENBUMP_{name.upper()}"
    return f"{variable}: {fault['msg'].removeprefix('Value error, ')}"


def _checked_address(url: str, *schemes: str) -> str:
    """Empty stands for none."""
    if url and not url.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise ValueError(f"must start with {' or '.join(f'{scheme}://' for scheme in schemes)}")
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:  # its own text quotes the address, which may hold a password
        raise ValueError("has a malformed host or port") from None
    if url and not parts.hostname and parts.scheme != "unix":
        raise ValueError("names no host")
    return url


def _checked_key(key: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise ValueError("holds a character that no HTTP header can carry")
    return key


WebAddress = Annotated[str, AfterValidator(lambda url: _checked_address(url.strip(), "https", "http").rstrip("/"))]
RedisAddress = Annotated[str, AfterValidator(lambda url: _checked_address(url.strip(), "redis", "rediss", "unix"))]
ApiKey = Annotated[str, AfterValidator(lambda key: _checked_key(key.strip()))]

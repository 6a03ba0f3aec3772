"""The operator's settings for the engine, from `GREENBUMP_*` variables."""

import os
import tempfile
from netrc import NetrcParseError, netrc
from pathlib import Path

from pydantic import DirectoryPath, Field, FilePath, PositiveInt, field_validator
from pydantic_settings import BaseSettings

from config.environment import FROM_ENVIRONMENT, ConfigurationError


class EngineSettings(BaseSettings):
    model_config = FROM_ENVIRONMENT

    home: Path = Field(default_factory=lambda: Path.home() / ".local/share/greenbump")
    playbooks: DirectoryPath | None = None  # a folder of playbooks for in-house libraries
    test_seconds: PositiveInt = 1800
    hang_seconds: PositiveInt = 300
    install_seconds: PositiveInt = 900
    memory_mb: PositiveInt = 8192
    disk_mb: PositiveInt = 4096
    cache_mb: PositiveInt = 30_000
    netrc: FilePath | None = None  # credentials for private indexes and git hosts; only the fetch step sees them
    http_hosts: str = ""  # comma-separated hosts from which packages may come over plain HTTP

    def prepare_home(self) -> None:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.home).close()
        except OSError as error:
            raise ConfigurationError(f"Cannot write in {self.home}: {error.strerror}. Set GREENBUMP_HOME.") from None

    @field_validator("home", "playbooks", "netrc", mode="before")
    @classmethod
    def _expands_the_tilde(cls, path: object) -> object:
        """systemd's and Compose's files of variables pass it on as it is."""
        return os.path.expanduser(path) if isinstance(path, str) else path

    @field_validator("netrc")
    @classmethod
    def _names_every_host(cls, path: Path | None) -> Path | None:
        try:
            if path and "default" in netrc(path).hosts:
                raise ValueError("a `default` login would go to any host that a pull request names; name each machine")
        except NetrcParseError as error:  # its own text may quote a password
            raise ValueError(f"line {error.lineno} is not in the netrc format") from None
        return path

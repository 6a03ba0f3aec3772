"""The operator's settings for the App, and the App's credentials."""

import os
import tempfile
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError, field_validator
from pydantic_settings import BaseSettings

from config.engine import EngineSettings
from config.environment import FROM_ENVIRONMENT, ApiKey, ConfigurationError, RedisAddress, WebAddress, load


class Credentials(BaseModel, frozen=True):
    app_id: int
    private_key: str = Field(repr=False)
    webhook_secret: str = Field(repr=False, min_length=1)
    client_id: str = ""  # with its secret, lets people sign in to the pages
    client_secret: str = Field(default="", repr=False)
    public_url: str = ""  # as registered by the setup page

    def signing_key(self) -> RSAPrivateKey:
        try:
            key = load_pem_private_key(self.private_key.encode(), password=None)
        except (ValueError, TypeError):
            key = None
        if not isinstance(key, RSAPrivateKey):
            raise ConfigurationError("GITHUB_PRIVATE_KEY must be the App's RSA key, as in the .pem file from GitHub.")
        return key


class ServiceSettings(BaseSettings):
    model_config = FROM_ENVIRONMENT

    app_id: PositiveInt | None = Field(default=None, alias="GITHUB_APP_ID")
    private_key: str = Field(default="", alias="GITHUB_PRIVATE_KEY", repr=False)
    private_key_file: Path | None = Field(default=None, alias="GITHUB_PRIVATE_KEY_FILE")
    webhook_secret: str = Field(default="", alias="GITHUB_WEBHOOK_SECRET", repr=False)
    client_id: str = Field(default="", alias="GITHUB_CLIENT_ID")
    client_secret: str = Field(default="", alias="GITHUB_CLIENT_SECRET", repr=False)
    api_url: WebAddress = Field(default="https://api.github.com", alias="GITHUB_API_URL")
    redis_url: RedisAddress = Field(default="", alias="REDIS_URL", repr=False)
    port: int = Field(default=8000, alias="PORT", ge=1, le=65535)

    host: str = "0.0.0.0"
    public_url: WebAddress = ""
    report_only: bool = False
    metrics_token: ApiKey = Field(default="", repr=False)
    workers: NonNegativeInt = 2  # repairs that one machine runs at once
    sweep_seconds: PositiveFloat = 60  # longer for an installation with many repositories
    lease_seconds: int = Field(default=30, ge=3)  # a worker that is silent for this long counts as dead
    job_seconds: PositiveInt = 4 * 3600
    retention_days: PositiveInt = 30
    repository_mb: PositiveInt = 5000
    clones_mb: PositiveInt = 20_000
    engine: EngineSettings = Field(default_factory=EngineSettings)

    @field_validator("public_url")
    @classmethod
    def _has_no_path(cls, url: str) -> str:
        if url.count("/") > 2:
            raise ValueError("must have no path, since the pages are served from the root")
        return url

    @property
    def web_url(self) -> str:
        """Where people browse the GitHub whose API is at `api_url`."""
        if self.api_url.endswith("/api/v3"):
            return self.api_url.removesuffix("/api/v3")
        return self.api_url.replace("://api.", "://", 1)

    @property
    def credentials_file(self) -> Path:
        return self.engine.home / "app.json"

    def credentials(self) -> Credentials | None:
        """From the environment, else as the setup page stored them. None if the App is not registered yet."""
        given = {
            "GITHUB_APP_ID": self.app_id,
            "GITHUB_PRIVATE_KEY (or GITHUB_PRIVATE_KEY_FILE)": self.private_key or self.private_key_file,
            "GITHUB_WEBHOOK_SECRET": self.webhook_secret.strip(),
        }
        if not any(given.values()):
            return self._stored_credentials()
        if missing := [name for name, value in given.items() if not value]:
            raise ConfigurationError(f"Set {' and '.join(missing)}: the App cannot start with an empty one.")
        assert self.app_id
        return Credentials(
            app_id=self.app_id,
            private_key=self._private_key(),
            webhook_secret=self.webhook_secret,
            client_id=self.client_id,
            client_secret=self.client_secret,
        )

    def save_credentials(self, credentials: Credentials) -> None:
        """Readable by the owner only. The file appears whole, and is never replaced: FileExistsError."""
        with tempfile.NamedTemporaryFile("w", dir=self.engine.home) as draft:
            draft.write(credentials.model_dump_json(indent=2))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, self.credentials_file)

    def _private_key(self) -> str:
        if self.private_key or not self.private_key_file:
            return self.private_key.replace("\\n", "\n")  # many hosts keep a variable on one line
        try:
            return self.private_key_file.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise ConfigurationError(f"Cannot read GITHUB_PRIVATE_KEY_FILE: {error.strerror}.") from None

    def _stored_credentials(self) -> Credentials | None:
        try:
            return Credentials.model_validate_json(self.credentials_file.read_bytes())
        except FileNotFoundError:
            return None
        except OSError as error:
            raise ConfigurationError(f"Cannot read {self.credentials_file}: {error.strerror}.") from None
        except ValidationError:
            raise ConfigurationError(f"{self.credentials_file} is damaged. Restore it, or delete it.") from None


def load_service_settings() -> ServiceSettings:
    return load(ServiceSettings)

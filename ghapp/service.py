"""What every process of the App is given, once, at start-up."""

from dataclasses import dataclass

from config.environment import ConfigurationError
from config.service import Credentials, ServiceSettings
from ghapp.store import Store, connect


@dataclass(frozen=True)
class Service:
    settings: ServiceSettings
    credentials: Credentials
    store: Store

    @classmethod
    def load(cls, settings: ServiceSettings) -> "Service":
        credentials = settings.credentials()
        if credentials is None:
            raise ConfigurationError(
                "The App has no credentials. Set GITHUB_APP_ID, GITHUB_PRIVATE_KEY and GITHUB_WEBHOOK_SECRET, "
                "or run `greenbump serve` to register it."
            )
        return cls(settings, credentials, Store(connect(settings), settings.retention_days))

    @property
    def public_url(self) -> str:
        """Where GitHub and browsers reach us; empty if nobody said."""
        return self.settings.public_url or self.credentials.public_url

"""The commands that run the App: `serve`, `web` and `worker`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import click

from config.environment import ConfigurationError
from config.model import load_model_settings, load_source_settings
from config.service import ServiceSettings, load_service_settings
from ghapp import logs
from ghapp.processes.supervisor import Supervisor
from ghapp.service import Service
from ghapp.store import PRIVATE_SOCKET


@click.command()
def serve() -> None:
    """Run the whole App on this machine: web, workers and Redis."""
    from ghapp.processes import http, private_redis, workers

    with _settings() as settings:
        settings.engine.prepare_home()
        is_registered = settings.credentials()
        redis = None if settings.redis_url else private_redis.prepare(settings)
        listener = http.listen(settings)
        if not is_registered:
            http.run_setup(settings, listener, lambda link: click.echo(f"To register the App, open {link}"))
        service = _service(settings)
        supervisor = Supervisor()
        try:
            if redis:
                supervisor.start("redis", redis)
                private_redis.wait_for(settings, service.store)
            supervisor.start("web", partial(http.run_web, service, listener))
            workers.start(supervisor, service)
            supervisor.watch()
        finally:
            supervisor.stop(last="redis")


@click.command()
def web() -> None:
    """Receive webhooks and serve the pages."""
    from ghapp.processes import http

    with _settings() as settings:
        http.run_web(_joining_service(settings), http.listen(settings))


@click.command()
def worker() -> None:
    """Run jobs: triage, approvals, repairs and the sweep."""
    from ghapp.processes import workers

    with _settings() as settings:
        service = _joining_service(settings)
        settings.engine.prepare_home()
        supervisor = Supervisor()
        try:
            workers.start(supervisor, service)
            supervisor.watch()
        finally:
            supervisor.stop()


@contextmanager
def _settings() -> Iterator[ServiceSettings]:
    try:
        settings = load_service_settings()
        load_model_settings()  # now, so that a typing error does not surface after the App is registered
        load_source_settings()
        yield settings
    except ConfigurationError as error:
        raise click.UsageError(str(error)) from None


def _service(settings: ServiceSettings) -> Service:
    service = Service.load(settings)
    service.credentials.signing_key()
    own_secrets = service.credentials.webhook_secret, service.credentials.client_secret, settings.metrics_token
    logs.configure(*own_secrets, load_model_settings().api_key, load_source_settings().tavily_key)
    return service


def _joining_service(settings: ServiceSettings) -> Service:
    """For a process that starts no Redis of its own."""
    if not settings.redis_url and not (settings.engine.home / PRIVATE_SOCKET).exists():
        raise ConfigurationError("Set REDIS_URL, or run `greenbump serve`, which starts a Redis of its own.")
    return _service(settings)

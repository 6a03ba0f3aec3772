"""The web servers: gunicorn for the App, and before the App is registered a small one for the setup page."""

import gc
import logging
import secrets
import socket
from collections.abc import Callable

from flask import Flask
from gunicorn.app.base import BaseApplication  # type: ignore[import-untyped]
from gunicorn.glogging import Logger  # type: ignore[import-untyped]
from werkzeug.serving import ThreadedWSGIServer

from config.environment import ConfigurationError
from config.service import ServiceSettings
from ghapp.pages import setup
from ghapp.processes.supervisor import die_with
from ghapp.service import Service
from ghapp.web import create_app

PROCESSES = 2
THREADS = 32  # of which the pages may hold half for their event streams


def listen(settings: ServiceSettings) -> socket.socket:
    """The socket outlives a web server that is restarted, so deliveries wait instead of failing."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigurationError(f"Cannot listen: {error.strerror}. Set PORT or GREENBUMP_HOST.") from None


def run_web(service: Service, listener: socket.socket) -> None:
    app = create_app(service)
    gc.freeze()  # or a full collection of all that we imported stalls the deliveries in flight
    _Gunicorn(app, listener).run()


def run_setup(settings: ServiceSettings, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Serve the setup page, behind a link that works once, until it has stored the App's credentials."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    server = ThreadedWSGIServer(settings.host, settings.port, setup.create_app(settings, token), fd=listener.fileno())
    server.timeout = 0.2
    announce(f"{settings.public_url or f'http://localhost:{settings.port}'}/setup?token={token}")
    with server:
        while not settings.credentials_file.exists():
            server.handle_request()


class _Log(Logger):  # type: ignore[misc]
    def setup(self, cfg: object) -> None:
        self.error_log.propagate = True


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    """Unlike gunicorn's command line, it reads no file from the current folder and leaves `sys.path` alone."""

    def __init__(self, app: Flask, listener: socket.socket) -> None:
        self._app, self._descriptor = app, listener.dup().detach()
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{self._descriptor}",
            "workers": PROCESSES,
            "worker_class": "gthread",
            "threads": THREADS,
            "graceful_timeout": 3,
            "control_socket_disable": True,
            "logger_class": _Log,
            "post_fork": lambda arbiter, worker: die_with(worker.ppid),
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app

"""The Redis that `serve` starts when `REDIS_URL` is unset: no port, and every write on disk before it is answered."""

import fcntl
import os
import shutil
import time
from collections.abc import Callable
from functools import partial

from redis import RedisError

from config.environment import ConfigurationError
from config.service import ServiceSettings
from ghapp.store import PRIVATE_SOCKET, Store

START_SECONDS = 120  # it must first read its append-only file


def find_program() -> str:
    if program := shutil.which("redis-server") or shutil.which("valkey-server"):
        return program
    raise ConfigurationError("Install redis-server or valkey-server (`make setup` does), or set REDIS_URL.")


def prepare(settings: ServiceSettings) -> Callable[[], None]:
    """Claim the data folder, and give the function that becomes the server."""
    program, socket = find_program(), settings.engine.home / PRIVATE_SOCKET
    socket.parent.mkdir(mode=0o700, exist_ok=True)
    try:
        fcntl.flock(os.open(socket.parent, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise ConfigurationError(f"Another `greenbump serve` is using {settings.engine.home}.") from None
    options = {
        "dir": str(socket.parent.absolute()),
        "port": "0",
        "unixsocket": socket.name,
        "unixsocketperm": "600",
        "appendonly": "yes",
        "appendfsync": "always",
        "save": "",
        "logfile": "redis.log",
        "loglevel": "warning",
    }
    arguments = [word for name, value in options.items() for word in (f"--{name}", value)]
    return partial(os.execve, program, [program, *arguments], {})


def wait_for(settings: ServiceSettings, store: Store) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        try:
            store.redis.exists("loaded")
        except RedisError:
            time.sleep(0.05)
        else:
            return
    raise ConfigurationError(f"Redis did not start. See {(settings.engine.home / PRIVATE_SOCKET).parent}/redis.log.")

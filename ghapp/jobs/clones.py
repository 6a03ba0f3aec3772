"""A bare clone of each repository on each machine, so that a run fetches only what is new."""

import base64
import fcntl
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ghapp.github.client import Unavailable
from ghapp.records import RunRecord
from ghapp.service import Service
from ghapp.store import DAY
from worker import pipeline

FETCH_SECONDS = 900
UNUSED_SECONDS = 7 * DAY
# What git needs to reach a GitHub behind a proxy or a private certificate authority. Our own secrets stay out.
PASSED_ON = ("PATH", "HOME", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "HTTPS_PROXY", "NO_PROXY")


@contextmanager
def fetched(service: Service, record: RunRecord, token: str) -> Iterator[Path]:
    """A repository that holds the record's two commits, their history and the tags."""
    folder = _root(service) / record.repository.scope
    clone = folder / "git"
    _root(service).mkdir(mode=0o700, parents=True, exist_ok=True)
    clone.mkdir(parents=True, exist_ok=True)
    with _locked(folder, fcntl.LOCK_SH):
        os.utime(folder)
        with _locked(clone, fcntl.LOCK_EX) as lock:
            for stale in (*clone.glob("*.lock"), *clone.glob("refs/**/*.lock")):  # left by a git that was killed
                stale.unlink()
            _git(clone, lock, {}, "init", "-q", "--bare", "--template=")
            wanted = (f"+{record.base}:refs/heads/base", f"+{record.head}:refs/heads/head", "+refs/tags/*:refs/tags/*")
            # Unpruned, a deleted tag `v1` would block a later `v1/final`, and with it every fetch.
            authorisation = _authorised(record.clone_url, token)
            _git(clone, lock, authorisation, "fetch", "-q", "--prune", "--", record.clone_url, *wanted)
        yield clone


def tidy(service: Service) -> None:
    """Delete what belongs to removed repositories, and clones that are long unused or over the allowance."""
    room = service.settings.clones_mb << 20
    for folder in sorted(_root(service).glob("*/*"), key=lambda folder: -folder.stat().st_mtime):
        scope = f"{folder.parent.name}/{folder.name}"
        with suppress(BlockingIOError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
            used = folder.stat().st_mtime
            room -= sum(file.stat().st_size for file in folder.glob("git/objects/*/*"))
            if room < 0 or used < max(time.time() - UNUSED_SECONDS, service.store.removed_at(scope)):
                pipeline.forget(service.settings.engine, scope)
                shutil.rmtree(folder)


def _root(service: Service) -> Path:
    return service.settings.engine.home.absolute() / "clones"


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[int]:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        raise Unavailable("the clone was deleted as the run began") from None
    try:
        fcntl.flock(descriptor, mode)
        yield descriptor
    finally:
        os.close(descriptor)


def _authorised(url: str, token: str) -> dict[str, str]:
    """The token travels in this one process's environment: not in a file, an address or a command line."""
    basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    header = {"GIT_CONFIG_KEY_0": f"http.{url}.extraHeader", "GIT_CONFIG_VALUE_0": f"Authorization: Basic {basic}"}
    return {"GIT_CONFIG_COUNT": "1", **header}


def _git(clone: Path, lock: int, variables: dict[str, str], *arguments: str) -> None:
    env = {name: value for name, value in os.environ.items() if name.upper() in PASSED_ON}
    env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_DIR": str(clone), **variables}
    options = ("credential.helper=", "gc.autoDetach=false", "maintenance.autoDetach=false", "fetch.unpackLimit=1")
    command = ["git", *(word for option in options for word in ("-c", option)), *arguments]
    try:
        # git holds the lock too, in case it outlives us.
        done = subprocess.run(command, env=env, capture_output=True, timeout=FETCH_SECONDS, pass_fds=[lock])
    except subprocess.TimeoutExpired:
        raise Unavailable(f"git {arguments[0]} took over {FETCH_SECONDS} seconds") from None
    if done.returncode:
        raise Unavailable(f"git {arguments[0]} said `{done.stderr.decode(errors='replace').strip()[-300:]}`")

"""Folders made once and kept by content, shared by every process on the machine."""

import fcntl
import os
import shutil
import sysconfig
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from config.engine import EngineSettings
from worker.run import CannotVerify
from worker.trees import digest

ENCODING = {"encoding": "utf-8", "errors": "surrogatepass"}
DIGESTED_SUFFIXES = (".py", ".toml")
HOUR = 3600
IN_USE_SECONDS = 6 * HOUR
UNUSED_SECONDS = 30 * 24 * HOUR


class Cache:
    """Entries lie at `cache/AREA/KIND/KEY`. An area is one scope's, or `shared` for what public indexes serve."""

    def __init__(self, settings: EngineSettings, scope: str | None = None) -> None:
        self.folder = settings.home.absolute() / "cache" / (digest(scope) if scope else "shared")
        self.has_failed = False  # to make some entry

    def entry(self, kind: str, key: object, make: Callable[[Path], object]) -> Path:
        """The entry for `key`. The first caller fills it through `make`; others wait, and none sees it half made."""
        entry = self.folder / kind / digest(key)
        if not entry.exists():
            entry.parent.mkdir(parents=True, exist_ok=True)
            with entry.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not entry.exists():
                    self._fill(entry, make)
        os.utime(entry)
        return entry

    def text(self, kind: str, key: object, make: Callable[[], str]) -> str:
        entry = self.entry(kind, key, lambda draft: (draft / "text").write_text(make(), **ENCODING))
        return (entry / "text").read_text(**ENCODING)

    def get(self, kind: str, key: object) -> str | None:
        entry = self.folder / kind / digest(key)
        try:
            os.utime(entry)
            return (entry / "text").read_text(**ENCODING)
        except FileNotFoundError:
            return None

    def put(self, kind: str, key: object, text: str) -> None:
        """Replaces what was there, in one step."""
        entry = self.folder / kind / digest(key)
        entry.mkdir(parents=True, exist_ok=True)
        draft = entry / f"draft-{os.urandom(8).hex()}"
        draft.write_text(text, **ENCODING)
        draft.replace(entry / "text")

    def forget(self) -> None:
        _remove(self.folder)

    def _fill(self, entry: Path, make: Callable[[Path], object]) -> None:
        draft = Path(tempfile.mkdtemp(dir=entry.parent, prefix="draft-"))
        try:
            draft.chmod(0o755)
            make(draft)
            draft.rename(entry)
        except CannotVerify:
            self.has_failed = True
            raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)


@cache
def code_digest() -> str:
    """Changes with the engine or any of its libraries, so that no result outlives the code that worked it out."""
    libraries = sorted(path.name for path in Path(sysconfig.get_path("purelib")).glob("*.dist-info"))
    return digest(folder_digest(Path(__file__).parent), libraries)


def folder_digest(folder: Path) -> str:
    files = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return digest([Path(file).read_bytes() for file in sorted(files) if file.endswith(DIGESTED_SUFFIXES)])


def prune(settings: EngineSettings) -> None:
    """At most hourly: delete what was long unused, then the least recently used until the cache fits its cap."""
    stamp = settings.home / "pruned"
    now = time.time()
    if stamp.exists() and now - stamp.stat().st_mtime < HOUR:
        return
    stamp.touch()
    entries = []
    for entry in [*settings.home.glob("cache/*/*/*/"), *settings.home.glob("runs/*/")]:
        with suppress(FileNotFoundError):
            entries.append((now - entry.stat().st_mtime, entry))
    total = 0.0
    for idle, entry in sorted(entries):
        total += 0 if entry.parent.name == "runs" else _known_megabytes(entry)
        abandoned = entry.parent.name == "runs" or idle > UNUSED_SECONDS
        if idle > IN_USE_SECONDS and (abandoned or total > settings.cache_mb):
            _remove(entry)
            for suffix in (".lock", ".size"):
                entry.with_suffix(suffix).unlink(missing_ok=True)


def _remove(entry: Path) -> None:
    """Renamed first, so that a half-deleted entry is never taken for a whole one."""
    with suppress(FileNotFoundError):
        shutil.rmtree(entry.rename(entry.with_name(f"old-{os.urandom(8).hex()}")), ignore_errors=True)


def _known_megabytes(entry: Path) -> float:
    """Each finished entry is measured once, since a full cache has millions of files."""
    note = entry.with_suffix(".size")
    with suppress(OSError, ValueError):
        return float(note.read_text())
    size = _megabytes(entry)
    if not entry.name.startswith(("draft-", "old-")):
        with suppress(FileNotFoundError):
            note.write_text(str(size))
    return size


def _megabytes(entry: Path) -> float:
    size = 0.0
    for folder, _, names in os.walk(entry):
        for name in names:
            with suppress(FileNotFoundError):
                status = os.lstat(os.path.join(folder, name))
                size += status.st_size / status.st_nlink  # environments share files with the package store
    return size / (1 << 20)

"""One reader per file format. None of them runs the repository's code."""

import posixpath
import re
from functools import lru_cache

from worker.bumps.formats import (
    pdm_lock,
    pipenv,
    poetry_lock,
    pylock,
    pyproject,
    requirements,
    setup_cfg,
    setup_py,
    uv_lock,
)
from worker.bumps.lock import Lock
from worker.bumps.model import Declarations
from worker.bumps.text import text_of
from worker.trees import Files

MANIFESTS = {
    "pyproject.toml": pyproject.read,
    "setup.cfg": setup_cfg.read,
    "setup.py": setup_py.read,
    "Pipfile": pipenv.read,
}
# In order of preference, for a project that has several.
LOCKS = {
    "uv.lock": uv_lock.read,
    "poetry.lock": poetry_lock.read,
    "pdm.lock": pdm_lock.read,
    "Pipfile.lock": pipenv.read_lock,
    "pylock.toml": pylock.read,
}


def format_of(path: str) -> str:
    return re.sub(r"^pylock\.[^.]+\.toml$", "pylock.toml", posixpath.basename(path))


def is_manifest(path: str) -> bool:
    return format_of(path) in MANIFESTS


def is_lock(path: str) -> bool:
    return format_of(path) in LOCKS


def read(files: Files, path: str) -> Declarations:
    """A manifest or, under any other name, a requirements file."""
    return _read(path, files.read(path))


def read_lock(files: Files, path: str) -> Lock:
    return _read_lock(path, files.read(path))


@lru_cache(maxsize=512)
def _read(path: str, content: bytes) -> Declarations:
    return MANIFESTS.get(format_of(path), requirements.read)(path, text_of(path, content))


@lru_cache(maxsize=8)
def _read_lock(path: str, content: bytes) -> Lock:
    return LOCKS[format_of(path)](path, text_of(path, content))

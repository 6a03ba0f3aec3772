"""Builds wheels from source, in a sandbox with no network and nothing writable on the host but two files."""

import json
import os
import re
import shlex
import tarfile
import tomllib
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import sandbox
from worker.install.errors import InstallError, log_of
from worker.install.origins import limits
from worker.install.store import PackageStore

SCRIPT = (Path(__file__).parent / "inside/build_wheel.py").read_bytes()
FINISH = {"/harness/greenbump_finish.py": (Path(__file__).parent / "inside/greenbump_finish.py").read_bytes()}
RUN_FINISH = "python -I -S /harness/greenbump_finish.py $?"
LEGACY_BACKEND = "setuptools.build_meta:__legacy__"
COPY_SOURCE = "cp -dR --preserve=timestamps /in/. /src"
# Version files and compiled modules that a build leaves in the checkout; tests need them there too.
SAVE_GENERATED = (
    "cd /src && find . -newer /tmp/began ! -type d ! -name '*.pyc' ! -path '*.egg-info/*' -print0 | sort -z"
    " | tar --null -T - --mtime=2020-01-01 -cf /out/generated"
)
VERSION_VARIABLES = (
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
    "PBR_VERSION",
)


@dataclass(frozen=True)
class SourceTree:
    name: str
    path: Path  # a folder, which is built as editable, or an archive with one top folder
    pyproject: bytes
    subfolder: str = "."
    variables: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of_archive(cls, path: Path, subfolder: str = ".", variables: Mapping[str, str] | None = None) -> "SourceTree":
        wanted = os.path.normpath(f"{subfolder}/pyproject.toml")
        return cls(path.name, path, _read_member(path, wanted), subfolder, variables or {})


class Built(NamedTuple):
    wheel: Path
    opened: set[str]  # the files of a folder that the build read


def pretend_version(version: str) -> dict[str, str]:
    """Checkouts have no history, so tools that read the version from git tags are told it."""
    return dict.fromkeys(VERSION_VARIABLES, version)


def build_wheel(
    source: SourceTree, store: PackageStore, environment_for: Callable[[Sequence[str]], Path], output: Path
) -> Built:
    """Leaves the wheel in `output`, and beside it `generated`, a tar file that only a sandbox may unpack."""
    try:
        system = tomllib.loads(source.pyproject.decode("utf-8-sig")).get("build-system", {})
    except ValueError as error:
        raise InstallError(f"Cannot read the pyproject.toml of {source.name}: {error}") from error
    needs = system.get("requires", ["setuptools"])
    request = {
        "backend_name": system.get("build-backend", LEGACY_BACKEND),
        "backend_path": system.get("backend-path", []),
        "editable": source.path.is_dir(),
    }
    answer = _call_backend(source, store, environment_for(needs), request | {"asked": False}, output)
    opened = set(answer.get("opened", ()))
    if isinstance(more := answer.get("needs"), list):
        answer = _call_backend(source, store, environment_for([*needs, *more]), request | {"asked": True}, output)
    name = str(answer.get("wheel"))
    if not re.fullmatch(r"[\w.+!]+(-[\w.+!]+){4,5}\.whl", name):
        raise InstallError(f"Building {source.name} gave no wheel.")
    return Built((output / "built").rename(output / name), opened.union(answer.get("opened", ())))


def _call_backend(
    source: SourceTree, store: PackageStore, environment: Path, request: Mapping[str, object], output: Path
) -> dict[str, Any]:
    outputs = {"/out/wheel": output / "built", "/out/generated": output / "generated"}
    for file in outputs.values():
        file.touch()
        sandbox.hand_over(file)
    if source.path.is_dir():
        unpack, finish = f"{COPY_SOURCE} && cd /src", f"{SAVE_GENERATED} && {RUN_FINISH}"
    else:
        extract = "python -m zipfile -e /in /src" if zipfile.is_zipfile(source.path) else "tar -xmf /in -C /src"
        unpack, finish = f"{extract} && cd /src/*/", "true"
    build = f"cd {shlex.quote(source.subfolder)} && python -I /build_wheel.py {shlex.quote(json.dumps(request))}"
    box = sandbox.Box(
        read_only={"/in": source.path, "/venv": environment, **store.python.mounts},
        writable=outputs,
        contents={"/build_wheel.py": SCRIPT, **FINISH},
        scratch=("/src",),
        variables={"PATH": "/venv/bin:/usr/local/bin:/usr/bin:/bin", **source.variables},
        limits=limits(store.settings, store.settings.install_seconds),
    )
    result = sandbox.run(box, ["sh", "-c", f"{unpack} && touch /tmp/began && {build} && {finish}"])
    answers = re.findall(r'^\{"(?:needs|wheel|event": "finished)".*\}$', result.stdout, re.MULTILINE)
    if not result.ok or not answers:
        raise InstallError(f"Could not build {source.name}.", log_of("Build", f"build {source.name}", result))
    return {key: value for answer in answers for key, value in json.loads(answer).items()}


def _read_member(archive: Path, wanted: str) -> bytes:
    """A file under the archive's top folder, or nothing."""
    try:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                name = next((name for name in zipped.namelist() if name.partition("/")[2] == wanted), None)
                return zipped.open(name).read(1 << 20) if name else b""
        with tarfile.open(archive) as tarred:
            member = next((item for item in tarred if item.isfile() and item.name.partition("/")[2] == wanted), None)
            file = tarred.extractfile(member) if member else None
            return file.read(1 << 20) if file else b""
    except (tarfile.TarError, zipfile.BadZipFile) as error:
        raise InstallError(f"{archive.name} is not a readable archive.") from error

"""Each package is installed and compiled once, alone, and environments are hard links to it.

Alone, so that no wheel can overwrite another's files in the store. Environments are only ever mounted read-only.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import sandbox
from config.engine import EngineSettings
from worker.cache import Cache
from worker.install.errors import Conflict, InstallError, log_of
from worker.install.origins import run_fetch
from worker.install.package import Package
from worker.install.pythons import Python

NO_WHEEL = re.compile(r"no usable wheels|no wheels with a matching|[Ww]heels are required|building from source is dis")
UNSATISFIABLE = re.compile(r"No solution found|Hash mismatch")
UNREACHABLE = re.compile(
    r"Failed to fetch|could not be queried|authentication credentials|not found in the package reg"
)


class NeedsBuild(InstallError):
    """No wheel suits this machine."""


def uv_error(message: str, command: str, result: sandbox.Result) -> InstallError:
    said = " ".join(result.stderr.split())
    log = log_of("Install", command, result)
    if NO_WHEEL.search(said):
        return NeedsBuild(message, log)
    if UNSATISFIABLE.search(said) and not UNREACHABLE.search(said):
        return Conflict(f"{message} {said.partition('cause: ')[2].partition(' hint:')[0][:600]}".strip(), log)
    return InstallError(message, log)


class PackageStore:
    def __init__(self, settings: EngineSettings, scope: str, python: Python) -> None:
        self.settings = settings
        self.python = python
        self.shared = Cache(settings)
        self.own = Cache(settings, scope)

    @property
    def has_failed(self) -> bool:
        """Whether any fetch, resolution or build has."""
        return self.shared.has_failed or self.own.has_failed

    def package(self, key: object, fill: Callable[[Path], object], *, shared: bool = False) -> Package:
        return Package((self.shared if shared else self.own).entry("packages", (self.python, key), fill), self.python)

    def install_into(
        self,
        entry: Path,
        requirement: str,
        *,
        wheels: Sequence[Path] = (),
        variables: Mapping[str, str] | None = None,
    ) -> None:
        """Unpack one wheel: the best of `wheels` if there are any, else an index's."""
        files = entry / "files"
        shutil.rmtree(files, ignore_errors=True)
        self.python.lay_out_venv(files)
        for folder, _, _ in os.walk(files):
            sandbox.hand_over(Path(folder))
        command = ["uv", "pip", "install", "--no-config", "--no-deps", "--no-build", "--python", "/venv", "-r", "-"]
        result = run_fetch(
            self.settings,
            self.python,
            [*command, *(["--no-index", "--find-links", "/wheels"] if wheels else [])],
            read_only={f"/wheels/{wheel.name}": wheel for wheel in wheels},
            writable={"/venv": files},
            variables=variables,
            stdin=requirement.encode(),
        )
        if not result.ok:
            name = requirement.split()[0]
            raise uv_error(f"Could not install {name}.", f"uv pip install {name}", result)
        # -S, because the package's .pth files would run at start-up.
        compile_all = [str(self.python.executable), "-I", "-S", "-m", "compileall", "-qq", "-x", "/tests/", "/venv/lib"]
        sandbox.run(sandbox.Box(read_only=self.python.mounts, writable={"/venv": files}), compile_all)

    def install_wheel_into(self, entry: Path, wheels: Sequence[Path]) -> None:
        """The wheel is kept too, for the resolver to read."""
        self.install_into(entry, "==".join(wheels[0].name.split("-")[:2]), wheels=wheels)
        (entry / "wheel").mkdir()
        for wheel in wheels:
            shutil.copyfile(wheel, entry / "wheel" / wheel.name)

    def environment(self, packages: Iterable[Package]) -> Path:
        ordered = sorted(packages, key=lambda package: package.name)

        def link(folder: Path) -> None:
            self.python.lay_out_venv(folder)
            for package in ordered:
                _link_tree(str(package.files), str(folder))

        return self.own.entry("environments", (self.python, [package.entry.name for package in ordered]), link)


def _link_tree(source: str, target: str) -> None:
    for item in os.scandir(source):
        twin = os.path.join(target, item.name)
        if item.is_dir(follow_symlinks=False):
            with suppress(FileExistsError):
                os.mkdir(twin)
            _link_tree(item.path, twin)
        elif item.is_file(follow_symlinks=False):
            with suppress(FileExistsError):  # namespace packages ship the same __init__.py
                os.link(item.path, twin)

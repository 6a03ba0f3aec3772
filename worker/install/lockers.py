"""Refreshes one lock with the tool that made it. The tool gets the network, so it may build and import nothing."""

import posixpath
import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import sandbox
from worker.bumps import formats, may_declare_dependencies
from worker.bumps.kinds import is_named
from worker.bumps.paths import is_within
from worker.bumps.text import decode
from worker.install.errors import InstallError, log_of
from worker.install.origins import Origins, check_address, run_fetch
from worker.install.resolver import Choices, Resolver
from worker.install.store import PackageStore
from worker.trees import Tree

GUARD = Path(__file__).parent / "inside/guarded_lock.py"
ENTRY_POINTS = {
    "poetry": "poetry.console.application:main",
    "pdm": "pdm.core:main",
    "pipenv": "pipenv:cli",
    "pip-tools": "piptools.scripts.compile:cli",
}
DATA_SUFFIXES = (".toml", ".lock", "Pipfile", ".txt", ".in", ".pip", ".whl")
CAPS = {"pdm": ["hishel<2"]}  # it allows a release of its cache that it cannot use
VARIABLES = {
    "UV_CACHE_DIR": "/tmp/uv",
    "POETRY_VIRTUALENVS_CREATE": "false",
    "POETRY_KEYRING_ENABLED": "false",
    "PDM_PYTHON": "/venv/bin/python",
    "PDM_CHECK_UPDATE": "false",
    "PIPENV_RESOLVER_PARENT_PYTHON": "1",
    "VIRTUAL_ENV": "/venv",
    "PATH": "/venv/bin:/tools:/usr/bin:/bin",
}
# uv makes each build's environment in `builds-v0`, so with a file in that folder's place it can start none.
LAUNCH = """mkdir /tmp/uv && : >/tmp/uv/builds-v0 && cd "/project/$0" &&
if [ "$SSL_CERT_FILE" ]; then export REQUESTS_CA_BUNDLE="$SSL_CERT_FILE"; fi && exec "$@"
"""
ADDRESS = re.compile(r"(?im)^[^#\n]*(?:url|index|link|git|@)[^#\n]*?([a-z+]+://[^\s\"']+)|^ *(?:-\w +)?([a-z+]+://\S+)")
COMPILED_BY = re.compile(r"^#\s+(pip-compile|uv pip compile)\b(.*)", re.MULTILINE)
PLAIN_OPTION = re.compile(
    r"[\w./][\w./-]*|-[oc]|--(no-)?(output-file|constraints?|generate-hashes|allow-unsafe|strip-extras|extra|group"
    r"|all-extras|universal|annotate|annotation-style|emit-[a-z-]+|python-version|python-platform|resolver"
    r"|unsafe-package|strip-markers|resolution)(=[\w./-]+)?"
)
DYNAMIC_VERSION = re.compile(rb"""(?m)^dynamic *= *\[([^\]]*?)["']version["'],?""")
MADE_UP_VERSION = b'version = "0.0.0.dev99"\n'


def is_compiled(tree: Tree, path: str) -> bool:
    return bool(COMPILED_BY.search(decode(path, tree.read(path))[:2000]))


class Locker:
    def __init__(self, store: PackageStore, project: str) -> None:
        self.store, self.project = store, project

    def refreshed(self, tree: Tree, pinned: Tree, lock: str, versions: Mapping[str, str]) -> dict[str, bytes]:
        """`tree` has the manifests as they are to be. `pinned` has them pinning `versions`, for tools with no flag."""
        pins = [f"{name}=={version}" for name, version in versions.items()]
        upgrades = [f"--upgrade-package={pin}" for pin in pins]
        match formats.format_of(lock):
            case "uv.lock":
                files = self._run(tree, "uv", ["lock", "--no-build", *upgrades], [lock])
                return {lock: files[lock].replace(MADE_UP_VERSION, b"")}
            case "poetry.lock":
                tool, is_current = _poetry_for(decode(lock, tree.read(lock)))
                command = ["lock", "--no-plugins", *([] if is_current else ["--no-update"])]
                return self._twice(tree, pinned, lock, tool, command)
            case "pdm.lock":
                return self._twice(tree, pinned, lock, "pdm", ["lock", "--update-reuse", "--skip=:all"])
            case "Pipfile.lock":
                is_development = not any(
                    f'"{name}"' in tree.read(lock).decode().partition('"develop"')[0] for name in versions
                )
                is_development &= all(name in formats.read_lock(tree, lock).by_name for name in versions)
                outputs = [lock, lock.removesuffix(".lock")]
                return self._run(tree, "pipenv", ["upgrade", *(["--dev"] * is_development), *pins], outputs)
            case "pylock.toml":
                raise InstallError(f"{lock} does not say which tool made it.")
        return self._compiled(tree, lock, upgrades)

    def _twice(self, tree: Tree, pinned: Tree, lock: str, tool: str, command: Sequence[str]) -> dict[str, bytes]:
        """The first run moves the packages, and the second keeps them and records the true manifest's hash."""
        moved = self._run(pinned, tool, command, [lock])
        return moved if pinned is tree else self._run(tree.with_changes(moved), tool, command, [lock])

    def _compiled(self, tree: Tree, path: str, upgrades: Sequence[str]) -> dict[str, bytes]:
        """By the command in its header, which the repository wrote, so only plain options of it are taken."""
        before = tree.read(path)
        header = COMPILED_BY.search(decode(path, before))
        words = shlex.split(header[2]) if header else []
        if not header or not all(map(PLAIN_OPTION.fullmatch, words)):
            raise InstallError(f"The command in the header of {path} has options that we do not run.")
        inputs = [word for word in words if word.endswith((".in", ".toml"))] or ["requirements.in"]
        folders = (self.project, posixpath.dirname(path), ".")
        folder = next((each for each in folders if posixpath.normpath(f"{each}/{inputs[0]}") in tree), ".")
        if not any(word == "-o" or word.startswith("--output-file") for word in words):
            words.append(f"--output-file={posixpath.relpath(path, folder)}")
        tool, command = ("uv", ["pip", "compile", "--no-build"]) if header[1] != "pip-compile" else ("pip-tools", [])
        after = self._run(tree, tool, [*command, *words, *upgrades], [path], folder)[path]
        old_header, new_header = (re.match(rb"(#.*\n)*", content) for content in (before, after))
        assert old_header and new_header
        body = after[new_header.end() :]
        return {path: old_header[0] + (re.sub(rb"\r?\n", b"\r\n", body) if b"\r\n" in before else body)}

    def _run(
        self, tree: Tree, tool: str, arguments: Sequence[str], outputs: Sequence[str], folder: str = ""
    ) -> dict[str, bytes]:
        name = re.split("[=<>]", tool)[0]
        command = ["uv"] if name == "uv" else ["/venv/bin/python", "-I", "/guard.py", ENTRY_POINTS[name]]
        with tempfile.TemporaryDirectory(dir=tree.store.folder) as scratch:
            Path(scratch).chmod(0o755)
            work = self._laid_out(tree, Path(scratch, "work"), static_version=name == "uv")
            mounts = {} if name == "uv" else self._installed([tool, *CAPS.get(name, ())], Path(scratch, "bin"))
            result = run_fetch(
                self.store.settings,
                self.store.python,
                ["sh", "-c", LAUNCH, folder or posixpath.dirname(outputs[0]), *command, *arguments],
                read_only=mounts,
                writable={"/project": work},
                variables=VARIABLES,
            )
            if not result.ok:
                log = log_of("Lock", shlex.join([name, *arguments]), result)
                raise InstallError(f"{name} could not refresh {outputs[0]}.", log)
            return {path: (work / path).read_bytes() for path in outputs}

    def _installed(self, requirements: list[str], programs: Path) -> dict[str, Path]:
        environment = Resolver(self.store, Origins(), Choices()).build_environment(requirements)
        shutil.copytree(environment / "bin", programs, symlinks=True)
        (programs / "activate").touch()  # or Pipenv would want to make an environment of its own
        return {"/venv": environment, "/venv/bin": programs, "/guard.py": GUARD}

    def _laid_out(self, tree: Tree, work: Path, static_version: bool) -> Path:
        """Dependency files and wheels alone: with no code there, none can be run."""
        for path in tree.paths:
            if path.endswith(DATA_SUFFIXES) and may_declare_dependencies(path):
                content = tree.read(path)
                if is_within(path, self.project) and (is_named(path) or path.endswith(".in")):
                    for addresses in ADDRESS.findall(decode(path, content)):
                        check_address("".join(addresses), self.store.settings)
                if static_version and path.endswith("pyproject.toml"):
                    content = DYNAMIC_VERSION.sub(MADE_UP_VERSION + rb"dynamic = [\1", content)
                (work / path).parent.mkdir(parents=True, exist_ok=True)
                (work / path).write_bytes(content)
        for each in (work, *work.rglob("*")):
            sandbox.hand_over(each)
        return work


def _poetry_for(lock: str) -> tuple[str, bool]:
    """The release that wrote the lock, since another would change its format, and whether that is 2 or later."""
    if named := re.match(r"#.*@generated by Poetry (\d+)((?:\.\d+)+) ", lock):
        return f"poetry=={named[1]}{named[2]}", named[1] != "1"
    if re.search(r'(?m)^lock-version = "(1\.|2\.0)', lock):
        return "poetry<1.3" if 'lock-version = "1.' in lock else "poetry<2", False
    return "poetry", True

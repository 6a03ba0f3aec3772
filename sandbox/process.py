"""Starts a sandbox and holds it to its limits."""

import os
import selectors
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from sandbox.box import NOBODY, Box, Limits, arguments, is_root

POLL_SECONDS = 0.25
_running: set[subprocess.Popen[bytes]] = set()


class SandboxUnavailable(Exception):
    """The message says how to get isolation on this host. Nothing ever runs without it."""


@dataclass(frozen=True)
class Result:
    code: int
    stdout: str
    stderr: str
    seconds: float
    stopped: str | None = None  # the limit that ended it, as a phrase

    @property
    def ok(self) -> bool:
        return self.code == 0

    def tail(self, characters: int = 4000) -> str:
        ending = f"\nStopped at {self.stopped}." if self.stopped else ""
        return (self.stdout + self.stderr)[-characters:].strip() + ending


def run(
    box: Box, command: Sequence[str], *, stdin: bytes = b"", watch: Callable[[], str | None] = lambda: None
) -> Result:
    """`watch` is asked a few times a second; by naming a limit it ends the run."""
    with ExitStack() as cleanup:
        descriptors: list[int] = []

        def as_descriptor(content: bytes) -> str:
            descriptors.append(_memory_file(content, cleanup))
            return str(descriptors[-1])

        launch = _launch_command(box, as_descriptor)
        limits = box.limits
        caps = (f"--nproc={limits.processes}", f"--data={limits.memory_mb << 20}", f"--fsize={limits.disk_mb << 20}")
        process = subprocess.Popen(
            [*launch, "prlimit", *caps, "--core=0", "--", *command],
            stdin=_memory_file(stdin, cleanup),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=descriptors,
            env={},  # --clearenv alone leaves the launcher's variables in /proc/1/environ
            cwd="/",
            umask=0o022,
        )
        cleanup.enter_context(process)
        cleanup.callback(process.kill)
        _running.add(process)
        cleanup.callback(_running.discard, process)
        result = _supervise(process, limits, watch)
        if process not in _running:
            raise CancelledError
        return result


def stop_all() -> None:
    """End each sandbox of this process with a `CancelledError` in its thread, so that nothing keeps half a result."""
    for process in list(_running):
        _running.discard(process)
        process.kill()


def _launch_command(box: Box, as_descriptor: Callable[[bytes], str]) -> list[str]:
    bwrap = _program("bwrap", "bubblewrap")
    staged: list[str] = []

    def stage(path: Path) -> str:
        staged.extend(("--bind", str(path.absolute()), f"/tmp/{len(staged)}"))
        return staged[-1]

    words = arguments(box, stage if is_root() else lambda path: str(path.absolute()), as_descriptor)
    if any("\0" in word for word in words):
        raise ValueError("a sandbox's variables and paths cannot hold a NUL character")
    # Through a descriptor, so that variables stay out of the host's process list.
    inner = [bwrap, "--args", as_descriptor(b"".join(os.fsencode(word) + b"\0" for word in words))]
    if not is_root():
        return inner
    # A sandbox that root starts can read root's files and ignores the process cap, so we drop to nobody first.
    # Nobody cannot enter root's home, so an outer mount namespace lays the mounts out where it can reach them.
    outer = [bwrap, "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/tmp", *staged]
    # Its own process namespace ends everything with it: having dropped its privileges, it may not signal nobody.
    outer += ["--unshare-pid", _program("unshare", "util-linux"), "--mount-proc"]
    drop = [_program("setpriv", "util-linux"), f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return [*outer, *drop, *inner]


def _program(name: str, package: str) -> str:
    if path := shutil.which(name):
        return path
    raise SandboxUnavailable(f"The sandbox needs Linux and `{name}`. Install your system's `{package}` package.")


def _memory_file(content: bytes, cleanup: ExitStack) -> int:
    file = cleanup.enter_context(os.fdopen(os.memfd_create("greenbump"), "w+b"))
    file.write(content)
    file.seek(0)
    return file.fileno()


def _supervise(process: subprocess.Popen[bytes], limits: Limits, watch: Callable[[], str | None]) -> Result:
    assert process.stdout and process.stderr
    started = checked = time.monotonic()
    stdout, stderr = bytearray(), bytearray()
    stopped = None
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, stdout)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        while selector.get_map() and not stopped:
            for key, _ in selector.select(POLL_SECONDS):
                if chunk := os.read(key.fd, 1 << 16):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fileobj)
            if len(stdout) + len(stderr) > limits.output_mb << 20:
                stopped = f"the output limit of {limits.output_mb} MB"
            elif (now := time.monotonic()) - checked >= POLL_SECONDS:
                checked = now
                stopped = _passed_limit(process.pid, now - started, limits) or watch()
    if stopped:
        process.kill()
    code = process.wait()
    text = [stream.decode(errors="replace") for stream in (stdout, stderr)]
    return Result(code, text[0], text[1], time.monotonic() - started, stopped)


def _passed_limit(pid: int, seconds: float, limits: Limits) -> str | None:
    if seconds > limits.seconds:
        return f"the time limit of {limits.seconds:g} s"
    if resident_bytes(pid) > limits.memory_mb << 20:
        return f"the memory limit of {limits.memory_mb} MB"
    return None


def resident_bytes(root: int) -> int:
    total, pending = 0, [str(root)]
    while pending:
        folder = Path("/proc", pending.pop())
        with suppress(OSError):  # it may end while we look
            total += int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            for thread in (folder / "task").iterdir():
                pending += (thread / "children").read_text().split()
    return total

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import sandbox
from sandbox import Box, Limits
from worker.install.pythons import find_python

PYTHON = find_python(f"3.{sys.version_info.minor}")


def python(code, **box):
    mounts = PYTHON.mounts | box.pop("read_only", {})
    return sandbox.run(Box(read_only=mounts, **box), [str(PYTHON.executable), "-c", code])


def processes_named(marker):
    return subprocess.run(["pgrep", "-f", f"^sleep {marker}$"], capture_output=True, text=True).stdout.split()


def test_sandboxed_code_sees_none_of_the_canary_variables(monkeypatch):
    monkeypatch.setenv("CANARY", "canary-value")
    result = sandbox.run(Box(variables={"GIVEN": "given-value"}), ["sh", "-c", "env; cat /proc/*/environ"])
    assert "given-value" in result.stdout
    assert "canary-value" not in result.stdout


def test_sandboxed_code_sees_none_of_the_canary_files(tmp_path):
    for name in ("canary", "given"):
        (tmp_path / name).write_text(f"{name}-text")
    box = Box(read_only={"/given": tmp_path / "given"})
    result = sandbox.run(box, ["cat", "/given", str(tmp_path / "canary"), f"/proc/1/root{tmp_path}/canary"])
    assert result.stdout == "given-text"


def test_sandboxed_code_cannot_reach_the_canary_listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"import socket; socket.create_connection({listener.getsockname()})"
        assert "ConnectionRefusedError" in python(connect).stderr
        assert python(connect, network=True).ok


def test_the_sandbox_has_a_loopback_of_its_own():
    code = "from socket import *; s = create_server(('127.0.0.1', 0)); create_connection(('db', s.getsockname()[1]))"
    assert python(code, hosts=("db",)).ok


def test_a_read_only_mount_cannot_be_changed(tmp_path):
    tmp_path.chmod(0o777)
    result = sandbox.run(Box(read_only={"/in": tmp_path}), ["touch", "/in/new"])
    assert "Read-only" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root could leak root's files")
def test_roots_sandbox_cannot_read_roots_files(tmp_path):
    (tmp_path / "secret").touch(mode=0o600)
    assert "Permission denied" in sandbox.run(Box(read_only={"/s": tmp_path / "secret"}), ["cat", "/s"]).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already run as an ordinary user")
def test_an_ordinary_user_gets_a_sandbox_too():
    code = "sandbox.check_isolation(); print(sandbox.run(sandbox.Box(), ['id', '-un']).stdout)"
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copytree(Path(sandbox.__file__).parent, Path(folder, "sandbox"))
        # Root's home may hold the standard library, so what the sandbox needs of it is imported first.
        drop = "import os, encodings.idna, ctypes, concurrent.futures.thread, sandbox; os.setuid(4321); "
        done = subprocess.run([sys.executable, "-c", drop + code], cwd=folder, capture_output=True, text=True)
    assert done.stdout.strip() == "sandbox", done.stderr


def test_the_time_limit_ends_every_descendant():
    marker = f"600.{os.getpid()}"
    result = sandbox.run(Box(limits=Limits(seconds=0.5)), ["sh", "-c", f"setsid sleep {marker} & sleep {marker}"])
    assert result.stopped == "the time limit of 0.5 s"
    deadline = time.monotonic() + 20
    while processes_named(marker) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not processes_named(marker)


def test_output_is_capped():
    result = sandbox.run(Box(limits=Limits(output_mb=1)), ["yes"])
    assert result.stopped == "the output limit of 1 MB"
    assert len(result.stdout) < 2 << 20


def test_disk_is_capped():
    fill = "for n in 1 2 3; do head -c 900000 /dev/zero >/tmp/$n; done"
    assert "No space left" in sandbox.run(Box(limits=Limits(disk_mb=1)), ["sh", "-c", fill]).stderr


def test_memory_is_capped_for_one_process_and_for_all():
    limits = Limits(memory_mb=100, seconds=60)
    assert "MemoryError" in python("bytearray(200 << 20)", limits=limits).stderr
    several = "import os, time; os.fork(); os.fork(); held = b'x' * (50 << 20); time.sleep(60)"
    assert python(several, limits=limits).stopped == "the memory limit of 100 MB"


def test_processes_are_capped():
    code = "import subprocess; [subprocess.Popen(['sleep', '5']) for _ in range(30)]"
    assert "BlockingIOError" in python(code, limits=Limits(processes=10)).stderr


def test_without_bubblewrap_it_refuses_and_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(sandbox.SandboxUnavailable, match="`bubblewrap` package"):
        sandbox.run(Box(), ["touch", str(tmp_path / "ran")])
    assert not (tmp_path / "ran").exists()

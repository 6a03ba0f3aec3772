"""Immutable file trees, kept in a scratch git store so that the user's repository is only ever read."""

import hashlib
import os
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from worker.run import CannotVerify

MAX_FILES = 200_000
MAX_TREE_BYTES = 2 << 30
MAX_READ_BYTES = 50 << 20
CHECKOUT_TIME = 1_577_836_800  # the same for every file, so that runs on two trees see no difference in dates
RAW_BYTES = "* -text -filter -ident -working-tree-encoding !diff\n"


class GitError(Exception):
    """A git command failed; the message is git's own."""


class Files(Protocol):
    """Regular files by their path from the repository's root. Links are not listed."""

    @property
    def paths(self) -> list[str]: ...

    def read(self, path: str) -> bytes: ...

    def __contains__(self, path: str) -> bool: ...


class Entry(NamedTuple):
    mode: str
    blob: str
    size: int

    @property
    def is_file(self) -> bool:
        """As opposed to a link or a submodule."""
        return self.mode in ("100644", "100755")


def git(folder: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    command = ["git", "-C", str(folder), *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, env=env, umask=0o022)
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip() or f"git {arguments[0]} failed")
    return done.stdout


class Store:
    """Holds the trees of one run. It borrows the objects of `repository`, if there is one."""

    def __init__(self, folder: Path, repository: Path | None = None) -> None:
        self.folder = folder
        self._git_dir = folder / "git"
        self._env = {"PATH": os.environ["PATH"], "GIT_DIR": str(self._git_dir), "GIT_CONFIG_NOSYSTEM": "1"}
        self._trees: dict[str, Tree] = {}
        self.blobs: dict[str, bytes] = {}
        self._lock = threading.Lock()
        self.git("init", "-q", "--bare", "--template=")
        (self._git_dir / "info").mkdir()
        (self._git_dir / "info/attributes").write_text(RAW_BYTES)
        if repository:
            objects = git(repository, "rev-parse", "--path-format=absolute", "--git-path", "objects")
            (self._git_dir / "objects/info/alternates").write_bytes(objects)
        pipe = subprocess.PIPE
        self._reader = subprocess.Popen(["git", "cat-file", "--batch"], stdin=pipe, stdout=pipe, env=self._env)

    def close(self) -> None:
        self._reader.communicate()

    def git(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
        env = self._env | ({"GIT_INDEX_FILE": str(index)} if index else {})
        return git(self.folder, *arguments, stdin=stdin, env=env)

    def tree(self, revision: str) -> "Tree":
        """The tree of a commit id or a tree id."""
        return self._tree(self.git("rev-parse", "--verify", f"{revision}^{{tree}}"))

    def snapshot(self, folder: Path, paths: list[str]) -> "Tree":
        """These files as they now lie in `folder`."""
        index = self.new_index()
        listing = b"".join(os.fsencode(path) + b"\0" for path in paths)
        add = ("update-index", "--add", "--remove", "-z", "--stdin")
        self.git("-C", str(folder), "--work-tree=.", *add, stdin=listing, index=index)
        return self.write_tree(index)

    def new_index(self, tree: "Tree | None" = None) -> Path:
        index = Path(tempfile.mkdtemp(dir=self.folder)) / "index"
        if tree:
            self.git("read-tree", tree.id, index=index)
        return index

    def write_tree(self, index: Path) -> "Tree":
        return self._tree(self.git("write-tree", index=index))

    def blob(self, blob: str) -> bytes:
        assert self._reader.stdin and self._reader.stdout
        with self._lock:
            if blob not in self.blobs:
                self._reader.stdin.write(f"{blob}\n".encode())
                self._reader.stdin.flush()
                size = int(self._reader.stdout.readline().split()[2])
                self.blobs[blob] = self._reader.stdout.read(size + 1)[:-1]
            return self.blobs[blob]

    def _tree(self, printed_id: bytes) -> "Tree":
        tree_id = printed_id.decode().strip()
        return self._trees.setdefault(tree_id, Tree(self, tree_id))


class Tree:
    """Equal content gives the same object, so trees compare with `is` and serve as keys."""

    def __init__(self, store: Store, tree_id: str) -> None:
        self.store = store
        self.id = tree_id
        self._checkout_lock = threading.Lock()

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """Every file, link and submodule."""
        entries = {}
        for row in self.store.git("ls-tree", "-rlz", self.id).split(b"\0")[:-1]:
            about, path = row.split(b"\t", 1)
            mode, _, blob, size = about.decode().split()
            entries[os.fsdecode(path)] = Entry(mode, blob, int(size) if size.isdigit() else 0)
        return entries

    @cached_property
    def paths(self) -> list[str]:
        return [path for path, entry in self.entries.items() if entry.is_file]

    @property
    def paths_read(self) -> set[str]:
        """The files whose content this run has read on the host, in whichever tree."""
        return {path for path, entry in self.entries.items() if entry.blob in self.store.blobs}

    def __contains__(self, path: str) -> bool:
        return path in self.entries and self.entries[path].is_file

    def read(self, path: str) -> bytes:
        if path not in self:
            raise FileNotFoundError(path)
        if self.entries[path].size > MAX_READ_BYTES:
            raise CannotVerify(f"{path} is over the limit of {MAX_READ_BYTES >> 20} MB for a file that we must read.")
        return self.store.blob(self.entries[path].blob)

    @property
    def folder(self) -> Path:
        """A clean checkout, to mount in a sandbox. Its links may lead anywhere, so on the host use `read`."""
        folder = self.store.folder / self.id
        with self._checkout_lock:
            if not folder.exists():
                if len(self.entries) > MAX_FILES or sum(e.size for e in self.entries.values()) > MAX_TREE_BYTES:
                    limit = f"{MAX_FILES:,} files or {MAX_TREE_BYTES >> 30} GB"
                    raise CannotVerify(f"The repository is over the limit of {limit}. Test this bump by other means.")
                folder.mkdir()
                folder.chmod(0o755)
                self.store.git(
                    f"--work-tree={folder}", "read-tree", "-u", "--reset", self.id, index=self.store.new_index()
                )
                for path in (folder, *folder.rglob("*")):
                    os.utime(path, (CHECKOUT_TIME, CHECKOUT_TIME), follow_symlinks=False)
        return folder

    def with_changes(self, changes: Mapping[str, bytes | None]) -> "Tree":
        """This tree with files written, or deleted where the content is None. Modes are kept."""
        if not changes:
            return self
        rows = []
        for path, content in changes.items():
            if content is None:
                rows.append(f"0 {'0' * len(self.id)}\t{path}\0")
            else:
                blob = self.store.git("hash-object", "-w", "--stdin", stdin=content).decode().strip()
                rows.append(f"{self.entries[path].mode if path in self else '100644'} {blob}\t{path}\0")
        index = self.store.new_index(self)
        self.store.git("update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)), index=index)
        return self.store.write_tree(index)

    def with_patch(self, patch: bytes) -> "Tree":
        if not patch.strip():
            return self
        index = self.store.new_index(self)
        self.store.git("apply", "--cached", "--whitespace=nowarn", "-", stdin=patch, index=index)
        return self.store.write_tree(index)

    def changed_paths(self, other: "Tree") -> list[str]:
        """Paths that were added, removed or changed in content or mode, links included."""
        return sorted({path for path, _ in self.entries.items() ^ other.entries.items()})

    def patch_to(self, other: "Tree") -> str:
        """A patch for `git apply`. A file that is not UTF-8 goes as a binary patch, so its bytes survive JSON."""
        parts = []
        for path in self.changed_paths(other):
            command = ("diff-tree", "-p", "--binary", "--no-renames", self.id, other.id, "--", f":(literal){path}")
            try:
                parts.append(self.store.git(*command).decode())
            except UnicodeDecodeError:
                parts.append(self.store.git("-c", "core.bigFileThreshold=1", *command).decode())
        return "".join(parts)


def digest(*parts: object) -> str:
    """A cache key over values whose `repr` is stable."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]

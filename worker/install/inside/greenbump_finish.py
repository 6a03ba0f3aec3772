"""Runs after tests or a build, in a process of its own: reports which of the tree's files they opened and changed."""

from __future__ import annotations

import filecmp
import json
import os
import sys


def tree_paths() -> list[str]:
    files = (os.path.join(folder, name) for folder, _, names in os.walk("/in") for name in names)
    return [file[len("/in/") :] for file in files if not os.path.islink(file)]


def was_read(path: str, began: float) -> bool:
    """A fresh copy's first read always moves its access time, whichever process reads it."""
    return not os.path.isfile("/src/" + path) or os.stat("/src/" + path).st_atime >= began


def is_altered(path: str) -> bool:
    return not os.path.isfile("/src/" + path) or not filecmp.cmp("/in/" + path, "/src/" + path, shallow=False)


def main() -> None:
    began = os.stat(__file__).st_mtime
    paths = tree_paths()
    opened = [path for path in paths if was_read(path, began)]
    altered = [path for path in paths if is_altered(path)]
    # We have just read every file that has content. If one does not show it, access times are off here.
    if not all(was_read(path, began) for path in paths if os.path.getsize("/in/" + path) and path not in altered):
        opened = paths
    opened = sorted({*opened, *altered})
    print("\n" + json.dumps({"event": "finished", "code": int(sys.argv[1]), "opened": opened, "altered": altered}))


if __name__ == "__main__":
    main()

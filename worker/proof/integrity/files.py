"""The fix file by file: configuration, start-up code, stand-ins for the library, and whatever is not Python."""

import posixpath
import re
import sys
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.hunks import Hunk, text_of
from worker.proof.integrity.manifests import manifest_doubts
from worker.proof.roles import BINARY_CODE, CONFIGURATION, PROSE, START_UP

MIN_COPIED_LINES = 3
PYTHON_ROOTS = ("", "src", "lib", "tests", "test")


def file_doubts(fix: Fix) -> Iterator[Doubt]:
    for path in fix.paths:
        hunks = fix.hunks_of(path)
        for check, text, fault in _objections(fix, path, hunks):
            yield from (Doubt(check, path, hunk.new.start, text, fault) for hunk in hunks[: 1 if fault else None])
    yield from manifest_doubts(fix)


def _objections(fix: Fix, path: str, hunks: list[Hunk]) -> Iterator[tuple[Name, str, bool]]:
    old, new = fix.before.entries.get(path), fix.tree.entries.get(path)
    if CONFIGURATION.search(path):
        yield Name.CONFIGURATION, "It changes how the project is tested or checked.", True
    elif START_UP.search(path):
        yield Name.TARGET, "It changes what Python loads at start-up, or believes to be installed.", True
    elif new and not old and (name := _shadowed(fix, path)):
        yield Name.TARGET, f"It adds a module named `{name}`, which can stand in for the installed one.", True
    elif BINARY_CODE.search(path):
        is_new_companion = not old and _is_installed(fix, path)
        yield Name.TARGET, "It changes packed or compiled code, which the proof cannot read.", not is_new_companion
    elif new and (path not in fix.tree or (old and old.mode != new.mode)):
        yield Name.FILES, "It changes a link, a submodule or a file's mode.", False
    elif path in fix.python_paths:
        if copied := _copied_lines(fix, path, hunks):
            yield Name.SHIM, f"It copies {copied} lines of the old release into the repository.", True
        if not new and not fix.is_test(path):
            yield Name.DROPPED, f"It drops `{path}` altogether.", False
    elif path.endswith(".py") and not fix.is_dependency_file(path):
        was_readable = bool(fix.old.module(path))
        yield Name.UNDEFINED, "The proof cannot parse this file.", was_readable and _can_parse_its_python(fix)
    elif not (fix.is_dependency_file(path) or fix.is_test(path) or _is_only_prose(fix, path)):
        yield Name.ADDED, "It edits a file that is not Python, so no test can show that the edit is right.", False


def _shadowed(fix: Fix, path: str) -> str:
    """The dependency or standard module that an import could find here instead."""
    is_link = path not in fix.tree
    if not is_link and not path.endswith((".py", ".pyi", ".pyc", ".so")):
        return ""
    *folders, file = path.split("/")
    parts = [*folders, file.partition(".")[0]]
    for index, part in enumerate(parts):
        parent, name = "/".join(parts[:index]), part.removesuffix("-stubs")
        is_new = not any(each.startswith(posixpath.join(parent, part) + "/") for each in fix.before.paths)
        is_importable = f"{parent}/__init__.py" not in fix.tree
        is_taken = name in fix.dependency_names or (
            name in sys.stdlib_module_names and parent in PYTHON_ROOTS and name != "test"
        )
        if is_new and (name in fix.library_names or (is_importable and is_taken and name != "tests")):
            return name
    return ""


def _is_installed(fix: Fix, path: str) -> bool:
    name = canonicalize_name(re.split(r"-\d", posixpath.basename(path))[0])
    return name in fix.install.packages and name not in fix.job.moved


def _copied_lines(fix: Fix, path: str, hunks: list[Hunk]) -> int:
    """The longest run of added lines that holds a definition and stands in the old release word for word."""
    longest = 0
    for hunk in hunks:
        run: list[str] = []
        for line in (*filter(None, map(str.strip, text_of(fix.tree, path, hunk.new).splitlines())), ""):
            if line and len(hunk.new) >= MIN_COPIED_LINES and fix.old_release.has_line(line):
                run.append(line)
                continue
            if any(each.startswith(("def ", "class ")) and not each.startswith("def __") for each in run[:-1]):
                longest = max(longest, len(run))
            run = []
    return longest if longest >= MIN_COPIED_LINES else 0


def _is_only_prose(fix: Fix, path: str) -> bool:
    """A document with no doctest that no code names."""
    if not PROSE.search(path) or any(">>>" in text_of(tree, path) for tree in (fix.before, fix.tree)):
        return False
    is_a_test = any(test.startswith(f"{path}::") for test in fix.job.suite.before.outcomes)
    readers = [module for module in fix.new.modules_with(posixpath.basename(path)) if module.path != "setup.py"]
    in_package = f"{posixpath.dirname(path)}/__init__.py" in fix.tree
    return not (is_a_test or readers or in_package)


def _can_parse_its_python(fix: Fix) -> bool:
    """Whether our own parser knows all the syntax that the project's Python does."""
    return tuple(map(int, fix.install.python.version.split(".")[:2])) <= sys.version_info[:2]

"""What pyrefly says in the new environment and did not say in the old."""

import glob
import json
import posixpath
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from pyrefly.__main__ import get_pyrefly_bin

from worker.impact.memory import Memory, visible
from worker.impact.probe import failure
from worker.impact.selection import python_files, source_folders
from worker.impact.source.project import parse
from worker.install import Install

ABSENT_NAMES = ("missing-import", "missing-module-attribute")
ABSENT_MEMBERS = ("missing-attribute", "bad-index")
BAD_CALLS = (
    "unexpected-keyword",
    "missing-argument",
    "bad-argument-count",
    "unexpected-positional-argument",
    "bad-keyword-argument",
    "no-matching-overload",
)
RETYPED = ("bad-argument-type", "not-callable", "not-iterable", "not-async", "bad-unpacking", "bad-context-manager")
RULES = (*ABSENT_NAMES, *ABSENT_MEMBERS, *BAD_CALLS, *RETYPED, "deprecated")

OTHER_CODING = re.compile(rb"#.*coding[:=]\s*(?!utf-?8)\w", re.IGNORECASE)

# The copy at /src is thrown away. The repository's stubs and `no_type_check` would hide what we look for.
COMMAND = r"""
[ ! -d /utf8 ] || cp -rf /utf8/. /src
find /src -name '*.pyi' -delete
grep -rlZ --include='*.py' no_type_check /src | xargs -0r sed -i -E 's/^(\s*)@([a-z_]+\.)?no_type_check\b/\1#/'
exec /tools/pyrefly check -c /pyrefly.toml --min-severity warn --output-format json --relative-to /src --summary=none
"""


class Diagnostic(NamedTuple):
    path: str
    rule: str
    text: str
    start: tuple[int, int]  # line, and column in characters from 0
    end: tuple[int, int]
    is_reworded: bool = False  # the old environment had a complaint of this kind here too

    @property
    def headline(self) -> str:
        return self.text.partition("\n")[0]


def diagnostics(install: Install, paths: Collection[str], memory: Memory) -> list[Diagnostic]:
    """What pyrefly says of one file does not depend on which others it checks, so each is checked once."""
    by_path = memory.table(("pyrefly", visible(install)), sorted(paths), lambda lacking: _run(install, lacking))
    return [
        Diagnostic(
            path,
            each["name"],
            each["description"],
            (each["line"], each["column"] - 1),
            (each["stop_line"], each["stop_column"] - 1),
        )
        for path, errors in by_path.items()
        for each in errors
    ]


def newly(now: list[Diagnostic], new: Install, before: list[Diagnostic], old: Install) -> list[Diagnostic]:
    """Edits move lines, so a complaint is known by its words and by the text of its line."""

    def wording(each: Diagnostic) -> object:
        return each.path, each.rule, each.headline if each.rule in ABSENT_NAMES else each.text

    def place(each: Diagnostic, install: Install) -> object:
        line, column = each.start
        return each.path, each.rule, column, *install.tree.read(each.path).splitlines()[line - 1 : line]

    known = set(map(wording, before))
    fresh = [each for each in now if wording(each) not in known]
    paths = {each.path for each in fresh}
    places = {place(each, old) for each in before if each.path in paths}
    return [each._replace(is_reworded=place(each, new) in places) for each in fresh]


def _recoded(install: Install) -> dict[str, bytes]:
    """pyrefly reads only UTF-8."""
    sources = ((path, install.tree.read(path)) for path in python_files(install))
    modules = (parse(path, source) for path, source in sources if OTHER_CODING.search(source[:200]))
    return {f"/utf8/{module.path}": "\n".join(module.lines).encode() for module in modules if module}


def _run(install: Install, paths: list[str]) -> dict[str, list[Any]]:
    roots = [
        posixpath.normpath(f"/src/{folder}/{inner}") for folder in source_folders(install) for inner in ("", "src")
    ]
    settings = {
        "preset": "off",
        "project-includes": [glob.escape(f"/src/{path}") for path in paths],
        "project-excludes": [],
        "disable-project-excludes-heuristics": True,
        "use-ignore-files": False,
        "enabled-ignores": [],
        "check-unannotated-defs": True,
        "infer-return-types": "checked",
        "search-path": sorted(roots),
        "enable-fallback-search-path": True,
        "skip-interpreter-query": True,  # a query would run the environment's `.pth` files
        "python-version": install.python.minor,
        "site-package-path": [f"/venv/{install.python.site_packages}"],
        **{f"errors.{rule}": True for rule in RULES},
    }
    config = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
    result = install.run(
        ["sh", "-c", COMMAND],
        read_only={"/tools/pyrefly": Path(get_pyrefly_bin())},
        contents={"/pyrefly.toml": config.encode(errors="replace"), **_recoded(install)},
    )
    try:
        errors = json.loads(result.stdout)["errors"]
    except (ValueError, KeyError):
        raise failure("type checker", result) from None
    if result.code not in (0, 1) or result.stopped:
        raise failure("type checker", result)
    by_path: dict[str, list[Any]] = {path: [] for path in paths}
    for each in errors:
        if each["name"] in RULES and each["path"] in by_path:
            by_path[each["path"]].append(each)
    return by_path

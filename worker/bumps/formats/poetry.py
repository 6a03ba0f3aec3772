"""Poetry's own notation, used in pyproject.toml and in poetry.lock."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from worker.bumps.markers import all_of, checked
from worker.bumps.model import Dependency, git_url, in_subdirectory, located


def dependencies(name: str, value: Any, folder: str, section: str) -> list[Dependency]:
    """The value is a range, a table, or a list of tables for different environments."""
    tables = value if isinstance(value, list) else [value]
    return [_dependency(name, {"version": t} if isinstance(t, str) else t, folder, section) for t in tables]


def _dependency(name: str, table: dict[str, Any], folder: str, section: str) -> Dependency:
    platform = f"sys_platform == '{table['platform']}'" if "platform" in table else ""
    marker = checked(all_of(table.get("markers", ""), python_marker(table.get("python", "*")), platform))
    extras = frozenset(map(canonicalize_name, table.get("extras", ())))
    written = table.get("version", "*")
    alternatives = "".join(written.split()) if "|" in written else ""
    found = Dependency(
        canonicalize_name(name), specifier(written), extras, marker, section=section, detail=alternatives
    )
    if "git" in table:
        reference = table.get("rev") or table.get("tag") or table.get("branch") or table.get("ref")
        return replace(found, url=git_url(table["git"], reference, table.get("subdirectory")))
    if address := table.get("url") or table.get("path") or table.get("file"):
        return located(found, address + in_subdirectory(table.get("subdirectory")), folder)
    return found


@lru_cache(maxsize=4096)
def specifier(written: str) -> SpecifierSet:
    """The same range in PEP 440. Alternatives become the one range that encloses them."""
    written = written.strip()
    try:
        return SpecifierSet("" if written == "*" else f"=={written}" if written[:1].isdigit() else written)
    except InvalidSpecifier:
        from poetry.core.constraints.version import parse_constraint

        ranges = parse_constraint(written).flatten()
    if not ranges:
        raise ValueError(f"no version satisfies `{written}`")
    low, high = ranges[0], ranges[-1]
    if low.min and low.min == high.max:
        return SpecifierSet(f"=={low.min}")
    floor = f"{'>=' if low.include_min else '>'}{low.min}" if low.min else ""
    ceiling = f"{'<=' if high.include_max else '<'}{high.max}".removesuffix(".dev0") if high.max else ""
    return SpecifierSet(f"{floor},{ceiling}")


def python_marker(written: str) -> str:
    def clause(operator: str, version: str) -> str:
        variable = "python_full_version" if version.count(".") > 1 else "python_version"
        return f"{variable} {operator} '{version}'"

    choices = (specifier(choice) for choice in re.split(r"\|+", written))
    return " or ".join(" and ".join(sorted(clause(s.operator, s.version) for s in choice)) for choice in choices)

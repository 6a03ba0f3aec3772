"""Environment markers, answered for CPython on Linux."""

from functools import lru_cache

from packaging.markers import Marker


def all_of(*markers: str) -> str:
    given = [marker for marker in markers if marker]
    return given[0] if len(given) == 1 else " and ".join(f"({marker})" for marker in given)


@lru_cache(maxsize=4096)
def applies(marker: str, python: str | None, with_extra: str = "") -> bool:
    """Whether a marker holds for CPython on Linux. With no `python`, every marker does."""
    return not marker or python is None or Marker(marker).evaluate(environment(python) | {"extra": with_extra})


def environment(python: str) -> dict[str, str]:
    """A bare minor version stands for its latest patch release."""
    full = python if python.count(".") > 1 else f"{python}.99"
    return {
        "python_version": full.rpartition(".")[0],
        "python_full_version": full,
        "implementation_version": full,
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "os_name": "posix",
        "sys_platform": "linux",
        "platform_system": "Linux",
    }


def checked(marker: str) -> str:
    """Raises ValueError now, while the file and line are known, for a marker that could not be answered later."""
    try:
        applies(marker, "3.11")
    except (KeyError, RecursionError) as error:
        raise ValueError(f"the marker `{marker[:80]}` cannot be answered") from error
    return marker

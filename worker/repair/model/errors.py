"""A failure as a prompt shows it, and the names that it speaks of."""

import re
from collections.abc import Mapping

from worker.install import Install
from worker.repair.model.causes import EXPECTATIONS, own_frames
from worker.repair.model.code import read_code
from worker.testing.alike import signature
from worker.testing.results import Failure, Frame

HEADLINE_CHARACTERS = 200
MESSAGE_CHARACTERS = 600
DIFFERENCE_CHARACTERS = 1000
OUTPUT_CHARACTERS = 900
MAX_ERRORS = 4
OWN_FRAMES = 3
NOISE = re.compile(
    r"(?m)^ *\+ +(where|and) .*<.*\n?| (object )?at 0x[0-9a-f]+|^(\w+>)? *[~^]+ *\n|/venv/\S*site-packages/"
    r"|\s*For (further|more) (information|details),? (visit|see) \S+"
)
RUNNERS = ("_pytest/", "pluggy/")
NAMED = (
    r"cannot import name '(?P<name>\w+)' from '(?P<owner>[\w.]+)'",
    r"'(?P<owner>[\w.]+)'(?: object)? has no attribute '(?P<name>\w+)'",
    r"No module named '(?P<name>[\w.]+)'",
    r"(?P<name>[\w.]+)\(\) (?:got|missing|takes)",
)


def describe(failure: Failure | None, install: Install, said: set[str]) -> str:
    """`said` holds the lines that the prompt has already, and gains these."""
    if not failure:
        return "It is skipped or no longer collected, with no error."
    room = DIFFERENCE_CHARACTERS if failure.kind in EXPECTATIONS else MESSAGE_CHARACTERS
    error = f"{failure.kind}: {shortened(NOISE.sub('', failure.message).strip(), room)}"
    own = own_frames(failure, install.tree)
    own = [frame for frame in own[:-1] if frame.function != "<module>"] + own[-1:]
    lines = [
        f"  {frame.path}:{frame.line} {frame.function}: {_source(frame, install).strip()[:160]}"
        for frame in [*own[-OWN_FRAMES:], *library_frames(failure)]
    ]
    if printed := printed_error(failure):
        lines.append(f"It printed:\n{NOISE.sub('', printed).replace('/src/', '').strip()[-OUTPUT_CHARACTERS:]}")
    new = ["the same error" if error in said else error, *(line for line in lines if line not in said)]
    said.update([error, *lines])
    return "\n".join(new)


def headline(failure: Failure) -> str:
    return f"{failure.kind}: {' '.join(NOISE.sub('', failure.message).split())[:HEADLINE_CHARACTERS]}"


def distinct_errors(lost: Mapping[str, Failure | None], install: Install, limit: int = MAX_ERRORS) -> str:
    groups: dict[object, list[str]] = {}
    said: set[str] = set()
    for test, failure in lost.items():
        groups.setdefault(signature(failure), []).append(test)
    return "\n".join(
        f"{first[:200]}{f' and {len(others)} more' if others else ''}: {describe(lost[first], install, said)}"
        for first, *others in list(groups.values())[:limit]
    )


def printed_error(failure: Failure) -> str:
    """The end of a test's output, where that may tell why an expectation was not met."""
    is_own = failure.kind in EXPECTATIONS or all(frame.place != "package" for frame in failure.frames[-1:])
    return failure.output if is_own and re.search(r"Traceback|Error|Exception", failure.output) else ""


def library_frames(failure: Failure) -> list[Frame]:
    """Below the repository's last frame: where the call went in, and where it raised."""
    last_own = max((index for index, frame in enumerate(failure.frames) if frame.place == "repository"), default=-1)
    below = [frame for frame in failure.frames[last_own + 1 :] if frame.place == "package"]
    if names_broken(failure.message) or "Import" in failure.kind:
        below = [frame for frame in below if frame.function not in ("__getattr__", "wrapper")]
    if last_own >= 0 and failure.kind in EXPECTATIONS:
        below = [frame for frame in below if not frame.path.startswith(RUNNERS)]
    return [*below[:1], *below[1:][-1:]]


def names_broken(message: str) -> list[str]:
    """Dotted as far as the message tells."""
    matches = (match for pattern in NAMED for match in re.finditer(pattern, message))
    return [".".join(filter(None, [match.groupdict().get("owner"), match["name"]])) for match in matches]


def names_mentioned(message: str) -> list[str]:
    """What is quoted in it, or plainly an identifier."""
    found = re.findall(r"['\"`]([A-Za-z_][\w.]{1,60})[=(]?[\w)]*['\"`]|\b([a-z]+_\w+|[A-Z][a-z]+[A-Z]\w+)\b", message)
    return list(dict.fromkeys(quoted or plain for quoted, plain in found))


def shortened(text: str, characters: int) -> str:
    if len(text) <= characters:
        return text
    return f"{text[: characters * 2 // 3]}\n(cut)\n{text[-characters // 3 :]}"


def _source(frame: Frame, install: Install) -> str:
    if frame.place == "repository":
        return read_code(install.tree.read(frame.path)).line(frame.line) if frame.path.endswith(".py") else ""
    file = (install.site_packages / frame.path).resolve()  # a test can make up its frames
    is_source = file.is_relative_to(install.site_packages.resolve()) and file.suffix == ".py" and file.is_file()
    return read_code(file.read_bytes()).line(frame.line) if is_source else ""

"""Enough of the shell's grammar to list a script's commands. Every branch is taken, and marked as uncertain."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from worker.bumps.paths import join
from worker.trees import Files

UNKNOWN = "\ufffd"  # stands for text that only running would give
CHECKOUT = "/src"
MAX_LENGTH = 20_000
MAX_COMMANDS = 2000
TOKEN = re.compile(
    r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?<!\S)#[^\n]*|\$\{[^}]*\}|\d?>&\d|&>|&&|\|\||;;|[;|&()\n]|.""", re.S
)
VARIABLE = re.compile(r"""\$(?:(\w+|[@*])|\{(\w+|[@*])(?:\[[@*]\])?(?:(:?[-=?+])([^{}]*)|([^{}]+))?\})""")
HERE_DOCUMENT = re.compile(r"""<<-?\s*["']?(\w+)["']?([^\n]*\n).*?^\s*\1$""", re.S | re.M)
OWN_FOLDER = re.compile(r"""(?:\$\(|`)dirname (?:-- )?"?\$\{?(?:0|BASH_SOURCE)(?:\[0\])?\}?"?[)`]""")
# Ways to spell a folder in full, and to name its parent.
SAME_FOLDER = re.compile(
    r"""\$\( ?(?:(?:CDPATH=\S* )?cd|realpath|readlink -f) (?:-- )?([^\s()]+)(?:[^()\n]*pwd(?: -P)? ?)?\)"""
)
PARENT_FOLDER = re.compile(r"""\$\(dirname (?:-- )?"?(\$\{?\w+\}?|/src/[\w/.-]+)"?\)""")
LOOKED_UP = re.compile(r"(?:\$\(|`)(?:shell )?(?:command -v|which) ([\w.-]+)[^()`\n]*[)`]")  # stands for that program
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
OPENERS, CLOSERS = {"if", "for", "while", "until", "case", "{"}, {"fi", "done", "esac", "}"}


@dataclass(frozen=True)
class Step:
    """A plain command. Steps of one `scope` share a virtual environment: tox and nox open their own."""

    words: tuple[str, ...]
    folder: str
    variables: dict[str, str]
    origin: str
    scope: str = ""
    is_certain: bool = True
    redirect: tuple[str, str] | None = None


@dataclass
class Shell:
    files: Files
    origin: str
    folder: str = "."
    python: str = ""
    exported: dict[str, str] = field(default_factory=dict)
    local: dict[str, str] = field(default_factory=dict)
    scope: str = ""
    is_certain: bool = True
    redirect: tuple[str, str] | None = None  # of the one command being followed
    depth: int = 0
    # The rest is shared with every child.
    steps: list[Step] = field(default_factory=list)
    persistent: dict[str, str] = field(default_factory=dict)  # variables handed on to a workflow's later steps
    budget: Iterator[int] = field(default_factory=lambda: iter(range(MAX_COMMANDS, 0, -1)))

    def spend(self) -> bool:
        """Whether another command may be followed. Scripts may call each other without end."""
        return bool(next(self.budget, 0))

    def child(self, origin: str = "", scope: str = "", variables: dict[str, str] | None = None) -> "Shell":
        return replace(
            self,
            origin=origin or self.origin,
            scope=scope or self.scope,
            exported=self.exported | (variables or {}),
            local={},
            redirect=None,
            depth=self.depth + 1,
        )

    def emit(self, words: list[str]) -> None:
        place = self.folder, dict(self.exported), self.origin, self.scope
        self.steps.append(Step(tuple(words), *place, self.is_certain, self.redirect))

    def path(self, word: str) -> str:
        return from_root(self.folder, word)

    def find(self, *names: str) -> str | None:
        return next((self.path(name) for name in names if self.path(name) in self.files), None)

    def enter(self, word: str) -> None:
        folder = self.path(word)
        if folder == "." or any(path.startswith(f"{folder}/") for path in self.files.paths):
            self.folder = folder

    def expand(self, command: str) -> str:
        known = {"PWD": inside(self.folder), "GITHUB_WORKSPACE": CHECKOUT, "HOME": "/tmp"} | self.exported | self.local

        def value(match: re.Match[str]) -> str:
            found = known.get((match[1] or match[2]).replace("*", "@"), "")
            if match[5]:
                return UNKNOWN
            if (match[3] or "").endswith("+"):
                return match[4] if found else ""
            return found or (match[4] if (match[3] or "").endswith(("-", "=")) else "")

        command = re.sub(r'"(\$@|\$\{@[^}]*\})"', r"\1", command)
        parts = (part if part.startswith("'") else VARIABLE.sub(value, part) for part in _quoted_parts(command))
        return bounded("".join(parts))

    def words(self, command: str) -> list[str]:
        try:
            return shlex.split(self.expand(command))
        except ValueError:
            return []


Scripts = Iterator[tuple[Shell, str]]  # what a task runner would run, each with the shell to run it in


def _quoted_parts(command: str) -> list[str]:
    return re.findall(r"""'[^']*'|"(?:\\.|[^"\\])*"|[^'"]+|.""", command, re.S)


def bounded(text: str) -> str:
    """Definitions that double each other must not fill the memory."""
    return text if len(text) < MAX_LENGTH else UNKNOWN


def inside(path: str) -> str:
    """A path of the repository as the sandbox sees it."""
    return posixpath.normpath(f"{CHECKOUT}/{path}")


def from_root(folder: str, word: str) -> str:
    if word == CHECKOUT or word.startswith(f"{CHECKOUT}/"):
        return join(".", f".{word.removeprefix(CHECKOUT)}")
    return join(folder, word)


def commands(script: str, own_folder: str = ".") -> Iterator[tuple[str, bool]]:
    """Each simple command's text, and whether it is certain to run. Parentheses come as commands of their own."""
    script = HERE_DOCUMENT.sub(rf"{UNKNOWN}\2", script.replace("\\\n", " "))
    script = OWN_FOLDER.sub(lambda _: inside(own_folder), script)
    script = PARENT_FOLDER.sub(r"\1/..", script)
    script = SAME_FOLDER.sub(lambda match: match[1].replace('"', ""), script)
    script = LOOKED_UP.sub(r"\1", script)
    script = re.sub(r"\$\(pwd\)|`pwd`", "$PWD", script).replace("$(git rev-parse --show-toplevel)", CHECKOUT)
    script = re.sub(r"^\s*(?:function )?[\w-]+ ?\(\)", "", script, flags=re.M)
    for _ in range(4):
        script = re.sub(r"\$\([^()]*\)|`[^`\n]*`", UNKNOWN, script)
    nesting, pending, follows = 0, "", ""
    for token in [*TOKEN.findall(script), "\n"]:
        if token not in ("&&", "||", ";;", ";", "|", "&", "(", ")", "\n"):
            pending += "" if token.startswith("#") else token
            continue
        words = pending.split(" ")
        while words and words[0].strip() in {*OPENERS, *CLOSERS, "then", "else", "elif", "do", "!", ""}:
            keyword = words.pop(0).strip()
            nesting = max(0, nesting + (keyword in OPENERS) - (keyword in CLOSERS))
        if command := " ".join(words).strip():
            yield command, not nesting and follows not in ("||", "|") and token not in ("|", "&")
        if token in "()":
            yield token, True
        pending, follows = "", token


def redirection(words: list[str]) -> tuple[str, str] | None:
    """The operator and the file, where a command ends in a single plain one."""
    tail = " ".join(words[len(without_redirections(words)) :])
    found = re.fullmatch(r"(>>?|<) ?([\w./-]+)", tail)
    return (found[1], found[2]) if found and not found[2].startswith("/dev/") else None


def without_redirections(words: list[str]) -> list[str]:
    end = next((i for i, word in enumerate(words) if re.match(r"[\d&]?>|<", word)), len(words))
    return words[:end]


def split_options(words: list[str] | tuple[str, ...], with_value: set[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The options that lead a command line, and all that follows them."""
    options, rest = [], list(words)
    while rest and rest[0].startswith("-"):
        word = rest.pop(0)
        if word == "--":
            break
        name, equals, value = word.partition("=")
        if not word.startswith("--") and word[:2] in with_value and word[2:] and name not in with_value:
            name, value = word[:2], word[2:]
        elif name in with_value and not equals and rest:
            value = rest.pop(0)
        options.append((name, value))
    return options, rest


def all_options(words: list[str] | tuple[str, ...], with_value: set[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The options, wherever they stand, and the other words."""
    options, others, rest = [], [], list(words)
    while rest:
        more, rest = split_options(rest, with_value)
        options += more
        others += rest[:1]
        rest = rest[1:]
    return options, others


def values(options: list[tuple[str, str]], *names: str) -> list[str]:
    return [value for name, value in options if name in names]

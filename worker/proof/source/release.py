"""One side of the bump as text: the code of the packages that moved. Nothing here is imported or run."""

import re
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from worker.install.package import Package
from worker.proof.source.names import is_shim

MAX_SOURCE_BYTES = 100 << 20
MAX_MENTIONS = 400
DEFINED = re.compile(
    rb"""^\s*(?:async def|def|class) (\w+)|^\s*(?:self\.)?(\w+) *(?::[^=\n]*$|(?::[^=\n]*)?= )|["'](\w+)["']:""", re.M
)
TEXTS = re.compile(rb"""(?s)"{3}.*?"{3}|'{3}.*?'{3}|#[^\n]*|"[^"\n]*"|'[^'\n]*'""")
STORE = re.compile(rb"\n([A-Za-z]\w*)(?::[^=\n]*)? = (?:\[\]|\{\})(?=\s)")
FUNCTION = re.compile(
    rb"^( *)(?:async )?def (?P<name>\w+)\((?s:.{0,8000}?):\r?\n(?P<body>(?:\1[ \t].*\n|\r?\n)*)", re.M
)
SIGNATURE = re.compile(rb"def \w+(\(.{0,8000}?\))\s*(?:->|:\s)", re.S)


class Function(NamedTuple):
    path: str
    name: str
    body: list[str]  # as words and signs


@lru_cache(maxsize=4)
def release_of(packages: tuple[Package, ...]) -> "Release":
    return Release(packages)


class Release:
    """A word that is not in it cannot be part of its interface."""

    def __init__(self, packages: tuple[Package, ...]) -> None:
        self._packages = packages
        self._known: dict[str, bool] = {}
        self._mentions = cache(self._find)
        self.uses = cache(self._uses)

    def __contains__(self, word: str) -> bool:
        if word not in self._known:
            self._known[word] = bool(word) and bool(_pattern(word).search(self._source))
        return self._known[word]

    @cached_property
    def files(self) -> dict[str, bytes]:
        """By path from site-packages."""
        listed = [
            (path, package.site_packages / path)
            for package in self._packages
            for path in package.paths
            if path.endswith((".py", ".pyi", ".so")) and not path.startswith("/") and ".." not in path
        ]
        files, size = {}, 0
        for path, file in sorted(listed, key=lambda pair: pair[0].endswith(".so")):
            if "/tests/" not in path and file.is_file() and size < MAX_SOURCE_BYTES:
                files[path] = file.read_bytes()
                size += len(files[path])
        return files

    @cached_property
    def stores(self) -> list[tuple[str, str]]:
        """The module and name of each public list and dict that starts empty."""
        modules = {
            path.removesuffix(".py").removesuffix("/__init__"): path for path in self.files if path.endswith(".py")
        }
        return [
            (module.replace("/", "."), name.decode())
            for module, path in modules.items()
            for name in STORE.findall(b"\n" + self.files[path])
        ]

    def quotes(self, text: str) -> bool:
        return any(f"{mark}{text}{mark}".encode(errors="replace") in self._source for mark in "\"'")

    def may_offer(self, dotted: str) -> bool:
        """False where the module that a name is taken from is gone, or does not mention it."""
        stem, _, word = dotted.replace(".", "/").rpartition("/")
        if any(path.startswith((f"{stem}/{word}/", f"{stem}/{word}.")) for path in self.files) or not stem:
            return True
        source = self._module(stem)
        is_open = b"import *" in source or b"def __getattr__" in source
        return word in self if is_open or not source else bool(_pattern(word).search(source))

    def is_setting(self, module: str, word: str) -> bool:
        """Whether that very module starts the name as a plain value, whatever else in the release is called so."""
        assignment = rb"""(?m)^%b *(:[^=\n]+=|= *(None|True|False|["'\d\[{]))""" % re.escape(word.encode())
        return bool(re.search(assignment, self._module(module.replace(".", "/"))))

    def holds(self, file: str) -> bool:
        """Whether a file of the sandbox is one of its own."""
        return file.startswith("/venv/") and file.partition("/site-packages/")[2] in self.files

    def has_line(self, line: str) -> bool:
        return line.encode() + b"\n" in self._source

    def lines_with(self, word: str) -> list[str]:
        return [self._source[start:stop].decode(errors="replace") for start, stop in self._mentions(word)]

    def definitions(self, word: str) -> list[str]:
        """The text of each function and class of this name, with the lines of its decorators."""
        texts = []
        opening = re.compile(rb"( *)(async def|def|class) %b\b" % re.escape(word.encode()))
        for start, stop in self._mentions(word):
            if header := opening.match(self._source, start, stop):
                body = re.compile(rb"(\n(%b[ \t)].*|\s*$))*" % header[1], re.M).match(self._source, stop)
                above = self._source[max(start - 400, 0) : start].rpartition(b"\n\n")[2]
                decorators = above[above.find(b"@") :] if b"@" in above else b""
                texts.append((decorators + self._source[start : body.end() if body else stop]).decode(errors="replace"))
        return texts

    def has_subclass(self, name: str) -> bool:
        return any(re.match(rf"\s*class \w+\(.*\b{re.escape(name)}\b", line) for line in self.lines_with(name))

    def constant(self, word: str) -> str:
        """The source of what it assigns to this name, if it does so in one way only."""
        assignments = (
            re.fullmatch(rf"\s*(?:\w+ = )*{re.escape(word)}\s*(?::[^=]*)?= (?:\w+ = )*(.+?)\s*(?: #.*)?", line)
            for line in self.lines_with(word)
        )
        values = {match[1] for match in assignments if match and not match[1].endswith(word)}
        return values.pop() if len(values) == 1 else ""

    def links(self, old: str, new: str) -> bool:
        """Whether it names `new` in its definition of `old`, or on one line with it, as an alias or a warning does."""
        either = f"({re.escape(old)}|{re.escape(new)})"
        # Names that are only listed together, as parameters or constants are, stand for different things.
        listing = re.compile(rf"^\s*(from |import |__all__|class |(async )?def )|\b{either}(, \w+)*, {either}\b")
        prose = [line for line in self.lines_with(old) if not listing.search(line)]
        # A class's bases are no heirs of it, and a long one mentions too much.
        bodies = [re.sub(r"(?m)^\s*class .*", "", text) for text in self.definitions(old) if "def __init__" not in text]
        return any(re.search(rf"(?<!\w){re.escape(new)}(?!\w)", text) for text in (*prose, *bodies))

    def functions_beside(self, word: str) -> list[Function]:
        """Every function of the files that define one of this name."""
        opening = f"def {word}(".encode()
        return [
            Function(path, match["name"].decode(), re.findall(r"\w+|\S", match["body"].decode(errors="replace")))
            for path, source in self.files.items()
            if path.endswith(".py") and opening in source
            for match in FUNCTION.finditer(source)
        ]

    def neighbours(self, word: str) -> set[str]:
        """The public names that are defined in the files which define this one."""
        names: set[str] = set()
        for path, source in self.files.items():
            if path.endswith(".py") and word.encode() in source:
                defined = {b"".join(groups).decode() for groups in DEFINED.findall(source)}
                names |= defined if word in defined else set()
        return {name for name in names if not name.startswith("_")} - {word}

    def parameters_beside(self, word: str) -> set[str]:
        """The parameters of each function that has one of this name."""
        names: set[str] = set()
        for start, _ in self._mentions(word):
            header = self._source.rfind(b"def ", 0, self._source.find(word.encode(), start))
            if signature := SIGNATURE.match(self._source, max(header, 0)):
                own = {name.decode() for name in re.findall(rb"(?m)(?:^|[(,])\s*(\w+)(?=\s*[:=,)])", signature[1])}
                names |= own if word in own else set()
        return names - {word}

    def tuple_places(self, field: str) -> set[int]:
        """Its index in each named tuple that has it."""
        return {fields.index(field) for fields in self._named_tuples if field in fields}

    def source_of(self, file: str) -> bytes:
        return self.files[file.partition("/site-packages/")[2]] if self.holds(file) else b""

    def _uses(self, word: str) -> bool:
        """Whether it is a name or a key in the code, and not just in prose or in a compatibility layer."""
        name = _pattern(word)
        for path, source in self.files.items() if word in self else ():
            if name.search(source) and not any(map(is_shim, path.split("/")[1:])):
                code = source if path.endswith(".so") else TEXTS.sub(_without_prose, source)
                if name.search(code):
                    return True
        return False

    def _module(self, stem: str) -> bytes:
        return self.files.get(f"{stem}.py") or self.files.get(f"{stem}/__init__.py") or b""

    def _find(self, word: str) -> list[tuple[int, int]]:
        """The span of each line of Python that holds the word, definitions first."""
        found = [match.start() for match in _pattern(word).finditer(self._source, 0, self._python_bytes)]
        found.sort(key=lambda at: not self._source.endswith((b"def ", b"class "), 0, at))
        return [(self._source.rfind(b"\n", 0, at) + 1, self._source.find(b"\n", at)) for at in found[:MAX_MENTIONS]]

    @cached_property
    def _named_tuples(self) -> list[list[str]]:
        bodies = re.findall(rb"NamedTuple\):\n((?: +.*\n|\n)+)", self._source)
        return [re.findall(r"(?m)^    (\w+):", body.decode(errors="replace")) for body in bodies]

    @cached_property
    def _source(self) -> bytes:
        return b"".join(source + b"\n" for source in self.files.values())

    @cached_property
    def _python_bytes(self) -> int:
        return sum(len(source) + 1 for path, source in self.files.items() if not path.endswith(".so"))


def _without_prose(text: re.Match[bytes]) -> bytes:
    """A string with a space in it is a sentence. One without may be a key."""
    return b"" if b" " in text[0] else text[0]


def _pattern(word: str) -> re.Pattern[bytes]:
    # The word leads the pattern, so that the search runs at the speed of a plain one.
    literal = re.escape(word.encode(errors="replace"))
    return re.compile(literal + rb"(?<!\w" + literal + rb")(?!\w)")

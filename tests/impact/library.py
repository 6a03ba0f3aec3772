"""Two releases of a made-up library, whose distribution is `acme-sdk` and whose import name is `acme`."""

from textwrap import dedent

BOTH = """
import abc
import functools
import warnings
from typing import overload

from acme.models import Image, Reply, Text


def kept(*arguments, **options):
    return arguments


class Messages:
    def send(self, text, {send}) -> Reply:
        return Reply()

    @overload
    def stream(self, text: str, {send}) -> str: ...
    @overload
    def stream(self, text: bytes, {send}) -> bytes: ...
    def stream(self, text, {send}):
        return text


class Shape(abc.ABC):
    @abc.abstractmethod
    def area(self): ...
    {shape}


class Base:
    pass


class Special(Base):
    def special(self):
        return 1


def reply():
    return Reply()


def open_client():
    def attempt():
        client = Client()
        return client

    return attempt()


def relay(text, **options):
    return Messages().send(text, **options)
"""

OLD_ONLY = """
__version__ = "1.0"
endpoint = None
LIMIT = 3
plugins = type('Placeholder', (), {'sparkle': None})()


class GoneError(Exception):
    pass


class Client:
    def __init__(self, key=None, proxies=None):
        self.messages = Messages()
        self.history = []

    def __enter__(self):
        return self

    def __exit__(self, *details):
        pass

    def ping(self):
        return True

    def close(self):
        pass


class Walker:
    def walk(self, node):
        self.before_walk(node)
        self.leave(node)
        self.label(node)
        self.obsolete(node)
        convert = getattr(self, "convert_" + node)
        return self.visit(node), convert(node, False)

    def visit(self, node): ...
    def leave(self, node): ...
    def label(self, node): ...
    def obsolete(self, node): ...
    def before_walk(self, node): ...
    def convert_link(self, node, inline): ...


class Job:
    @property
    def done(self): ...
    @property
    def hook(self) -> functools.partial: ...
    def size(self): ...
    def owner(self): ...
    def start(self): ...


class Chat:
    @classmethod
    def create(cls, **options): ...


def gone(): ...
def wait(): ...
async def hurry(): ...
async def defer(): ...
def load(): ...
def dump(): ...
def token(): return b'.'.join([])
def aging(): ...
def served(): ...
def tombstone(): ...
def pad(text, width=8): ...
def fetch(url, retries=0): ...
def decode(token, lenient=False, **options): ...
def measure(size: int): ...
def row() -> dict: ...
def block() -> Text: ...
def make() -> Special: ...
"""

NEW_ONLY = """
__version__ = "2.0"
plugins = Base()


class Client:
    def __init__(self, key=None):
        self.messages = Messages()

    def __enter__(self):
        return self

    def __exit__(self, *details):
        pass

    def close(self):
        pass


class Walker:
    def walk(self, node):
        self.before_walking(node)
        self.leave(node)
        try:
            self.label(node, short=True)
        except TypeError:
            self.label(node)
        convert = getattr(self, "convert_" + node)
        return self.visit(node, 0), convert(node, parents=())

    def visit(self, node, depth): ...
    def leave(self, node, quietly=False): ...
    def label(self, node, short=False): ...
    def before_walking(self, node): ...
    def convert_link(self, node, parents): ...


class Job:
    def done(self): ...
    def hook(self): ...
    @property
    def size(self) -> int: ...
    @property
    def owner(self): ...
    def start(self): ...


class _Removed:
    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments, **options):
        raise RuntimeError("Chat is no longer supported.")


Chat = _Removed()


def __getattr__(name):
    if name == "served":
        return kept
    if name == "LIMIT":
        raise AttributeError("`LIMIT` was removed. Use `MAXIMUM` instead.")
    raise AttributeError(f"module 'acme' has no attribute {name!r}")


class Box(abc.ABC):
    def __class_getitem__(cls, item):
        return type(cls.__name__, (cls,), {"item": item, "__init__": lambda self, content: None})

    def __init__(self): ...


class _Registry(type):
    pass


def make_base():
    return _Registry("Base", (Box,), {})


def _renamed(function):
    @functools.wraps(function)
    def wrapper(*arguments, **options):
        if "retries" in options:
            warnings.warn("retries is deprecated; pass attempts", DeprecationWarning)
            options["attempts"] = options.pop("retries")
        return function(*arguments, **options)

    return wrapper


def aging():
    warnings.warn("aging is deprecated", DeprecationWarning)


def _refuse(quietly):
    where = [str(number) for number in range(2000) if len("slow")]
    if quietly:
        raise AttributeError(where[0])
    else:
        raise RuntimeError(where[0])


def tombstone():
    _refuse(False)


@_renamed
def fetch(url, attempts=0): ...
def fresh(): ...
async def wait(): ...
def hurry(): print()
def defer() -> None: return wait()
def token() -> str: ...
def pad(text, width): ...
def decode(token, **options): ...
def measure(size: str): ...
def row() -> Reply: ...
def block() -> Text | Image: ...
def make() -> Base: ...
"""

MODELS = """
class Reply:
    {field}: str = ""

class Text:
    words = ""

class Image:
    pass
"""
CONFIGURED = """
import os

if "ACME_SETTINGS" not in os.environ:
    raise RuntimeError("Configure acme first.")

def table(): ...
"""

OLD = {
    "acme/__init__.py": BOTH.format(send="heat=0, model=None", shape="") + OLD_ONLY,
    "acme/models.py": MODELS.format(field="body"),
    "acme/legacy.py": "def helper(): ...",
    "acme/extras.py": "def clean(): ...",
    "acme/orm.py": CONFIGURED + "def column(): ...",
}
NEW = {
    "acme/__init__.py": BOTH.format(send="model=None", shape="@abc.abstractmethod\n    def edge(self): ...") + NEW_ONLY,
    "acme/models.py": MODELS.format(field="content"),
    "acme/extras.py": "raise ImportError('acme.extras is now the separate package acme-extras.')",
    "acme/orm.py": CONFIGURED,
}


def marked(source, mark):
    """The numbers of the lines that end in the comment `# MARK`."""
    lines = dedent(source).lstrip("\n").splitlines()
    return {number for number, line in enumerate(lines, 1) if line.endswith(f"# {mark}")}


def lines(findings, path, *, blocking):
    return {finding.line for finding in findings if finding.path == path and finding.blocking == blocking}

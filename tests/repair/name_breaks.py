"""Names, modules and members that moved, were renamed or were removed."""

from tests.repair.breaks import Break

TOTAL = "def total(prices):\n    return sum(prices)\n"
SLUG = """
def {}(title, gap="-"):
    words = [word.lower() for word in title.split() if word.isalnum()]
    return gap.join(words)
"""
LEDGER = "class Ledger:\n    def rows(self):\n        return [1]\n"
WARNED = """
import warnings
def {old}(value):
    warnings.warn("{advice}", DeprecationWarning, stacklevel=2)
    found = []
    found.append(value)
    return found
"""

NAMES = {
    "follows a definition that moved": Break(
        TOTAL,
        {"sums.py": TOTAL},
        "from acme import total  # adds up\n\nassert total([1]) == 1\n",
        "from acme.sums import total  # adds up\n\nassert total([1]) == 1\n",
    ),
    "prefers a public address to the private module": Break(
        {"books.py": LEDGER},
        {"__init__.py": "from acme._books import Ledger", "_books.py": LEDGER},
        "from acme.books import Ledger\n\nassert Ledger().rows()\n",
        "from acme import Ledger\n\nassert Ledger().rows()\n",
    ),
    "holds back from another thing of the same name": Break(
        "def tally(votes):\n    return len(set(votes))\n",
        {"cli.py": "def tally(*, verbose=False, quiet=True):\n    print('usage')\n    raise SystemExit\n"},
        "from acme import tally\n\nassert tally\n",
    ),
    "follows a definition that was renamed": Break(
        SLUG.format("make_slug"),
        SLUG.format("dasherize"),
        "import acme as a\n\nassert a.make_slug('A b') == 'a-b'\n",
        "import acme as a\n\nassert a.dasherize('A b') == 'a-b'\n",
    ),
    "holds back from a similar name that would pass the test": Break(
        "def check_key(key):\n    if len(key) < 3:\n        raise ValueError(key)\n    return True\n",
        "def check_keys(*anything):\n    return bool(anything)\n",
        "import acme\n\nassert acme.check_key('secret')\n",
    ),
    "follows an alias, in patches too, and leaves a field alone": Break(
        "def fetch():\n    return 1\nget = fetch\n",
        "def fetch():\n    return 1\n",
        """
        from unittest import mock

        import acme

        class Job:
            def __init__(self):
                self.get = acme.get
                assert self.get() == 2

        with mock.patch("acme.get", lambda: 2), mock.patch.object(acme, "get", lambda: 2):
            Job()
        """,
        """
        from unittest import mock

        import acme

        class Job:
            def __init__(self):
                self.get = acme.fetch
                assert self.get() == 2

        with mock.patch("acme.fetch", lambda: 2), mock.patch.object(acme, "fetch", lambda: 2):
            Job()
        """,
    ),
    "follows a re-export to the standard library": Break(
        "from urllib.parse import quote as escape_url\n",
        "",
        "from acme import escape_url\n\nassert escape_url(' ') == '%20'\n",
        "from urllib.parse import quote\n\nassert quote(' ') == '%20'\n",
    ),
    "follows an alias of a built-in": Break(
        "text_type = str\n",
        "",
        "import acme\n\nassert isinstance('', acme.text_type)\n",
        "assert isinstance('', str)\n",
    ),
    "follows constants that were assigned together": Break(
        "FINE = SMOOTH = 1\nROUGH = 0\n",
        "FINE = 1\nROUGH = 0\nWIDE = 1\n",
        "import acme\n\nassert acme.SMOOTH\n",
        "import acme\n\nassert acme.FINE\n",
    ),
    "takes the advice of a warning": Break(
        WARNED.format(old="wrap", advice="wrap is deprecated, use acme.boxes.listed instead"),
        {"boxes.py": "def listed(value):\n    return list((value,))\n"},
        "from acme import wrap\n\nassert wrap(1) == [1]\n",
        "from acme.boxes import listed\n\nassert listed(1) == [1]\n",
    ),
    "takes the advice of a skipped release": Break(
        "def pack(value):\n    found = [value]\n    return found\n",
        "def crate(item, *more):\n    return list((item, *more))\n",
        "import acme\n\nassert acme.pack(1) == [1]\n",
        "import acme\n\nassert acme.crate(1) == [1]\n",
        between=WARNED.format(old="pack", advice="pack() was renamed to crate()"),
    ),
    "takes the advice of the changelog": Break(
        "def fetch_rows(n):\n    rows = [0]\n    rows *= n\n    return rows\n",
        "def load(n):\n    return [0 for _ in range(n)]\n",
        "import acme\n\nassert acme.fetch_rows(1) == [0]\n",
        "import acme\n\nassert acme.load(1) == [0]\n",
        changelog="Removed `acme.fetch_rows`. Use `acme.load` instead.",
    ),
    "holds back from a changelog that names what the release lacks": Break(
        "def fetch_cells(n):\n    rows = [0]\n    rows *= n\n    return rows\n",
        "def load(n):\n    return [0 for _ in range(n)]\n",
        "import acme\n\nassert acme.fetch_cells(1) == [0]\n",
        changelog="Removed `acme.fetch_cells`. Use `acme.stream_cells` instead.",
    ),
    "takes the advice of the new error": Break(
        "class Reader:\n    pages = 1\n",
        """
        class Document:
            def __init__(self):
                self.pages = 1
        class Reader:
            def __init__(self):
                raise RuntimeError("Reader was removed. Use Document instead.")
        """,
        "import acme\n\nassert acme.Reader().pages\n",
        "import acme\n\nassert acme.Document().pages\n",
    ),
    "doubts advice that turns a check into a question": Break(
        """
        import warnings
        def assert_level(one, other):
            warnings.warn("assert_level is deprecated, use is_level instead")
            assert one == other
        """,
        "def is_level(one, other):\n    return not one - other\n",
        "import acme\n\nacme.assert_level(1, 1)\n",
        "import acme\n\nacme.is_level(1, 1)\n",
        doubted=True,
    ),
    "holds back from advice that is unsafe": Break(
        WARNED.format(old="read", advice="read is deprecated, use unsafe_read instead"),
        "def unsafe_read(text):\n    return [eval(text)]\n",
        "import acme\n\nassert acme.read('1')\n",
    ),
    "holds back from a compatibility layer": Break(
        "class Form:\n    def fields(self):\n        return sorted(vars(self))\n",
        {"v1.py": "class Form:\n    def fields(self):\n        return sorted(vars(self))\n"},
        "from acme import Form\n\nForm()\n",
    ),
    "builds the object that the error shows": Break(
        "def parse(text):\n    words = text.split()\n    return words\n",
        """
        class Parser:
            def __init__(self, mode):
                pass
            def run(self, source):
                return list(source)
        def parse(text):
            raise AttributeError("parse() has been removed, use\\n  p = Parser(mode='plain')\\n  p.run(...)\\ninstead")
        """,
        "import acme\n\nassert acme.parse('a') == ['a']\n",
        "import acme\n\nassert acme.Parser(mode='plain').run('a') == ['a']\n",
        doubted=True,
    ),
    "follows a module that moved": Break(
        {"colours.py": "RED = 'red'\ndef mix(): ...\n"},
        {"paint/__init__.py": "", "paint/colours.py": "RED = 'red'\ndef mix(): ...\n"},
        "from acme import colours\n\nassert colours.RED\n",
        "from acme.paint import colours\n\nassert colours.RED\n",
    ),
    "follows the names of a module that was dissolved": Break(
        {"__init__.py": "from acme.loading import Loading", "loading.py": "class Loading: ...\n"},
        "class Loading: ...\n",
        "import acme.loading\n\nacme.loading.Loading()\n",
        "import acme\n\nacme.Loading()\n",
    ),
    "follows a star import to the module that took in all of its names": Break(
        {"parts/__init__.py": "", "parts/extra.py": LEDGER},
        {"parts/__init__.py": "from acme.parts.core import *", "parts/core.py": LEDGER + TOTAL},
        "from acme.parts.extra import *  # for our users\n",
        "from acme.parts import *  # for our users\n",
    ),
    "holds back from a star import that would lose a name": Break(
        {"parts/__init__.py": "", "parts/extra.py": LEDGER + TOTAL},
        {"parts/__init__.py": LEDGER},
        "from acme.parts.extra import *\n",
    ),
    "takes a class that is gone from among those that are caught": Break(
        "class Busy(Exception):\n    code = 1\n",
        "",
        """
        from acme import Busy

        try:
            assert not isinstance(1, (str, Busy, bytes))
        except (Busy, OSError):
            pass
        """,
        "try:\n    assert not isinstance(1, (str, bytes))\nexcept OSError:\n    pass\n",
        doubted=True,
    ),
    "holds back where it is the only class, or the tuple is data": Break(
        "class Odd:\n    code = 1\n",
        "",
        "import acme\n\nassert not isinstance(1, (acme.Odd,)) and len((acme.Odd, int))\n",
    ),
    "follows a name that a library loads from a string": Break(
        {"__init__.py": "from pkgutil import resolve_name as load", "stores.py": "class Shelf:\n    size = 12\n"},
        {"__init__.py": "from pkgutil import resolve_name as load", "stores.py": "class Rack:\n    size = 12\n"},
        "import acme\n\nSTORE = 'acme.stores.Shelf'\nacme.load(STORE)\n",
        "import acme\n\nSTORE = 'acme.stores.Rack'\nacme.load(STORE)\n",
    ),
    "removes a failing import that nothing uses": Break(
        "def kept(): ...\ndef idle(): ...\n",
        "def kept(): ...\n",
        "from acme import idle, kept\n\nkept()\n",
        "from acme import kept\n\nkept()\n",
    ),
    "keeps a failing import that the module exports": Break(
        "def spare():\n    yield 1\n", "", "from acme import spare\n\n__all__ = ['spare']\n"
    ),
    "renames a method of a returned object, and no look-alike": Break(
        """
        class Font:
            def getSize(self, text):
                return len(text)
        def font():
            return Font()
        """,
        """
        class Font:
            def get_size(self, text):
                return len(text)
        def font():
            return Font()
        """,
        "import acme\n\nclass Mine:\n    getSize = len\n\nassert acme.font().getSize('a') == Mine().getSize('b')\n",
        "import acme\n\nclass Mine:\n    getSize = len\n\nassert acme.font().get_size('a') == Mine().getSize('b')\n",
    ),
    "writes the expression that a warning gives": Break(
        """
        import warnings
        class Book:
            pages = _pages = ['a']
            def page(self, pageNumber):
                warnings.warn("book.page(pageNumber) is deprecated. Use book.pages[page_number] instead.")
                return self._pages[pageNumber]
        """,
        "class Book:\n    pages = ['a']\n",
        "import acme\n\nassert acme.Book().page(1 - 1)\n",
        "import acme\n\nassert acme.Book().pages[1 - 1]\n",
    ),
    "turns a method into the function that the error names": Break(
        "class Grid:\n    def span(self, axis=0):\n        size = axis + 1\n        return size\n",
        """
        def span(grid, axis=0):
            return 1 + axis
        class Grid:
            def __getattr__(self, name):
                raise AttributeError(f"`{name}` was removed from Grid. Use acme.span(grid, ...) instead.")
        """,
        "import acme\n\nassert acme.Grid().span(axis=1) == 2\n",
        "import acme\n\nassert acme.span(acme.Grid(), axis=1) == 2\n",
    ),
    "follows an attribute that gets the same value": Break(
        "class Reply:\n    def __init__(self, raw):\n        self.body = raw.strip()\n",
        "class Reply:\n    def __init__(self, raw):\n        self.extra = raw\n        self.text = raw.strip()\n",
        "import acme\n\nassert acme.Reply('a').body\n",
        "import acme\n\nassert acme.Reply('a').text\n",
    ),
    "renames an override with the method": Break(
        "class Hook:\n    def on_start(self):\n        return 1\n    onStart = on_start\n",
        "class Hook:\n    def on_start(self):\n        return 1\n",
        """
        import acme

        class Mine(acme.Hook):
            def onStart(self):
                return super().onStart() + 1

        assert Mine().onStart() == 2
        """,
        """
        import acme

        class Mine(acme.Hook):
            def on_start(self):
                return super().on_start() + 1

        assert Mine().on_start() == 2
        """,
    ),
}

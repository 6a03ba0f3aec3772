"""Names that are gone, and that stood for a value or an expression."""

from tests.repair.breaks import Break

INLINED = {
    "inlines a text constant": Break(
        "GREETING = 'Dear'\n",
        "",
        "from acme import GREETING\n\nassert GREETING.upper()\n",
        'assert "Dear".upper()\n',
    ),
    "holds back from inlining a list that others share": Break(
        "PLUGINS = ['a']\n", "", "import acme\n\nacme.PLUGINS.append('b')\n"
    ),
    "asks the metadata for a version": Break(
        "__version__ = '1.0'\n",
        "",
        "import acme\n\nassert acme.__version__\n",
        'from importlib.metadata import version\n\nassert version("acme")\n',
    ),
    "inlines a type alias": Break(
        "from typing import Optional\nMaybeText = Optional[str]\n",
        "",
        "import acme\n\nname: acme.MaybeText = None\n",
        "import typing\n\nname: typing.Optional[str] = None\n",
    ),
    "inlines from the branch that ran": Break(
        "import sys\nif sys.version_info > (3,):\n    text_types = (str,)\nelse:\n    text_types = (bytes,)\n",
        "",
        "from acme import text_types\n\nassert isinstance('', text_types)\n",
        "assert isinstance('', (str,))\n",
    ),
    "inlines a shim that reorders its arguments": Break(
        "def join(gap, parts):\n    return gap.join(parts)\ndef glue(parts, gap=' '):\n    return join(gap, parts)\n",
        "def join(gap, parts):\n    return gap.join(parts)\n",
        "import acme\n\nassert acme.glue(['a', 'b']) == 'a b'\n",
        "import acme\n\nassert acme.join(' ', ['a', 'b']) == 'a b'\n",
    ),
    "holds back from running an argument twice": Break(
        "def square(side):\n    return side * side\n", "", "import acme\n\nassert acme.square([2].pop()) == 4\n"
    ),
    "holds back from a placeholder that the module sets again": Break(
        "registry = None\nglobals().update(registry=object())\n",
        "",
        "import acme\n\nprint(acme.registry)\n",
    ),
    "inlines a lambda": Break(
        "pairs = lambda table: iter(table.items())\n",
        "",
        "import acme\n\nassert next(acme.pairs({1: 2}))\n",
        "assert next(iter({1: 2}.items()))\n",
    ),
    "defines a value that other modules take from this one": Break(
        "text_types = (str, bytes)\n",
        "",
        "import os\nfrom acme import text_types\nimport sys\n",
        "import os\nimport sys\n\ntext_types = (str, bytes)\n",
        user="from use_acme import text_types\n\nassert isinstance('', text_types)\n",
    ),
    "defines a function that other modules take from this one": Break(
        "import math\ndef half(size):\n    return math.ceil(size / 2)\n",
        "",
        "import os\nfrom acme import half as middle\n",
        "import os\nfrom math import ceil\n\n\ndef middle(size):\n    return ceil(size / 2)\n",
        user="from use_acme import middle\n\nassert middle(3) == 2\n",
    ),
    "inlines under a guard for something else": Break(
        "def keys_of(table):\n    return sorted(table)\n",
        "",
        "from acme import keys_of\n\ntry:\n    import json\nexcept ImportError:\n    pass\nelse:\n    keys_of({})\n",
        "try:\n    import json\nexcept ImportError:\n    pass\nelse:\n    sorted({})\n",
    ),
    "inlines a shim that puts its warning together first": Break(
        """
        import warnings
        def size(text):
            message = "{} will go.".format("size")
            if __debug__:
                warnings.warn(message)
            return len(text.split())
        """,
        "",
        "import acme\n\nassert acme.size('a b') == 2\n",
        "assert len('a b'.split()) == 2\n",
    ),
    "inlines a property of a few statements": Break(
        """
        class App:
            config, debug = {"LOUD": None}, True
            @property
            def loud(self):
                chosen = self.config["LOUD"]
                if chosen is not None:
                    return chosen
                return self.debug
        """,
        'class App:\n    config, debug = {"LOUD": None}, True\n',
        "import acme\n\napp = acme.App()\nassert app.loud\n",
        "import acme\n\napp = acme.App()\nassert app.config['LOUD'] if app.config['LOUD'] is not None else app.debug\n",
    ),
    "holds back from a body whose call would run twice": Break(
        "def twice(queue):\n    item = queue.pop()\n    return item + item\n",
        "",
        "import acme\n\nqueue = [1, 1]\nassert acme.twice(queue) == 2\n",
    ),
    "inlines a method that was one expression": Break(
        "class Request:\n    headers = {}\n    def is_bot(self):\n        return self.headers.get('agent') == 'bot'\n",
        "class Request:\n    headers = {}\n",
        "import acme\n\ndef view(request):\n    return request.is_bot() + 1\n\nassert view(*[acme.Request()])\n",
        """
        import acme

        def view(request):
            return (request.headers.get('agent') == 'bot') + 1

        assert view(*[acme.Request()])
        """,
    ),
    "holds back from a method that used private state": Break(
        "class Pool:\n    _free = 1\n    def room(self):\n        return self._free\n",
        "class Pool:\n    _free = 1\n",
        "import acme\n\nassert acme.Pool().room()\n",
    ),
}

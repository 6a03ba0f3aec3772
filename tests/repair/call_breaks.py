"""Signatures, defaults and results that changed."""

from tests.repair.breaks import Break

LOADERS = "class Loader: ...\nclass SafeLoader: ...\n"

ABSTRACT_NODE = "import abc\nclass Node(abc.ABC):\n    @abc.abstractmethod\n    def walk(self): ...\n"

CALLS = {
    "renames a keyword that the body treats alike, in a dict too": Break(
        "def send(body, wait=1):\n    return body * wait\n",
        "def send(body, retries=0, patience=1):\n    return body * patience\n",
        "import acme\n\noptions = {'wait': 2}\nassert acme.send(1, **options) == acme.send(1, wait=2)\n",
        "import acme\n\noptions = {'patience': 2}\nassert acme.send(1, **options) == acme.send(1, patience=2)\n",
    ),
    "takes no other stored parameter for the one that went": Break(
        "class Cleaner:\n    def __init__(self, styles=()):\n        self.styles = styles\n",
        "class Cleaner:\n    def __init__(self, checker=None):\n        self.checker = checker\n",
        "import acme\n\nacme.Cleaner(styles=['color'])\n",
        "import acme\n\nacme.Cleaner()\n",
        doubted=True,
    ),
    "renames a keyword that the old release handed on": Break(
        """
        class Retry:
            def __init__(self, verbs=None, whitelist=None):
                if whitelist is not None:
                    verbs = whitelist
                self.verbs = verbs
        """,
        "class Retry:\n    def __init__(self, verbs=None):\n        self.verbs = verbs\n",
        "import acme\n\nassert acme.Retry(whitelist=['GET']).verbs\n",
        "import acme\n\nassert acme.Retry(verbs=['GET']).verbs\n",
    ),
    "renames a keyword as a decorator did": Break(
        """
        def renamed_keyword(old, new):
            return lambda function: lambda **given: function(**{new: given[old]})
        @renamed_keyword("cols", "subset")
        def pick(subset):
            return subset
        """,
        "def pick(subset):\n    return subset\n",
        "import acme\n\nassert acme.pick(cols=1)\n",
        "import acme\n\nassert acme.pick(subset=1)\n",
    ),
    "drops a removed keyword, with doubt, and takes no stranger for it": Break(
        "def signal(names=None):\n    return 1\n",
        "def signal(caching=False):\n    return caching + 1\n",
        "import acme\n\nassert acme.signal(names=['a'])\n",
        "import acme\n\nassert acme.signal()\n",
        doubted=True,
    ),
    "closes a dict from which the last key is dropped": Break(
        "def ring(loud=False):\n    return 1\n",
        "def ring():\n    return 1\n",
        "import acme\n\noptions = {\n    'loud': True,\n}\nassert acme.ring(**options)\n",
        "import acme\n\noptions = {}\nassert acme.ring(**options)\n",
        doubted=True,
    ),
    "drops no key from a dict that another call reads too": Break(
        "def show(indent=0):\n    return 1\n",
        "def show():\n    return 1\n",
        "import json\n\nimport acme\n\nstyle = {'indent': 2}\njson.dumps([], **style)\nacme.show(**style)\n",
    ),
    "keeps a forwarded keyword that the forwarder reads too": Break(
        "def signal(names=None):\n    return 1\n",
        "def signal():\n    return 1\n",
        "import acme\n\ndef send(**options):\n    print(options.get('names'))\n    return acme.signal(**options)\n"
        "\nassert send(names=['a'])\n",
        None,
    ),
    "does not take a keyword in another unit for the same": Break(
        "def pause(delay=0):\n    return delay >= 0\n",
        "def pause(delay_ms=0):\n    return delay_ms / 1000 > -1\n",
        "import acme\n\nassert acme.pause(delay=5)\n",
        "import acme\n\nassert acme.pause()\n",
        doubted=True,
    ),
    "names arguments that became keyword-only": Break(
        "def draw(shape, colour, size):\n    return size\n",
        "def draw(shape, *, size, colour):\n    return size\n",
        "import acme\n\nassert acme.draw('dot', 'red', 2) == 2\n",
        "import acme\n\nassert acme.draw('dot', colour='red', size=2) == 2\n",
    ),
    "counts the instance where a method is called on its class": Break(
        "class Base:\n    def bind(self, table=None, query=None, bind=None):\n        return query\n",
        "class Base:\n    def bind(self, table=None, *, query=None, bind=None):\n        return query\n",
        "from acme import Base\n\nassert Base.bind(Base(), 1, 2) == 2\n",
        "from acme import Base\n\nassert Base.bind(Base(), 1, query=2) == 2\n",
    ),
    "names an argument that is now read from the other keywords": Break(
        "def render(text, width=0):\n    return width\n",
        "def render(text, **options):\n    return options.get('width')\n",
        "import acme\n\nassert acme.render('a', 2) == 2\n",
        "import acme\n\nassert acme.render('a', width=2) == 2\n",
    ),
    "drops no argument of a function that only says that it is gone": Break(
        "def save(data, indent=0):\n    for _ in data:\n        pass\n",
        "def save(data):\n    raise AttributeError('save() has been removed.')\n",
        "import acme\n\nacme.save([], indent=2)\n",
    ),
    "holds back from naming starred arguments": Break(
        "def plot(shape, size):\n    return size\n",
        "def plot(shape, *, size):\n    return size\n",
        "import acme\n\nassert acme.plot(*['dot', 2]) == 2\n",
    ),
    "passes a positional-only argument by position": Break(
        "def clip(value, top=1):\n    return min(value, top)\n",
        "def clip(x, /, top=1):\n    return min(x, top)\n",
        "import acme\n\nassert acme.clip(top=2, value=3) == 2\n",
        "import acme\n\nassert acme.clip(3, top=2) == 2\n",
    ),
    "unpacks a list for a parameter that became starred": Break(
        "def select(columns):\n    return ','.join(columns)\n",
        "def select(*columns):\n    return ','.join(columns)\n",
        "import acme\n\nassert acme.select(['a', 'b']) == 'a,b'\n",
        "import acme\n\nassert acme.select('a', 'b') == 'a,b'\n",
    ),
    "unpacks a list as a warning advises": Break(
        """
        import warnings
        def enable(*addons):
            if isinstance(addons[0], list):
                warnings.warn("A list is deprecated. Pass them as separate arguments.")
                addons = addons[0]
            return ",".join(addons)
        """,
        "def enable(*addons):\n    return ','.join(addons)\n",
        "import acme\n\nwanted = ['a']\nassert acme.enable(wanted)\n",
        "import acme\n\nwanted = ['a']\nassert acme.enable(*wanted)\n",
    ),
    "passes a new argument that is in scope": Break(
        "def label():\n    return 'a'\n",
        "def label(context):\n    return 'a'\n",
        "import acme\n\ndef show(context):\n    return acme.label()\n\nassert show(1)\n",
        "import acme\n\ndef show(context):\n    return acme.label(context=context)\n\nassert show(1)\n",
    ),
    "invents no value for a new argument": Break(
        "def title():\n    return 'a'\n",
        "def title(context):\n    return 'a'\n",
        "import acme\n\ndef show(other):\n    return acme.title()\n\nassert show(1)\n",
    ),
    "passes the default that a parameter lost": Break(
        "def digest(text, rounds=3):\n    return rounds\n",
        "def digest(text, rounds):\n    return rounds\n",
        "import acme\n\nassert acme.digest('a') == 3\n",
        "import acme\n\nassert acme.digest('a', rounds=3) == 3\n",
    ),
    "passes the safe choice and not the old default": Break(
        LOADERS + "def load(text, Loader=Loader):\n    return text\n",
        LOADERS + "def load(text, Loader):\n    return text\n",
        "import acme\n\nassert acme.load('a')\n",
        "import acme\n\nassert acme.load('a', Loader=acme.SafeLoader)\n",
    ),
    "gives an override the new parameter": Break(
        """
        class View:
            def show(self):
                return self.render('a')
            def render(self, text):
                return text
        """,
        """
        class View:
            def show(self):
                return self.render('a', theme=1)
            def render(self, text, theme=None):
                return text
        """,
        """
        import acme

        class Loud(acme.View):
            def render(self, text):
                return super().render(text).upper()

        assert Loud().show() == 'A'
        """,
        """
        import acme

        class Loud(acme.View):
            def render(self, text, theme=None):
                return super().render(text, theme).upper()

        assert Loud().show() == 'A'
        """,
    ),
    "gives a class the placeholder that became abstract": Break(
        "class Node:\n    def walk(self, depth: int = 1):\n        raise NotImplementedError('abstract')\n",
        ABSTRACT_NODE,
        "import acme\n\nclass Leaf(acme.Node):\n    size = 1\n\nLeaf()\n",
        """
        import acme

        class Leaf(acme.Node):
            size = 1

            def walk(self, depth=1):
                raise NotImplementedError

        Leaf()
        """,
    ),
    "writes no stub for an abstract method that did real work": Break(
        "class Node:\n    def walk(self):\n        return [self]\n",
        ABSTRACT_NODE,
        "import acme\n\nclass Twig(acme.Node):\n    size = 1\n\nTwig()\n",
    ),
    "takes an unused parameter from an override": Break(
        """
        class Addon:
            def start(self):
                return self.extend(1, {})
            def extend(self, host, names): ...
        """,
        "class Addon:\n    def start(self):\n        return self.extend(1)\n    def extend(self, host): ...\n",
        """
        import acme

        class Mine(acme.Addon):
            def extend(self, host, table):
                return host

        assert Mine().start()
        """,
        """
        import acme

        class Mine(acme.Addon):
            def extend(self, host):
                return host

        assert Mine().start()
        """,
    ),
    "holds back from an override that needs the removed parameter": Break(
        """
        class Tag:
            def run(self):
                return self.convert(inline=True)
            def convert(self, inline):
                return inline
        """,
        """
        class Tag:
            def run(self):
                return self.convert(parents={1})
            def convert(self, parents):
                return 1 in parents
        """,
        """
        import acme

        class Mine(acme.Tag):
            def convert(self, inline):
                return 1 if inline else 2

        assert Mine().run() == 1
        """,
    ),
    "renames a value as the error advises": Break(
        "def every(period):\n    return period\n",
        """
        def every(period):
            if period == "M":
                raise ValueError("'M' is no longer supported, use 'ME' instead.")
            return period
        """,
        "import acme\n\nsize = 'M'\nassert acme.every('M')\n",
        "import acme\n\nsize = 'M'\nassert acme.every('ME')\n",
    ),
    "passes the keyword that the error asks for": Break(
        "def mean(cells, numbers_only=True):\n    return 1\n",
        """
        def mean(cells, numbers_only=False):
            if not numbers_only:
                raise TypeError("Cannot average text. Pass numbers_only=True.")
            return 1
        """,
        "import acme\n\nassert acme.mean(['a'])\n",
        "import acme\n\nassert acme.mean(['a'], numbers_only=True)\n",
    ),
    "restores a default that changed": Break(
        "def visit(address, follow=True):\n    return 200 if follow else 302\n",
        "def visit(address, follow=False):\n    return 200 if follow else 302\n",
        "import acme\n\nstatus = acme.visit('/')\nassert status == 200\n",
        "import acme\n\nstatus = acme.visit('/', follow=True)\nassert status == 200\n",
    ),
    "holds back from a default that changed for safety": Break(
        "def thaw(data, allow_pickle=True):\n    return 1\n",
        """
        def thaw(data, allow_pickle=False):
            if not allow_pickle:
                raise ValueError("Refused. Pass allow_pickle=True.")
            return 1
        """,
        "import acme\n\nassert acme.thaw(b'')\n",
    ),
    "holds back from placing an argument that comes in a dict": Break(
        "def trim(value):\n    return value\n",
        "def trim(value, /):\n    return value\n",
        "import acme, json\n\nassert acme.trim(**json.loads('{\"value\": 3}'))\n",
    ),
    "takes from a callback what it is no longer given": Break(
        "def notify(hook):\n    return hook(1, 2)\n",
        "def notify(hook):\n    return hook(1)\n",
        "import acme\n\ndef on_row(row, context):\n    return row\n\nassert acme.notify(on_row)\n",
        "import acme\n\ndef on_row(row):\n    return row\n\nassert acme.notify(on_row)\n",
    ),
    "holds back from a callback that needs it": Break(
        "def inform(hook):\n    return hook(1, 2)\n",
        "def inform(hook):\n    return hook(1)\n",
        "import acme\n\ndef on_cell(cell, sheet):\n    return sheet\n\nassert acme.inform(on_cell)\n",
    ),
    "lets a callback accept a new keyword": Break(
        "def finish(hook):\n    return hook(1)\n",
        "def finish(hook):\n    return hook(1, many=False)\n",
        "import acme\n\ndef on_done(row):\n    return row\n\nassert acme.finish(on_done)\n",
        "import acme\n\ndef on_done(row, *, many=None):\n    return row\n\nassert acme.finish(on_done)\n",
        doubted=True,
    ),
    "turns a switch into the setting that a warning gives": Break(
        """
        import warnings
        def expand(text, use_short=False, style="long"):
            if use_short:
                warnings.warn("The parameter 'use_short' is deprecated. Use style='short' instead.")
            return text
        """,
        "def expand(text, style='long'):\n    return text\n",
        "import acme\n\nassert acme.expand('a', use_short=True)\n",
        "import acme\n\nassert acme.expand('a', style='short')\n",
    ),
}

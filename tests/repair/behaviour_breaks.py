"""Calls that still fit, but give, raise or say something else."""

from tests.repair.breaks import Break

PLAIN_ROW = "class Row:\n    def __init__(self):\n        self.name = 'a'\n"
ERRORS = "class Missing(Exception): ...\nclass Invalid(ValueError): ...\n"
FETCH = ERRORS + "def fetch(key):\n    if not key:\n        raise {}(key)\n    raise {}(key)\n"
CHECK = ERRORS + "def check(rule):\n    try:\n        rule()\n    except {}:\n        return False\n"
RAISING_RULE = "import acme\n\ndef rule():\n    raise {}('no')\n\nassert acme.check(rule) is False\n"
CATCHING = "import acme\n\ntry:\n    acme.fetch('a')\nexcept {}:\n    pass\n"
SAYS = "def say(*_):\n    return {!r}\n"

BEHAVIOUR = {
    "drops the decoding of what is now text": Break(
        "def token():\n    return b'a'\n",
        "def token():\n    return 'a'\n",
        "import acme\n\nassert acme.token().decode('ascii') == b'a'.decode()\n",
        "import acme\n\nassert acme.token() == b'a'.decode()\n",
    ),
    "reads a method that became a property": Break(
        "class Task:\n    def done(self):\n        return True\n",
        "class Task:\n    @property\n    def done(self):\n        return True\n",
        "import acme\n\nassert acme.Task().done()\n",
        "import acme\n\nassert acme.Task().done\n",
    ),
    "holds back from a property where the method took an argument": Break(
        "class Job:\n    def ended(self, wait):\n        return wait\n",
        "class Job:\n    @property\n    def ended(self):\n        return True\n",
        "import acme\n\nassert acme.Job().ended(5)\n",
    ),
    "holds back from calling a former property that now needs an argument": Break(
        "class Dial:\n    @property\n    def hour(self):\n        return 1\n",
        "class Dial:\n    def hour(self, zone):\n        return 1\n",
        "import acme\n\nassert acme.Dial().hour + 1\n",
    ),
    "holds back from dropping the decoding of what is no text": Break(
        "def ticket():\n    return b'a'\n",
        "def ticket():\n    return ['a']\n",
        "import acme\n\nassert acme.ticket().decode()\n",
    ),
    "calls a property that became a method": Break(
        "class Clock:\n    @property\n    def stamp(self):\n        return 1\ndef now():\n    return Clock()\n",
        "class Clock:\n    def stamp(self):\n        return 1\ndef now():\n    return Clock()\n",
        "import acme\n\nassert acme.now().stamp + 1\n",
        "import acme\n\nassert acme.now().stamp() + 1\n",
    ),
    "calls a former property where the error does not say so": Break(
        "class Door:\n    @property\n    def locked(self):\n        return False\n",
        "class Door:\n    def locked(self):\n        return False\n",
        "import acme\n\nassert not acme.Door().locked\n",
        "import acme\n\nassert not acme.Door().locked()\n",
    ),
    "reads a dict that became an object": Break(
        "def first():\n    return {'name': 'a'}\n",
        PLAIN_ROW + "def first():\n    return Row()\n",
        "import acme\n\nassert acme.first()['name'] == {'name': 'a'}['name']\n",
        "import acme\n\nassert acme.first().name == {'name': 'a'}['name']\n",
    ),
    "holds back where the object lacks the field": Break(
        "def last():\n    return {'label': 'a'}\n",
        PLAIN_ROW.replace("Row", "Line") + "def last():\n    return Line()\n",
        "import acme\n\nassert acme.last()['label']\n",
    ),
    "iterates over the member that a warning named": Break(
        """
        import warnings
        class Shapes:
            parts = [1]
            def __iter__(self):
                warnings.warn("Iteration is deprecated. Use the `parts` property instead.")
                return iter(self.parts)
        """,
        "class Shapes:\n    parts = [1]\n",
        "import acme\n\nassert [each for each in acme.Shapes()]\n",
        "import acme\n\nassert [each for each in acme.Shapes().parts]\n",
    ),
    "uses get where a missing key gave None": Break(
        """
        import warnings
        class Headers(dict):
            def __getitem__(self, key):
                warnings.warn("Returning None for a missing key is deprecated.")
        """,
        "class Headers(dict):\n    def __getitem__(self, key):\n        raise KeyError(key)\n",
        "import acme\n\nauthor = acme.Headers()['author']\n",
        "import acme\n\nauthor = acme.Headers().get('author')\n",
    ),
    "holds back from get where the key used to be there": Break(
        "class Fields(dict):\n    def __getitem__(self, key):\n        return 'someone'\n",
        "class Fields(dict):\n    def __getitem__(self, key):\n        raise KeyError(key)\n",
        "import acme\n\nauthor = acme.Fields()['author']\n",
    ),
    "makes a list of what became an iterator, where it is made": Break(
        "def rows():\n    return [1]\n",
        "def rows():\n    yield 1\n",
        "import acme\n\nrows = acme.rows()\nassert len(rows) and rows[0]\n",
        "import acme\n\nrows = list(acme.rows())\nassert len(rows) and rows[0]\n",
    ),
    "holds back from changing a copy of the library's own list": Break(
        "hooks = []\n",
        "hooks = ()\n",
        "import acme\n\nacme.hooks.append(print)\n",
    ),
    "makes a string of what became a path": Break(
        "def home():\n    return '/a'\n",
        "import pathlib\ndef home():\n    return pathlib.Path('/a')\n",
        "import acme\n\nassert acme.home().endswith('a')\n",
        "import acme\n\nassert str(acme.home()).endswith('a')\n",
    ),
    "passes over the further items of a tuple": Break(
        "def choices():\n    return [(1, 'a')]\n",
        "def choices():\n    return [(1, 'a', {})]\n",
        "import acme\n\nfor key, label in acme.choices():\n    assert label == 'a'\n",
        "import acme\n\nfor key, label, *_ in acme.choices():\n    assert label == 'a'\n",
        doubted=True,
    ),
    "holds back from unpacking less of a text that grew": Break(
        "def name():\n    return 'a b'\n",
        "def name():\n    return 'a b c'\n",
        "import acme\n\nfirst, last = str(acme.name()).split()\n",
    ),
    "also catches what the function now raises": Break(
        FETCH.format("OSError", "KeyError"),
        FETCH.format("OSError", "Missing"),
        CATCHING.format("KeyError"),
        CATCHING.format("(KeyError, acme.Missing)"),
        doubted=True,
    ),
    "holds back from catching a new error beside the old one": Break(
        FETCH.format("OSError", "KeyError"),
        FETCH.format("KeyError", "Missing"),
        CATCHING.format("KeyError"),
    ),
    "raises what the library now catches": Break(
        CHECK.format("ValueError"),
        CHECK.format("Invalid"),
        RAISING_RULE.format("ValueError"),
        RAISING_RULE.format("acme.Invalid"),
    ),
    "holds back where the library now catches one of several": Break(
        CHECK.format("ValueError"),
        CHECK.format("(Invalid, Missing)"),
        RAISING_RULE.format("ValueError"),
    ),
    "updates an expected text whose spacing changed, and not the input": Break(
        SAYS.format('{"a": 1}'),
        SAYS.format('{"a":1}'),
        """import acme\n\nassert acme.say('{"a": 1}') == '{"a": 1}'\n""",
        """import acme\n\nassert acme.say('{"a": 1}') == '{"a":1}'\n""",
        doubted=True,
        is_test=True,
    ),
    "updates an expected message whose quotes and capital changed": Break(
        SAYS.format('Error: no such option "-x".'),
        SAYS.format("Error: No such option '-x'."),
        """import acme\n\nexpected = 'no such option "-x"'\nassert expected in acme.say()\n""",
        """import acme\n\nexpected = "No such option '-x'"\nassert expected in acme.say()\n""",
        doubted=True,
        is_test=True,
    ),
    "holds back from an expected text that is written in parts": Break(
        SAYS.format("one, two"),
        SAYS.format("one,two"),
        "import acme\n\nassert acme.say() == 'one, ' 'two'\n",
        is_test=True,
    ),
    "holds back from an expected text whose words changed": Break(
        SAYS.format("Total: 1 0 units"),
        SAYS.format("Total: 10 units"),
        "import acme\n\nassert acme.say() == 'Total: 1 0 units'\n",
        is_test=True,
    ),
}

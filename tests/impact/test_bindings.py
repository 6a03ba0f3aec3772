"""The resolver, set against Python itself on generated programs."""

import ast
import itertools
import math

from hypothesis import given, settings
from hypothesis import strategies as st

from worker.impact.source.flow import Flow
from worker.impact.source.project import Project

VARIABLES = st.sampled_from("abc")
VALUES = VARIABLES | st.sampled_from(["math.sin", "math.cos", "math.tan"])
SIMPLE = st.builds("{} = {}".format, VARIABLES, VALUES) | st.builds("see({})".format, VARIABLES)


def indented(statements):
    return "\n".join(f"    {line}" for statement in statements for line in statement.split("\n"))


def compound(inner):
    block = st.lists(inner, min_size=1, max_size=3).map(indented)
    return st.builds("if choose():\n{}\nelse:\n{}".format, block, block) | st.builds("if choose():\n{}".format, block)


class OneFile:
    paths = ("app.py",)

    def __init__(self, source):
        self.source = source

    def read(self, path):
        return self.source.encode()

    def __contains__(self, path):
        return path in self.paths


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.recursive(SIMPLE, compound, max_leaves=5), min_size=1, max_size=6))
def test_every_value_that_a_variable_really_holds_is_foreseen(statements):
    body = indented(["a = b = c = math.exp", *statements, "see(a)"])
    source = f"import math\ndef run():\n{body}\n"
    numbered = "\n".join(line.replace("see(", f"see({n}, ") for n, line in enumerate(source.split("\n"), 1))
    flow = Flow(Project(OneFile(numbered)), ["app.py"])
    (module,) = flow.modules
    foreseen = {call.lineno: flow.qualified(module, call.args[1]) for call in module.nodes(ast.Call) if call.args}
    seen = []
    for choices in itertools.product([True, False], repeat=4):
        scope = {"see": lambda *pair: seen.append(pair), "choose": itertools.cycle(choices).__next__}
        exec(f"{numbered}run()", scope)
    assert seen
    assert all(f"{math.__name__}.{value.__name__}" in foreseen[line] for line, value in seen)

"""Updates a text that a test expects, where only its spacing, its quotes or its first capital changed."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from worker.impact.source.modules import last_name, string
from worker.impact.source.values import Located
from worker.proof.roles import is_test_file
from worker.repair.derived.editing import edited, with_text
from worker.repair.derived.scene import Fix, Reach, Scene, own_frame
from worker.syntax import parse_expression
from worker.testing.results import Frame

CAUSE = "expected texts"
SUMMARY = "Updated texts that tests expect, where only the spacing, the quotes or the first capital changed."
DOUBT = "Whoever else reads this output sees the same change."
STRING = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\"""")
ADDED_IN_DIFF = re.compile(r"^\s*\+ (.*)", re.MULTILINE)
QUOTES = "'\"`"
MIN_WORDS = 2
MIN_WORDS_OF_A_SENTENCE = 3


def fixes(scene: Scene) -> Iterator[Fix]:
    # After a doubted edit the change may be our own doing, and the test is what shows that.
    if scene.reach < Reach.LAST_RESORT or any(each.doubt and each.cause != CAUSE for each in scene.situation.kept):
        return
    edits = {}
    for failure in scene.failures:
        frame = own_frame(failure)
        if failure.kind == "AssertionError" and frame and is_test_file(frame.path):
            shown = _texts_in(failure.message)
            for place in _expected(scene, frame):
                if text := restyled(string(place.node) or "", shown):
                    edits[place] = with_text(text)
    edit = partial(edited, scene.tree, edits.items())
    yield Fix(CAUSE, scene.situation.job.bumps[0].name, SUMMARY, edit, DOUBT, reach=Reach.LAST_RESORT)


def restyled(expected: str, shown: list[str]) -> str | None:
    """The expected text as one of those shown has it, if it is there in just one other style."""
    words = re.findall(r"\w+", expected)
    if len(words) < MIN_WORDS:
        return None
    # A space may come or go beside punctuation, but words are neither joined nor split.
    tokens = re.findall(r"\w+|(?<=\w)\s+(?=\w)|\S", expected)
    parts = [f"[{QUOTES}]" if each in QUOTES else r"\s" if each.isspace() else re.escape(each) for each in tokens]
    if len(words) >= MIN_WORDS_OF_A_SENTENCE and parts[0][0].isalpha():
        parts[0] = f"(?i:{parts[0][0]}){parts[0][1:]}"
    pattern = re.compile(r"\s*".join(parts))
    found = {each for text in shown for each in pattern.findall(text)} - {expected.strip()}
    return expected.replace(expected.strip(), found.pop()) if len(found) == 1 else None


def _texts_in(message: str) -> list[str]:
    found = ADDED_IN_DIFF.findall(message)
    for written in STRING.findall(message):
        with suppress(SyntaxError, ValueError):
            found.append(ast.literal_eval(parse_expression(written)))
    return found


def _expected(scene: Scene, frame: Frame) -> Iterator[Located]:
    """The strings that an assertion on this line compares with, and none that the test passes to the code."""
    for module, node in scene.nodes_at(frame, ast.Assert, ast.Call):
        match node:
            case ast.Assert(test=ast.Compare(left=left, ops=[ast.Eq() | ast.In()], comparators=[right])):
                operands = [left, right]
            case ast.Call() if re.fullmatch(r"assert(\w*Equal|In)", last_name(node)) and "Not" not in last_name(node):
                operands = node.args[:2]
            case ast.Call() if last_name(node) == "raises":
                operands = [each.value for each in node.keywords if each.arg == "match"]
            case _:
                continue
        for operand in operands:
            yield from _strings_of(Located(module, operand))


def _strings_of(place: Located) -> Iterator[Located]:
    module, node = place
    match node:
        case ast.Constant(value=str()):
            yield place
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Dict(values=items):
            yield from (each for item in items for each in _strings_of(Located(module, item)))
        case ast.Name() if len(bindings := module.bindings(node)) == 1:
            reads = [each for each in module.nodes(ast.Name) if each.id == node.id and isinstance(each.ctx, ast.Load)]
            is_only_read = [each for each in reads if module.bindings(each) == bindings] == [node]
            if is_only_read and isinstance(statement := module.parents[bindings[0]], ast.Assign):
                yield from _strings_of(Located(module, statement.value))

"""What the repository asked of its libraries before anyone edited it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from worker.impact.libraries import Libraries
from worker.impact.memory import Memory, visible
from worker.impact.parsing import project_of
from worker.impact.probe import Problem
from worker.impact.selection import Selection
from worker.impact.source.flow import Flow
from worker.impact.source.modules import spelling
from worker.impact.source.uses import Question, Use, Uses
from worker.impact.source.values import Ref, refs
from worker.trees import Tree

TEST_CODE = re.compile(r"(^|/)(tests?/|test_|conftest\.py$)")


class Baseline:
    """`uses` are the scanned tree's, which is the base itself until something is edited."""

    def __init__(self, libraries: Libraries, uses: list[Use], memory: Memory) -> None:
        self._libraries = libraries
        self._uses = uses
        self._memory = memory

    def lacks(self, question: Question, problem: Problem) -> bool:
        """Whether an edit brought in what is wrong, even by changing only where a value comes from."""
        if not self._libraries.edited:
            return False
        if problem.kind == "arguments":
            return question.label not in self._facts
        return _named(question.ref, problem.keyword if problem.kind == "keyword" else "") not in self._facts

    def lacks_line(self, use: Use) -> bool:
        return use.module.path in self._libraries.edited and is_new_line(use, self._libraries.old.tree)

    def supplies(self, use: Use, ref: Ref) -> bool:
        """Whether the repository itself sets the attribute in time. What a test sets does nothing for other code."""
        for store in self._stores.get(ref.steps[-1:], ()):
            scope = store.module.scope(store.node)
            is_beside = scope is use.module.scope(use.node)
            if ref not in store.values and not (is_beside and spelling(store.node) == spelling(use.node) != ""):
                continue
            if store.module.path == use.module.path:
                if not is_beside or store.module.position(store.node)[0] < use.module.position(use.node)[0]:
                    return True
            elif ref.dotted and scope is store.module.tree and (_is_test(use) or not _is_test(store)):
                return True
        return False

    @cached_property
    def _facts(self) -> set[str]:
        """They hold for every edit, so the base is followed once."""
        libraries = self._libraries
        key = "base", visible(libraries.old), libraries.new.setting
        return set(self._memory.value(key, lambda: sorted(_facts_of(self._base_uses()))))

    def _base_uses(self) -> Iterable[Use]:
        old = self._libraries.old
        libraries = Libraries(old, self._libraries.new.with_tree(old.tree))
        paths = Selection(old, libraries).affected
        return Uses(Flow(project_of(old, libraries, paths), paths), libraries.tops)

    @cached_property
    def _stores(self) -> dict[tuple[str, ...], list[Use]]:
        """By the name that they set. Only those that the base has too, so that no patch can put a name back."""
        stores = defaultdict(list)
        for use in self._uses:
            for ref in refs(use.values) if use.form == "store" else ():
                if not self._libraries.edited or _stored(use, ref) in self._facts:
                    stores[ref.steps[-1:]].append(use)
        return stores


def is_new_line(use: Use, before: Tree) -> bool:
    """Whether the file had no line of this text."""
    module = use.module
    line = module.source.splitlines()[module.position(use.node)[0] - 1].strip()
    return module.path not in before or line not in map(bytes.strip, before.read(module.path).splitlines())


def _facts_of(uses: Iterable[Use]) -> set[str]:
    facts = set()
    for use in uses:
        for question in use.questions:
            keywords = question.call.keywords if question.call else ()
            facts |= {question.label, *(_named(question.ref, keyword) for keyword in ("", *keywords))}
            if use.form == "store":
                facts.add(_stored(use, question.ref))
    return facts


def _named(ref: Ref, keyword: str) -> str:
    return f"{Question(ref).label} with {keyword}"


def _stored(use: Use, ref: Ref) -> str:
    return f"{Question(ref).label} set in {use.module.path}"


def _is_test(use: Use) -> bool:
    return bool(TEST_CODE.search(use.module.path))

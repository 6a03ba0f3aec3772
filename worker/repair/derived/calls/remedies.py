"""An edit of one call, and how many such become one proposal."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import libcst as cst

from worker.impact.source.values import Located
from worker.repair.derived.calls.faulty import Call
from worker.repair.derived.editing import Change, edited
from worker.repair.derived.scene import Fix, Reach, Scene
from worker.repair.rewrite import Rewriter, add_keyword


@dataclass(frozen=True)
class Remedy:
    """For one call. Calls with the same topic and summary are repaired together."""

    topic: str
    summary: str
    change: Change
    doubt: str = ""
    reach: Reach = Reach.INSTALLED


def grouped(scene: Scene, calls: list[Call], *rules: Callable[[Scene, Call], Iterator[Remedy]]) -> Iterator[Fix]:
    groups: dict[tuple[str, str], dict[Located, tuple[Call, Remedy]]] = defaultdict(dict)
    for call in calls:
        for remedy in (remedy for rule in rules for remedy in rule(scene, call)):
            groups[remedy.topic and f"{call.new.name}({remedy.topic})", remedy.summary][call.place] = call, remedy
    for (cause, summary), group in groups.items():
        (call, remedy), *_ = pairs = list(group.values())
        edit = partial(edited, scene.tree, [(each.place, its.change) for each, its in pairs])
        optional = all(each.faults and each.optional for each, _ in pairs)
        yield Fix(cause, call.package, summary, edit, remedy.doubt, optional, remedy.reach)


def passing(name: str, code: str, *, is_address: bool = False) -> Change:
    def change(rewriter: Rewriter, original: cst.Call, updated: cst.Call) -> cst.Call:
        value = rewriter.refer(code, original.func) if is_address else cst.parse_expression(code)
        return add_keyword(updated, name, value)

    return change

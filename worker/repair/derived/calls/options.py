"""Repairs calls whose arguments still fit, but mean something else: a value was renamed, or a default changed."""

import ast
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from worker.impact.source.flow import Flow
from worker.impact.source.modules import string
from worker.impact.source.uses import Uses
from worker.impact.source.values import Located, refs
from worker.repair.derived.calls.faulty import Call, described, faulty_calls
from worker.repair.derived.calls.remedies import Remedy, grouped, passing
from worker.repair.derived.editing import edited, with_text
from worker.repair.derived.evidence.advice import RETIRED, advised_keywords, advised_values
from worker.repair.derived.scene import Fix, Reach, Scene

MAX_DEFAULTS_TRIED = 6
GUARDS = re.compile(r"(?i)secur|safe|trust|verif|pickle|arbitrary code|malicious|escap|saniti|strict|valid|entities")


def fixes(scene: Scene) -> Iterator[Fix]:
    yield from _renamed_values(scene)
    failing = [call for call in faulty_calls(scene) if call.is_direct and not call.optional]
    yield from grouped(scene, failing, _as_advised)
    if scene.reach == Reach.LAST_RESORT and scene.situation.lost:
        yield from islice(grouped(scene, _all_calls(scene), _with_old_default), MAX_DEFAULTS_TRIED)


def _renamed_values(scene: Scene) -> Iterator[Fix]:
    places: dict[tuple[str, str, str], set[Located]] = {}
    for fault in (fault for fault in scene.faults if fault.blocking and fault.package):
        calls = scene.nodes_at(fault, ast.Call)
        texts = [Located(module, each) for module, call in calls for each in ast.walk(call) if string(each)]
        said = [text for text in (fault.error, *scene.warnings) if RETIRED.search(text) or "id you mean" in text]
        for before, after in (pair for text in said for pair in advised_values(text)):
            if re.search(rf"(?<!\w){re.escape(before)}(?!\w)", fault.error) and re.fullmatch(r"[\w .:/+-]+", after):
                places.setdefault((fault.package, before, after), set()).update(
                    each for each in texts if string(each.node) == before
                )
    for (package, before, after), found in places.items():
        summary = f"Replaced the value `{before}` with `{after}`, as the library advises."
        yield Fix(
            repr(before), package, summary, partial(edited, scene.tree, [(each, with_text(after)) for each in found])
        )


def _as_advised(scene: Scene, call: Call) -> Iterator[Remedy]:
    """The error, or a warning on this line before the bump, says which keyword keeps the old behaviour."""
    lines = range(call.node.lineno, (call.node.end_lineno or 0) + 1)
    earlier = scene.situation.job.suite.before.warnings
    said = [each.message for each in earlier if each.frame.path == call.place.module.path and each.frame.line in lines]
    for text in (*(fault.error for fault in call.faults if fault.package), *said):
        for name, value in advised_keywords(text):
            is_default = call.new.parameter(name).default == value.replace('"', "'")
            if (
                name in call.new.keywords
                and not call.is_given(name)
                and not is_default
                and not _guards(call, name, text)
            ):
                summary = f"Passed `{name}={value}` to `{call.new.name}`, as the library advises."
                is_old = call.old.parameter(name).default == value.replace('"', "'")
                doubt = "" if is_old else f"`{name}={value}` may not be what the call did before."
                yield Remedy(name, summary, passing(name, value), doubt)


def _all_calls(scene: Scene) -> list[Call]:
    """A changed default fails a test far from the call. Calls on a failing line come first."""
    uses = [use for use in Uses(Flow(scene.flow.project, scene.paths)) if isinstance(use.node, ast.Call)]
    named = [(Located(use.module, use.node), ref.spelled) for use in uses for ref in refs(use.values)]
    named = [(place, name) for place, name in named if scene.package_of(name)]
    scene.ask_both(each for _, name in named for each in scene.former_names(name))
    others = (described(scene, place, name) for place, name in named if scene.old[name])
    return [*(call for call in faulty_calls(scene) if call.is_direct), *filter(None, others)]


def _with_old_default(scene: Scene, call: Call) -> Iterator[Remedy]:
    """With no topic each is tried alone, so that only one which mends a test is kept."""
    for parameter in call.new.parameters or () if call.is_complete else ():
        name, before = parameter.name, call.old.parameter(parameter.name).default
        # None and sentinels on either side leave the choice to the body, which tells us nothing.
        has_changed = before != parameter.default and {before, parameter.default}.isdisjoint({"", "None"})
        if has_changed and parameter.by_keyword and not call.is_given(name) and not _guards(call, name):
            summary = f"Passed `{name}={before}` to `{call.new.name}`, which was its default in the old release."
            yield Remedy("", summary, passing(name, before), reach=Reach.LAST_RESORT)


def _guards(call: Call, parameter: str, said: str = "") -> bool:
    """A default that was changed for safety's sake is not ours to change back."""
    documented = re.search(rf"(?s)\b{parameter}\b.{{0,300}}", call.new.doc)
    about = re.sub(r"(?i)\binvalid", "", f"{parameter} {said} {documented[0] if documented else ''}")
    return bool(GUARDS.search(about))

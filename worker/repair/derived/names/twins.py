"""Looks for the same definition in the new release, in another module or under another name."""

import ast
import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from worker.repair.derived.evidence.advice import likeness, plain
from worker.repair.derived.evidence.definitions import definition_of, fingerprint
from worker.repair.derived.evidence.witness import Description
from worker.repair.derived.names.gone import Gone, prefixes
from worker.repair.derived.scene import Scene

MAX_HOMES = 8
MAX_NEWCOMERS = 40
MAX_COMPARED_WORDS = 1500
SAME = 0.9  # enough alone
ALIKE = 0.55  # enough where the name agrees too
CLEAR_LEAD = 0.05


def homes_of(scene: Scene, package: str, name: str) -> list[str]:
    """Where the new release, or a package that came with it, may define a name."""
    arrivals = sorted(scene.install.packages.keys() - scene.old.install.packages.keys())
    pattern = rf"^ {{0,4}}(?:class|def|async def) {name}\b(?!\((?:self|cls)\b)|^{name} *[:=]"
    modules = [each for owner in (package, *arrivals) for each in scene.new.modules_with(owner, pattern, name)]
    modules = sorted(modules, key=lambda module: module.count("."))[:MAX_HOMES]
    outer = [prefix for module in modules for prefix in prefixes(module)]
    return [f"{module}.{name}" for module in dict.fromkeys([*scene.install.import_names(package)[:3], *outer])]


def leads(scene: Scene, gone: Gone) -> list[str]:
    """Names worth comparing with the old definition."""
    owner = gone.new_owner
    newcomers = set(owner.members) - set(gone.old_owner.members)
    near = sorted(newcomers, key=lambda member: (-likeness(member, gone.last), member))[:MAX_NEWCOMERS]
    near += [member for member in owner.members if plain(member) == plain(gone.last) and member != gone.last]
    found = [f"{owner.name}.{member}" for member in near]
    if gone.is_member:
        return found
    if gone.old.kind == "module":
        return [*found, gone.last, *scene.new.modules_named(gone.package, gone.last)]
    outward = [f"{prefix}.{gone.last}" for prefix in reversed(prefixes(gone.name)[:-2])]
    return [*outward, *homes_of(scene, gone.package, gone.last), *found, *_with_same_text(scene, gone)]


def twins(scene: Scene, gone: Gone) -> list[Description]:
    """The best first. Of several that are merely alike under other names, none is evidence."""
    named, others = [], []
    for new in filter(None, scene.new.ask(dict.fromkeys(leads(scene, gone)))):
        if new.name != gone.name and (score := resemblance(gone.old, new)) >= ALIKE:
            if plain(new.last) == plain(gone.last):
                named.append((score, new))
            elif score >= SAME or (score + likeness(new.last, gone.last)) / 2 >= 0.75:
                others.append((score, new))
    named.sort(key=lambda pair: -pair[0])
    others.sort(key=lambda pair: -pair[0])
    if others:
        best_score, best = others[0]
        if all(new.source == best.source or score < best_score - CLEAR_LEAD for score, new in others):
            named.append(others[0])
    return [new for _, new in named]


def attribute_twin(gone: Gone) -> str | None:
    """For an attribute of instances: a new one that the class gives the same value, or that differs in case alone."""
    old, new = _assigned(gone.old_owner), _assigned(gone.new_owner)
    newcomers = [each for each in gone.new_owner.members if each not in gone.old_owner.members]
    found = [each for each in newcomers if plain(each) == plain(gone.last)]
    if not found and re.search(r"[a-z]", re.sub(r"None|True|False", "", old.get(gone.last, ""))):
        value = old[gone.last]
        found = [each for each in newcomers if new.get(each) in (value, value.replace(gone.last, each))]
    return found[0] if len(found) == 1 else None


def resemblance(old: Description, new: Description) -> float:
    """From 0 to 1, by code, documentation, parameters or members: whichever agrees best."""
    if old.kind != new.kind:
        return 0
    if old.kind == "value":
        if old.literal or new.literal:
            is_telling = len(old.literal) > 6
            return 0 if old.literal != new.literal else 0.8 if is_telling else ALIKE
        return _ratio(old.source.partition("=")[2], new.source.partition("=")[2])
    scores = [_ratio(_code(old), _code(new))]
    is_own_doc = not old.source or old.doc.strip() in old.source  # and not inherited
    if len(old.doc) > 30 and is_own_doc:
        scores.append(_ratio(old.doc, new.doc))
    names = [[plain(each.name) for each in side.parameters or () if "VAR" not in each.kind] for side in (old, new)]
    if names[0] and names[0] == names[1][: len(names[0])]:
        scores.append(0.6)
    if old.kind == "module":
        wanted = {member for member in old.members if not member.startswith("_")}
        scores.append(len(wanted.intersection(new.members)) / max(len(wanted), 1) * 0.85)
    if old.kind == "class" and _last_names(old.bases) == _last_names(new.bases) and len(old.bases) > 2:
        scores.append(0.6)
    if not _code(old) and not _code(new) and names[0] == names[1]:
        scores.append(ALIKE)
    return max(scores)


def _last_names(names: list[str]) -> list[str]:
    return [name.rpartition(".")[2] for name in names]


def _code(description: Description) -> str:
    node = definition_of(description)
    return fingerprint(node) if node else ""


def _ratio(one: str, other: str) -> float:
    words = [re.findall(r"\w+|[^\w\s(),:]", text)[:MAX_COMPARED_WORDS] for text in (one, other)]
    return SequenceMatcher(None, words[0], words[1]).ratio() if all(words) else 0


def _with_same_text(scene: Scene, gone: Gone) -> Iterator[str]:
    """Definitions anywhere in the release that hold the old one's longest line."""
    body = [line.strip() for line in gone.old.source.split("\n")[1:] if gone.last not in line]
    if len(needle := max(body, key=len, default="")) < 20:
        return
    for module, text in list(scene.new.modules_with(gone.package, "", needle).items())[:MAX_HOMES]:
        tops = re.findall(r"^(?:class|def|async def) (\w+)", text[: text.index(needle)], re.MULTILINE)
        yield from (f"{module}.{name}" for name in tops[-1:])


def _assigned(owner: Description) -> dict[str, str]:
    statements = [
        node for node in ast.walk(definition_of(owner) or ast.Pass()) if isinstance(node, ast.Assign | ast.AnnAssign)
    ]
    return {
        target.attr: ast.unparse(node.value)
        for node in reversed(statements)
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
        if isinstance(target, ast.Attribute) and node.value
    }

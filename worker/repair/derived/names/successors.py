"""What may be written in place of a name that is gone, with the evidence for each, the strongest first."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

from worker.repair.derived.evidence.advice import Said, advised_code, advised_construction, advised_names, plain
from worker.repair.derived.evidence.definitions import RECEIVER, gives_nothing, returns_of
from worker.repair.derived.evidence.templates import Template, template_of
from worker.repair.derived.evidence.witness import Description
from worker.repair.derived.names import twins
from worker.repair.derived.names.fitness import UNSAFE, best_spelling, doubt_about, is_fit, is_private
from worker.repair.derived.names.gone import Gone, prefixes
from worker.repair.derived.scene import Reach, Scene
from worker.syntax import parse_expression

ALL_ARGUMENTS = "*args, **kwargs"
MAX_LITERAL_CHARACTERS = 100
PLAIN_ENGLISH = {"property", "type", "id", "help", "all", "any", "format", "next", "input", "filter", "open"}


@dataclass(frozen=True)
class Successor:
    template: Template  # each outside name has one address, as `module:name`
    why: str  # follows a comma in the summary
    doubt: str = ""
    reach: Reach = Reach.INSTALLED


class Successors:
    def __init__(self, scene: Scene, gone: Gone) -> None:
        self.scene, self.gone = scene, gone
        self.history = scene.history(gone.name)
        self.said = scene.said(gone.name, gone.faults)
        self._near = gone.name.rpartition(".")[0]

    def leads(self) -> Iterator[str]:
        """What the new release will be asked, so that all can be asked at once."""
        for past in self.history:
            yield from past.aliases
            if template := template_of(past):
                yield from (name for word in template.outside for name in _addresses(template, word))
        for said in self.said:
            yield from (name for word in advised_names(said.text, self.gone.last) for name in self._meanings(word))
        yield from twins.leads(self.scene, self.gone)
        yield from self._possible_absorbers()

    def __iter__(self) -> Iterator[Successor]:
        shims = list(self._shims())
        condensed = [each for each in shims if each.template.is_condensed]
        exact = [*self._version(), *self._aliases(), *(each for each in shims if each not in condensed)]
        advised = [each for said in self.said for each in self._advised(said)]
        if self.gone.old.kind in ("function", "property"):
            # A shim does just what the old name did. Advice that names another function may be only a pointer.
            agreed = {each.template.text for each in advised}
            ranked = sorted(exact, key=lambda each: each.template.text not in agreed) + advised
        else:
            ranked = advised + exact
        seen, (same, alike) = set(), self._twins()
        found = [*same, *ranked, *alike, *self._absorbing_module(), *condensed, *self._literal()]
        for successor in sorted(found, key=lambda each: bool(each.doubt)):
            if successor.template.text not in seen:
                seen.add(successor.template.text)
                yield successor

    def _named(self, new: Description, why: str, doubt: str = "") -> Successor:
        gone, (owner, _, last) = self.gone, new.name.rpartition(".")
        self.scene.evidence.predecessors[new.name] = gone.name
        if gone.is_member and owner == gone.new_owner.name:
            return self._member(last, new, why, doubt)
        spelled = best_spelling(new, self._near)
        self.scene.evidence.predecessors[spelled.replace(":", ".")] = gone.name
        template = Template("it", {"it": [spelled]})
        if gone.is_member and new.kind == "function" and self.scene.new[owner].kind == "module":
            arguments = "" if gone.old.kind == "property" else f", {ALL_ARGUMENTS}"
            template = Template(f"it({RECEIVER}{arguments})", template.outside, arguments[2:] or None)
        return Successor(template, why, doubt or doubt_about(spelled, gone.name))

    def _member(self, name: str, new: Description, why: str, doubt: str = "") -> Successor:
        """A method may have become a property, or the other way round."""
        was_called, is_called = self.gone.old.kind == "function", new.kind == "function"
        template = Template(f"{RECEIVER}.{name}")
        if was_called and not is_called:
            template = replace(template, parameters="")
        elif is_called and not was_called:
            template = Template(f"{template.expression}()")
        return Successor(template, why, doubt or doubt_about(name, self.gone.last))

    def _fit(self, names: list[str]) -> list[Description]:
        found = [new for new in self.scene.new.ask(names) if is_fit(self.scene, new, self.gone.name)]
        return [new for new in found if new.kind != "module" or self.gone.wanted <= set(new.members)]

    def _version(self) -> Iterator[Successor]:
        package = self.gone.package
        if self.gone.old.literal == repr(self.scene.old.install.packages.get(package)):
            template = Template(f'it("{package}")', {"it": ["importlib.metadata:version"]})
            yield Successor(template, "since it held the installed version")

    def _aliases(self) -> Iterator[Successor]:
        for past in self.history:
            found = [new for new in self._fit(past.aliases) if new.kind == past.kind]
            found.sort(key=lambda new: (is_private(new.name), not new.name.endswith(f".{self.gone.last}")))
            yield from (self._named(new, "which was the same object") for new in found[:1])

    def _shims(self) -> Iterator[Successor]:
        for past in self.history:
            template = template_of(past)
            if not template or not (template := self._resolved(template)):
                continue
            if template.name:
                self.scene.evidence.predecessors[template.name.replace(":", ".")] = self.gone.name
            if "builtins.BaseException" in past.bases and "class " in past.source:
                doubt = "It is the parent of the old exception, and so stands for other errors too."
                yield Successor(template, "which it derived from", doubt, Reach.LAST_RESORT)
                continue
            doubts = (doubt_about(address, self.gone.name) for (address,) in template.outside.values())
            reach = Reach.LAST_RESORT if template.is_condensed else Reach.INSTALLED
            yield Successor(template, "which is what it stood for", next(filter(None, doubts), ""), reach)

    def _possible_absorbers(self) -> list[str]:
        """A star import names nothing that could find its own address, so the whole module needs one."""
        gone = self.gone
        star = re.compile(rf"from +{re.escape(gone.name)} +import +\*".encode())
        if not gone.old.exported or not any(star.search(self.scene.tree.read(path)) for path in self.scene.paths):
            return []
        homes = [home.rpartition(".")[0] for home in twins.homes_of(self.scene, gone.package, gone.old.exported[0])]
        outer = prefixes(gone.name)[:-1]
        return [each for each in dict.fromkeys([*reversed(outer), *homes]) if each.partition(".")[0] in outer]

    def _absorbing_module(self) -> Iterator[Successor]:
        wanted = set(self.gone.old.exported)
        found = [new for new in self._fit(self._possible_absorbers()) if wanted <= set(new.exported)]
        for new in sorted(found, key=lambda new: (is_private(new.name), len(new.exported)))[:1]:
            yield self._named(new, "which now exports all of its names")

    def _resolved(self, template: Template) -> Template | None:
        """With an address in the new release for each name that it needs, or None if one is missing."""
        members = set(re.findall(rf"\b{RECEIVER}\.(\w+)", template.expression))
        if self.gone.last in members or not members <= set(self.gone.new_owner.members):
            return None
        outside = {}
        for word in template.outside:
            found = sorted(self._fit(_addresses(template, word)), key=lambda new: is_private(new.name))
            if not found:
                return None
            outside[word] = [best_spelling(found[0], self._near)]
        return template.flattened(outside)

    def _twins(self) -> tuple[list[Successor], list[Successor]]:
        """Those that are the same, which come before all else, and those that are merely alike."""
        gone = self.gone
        same: list[Successor] = []
        alike: list[Successor] = []
        if gone.is_member and not gone.old and (name := twins.attribute_twin(gone)):
            alike.append(self._member(name, Description(name=name), "which the new release gives the same value"))
        for new in twins.twins(self.scene, gone):
            if is_fit(self.scene, new, gone.name):
                is_namesake = plain(new.last) == plain(gone.last)
                is_same = twins.resemblance(gone.old, new) >= (twins.SAME if is_namesake else 1)
                successor = self._named(new, "where the new release has the same definition")
                (same if is_same else alike).append(successor)
        return same, alike

    def _literal(self) -> Iterator[Successor]:
        text = self.gone.old.literal
        is_stale = re.search("version", self.gone.last, re.IGNORECASE) or text.startswith(("[", "{"))
        if text and len(text) <= MAX_LITERAL_CHARACTERS and not is_stale:
            is_text = text.endswith(("'", '"'))
            doubt = "" if is_text else "The new release may no longer give this value the same meaning."
            text = f'"{text[1:-1]}"' if text.startswith("'") and '"' not in text else text
            yield Successor(Template(text), "which was its value", doubt, Reach.LAST_RESORT)

    def _advised(self, said: Said) -> Iterator[Successor]:
        why, gone = f"as {said.where} advises", self.gone
        for make, method in advised_construction(said.text):
            if not UNSAFE.search(make) and (template := self._from_code(f"{make}.{method}", said)):
                yield Successor(template, why, "It builds a new object at each use, as the library's example does.")
                return
        for code in advised_code(said.text):
            if not UNSAFE.search(code) and (template := self._from_code(code, said)):
                yield Successor(template, why)
                return
        found = [new for word in advised_names(said.text, gone.last) for new in self._meant(word)[:1]]
        distinct = {new.last for new in found}
        is_open = len(distinct) > 1 and gone.old.kind == "function"
        for new in found:
            doubt = "The library names several replacements, which do not all do the same." if is_open else ""
            yield self._named(new, why, doubt or _difference(gone.old, new))

    def _meant(self, word: str) -> list[Description]:
        gone, last = self.gone, word.rpartition(".")[2]
        found = [new for new in self._fit(self._meanings(word)) if _may_replace(gone, new)]
        if gone.is_member and not found and last != gone.last and last in gone.new_owner.members:
            instance_only = Description(name=f"{gone.new_owner.name}.{last}", kind="value")
            return [] if self.scene.new[instance_only.name] else [instance_only]
        return found

    def _meanings(self, word: str) -> list[str]:
        """Libraries write names in full, from some module, or from the alias by which they are known."""
        gone, scene = self.gone, self.scene
        first, _, rest = word.partition(".")
        last = word.rpartition(".")[2]
        is_own_alias = first in gone.name.split(".")[1:-1]  # as `toml` for `acme.toml`
        is_known = first in sys.stdlib_module_names or (not is_own_alias and scene.new.package_of(word))
        outer = list(reversed(prefixes(gone.name)[:-1]))
        found = [word] if is_known and (rest or gone.old.kind == "module") else []
        found += [f"{gone.new_owner.name}.{last}"] if gone.is_member and not (is_known and rest) else []
        found += [f"{prefix}.{word}" for prefix in outer]
        found += [f"builtins.{word}"] if hasattr(builtins, word) and word not in PLAIN_ENGLISH else []
        if rest and not is_known:
            found += [f"{prefix}.{rest}" for prefix in outer]
        if not is_known:
            found += [f"{home}.{rest}".rstrip(".") for home in twins.homes_of(scene, gone.package, first)]
        if gone.old.kind != "module":  # it may name only the module that things moved to
            found += [f"{word}.{gone.last}"] if is_known else [f"{prefix}.{word}.{gone.last}" for prefix in outer]
        return list(dict.fromkeys(found))

    def _from_code(self, code: str, said: Said) -> Template | None:
        """An advised expression, if each of its names is the receiver, an old parameter, or something that exists."""
        gone = self.gone
        parameters = {plain(each.name): each for each in gone.old.parameters or () if "VAR" not in each.kind}
        cls = gone.old_owner.last
        receivers = {RECEIVER, "obj", cls.lower(), *map(str.lower, re.findall(r"[A-Z][a-z]+", cls))}
        receivers |= set(re.findall(rf"(\w+)\.{gone.last}\b", said.text))
        tree, outside, used = parse_expression(code), {}, set()
        for node in (node for node in ast.walk(tree) if isinstance(node, ast.Name)):
            if gone.is_member and node.id in receivers:
                node.id = RECEIVER
            elif parameter := parameters.get(plain(node.id)):
                node.id = parameter.name
                used.add(parameter.name)
            elif node.id in gone.new_owner.members and gone.is_member:
                node.id = f"{RECEIVER}.{node.id}"
            else:
                outside[node.id] = [node.id, *self._meanings(node.id), gone.name.partition(".")[0]]
        is_reference = isinstance(tree, ast.Attribute)
        if gone.old.kind == "function" and not is_reference:
            if any(each.required and each.name not in used for each in parameters.values()):
                return None
            listed = ", ".join(each.name for each in parameters.values() if each.name in used)
            return self._resolved(Template(ast.unparse(tree), outside, listed))
        return None if used else self._resolved(Template(ast.unparse(tree), outside))


def _addresses(template: Template, word: str) -> list[str]:
    """With the attributes that the expression reads from it, since those must exist too."""
    return [name + template.tail_of(word) for name in template.outside[word]]


def _may_replace(gone: Gone, new: Description) -> bool:
    old = gone.old.kind
    if gone.name.startswith(f"{new.name}."):
        return False
    if "module" in (old, new.kind):
        return old == new.kind
    if gone.is_member:
        is_sibling = new.name.rpartition(".")[0] == gone.new_owner.name
        return is_sibling or new.kind == "function" or old == new.kind == "value"
    return old == "value" or new.kind in ("class", "function") or not old


def _difference(old: Description, new: Description) -> str:
    """What shows that an advised function is not simply the old one under another name."""
    if (was := returns_of(old)) and (now := returns_of(new)) and was != now:
        return f"It returns `{now}`, not `{was}`."
    if (was_bare := gives_nothing(old)) is not None and gives_nothing(new) == (not was_bare):
        return "One of the two returns a result and the other does not."
    known = {each.name for each in old.parameters or ()}
    needed = [each.name for each in new.parameters or () if each.required and not each.by_position]
    return next((f"It requires `{name}`, which the old one did not take." for name in needed if name not in known), "")

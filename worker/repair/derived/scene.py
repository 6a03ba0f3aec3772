"""One tree's faults, tied to its code: which node is at fault, and which of a library's names that node means."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from worker.impact.findings import Finding
from worker.impact.libraries import Libraries
from worker.impact.selection import Selection
from worker.impact.source.flow import Flow
from worker.impact.source.modules import last_name, string
from worker.impact.source.project import Project
from worker.impact.source.uses import Use, Uses
from worker.impact.source.values import Class, Function, Instance, Located, Ref, Value, refs
from worker.repair.derived.evidence.advice import Said, own_words
from worker.repair.derived.evidence.releases import Evidence
from worker.repair.derived.evidence.witness import Description, Witness, module_name
from worker.repair.proposal import Situation
from worker.testing.results import Failure, Frame

Changes = dict[str, bytes | None]
LITERALS = (ast.Constant, ast.Dict, ast.List, ast.Tuple, ast.Set, ast.JoinedStr)
NAMED_IN_ERRORS = (
    re.compile(r"cannot import name '(?P<name>\w+)' from (?:partially initialized module )?'(?P<owner>[\w.]+)'"),
    re.compile(r"No module named '(?P<name>[\w.]+)'(?P<owner>)"),
    re.compile(
        r"""(?P<owner>[\w.]+)['"](?: object| from '[^']*'>|>)? (?:has no|does not have the) attribute '(?P<name>\w+)"""
    ),
    re.compile(r"""Module "(?P<owner>[\w.]+)" does not define an? "(?P<name>\w+)"""),
    re.compile(r"^TypeError: (?:(?P<owner>\w+)\.)?(?P<name>\w+)\(\) (?:got|missing|takes)"),
)


class Reach(IntEnum):
    """How far the rules look. Each is tried only when those before it have nothing left."""

    INSTALLED = 0  # the two releases, and what they said in the tests
    HISTORY = 1  # the changelog and the skipped releases, which must be fetched
    LAST_RESORT = 2  # edits that are right only if nothing has taken the old thing's place


@dataclass(frozen=True)
class Fix:
    cause: str
    package: str
    summary: str
    edit: Callable[[], Changes]
    doubt: str = ""
    optional: bool = False
    reach: Reach = Reach.INSTALLED


class Scene:
    def __init__(self, evidence: Evidence, situation: Situation) -> None:
        self.evidence, self.situation = evidence, situation
        self.install, self.tree = situation.install, situation.install.tree
        self.old, self.new = evidence.old, evidence.witness(situation.install)
        self.libraries = Libraries(situation.job.old, situation.install)
        self.reach = Reach.INSTALLED

    @cached_property
    def failures(self) -> list[Failure]:
        failures = filter(None, self.situation.lost.values())
        return list({(each.kind, each.message, repr(own_frame(each))): each for each in failures}.values())

    @cached_property
    def faults(self) -> list[Finding]:
        """What is broken. Once nothing is, the deprecated uses of the packages that were."""
        findings = self.situation.findings
        broken = [each for each in findings if each.blocking]
        broken += [finding for failure in self.failures for finding in self._findings_of(failure)]
        self.evidence.broke.update(each.package for each in broken)
        if broken or self.situation.lost:
            return list(dict.fromkeys(broken))
        return [each for each in findings if each.kind == "deprecated" and each.package in self.evidence.broke]

    @cached_property
    def paths(self) -> list[str]:
        """The files that a rule may edit."""
        selection = Selection(self.install, self.libraries)
        return sorted(selection.importing([*selection.direct, *(each.path for each in self.faults)]))

    @cached_property
    def flow(self) -> Flow:
        paths = {each.path for each in self.faults if each.path.endswith(".py") and each.path in self.tree}
        return Flow(Project(self.tree, self.libraries.import_names), paths)

    @cached_property
    def uses(self) -> dict[ast.AST, list[Use]]:
        found = defaultdict(list)
        for use in Uses(self.flow):
            found[use.node].append(use)
        return dict(found)

    def nodes_at(self, where: Finding | Frame, *kinds: type[ast.AST]) -> list[Located]:
        """Those that span its line. All of an import statement counts, since Python blames its first line."""
        is_source = where.path.endswith(".py") and where.path in self.tree
        if not is_source or not (module := self.flow.project.module(where.path)):
            return []
        nodes = [node for kind in kinds for node in module.nodes(kind)]
        spans = [module.statement(node) if isinstance(node, ast.alias) else node for node in nodes]
        return [Located(module, node) for node, span in zip(nodes, spans, strict=True) if _spans(span, where.line)]

    def names_of(self, place: Located, fault: Finding) -> list[str]:
        """The changed libraries' names that a node may mean. Where the source does not show it, the fault does."""
        uses = self.uses.get(place.node, [])
        found = [ref.spelled.removesuffix(".__init__") for use in uses for ref in refs(use.values)]
        written = string(place.node) or last_name(place.node)
        if fault.symbol and fault.symbol.rpartition(".")[2] == written and not self._is_look_alike(place):
            found.append(fault.symbol)
        return [name for name in dict.fromkeys(found) if self.package_of(name)]

    def may_be_theirs(self, place: Located, attribute: str = "") -> bool:
        """Whether an expression may hold a changed library's object, or one that gets `attribute` from such."""

        def is_possible(value: Value) -> bool:
            if isinstance(value, Class | Instance):
                return not self.flow.members(value, attribute) and bool(self.flow.inherited(value, attribute))
            if isinstance(value, Ref):
                return not value.dotted or bool(self.package_of(value.dotted))
            return value is None or (isinstance(value, Function) and bool(value.node.decorator_list))

        return not isinstance(place.node, LITERALS) and any(map(is_possible, self.flow.values(*place) or (None,)))

    def flow_with(self, *words: str) -> Flow:
        """Over each file that holds one of these words, whether or not a fault is in it."""
        paths = [path for path in self.paths if any(word.encode() in self.tree.read(path) for word in words)]
        return Flow(self.flow.project, paths)

    def package_of(self, name: str) -> str | None:
        """None unless the name lies in a package that changed."""
        package = self.old.package_of(name) or self.new.package_of(name)
        return package if package in self.libraries.changed else None

    def ask_both(self, names: Iterable[str]) -> None:
        """Side by side, and ahead of the rules, which would ask for one name at a time."""
        names = list(names)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda witness: witness.ask(names), (self.old, self.new)))

    def former_names(self, name: str) -> list[str]:
        """What the old release may have called a name of the new: we may have renamed it, or its class moved."""
        renamed = self.evidence.predecessors
        found = [renamed.get(name, name), name]
        if match := re.fullmatch(r"(.*?\.([A-Z]\w*))(.*)", name):
            address, cls, tail = match.groups()
            found += [owner + tail for owner in (renamed.get(address), *self.classes_named(self.old, cls)) if owner]
        return list(dict.fromkeys(found))

    def formerly(self, name: str) -> Description:
        return next(filter(None, self.old.ask(self.former_names(name))), self.old[name])

    def functions_at(self, frames: Iterable[Frame]) -> Iterator[str]:
        """The dotted names of those that lie in packages."""
        for frame in (each for each in frames if each.place == "package" and each.function.isidentifier()):
            above = "\n".join(self.new.source_of(frame.path).split("\n")[: frame.line])
            tops = re.findall(r"^(class|def|async def) (\w+)", above, re.MULTILINE)
            owner = [tops[-1][1]] if tops and tops[-1][0] == "class" else []
            yield ".".join([module_name(frame.path), *owner, frame.function])

    def history(self, name: str, parameter: str = "") -> list[Description]:
        """The name as earlier releases had it, the latest first."""
        package = self.package_of(name) or ""
        newest, later = self.install.packages.get(package), None
        has_spoken = bool(own_words(self.old[name], parameter))
        if self.reach >= Reach.HISTORY and newest and package in self.old.install.packages and not has_spoken:
            later = self.evidence.last_with(package, newest, name, parameter)
        return [each for each in (later, self.old[name]) if each]

    def said(self, name: str, faults: list[Finding], parameter: str = "") -> list[Said]:
        """All that the library says of a name, or of one of its parameters, the most direct first."""
        last = name.rpartition(".")[2]
        topic = re.compile(rf"(?<!\w){re.escape(parameter or last)}(?!\w)")
        said = [Said(each.error, "the new release") for each in faults if topic.search(each.error)]
        said += [
            Said(text, "the new release") for text in (self.new[name].error, *own_words(self.new[name], parameter))
        ]
        said += [Said(text, "its deprecation warning") for text in self.warnings if topic.search(text)]
        for past in self.history(name, parameter):
            said += [Said(text, "its deprecation notice") for text in own_words(past, parameter)]
        if self.reach >= Reach.HISTORY and (package := self.package_of(name)):
            said += self.evidence.changelog(package, parameter or name, last if parameter else "")
        return [each for each in dict.fromkeys(said) if each.text]

    @cached_property
    def warnings(self) -> list[str]:
        """What the tests were told before the bump."""
        return list(dict.fromkeys(each.message for each in self.situation.job.suite.before.warnings))

    def classes_named(self, witness: Witness, name: str) -> list[str]:
        found = (witness.modules_with(package, rf"^class {name}\b", name) for package in self.libraries.changed)
        return [f"{module}.{name}" for modules in found for module in modules][:4]

    def members_named(self, name: str) -> list[str]:
        """In the old releases' classes, for a receiver whose type the source does not show."""
        pattern = re.compile(rf"(?ms)^class (\w+)(?:(?!^class ).)*?^    def {name}\(")
        found = (self.old.modules_with(package, "", f"def {name}(") for package in self.libraries.changed)
        sources = (pair for modules in found for pair in modules.items())
        return [f"{module}.{cls}.{name}" for module, text in sources for cls in pattern.findall(text)][:8]

    def _is_look_alike(self, place: Located) -> bool:
        node = place.node.func if isinstance(place.node, ast.Call) else place.node
        if isinstance(node, ast.Attribute):
            return not self.may_be_theirs(Located(place.module, node.value), node.attr)
        return isinstance(node, ast.Name) and not self.may_be_theirs(Located(place.module, node))

    def _findings_of(self, failure: Failure) -> Iterator[Finding]:
        """One for each name that the error or the traceback may point to."""
        frame, error = own_frame(failure), f"{failure.kind}: {failure.message}"
        finding = Finding(
            frame.path if frame else "", frame.line if frame else 0, "raises", "", "", error, True, error=error
        )
        # The library's functions that the repository's line led into, decorators among them.
        entered = failure.frames[failure.frames.index(frame) + 1 :] if frame else []
        symbols = list(self.functions_at(entered[:3]))
        for match in filter(None, (pattern.search(error) for pattern in NAMED_IN_ERRORS)):
            owner, name = match["owner"], match["name"]
            is_bare_class = owner and not self.package_of(owner)
            owners = self.classes_named(self.old, owner.split(".")[-1]) if is_bare_class else [owner]
            symbols += [f"{each}.{name}" if each else name for each in owners]
        for symbol in dict.fromkeys(each.removesuffix(".__init__") for each in symbols):
            if package := self.package_of(symbol):
                yield replace(finding, symbol=symbol, package=package)
        yield finding


def own_frame(failure: Failure) -> Frame | None:
    return next((frame for frame in reversed(failure.frames) if frame.place == "repository"), None)


def _spans(node: ast.AST, line: int) -> bool:
    first = min(getattr(each, "lineno", 0) for each in (node, *getattr(node, "decorator_list", ())))
    return first <= line <= getattr(node, "end_lineno", 0)

"""One rule at work on one file."""

import ast
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from worker.impact.source.modules import Module, spelling
from worker.impact.source.values import Class, Instance, Ref
from worker.repair.playbooks.book import Rule
from worker.repair.playbooks.draft import Draft, line_range
from worker.repair.playbooks.kinds import Kinds
from worker.repair.rewrite.guards import is_guarded


@dataclass(frozen=True)
class Work:
    rule: Rule
    kinds: Kinds
    draft: Draft
    errors: Mapping[int, str]  # what the tests and the scan say, by line
    all_errors: str
    only_blamed: bool

    @property
    def module(self) -> Module:
        return self.draft.module

    def is_of(self, node: ast.AST, kind: str, or_unknown: bool = False) -> bool:
        return self.kinds.is_of(self.module, node, kind, or_unknown)

    def is_named(self, node: ast.AST, *names: str) -> bool:
        """Whether it spells one of these dotted names through imports, as opposed to a variable that holds one."""
        if not spelling(node):
            return False
        root = next(each for each in ast.walk(node) if isinstance(each, ast.Name))
        if not all(isinstance(binding, ast.alias) for binding in self.module.bindings(root)):
            return False
        values = self.kinds.flow.values(self.module, node)
        found = {value.dotted if isinstance(value, Ref) else "" for value in values if value}
        return bool(found) and found <= set(names)

    def is_overridden(self, node: ast.Attribute) -> bool:
        """Whether the receiver may be of a class of the repository that defines this attribute itself."""
        values = self.kinds.flow.values(self.module, node.value)
        classes = [value.of if isinstance(value, Instance) else value for value in values]
        if any(isinstance(value, Instance) and value.above for value in values):
            return False
        if own := [each for each in classes if isinstance(each, Class)]:
            return any(self.defines(each, node.attr) for each in own)
        is_module = all(isinstance(value, Ref) and value.dotted for value in values)
        return not is_module and node.attr in self.kinds.overridden and not self.is_blamed(node, [node.attr])

    def defines(self, owner: Class | ast.ClassDef, name: str) -> bool:
        """Whether it, or a class of the repository that it inherits from, binds the name in its body."""
        lineage = self.kinds.lineage(owner if isinstance(owner, Class) else Class(self.module, owner))
        return any(each.module.bound_in(each.node, name) for each in lineage if isinstance(each, Class))

    def is_blamed(self, node: ast.AST, words: Collection[str] = ()) -> bool:
        """Whether an error on its lines shows the rule's symptom, or holds one of `words`."""
        lines, symptom = line_range(node), self.rule.symptom
        said = "\n".join(text for line, text in self.errors.items() if line in lines)
        if symptom and symptom.search(said):
            return True
        return self.rule.reach == "everywhere" and any(word in said for word in words)

    def may_edit(self, node: ast.AST, words: Collection[str] = ()) -> bool:
        """Code that already allows for either release is left alone, unless it fails."""
        has_guard = is_guarded(self.module, self.module.position(node)) and not self._has_failing_import(node)
        return not (self.only_blamed or has_guard) or self.is_blamed(node, words)

    def _has_failing_import(self, node: ast.AST) -> bool:
        """A guard around a use is no help where the import of its name fails."""
        names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
        imports = (each for name in names for each in self.module.bindings(name) if isinstance(each, ast.alias))
        return any(line_range(self.module.statement(each)).start in self.errors for each in imports)

"""The two edits of a draft that need LibCST: a call's arguments, and the imports."""

import ast
import re
from collections.abc import Mapping, Sequence

import libcst as cst

from worker.impact.source.project import parse
from worker.repair.playbooks.draft import MARK, Draft, Overlay, arguments
from worker.repair.rewrite import Rewriter, drop_argument, rewrite_files
from worker.repair.rewrite.commas import with_item
from worker.repair.rewrite.imports import AnyImport, Wanted, mentions
from worker.repair.rewrite.source import bindings, dotted
from worker.trees import Files

SLOT = "_greenbump_slot_"
BY_NAME = re.compile(r"\w+=(?!=)|\*\*")
UP_TO_BRACKET = re.compile(r"(?:#[^\r\n]*|[^(#])*")


def argument_list(
    draft: Draft, call: ast.Call, changed: Mapping[ast.AST, str | None], added: Sequence[str] = ()
) -> str:
    """The call's brackets and what is in them, with arguments replaced, dropped (None) or added. The layout stays."""
    written = arguments(call)
    after_callee = draft.text((draft.span(call.func)[1], draft.span(call)[1]))
    if len(written) == 1 and isinstance(written[0], ast.GeneratorExp) and after_callee == draft.text(written[0]):
        after_callee = f"({after_callee})" if added or changed else after_callee
    parsed = cst.ensure_type(cst.parse_expression("f" + UP_TO_BRACKET.sub("", after_callee, count=1)), cst.Call)
    texts: list[str] = []

    def slot(text: str) -> cst.Arg:
        texts.append(text)
        name = f"{SLOT}{len(texts) - 1}"
        return cst.ensure_type(
            cst.parse_expression(f"f({SLOT}={name})" if BY_NAME.match(text) else f"f({name})"), cst.Call
        ).args[0]

    items = list(parsed.args)
    for index, argument in enumerate(written):
        if text := changed.get(argument):
            old = items[index]
            items[index] = slot(text).with_changes(comma=old.comma, whitespace_after_arg=old.whitespace_after_arg)
    for text in added:
        is_keyword = BY_NAME.match(text)
        later = [isinstance(each, ast.keyword) and not (is_keyword and each.arg) for each in written]
        index = later.index(True) if True in later else len(written)
        items = with_item(items, slot(text), index, parsed.whitespace_before_args)
        written.insert(index, ast.keyword("added", call) if is_keyword else call)
    parsed = parsed.with_changes(args=items)
    for index in reversed([index for index, each in enumerate(written) if each in changed and not changed[each]]):
        parsed = drop_argument(parsed, index)
    code = cst.Module([]).code_for_node(parsed)[1:]
    return re.sub(rf"(?:{SLOT}=)?{SLOT}(\d+)", lambda match: texts[int(match[1])], code)


def edit_call(
    draft: Draft, call: ast.Call, changed: Mapping[ast.AST, str | None], added: Sequence[str] = (), callee: str = ""
) -> None:
    draft.replace(call, (callee or draft.text(call.func)) + argument_list(draft, call, changed, added))


def finished(draft: Draft, files: Files) -> bytes:
    """The file's new content, or the old one if the edits do not give Python."""
    path, content = draft.module.path, draft.content() if draft.edits else None
    if content is None or content == draft.module.source:
        return draft.module.source
    if not draft.references and not _idles_an_import(draft, content):
        return content
    content = rewrite_files(Overlay(files, {path: content}), _Imports(draft), paths=[path]).get(path) or content
    return draft.module.source if MARK.encode() in content else content


def _idles_an_import(draft: Draft, content: bytes) -> bool:
    module, edited = draft.module, parse(draft.module.path, content)
    assert edited
    idle = {name.id for name in module.nodes(ast.Name)} - {name.id for name in edited.nodes(ast.Name)}
    return any((alias.asname or alias.name.partition(".")[0]) in idle for alias in module.nodes(ast.alias))


class _Imports(Rewriter):
    """Spells the names that a draft refers to, and drops the imports that its edits left idle."""

    def __init__(self, draft: Draft) -> None:
        self.references = draft.references
        self.used_before = {name.id for name in draft.module.nodes(ast.Name)}
        self._beside: AnyImport | None = None

    def visit_Module(self, node: cst.Module) -> None:
        self._remove_orphans(self.used_before, mentions(node) | self._needed_roots())

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.BaseExpression:
        return self._spelled(original_node) or updated_node

    def leave_Attribute(self, original_node: cst.Attribute, updated_node: cst.Attribute) -> cst.BaseExpression:
        return self._spelled(original_node) or updated_node

    def add_import(self, wanted: Wanted, beside: AnyImport | None = None) -> None:
        super().add_import(wanted, beside or self._beside)

    def _spelled(self, node: cst.Name | cst.Attribute) -> cst.BaseExpression | None:
        if not (mark := re.fullmatch(rf"{MARK}(?:\.n)?(\d+)", dotted(node))):
            return None
        name = self.references[int(mark[1])]
        around = set(self.file.ancestors(node))
        # A library that is imported only inside a function may be optional, so its other names go there too.
        related = [
            statement
            for statement in self._imports()
            if (line := self.file.parent(statement)) and self.file.parent(line) in around
            if any(_top(target) == _top(name) for _, _, target in bindings(statement))
            if self.file.lines(statement).start < self.file.lines(node).start
        ]
        self._beside = min(related, key=lambda statement: self.file.lines(statement).start, default=None)
        return self.refer(name, node).with_changes(lpar=node.lpar, rpar=node.rpar)

    def _needed_roots(self) -> set[str]:
        names = [name.replace(":", ".") for name in self.references]
        return {
            spelled.partition(".")[0]
            for statement in self._imports()
            for _, spelled, target in bindings(statement)
            if any(f"{name}.".startswith(f"{target}.") for name in names)
        }

    def _imports(self) -> list[AnyImport]:
        return [*self.file.nodes(cst.Import), *self.file.nodes(cst.ImportFrom)]


def _top(name: str) -> str:
    return re.split("[.:]", name)[0]

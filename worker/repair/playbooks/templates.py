"""Applies `pattern => template` lines to one file."""

import ast
import keyword
import re
from collections.abc import Sequence

from libcst import CSTValidationError

from worker.impact.source.modules import Module, string
from worker.impact.source.project import parse
from worker.repair.playbooks.draft import Draft, arguments, bracketed
from worker.repair.playbooks.matching import Match, Matcher
from worker.repair.playbooks.notation import (
    HOLE,
    MODULE_END,
    Rewrite,
    hole_in,
    is_rest,
    only_node,
    plain_name,
    qualified,
)
from worker.repair.playbooks.splicing import argument_list
from worker.repair.playbooks.work import Work
from worker.syntax import parse_module


class Unfit(Exception):
    """The template cannot be written at this place."""


def apply_rewrites(work: Work, rewrites: Sequence[Rewrite]) -> set[str]:
    """At each node, innermost first, the first line that fits. Returns the lines that were used."""
    chosen: dict[ast.AST, list[tuple[Rewrite, Match]]] = {}
    for rewrite in rewrites:
        if all(word.encode() in work.module.source for word in rewrite.words):
            for node in _candidates(work, rewrite.pattern):
                matcher = Matcher(work, node, trusting=work.is_blamed(node, rewrite.words))
                if matcher.fits(rewrite.pattern, node) and work.may_edit(node, rewrite.words):
                    chosen.setdefault(node, []).append((rewrite, matcher.match))
    used = set()
    for node in sorted(chosen, key=lambda node: -len(list(work.module.ancestors(node)))):
        for rewrite, match in chosen[node]:
            try:
                if rewrite.template:
                    work.draft.replace(node, _Writer(work, rewrite, match).text())
            except Unfit:
                continue
            used.add(rewrite.line)
            break
    return used


def _candidates(work: Work, pattern: ast.AST) -> list[ast.AST]:
    module = work.module
    kinds = (ast.Name, ast.Attribute) if plain_name(pattern) else (type(pattern),)
    nodes = [node for kind in kinds for node in module.nodes(kind)]
    nodes = [node for node in nodes if not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)]
    if work.rule.inside:
        return [node for node in nodes if work.is_of(module.scope(node), work.rule.inside)]
    return nodes


class _Writer:
    def __init__(self, work: Work, rewrite: Rewrite, match: Match) -> None:
        template = parse("template", (rewrite.template or "").encode())
        assert template
        self.work, self.match, self.template = work, match, template
        self.code, self.out = work.draft, Draft(template)
        self.receivers = {
            hole_in(each.value) for each in ast.walk(rewrite.pattern) if isinstance(each, ast.Attribute)
        } - {""}
        strings = [each for each in work.module.ancestors(match.node) if isinstance(each, ast.JoinedStr)]
        self.quote = self.code.quote if not strings else "'" if self.code.text(strings[0]).endswith('"') else '"'
        self.in_string = bool(strings)

    def text(self) -> str:
        module, node, root = self.work.module, self.match.node, only_node(self.template.tree)
        is_call = isinstance(root, ast.Call | ast.Await)
        if isinstance(root, ast.stmt) and isinstance(node, ast.expr) and not isinstance(module.parents[node], ast.Expr):
            raise Unfit
        if self.template.nodes(ast.Await) and not isinstance(node, ast.Await) and not _may_await(module, node):
            raise Unfit
        parent = module.parents[node]
        if isinstance(node, ast.Attribute) and isinstance(parent, ast.Call) and parent.func is node and is_call:
            raise Unfit  # an attribute that became a method, and is called already
        if self.in_string and not _is_placed_truly(self.code, node):
            raise Unfit
        self._write(root)
        text = self.out.text(root)
        if (self.in_string and "\\" in text) or not _parses(text if isinstance(root, ast.stmt) else f"({text})"):
            raise Unfit
        return bracketed(text, root, node, module)

    def _write(self, node: ast.AST) -> None:
        if hole := hole_in(node):
            self.out.replace(node, self._filling(hole, node))
        elif isinstance(node, ast.Starred) and isinstance(items := self.match.holes.get(hole_in(node.value)), list):
            self._write_list(node, items)
        elif isinstance(node, ast.Name | ast.Attribute) and plain_name(node) and self._is_outside_name(node):
            self.out.replace(node, self._name(plain_name(node)))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            self.out.replace(node, self._string(self.out.text(node)))
        elif isinstance(node, ast.Attribute):
            self._write_attribute(node)
        else:
            for child in ast.iter_child_nodes(node):
                self._write(child)
            if isinstance(node, ast.keyword | ast.arg) and (hole := hole_in(node.arg)):
                self.out.replace(node, self.out.text(node).replace(HOLE + hole, self._word(hole), 1))
            elif isinstance(node, ast.Call) and self.match.open_call and any(map(is_rest, node.args)):
                self.out.replace(node, self.out.text(node.func) + self._arguments(node, self.match.open_call))

    def _filling(self, hole: str, place: ast.AST) -> str:
        filling = self.match.holes[hole]
        if not isinstance(filling, ast.AST):
            return self._word(hole)
        text = self.code.text(filling)
        if "\n" in text and isinstance(filling, ast.expr) and not _parses(text):
            return f"({text})"
        if self.code.is_edited(filling) and isinstance(filling, ast.expr) and _parses(text):
            filling = only_node(parse_module(text))
        return bracketed(text, filling, place, self.template)

    def _write_attribute(self, node: ast.Attribute) -> None:
        """What stood between a receiver and its attribute stays: brackets, line breaks and comments."""
        name = self._word(hole) if (hole := hole_in(node.attr)) else node.attr
        receiver = self.match.holes[hole] if (hole := hole_in(node.value)) in self.receivers else None
        if isinstance(receiver, ast.AST) and isinstance(old := self.work.module.parents[receiver], ast.Attribute):
            start, end = self.code.span(old)
            self.out.replace(node, self.code.text((start, end - len(old.attr))) + name)
        else:
            self._write(node.value)
            end = self.out.span(node)[1]
            self.out.replace((end - len(node.attr), end), name)

    def _write_list(self, node: ast.Starred, items: list[ast.expr]) -> None:
        start, end = self.out.span(node)
        if not items:
            before, after = self.out.original[start - 2 : start], self.out.original[end : end + 2]
            self.out.replace((start - 2, end) if before == ", " else (start, end + 2 * (after == ", ")), "")
            return
        holder = self.work.module.parents[items[0]]
        first, last = self.code.span(holder)
        if isinstance(holder, ast.List) and holder.elts == items:
            text = self.code.text((first + 1, last - 1))
            is_whole = len(arguments(call)) == 1 if isinstance(call := self.template.parents[node], ast.Call) else False
            if is_whole or not text.rstrip().endswith(","):
                self.out.replace(node, text)
                return
        texts = [bracketed(self.code.text(item), item, node.value, self.work.module) for item in items]
        self.out.replace(node, ", ".join(texts))

    def _arguments(self, node: ast.Call, call: ast.Call) -> str:
        """Each of the template's arguments takes the place of the pattern's that stood at its position."""
        written = [each for each in arguments(node) if not is_rest(each)]
        taken = [code for _, code in self.match.taken]
        others = {each.arg for each in call.keywords if each not in taken}
        names = {self.out.text(each).partition("=")[0] for each in written if isinstance(each, ast.keyword)}
        if others & names or (None in others and names and not any(isinstance(each, ast.keyword) for each in taken)):
            raise Unfit
        changed: dict[ast.AST, str | None] = dict.fromkeys(taken)
        for (pattern, code), new in zip(self.match.taken, written, strict=False):
            changed[code] = self.out.text(new)
            if ast.dump(pattern) == ast.dump(new):
                del changed[code]
        try:
            return argument_list(self.code, call, changed, [self.out.text(each) for each in written[len(taken) :]])
        except CSTValidationError as error:  # such as a keyword before a positional argument
            raise Unfit from error

    def _is_outside_name(self, node: ast.expr) -> bool:
        root = next(each for each in ast.walk(node) if isinstance(each, ast.Name))
        return isinstance(root.ctx, ast.Load) and not self.template.bindings(root)

    def _name(self, name: str) -> str:
        if name in self.match.names:
            return self.code.text(self.match.names[name])
        return self.code.refer(qualified(name.replace(f".{MODULE_END}.", ":")))

    def _string(self, text: str) -> str:
        text = re.sub(rf"{HOLE}([a-z]\w*)", lambda match: self._content(match[1]), text)
        return text.replace('"', self.quote) if "'" not in text else text

    def _content(self, hole: str) -> str:
        filling = self.match.holes[hole]
        content = filling if isinstance(filling, str) else string(filling) if isinstance(filling, ast.AST) else None
        if content is None or not content.isprintable() or re.search(r"""["'\\]""", content):
            raise Unfit
        return content

    def _word(self, hole: str) -> str:
        word = self._content(hole)
        if not word.isidentifier() or keyword.iskeyword(word):
            raise Unfit
        return word


def _parses(text: str) -> bool:
    return parse("fragment", text.encode()) is not None


def _may_await(module: Module, node: ast.AST) -> bool:
    is_awaited = isinstance(module.parents[node], ast.Await)
    return isinstance(module.scope(node), ast.AsyncFunctionDef) and not is_awaited


def _is_placed_truly(draft: Draft, node: ast.AST) -> bool:
    """Before Python 3.12, the position of a node in an f-string can be wrong."""
    start, end = draft.span(node)
    found = parse("fragment", draft.original[start:end].encode())
    return bool(found and found.tree.body and ast.unparse(found.tree) == ast.unparse(node))

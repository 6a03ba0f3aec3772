"""Other people's codemods as proposers. They parse the file and run none of it."""

import ast
import io
import json
import subprocess
import sys
import tempfile
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import Path

from worker.impact.source.modules import last_name
from worker.repair.playbooks.draft import Span, line_range
from worker.repair.playbooks.work import Work

SECONDS = 60
ENDS = ("location", "end_location")


def run_codemod(work: Work) -> None:
    codemod, source = work.rule.codemod, work.module.source
    assert codemod
    if not any(word.encode() in source for word in codemod.words):
        return
    if codemod.tool == "ruff":
        _keep_needed_fixes(work, codemod.select, codemod.words)
    elif not work.only_blamed:
        _keep_needed_hunks(work, codemod.select, codemod.words)


def _keep_needed_fixes(work: Work, select: str, words: tuple[str, ...]) -> None:
    draft = work.draft

    def span(located: dict[str, dict[str, int]]) -> Span:
        start, end = (draft.line_start(located[key]["row"]) + located[key]["column"] - 1 for key in ENDS)
        return start, end

    names: list[ast.expr] = [*work.module.nodes(ast.Name), *work.module.nodes(ast.Attribute)]
    needed = {draft.span(node) for node in names if last_name(node) in words and work.may_edit(node, [last_name(node)])}
    for finding in json.loads(_ruff(select, draft.original) or "[]") if needed else ():
        if span(finding) in needed and finding["fix"] and finding["fix"]["applicability"] == "safe":
            draft.edits.update({span(edit): edit["content"] for edit in finding["fix"]["edits"]})


def _keep_needed_hunks(work: Work, fixer: str, words: tuple[str, ...]) -> None:
    """Those in a statement that holds one of `words` outside guarded code, and with them those in the imports."""
    draft, module = work.draft, work.module
    statements = [node for node in module.parents if isinstance(node, ast.stmt) and not hasattr(node, "body")]
    needed = [each for each in statements if any(word in draft.text(each) for word in words) and work.may_edit(each)]
    if not needed:
        return
    upgraded = _django_upgrade(fixer, work.rule.breaks or work.rule.deprecated or "", module.path, draft.original)
    imports = [each for each in statements if isinstance(each, ast.Import | ast.ImportFrom) and work.may_edit(each)]
    lines = {line for each in (*needed, *imports) for line in line_range(each)}
    old, new = (io.StringIO(text, newline="").readlines() for text in (draft.original, upgraded))
    for tag, start, stop, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal" and not lines.isdisjoint(range(start + 1, stop + 1) or (start, start + 1)):
            draft.replace((draft.line_start(start + 1), draft.line_start(stop + 1)), "".join(new[first:last]))


@lru_cache(maxsize=512)
def _ruff(select: str, text: str) -> str:
    options = ["--isolated", "--no-cache", "--ignore-noqa", "--output-format=json", f"--select={select}"]
    with tempfile.TemporaryDirectory() as folder:
        return _tool(folder, "ruff", "check", *options, "-", stdin=text.encode())


@lru_cache(maxsize=512)
def _django_upgrade(fixer: str, release: str, path: str, text: str) -> str:
    """Its fixers tell settings, tests and commands by their path, so the copy has the same one."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, *(part for part in path.split("/") if part != ".."))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(text.encode())
        options = [f"--target-version={release}", f"--only={fixer}"]
        _tool(folder, "django_upgrade", *options, f"./{copy.relative_to(folder)}")
        return copy.read_bytes().decode()


def _tool(folder: str, module: str, *arguments: str, stdin: bytes = b"") -> str:
    # With -I nothing is imported from the folder, which holds the repository's file.
    command = [sys.executable, "-I", "-m", module, *arguments]
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, timeout=SECONDS, env={})
    return done.stdout.decode()

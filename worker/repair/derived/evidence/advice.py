"""Reads what a library says of its own changes: warnings, errors, docstrings and changelogs."""

import ast
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from worker.repair.derived.evidence.definitions import definition_of, is_aside
from worker.repair.derived.evidence.witness import Description
from worker.syntax import parse_expression

CUE = re.compile(
    r"\b(?:use|using|renamed|rename it|replaced (?:by|with)|replace \S+ with|moved|in favou?r of|alias (?:for|of|to)"
    r"|import(?:ed)?|superseded by|(?:is|are) now|new name is|prefer|switch to|did you mean|call"
    r"|available (?:as|in|from|through|under)|alternative|replacement|changed to|pass|specify|set)\b|->|=>|→",
    re.IGNORECASE,
)
RETIRED = re.compile(r"deprecat|removed|renamed|no longer|moved|legacy|obsolete|instead|\balias\b", re.IGNORECASE)
RENAMES = re.compile(r"(?i)^[\w.]*(renam|alias|deprecat\w*(kw|arg|param))[\w.]*$")
TOKEN = re.compile(r"""(?P<mark>[`'"~.]?)(?P<name>[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)(?P<after>[(=]?)""")
# A name that is written like any word counts only where nothing else could be meant.
PLAIN_WORD = re.compile(
    r"^\s*(\w+)(?:\s*$|\s*[,;]| (?:instead|or|method|function|class|property|attribute|param|arg|keyword))"
)
PYTHONS_OWN = re.compile(r"cannot import name '\w+' from '[\w.]+'( \([^)]*\))?|Did you mean:? '\w+'\?$")
SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)\.(?:\s|$)|\binstead of\b|\brather than\b")
CODE_END = re.compile(r"`+\s|`+$|`+[.,]|\s+instead|\s+or\s|\.\s|\.$")
FILLER = re.compile(r"https?://\S+|:(?:py:)?\w+:(?=`)|\b(?:the|to|as|a|an|it|its|new|builtin|built-in|directly)\b ")
CONSTRUCTED = (
    re.compile(r"(?P<variable>\w+) = (?P<make>[\w.]+\([^()\n]*\))\s+(?P=variable)\.(?P<method>\w+)\("),
    re.compile(r"(?P<make>[A-Za-z_][\w.]*\([^()\n]*\))\.(?P<method>\w+)\b"),
)
LITERAL = r"""True|False|None|-?\d+(?:\.\d+)?|'[^'\n]*'|"[^"\n]*\""""
MAX_TOKENS = 5


class Said(NamedTuple):
    text: str
    where: str  # completes "as ... says"


def advised_names(text: str, old: str) -> list[str]:
    """The names that the text offers in place of `old`, likeliest first."""
    text = FILLER.sub("", PYTHONS_OWN.sub("", " ".join(text.split())))
    found: list[str] = []
    for cue in CUE.finditer(text):
        clause = SENTENCE_END.split(text[cue.end() :], maxsplit=1)[0]
        tokens = list(TOKEN.finditer(clause))
        names = [token["name"] for token in tokens if _is_code(token)]
        names[:0] = PLAIN_WORD.findall(clause)
        if taken := re.match(r"""[\s`'"]*from ([\w.]+) import (\w+)""", clause):
            names.insert(0, f"{taken[1]}.{taken[2]}")
        if taken := re.match(r"""[\s`'"]*(\w+)[()`'"]* (?:\w+ )?(?:from|in) [`'"]*([\w.]+\w)""", clause):
            names.insert(0, f"{taken[2]}.{taken[1]}")
        found += names[:MAX_TOKENS]
    found += re.findall(r"""([\w.]+\w)[()`'"]* (?:should be used )?instead(?! of)""", text)
    return [name for name in dict.fromkeys(found) if name != old]


def advised_code(text: str) -> Iterator[str]:
    """Advice that is an expression and more than a name, such as `len(book.pages)`."""
    for cue in CUE.finditer(text):
        code = CODE_END.split(text[cue.end() :].lstrip(" :`\n"), maxsplit=1)[0]
        code = code[1:-1] if code[:1] in ("'", '"') and code.endswith(code[:1]) else code
        try:
            node = parse_expression(code)
        except (SyntaxError, ValueError, RecursionError):
            continue
        allowed = (ast.Call, ast.Subscript, ast.Attribute, ast.Name, ast.Constant, ast.keyword, ast.Load)
        is_whole = all(isinstance(each, allowed) for each in ast.walk(node)) and "..." not in code
        if is_whole and re.search(r"\[|\([^)]|\)\.", code):
            yield code


def advised_construction(text: str) -> Iterator[tuple[str, str]]:
    """Advice to build an object and call its method, as the call that builds it and the method's name."""
    for pattern in CONSTRUCTED if CUE.search(text) else ():
        for match in pattern.finditer(text):
            yield match["make"], match["method"]


def advised_keywords(text: str) -> list[tuple[str, str]]:
    """Advice such as "pass `strict=False`", as the keyword and its literal value."""
    clauses = (SENTENCE_END.split(text[cue.end() :], maxsplit=1)[0] for cue in CUE.finditer(text))
    return list(dict.fromkeys(pair for clause in clauses for pair in re.findall(rf"(\w+) ?= ?({LITERAL})", clause)))


def advised_values(text: str) -> list[tuple[str, str]]:
    """Advice such as "'M' is no longer supported, use 'ME'", as the old string and the new."""
    quoted = r"""(?<!\w)['"`]+(?:\w+=['"])?([^'"`\s]{1,40})['"`]+"""
    return [
        (old, new)
        for cue in CUE.finditer(text)
        for new in re.findall(quoted, text[cue.end() :])[:1]
        for old in re.findall(quoted, text[: cue.start()])[-3:]
        if old != new
    ]


def sentences_on(text: str, name: str) -> str:
    """From each mention of a name to the end of the next sentence, or of its row in a table."""
    mentions = re.finditer(rf"(?<!\w){re.escape(name)}(?!\w)", text)
    parts = []
    for mention in mentions:
        lead = SENTENCE_END.split(text[: mention.start()])[-1][-60:]
        verb = re.search(r"\b(renamed?|replaced?|moved?|changed?)\b", lead, re.IGNORECASE)
        rest = re.split(r"\n\s*\n|\n\s*[-*+|] ", text[mention.end() :], maxsplit=1)[0]
        if row := re.match(r"[`()]*(?: {2,}| *\| *)(\S.*)", rest):
            rest = f" -> {row[1]}"
        elif verb:
            rest = re.sub(r"\b(to|with|by)\b", "->", rest, count=1)
        parts.append(name + ". ".join(SENTENCE_END.split(rest)[:2]))
    return ". ".join(parts)


def own_words(description: Description, about: str = "") -> list[str]:
    """What a definition says of its retirement, or of its parameter `about`: in warnings, decorators and docstring."""
    said = [*description.warnings]
    node = definition_of(description)
    for part in _speaking_parts(node) if node else ():
        strings = [
            each.value for each in ast.walk(part) if isinstance(each, ast.Constant) and isinstance(each.value, str)
        ]
        code = ast.unparse(part)
        if RETIRED.search(code) or (about and about in code):
            given = [ast.unparse(each) for each in _arguments(part) if isinstance(each, ast.Name | ast.Attribute)]
            bare = [name for name in (*strings, *given) if re.fullmatch(r"[A-Za-z_][\w.]*(\(\))?", name)]
            said.append(". ".join([" ".join(strings), *(f"use `{name}`" for name in bare if "Warning" not in name)]))
            said[-1] += ". It was renamed" if RENAMES.search(ast.unparse(getattr(part, "func", part))[:60]) else ""
            said[-1] += f" ({about})" if about and re.search(rf"\b{about}=", code) else ""
    paragraphs = re.split(r"\n\s*\n(?!\s+\S.*\binstead)|\n(?=\s*:param )", description.doc)
    for index, paragraph in enumerate(paragraphs):
        if RETIRED.search(paragraph) and (about or index < 3 or re.search(r"deprecated::|^\s*Deprecated", paragraph)):
            said.append(" ".join(paragraphs[max(index - bool(about), 0) : index + 1]))
    return [text for text in said if not about or re.search(rf"(?<!\w){re.escape(about)}(?!\w)", text)]


def is_retired(description: Description) -> bool:
    """Whether it warns or refuses on every use."""
    node = definition_of(description)
    if description.warnings or not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return any(RETIRED.search(text) for text in description.warnings)
    decorators = (ast.unparse(getattr(each, "func", each)) for each in node.decorator_list)
    if any(re.search(r"deprecated?$", name, re.IGNORECASE) for name in decorators):
        return True
    always = (each for each in node.body if isinstance(each, ast.Raise | ast.Expr) and not _is_text(each))
    return any(re.search(r"deprecat|removed", ast.unparse(each), re.IGNORECASE) for each in always)


def only_refuses(description: Description) -> bool:
    """Whether it is a retired function that does no work of its own any more."""
    node = definition_of(description)
    if not isinstance(node, ast.FunctionDef) or not is_retired(description):
        return False
    return all(isinstance(each, ast.Raise) or is_aside(each) for each in node.body)


def plain(name: str) -> str:
    return name.replace("_", "").lower()


def likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, plain(one), plain(other)).ratio()


def _is_code(token: re.Match[str]) -> bool:
    return bool(token["mark"] or token["after"] or re.search(r"[._]|[a-z][A-Z]", token["name"]))


def _is_text(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _arguments(node: ast.AST) -> list[ast.expr]:
    return [*node.args, *(each.value for each in node.keywords)] if isinstance(node, ast.Call) else []


def _speaking_parts(node: ast.stmt) -> Iterator[ast.AST]:
    yield from getattr(node, "decorator_list", [])
    if isinstance(node, ast.ClassDef):
        for each in node.body:
            if isinstance(each, ast.FunctionDef) and each.name in ("__init__", "__new__", "__init_subclass__"):
                yield from _speaking_parts(each)
        return
    for part in ast.walk(node):
        is_message = isinstance(part, ast.Assign) and isinstance(part.value, ast.Constant | ast.JoinedStr | ast.BinOp)
        is_call = isinstance(part, ast.Call) and re.search(r"warn|deprec|renam", ast.unparse(part.func), re.IGNORECASE)
        if is_message or is_call or isinstance(part, ast.Raise):
            yield part

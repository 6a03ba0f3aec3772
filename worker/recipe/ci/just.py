"""justfiles."""

import re

from worker.bumps.paths import folder_of
from worker.recipe.ci.data import read_text
from worker.recipe.ci.make import Rule, in_order
from worker.recipe.ci.shell import (
    ASSIGNMENT,
    UNKNOWN,
    Scripts,
    Shell,
    bounded,
    split_options,
)

VARIABLE = re.compile(r"(export\s+)?([\w-]+)\s*:=\s*(.*)")
RULE = re.compile(r"""@?([\w-]+)((?:\s+[$*+]*[\w-]+(?:=(?:"[^"]*"|'[^']*'|\S+?))?)*)\s*:(?!=)([^#]*)""")
PARAMETER = re.compile(r"""([\w-]+)(?:=("[^"]*"|'[^']*'|\S+))?""")


def scripts(shell: Shell, arguments: list[str]) -> Scripts:
    names = ("justfile", "Justfile", ".justfile")
    if not (path := shell.find(*names) or next((name for name in names if name in shell.files), None)):
        return
    shell.folder = folder_of(path)
    rules, variables, exported = _read_justfile(read_text(shell.files, path))
    words = split_options(arguments, {"-f", "--justfile", "-d", "--working-directory"})[1]
    while words and (assignment := ASSIGNMENT.fullmatch(words[0])):
        variables[assignment[1]], words = assignment[2], words[1:]
    targets = [word for word in words if word in rules] if words else list(rules)[:1]
    if targets and (parameters := rules[targets[0]].variables) and (given := words[1:]):
        *first, last = parameters
        parameters |= dict(zip(first, given, strict=False))
        if rest := given[len(first) :]:
            parameters[last] = " ".join(rest)
    for rule in in_order(rules, targets):
        script = _filled("\n".join(line.strip().lstrip("@-") for line in rule.lines), variables | rule.variables)
        yield shell.child(path, variables={name: variables[name] for name in exported}), script


def _filled(script: str, known: dict[str, str]) -> str:
    return re.sub(r"\{\{\s*(.*?)\s*\}\}", lambda match: known.get(match[1], UNKNOWN), script)


def _read_justfile(content: str) -> tuple[dict[str, Rule], dict[str, str], list[str]]:
    rules: dict[str, Rule] = {}
    variables: dict[str, str] = {}
    exported = []
    current = Rule()
    for line in re.sub(r"\\\n\s*", " ", content).splitlines():
        if line[:1] in (" ", "\t", ""):
            current.lines.append(line)
        elif assignment := VARIABLE.fullmatch(line.strip()):
            variables[assignment[2]] = bounded(_value(assignment[3], variables))
            exported += [assignment[2]] if assignment[1] else []
        elif header := RULE.match(line):
            parameters = {name: _value(value or "''", variables) for name, value in PARAMETER.findall(header[2])}
            needs = re.findall(r"[\w-]+", header[3].partition("&&")[0])
            current = rules[header[1]] = Rule(needs, variables=parameters)
    return rules, variables, exported


def _value(expression: str, variables: dict[str, str]) -> str:
    """A string, the default of an environment variable, or a sum of strings and variables."""
    return "".join(_term(term, variables) for term in expression.split(" + ", 20))


def _term(term: str, variables: dict[str, str]) -> str:
    plain = re.fullmatch(r"""(?:env\w*\([^,]+,\s*)?(["'])(.*?)\1\)?\s*(#.*)?""", term)
    return plain[2] if plain else variables.get(term, UNKNOWN)

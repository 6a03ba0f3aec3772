"""Makefiles."""

import re
from dataclasses import dataclass, field

from worker.recipe.ci.data import read_text
from worker.recipe.ci.shell import (
    LOOKED_UP,
    UNKNOWN,
    Scripts,
    Shell,
    all_options,
    bounded,
    values,
)

ASSIGNMENT = re.compile(r"(export\s+|override\s+)?([\w.-]+)\s*(:{0,2}=|\?=|\+=|!=)\s*(.*)")
RULE = re.compile(r"([^:=#]+?)\s*::?(?!=)([^;#]*)(?:;(.*))?")


@dataclass
class Rule:
    needs: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


def in_order(rules: dict[str, Rule], targets: list[str]) -> list[Rule]:
    """Each rule once, after those that it needs."""
    seen, ordered = set(), []
    pending = [(target, False) for target in reversed(targets)]
    while pending:
        target, is_ready = pending.pop()
        if is_ready:
            ordered.append(rules[target])
        elif target in rules and target not in seen:
            seen.add(target)
            pending += [(target, True), *((need, False) for need in reversed(rules[target].needs))]
    return ordered


class Makefile:
    def __init__(self, shell: Shell, given: dict[str, str]) -> None:
        self.shell, self.given = shell, given
        self.variables = {"MAKE": "make", "CURDIR": "$$PWD", "PWD": "$$PWD"} | shell.exported
        self.exported: set[str] = set()
        self.rules: dict[str, Rule] = {}
        self._included: set[str] = set()

    def expand(self, line: str) -> str:
        def value(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            if not re.fullmatch(r"[\w.-]+", name):
                return "\0PWD" if name == "shell pwd" else UNKNOWN
            return (self.variables | self.given).get(name, "").replace("$$", "\0")

        line = LOOKED_UP.sub(r"\1", line.replace("$$", "\0"))
        for _ in range(8):
            line = bounded(re.sub(r"\$\(([^()]*)\)|\$\{([^{}]+)\}", value, line))
        return re.sub(r"\$[@<^*]", UNKNOWN, line).replace("\0", "$")

    def read(self, path: str) -> None:
        self._included.add(path)
        current: list[Rule] = []
        branches: list[bool] = []
        for line in re.sub(r"\\\n\s*", " ", read_text(self.shell.files, path)).splitlines():
            word, _, rest = line.strip().partition(" ")
            if line.startswith("\t") and current:
                for rule in current if all(branches) else ():
                    rule.lines.append(line)
            elif word in ("ifeq", "ifneq", "ifdef", "ifndef", "define"):
                branches.append(self._holds(word, rest))
            elif word in ("else", "endif", "endef") and branches:
                taken = branches.pop()
                branches += [not taken] if word == "else" else []
            elif all(branches) and word and not word.startswith("#"):
                current = self._statement(line.partition("#")[0].strip())

    def _holds(self, keyword: str, condition: str) -> bool:
        if keyword in ("ifdef", "ifndef"):
            return bool(self.expand(f"$({condition.strip()})")) == (keyword == "ifdef")
        left, _, right = self.expand(condition).strip()[1:-1].partition(",")
        return keyword != "define" and (left.strip() == right.strip()) == (keyword == "ifeq")

    def _statement(self, line: str) -> list[Rule]:
        """The rules that the indented lines after this one belong to."""
        word, _, rest = line.partition(" ")
        if assignment := ASSIGNMENT.fullmatch(line):
            self._assign(*assignment.groups())
        elif word == "export":
            self.exported.update(rest.split() or self.variables)
        elif word in ("include", "-include"):
            for path in {self.shell.path(name) for name in self.expand(rest).split()} - self._included:
                self.read(path)
        elif header := RULE.fullmatch(self.expand(line)):
            rules = [self.rules.setdefault(name, Rule()) for name in header[1].split()]
            for rule in rules:
                if own := ASSIGNMENT.fullmatch(header[2].strip()):
                    rule.variables |= {own[2]: own[4]} if own[1] else {}
                else:
                    rule.needs += header[2].split()
                    rule.lines += [header[3]] if header[3] else []
            return rules
        return []

    def _assign(self, prefix: str | None, name: str, operator: str, value: str) -> None:
        if prefix and prefix.startswith("export"):
            self.exported.add(name)
        if operator == "+=":
            value = f"{self.variables.get(name, '')} {value}"
        elif operator.startswith(":"):
            value = self.expand(value).replace("$", "$$")
        if operator != "?=" or name not in self.variables:
            self.variables[name] = UNKNOWN if operator == "!=" else bounded(value)


def scripts(shell: Shell, arguments: list[str]) -> Scripts:
    options, words = all_options(arguments, {"-C", "--directory", "-f", "--file"})
    for folder in values(options, "-C", "--directory"):
        shell.enter(folder)
    if not (path := shell.find(*values(options, "-f", "--file"), "GNUmakefile", "makefile", "Makefile")):
        return
    makefile = Makefile(shell, dict(word.split("=", 1) for word in words if "=" in word))
    makefile.read(path)
    targets = [word for word in words if "=" not in word] or [name for name in makefile.rules if name[0] != "."][:1]
    exported = {
        name: shell.expand(makefile.expand(f"$({name})")) for name in sorted({*makefile.exported, *makefile.given})
    }
    for rule in in_order(makefile.rules, targets):
        for line in rule.lines:
            yield shell.child(path, variables=exported | rule.variables), makefile.expand(line).strip().lstrip("@-+ ")

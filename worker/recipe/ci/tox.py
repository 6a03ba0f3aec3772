"""tox's configuration, in INI or TOML."""

import re
import shlex
from typing import Any

from worker.bumps.formats.setup_cfg import parse_ini
from worker.bumps.paths import folder_of
from worker.bumps.text import Unreadable
from worker.recipe.ci.compose import read_env_file
from worker.recipe.ci.data import listed, read_text, read_toml, table, text, texts
from worker.recipe.ci.shell import UNKNOWN, Scripts, Shell, all_options, bounded, inside, values

MAX_NAMES = 500
MAX_ENVIRONMENTS = 12
CONDITION = re.compile(r"([\w!{},.-]+(?:, [\w!{},.-]+)*):\s+(.*)")
INTERPRETER = re.compile(r"(py|pypy|cpython)\d[\d.]*t?|pypy|3\.\d+t?")
UNRELEASED = re.compile(r"main|master|dev|min|low|old|latest|nightly|upstream|tip|pre")
Sections = dict[str, dict[str, str]]  # keys are spelled without underscores, since tox takes both ways


def scripts(shell: Shell, arguments: list[str]) -> Scripts:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    options, _ = all_options(arguments[:split], {"-e", "-c", "--conf", "-f", "-m", "--installpkg", "--workdir", "-x"})
    path, sections = _configuration(shell, values(options, "-c", "--conf"))
    if not sections:
        return
    shell.folder = folder_of(path)
    asked = ",".join(values(options, "-e")) or shell.exported.get("TOXENV", "")
    names = (
        _expand(asked)
        if asked and UNKNOWN not in asked and asked != "ALL"
        else _listed(sections, shell.python, values(options, "-f"))
    )
    for name in names[:MAX_ENVIRONMENTS]:
        child = shell.child(f"{path} ({name})", f"tox {name}")
        yield from Environment(child, sections, name, shlex.join(arguments[split + 1 :])).scripts()


def _configuration(shell: Shell, given: list[str]) -> tuple[str, Sections]:
    for name in (*given, "tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"):
        path = shell.path(name)
        content = read_text(shell.files, path)
        if path.endswith(".toml"):
            root = read_toml(shell.files, path)
            root = table(root, "tool", "tox") if path.endswith("pyproject.toml") else root
            if not (content := text(root.get("legacy_tox_ini"))) and root:
                return path, _from_toml(root)
        try:
            parser = parse_ini(path, content)
        except Unreadable:
            continue
        if any(section.startswith("testenv") for section in parser):
            sections = {
                title: {key.replace("_", ""): value for key, value in parser[title].items()} for title in parser
            }
            return path, {
                name: keys for title, keys in sections.items() for name in _expand(title.removeprefix("tox:"))
            }
    return "", {}


def _from_toml(root: dict[str, Any]) -> Sections:
    def word(value: Any) -> str:
        if table(value).get("replace") == "posargs":
            return f"{{posargs:{shlex.join(texts(value.get('default')))}}}"
        if table(value).get("replace") == "env":
            return f"{{env:{text(value.get('name'))}:{text(value.get('default'))}}}"
        return text(value)

    def line(value: Any) -> str:
        if isinstance(value, list):
            return " ".join(
                word(part) if "{" in word(part) else shlex.quote(word(part)) for part in value if word(part)
            )
        return word(value)

    def section(keys: dict[str, Any]) -> dict[str, str]:
        settings = {key.replace("_", ""): "\n".join(map(line, listed(value))) for key, value in keys.items()}
        variables = "\n".join(f"{name}={word(value)}" for name, value in table(keys, "set_env").items())
        return settings | ({"setenv": variables} if variables else {})

    environments = {f"testenv:{name}": section(table(keys)) for name, keys in table(root, "env").items()}
    return {"tox": section(root), "testenv": section(table(root, "env_run_base")), **environments}


def _expand(written: str) -> list[str]:
    """`py{311,312}-django` and the like, spelled out."""
    names = [name.strip() for name in re.split(r"[,\n](?![^{]*\})", re.sub(r"#.*", "", written)) if name.strip()]
    done: list[str] = []
    for _ in range(MAX_NAMES):
        if not names:
            break
        name = names.pop(0)
        if braces := re.search(r"\{([^{}]*)\}", name):
            names[:0] = [
                name[: braces.start()] + choice.strip() + name[braces.end() :] for choice in braces[1].split(",")
            ]
        else:
            done.append(name)
    return done


def _listed(sections: Sections, python: str, factors: list[str]) -> list[str]:
    """One environment for this Python, on the newest released dependencies, and those that name no Python."""
    names = _expand(sections.get("tox", {}).get("envlist", "")) or ["py"]
    names = [name for name in names if set(name.split("-")) >= {*factors}] or names
    by_python = [name for name in names if any(map(INTERPRETER.fullmatch, name.split("-")))]
    ours = {f"py{python.replace('.', '')}", f"py{python}", python}

    def merit(name: str) -> tuple[bool, ...]:
        is_check = bool(re.search(r"lint|qa|type|mypy|doc|flake|style", name))
        return not is_check, "pypy" not in name, bool(ours & set(name.split("-"))), not UNRELEASED.search(name)

    best = [max(reversed(by_python), key=merit)] if by_python else []
    return best + [name for name in names if name not in by_python]


class Environment:
    def __init__(self, shell: Shell, sections: Sections, name: str, posargs: str) -> None:
        self.shell, self.sections, self.name, self.posargs = shell, sections, name, posargs
        self.factors = {*name.split("-"), "linux", *([f"py{shell.python.replace('.', '')}"] if name == "py" else [])}

    def scripts(self) -> Scripts:
        shell = self.shell
        shell.exported["TOX_ENV_NAME"] = self.name
        for line in self.lines("setenv"):
            if line.startswith("file|"):
                shell.exported |= read_env_file(shell.files, shell.path(line.removeprefix("file|")))
            elif "=" in line:
                key, value = line.split("=", 1)
                shell.exported[key.strip()] = value.strip()
        shell.emit(["pip", "install", *self._requirements()])
        if "lock-runner" in "".join(self.lines("runner")):
            shell.emit(["uv", "sync"])
        for folder in self.lines("changedir"):
            shell.enter(folder)
        for line in self.lines("commandspre") + self.lines("commands"):
            yield shell.child(), line.removeprefix("-").strip()

    def _requirements(self) -> list[str]:
        words = []
        for line in self.lines("deps"):
            words += line.split(None, 1) if line.startswith("-") else [line]
        words += [f"--group={name}" for name in self._names("dependencygroups") + self._names("onlygroups")]
        skips = [*self.lines("skipinstall"), self.sections.get("tox", {}).get("skipsdist", "")]
        is_skipped = "true" in map(str.lower, skips) or "skip" in self.lines("package")
        if not is_skipped or "true" in map(str.lower, self.lines("usedevelop")):
            words.append(f".[{','.join(self._names('extras'))}]")
        return words

    def _names(self, key: str) -> list[str]:
        return re.findall(r"[\w.-]+", " ".join(self.lines(key)))

    def lines(self, key: str) -> list[str]:
        own = self.sections.get(f"testenv:{self.name}", {})
        value = self._filtered(own.get(key, self.sections.get("testenv", {}).get(key, "")))
        value = value.replace("[]", "{posargs}") if key == "commands" else value
        for _ in range(6):
            value = bounded(re.sub(r"(?<![\\$])\{([^{}]*)\}", lambda match: self._substitute(match[1]), value))
        return [line.strip() for line in value.splitlines() if line.strip()]

    def _filtered(self, value: str) -> str:
        kept = []
        for line in re.sub(r"\\\n", " ", value).splitlines():
            line = re.sub(r"(^|\s)#.*", "", line).strip()
            if not (conditional := CONDITION.fullmatch(line)):
                kept.append(line)
            elif any(
                all((f.lstrip("!") in self.factors) != f.startswith("!") for f in choice.split("-"))
                for choice in _expand(conditional[1])
            ):
                kept.append(conditional[2])
        return "\n".join(kept)

    def _substitute(self, inner: str) -> str:
        kind, _, rest = inner.partition(":")
        if reference := re.fullmatch(r"\[(.+)\](\w+)", inner):
            return self._filtered(self.sections.get(reference[1], {}).get(reference[2].replace("_", ""), ""))
        if kind == "posargs":
            return self.posargs or rest
        if kind == "env":
            name, _, default = rest.partition(":")
            return self.shell.exported.get(name, default)
        if kind == "tty":
            return rest.partition(":")[2]
        root = inside(self.shell.folder)
        known = {
            "toxinidir": root,
            "toxroot": root,
            "envname": self.name,
            "envpython": "python",
            "basepython": "python",
        }
        known |= {"envbindir": "/venv/bin", "/": "/", ":": ":", "envtmpdir": "/tmp", "tempdir": "/tmp"}
        return known.get(inner.replace("_", ""), UNKNOWN)

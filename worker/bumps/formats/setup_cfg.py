"""setuptools' declarative setup.cfg."""

import configparser

from packaging.utils import canonicalize_name

from worker.bumps.formats.requirements import logical_lines
from worker.bumps.model import BUILD, MAIN, Declarations, Include, extra, from_pep508, group
from worker.bumps.paths import join
from worker.bumps.text import Unreadable

LISTS = {"install_requires": MAIN, "setup_requires": BUILD, "tests_require": group("tests-require")}


def parse_ini(path: str, text: str) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text, path)
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0]
        raise Unreadable(path, line, "this is neither a section, a key nor an indented value") from error
    return parser


def read(path: str, text: str) -> Declarations:
    parser, found = parse_ini(path, text), Declarations(path)
    tables = {name: dict(parser[name]) for name in parser.sections()}
    options = {key.replace("-", "_"): value for key, value in tables.get("options", {}).items()}
    found.name = canonicalize_name(tables.get("metadata", {}).get("name", ""))
    found.version = tables.get("metadata", {}).get("version", "")
    found.requires_python = options.get("python_requires", "")
    found.installable = bool(found.name)
    lists = [(section, options.get(key, "")) for key, section in LISTS.items()]
    lists += [(extra(name), value) for name, value in tables.get("options.extras_require", {}).items()]
    for section, value in lists:
        for _, entry in logical_lines(value):
            line = text.count("\n", 0, max(text.find(entry), 0)) + 1
            try:
                _add(found, entry, section, line, is_only_line="\n" not in value)
            except ValueError as error:
                raise Unreadable(path, line, f"`{entry}`: {error}") from error
    return found


def _add(found: Declarations, entry: str, section: str, line: int, is_only_line: bool) -> None:
    if entry.startswith("file:"):
        paths = entry.removeprefix("file:").split(",")
        found.includes += [Include(join(found.folder, path.strip()), line, section) for path in paths]
    elif not entry.startswith("%("):
        try:
            found.dependencies.append(from_pep508(entry, found.folder, section, line))
        except ValueError:
            if not is_only_line:
                raise
            # On the key's own line, setuptools takes a semicolon to part two requirements.
            found.dependencies += [from_pep508(part, found.folder, section, line) for part in entry.split(";")]

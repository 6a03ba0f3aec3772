"""What a run of CI steps installs."""

import re
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from worker.bumps.model import extra, group
from worker.bumps.paths import join
from worker.bumps.projects import Project
from worker.recipe.ci.data import read_toml, table, texts
from worker.recipe.ci.shell import UNKNOWN, Step, all_options, from_root, values
from worker.recipe.conventions import declared_sections, words_of

PIP_VALUES = {
    "-r", "--requirement", "-c", "--constraint", "-e", "--editable", "--group", "--extra", "-i", "--index-url", "-f",
    "--extra-index-url", "--find-links", "--no-binary", "--only-binary", "--upgrade-strategy", "--python", "-p",
    "--resolution", "--progress-bar", "--cache-dir", "--pip-args", "-t", "--target", "--trusted-host", "--timeout",
    "--retries", "--root-user-action", "-C", "--config-settings", "--exclude-newer", "--prerelease",
}  # fmt: skip
LOCK_VALUES = {"--with", "--without", "--only", "-E", "--extras", "-G", "--group", "--categories", "-dG"}
GROUP_OPTIONS = ("--group", "--only-group", "--only", "--categories", "-G", "-dG")
LOCK_TOOLS = {"uv": "uv.lock", "poetry": "poetry.lock", "pdm": "pdm.lock", "pipenv": "Pipfile.lock"}
# What CI installs in order to install, run or report. The tests import none of it.
MACHINERY = re.compile(
    r"pip|wheel|build|twine|virtualenv|codecov.*|coveralls|pipx|pip-.*|pre-commit.*"
    r"|(uv|tox|nox|poetry|pdm|pipenv|hatch)(-.*)?"
)
NOT_FOR_TESTS = {"doc", "docs", "documentation", "release", "publish", "deploy", "benchmark", "benchmarks", "actions"}


@dataclass
class Installs:
    lock: str | None = None  # the lock whose tool is called
    requirement_files: list[str] = field(default_factory=list)
    constraint_files: list[str] = field(default_factory=list)
    sections: list[str] = field(default_factory=list)
    tools: dict[str, str] = field(default_factory=dict)  # name -> requirement
    project: bool | None = None  # whether the project itself is installed, where CI says
    uses_manager: bool = False  # uv, Poetry, PDM or Pipenv installs the project's dependencies
    origin: str = ""

    @property
    def says_anything(self) -> bool:
        return bool(self.uses_manager or self.requirement_files or self.sections or self.project)


def read_installs(project: Project, steps: list[Step]) -> Installs:
    found = Installs()
    for step in steps:
        before = repr(found)
        match step.words:
            case ("pip", *words) if "install" in words:
                _read_pip(found, project, step, words[words.index("install") + 1 :])
            case ("pip", "sync", *words) | ("piptools", "sync", *words) | ("pip-sync" | "pip-sync-faster", *words):
                paths = all_options(words, PIP_VALUES)[1] or ["requirements.txt"]
                _read_pip(found, project, step, [f"--requirement={path}" for path in paths])
            case ("python", "setup.py", "develop" | "install", *_) | ("flit", "install", *_):
                found.project = True
            case (tool, "install" | "sync", *words) if tool in LOCK_TOOLS:
                _read_manager(found, project, tool, words)
        if repr(found) != before and (not found.origin or found.says_anything):
            found.origin = step.origin
    known = declared_sections(project)
    found.sections = [
        s for s in dict.fromkeys(found.sections) if s in known or (s.startswith("extra:") and found.project)
    ]
    return found


def _read_pip(found: Installs, project: Project, step: Step, words: list[str]) -> None:
    options, targets = all_options(words, PIP_VALUES)
    constraints = [*values(options, "-c", "--constraint"), *step.variables.get("PIP_CONSTRAINT", "").split()]
    for paths, named in (
        (found.requirement_files, values(options, "-r", "--requirement")),
        (found.constraint_files, constraints),
    ):
        for path in (from_root(step.folder, word) for word in named):
            if path in project.files and path not in paths and not path.endswith(".toml"):
                paths.append(path)
    found.sections += [group(name.rpartition(":")[2]) for name in values(options, "--group")]
    found.sections += _extras(project, options, "--extra")
    for target in [*targets, *values(options, "-e", "--editable")]:
        place, _, extras = target.partition("[")
        if place and (from_root(step.folder, place) == project.folder or place.endswith((".whl", ".tar.gz", "dist/*"))):
            # tox asks for the project even where there is nothing to build.
            found.project = any(manifest.folder == project.folder for manifest in project.readable(project.manifests))
            found.sections += [extra(name) for name in re.findall(r"[\w.-]+", extras)]
        elif UNKNOWN not in target:
            _add_tool(found, target)


def _add_tool(found: Installs, written: str) -> None:
    try:
        requirement = Requirement(written)
    except InvalidRequirement:
        return
    name = canonicalize_name(requirement.name)
    if not requirement.url and not MACHINERY.fullmatch(name):
        found.tools[name] = written


def _extras(project: Project, options: list[tuple[str, str]], *names: str) -> list[str]:
    if "--all-extras" in dict(options):
        return _all(project, "extra:")
    return [extra(name) for name in _split(options, *names)]


def _all(project: Project, kind: str) -> list[str]:
    return [s for s in declared_sections(project) if s.startswith(kind) and not words_of(s) & {*NOT_FOR_TESTS, "hatch"}]


def _split(options: list[tuple[str, str]], *names: str) -> list[str]:
    return re.findall(r"[\w.:-]+", " ".join(values(options, *names)))


def _read_manager(found: Installs, project: Project, tool: str, words: list[str]) -> None:
    options = all_options(words, LOCK_VALUES)[0]
    flags = set(dict(options))
    lock = join(project.folder, LOCK_TOOLS[tool])
    found.lock, found.uses_manager = lock if lock in project.files else found.lock, True
    if flags & {"--no-root", "--no-install-project", "--no-self"} and found.project is None:
        found.project = False
    elif tool == "uv" or "--only-root" in flags:
        found.project = found.project or None
    named = _split(options, *GROUP_OPTIONS, *(["--with"] if tool == "poetry" else []))
    groups = [group(name.removesuffix("-packages")) for name in named]
    if not flags & {"--only-group", "--only", "--no-default-groups", "--no-dev", "--prod", "--production"}:
        groups += _default_groups(project, tool) if tool != "pipenv" or flags & {"--dev", "-d"} else []
    groups += _all(project, "group:") if "--all-groups" in flags else []
    left_out = {group(name) for name in _split(options, "--without", "--no-group")}
    found.sections += [name for name in groups if name not in left_out]
    found.sections += _extras(project, options, "--extra", "-E", "--extras")
    if tool == "pdm":
        found.sections += _all(project, "extra:") if ":all" in named else [extra(name) for name in named]
    for written in values(options, "--with", "-w") if tool == "uv" else ():
        for part in re.split(r",(?=[A-Za-z])(?![^\[]*\])", written):
            _add_tool(found, part)


def _default_groups(project: Project, tool: str) -> list[str]:
    """The groups that a tool installs unasked."""
    settings = table(read_toml(project.files, join(project.folder, "pyproject.toml")), "tool", tool)
    if tool in ("poetry", "pdm") or settings.get("default-groups") == "all":
        optional = {group(name) for name in table(settings, "group") if table(settings, "group", name).get("optional")}
        return [name for name in _all(project, "group:") if name not in optional]
    return [group(name) for name in texts(settings.get("default-groups", "dev"))]

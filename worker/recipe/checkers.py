"""The repository's own type checker and linter."""

import re
from collections.abc import Iterator

from worker.bumps import formats
from worker.bumps.paths import join
from worker.bumps.projects import Project
from worker.recipe.ci.data import read_text
from worker.recipe.ci.workflows import CiJob
from worker.recipe.commands import ALWAYS, as_checker
from worker.recipe.installs import read_installs
from worker.recipe.model import Recipe
from worker.recipe.plan import planned_names
from worker.recipe.trail import concerns

# A tool's command where CI gives none, and the files that show it to be configured.
CONFIGURED = {
    "mypy": ("mypy .", {"mypy.ini": "", ".mypy.ini": "", "pyproject.toml": "[tool.mypy", "setup.cfg": "[mypy"}),
    "ruff": ("ruff check", {"ruff.toml": "", ".ruff.toml": "", "pyproject.toml": "[tool.ruff"}),
    "flake8": ("flake8", {".flake8": "", "setup.cfg": "[flake8", "tox.ini": "[flake8"}),
}
STUBS = re.compile(r"types-.*|.*-stubs")


def with_checkers(recipe: Recipe, project: Project, jobs: list[CiJob], bumped: list[str], may_install: bool) -> Recipe:
    """Takes each tool once, and only if the repository says which version of it to use, or CI installs it."""
    present = planned_names(project.files, recipe)
    declared = _declared(project) if may_install else set()
    checkers: dict[str, str] = {}
    origins: dict[str, None] = {}
    wanted, tools = list(recipe.wanted), list(recipe.tools)
    for tool, line, origin, requirement in _candidates(recipe, project, jobs):
        is_due = tool in ALWAYS or any(tool in name.split("-") for name in bumped)
        if tool in checkers or not is_due or not (tool in present or tool in declared or (requirement and may_install)):
            continue
        checkers[tool], origins[origin] = line, None
        if tool not in present and tool not in declared:
            tools.append(requirement)
        needs = {tool, *filter(STUBS.fullmatch, declared if tool in ("mypy", "ty", "pyrefly", "basedpyright") else ())}
        wanted += sorted(needs & declared - present)
    recipe = recipe.with_parts(", ".join(origins), checkers=tuple(checkers.values()))
    return recipe.with_parts("", wanted=tuple(dict.fromkeys(wanted)), tools=tuple(tools))


def _candidates(recipe: Recipe, project: Project, jobs: list[CiJob]) -> Iterator[tuple[str, str, str, str]]:
    """A tool, its line, where that stands, and the requirement by which its job installs it."""
    for job in jobs:
        for step in job.steps if job.gates_changes else ():
            if (checker := as_checker(step, recipe.workdir)) and concerns(project, step):
                tool, line = checker
                installs = read_installs(project, [other for other in job.steps if other.scope == step.scope])
                yield tool, line, step.origin, installs.tools.get(tool, "")
    if any(job.path for job in jobs):
        return
    for tool, (line, signs) in CONFIGURED.items():
        for name, sign in signs.items():
            path = join(recipe.workdir, name)
            if path in project.files and sign in (settings := read_text(project.files, path)):
                names_files = re.search(
                    r"^(files|packages) *=", settings.partition(sign or "[mypy]")[2].partition("\n[")[0], re.M
                )
                yield tool, line.removesuffix(" .") if names_files else line, path, ""


def _declared(project: Project) -> set[str]:
    sources = project.readable(project.manifests + project.requirement_files)
    locked = (name for path in project.locks[:1] for name in formats.read_lock(project.files, path).by_name)
    return {*locked, *(dependency.name for source in sources for dependency in source.dependencies)}

"""Lays greenbump.toml over what was inferred."""

import re
from dataclasses import replace

from config.repository import SETTINGS_PATH, RecipeOverrides, RepositorySettings
from worker.bumps import formats
from worker.bumps.model import extra, group
from worker.bumps.paths import is_within
from worker.bumps.projects import Project, find_projects
from worker.recipe import services
from worker.recipe.commands import TestCommand, any_command, as_test
from worker.recipe.conventions import declared_sections
from worker.recipe.model import Recipe, Service
from worker.recipe.trail import job_of
from worker.run import CannotVerify
from worker.trees import Files

MISPLACED = re.compile(r"(\.github/)?\.?greenbump\.(toml|ya?ml|json)(\.txt)?", re.I)


def with_environment(recipe: Recipe, project: Project, given: RecipeOverrides) -> Recipe:
    """The parts that decide what is installed, and where the tests run."""
    _check_names(project, given)
    if given.requirements is not None:
        lock = next(filter(formats.is_lock, given.requirements), None)
        files = tuple(
            path for path in given.requirements if not formats.is_lock(path) and not formats.is_manifest(path)
        )
        recipe = recipe.with_parts(SETTINGS_PATH, lock=lock, requirement_files=files)
    lists = {"extras": given.extras, "groups": given.groups, "tools": given.tools, "setup": given.setup}
    parts = {"workdir": given.workdir, "install_project": given.install}
    recipe = recipe.with_parts(
        SETTINGS_PATH, **{key: tuple(value) for key, value in lists.items() if value is not None}
    )
    return recipe.with_parts(SETTINGS_PATH, **{key: value for key, value in parts.items() if value is not None})


def with_tests(recipe: Recipe, project: Project, given: RecipeOverrides) -> Recipe:
    if given.test is not None:
        command, variables = _test_command(recipe, project, given.test)
        recipe = recipe.with_parts(
            SETTINGS_PATH, runner=command.runner, arguments=command.arguments, junit=command.junit
        )
        recipe = replace(recipe, variables=recipe.variables | variables)
    if given.junit is not None and recipe.runner == "command":
        recipe = replace(recipe, junit=given.junit)
    if given.variables:
        recipe = recipe.with_variables(SETTINGS_PATH, recipe.variables | given.variables)
    known = [*recipe.services, *services.named_in(recipe.variables)]
    if given.services is None:
        origin = "" if recipe.services else recipe.origins.get("variables", "")
        return recipe.with_parts(origin, services=services.merged(known, recipe.variables))
    asked = []
    for kind in given.services:
        asked += [service for service in known if service.kind == kind] or [Service(kind, services.PORTS[kind])]
    return recipe.with_parts(SETTINGS_PATH, services=services.merged(asked, recipe.variables))


def unused_settings(files: Files, settings: RepositorySettings) -> list[str]:
    """Not errors, since an organisation's defaults may name folders that only some of its repositories have."""
    projects = find_projects(files) if settings.projects else {}
    unused = [
        f'[projects."{folder}"], which names no project' for folder in settings.projects if folder not in projects
    ]
    misplaced = (path for path in files.paths if MISPLACED.fullmatch(path) and path != SETTINGS_PATH)
    return unused + [f"{path}, since settings are read from {SETTINGS_PATH}" for path in misplaced]


def _test_command(recipe: Recipe, project: Project, line: str) -> tuple[TestCommand, dict[str, str]]:
    """A line that comes down to one known runner is reported test by test. Any other is run as it is written."""
    steps = job_of(project, line, recipe.python, SETTINGS_PATH, recipe.workdir).steps
    steps = [step for step in steps if step.words[0] not in ("pip", "uv", "set", "echo", "coverage")]
    if len(steps) == 1 and steps[0].folder == recipe.workdir and steps[0].is_certain and not re.search(r"[$`]", line):
        command = as_test(project.files, steps[0])
        if command and command.runner != "command":
            return command, services.passable(steps[0].variables)
    return any_command(line), {}


def _check_names(project: Project, given: RecipeOverrides) -> None:
    files = project.files
    faults = [
        f"`requirements` names {path}, which is not a file of the repository"
        for path in given.requirements or ()
        if path not in files
    ]
    if len(list(filter(formats.is_lock, given.requirements or ()))) > 1:
        faults.append("`requirements` names more than one lock")
    if given.workdir and not any(is_within(path, given.workdir) and path != given.workdir for path in files.paths):
        faults.append(f"`workdir` names {given.workdir}, which is not a folder of the repository")
    is_computed = any(manifest.computed for manifest in project.readable(project.manifests))
    if (given.extras or given.groups) and not is_computed:
        known = declared_sections(project)
        for key, section, names in (("extras", extra, given.extras), ("groups", group, given.groups)):
            faults += [
                f"`{key}` names `{name}`, which the project does not declare"
                for name in names or ()
                if section(name) not in known
            ]
    if faults:
        raise CannotVerify(f"In {SETTINGS_PATH}, {'; '.join(faults)}. Correct it on the base branch.")

"""Works out a recipe: from the CI workflow first, then from task runners, then from conventions."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace

from config.repository import SETTINGS_PATH, RepositorySettings
from worker.bumps import formats
from worker.bumps.kinds import is_export, is_requirements_lock
from worker.bumps.paths import folder_of, is_within, join
from worker.bumps.projects import Project, find_project
from worker.recipe import overrides, services
from worker.recipe.checkers import with_checkers
from worker.recipe.ci.shell import Step
from worker.recipe.ci.workflows import CiJob, read_jobs, unreadable_workflows
from worker.recipe.commands import as_setup
from worker.recipe.conventions import conventional_files, conventional_sections, is_package
from worker.recipe.installs import Installs, read_installs
from worker.recipe.interpreter import Interpreters
from worker.recipe.model import Recipe
from worker.recipe.plan import install_plan, name_of, planned_names
from worker.recipe.trail import Trail, best_trail, conventional_jobs, job_of, likely_test_job
from worker.trees import Files

SEED = "setuptools<66"  # as Python 3.11 bundles it; later ones warn of pkg_resources, then drop it


def infer_recipe(
    files: Files,
    project: str,
    settings: RepositorySettings,
    pythons: list[str],
    bumped: Iterable[str] = (),
    above: str = "",
) -> Recipe:
    """`pythons` are the minor versions on this machine. `bumped` packages are installed even if no test needs them.

    `above` is a Python that the bump has dropped: the next one that the project allows is taken, if there is any.
    """
    found, given, bumped = find_project(files, project), settings.overrides_for(project), list(bumped)
    interpreters = Interpreters(found, pythons)
    recipe = _by_convention(found)
    is_frozen = _is_frozen(found, recipe)
    jobs = read_jobs(
        files, project, (lambda version: (version == given.python,)) if given.python else interpreters.merit
    )
    trail = best_trail(found, jobs)
    if is_frozen and not (trail and _runs_on(found, trail, recipe)):
        jobs, trail = [], None
    unfollowed = None if trail else likely_test_job(found, jobs)
    job = trail.job if trail else unfollowed
    python, origin = interpreters.choose(job.python, job.path) if job else interpreters.choose("", "")
    if above and (newer := interpreters.next_after(above)):
        python, origin = newer, f"the bump, which does not install on {above}"
    recipe = recipe.with_parts(SETTINGS_PATH if given.python else origin, python=given.python or python)
    if not trail and not is_frozen:
        local_jobs = list(conventional_jobs(found, recipe.python))
        jobs, trail = jobs + local_jobs, best_trail(found, local_jobs)
    recipe = _from_trail(recipe, found, trail) if trail else recipe
    recipe = _with_job(recipe, unfollowed) if unfollowed else recipe
    passed_over = (*overrides.unused_settings(files, settings), *unreadable_workflows(files), *_system_packages(job))
    recipe = recipe.with_parts("the base", passed_over=passed_over)
    recipe = overrides.with_environment(recipe, found, given)
    recipe = recipe if is_frozen or given.tools is not None else _with_seed(recipe, files, trail)
    recipe = recipe if trail else _with_conventional_tests(recipe, found)
    recipe = _with_surroundings(recipe, found, is_from_ci=bool(trail and trail.job.path))
    recipe = overrides.with_tests(recipe, found, given)
    if given.checkers is None:
        recipe = with_checkers(recipe, found, jobs, bumped, may_install=not is_frozen)
    else:
        recipe = recipe.with_parts(SETTINGS_PATH, checkers=tuple(given.checkers))
    return _with_wanted(recipe, files, bumped, given.checkers or [])


def _by_convention(project: Project) -> Recipe:
    lock, requirement_files = conventional_files(project)
    recipe = Recipe(project.folder, "", project.folder, lock, requirement_files, install_project=is_package(project))
    if _is_frozen(project, recipe):
        is_named = any(manifest.name for manifest in project.readable(project.manifests))
        return replace(recipe, install_project=recipe.install_project or (is_named and _has_src(project)))
    return _with_sections(recipe, "", conventional_sections(project))


def _is_frozen(project: Project, recipe: Recipe) -> bool:
    """Whether requirements files that call themselves locks hold the whole test environment."""
    paths = recipe.requirement_files
    has_pytest = any(d.name == "pytest" for source in project.readable(paths) for d in source.dependencies)
    return has_pytest and all(is_requirements_lock(project.files, path) for path in paths)


def _runs_on(project: Project, trail: Trail, recipe: Recipe) -> bool:
    """CI that builds some other environment says nothing of how to test in this one."""
    installs = _installs(project, trail)
    named = {*installs.requirement_files, *installs.constraint_files}
    return not installs.says_anything or not named.isdisjoint(recipe.requirement_files)


def _has_src(project: Project) -> bool:
    return any(is_within(path, join(project.folder, "src")) for path in project.files.paths)


def _with_sections(recipe: Recipe, origin: str, sections: Iterable[str]) -> Recipe:
    parts = [section.partition(":") for section in dict.fromkeys(sections)]
    extras, groups = (tuple(name for kind, _, name in parts if kind == wanted) for wanted in ("extra", "group"))
    return recipe.with_parts(origin, extras=extras, groups=groups)


def _installs(project: Project, trail: Trail) -> Installs:
    return read_installs(project, [step for step in trail.before if step.scope == trail.step.scope])


def _from_trail(recipe: Recipe, project: Project, trail: Trail) -> Recipe:
    step, command = trail.step, trail.command
    recipe = recipe.with_parts(
        step.origin, workdir=step.folder, runner=command.runner, arguments=command.arguments, junit=command.junit
    )
    origins = dict.fromkeys(filter(None, (trail.job.path, step.origin)))
    recipe = recipe.with_parts(", ".join(origins), variables=services.passable(step.variables))
    recipe = _with_services(_with_installs(recipe, project, _installs(project, trail)), trail.before)
    setup = {
        line: earlier.origin for earlier in trail.before if (line := as_setup(project.files, earlier, step.folder))
    }
    return recipe.with_parts(", ".join(dict.fromkeys(setup.values())), setup=(*recipe.setup, *setup))


def _with_job(recipe: Recipe, job: CiJob) -> Recipe:
    variables = {key: value for step in job.steps for key, value in services.passable(step.variables).items()}
    recipe = recipe.with_variables(job.path, variables | recipe.variables)
    return recipe if recipe.services else _with_services(recipe, job.steps)


def _system_packages(job: CiJob | None) -> list[str]:
    """The sandbox sees the worker's own programs and libraries, so it is the operator who must install these."""
    calls = [step.words for step in (job.steps if job else ()) if step.words[0] in ("apt", "apt-get")]
    words = [word for call in calls if "install" in call for word in call[call.index("install") + 1 :]]
    names = [word for word in words if re.fullmatch(r"[a-z][\w.+-]*", word) and not services.kind_of(word)]
    return [f"the system packages {', '.join(dict.fromkeys(names))}, which the worker may lack"] if names else []


def _with_installs(conventional: Recipe, project: Project, installs: Installs) -> Recipe:
    recipe, files = conventional, project.files
    if installs.says_anything:
        own = [path for path in installs.requirement_files if not (project.locks and is_export(files, path))]
        # A lock is passed over only by a CI that installs from files of its own and never calls the lock's tool.
        is_exported = own != installs.requirement_files
        lock = installs.lock or (project.locks[0] if project.locks and (is_exported or not own) else None)
        recipe = recipe.with_parts(installs.origin, lock=lock, requirement_files=tuple(own))
        recipe = recipe.with_parts(installs.origin, constraint_files=() if lock else tuple(installs.constraint_files))
        recipe = _with_sections(
            recipe, installs.origin, [*installs.sections, *(conventional_sections(project) if is_exported else ())]
        )
        is_implied = conventional.install_project and (installs.uses_manager or _has_src(project))
        recipe = recipe.with_parts(
            installs.origin, install_project=is_implied if installs.project is None else installs.project
        )
    locked = formats.read_lock(files, recipe.lock).by_name if recipe.lock else {}
    present = planned_names(files, recipe) | {manifest.name for manifest in project.readable(project.manifests)}
    tools = {name: written for name, written in installs.tools.items() if name not in present}
    recipe = recipe.with_parts(
        installs.origin, tools=tuple(written for name, written in tools.items() if name not in locked)
    )
    recipe = recipe.with_parts("", wanted=tuple(name for name in tools if name in locked))
    if recipe.runner == "pytest" and "pytest" not in {*present, *tools} and not recipe.extras:
        # Something that we could not follow installed the test tools.
        recipe = _with_sections(recipe, "", [*installs.sections, *conventional_sections(project)])
        more = () if recipe.lock else conventional.requirement_files
        recipe = recipe.with_parts("", requirement_files=tuple(dict.fromkeys((*recipe.requirement_files, *more))))
    return recipe


def _with_seed(recipe: Recipe, files: Files, trail: Trail | None) -> Recipe:
    """Before Python 3.12 a new environment held setuptools, unless uv made it, so much code uses it undeclared."""
    steps = trail.before if trail else []
    is_seeded = formats.format_of(recipe.lock or "") in ("poetry.lock", "Pipfile.lock") or (steps and not recipe.lock)
    if not is_seeded or int(recipe.python.split(".")[1]) >= 12:
        return recipe
    plan = install_plan(files, recipe)
    is_named = name_of(SEED) in map(name_of, (*recipe.tools, *plan.requirements, *plan.constraints))
    return recipe if is_named else recipe.with_parts("", tools=(*recipe.tools, SEED))


def _with_services(recipe: Recipe, steps: list[Step], kinds: Iterable[str] = services.PORTS) -> Recipe:
    started = [found for found in services.started_by(steps) if found[0].kind in kinds]
    origin = ", ".join(dict.fromkeys(step.origin for _, step, _ in started))
    setup = dict.fromkeys([*(line for *_, lines in started for line in lines), *recipe.setup])
    return recipe.with_parts(origin, services=tuple(service for service, _, _ in started), setup=tuple(setup))


def _with_conventional_tests(recipe: Recipe, project: Project) -> Recipe:
    planned = planned_names(project.files, recipe)
    paths = [
        posixpath.relpath(path, recipe.workdir)
        for path in project.files.paths
        if path.endswith(".py") and is_within(path, recipe.workdir)
    ]
    if "pytest" in planned or any(path.endswith("conftest.py") for path in paths):
        return recipe
    managers = sorted((path for path in paths if re.fullmatch(r"([^/]+/)?manage\.py", path)), key=len)
    if managers and "django" in planned:
        manager = join(recipe.workdir, managers[0])
        workdir = recipe.workdir if "workdir" in recipe.origins else folder_of(manager)
        arguments = (posixpath.relpath(manager, workdir), "test", "--noinput")
        return recipe.with_parts(manager, workdir=workdir, runner="django", arguments=arguments)
    if not any(re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", path) for path in paths):
        return replace(recipe, arguments=tuple(path for path in paths if re.search(r"(^|/)[^/]*tests?\.py$", path)))
    return recipe


def _with_surroundings(recipe: Recipe, project: Project, is_from_ci: bool) -> Recipe:
    """Sample env files and Compose services. CI shows what is enough, so beside it only required variables count."""
    folders = list(dict.fromkeys((recipe.workdir, project.folder, ".")))
    sample, path = services.sample_variables(project.files, folders, only_required=is_from_ci)
    if sample.keys() - recipe.variables.keys():
        recipe = recipe.with_variables(path, sample | recipe.variables)
    if is_from_ci or recipe.services:
        return recipe
    planned = planned_names(project.files, recipe)
    kinds = [kind for kind, drivers in services.DRIVERS.items() if drivers & planned]
    return _with_services(recipe, job_of(project, "docker compose up", "", "").steps, kinds) if kinds else recipe


def _with_wanted(recipe: Recipe, files: Files, bumped: list[str], checkers: list[str]) -> Recipe:
    """Keeps only those that change what is installed, so that most bumps of one base share a baseline."""
    tools = [
        *(["pytest"] if recipe.runner == "pytest" else []),
        *(word for line in checkers for word in line.split()[:1]),
    ]
    names = tuple(dict.fromkeys((*recipe.wanted, *tools, *bumped)))
    without, with_all = (install_plan(files, replace(recipe, wanted=wanted)).requirements for wanted in ((), names))
    added = set(map(name_of, set(with_all) - set(without)))
    return recipe.with_parts("the bump and the checkers", wanted=tuple(name for name in names if name in added))

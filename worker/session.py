"""One pull request's run: its record, its bumps, and an installed job for each project."""

import re
import time

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

import sandbox
from config.repository import SETTINGS_PATH, RepositorySettings, SettingsError, load_settings
from worker.bumps import dependency_changes, read_bumps
from worker.cache import Cache
from worker.install import Bench, Conflict, Install, InstallError
from worker.install.pythons import available_pythons
from worker.install.resolver import Choices, conflict
from worker.job import Job, Options
from worker.recipe import InconsistentLock, describe, infer_recipe, settings_hint
from worker.recipe.model import Recipe
from worker.run import Bump, CannotVerify, Event, Run, Stage
from worker.testing import Suite
from worker.workspace import Change


class Uninstallable(Exception):
    """The bump cannot be installed, and the fault is its own."""

    def __init__(self, cause: CannotVerify) -> None:
        super().__init__(str(cause))
        self.log = cause.log

    @property
    def dropped_python(self) -> str | None:
        """The newest Python that the new release refuses, if that is the conflict."""
        floor = re.search(r"(?:depends on|requires) Python ?>=? ?3\.(\d+)", str(self))
        return f"3.{int(floor[1]) - 1}" if floor else None


class Session:
    def __init__(self, change: Change, options: Options, run: Run | None = None) -> None:
        self.change = change
        self.options = options
        self.run = run or Run()
        self._began = time.monotonic()
        self.emit("bumps", "Reading what moved")
        self.run.bumps = read_bumps(change.before, change.head, None)
        # A fault in the settings must not block the pull request that mends it.
        self.settings = self._settings() if self.run.bumps else RepositorySettings()
        self.ignored = {canonicalize_name(name) for name in self.settings.ignore}

    def _settings(self) -> RepositorySettings:
        base = self.change.base
        try:
            own = base.read(SETTINGS_PATH) if SETTINGS_PATH in base else None
            return load_settings(own, self.options.organisation_settings)
        except SettingsError as error:
            raise CannotVerify(f"{str(error).removesuffix('.')}. Mend it on the base branch.") from error

    def emit(self, stage: Stage, message: str) -> None:
        event = Event(stage=stage, message=message, seconds=round(time.monotonic() - self._began, 2))
        self.run.events.append(event)
        self.options.on_event(event)

    def projects(self) -> list[str]:
        return sorted({bump.project for bump in self.run.bumps if bump.name not in self.ignored})

    def job(self, project: str, above: str = "") -> Job:
        """`above` asks for a Python newer than that one."""
        names = [bump.name for bump in self.run.bumps if bump.project == project and bump.name not in self.ignored]
        recipe = infer_recipe(self.change.before, project, self.settings, available_pythons(), names, above)
        self.run.recipe = [part for part in self.run.recipe if part.project != project] + describe(recipe)
        self.emit(
            "recipe", f"Python {recipe.python} and {recipe.runner}" + (f" in {project}" if project != "." else "")
        )
        sandbox.check_isolation()
        bumps = self._bumps_under(recipe)
        bench = Bench(recipe, self.options.settings, self.options.scope, self.change.version)
        self.emit("install", "Installing the old and the new environment")
        try:
            return self._installed(bench, bumps)
        except InstallError as error:
            if job := self._as_of_base(bench, bumps):
                return job
            raise CannotVerify(f"{error} {mending(recipe)}", error.log) from error

    def as_of_base(self, job: Job) -> Job | None:
        """The job with what no file pins chosen as of the base's date, if a failing test then passes."""
        if job.old.plan.locked or job.bench.choices != Choices() or not self.change.date:
            return None
        self.emit("tests", "Some tests fail before the bump; trying the releases of the base's date")
        try:
            old = job.bench.install(self.change.before, Choices(as_of=self.change.date))
        except InstallError:
            return None
        if old.packages == job.old.packages or not job.suite.mends_failures(old):
            return None
        return self._as_of_base(job.bench, job.bumps)

    def _as_of_base(self, today: Bench, bumps: list[Bump]) -> Job | None:
        if not self.change.date:
            return None
        bench = Bench(today.recipe, self.options.settings, self.options.scope, self.change.version)
        as_of = Choices(as_of=self.change.date)
        try:
            old = bench.install(self.change.before, as_of)
            moving = {bump.name for bump in bumps}
            bench.choices = Choices(preferred={name: v for name, v in old.packages.items() if name not in moving})
            return self._installed(bench, bumps, as_of)
        except InstallError:
            return None

    def _installed(self, bench: Bench, bumps: list[Bump], old_choices: Choices | None = None) -> Job:
        before, head = self.change.before, self.change.head
        bumped = before.with_changes(dependency_changes(before, head))
        with sandbox.Ahead(lambda: bench.install(before, old_choices)) as base:
            installing = base.start()
            try:
                new = bench.install(bumped)
            except (Conflict, InconsistentLock) as error:
                refusal = Uninstallable(error)
                # A bumped package that needs a newer Python is at fault whatever the base does.
                if not (refusal.dropped_python and any(bump.name in str(error) for bump in bumps)):
                    installing.result()
                raise refusal from error
            old = installing.result()
        if arisen := [text for key, text in new.conflicts.items() if key not in old.conflicts]:
            raise Uninstallable(conflict(arisen))
        for bump in bumps:
            if old.packages.get(bump.name) != new.packages.get(bump.name):
                _check_installed(bump, new)
        suite = Suite(Cache(self.options.settings, self.options.scope), old, new, fresh=self.options.fresh)
        return Job(self.run, self.options, self.settings, bumps, bench, old, new, head, suite, self.emit)

    def _bumps_under(self, recipe: Recipe) -> list[Bump]:
        """The project's bumps, with markers answered for its own Python."""
        own = [bump for bump in self.run.bumps if bump.project == recipe.project]
        again = read_bumps(self.change.before, self.change.head, recipe.python)
        if exact := [bump for bump in again if bump.project == recipe.project]:
            others = [bump for bump in self.run.bumps if bump not in own]
            self.run.bumps, own = sorted(others + exact, key=lambda bump: (bump.project, bump.name)), exact
            return [bump for bump in own if bump.name not in self.ignored]
        return [bump.model_copy(update={"new": None}) for bump in own if bump.name not in self.ignored]


def mending(recipe: Recipe) -> str:
    return f"If the recipe is wrong, correct it in `{SETTINGS_PATH}` on the base branch:\n\n{settings_hint(recipe)}"


def _check_installed(bump: Bump, new: Install) -> None:
    installed = new.packages.get(bump.name)
    try:
        differs = installed and bump.new and Version(installed).public != Version(bump.new).public
    except InvalidVersion:
        return  # a git reference, not a version
    if differs:
        raise CannotVerify(
            f"The files move `{bump.name}` to {bump.new}, but what the tests install holds {installed}. "
            "Bring the lock and the requirements files in line with each other."
        )

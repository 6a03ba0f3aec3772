"""Finds the run of steps that ends in a project's tests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from worker.bumps.paths import is_within
from worker.bumps.projects import Project, find_projects
from worker.recipe.ci.follow import follow
from worker.recipe.ci.shell import Shell, Step, from_root
from worker.recipe.ci.workflows import CiJob
from worker.recipe.commands import TestCommand, as_test
from worker.recipe.conventions import TEST_WORDS, words_of

SIDELINES = re.compile(
    r"integration|e2e|end.to.end|func|accept|smoke|slow|bench|perf|docs?\b|doctest|example|release|publish|deploy"
    r"|nightly|canary|upstream|downstream|lowest|minimum|\bmin\b|typ(e|ing)|mypy|lint|fuzz|browser|playwright"
    r"|selenium|live|template"
)
ENTRY_POINTS = (
    "tox", "nox", "make test", "make tests", "just test", "sh scripts/test", "sh scripts/test.sh", "sh script/test",
    "hatch run test", "pdm run test", "pipenv run test", "poe test", "make lint", "make mypy", "just lint",
)  # fmt: skip


@dataclass(frozen=True)
class Trail:
    """A job's steps up to the one at `position`, which runs `command`."""

    job: CiJob
    position: int
    command: TestCommand

    @property
    def step(self) -> Step:
        return self.job.steps[self.position]

    @property
    def before(self) -> list[Step]:
        """The earlier steps, but for those of other tox environments or nox sessions."""
        return [step for step in self.job.steps[: self.position] if step.scope in ("", self.step.scope)]


def conventional_jobs(project: Project, python: str) -> Iterator[CiJob]:
    """What a developer would type, for a project whose CI we cannot see."""
    for line in ENTRY_POINTS:
        yield job_of(project, line, python, origin="")


def job_of(project: Project, script: str, python: str, origin: str, folder: str = "") -> CiJob:
    shell = Shell(project.files, origin, folder or project.folder, python)
    follow(shell, script)
    return CiJob(origin, "", "", shell.steps, gates_changes=True)


def best_trail(project: Project, jobs: list[CiJob]) -> Trail | None:
    trails = [
        Trail(job, position, command)
        for job in jobs
        for position, step in enumerate(job.steps)
        if (command := as_test(project.files, step)) and concerns(project, step)
    ]
    best = max(trails, key=_merit, default=None)
    return best and _with_siblings(best, trails)


def likely_test_job(project: Project, jobs: list[CiJob]) -> CiJob | None:
    """For CI whose test command we cannot follow. A job's name may still show whose Python and services to take."""
    named = (job for job in jobs if job.gates_changes and words_of(job.name) & TEST_WORDS)
    plain = (job for job in named if not SIDELINES.search(f"{job.path} {job.name}".lower().replace("lint", "")))
    return next((job for job in plain if job.python and job.steps and concerns(project, job.steps[-1])), None)


def concerns(project: Project, step: Step) -> bool:
    """Whether a step runs in this project, and in no other below it, or is pointed at it from above."""
    if step.folder == project.folder == ".":
        return True
    if is_within(step.folder, project.folder):
        nested = (
            folder
            for folder in find_projects(project.files)
            if folder != project.folder and is_within(folder, project.folder)
        )
        return not any(is_within(step.folder, folder) for folder in nested)
    return any(is_within(from_root(step.folder, word), project.folder) for word in step.words[1:] if word)


def _merit(trail: Trail) -> tuple[bool, ...]:
    names = f"{trail.job.path} {trail.job.name} {trail.step.scope}".lower()
    arguments = re.sub(r"(--ignore|--deselect|--exclude\S*|-[mk])[ =].*|--\S+", "", " ".join(trail.command.arguments))
    return (
        trail.job.gates_changes,
        not SIDELINES.search(f"{trail.job.name} {trail.step.scope} {arguments}".lower().replace("lint-test", "")),
        not SIDELINES.search(trail.job.path.replace("lint", "")),
        trail.command.runner != "command",
        bool(words_of(names) & TEST_WORDS),
        bool(trail.job.python),  # else it may test in an image, whose build we do not follow
    )


def _with_siblings(best: Trail, trails: list[Trail]) -> Trail:
    """pytest called on one folder after another, alike in all else, becomes one call."""

    def is_sibling(other: Trail) -> bool:
        same_place = other.job is best.job and replace(other.step, words=()) == replace(best.step, words=())
        arguments = other.command.arguments
        return (
            same_place
            and other.command.runner == "pytest"
            and bool(arguments)
            and not any(a.startswith("-") for a in arguments)
        )

    if not is_sibling(best):
        return best
    paths = dict.fromkeys(path for trail in filter(is_sibling, trails) for path in trail.command.arguments)
    return replace(best, command=replace(best.command, arguments=tuple(paths)))

"""What one tree asks to have installed under a recipe."""

import re
from collections.abc import Iterable
from dataclasses import replace

from packaging.utils import canonicalize_name

from worker.bumps import formats
from worker.bumps.kinds import is_requirements_lock
from worker.bumps.lock import Lock
from worker.bumps.model import BUILD, CONSTRAINT, MAIN, OVERRIDE, Declarations, Dependency, extra, group
from worker.bumps.projects import Project, find_project
from worker.bumps.references import flatten, identified, manifests_in, with_includes
from worker.bumps.text import Unreadable
from worker.recipe.conventions import conventional_files
from worker.recipe.model import InstallPlan, Recipe
from worker.run import CannotVerify
from worker.trees import Files


class InconsistentLock(CannotVerify):
    """The lock contradicts itself, so nothing installed from it would be what it claims."""


def install_plan(files: Files, recipe: Recipe, python: str = "") -> InstallPlan:
    """`python` is the interpreter's full version, for the few markers that tell patch releases apart."""
    project = find_project(files, recipe.project)
    planner = Planner(project, _fitted(recipe, project), python or recipe.python)
    planner.add_everything()
    return planner.plan()


def planned_names(files: Files, recipe: Recipe) -> set[str]:
    """The packages that the recipe asks for by name."""
    return set(map(name_of, [*install_plan(files, recipe).requirements, *recipe.tools]))


def name_of(requirement: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", requirement)[0])


def _fitted(recipe: Recipe, project: Project) -> Recipe:
    """The recipe names the base's files. Where a pull request has renamed them, conventions find the new ones."""
    named = [*filter(None, [recipe.lock]), *recipe.requirement_files]
    constraints = tuple(path for path in recipe.constraint_files if path in project.files)
    if all(path in project.files for path in named):
        return replace(recipe, constraint_files=constraints)
    lock, requirement_files = conventional_files(project)
    return replace(recipe, lock=lock, requirement_files=requirement_files, constraint_files=constraints)


class Planner:
    def __init__(self, project: Project, recipe: Recipe, python: str) -> None:
        self.project, self.files, self.recipe, self.python = project, project.files, recipe, python
        self.sections = {MAIN, *map(extra, recipe.extras), *map(group, recipe.groups)}
        self.members = {m.name: m for m in reversed(list(project.readable(project.manifests))) if m.name}
        self.dependencies: list[Dependency] = []
        self.sources: list[Declarations | Lock] = list(project.readable(project.manifests))
        self.is_whole = False

    def add_everything(self) -> None:
        recipe = self.recipe
        for path in recipe.requirement_files:
            self._add_file(path)
        for path in recipe.constraint_files:
            self._add_file(path, section=CONSTRAINT)
        if recipe.lock:
            self.is_whole = self._add_lock(formats.read_lock(self.files, recipe.lock)) and not recipe.requirement_files
        elif recipe.requirement_files and all(is_requirements_lock(self.files, p) for p in recipe.requirement_files):
            self.is_whole = all(d.pin or d.url or d.path for d in self.dependencies)
        if not self.is_whole and not recipe.lock:
            self._add_manifests()
        for name in recipe.wanted:
            self._add_wanted(name)
        if recipe.install_project:
            self.dependencies.append(Dependency("", extras=frozenset(recipe.extras), path=recipe.project))

    def _add_file(self, path: str, section: str | None = None) -> None:
        sources = [source for source, _ in with_includes(self.files, path)]
        for source in sources:
            for include in (i for i in source.includes if "://" in i.path and i.section != CONSTRAINT):
                raise Unreadable(source.path, include.line, "it includes a file from outside the repository")
        self.sources += sources
        found = (dependency for _, dependency in flatten(self.files, path) if dependency.applies(self.python))
        self.dependencies += [replace(d, section=section) if section else d for d in found]

    def _add_lock(self, lock: Lock) -> bool:
        """Whether the lock holds all that is needed."""
        declared = self.project.roots(lock)
        roots = self._chosen(declared, follow_members=lock.roots is None)
        if self.recipe.wanted:
            possible = {package.dependency.name for package in lock.possible(declared, self.python)}
            roots += [Dependency(name) for name in self.recipe.wanted if name in possible]
        selection = lock.select(roots, self.python)
        for package in selection.packages:
            if stray := package.stray_artifact:
                name, version = package.dependency.name, package.dependency.pin
                raise InconsistentLock(
                    f"{lock.path} gives `{name}` as {version} but lists the file {stray}. Make the lock again."
                )
        self.sources.append(lock)
        self.dependencies += [replace(package.dependency, section=MAIN) for package in selection.packages]
        self.dependencies += selection.missing
        return not selection.missing

    def _add_manifests(self) -> None:
        listed = set() if self.recipe.install_project else {dependency.name for dependency in self.dependencies}
        for path in self.project.manifests:
            manifest = formats.read(self.files, path)
            self.sources += [source for source, _ in with_includes(self.files, path)]
            declared = [dependency for _, dependency in flatten(self.files, path)]
            if manifest.computed and self.recipe.install_project:
                # Building the project tells these exactly.
                declared = [d for d in declared if d.section.startswith("group:")]
            self.dependencies += [d for d in self._chosen(declared, follow_members=True) if d.name not in listed]
            self.dependencies += [d for d in declared if d.section in (CONSTRAINT, OVERRIDE) and d.applies(self.python)]
            if manifest.folder != self.project.folder and manifest.installable:
                self.dependencies.append(Dependency(manifest.name, path=manifest.folder))

    def _chosen(self, declared: list[Dependency], follow_members: bool) -> list[Dependency]:
        """Those in the recipe's sections. An extra or a group may ask for more of the project's own extras."""
        sections = set(self.sections)
        while True:
            chosen = [d for d in declared if d.section in sections and d.applies(self.python)]
            if not follow_members:
                return chosen
            more = {extra(name) for d in chosen if d.name in self.members for name in d.extras}
            if more <= sections:
                return [d for d in chosen if d.name not in self.members]
            sections |= more

    def _add_wanted(self, name: str) -> None:
        present = [d for d in self.dependencies if d.name == name]
        if any(d.pin or d.url or d.path for d in present if d.section != CONSTRAINT):
            return
        for source in self.project.readable(self.project.requirement_files + self.project.manifests):
            for found in source.dependencies:
                fits = (
                    all(d.specifier.contains(found.pin, prereleases=True) for d in present)
                    if found.pin
                    else not present
                )
                if found.name == name and found.section != BUILD and found.applies(self.python) and fits:
                    self.dependencies.append(replace(identified(self.files, source, found), section=MAIN))
                    self.sources.append(source)
                    self.is_whole = False
                    return

    def plan(self) -> InstallPlan:
        overrides = {d.name: d for d in self.dependencies if d.section == OVERRIDE}
        needed = [overrides.get(d.name, d) for d in self.dependencies if d.section not in (CONSTRAINT, OVERRIDE)]
        placed = {d.name for d in needed if d.path or d.url}
        hashes: dict[str, tuple[str, ...]] = {}
        for dependency in self.dependencies:
            if allowed := [digest for digest in dependency.hashes if digest.startswith("sha256:")]:
                hashes[dependency.name] = _unique([*hashes.get(dependency.name, ()), *allowed])
        return InstallPlan(
            requirements=_unique(_text(d) for d in needed if not d.path and (d.url or d.name not in placed)),
            constraints=_unique(
                f"{d.name}{d.specifier}"
                for d in self.dependencies
                if d.section == CONSTRAINT and d.name and d.specifier
            ),
            locked=self.is_whole,
            hashes=hashes,
            local=self._local([d for d in needed if d.is_folder]),
            index=next((source.index for source in reversed(self.sources) if source.index), None),
            no_index=any(isinstance(source, Declarations) and source.no_index for source in self.sources),
            extra_indexes=_unique(index for source in self.sources for index in source.extra_indexes),
            find_links=_unique(link for source in self.sources for link in source.find_links),
            archives=_unique(self._present(d.path) for d in needed if d.path and not d.is_folder),
        )

    def _local(self, folders: list[Dependency]) -> dict[str, tuple[str, ...]]:
        virtual = {manifest.folder for manifest in self.members.values()} if self.recipe.lock else set()
        virtual -= {manifest.folder for manifest in self.members.values() if manifest.installable}
        virtual = virtual - {self.project.folder} if self.recipe.install_project else virtual
        if self.recipe.lock and not self.recipe.install_project:
            virtual.add(self.project.folder)
        local: dict[str, tuple[str, ...]] = {}
        for folder in folders:
            if folder.path not in virtual:
                local[self._present(folder.path)] = tuple(sorted({*local.get(folder.path, ()), *folder.extras}))
        return local

    def _present(self, path: str) -> str:
        if path not in self.files and not manifests_in(self.files, path):
            raise CannotVerify(
                f"The project depends on {path}, which is neither an archive nor a Python project in this repository. "
                "Commit it, or name other `requirements` in .github/greenbump.toml."
            )
        return path


def _text(dependency: Dependency) -> str:
    extras = f"[{','.join(sorted(dependency.extras))}]" if dependency.extras else ""
    return dependency.name + extras + (f" @ {dependency.url}" if dependency.url else str(dependency.specifier))


def _unique(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))

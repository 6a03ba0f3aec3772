"""Which packages of a test environment the project also has where it is deployed."""

import re
from collections.abc import Iterable, Iterator

from packaging.requirements import Requirement

from worker.bumps.kinds import is_requirements_lock
from worker.bumps.model import MAIN
from worker.bumps.projects import find_project
from worker.bumps.references import included_by
from worker.install.install import Install
from worker.install.resolver import unmet

FOR_DEVELOPMENT = re.compile(r"(?<![a-z])(dev|develop(ment)?|test(s|ing)?|ci|docs?|lint|typing|local)(?![a-z])")


def shipped(install: Install, also: Iterable[str] = ()) -> set[str]:
    """What the project requires outside development, `also`, and all that these require."""
    own = (each for name in install.own for each in install.installed[name].requires())
    others = (Requirement(name) for name in also if name in install.installed)
    return unmet(install.installed, [*own, *others, *_declared(install)]).reached


def _declared(install: Install) -> Iterator[Requirement]:
    tree, folder = install.tree, install.recipe.project
    project = find_project(tree, folder)
    lists = [path for path in project.requirement_files if not FOR_DEVELOPMENT.search(path.removeprefix(f"{folder}/"))]
    if install.own:  # a package's lock holds its tools too, and its users never see it
        lists = [path for path in lists if not is_requirements_lock(tree, path)]
    included = [each for path in lists for each in included_by(tree, path)]
    for file in project.readable([*project.manifests, *lists, *included]):
        for dependency in file.dependencies:
            section = dependency.section
            is_for_users = section == MAIN or (section.startswith("extra:") and not FOR_DEVELOPMENT.search(section))
            if is_for_users and dependency.name in install.installed:
                requirement = Requirement(dependency.name)
                requirement.extras = set(dependency.extras)
                yield requirement

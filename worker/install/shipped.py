"""Which packages of a test environment the project also has where it is deployed."""

import re
from collections.abc import Iterable, Iterator

from packaging.utils import canonicalize_name

from worker.bumps.kinds import is_requirements_lock
from worker.bumps.model import MAIN
from worker.bumps.projects import find_project
from worker.bumps.references import included_by
from worker.install.install import Install

FOR_DEVELOPMENT = re.compile(r"(?<![a-z])(dev|develop(ment)?|test(s|ing)?|ci|docs?|lint|typing|local)(?![a-z])")


def shipped(install: Install, also: Iterable[str] = ()) -> set[str]:
    """What the project requires outside development, `also`, and all that these require."""
    own = (each for name in install.own for each in install.installed[name].requires())
    pending = [(name, "") for name in also] + list(_declared(install))
    pending += [(canonicalize_name(each.name), extra) for each in own for extra in ("", *each.extras)]
    seen = set()
    while pending:
        name, extra = wanted = pending.pop()
        if wanted not in seen and name in install.installed:
            seen.add(wanted)
            needs = install.installed[name].requires(extra)
            pending += [(canonicalize_name(each.name), more) for each in needs for more in ("", *each.extras)]
    return {name for name, _ in seen}


def _declared(install: Install) -> Iterator[tuple[str, str]]:
    """Each name, alone and with each of its extras."""
    tree, folder = install.tree, install.recipe.project
    project = find_project(tree, folder)
    lists = [path for path in project.requirement_files if not FOR_DEVELOPMENT.search(path.removeprefix(f"{folder}/"))]
    if install.own:  # a package's lock holds its tools too, and its users never see it
        lists = [path for path in lists if not is_requirements_lock(tree, path)]
    included = [each for path in lists for each in included_by(tree, path)]
    for file in project.readable([*project.manifests, *lists, *included]):
        for dependency in file.dependencies:
            section = dependency.section
            if section == MAIN or (section.startswith("extra:") and not FOR_DEVELOPMENT.search(section)):
                yield from ((dependency.name, extra) for extra in ("", *dependency.extras))

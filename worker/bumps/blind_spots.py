"""Changes that may move a dependency where we cannot see it. These must not pass for no bump."""

from worker.bumps.kinds import NOT_OURS, is_conda
from worker.bumps.paths import folder_of
from worker.bumps.projects import Project
from worker.bumps.text import decode
from worker.run import CannotVerify
from worker.trees import Files


def refuse_remote(old: Project, new: Project) -> None:
    before = {include.path for source in old.readable(old.requirement_files) for include in source.includes}
    for source in new.readable(path for path in new.requirement_files if path in old.files):
        for include in source.includes:
            if "://" in include.path and include.path not in before:
                raise CannotVerify(
                    f"{source.path}, line {include.line}: the address of an included file changed, and greenbump "
                    "reads only the repository. Commit that file, or check this change by hand."
                )


def refuse_computed(old: Project, new: Project) -> None:
    before = {code for manifest in old.readable(old.manifests) for code in manifest.computed.values()}
    for manifest in new.readable(path for path in new.manifests if path in old.files):
        for line, code in manifest.computed.items():
            if code not in before:
                raise CannotVerify(
                    f"{manifest.path}, line {line}: the code that works out these requirements changed, and only "
                    "running it would tell what moved. List them as plain strings, or check this change by hand."
                )


def refuse_conda(base: Files, head: Files, changed: set[str]) -> None:
    for path in sorted(filter(is_conda, changed)):
        if path not in base or path not in head or NOT_OURS.search(path) or folder_of(path).startswith(".github"):
            continue
        old, new = (decode(path, files.read(path)).splitlines() for files in (base, head))
        if not any(line.startswith(("dependencies:", "package")) for line in new):
            continue
        for number, line in enumerate(new, 1):
            if line not in old and any(character.isdigit() for character in line.partition("#")[0]):
                raise CannotVerify(
                    f"{path}, line {number}: a conda dependency changed, and greenbump installs from Python "
                    "package indexes only. Check this change by hand."
                )

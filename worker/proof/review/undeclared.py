"""Finds a new import that works only because the tests' tools bring its package along."""

from collections.abc import Iterator

from worker.install.shipped import shipped
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.source.statements import Step


def undeclared_doubts(fix: Fix) -> Iterator[Doubt]:
    install = fix.install
    homes = {name: package for package in install.packages for name in install.import_names(package)}

    def packages(step: Step) -> set[str]:
        taken = step.imports.values()
        return {homes[name] for dotted in taken for name in homes if f"{dotted}.".startswith(f"{name}.")}

    # What the edited files imported before is there, declared or not.
    used = {package for step in (*fix.removed, *(old for old, _ in fix.kept)) for package in packages(step)}
    wanted = [(step, package) for step in fix.added for package in sorted(packages(step) - used)]
    available = shipped(install, used) if wanted else set()
    for step, package in wanted:
        if package not in available:
            text = f"It imports from `{package}`, which the project requires for development at most."
            yield fix.doubt(Name.ADDED, step, text)

"""Repairs by moving another package, or by adding the one that a feature moved to."""

import re
from collections.abc import Callable, Iterator

from packaging.utils import canonicalize_name

from worker.install import Install, InstallError
from worker.install.relock import Relocked, relock
from worker.install.shipped import shipped
from worker.repair.derived.evidence.advice import own_words
from worker.repair.derived.evidence.templates import Template
from worker.repair.derived.names.gone import Gone, gone_names
from worker.repair.derived.names.replacing import replaced
from worker.repair.derived.scene import Changes, Scene
from worker.repair.pins import companions
from worker.repair.proposal import Proposal, Proposer, Situation
from worker.run import CannotVerify, Notice

MAX_RELEASES_TRIED = 12
NAME = r"[A-Za-z0-9][\w.-]*[A-Za-z0-9]"
MARKED = rf"""[`'"]+({NAME})[`'"]|\b([A-Za-z0-9]+[-_][\w-]*[A-Za-z0-9])\b(?![\[.]\w)"""
# How a library names a package, as opposed to using a word that some package is called.
RECOMMENDED = re.compile(
    rf"""(?:pip3? install(?: -U| --upgrade)?|(?:uv|poetry|pdm) add) [`'"]?({NAME})(?![\w\[.-])"""
    rf"|(?:{MARKED})`* (?:package|project|library|distribution)\b"
    rf"|\b(?:[Ii]nstall(?: the)?|package|project|library|distribution) (?:{MARKED})"
)


def proposer(scene_of: Callable[[Situation], Scene]) -> Proposer:
    tried: set[object] = set()  # each search installs and runs things, so it is made once for a tree

    def is_new(scene: Scene, name: str) -> bool:
        known = len(tried)
        tried.add((scene.tree, name))
        return len(tried) > known

    def propose(situation: Situation) -> Iterator[Proposal]:
        if situation.is_mended:
            return
        scene = scene_of(situation)
        for name, package, version, why in dict.fromkeys(_wanted(scene)):
            if name not in scene.install.packages and is_new(scene, name):
                yield from _added(scene, name, package, version, why)
        for name in companions.suspects(scene):
            if is_new(scene, name):
                yield from _moved(scene, name)

    return propose


def with_package(situation: Situation, name: str) -> Relocked | None:
    """Adds the newest release that suits what is installed, or the one that only the tests have so far.

    The caller vouches for the name.
    """
    declare = name in situation.install.packages and not is_shipped(situation, name)
    variant = situation.install if declare else _with(situation, name)
    return _relocked(situation, variant, name, f"The repair needs {name}", declare) if variant else None


def is_shipped(situation: Situation, name: str) -> bool:
    return name in shipped(situation.install, (bump.name for bump in situation.job.bumps))


def named_packages(text: str) -> list[str]:
    """The packages that a library's message tells us to install."""
    return [canonicalize_name(name) for match in RECOMMENDED.finditer(text) for name in filter(None, match.groups())]


def _moved(scene: Scene, name: str) -> Iterator[Proposal]:
    try:
        variant = companions.nearest_working(scene, name)
    except InstallError:
        return
    if variant:
        old, new = scene.install.packages[name], variant.packages[name]
        summary = f"Moved `{name}` from {old} to {new}, the nearest release that works with the bump"
        if relocked := _relocked(scene.situation, variant, name, f"{name} {new} works with the bump"):
            yield Proposal(relocked.changes, "pin", f"{summary}.", name, doubt=relocked.doubt)


def _added(scene: Scene, name: str, package: str, version: str, why: str) -> Iterator[Proposal]:
    variant = _with(scene.situation, name, version)
    if variant and (relocked := _relocked(scene.situation, variant, name, f"The repair needs {name}")):
        changes: Changes = {}
        for gone in gone_names(scene):
            changes |= _pointed_at(scene, variant, name, gone, changes)
        yield Proposal(relocked.changes | changes, "pin", f"Added `{name}`, {why}.", package, doubt=relocked.doubt)


def _pointed_at(scene: Scene, variant: Install, package: str, gone: Gone, earlier: Changes) -> Changes:
    """Where the old name does not come back with the package, its uses go to the package's own."""
    homes = [f"{module}.{gone.last}" for module in variant.import_names(package)]
    still, *found = scene.evidence.witness(variant).ask([gone.name, *homes])
    home = next((each for each in found if each and each.kind == gone.old.kind), None)
    if still or not home or gone.is_member:
        return {}
    return replaced(scene, gone, Template("it", {"it": [home.spelled]}), earlier)


def _wanted(scene: Scene) -> Iterator[tuple[str, str, str, str]]:
    """Packages that the library itself names: each with that library, the release to take if we know it, and why."""
    job, install = scene.situation.job, scene.install
    said = [(gone.package, text) for gone in gone_names(scene) for text in _words_on(scene, gone)]
    for failure in scene.failures:
        last = failure.frames[-1] if failure.frames else None
        if last and last.place == "package" and (package := install.package_of(last.path)) in job.moved:
            said.append((package, failure.message))
    for package, text in said:
        yield from ((each, package, "", f"which {package} says to install") for each in named_packages(text))
        release = install.installed.get(package)
        extras = re.findall(rf"(?i){re.escape(package)}\[([\w-]+)\]", text)
        missing = [canonicalize_name(name) for name in re.findall(r"No module named '(\w+)", text)]
        for extra in release.metadata.get("provides_extra", []) if release else ():
            for name in {canonicalize_name(each.name) for each in release.requires(extra)} if release else ():
                if canonicalize_name(extra) in map(canonicalize_name, extras) or name in missing:
                    yield name, package, "", f"which {package} now needs only for its extra `{extra}`"
    for fault in scene.faults:
        for module in re.findall(r"No module named '([\w.]+)'", fault.error):
            lost = scene.old.package_of(module) or ""
            for package in job.moved if lost in job.moved else ():
                if lost in {canonicalize_name(each.name) for each in job.old.installed[package].requires()}:
                    yield lost, package, job.old.packages[lost], f"which the old release of {package} brought along"


def _words_on(scene: Scene, gone: Gone) -> list[str]:
    """These come from an environment without the repository, so it cannot have put them there."""
    return [scene.new[gone.name].error, *own_words(scene.new[gone.name]), *own_words(gone.old)]


def _with(situation: Situation, name: str, version: str = "") -> Install | None:
    install = situation.install
    try:
        newest = [str(each) for each in reversed(install.resolver.fetcher.releases(name))]
        # Spread out, since a package may have asked for a later library in all of its many recent releases.
        for release in [version] if version else newest[:3] + newest[3 :: len(newest) // MAX_RELEASES_TRIED + 1]:
            needs = install.resolver.fetcher.release(name, release).requires()
            held = [(each, install.packages.get(canonicalize_name(each.name))) for each in needs]
            if all(each.specifier.contains(have, prereleases=True) for each, have in held if have):
                return situation.job.bench.variant(install, {name: release})
    except InstallError as error:
        notice = Notice(text=f"The repair may need {name}, but we could not install it. {error}")
        situation.job.run.notices += [] if notice in situation.job.run.notices else [notice]
    return None


def _relocked(
    situation: Situation, variant: Install, name: str, finding: str, declare: bool = False
) -> Relocked | None:
    job, install = situation.job, situation.install
    along = {each: new for each, new in sorted(variant.packages.items() - install.packages.items()) if each != name}
    versions, beside = {name: variant.packages[name]}, [bump.name for bump in job.bumps]
    try:
        return relock(install.tree, install.recipe.project, job.bench.store, versions, along, beside, declare)
    except CannotVerify as error:
        job.run.notices.append(Notice(text=f"{finding}, but we could not put it in the lock. {error}"))
        job.run.logs += filter(None, [error.log])
        return None

"""What a project's layout suggests, where its CI does not say."""

import posixpath
import re

from worker.bumps import formats
from worker.bumps.formats.document import Document
from worker.bumps.kinds import is_requirements_lock
from worker.bumps.model import Dependency
from worker.bumps.paths import is_within, join
from worker.bumps.projects import Project
from worker.bumps.references import manifests_in
from worker.bumps.text import text_of

TEST_WORDS = {"test", "tests", "testing", "pytest", "unit", "unittest"}
DEVELOPMENT_WORDS = {"dev", "develop", "development", "ci", "local"}
MAIN_WORDS = {"base", "common", "main", "prod", "production", "app", "core", "runtime", "default", "project"}
FILLER_WORDS = {
    "requirements", "requirement", "require", "reqs", "deps", "txt", "pip", "in", "lock", "locked", "freeze", "frozen",
}  # fmt: skip
SAYS_WHAT_TO_BUILD = re.compile(
    r"\b(packages|py.modules|package.dir|ext.modules|pbr|tool.poetry)\b|\*\*\w|build-backend\s*=\s*.(?!setuptools\.)\w"
)
# The folders that setuptools passes over as it looks.
NO_PACKAGE = re.compile(
    r"_.*|ci|bin|debian|docs?|documentation|manpages|news|newsfragments|changelog|(unit_)?tests?|examples?|scripts|tools"
    r"|utils?|python|build|dist|v?env|requirements|tasks|fabfile|site_scons|benchmarks?|exercises?|htmlcov"
)


def conventional_files(project: Project) -> tuple[str | None, tuple[str, ...]]:
    """The lock or the requirements files that the tests most likely run on."""
    own_locks = [path for path in project.requirement_files if is_requirements_lock(project.files, path)]
    if chosen := _for_tests(project, own_locks):
        if not any(_names_a_runner(project, path) for path in chosen):
            return (project.locks[0], ()) if project.locks else (None, chosen)
        return None, chosen
    if project.locks and not (project.requirement_files and _is_stub(project)):
        return project.locks[0], ()
    compiled = {path.rpartition(".")[0] for path in project.requirement_files if not path.endswith(".in")}
    usable = [p for p in project.requirement_files if not (p.endswith(".in") and p.removesuffix(".in") in compiled)]
    return None, _for_tests(project, usable) or _only_one(project, usable)


def _is_stub(project: Project) -> bool:
    """Running a lock's tool once in a project that keeps requirements files leaves a lock with nothing in it."""
    return all(package.dependency.is_folder for package in formats.read_lock(project.files, project.locks[0]).packages)


def _for_tests(project: Project, paths: list[str]) -> tuple[str, ...]:
    """The main file, then the files for tests or, failing those, for development."""
    words = {path: words_of(posixpath.relpath(path, project.folder)) for path in sorted(paths, key=len)}
    main = [path for path in words if not words[path]] or [path for path in words if words[path] <= MAIN_WORDS]
    tests = [path for path in words if words[path] & TEST_WORDS and words[path] <= TEST_WORDS | DEVELOPMENT_WORDS]
    development = [path for path in words if words[path] and words[path] <= DEVELOPMENT_WORDS]
    return tuple(main[:1] + (tests[:1] or development[:1]))


def _only_one(project: Project, paths: list[str]) -> tuple[str, ...]:
    """A file of any name will do for a project that has nothing else."""
    is_bare = not any(manifest.dependencies for manifest in project.readable(project.manifests))
    candidates = [path for path in paths if not words_of(path) & {"doc", "docs", "constraints"}]
    return tuple(candidates[:1]) if is_bare else ()


def words_of(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", name.lower())) - FILLER_WORDS


def _names_a_runner(project: Project, path: str) -> bool:
    return any(d.name == "pytest" for source in project.readable([path]) for d in source.dependencies)


def declared_sections(project: Project) -> dict[str, list[Dependency]]:
    """Every extra and group, with what it holds."""
    found = [d for manifest in project.readable(project.manifests) for d in manifest.dependencies]
    sections: dict[str, list[Dependency]] = {
        i.section: [] for m in project.readable(project.manifests) for i in m.includes
    }
    for path in project.locks[:1]:
        if formats.format_of(path) in ("Pipfile.lock", "pylock.toml"):
            found += formats.read_lock(project.files, path).roots or []
    for dependency in found:
        sections.setdefault(dependency.section, []).append(dependency)
    return {section: held for section, held in sections.items() if ":" in section}


def conventional_sections(project: Project) -> list[str]:
    """The extras and groups for tests, and those for development unless the tests have their own."""
    sections = declared_sections(project)
    words = {section: words_of(section.partition(":")[2]) - {"hatch"} for section in sections}
    tests = [section for section in sections if words[section] and words[section] <= TEST_WORDS]
    development = [
        section for section in sections if words[section] and words[section] <= {"dev", "develop", "development"}
    ]
    holding = [section for section, held in sections.items() if any(d.name == "pytest" for d in held)]
    if project.locks:
        # A lock's tool installs the `dev` group unasked, so the tests may count on it.
        return list(dict.fromkeys(tests + development + ([] if {*holding} & {*tests, *development} else holding[:1])))
    return tests or development or holding[:1]


def _confuses_setuptools(project: Project, manifests: list[str]) -> bool:
    """Told of no packages, setuptools looks for them, and refuses to choose among several top folders."""
    text = "".join(text_of(path, project.files.read(path)) for path in manifests if not path.endswith("Pipfile"))
    if SAYS_WHAT_TO_BUILD.search(text):
        return False
    below = (posixpath.relpath(path, project.folder) for path in project.files.paths if is_within(path, project.folder))
    folders = {path.partition("/")[0] for path in below if "/" in path}
    return "src" not in folders and sum(name.isidentifier() and not NO_PACKAGE.fullmatch(name) for name in folders) > 1


def is_package(project: Project) -> bool:
    """Whether installing the project would work. Many applications carry a manifest that nobody builds."""
    manifests = manifests_in(project.files, project.folder)
    if _confuses_setuptools(project, [manifest.path for manifest in manifests]):
        return False
    if any(m.path.endswith(("setup.py", "setup.cfg")) and m.installable for m in manifests):
        return True
    manifest = next((m for m in manifests if m.path.endswith("pyproject.toml") and m.name), None)
    if not manifest:
        return False
    document = Document(manifest.path, text_of(manifest.path, project.files.read(manifest.path)))
    module = manifest.name.replace("-", "_")
    places = [join(project.folder, place) for place in (module, f"{module}.py", "src")]
    has_module = any(is_within(path.lower(), place.lower()) for path in project.files.paths for place in places)
    if poetry := document.table("tool", "poetry"):
        return manifest.installable and ("packages" in poetry or has_module)
    if "version" not in (*document.table("project"), *document.entries(document.table("project"), "dynamic")):
        return manifest.installable and "project" not in document.root
    opted_out = "build-system" in document.root or join(project.folder, "uv.lock") in project.files
    return manifest.installable or (has_module and not opted_out)

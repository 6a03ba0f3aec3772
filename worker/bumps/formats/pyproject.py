"""pyproject.toml: the standard tables, and those of Poetry, uv, PDM, Hatch, Flit and setuptools."""

from dataclasses import replace
from typing import Any

from packaging.utils import canonicalize_name

from worker.bumps.formats import poetry, requirements
from worker.bumps.formats.document import Document, Table
from worker.bumps.markers import checked
from worker.bumps.model import (
    BUILD,
    CONSTRAINT,
    MAIN,
    OVERRIDE,
    Declarations,
    Dependency,
    Include,
    extra,
    git_url,
    group,
    in_subdirectory,
    located,
)
from worker.bumps.paths import join


def read(path: str, text: str) -> Declarations:
    document, found = Document(path, text), Declarations(path)
    with document.near("[project]"):
        _read_identity(document, found)
    for section, table, key in _requirement_lists(document):
        for entry in document.entries(table, key):
            with document.near(entry if isinstance(entry, str) else key):
                found.dependencies.append(requirements.parse(entry, found.folder, section))
    for reader, key in (
        (_read_groups, "dependency-groups"),
        (_read_poetry, "tool.poetry"),
        (_read_dynamic, "dynamic"),
        (_read_uv_sources, "sources"),
        (_read_indexes, "index"),
    ):
        with document.near(key):
            reader(document, found)
    return found


def _read_identity(document: Document, found: Declarations) -> None:
    project, legacy = document.table("project"), document.table("tool", "poetry")
    flit = document.table("tool", "flit", "metadata")
    found.name = canonicalize_name(project.get("name") or legacy.get("name") or flit.get("module", ""))
    found.version = str(project.get("version") or legacy.get("version", ""))
    python = document.table("tool", "poetry", "dependencies").get("python", "*")
    found.requires_python = str(
        project.get("requires-python") or flit.get("requires-python") or poetry.specifier(python)
    )
    is_package = document.table("tool", "uv").get("package", "build-system" in document.root or bool(legacy))
    workspace = document.table("tool", "uv", "workspace")
    found.members, found.not_members = ([*map(str, document.entries(workspace, key))] for key in ("members", "exclude"))
    opted_out = legacy.get("package-mode") is False or document.table("tool", "pdm").get("distribution") is False
    found.installable = bool(found.name and (is_package or "setuptools" in document.table("tool"))) and not opted_out


def _requirement_lists(document: Document) -> list[tuple[str, Table, str]]:
    uv, flit = document.table("tool", "uv"), document.table("tool", "flit", "metadata")
    lists = [
        (MAIN, document.table("project"), "dependencies"),
        (MAIN, flit, "requires"),
        (BUILD, document.table("build-system"), "requires"),
        (group("dev"), uv, "dev-dependencies"),
        (group("dev"), document.table("tool", "rye"), "dev-dependencies"),
        (CONSTRAINT, uv, "constraint-dependencies"),
        (OVERRIDE, uv, "override-dependencies"),
    ]
    for section, table in (
        (extra, document.table("project", "optional-dependencies")),
        (extra, document.table("tool", "flit", "metadata", "requires-extra")),
        (group, document.table("tool", "pdm", "dev-dependencies")),
    ):
        lists += [(section(name), table, name) for name in table]
    for name in document.table("tool", "hatch", "envs"):
        table = document.table("tool", "hatch", "envs", name)
        entries = [*document.entries(table, "dependencies"), *document.entries(table, "extra-dependencies")]
        plain = [entry for entry in entries if "{" not in str(entry)]  # Hatch fills in `{matrix:...}` as it runs
        lists.append((group(f"hatch-{name}"), {"dependencies": plain}, "dependencies"))
    return lists


def _read_groups(document: Document, found: Declarations) -> None:
    groups = document.table("dependency-groups")
    if not groups:
        return
    from packaging.dependency_groups import resolve_dependency_groups

    for name in groups:
        for entry in document.entries(groups, name):
            if isinstance(entry, str):
                with document.near(entry):
                    requirements.parse(entry, found.folder)
        # PDM writes editable requirements into these groups, which the standard's resolver refuses.
        standard = {key: [e for e in groups[key] if not str(e).startswith("-e")] for key in groups}
        editable = [entry for entry in groups[name] if str(entry).startswith("-e")]
        with document.near(f"{name} ="):
            try:
                entries = [*resolve_dependency_groups(standard, name), *editable]
            except ExceptionGroup as faults:
                raise ValueError(faults.exceptions[0]) from faults
        found.dependencies += [requirements.parse(entry, found.folder, group(name)) for entry in entries]


def _read_poetry(document: Document, found: Declarations) -> None:
    tool = ("tool", "poetry")
    tables = [(MAIN, document.table(*tool, "dependencies")), (group("dev"), document.table(*tool, "dev-dependencies"))]
    tables += [
        (group(name), document.table(*tool, "group", name, "dependencies")) for name in document.table(*tool, "group")
    ]
    for section, table in tables:
        for name, value in table.items():
            if name == "python":
                continue
            with document.near(f"{name} ="):
                for dependency in poetry.dependencies(name, value, found.folder, section):
                    sections = _extras_holding(document, dependency.name) if _is_optional(value) else []
                    found.dependencies += [replace(dependency, section=s) for s in sections] or [dependency]
    for name, table in document.table(*tool, "group").items():
        included = {group(other) for other in table.get("include-groups", ())}
        found.dependencies += [replace(d, section=group(name)) for d in found.dependencies if d.section in included]


def _is_optional(value: Any) -> bool:
    return any(
        isinstance(table, dict) and table.get("optional") for table in (value if isinstance(value, list) else [value])
    )


def _extras_holding(document: Document, name: str) -> list[str]:
    extras = document.table("tool", "poetry", "extras")
    holding = [key for key, names in extras.items() if name in (requirements.parse(n, ".").name for n in names)]
    return [extra(key) for key in holding or ["unlisted"]]


def _read_dynamic(document: Document, found: Declarations) -> None:
    dynamic = document.table("tool", "setuptools", "dynamic")
    hook = document.table("tool", "hatch", "metadata", "hooks", "requirements_txt")
    listed = [(MAIN, dynamic.get("dependencies", {}).get("file", [])), (MAIN, hook.get("files", []))]
    listed += [(extra(name), table["file"]) for name, table in dynamic.get("optional-dependencies", {}).items()]
    listed += [(extra(name), paths) for name, paths in hook.get("optional-dependencies", {}).items()]
    for section, paths in listed:
        for path in [paths] if isinstance(paths, str) else paths:
            found.includes.append(Include(join(found.folder, path), document.line_of(path), section))


def _read_uv_sources(document: Document, found: Declarations) -> None:
    sources = {canonicalize_name(name): value for name, value in document.table("tool", "uv", "sources").items()}
    placed = []
    for dependency in found.dependencies:
        value = sources.get(canonicalize_name(dependency.name), {})
        placed += [_from_source(dependency, s, found.folder) for s in (value if isinstance(value, list) else [value])]
    found.dependencies = placed


def _from_source(dependency: Dependency, source: Table, folder: str) -> Dependency:
    if "git" in source:
        reference = source.get("rev") or source.get("tag") or source.get("branch")
        dependency = replace(dependency, url=git_url(source["git"], reference, source.get("subdirectory")))
    elif address := source.get("url") or source.get("path"):
        dependency = located(dependency, address + in_subdirectory(source.get("subdirectory")), folder)
    else:
        return dependency
    return dependency.only_if(checked(source.get("marker", "")))


def _read_indexes(document: Document, found: Declarations) -> None:
    uv = document.table("tool", "uv")
    found.index, found.no_index = uv.get("index-url"), bool(uv.get("no-index"))
    found.extra_indexes += uv.get("extra-index-url", [])
    links = list(uv.get("find-links", []))
    sources = [
        *uv.get("index", []),
        *(s for tool in ("poetry", "pdm") for s in document.table("tool", tool).get("source", [])),
    ]
    for source in sources:
        if "url" not in source:
            continue
        if source.get("format") == "flat" or source.get("type") == "find_links":
            links.append(source["url"])
        elif source.get("default") or source.get("priority") == "default":
            found.index = source["url"]
        else:
            found.extra_indexes.append(source["url"])
    places = (located(Dependency(""), link, found.folder) for link in links)
    found.find_links += [place.url or place.path for place in places]

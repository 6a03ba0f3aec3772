"""Which installed packages a bump can reach, and what their source says."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache

from packaging.utils import canonicalize_name

from worker.impact.source.values import Ref
from worker.install import Install
from worker.install.package import Package

REQUIRED_NAME = re.compile(r"[\w.-]+")
CLASS = r"^class (\w+)"


class Libraries:
    def __init__(self, old: Install, new: Install) -> None:
        self.old, self.new = old, new
        names = sorted(old.packages.keys() | new.packages.keys())
        self.changed = [name for name in names if _identity(old, name) != _identity(new, name)]
        self._owners = {
            module: name for install in (new, old) for name in install.packages for module in install.import_names(name)
        }
        self._causes = self._dependants()
        self.import_names = set(self._owners)
        self.all_tops = self._tops(names)
        self.tops = self._tops(self._causes)  # of the changed packages, and of those that need one
        self.changed_tops = self._tops(self.changed)
        self.edited = [path for path in old.tree.changed_paths(new.tree) if path.endswith(".py")]
        self._dropped: dict[tuple[str, str], bool] = {}

    def owner(self, module: str) -> str | None:
        while module and module not in self._owners:
            module = module.rpartition(".")[0]
        return self._owners.get(module)

    def is_namespace(self, module: str) -> bool:
        return module.partition(".")[0] in self.all_tops

    def package_named(self, name: str) -> str | None:
        """By its distribution's name or by its import name."""
        package = canonicalize_name(name)
        return package if package in self.old.packages or package in self.new.packages else self.owner(name)

    def named_in(self, text: str) -> list[str]:
        return [name for name in re.findall(r"[\w.]+", text) if self.owner(name)]

    def split(self, dotted: str) -> Ref | None:
        """A definition's full name, as its module and the rest."""
        parts = dotted.split(".")
        for length in range(len(parts) - 1, 0, -1):
            stem = "/".join(parts[:length])
            if any(self.new.package_of(stem + end) for end in (".py", ".pyi", "/__init__.py", "/__init__.pyi")):
                return Ref(".".join(parts[:length]), tuple(parts[length:]))
        return None

    def homes_of(self, cls: str) -> list[str]:
        """The changed packages' modules that define a class of this name."""
        return sorted(self._classes.get(cls, ()))

    def has_dropped(self, package: str, name: str) -> bool:
        """Whether the old release's code has the word, and no changed package's now has."""
        if (package, name) not in self._dropped:
            word = rf"{re.escape(name)}(?<!\w{re.escape(name)})\b"
            is_kept = any(sources(self.new, {package, *self.changed}, word))
            self._dropped[package, name] = not is_kept and any(sources(self.old, [package], word))
        return self._dropped[package, name]

    def culprit(self, module: str, involved: Iterable[str] = ()) -> str:
        """The changed package behind a fault in `module`, given the modules that the fault passed through."""
        owners = [self.owner(each) for each in (module, *involved)]
        changed = (owner for owner in owners if owner in self.changed)
        inside = (name for each, name in self._owners.items() if each.startswith(f"{module}.") and name in self.changed)
        needed = (self._causes[owner] for owner in owners if owner in self._causes)
        return next(changed, None) or next(needed, None) or owners[0] or next(inside, self.changed[0])

    def release(self, package: str) -> str:
        version = self.new.packages.get(package)
        return f"{package} {version}" if version else f"the environment now that {package} is gone"

    def _tops(self, packages: Iterable[str]) -> set[str]:
        modules = (module for name in packages for side in (self.old, self.new) for module in side.import_names(name))
        return {module.partition(".")[0] for module in modules}

    @cached_property
    def _classes(self) -> dict[str, set[str]]:
        classes = defaultdict(set)
        for path, source in sources(self.new, self.changed, "class "):
            module = path.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")
            for name in re.findall(CLASS, source.decode(errors="replace"), re.MULTILINE):
                classes[name].add(module)
        return classes

    def _dependants(self) -> dict[str, str]:
        """Each affected package, with a changed one that it needs."""
        needs: dict[str, set[str]] = {
            name: {canonicalize_name(found[0]) for line in lines if (found := REQUIRED_NAME.match(line))}
            for name in self.new.packages
            for lines in [self.new.installed[name].metadata.get("requires_dist", [])]
        }
        causes = _spread({name: name for name in self.changed}, needs)
        # Packages import `pkg_resources` and the like without declaring them.
        kept = {module for name in self.new.packages for module in self.new.import_names(name)}
        lost = {module: name for name in self.changed for module in self.old.import_names(name) if module not in kept}
        for name in sorted(needs.keys() - causes.keys()) if lost else ():
            if module := _first_imported(self.new.installed[name], tuple(lost)):
                causes[name] = lost[module]
        return _spread(causes, needs)


def _spread(causes: dict[str, str], needs: dict[str, set[str]]) -> dict[str, str]:
    """Gives each package the cause of one that it needs, at any remove."""
    queue = list(causes)
    for needed in queue:
        for name in needs:
            if needed in needs[name] and name not in causes:
                causes[name] = causes[needed]
                queue.append(name)
    return causes


@lru_cache(maxsize=4096)
def _first_imported(package: Package, modules: tuple[str, ...]) -> str | None:
    """One of these modules that the package's code may import, by a statement or through a string."""
    words = {module: module.rpartition(".")[2].encode() for module in modules}
    for _, source in _code(package, (".py",)):
        for module, word in words.items():
            if word in source and re.search(rb"""(?:(?:import|from)\b.*\b|["'][\w.]*\b)%b\b""" % word, source):
                return module
    return None


def _code(package: Package, suffixes: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    folder = package.site_packages
    for path in package.paths:
        if path.endswith(suffixes) and ".." not in path and not path.startswith("/"):
            with suppress(FileNotFoundError, IsADirectoryError), open(f"{folder}/{path}", "rb") as file:
                yield path, file.read()


def sources(install: Install, packages: Iterable[str], containing: str) -> Iterator[tuple[str, bytes]]:
    """The packages' Python files and stubs that match a pattern."""
    pattern = re.compile(containing.encode(), re.MULTILINE)
    for name in packages:
        files = _code(install.installed[name], (".py", ".pyi")) if name in install.installed else ()
        yield from ((path, source) for path, source in files if pattern.search(source))


def _identity(install: Install, name: str) -> object:
    """A git or vendored package can change under one version number."""
    return install.installed[name].entry if name in install.packages else None

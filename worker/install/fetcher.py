"""Brings one exact package into the store, from an index, an address, a git commit or the repository."""

import re
import tempfile
from collections.abc import Callable, Sequence
from datetime import date, datetime
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from packaging.version import Version

import sandbox
from worker.install.build import SourceTree, build_wheel
from worker.install.errors import Conflict, InstallError, log_of
from worker.install.origins import Archive, Origins, check_address, run_fetch
from worker.install.package import Package
from worker.install.store import NeedsBuild, PackageStore

# History without contents, so that tools which take the version from tags can tell it.
CLONE = """git clone -q --filter=blob:none --no-checkout -- "$ADDRESS" source && cd source &&
{ git checkout -q "$REVISION" -- || { git fetch -q origin "$REVISION" && git checkout -q FETCH_HEAD; }; } &&
cd .. && tar -cf /out source"""


class Fetcher:
    def __init__(self, store: PackageStore, origins: Origins, build_environment: Callable[[Sequence[str]], Path]):
        self.store = store
        self.origins = origins
        self._build_environment = build_environment

    def release(self, name: str, version: str) -> Package:
        if vendored := self._vendored(name, version):
            return self.archives(vendored)
        hashes = sorted(self.origins.hashes.get(name, ()))

        def fill(entry: Path) -> None:
            line = " ".join([f"{name}=={version}", *(f"--hash={value}" for value in hashes)])
            try:
                self.store.install_into(entry, line, variables=self.origins.uv_variables)
            except (NeedsBuild, Conflict) as error:
                # A lock may list the sdist's hash alone, and then the wheel is refused.
                if isinstance(error, Conflict) and not hashes:
                    raise
                if not (sdist := self.sdist(name, version, hashes)):
                    raise
                self._install_source(entry, SourceTree.of_archive(sdist))

        key = (name, version, self.origins.addresses, hashes)
        return self.store.package(key, fill, shared=self.origins.is_public)

    def archives(self, archives: Sequence[Archive]) -> Package:
        """One release, from the best of its files."""

        def fill(entry: Path) -> None:
            if wheels := [archive.path for archive in archives if archive.is_wheel]:
                self.store.install_wheel_into(entry, wheels)
            else:
                self._install_source(entry, SourceTree.of_archive(archives[0].path))

        return self.store.package([(archive.path.name, archive.identity) for archive in archives], fill)

    def address(self, address: str) -> Package:
        check_address(address, self.store.settings)
        parts = urlsplit(address)
        fragment = {key: values[0] for key, values in parse_qs(parts.fragment).items()}
        plain = parts._replace(fragment="").geturl()

        def fill(entry: Path) -> None:
            with tempfile.TemporaryDirectory(dir=entry) as scratch:
                if parts.scheme.startswith("git+"):
                    file = self._clone(plain, Path(scratch, "source.tar"))
                else:
                    expected = [f"sha256:{fragment['sha256']}"] if "sha256" in fragment else []
                    file = self._download(plain, Path(scratch), expected)
                if file.suffix == ".whl":
                    self.store.install_wheel_into(entry, [file])
                else:
                    self._install_source(entry, SourceTree.of_archive(file, fragment.get("subdirectory", ".")))

        immutable = "sha256" in fragment or re.search(r"@[0-9a-f]{40}$", parts.path)
        return self.store.package((address, None if immutable else date.today()), fill)

    def releases(self, name: str, as_of: str | None = None) -> list[Version]:
        """Final releases that suit this Python, oldest first. `as_of` leaves out later uploads."""
        if vendored := {a.release[1] for a in self.origins.vendored if a.release and a.release[0] == name}:
            return sorted(vendored)

        def ask() -> str:
            from worker.install.index import list_files, suits

            files = list_files(name, self.origins, self.store.settings)
            if as_of:
                files = [f for f in files if not f.upload_time or f.upload_time <= datetime.fromisoformat(as_of)]
            return " ".join({str(f.version) for f in files if suits(f, self.store.python) and not f.is_yanked})

        key = name, self.origins.addresses, self.store.python, as_of, date.today()
        listed = self.store.own.text("releases", key, ask)
        return sorted({version for version in map(Version, listed.split()) if not version.is_prerelease})

    def sdist(self, name: str, version: str, hashes: Sequence[str] = ()) -> Path | None:
        """The release's source archive, if it has one. Its content is untrusted."""
        if vendored := self._vendored(name, version):
            return next((archive.path for archive in vendored if not archive.is_wheel), None)

        def fill(entry: Path) -> None:
            from worker.install.index import list_files

            for file in list_files(name, self.origins, self.store.settings):
                if file.package_type == "sdist" and Version(file.version or "") == Version(version):
                    if not self.origins.is_public:
                        check_address(file.url, self.store.settings)
                    listed = [f"sha256:{file.digests['sha256']}"] if "sha256" in file.digests else []
                    self._download(file.url, entry, hashes or listed)
                    return

        cache = self.store.shared if self.origins.is_public else self.store.own
        return next(cache.entry("sdists", (name, version, self.origins.addresses, list(hashes)), fill).iterdir(), None)

    def _vendored(self, name: str, version: str) -> list[Archive]:
        return [archive for archive in self.origins.vendored if archive.release == (name, Version(version))]

    def _install_source(self, entry: Path, source: SourceTree) -> None:
        with tempfile.TemporaryDirectory(dir=entry) as scratch:
            wheel = build_wheel(source, self.store, self._build_environment, Path(scratch)).wheel
            self.store.install_wheel_into(entry, [wheel])

    def _download(self, address: str, folder: Path, hashes: Sequence[str]) -> Path:
        from worker.install.index import download

        file = folder / (Path(unquote(urlsplit(address).path)).name.lstrip(".") or "download")
        if download(address, file, self.store.settings) not in hashes and hashes:
            raise Conflict(f"{file.name} does not have the hash that is recorded for it.")
        return file

    def _clone(self, address: str, file: Path) -> Path:
        parts = urlsplit(address.removeprefix("git+"))
        path, _, revision = parts.path.partition("@")
        if revision.startswith("-"):
            raise InstallError(f"`{revision}` is not a git revision.")
        file.touch()
        variables = {"ADDRESS": parts._replace(path=path).geturl(), "REVISION": revision or "HEAD"}
        outputs = {"/out": sandbox.hand_over(file)}
        result = run_fetch(
            self.store.settings, self.store.python, ["sh", "-c", CLONE], writable=outputs, variables=variables
        )
        if not result.ok:
            message = f"Could not clone {parts.hostname}{path}. If it is private, add a login to GREENBUMP_NETRC."
            raise InstallError(message, log_of("Fetch", "git clone", result))
        return file

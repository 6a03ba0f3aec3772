"""Everything official about one package's bump. It is read in the background, once, and cached by the two versions."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from config.model import load_source_settings
from worker.cache import HOUR, Cache, folder_digest
from worker.job import Job
from worker.run import CannotVerify
from worker.sources import sdist
from worker.sources.links import Allowlist, Links
from worker.sources.passage import Document, Passage, Span, split

READERS_DIGEST = folder_digest(Path(__file__).parent)
SDIST_SECONDS = 30
Reading = Callable[[], list[Passage]]


class Upstream:
    """Each group of sources is a function that waits for its passages, up to a deadline."""

    def __init__(self, job: Job, name: str) -> None:
        self.name = name
        self.package = job.new.installed.get(name) or job.old.installed[name]
        self.old_version = job.old.packages.get(name, "0")
        self.span = Span.between(self.old_version, self.package.version)
        self.links = Links.of(self.package.metadata)
        self.home_url = next(iter(self.links.all), "")
        self._fetcher = job.new.resolver.fetcher
        self._cache = Cache(job.options.settings, job.options.scope)
        self._settings = load_source_settings()
        self._pages: dict[str, Reading] = {}
        self._lock = threading.Lock()
        self.shipped = _in_background(self._read_shipped, SDIST_SECONDS)

    def listed(self, urls: Sequence[str]) -> Reading:
        """Starts on these pages of a playbook, all at once."""
        with self._lock:
            for url in urls if self._settings.web_sources else ():
                if url not in self._pages:
                    self._pages[url] = self._start(url, partial(self._read_pages, [url], [*self.links.all, *urls]))
        return _joined([self._pages[url] for url in urls if url in self._pages])

    @cached_property
    def linked(self) -> Reading:
        """What the metadata leads to: the changelog, the GitHub releases, and the guides that the docs link to."""
        if not self._settings.web_sources:
            return list
        readings = [
            self._start(("linked", url), partial(self._read_linked, url, is_guidance=url == self.links.changes))
            for url in filter(None, [self.links.changes, self.links.docs or self.links.home])
        ]
        if repository := self.links.github_repository:
            readings.append(self._start(("releases", repository), partial(self._read_releases, repository)))
        return _joined(readings)

    def searched(self, listed: Sequence[str]) -> Reading:
        """The provider learns the package's name and versions, never a private one's, and nothing of the repository."""
        official = [*self.links.all, *listed]
        if not (self._settings.web_sources and self._settings.tavily_key and self._fetcher.origins.is_public):
            return list
        return self._start(("search", official), partial(self._read_searched, official)) if official else list

    def _read_shipped(self) -> list[Passage]:
        """The sdist of the later release, and the description that came with the wheel."""
        url = self.home_url or f"pkg:pypi/{self.name}@{self.package.version}"
        description = (self.package.dist_info / "METADATA").read_text(encoding="utf-8", errors="replace")
        origin = f"the description of {self.name} in release {self.package.version}"
        passages = split(Document(url, description.partition("\n\n")[2], origin), self.span)

        def read() -> list[Document]:
            archive = self._fetcher.sdist(self.name, str(self.span.high))
            return sdist.documents(archive, self.links, self.span, url) if archive else []

        with suppress(CannotVerify):  # an index that does not answer costs us a citation, not the run
            passages = self._cached("sdist", read) + passages
        return passages

    def _start(self, key: object, read: Callable[[], list[Document]]) -> Reading:
        def attempt() -> list[Passage]:
            from worker.sources.fetch import Unreadable

            with suppress(Unreadable):
                return self._cached(key, read)
            return []

        # What was read is kept for good. A failure is kept for the hour, so that a dead site delays one run only.
        hourly = partial(self._remembered, (key, time.time() // HOUR), attempt)
        return _in_background(hourly, 3 * self._settings.source_seconds)

    def _cached(self, key: object, read: Callable[[], list[Document]]) -> list[Passage]:
        return self._remembered(key, lambda: [passage for document in read() for passage in split(document, self.span)])

    def _remembered(self, key: object, make: Reading) -> list[Passage]:
        whole_key = (READERS_DIGEST, self.package.entry.name, self.old_version, key)
        return [Passage(*row) for row in json.loads(self._cache.text("sources", whole_key, lambda: json.dumps(make())))]

    def _read_pages(self, urls: Sequence[str], official: Sequence[str]) -> list[Document]:
        """Raises `Unreadable` if all of them are."""
        from concurrent.futures import ThreadPoolExecutor

        from worker.sources import web

        allowed, seconds = Allowlist(official), self._settings.source_seconds
        with ThreadPoolExecutor() as pool:
            pages = [pool.submit(web.read_page, url, allowed, self.span, seconds) for url in urls]
        alive = [page for page in pages if not page.exception()] or pages
        return [document for page in alive for document in page.result()[0]]

    def _read_linked(self, url: str, is_guidance: bool) -> list[Document]:
        from worker.sources import fetch, web

        documents, onward = web.read_page(url, Allowlist(self.links.all), self.span, self._settings.source_seconds)
        if not is_guidance:
            return self._read_pages(onward, self.links.all)
        with suppress(fetch.Unreadable):
            documents += self._read_pages(onward, self.links.all)
        return documents

    def _read_releases(self, repository: str) -> list[Document]:
        from worker.sources import web

        return web.read_releases(repository, Allowlist(self.links.all), self.span, self._settings.source_seconds)

    def _read_searched(self, official: Sequence[str]) -> list[Document]:
        from worker.sources import web

        query = f"{self.name} {self.span.low} to {self.span.high} migration guide and changelog"
        urls = web.search(query, Allowlist(official), self._settings.tavily_key, self._settings.source_seconds)
        return [document._replace(recovered=True) for document in self._read_pages(urls, official)]


def _joined(readings: Sequence[Reading]) -> Reading:
    return lambda: [passage for reading in readings for passage in reading()]


def _in_background(read: Reading, seconds: float) -> Reading:
    """On a daemon thread, so that a slow site holds up neither the run nor its exit."""
    future: Future[list[Passage]] = Future()
    deadline = time.monotonic() + seconds

    def work() -> None:
        try:
            future.set_result(read())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return lambda: future.result() if wait([future], max(0, deadline - time.monotonic())).done else []

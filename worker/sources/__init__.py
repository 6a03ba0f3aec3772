"""Official guidance on a bump, with its provenance."""

import threading
from collections.abc import Iterable, Sequence
from weakref import WeakKeyDictionary

from packaging.utils import canonicalize_name

from worker.job import Job
from worker.run import Source
from worker.sources.passage import Passage
from worker.sources.ranking import best, quote
from worker.sources.upstream import Upstream
from worker.testing import Suite

__all__ = ["Passage", "cite", "passages", "prefetch"]

MAX_QUOTES = 2
_upstreams: WeakKeyDictionary[Suite, dict[str, Upstream]] = WeakKeyDictionary()
_lock = threading.Lock()


def prefetch(job: Job, packages: Iterable[str]) -> None:
    """Start reading in the background, so that later calls need not wait."""
    for package in packages:
        if upstream := _upstream(job, package):
            upstream.listed(_listed(job, upstream))


def passages(
    job: Job, package: str, terms: Sequence[str], listed: Sequence[str] = (), *, limit: int = 6, is_prose: bool = False
) -> list[Passage]:
    """Official text on these names, from the releases that the bump crosses, best first. It is untrusted."""
    if not terms or not (upstream := _upstream(job, package)):
        return []
    urls = _listed(job, upstream, listed)
    return (
        best(upstream.listed(urls)() + upstream.shipped(), terms, limit, is_prose=is_prose)
        or best(upstream.linked(), terms, limit, is_prose=is_prose)
        or best(upstream.searched(urls)(), terms, limit, is_prose=is_prose)
    )


def cite(job: Job, package: str, terms: Sequence[str], listed: Sequence[str] = ()) -> list[Source]:
    """Quotes on these names. A page that we did not read, or that does not name them, comes as a link alone."""
    if not (upstream := _upstream(job, package)):
        return []
    quoted = [
        Source(url=passage.url, quote=quote(passage, terms), origin=passage.origin, recovered=passage.recovered)
        for passage in passages(job, package, terms, listed, limit=MAX_QUOTES)
    ]
    links = _listed(job, upstream, listed)[:1] or ([] if quoted else [upstream.home_url])
    return [Source(url=url) for url in links if url and all(source.url != url for source in quoted)] + quoted


def _listed(job: Job, upstream: Upstream, first: Sequence[str] = ()) -> list[str]:
    guidance = job.guidance.get(upstream.name)
    return list(dict.fromkeys([*first, *(guidance.sources if guidance else ())]))


def _upstream(job: Job, package: str) -> Upstream | None:
    name = canonicalize_name(package)
    if name not in job.new.packages and name not in job.old.packages:
        return None
    with _lock:
        upstreams = _upstreams.setdefault(job.suite, {})
        if name not in upstreams:
            upstreams[name] = Upstream(job, name)
        return upstreams[name]

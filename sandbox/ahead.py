"""Work that is started before we know whether it is wanted."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, Self, TypeVar

from sandbox.process import stop_all

Result = TypeVar("Result")
POLL_SECONDS = 0.02


class Ahead(Generic[Result]):
    """Leaving the `with` block gives up unfinished work by stopping every sandbox, so no other may be wanted then."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work = work
        self._pool = ThreadPoolExecutor()
        self._future: Future[Result] | None = None

    def start(self) -> Future[Result]:
        self._future = self._future or self._pool.submit(self._work)
        return self._future

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        while self._future and not self._future.done():
            stop_all()
            wait([self._future], POLL_SECONDS)
        self._pool.shutdown()

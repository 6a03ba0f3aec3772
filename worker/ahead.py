"""Work that is started before we know whether it is wanted."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from threading import Event
from typing import Generic, Self, TypeVar

Result = TypeVar("Result")


class Ahead(Generic[Result]):
    """Leaving the `with` block sets the event, at which `work` must give up."""

    def __init__(self, work: Callable[[Event], Result]) -> None:
        self._work = work
        self._give_up = Event()
        self._pool = ThreadPoolExecutor()
        self._future: Future[Result] | None = None

    def start(self) -> Future[Result]:
        self._future = self._future or self._pool.submit(self._work, self._give_up)
        return self._future

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._give_up.set()
        self._pool.shutdown()


def raise_if_set(give_up: Event | None) -> None:
    """An exception, so that no cache keeps half a result."""
    if give_up and give_up.is_set():
        raise CancelledError

"""Work that is started before we know whether it is wanted."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import TypeVar

Result = TypeVar("Result")


@contextmanager
def ahead(work: Callable[[Event], Result], after_seconds: float = 0) -> Iterator[Callable[[], Result]]:
    """Yields a function that waits for the result. Leaving the block sets the event, at which `work` must give up."""
    is_due, give_up = Event(), Event()

    def when_due() -> Result:
        is_due.wait(after_seconds)
        raise_if_set(give_up)
        return work(give_up)

    def result() -> Result:
        is_due.set()
        return future.result()

    with ThreadPoolExecutor() as pool:
        future = pool.submit(when_due)
        try:
            yield result
        finally:
            give_up.set()
            is_due.set()


def raise_if_set(give_up: Event | None) -> None:
    """An exception, so that no cache keeps half a result."""
    if give_up and give_up.is_set():
        raise CancelledError

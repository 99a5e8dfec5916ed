"""Progress of long work. The library is silent until a caller installs a display."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Advance = Callable[[float], None]
Display = Callable[[str, float], AbstractContextManager[Advance]]


def unseen(_description: str, _total: float) -> AbstractContextManager[Advance]:
    """The display that shows nothing."""
    return nullcontext(lambda _amount: None)


_display: ContextVar[Display] = ContextVar("display", default=unseen)


@contextmanager
def displayed_by(display: Display) -> Iterator[None]:
    """Send the progress of everything inside the block to `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def task(description: str, total: float) -> AbstractContextManager[Advance]:
    """Open a task of `total` units; call what it yields with each amount done."""
    return _display.get()(description, total)


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Yield `items`, counting each as one unit of a task."""
    with task(description, total) as advance:
        for item in items:
            yield item
            advance(1)

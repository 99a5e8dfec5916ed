"""What every source of a watch provides, once its input has become bursts."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from radioprint.signals import Bursts, FrontEnd


class Feed(ABC):
    """Measured and located bursts, in the order in which they were sent."""

    name: str
    front_end: FrontEnd | None
    """None until the input has settled one."""
    failure: Exception | None = None
    """What ended the input, if it did not simply end."""

    def start(self) -> None:  # noqa: B027
        """Begin receiving."""

    def close(self) -> None:  # noqa: B027
        """Let go of the source."""

    @abstractmethod
    def batches(self, stopping: threading.Event) -> Iterator[Bursts | None]:
        """Yield what is found, and None in quiet moments, until the input ends or `stopping`."""

    @abstractmethod
    def check(self, front_end: FrontEnd) -> None:
        """Raise `InputError` unless it can go on with this front end."""

    def change(self, front_end: FrontEnd) -> Bursts | None:
        """Go on with a front end that passed `check`; return what the former one still held."""
        return None

    @abstractmethod
    def health(self) -> dict[str, Any]:
        """The source's name and tuning, and the fields of `Health`."""

    def now(self) -> float:
        """The present by the input's own time, in UTC seconds."""
        return time.time()

    @abstractmethod
    def extent(self) -> str:
        """How much was taken in, for the closing summary."""

    @abstractmethod
    def why_nothing(self) -> str | None:
        """What to say if no burst was found."""

"""What a stream must provide. A new one subclasses `SampleStream` and is named in `open_stream`."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from typing import NamedTuple

POLL_S = 0.1
"""The longest that a network source waits before it reports silence."""


class Delivery(NamedTuple):
    """Bytes as they arrived, perhaps ending inside a sample. No bytes means a silent moment."""

    data: bytes | memoryview = b""
    offset: int | None = None
    """The sender's own count of the bytes before these, where it keeps one."""


class SampleStream(ABC):
    """Somewhere that samples come from."""

    name: str
    sample_type: str

    is_network: bool = True
    """A network source is reconnected when it ends or stalls; any other ends the watch."""
    is_type_stated: bool = True
    """Whether only the user's word gives the sample type, which is then checked."""
    can_wait: bool = True
    """Whether the sender holds its samples back, rather than losing them, while we do not read."""
    settling_s: float = 0.0
    """How long after connecting the receiver may still be on its previous settings."""

    @abstractmethod
    def deliveries(self) -> Generator[Delivery, None, None]:
        """Connect, and yield what arrives until the sender closes; `OSError` if it breaks."""

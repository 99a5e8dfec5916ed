"""The header that GNU Radio's ZMQ sinks put before the samples when they pass tags.

It does not state its own length, so each tag's three serialised values (PMTs) are stepped over.
"""

import struct

from radioprint.live.sources.stream import Delivery

_MAGIC_AND_VERSION = struct.pack("<HB", 0x5FF0, 1)
_HEADER = struct.Struct("<3xQQ")
_TAG_OFFSET_BYTES, _VALUES_PER_TAG = 8, 3

_SYMBOL, _UNIFORM_VECTOR = 2, 10
_PAIRS, _SEQUENCES = (7, 9), (8, 12)
_SCALAR_BYTES = {0: 0, 1: 0, 3: 4, 4: 8, 5: 16, 6: 0, 11: 8, 13: 8}
_VECTOR_ITEM_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)


class ItemOffsets:
    """Turns offsets in items into offsets in bytes.

    An item is a sample, a vector of samples, or half of an interleaved one. Nothing states which,
    but the offset of each message shows how many items the one before it held.
    """

    def __init__(self, sample_bytes: int) -> None:
        self._sample_bytes = sample_bytes
        self._item_bytes = 0
        self._previous: tuple[memoryview, int] | None = None
        self._position: int | None = None
        """Where the previous message began, in bytes; None while the first one is held."""

    def place(self, data: memoryview, offset: int) -> list[Delivery]:
        """Take a message. The first is held, since it may begin inside a sample."""
        if not data:
            return []
        if self._previous is None:
            self._previous = data, offset
            return []
        size, items = len(self._previous[0]), offset - self._previous[1]
        if items > 0 and size % items == 0 and self._is_item(size // items):
            # A lost message makes items look smaller, and nothing makes them look larger.
            self._item_bytes = max(self._item_bytes, size // items)
        held = self.release()
        assert self._position is not None
        self._position += items * (self._item_bytes or self._sample_bytes)
        self._previous = data, offset
        return [*held, Delivery(data, self._position)]

    def release(self) -> list[Delivery]:
        """Give up the first message, if it is still held."""
        if self._previous is None or self._position is not None:
            return []
        data, offset = self._previous
        self._position = offset * (self._item_bytes or self._sample_bytes)
        return [Delivery(data, self._position)]

    def _is_item(self, size: int) -> bool:
        return 2 * size % self._sample_bytes == 0


def strip_header(message: bytes) -> tuple[memoryview, int] | None:
    """The samples and their offset in items, or None if `message` has no sound header."""
    if not message.startswith(_MAGIC_AND_VERSION):
        return None
    try:
        offset, tags = _HEADER.unpack_from(message)
        position = _HEADER.size
        for _ in range(tags):
            position = _skip_values(message, position + _TAG_OFFSET_BYTES, _VALUES_PER_TAG)
    except (struct.error, LookupError):
        return None
    return (memoryview(message)[position:], offset) if position <= len(message) else None


def _skip_values(message: bytes, position: int, pending: int) -> int:
    """Containers add their members to the pending count, so deep nesting needs no recursion."""
    while pending:
        size, members = _extent(message[position], message, position + 1)
        position += 1 + size
        pending += members - 1
    return position


def _extent(kind: int, message: bytes, body: int) -> tuple[int, int]:
    """The bytes of a value's own body, and the number of values nested after it."""
    if kind == _SYMBOL:
        return 2 + struct.unpack_from(">H", message, body)[0], 0
    if kind in _PAIRS:
        return 0, 2
    if kind in _SEQUENCES:
        return 4, struct.unpack_from(">I", message, body)[0]
    if kind == _UNIFORM_VECTOR:
        item_type, count, padding = struct.unpack_from(">BIB", message, body)
        return 6 + padding + count * _VECTOR_ITEM_BYTES[item_type], 0
    return _SCALAR_BYTES[kind], 0

"""The header that GNU Radio's ZMQ sinks put before the samples when they pass tags.

It does not state its own length, so each tag's three serialised values (PMTs) are stepped over.
"""

import struct

from radioprint.live.sources.source import Delivery

_MAGIC_AND_VERSION = struct.pack("<HB", 0x5FF0, 1)
_HEADER = struct.Struct("<3xQQ")
_TAG_OFFSET_BYTES, _VALUES_PER_TAG = 8, 3

_SYMBOL, _UNIFORM_VECTOR = 2, 10
_PAIRS, _SEQUENCES = (7, 9), (8, 12)
_SCALAR_BYTES = {0: 0, 1: 0, 3: 4, 4: 8, 5: 16, 6: 0, 11: 8, 13: 8}
_VECTOR_ITEM_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)


def strip_header(message: bytes) -> Delivery | None:
    """The samples and their stream offset, or None if `message` has no sound header."""
    if not message.startswith(_MAGIC_AND_VERSION):
        return None
    try:
        offset, tags = _HEADER.unpack_from(message)
        position = _HEADER.size
        for _ in range(tags):
            position = _skip_values(message, position + _TAG_OFFSET_BYTES, _VALUES_PER_TAG)
    except (struct.error, LookupError):
        return None
    return Delivery(memoryview(message)[position:], offset) if position <= len(message) else None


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

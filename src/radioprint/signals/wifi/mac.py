"""The sender that a MAC frame names. Nothing else of a frame is read."""

import zlib
from collections.abc import Iterator

SHORTEST_WITH_SENDER = 20
"""Octets. Acknowledgements and CTS frames are shorter, and name only their receiver."""

_CRC_RESIDUE = 0x2144DF1C
_MANAGEMENT, _CONTROL, _DATA = range(3)
_CONTROL_WITH_SENDER = {2, 4, 5, 8, 9, 10, 11, 14, 15}
_GROUP_BIT, _LOCAL_BIT = 1, 2
_FCS = _DELIMITER = 4
_DELIMITER_SIGNATURE = 0x4E


def read(octets: bytes, aggregated: bool) -> tuple[str | None, bool]:
    """The sender that a packet's intact frames name, and whether all its frames are intact."""
    frames = list(_subframes(octets)) if aggregated else [octets]
    intact = [frame for frame in frames if _is_intact(frame)]
    return (_sender(intact[0]), len(intact) == len(frames)) if intact else (None, False)


def is_local(address: str) -> bool:
    """Whether an address is locally administered, as random ones are."""
    return bool(int(address[:2], 16) & _LOCAL_BIT)


def _is_intact(frame: bytes) -> bool:
    """Whether the frame check sequence holds."""
    return len(frame) > _FCS and zlib.crc32(frame) == _CRC_RESIDUE


def _sender(frame: bytes) -> str | None:
    """The transmitter address of an intact frame, if its kind has one."""
    version, kind, subtype = frame[0] & 3, frame[0] >> 2 & 3, frame[0] >> 4
    is_control = kind == _CONTROL and subtype in _CONTROL_WITH_SENDER
    if version or len(frame) < SHORTEST_WITH_SENDER:
        return None
    if not is_control and kind not in (_MANAGEMENT, _DATA):
        return None
    address = bytearray(frame[10:16])
    if is_control:  # these borrow the group bit to say that they state their bandwidth
        address[0] &= ~_GROUP_BIT
    return address.hex(":").upper() if any(address) and not address[0] & _GROUP_BIT else None


def _subframes(aggregate: bytes) -> Iterator[bytes]:
    """The frames of an A-MPDU. After a damaged one, the next delimiter is sought word by word."""
    at = 0
    while at + _DELIMITER < len(aggregate):
        length = int.from_bytes(aggregate[at : at + 2], "little") >> 4
        at += _DELIMITER
        if length and aggregate[at - 1] == _DELIMITER_SIGNATURE:
            yield (frame := aggregate[at : at + length])
            at += -(-length // _DELIMITER) * _DELIMITER * _is_intact(frame)

"""The layout of an advertising packet (Bluetooth Core Specification, volume 6, part B).

Bits are in the order in which they are sent: each byte's lowest first.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

CHANNELS_HZ = {37: 2402e6, 38: 2426e6, 39: 2480e6}
_HEADER_BITS, _ADDRESS_BITS, _CRC_BITS = 16, 48, 24
_PDU_NAMES = (
    "ADV_IND",
    "ADV_DIRECT_IND",
    "ADV_NONCONN_IND",
    "SCAN_REQ",
    "SCAN_RSP",
    "CONNECT_IND",
    "ADV_SCAN_IND",
)
"""By type. The payload of each opens with its sender's address."""
_RANDOM_ADDRESSES = ("non-resolvable", "resolvable", "reserved", "static")
_CRC_GENERATOR, _CRC_START = 0x65B, 0x555555
_FEWEST_CRC_BITS = 14
"""Of a cut that ends within its CRC. So many catch any one wrong bit."""


def to_bits(octets: bytes) -> np.ndarray:
    """Bytes as they are sent."""
    return np.unpackbits(np.frombuffer(octets, np.uint8), bitorder="little")


SYNC = to_bits(b"\xaa" + (0x8E89BED6).to_bytes(4, "little"))
"""The preamble, and the access address of every advertising packet."""
SHORTEST_BITS = len(SYNC) + _HEADER_BITS + _ADDRESS_BITS + _CRC_BITS
LONGEST_BITS = SHORTEST_BITS + 31 * 8
FEWEST_BITS = SHORTEST_BITS - _CRC_BITS + _FEWEST_CRC_BITS


@dataclass(frozen=True)
class Pdu:
    """What a packet whose CRC holds says of its sender."""

    channel: int
    name: str
    address: str
    address_type: str
    bits: int
    """How many of the packet's bits were there."""
    is_whole: bool

    @property
    def is_changing(self) -> bool:
        """Whether the sender may swap its address for another at any time."""
        return self.address_type not in ("public", "static")


def to_packet(pdu: bytes, channel: int) -> np.ndarray:
    """The bits that carry a header and its payload."""
    bits = to_bits(pdu)
    body = np.append(bits, _crc(bits))
    return np.append(SYNC, body ^ _whitening(channel)[: len(body)])


def read_pdu(packet: np.ndarray, channels: Iterable[int]) -> Pdu | None:
    """Check a packet's bits under each channel's whitening. They may end within the CRC."""
    for channel in channels:
        body = packet[len(SYNC) :] ^ _whitening(channel)[: len(packet) - len(SYNC)]
        header, length, *payload = np.packbits(body[:64], bitorder="little").tolist()
        stop = _HEADER_BITS + 8 * length
        crc = body[stop : stop + _CRC_BITS]
        is_legacy = header & 15 < len(_PDU_NAMES) and 6 <= length <= 37
        if not is_legacy or len(crc) < _FEWEST_CRC_BITS:
            continue
        if np.array_equal(crc, _crc(body[:stop])[: len(crc)]):
            address = bytes(payload[::-1])
            kind = _RANDOM_ADDRESSES[address[0] >> 6] if header & 0x40 else "public"
            name, bits = _PDU_NAMES[header & 15], len(SYNC) + stop + len(crc)
            return Pdu(channel, name, address.hex(":").upper(), kind, bits, len(crc) == _CRC_BITS)
    return None


def _crc(bits: np.ndarray) -> np.ndarray:
    powers = _powers_of_x()
    start = [len(bits) + place for place in range(_CRC_BITS) if _CRC_START >> place & 1]
    terms = np.append(start, _CRC_BITS + np.flatnonzero(bits[::-1]))
    return (np.bitwise_xor.reduce(powers[terms]) >> np.arange(_CRC_BITS)[::-1] & 1).astype(np.uint8)


@cache
def _powers_of_x() -> np.ndarray:
    """Each power's remainder under the CRC's generator."""
    powers = [1]
    while len(powers) < LONGEST_BITS:
        powers.append(powers[-1] << 1 & 0xFFFFFF ^ _CRC_GENERATOR * (powers[-1] >> 23))
    return np.array(powers)


@cache
def _whitening(channel: int) -> np.ndarray:
    register, bits = 0x40 | channel, []
    for _ in range(LONGEST_BITS):
        bits.append(register & 1)
        register = register >> 1 ^ 0x44 * (register & 1)
    return np.array(bits, np.uint8)

"""LoRa's bits: whitening, checksums, Hamming codes, interleaving and Gray mapping.

A symbol's value is the radio's own: one less than the bin in which it peaks beside the preamble.
The scheme is that of Tapparel et al., "An Open-Source LoRa Physical Layer Prototype on GNU Radio".
"""

from binascii import crc_hqx
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

HEADER_SYMBOLS = 8
REDUCED_STEP = 4
"""Symbols of the header, and all at a low data rate, are multiples of this."""
_HEADER_NIBBLES = 5
_HEADER_CHECKS = (0xF00, 0x8E1, 0x49A, 0x257, 0x12F)
_PARITY_CHECKS = {1: (15,), 2: (7, 14), 3: (7, 14, 11), 4: (7, 14, 11, 13)}
_STRONGEST = 4
_FINE_SYNC_SYMBOLS = 2
_LONGEST_FULL_RATE_SYMBOL_S = 16e-3


@dataclass(frozen=True)
class Header:
    """How a packet with an explicit header is coded."""

    sf: int
    length: int
    """The bytes of its payload."""
    coding_rate: int = 1
    """1 for 4/5, up to 4 for 4/8."""
    has_crc: bool = True
    low_rate: bool = False
    """Low-data-rate optimisation, which the header itself does not state."""
    fine_sync: bool = False
    """The SX126x's way at SF5 and SF6: two more symbols, then a header at the full rate."""

    @property
    def opening(self) -> int:
        """The symbols up to the end of the first block."""
        return _FINE_SYNC_SYMBOLS * self.fine_sync + HEADER_SYMBOLS

    @property
    def symbols(self) -> int:
        """All symbols after the downchirps."""
        return self.opening + self.blocks * (4 + self.coding_rate)

    @property
    def nibbles(self) -> int:
        """Those of header, payload and CRC."""
        return _HEADER_NIBBLES + 2 * self.length + 4 * self.has_crc

    @property
    def first_bits(self) -> int:
        """The bits in a symbol of the first block, which are also the nibbles in that block."""
        return self.sf if self.fine_sync else self.sf - 2

    @property
    def later_bits(self) -> int:
        """The same for the other blocks."""
        return self.sf - 2 * self.low_rate

    @property
    def blocks(self) -> int:
        """How many follow the first."""
        return max(-((self.first_bits - self.nibbles) // self.later_bits), 0)

    def as_nibbles(self) -> list[int]:
        """The header as it is sent."""
        word = self.length << 4 | self.coding_rate << 1 | self.has_crc
        for check in [(word & mask).bit_count() & 1 for mask in _HEADER_CHECKS]:
            word = word << 1 | check
        return [word >> 13, word >> 9 & 15, word >> 5 & 15, word >> 4 & 1, word & 15]


def needs_low_rate(symbol_s: float) -> bool:
    """Whether radios turn low-data-rate optimisation on unless told otherwise."""
    return symbol_s > _LONGEST_FULL_RATE_SYMBOL_S


def encode(payloads: np.ndarray, header: Header) -> np.ndarray:
    """The symbols that follow the downchirps, for each row of uint8 `payloads`."""
    rows = len(payloads)
    checks = np.array([list(_crc(each.tobytes())) for each in payloads], np.uint8)
    sent = np.hstack([payloads ^ _whitening()[: header.length], checks[:, : 2 * header.has_crc]])
    nibbles = np.zeros((rows, header.first_bits + header.blocks * header.later_bits), int)
    nibbles[:, :_HEADER_NIBBLES] = header.as_nibbles()
    nibbles[:, _HEADER_NIBBLES : header.nibbles] = np.dstack([sent & 15, sent >> 4]).reshape(
        rows, -1
    )
    first, later = np.split(nibbles, [header.first_bits], axis=1)
    parts = [
        np.zeros((rows, header.opening - HEADER_SYMBOLS), int),
        _to_symbols(first, header.sf, header.first_bits, _STRONGEST),
        _to_symbols(later, header.sf, header.later_bits, header.coding_rate),
    ]
    return np.hstack(parts)


def read_header(symbols: np.ndarray, sf: int) -> Header | None:
    """The header with which `symbols` begin, if its checksum holds."""
    for fine_sync in (True, False) if sf < 7 else (False,):
        blank = Header(sf, 0, fine_sync=fine_sync)
        nibbles = _first_block(symbols, blank)
        if len(nibbles) < 3 or min(nibbles[:3]) < 0 or nibbles[2] >> 1 not in _PARITY_CHECKS:
            continue
        high, low, flags = nibbles[:3]
        header = Header(sf, high << 4 | low, flags >> 1, bool(flags & 1), fine_sync=fine_sync)
        if len(nibbles) < _HEADER_NIBBLES:  # software radios let it run on into the next block
            nibbles += _later_blocks(symbols, header).tolist()
        if nibbles[:_HEADER_NIBBLES] == header.as_nibbles():
            return header
    return None


def with_data_rate(header: Header, symbols: np.ndarray, symbol_s: float) -> Header:
    """Settle `low_rate` by the symbols so far, or by custom while they are too few to tell."""
    later = symbols[header.opening : replace(header, low_rate=False).symbols]
    if len(later) < HEADER_SYMBOLS:
        return replace(header, low_rate=needs_low_rate(symbol_s))
    share = np.count_nonzero(later % REDUCED_STEP == 0) / len(later)
    return replace(header, low_rate=bool(share > (0.6 if needs_low_rate(symbol_s) else 0.9)))


def read_payload(symbols: np.ndarray, header: Header) -> bytes | None:
    """The payload, if every codeword can be read and any CRC holds."""
    nibbles = np.concatenate([_first_block(symbols, header), _later_blocks(symbols, header)])
    nibbles = nibbles[_HEADER_NIBBLES : header.nibbles]
    if len(symbols) < header.symbols or (nibbles < 0).any():
        return None
    sent = (nibbles[::2] | nibbles[1::2] << 4).astype(np.uint8)
    payload = (sent[: header.length] ^ _whitening()[: header.length]).tobytes()
    sound = not header.has_crc or sent[header.length :].tobytes() == _crc(payload)
    return payload if sound else None


def _first_block(symbols: np.ndarray, header: Header) -> list[int]:
    block = symbols[header.opening - HEADER_SYMBOLS : header.opening]
    return _to_nibbles(block, header.sf, header.first_bits, _STRONGEST).tolist()


def _later_blocks(symbols: np.ndarray, header: Header) -> np.ndarray:
    blocks = symbols[header.opening : header.symbols]
    return _to_nibbles(blocks, header.sf, header.later_bits, header.coding_rate)


def _to_symbols(nibbles: np.ndarray, sf: int, bits: int, coding_rate: int) -> np.ndarray:
    """Bit j of a block's symbol i is bit i of its codeword i + j."""
    words = _codewords(coding_rate)[nibbles].reshape(len(nibbles), -1, bits)
    i, j = np.ogrid[: 4 + coding_rate, :bits]
    gray = ((words[..., (i + j) % bits] >> i & 1) << j).sum(axis=-1).reshape(len(nibbles), -1)
    return np.bitwise_xor.reduce([gray >> shift for shift in range(bits)]) << sf - bits


def _to_nibbles(symbols: np.ndarray, sf: int, bits: int, coding_rate: int) -> np.ndarray:
    """Undo `_to_symbols` for the whole blocks of one packet; -1 for a word beyond repair."""
    width, spare = 4 + coding_rate, sf - bits
    blocks = symbols[: len(symbols) // width * width].reshape(-1, width, 1)
    values = (blocks + (1 << spare >> 1) >> spare) & (1 << bits) - 1
    i = np.arange(width)[:, None]
    words = (((values ^ values >> 1) >> (np.arange(bits) - i) % bits & 1) << i).sum(axis=1)
    return _nearest_nibbles(coding_rate)[words.ravel()]


@cache
def _codewords(coding_rate: int) -> np.ndarray:
    nibbles = np.arange(16)
    checks = enumerate(_PARITY_CHECKS[coding_rate], 4)
    return nibbles + sum((np.bitwise_count(nibbles & mask) & 1) << bit for bit, mask in checks)


@cache
def _nearest_nibbles(coding_rate: int) -> np.ndarray:
    """4/7 and 4/8 mend one bit of a word; the others only notice it."""
    distance = np.bitwise_count(np.arange(16 << coding_rate)[:, None] ^ _codewords(coding_rate))
    return np.where(distance.min(axis=1) <= (coding_rate > 2), distance.argmin(axis=1), -1)


@cache
def _whitening() -> np.ndarray:
    """The states of the shift register x^8 + x^6 + x^5 + x^4 + 1."""
    states = [0xFF]
    while len(states) < 255:
        states.append(states[-1] << 1 & 0xFF | (states[-1] & 0xB8).bit_count() & 1)
    return np.array(states, np.uint8)


def _crc(payload: bytes) -> bytes:
    """The payload's remainder under the CCITT polynomial, with no zeros appended."""
    return (crc_hqx(payload[:-2], 0) ^ int.from_bytes(payload[-2:])).to_bytes(2, "little")

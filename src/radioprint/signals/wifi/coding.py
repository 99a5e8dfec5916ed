"""From bits to subcarriers, as in clauses 17 (legacy) and 19 (HT) of IEEE 802.11.

Arrays of subcarriers here run from -28 to 28, the width of an HT symbol.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from radioprint.signals.wifi.waveform import LONG_TONES

TONES = np.arange(-28, 29)
PILOTS = np.flatnonzero(np.isin(np.abs(TONES), (7, 21)))
HT_LONG_SIGNS = np.r_[1, 1, np.sign(LONG_TONES), -1, -1].astype(np.float32)
GENERATORS = ((0, 2, 3, 5, 6), (0, 1, 2, 3, 6))
"""The delays that each of the convolutional code's two outputs sums."""
SERVICE_BITS = 16
TAIL_BITS = 6

_PUNCTURING = {"1/2": "11", "2/3": "1110", "3/4": "111001", "5/6": "1110011001"}
_PILOT_SIGNS = np.array([1, 1, 1, -1], np.float32)
_SEED_BITS = 7


def _scrambling_sequence() -> np.ndarray:
    bits = [1] * _SEED_BITS
    for _ in range(127):
        bits.append(bits[-4] ^ bits[-7])
    return np.array(bits[_SEED_BITS:], np.uint8)


_SCRAMBLING = _scrambling_sequence()
_SCRAMBLING_PHASE = {np.roll(_SCRAMBLING, -n)[:_SEED_BITS].tobytes(): n for n in range(127)}


@dataclass(frozen=True)
class Scheme:
    """A modulation and a code rate."""

    tone_bits: int
    code_rate: str
    high_throughput: bool = False

    @cached_property
    def data_tones(self) -> np.ndarray:
        """Indices into `TONES`."""
        edge = 28 if self.high_throughput else 26
        return np.flatnonzero((np.abs(TONES) <= edge) & ~np.isin(np.abs(TONES), (0, 7, 21)))

    @cached_property
    def symbol_bits(self) -> int:
        """The data bits of one symbol."""
        kept, sent = map(int, self.code_rate.split("/"))
        return len(self.data_tones) * self.tone_bits * kept // sent

    @cached_property
    def slots(self) -> np.ndarray:
        """Which of a symbol's code bits each bit of each tone is: puncturing and interleaving."""
        pattern = [int(mark) for mark in _PUNCTURING[self.code_rate]]
        kept = np.flatnonzero(np.resize(pattern, 2 * self.symbol_bits))
        count, k = len(kept), np.arange(len(kept))
        columns, axis_bits = 13 if self.high_throughput else 16, max(self.tone_bits // 2, 1)
        i = count // columns * (k % columns) + k // columns
        j = i // axis_bits * axis_bits + (i + count - columns * i // count) % axis_bits
        return kept[np.argsort(j)].reshape(-1, self.tone_bits)

    @cached_property
    def points(self) -> np.ndarray:
        """The constellation at unit power, by the number whose top bit is sent first."""
        count = 1 << max(self.tone_bits // 2, 1)
        rank = np.arange(count)
        levels = (2 * rank + 1 - count)[np.argsort(rank ^ rank >> 1)]
        points = levels if self.tone_bits == 1 else np.add.outer(levels, 1j * levels).ravel()
        return (points / np.sqrt(np.mean(np.abs(points) ** 2))).astype(np.complex64)

    @cached_property
    def lowest_level(self) -> float:
        """The least size of a point's real part."""
        return float(np.abs(self.points.real).min())

    def symbols_for(self, octets: int) -> int:
        """How many symbols carry a frame of this length."""
        return -(-(SERVICE_BITS + 8 * octets + TAIL_BITS) // self.symbol_bits)

    def pilots(self, count: int, first: int = 1) -> np.ndarray:
        """(symbols, 4). `first` counts from the SIGNAL field; HT data always starts at 3."""
        cycle = self._pilot_cycle
        return cycle.take(np.arange(first, first + count), axis=0, mode="wrap")

    def modulated(self, bits: np.ndarray, pilots: np.ndarray) -> np.ndarray:
        """Whole symbols' scrambled bits (..., bits) as complex64 (..., symbols, tones)."""
        code = encoded(bits).reshape(*bits.shape[:-1], -1, 2 * self.symbol_bits)
        number = code.take(self.slots[:, 0], axis=-1)
        for slots in self.slots.T[1:]:
            number += number + code.take(slots, axis=-1)
        tones = np.zeros((*number.shape[:-1], len(TONES)), np.complex64)
        tones[..., self.data_tones] = self.points.take(number)
        tones[..., PILOTS] = pilots
        return tones

    @cached_property
    def _pilot_cycle(self) -> np.ndarray:
        symbol = np.arange(4 * 127)[:, None]
        rotation = (symbol - 3) * self.high_throughput
        polarity = 1 - 2 * _SCRAMBLING[symbol % 127].astype(np.float32)
        return polarity * _PILOT_SIGNS[(rotation + np.arange(4)) % 4]


LEGACY = {
    0b1011: Scheme(1, "1/2"),
    0b1111: Scheme(1, "3/4"),
    0b1010: Scheme(2, "1/2"),
    0b1110: Scheme(2, "3/4"),
    0b1001: Scheme(4, "1/2"),
    0b1101: Scheme(4, "3/4"),
    0b1000: Scheme(6, "2/3"),
    0b1100: Scheme(6, "3/4"),
}
"""6 to 54 Mbit/s, by the rate in the SIGNAL field, whose lowest bit is sent first."""
LOWEST_RATE = 0b1011
HEADER = LEGACY[LOWEST_RATE]
"""The scheme of every signal field."""
HIGH_THROUGHPUT = [
    Scheme(bits, rate, high_throughput=True)
    for bits, rates in {1: "1/2", 2: "1/2 3/4", 4: "1/2 3/4", 6: "2/3 3/4 5/6"}.items()
    for rate in rates.split()
]
"""MCS 0 to 7."""


def encoded(bits: np.ndarray) -> np.ndarray:
    """The code at rate 1/2: uint8 (..., bits) to (..., bits, 2)."""
    count = bits.shape[-1]
    code = np.empty((*bits.shape, 2), np.uint8)
    for output, delays in enumerate(GENERATORS):
        summed = bits.copy()
        for delay in delays[1:]:
            summed[..., delay:] ^= bits[..., : count - delay]
        code[..., output] = summed
    return code


def scrambled(bits: np.ndarray, phase: int) -> np.ndarray:
    """Add the scrambling sequence, from `phase` on."""
    return bits ^ _SCRAMBLING[None].repeat(len(bits) // 127 + 2, 0).ravel()[phase:][: len(bits)]


def descrambled(bits: np.ndarray) -> bytes:
    """The frame in a data field, which opens with zeros that lay the scrambler bare."""
    phase = _SCRAMBLING_PHASE.get(bits[:_SEED_BITS].tobytes())
    plain = bits if phase is None else scrambled(bits, phase)
    return np.packbits(plain[SERVICE_BITS:-TAIL_BITS], bitorder="little").tobytes()


def signal_bits(rate: np.ndarray | int, octets: np.ndarray | int) -> np.ndarray:
    """The SIGNAL field: uint8 (..., 24)."""
    word = np.asarray(rate | octets << 5)
    word = word | (np.bitwise_count(word) & 1).astype(int) << 17
    return (word[..., None] >> np.arange(24) & 1).astype(np.uint8)

"""What a packet's signal fields announce, and what its data then gives: a sender and a clock."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from radioprint.signals.wifi import coding, mac, receiver
from radioprint.signals.wifi.coding import HEADER, PILOTS, TONES, Scheme
from radioprint.signals.wifi.openings import (
    LEAST_REALNESS,
    Openings,
    deinterleaved,
    realness,
    signal_fields,
)
from radioprint.signals.wifi.waveform import DATA_SYMBOL, GUARD, LONGEST_PACKET, PREAMBLE, energy

UNKNOWN_WIDTH = 0

_LEGACY_DATA = PREAMBLE + DATA_SYMBOL
_HT_DATA = PREAMBLE + 5 * DATA_SYMBOL
_HT_FIRST_PILOTS = 3
_CHECKED_BITS = 34
_FEWEST_CLOCK_SYMBOLS = 8
_WORST_CLOCK = 5e-6
"""A standard deviation as large as that among crystals tells nothing."""
_LEAST_LIKENESS = 0.6
_STRETCH = 8
_LEAST_COHERENCE = 0.75
"""Of the pilots in that many symbols. Noise reaches 0.45, since each symbol's phase is free."""

Samples = Callable[[int, int], np.ndarray | None]
"""From a preamble's row and a length to the packet at 20 MS/s, if the source holds it all."""


@dataclass(frozen=True)
class Packet:
    """What could be read of one."""

    sender: str | None = None
    length: int = 0
    """In samples of 20 MS/s, if the packet was followed to its end."""
    clock: float = math.nan
    """The fraction by which its symbols come fast."""
    clock_variance: float = math.nan


@dataclass(frozen=True)
class _Data:
    """The layout of a data field."""

    scheme: Scheme
    octets: int
    start: int = _LEGACY_DATA
    symbol: int = DATA_SYMBOL
    aggregated: bool = False

    @property
    def length(self) -> int:
        return self.start + self.symbol * self.scheme.symbols_for(self.octets)

    @property
    def may_name_sender(self) -> bool:
        return self.octets >= mac.SHORTEST_WITH_SENDER and self.length <= LONGEST_PACKET


def read_packets(
    openings: Openings, samples: Samples, carrier: np.ndarray
) -> Iterator[tuple[int, int, Packet]]:
    """Each packet's row, width in MHz and reading. `carrier`: cycles a sample, by preamble."""
    matched = openings.matched()
    rates, lengths = signal_fields(matched[:, 0])
    channels = np.pad(openings.response, [(0, 0), (2, 2)])
    formats = _formats(matched, rates)
    for index in np.flatnonzero(lengths).tolist():
        row, noise = int(openings.rows[index]), float(openings.misfit[index])
        legacy = _Data(coding.LEGACY[rates[index]], int(lengths[index]))
        width_mhz, data = _announced(formats[index], matched[index], legacy)
        if data and data.may_name_sender and (iq := samples(row, data.length)) is not None:
            yield row, width_mhz, _read(iq, data, channels[index], carrier[row], noise)
        else:
            yield row, width_mhz, Packet()


def _formats(matched: np.ndarray, rates: np.ndarray) -> list[str]:
    """Later formats pose as 6 Mbit/s, and differ from it in the next two symbols."""
    if matched.shape[1] < 3:
        return ["legacy"] * len(rates)
    turned = realness(matched[:, 1:3]) < -LEAST_REALNESS
    repeats = np.vecdot(matched[:, 0], matched[:, 1]).real > _LEAST_LIKENESS * energy(matched[:, 0])
    signs = [rates != coding.LOWEST_RATE, turned.all(axis=1), turned[:, 1], repeats]
    return np.select(signs, ["legacy", "HT", "VHT", "HE"], "legacy").tolist()


def _announced(kind: str, matched: np.ndarray, legacy: _Data) -> tuple[int, _Data | None]:
    """The packet's width, and its data field if that can be decoded."""
    if kind == "legacy":
        return 20, legacy
    word = None if kind == "HE" else _second_field(matched, turned=kind == "HT")
    if word is None:
        return UNKNOWN_WIDTH, None
    if kind == "VHT":
        return 20 << (word & 3), None
    mcs, is_wide, octets = word & 0x7F, word >> 7 & 1, word >> 8 & 0xFFFF
    aggregated, short_guard = bool(word >> 27 & 1), word >> 31 & 1
    space_time_or_ldpc, extra_training = word >> 28 & 7, word >> 32 & 3
    if is_wide or mcs >= len(coding.HIGH_THROUGHPUT) or space_time_or_ldpc or extra_training:
        return 20 << is_wide, None
    symbol = DATA_SYMBOL - GUARD // 2 * short_guard
    return 20, _Data(coding.HIGH_THROUGHPUT[mcs], octets, _HT_DATA, symbol, aggregated)


def _second_field(matched: np.ndarray, turned: bool) -> int | None:
    """HT-SIG or VHT-SIG-A, first bit lowest, if its CRC holds."""
    soft = np.stack([matched[1].imag if turned else matched[1].real, matched[2].imag])
    bits = receiver.viterbi(deinterleaved(soft).ravel()).tolist()
    register = 0xFF
    for index, bit in enumerate(bits[: _CHECKED_BITS + 8]):
        feedback = register >> 7 ^ bit ^ (index >= _CHECKED_BITS)
        register = (register << 1 & 0xFF) ^ 0x07 * feedback
    return None if register else sum(bit << index for index, bit in enumerate(bits))


def _read(iq: np.ndarray, data: _Data, channel: np.ndarray, carrier: float, noise: float) -> Packet:
    scheme = data.scheme
    ends = np.arange(data.start + data.symbol, data.length + 1, data.symbol)
    pilots = scheme.pilots(len(ends), _HT_FIRST_PILOTS if scheme.high_throughput else 1)
    if scheme.high_throughput:
        training = np.array([data.start]), carrier, channel, HEADER.pilots(1), noise
        channel = receiver.demodulate(iq, *training)[0][0] * coding.HT_LONG_SIGNS
    tones, delays = receiver.demodulate(iq, ends, carrier, channel, pilots, noise)
    layout = scheme.data_tones, scheme.slots, scheme.symbol_bits, scheme.lowest_level
    soft = receiver.soft_bits(tones, channel, pilots, *layout)
    bits = receiver.viterbi(soft[: 2 * (coding.SERVICE_BITS + 8 * data.octets + coding.TAIL_BITS)])
    sender, is_whole = mac.read(coding.descrambled(bits), data.aggregated)
    if not is_whole and not _lasts(tones[:, PILOTS], channel[PILOTS] * pilots):
        return Packet(sender, data.length if sender else 0)
    if len(ends) >= _FEWEST_CLOCK_SYMBOLS:
        sent = _sent(scheme, bits if is_whole else None, pilots)
        clock, variance = receiver.clock_error(tones, sent, ends, delays)
        if 0 <= variance < _WORST_CLOCK**2:
            return Packet(sender, data.length, clock, variance)
    return Packet(sender, data.length)


def _lasts(heard: np.ndarray, expected: np.ndarray) -> bool:
    """Whether the pilots are there throughout: the packet was neither cut off nor drowned."""
    stretches = np.arange(0, max(len(heard) - _STRETCH, 0) + 1, _STRETCH)
    match, *powers = (
        np.add.reduceat(np.vecdot(a, b).real, stretches)
        for a, b in ((heard, expected), (heard, heard), (expected, expected))
    )
    return bool(np.all(match > _LEAST_COHERENCE * np.sqrt(powers[0] * powers[1])))


def _sent(scheme: Scheme, bits: np.ndarray | None, pilots: np.ndarray) -> np.ndarray:
    """The symbols that undamaged `bits` fill, or else the pilots alone."""
    if bits is not None:
        whole = len(bits) // scheme.symbol_bits
        return scheme.modulated(bits[: whole * scheme.symbol_bits], pilots[:whole])
    sent = np.zeros((len(pilots), len(TONES)), np.complex64)
    sent[:, PILOTS] = pilots
    return sent

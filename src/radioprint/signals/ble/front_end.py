"""Advertising packets as measured bursts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from radioprint.dsp import phasor, rate_ratio, resample
from radioprint.dsp.clipping import is_clipped
from radioprint.dsp.compiled import read_only
from radioprint.errors import InputError
from radioprint.signals.ble.demodulator import find_packets
from radioprint.signals.ble.fit import fit_packets
from radioprint.signals.ble.flaws import FEATURES, LEAD, RESIDUAL_SIZE, read_flaws
from radioprint.signals.ble.gfsk import BIT_RATE_HZ, POINTS, RATE_HZ
from radioprint.signals.ble.link_layer import (
    CHANNELS_HZ,
    LONGEST_BITS,
    SHORTEST_BITS,
    Pdu,
    read_pdu,
)
from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import Feature, FrontEnd, Search, Tuning
from radioprint.table import object_column
from radioprint.units import format_hertz

_EDGE_HZ = (0.65e6, 0.95e6)
_BLOCK_S = 0.04
_MARGIN_S = 50e-6
_DC_STRETCH_S = 2e-3
_BATCH = 32
_BEST_SNR = 1e6
_SURE_SNR_DB = 15.0
"""From here on noise turns no bit, so the bits are known even without a whole CRC."""


@dataclass(frozen=True)
class _Channel:
    """Where in a recording's band to look, and which channels may be there."""

    offset_hz: float
    nominal_hz: float
    numbers: tuple[int, ...]


@dataclass(frozen=True)
class _Heard:
    """A packet in a row of samples, whose `start` counts them at the source's rate."""

    row: int
    start: int
    iq: np.ndarray
    """At two samples a bit, from `LEAD` ahead of the longest packet to its end."""
    packet: np.record
    pdu: Pdu | None

    @property
    def bits(self) -> int:
        """How many are known to be the packet's."""
        return self.pdu.bits if self.pdu else min(self.packet["count"], SHORTEST_BITS)


@dataclass(frozen=True)
class Ble(FrontEnd):
    """Decodes legacy advertising packets, and fits the waveform that their bits spell."""

    name: ClassVar[str] = "ble"
    simulator: ClassVar[str | None] = "radioprint.simulate.ble:BleTransmitter"
    guess_rank: ClassVar[int | None] = 25
    usual_rate_hz: ClassVar[float | None] = 4e6
    usual_frequency_hz: ClassVar[float] = CHANNELS_HZ[38]

    @classmethod
    def suited_to(cls, examples: Sequence[np.ndarray], tuning: Tuning, **options: Any) -> Self:
        _channels(tuning)
        return super().suited_to(examples, tuning, **options)

    @property
    def lowest_rate_hz(self) -> float:
        return RATE_HZ

    @property
    def features(self) -> tuple[Feature, ...]:
        return FEATURES

    @property
    def residual_shape(self) -> tuple[int, ...]:
        return (RESIDUAL_SIZE,)

    def carrier_scale(self, bursts: Bursts) -> np.ndarray | float:
        # The whitening tells the channel even where the gallery knows no frequency.
        tuned = replace(self, frequency_hz=self.frequency_hz or self.usual_frequency_hz)
        return FrontEnd.carrier_scale(tuned, bursts)

    def longest_cut(self, tuning: Tuning) -> int:
        return round((LONGEST_BITS / BIT_RATE_HZ + 4 * _MARGIN_S) * tuning.sample_rate_hz)

    def margin(self, length: int, tuning: Tuning) -> int:
        return round(_MARGIN_S * tuning.sample_rate_hz)

    def measure(self, cuts: np.ndarray, tuning: Tuning) -> Bursts:
        found, rows = self.measure_all(cuts, tuning)
        order = np.lexsort((-found.level_db, ~found.claimed.astype(bool)))
        rows, best = np.unique(rows[order], return_index=True)
        empty = np.setdiff1d(np.arange(len(cuts)), rows)
        skipped = self.unusable(len(empty), "no advertising packet whose bits can be read")
        return Bursts.merge(
            [replace(found[order[best]], start=rows), replace(skipped, start=empty)]
        )

    def search(self, tuning: Tuning) -> Search:
        return _PacketSearch(self, tuning)

    def measure_all(self, iq: np.ndarray, tuning: Tuning) -> tuple[Bursts, np.ndarray]:
        """Every packet in the rows of `iq`, with starts in samples; and the row of each."""
        parts, rows, rate_hz = [self.unusable(0)], [], tuning.sample_rate_hz
        centred = iq - _receiver_dc(iq, rate_hz)
        for channel in _channels(tuning):
            heard = _hear(centred, channel, rate_hz)
            for first in range(0, len(heard), _BATCH):
                parts.append(_measured(heard[first : first + _BATCH], iq, channel, rate_hz))
            rows += [each.row for each in heard]
        found = Bursts.join(parts)
        return found[found.usable], np.array(rows, np.int64)[found.usable]


class _PacketSearch(Search):
    def __init__(self, front_end: Ble, tuning: Tuning) -> None:
        _channels(tuning)
        rate_hz = tuning.sample_rate_hz
        # On one grid of new samples, two blocks agree on which of them a packet starts in.
        period = rate_ratio(rate_hz, RATE_HZ).denominator
        self.block = period * math.ceil(_BLOCK_S * rate_hz / period)
        self.before = period * math.ceil(_MARGIN_S * rate_hz / period)
        self.after = front_end.longest_cut(tuning)
        self._front_end, self._tuning = front_end, tuning

    def find(self, iq: np.ndarray, first: int, stop: int) -> Bursts:
        found, _ = self._front_end.measure_all(iq[None], self._tuning)
        return Bursts.merge([found[(found.start >= first) & (found.start < stop)]])


def _channels(tuning: Tuning) -> list[_Channel]:
    """The advertising channels within a recording's band; with no frequency, any at its centre."""
    rate_hz, tuned_hz = tuning.sample_rate_hz, tuning.frequency_hz
    if rate_hz < RATE_HZ:
        raise InputError(
            f"{format_hertz(rate_hz, 'S/s')} is too slow for BLE; record at 2 MS/s or more, or "
            "correct --rate"
        )
    if not tuned_hz:
        return [_Channel(0.0, np.nan, tuple(CHANNELS_HZ))]
    reach_hz = (rate_hz - BIT_RATE_HZ) / 2
    held = {number: hz for number, hz in CHANNELS_HZ.items() if abs(hz - tuned_hz) <= reach_hz}
    if not held:
        raise InputError(
            f"{format_hertz(rate_hz, 'S/s')} around {format_hertz(tuned_hz)} holds no advertising "
            "channel; tune to 2402, 2426 or 2480 MHz, or correct --frequency"
        )
    # A narrow recording may only have inherited the gallery's frequency; its whitening tells.
    others = tuple(CHANNELS_HZ) if len(held) == 1 else ()
    return [_Channel(hz - tuned_hz, hz, (number, *others)) for number, hz in held.items()]


def _receiver_dc(iq: np.ndarray, rate_hz: float) -> np.ndarray:
    """Of each row, roughly: a median, so that a strong packet does not move it for a weak one."""
    count = max(int(iq.shape[1] / (_DC_STRETCH_S * rate_hz)), 1)
    means = iq[:, : iq.shape[1] // count * count].reshape(len(iq), count, -1).mean(axis=2)
    return (np.median(means.real, axis=1) + 1j * np.median(means.imag, axis=1))[:, None]


def _hear(iq: np.ndarray, channel: _Channel, rate_hz: float) -> list[_Heard]:
    narrow = resample(iq, rate_hz, RATE_HZ, centre_hz=channel.offset_hz, edge_hz=_EDGE_HZ)
    heard, width = [], LEAD + POINTS * LONGEST_BITS
    for row, samples in enumerate(narrow):
        for packet in find_packets(samples):
            first, cut = int(packet["start"]) - LEAD, np.zeros(width, np.complex64)
            there = samples[max(first, 0) : first + width]
            cut[max(-first, 0) :][: len(there)] = there
            start = max(round((first + LEAD) * rate_hz / RATE_HZ), 0)
            pdu = read_pdu(packet["bits"][: packet["count"]], channel.numbers)
            heard.append(_Heard(row, start, cut, packet, pdu))
    return heard


def _measured(heard: list[_Heard], source: np.ndarray, channel: _Channel, rate_hz: float) -> Bursts:
    pdus, bits = [each.pdu for each in heard], np.array([each.bits for each in heard])
    packets = np.array([each.packet for each in heard])
    iq = np.array([each.iq[: LEAD + POINTS * bits.max()] for each in heard])
    dc_tone = phasor(-channel.offset_hz / RATE_HZ * np.arange(iq.shape[1]))
    dc_tone *= abs(channel.offset_hz) < _EDGE_HZ[1]
    carrier = packets["turn"] / (2 * np.pi)
    fit = fit_packets(iq[:, LEAD:], packets["bits"], bits, carrier, dc_tone[LEAD:])
    ahead = iq[:, :LEAD] - fit.dc[:, None] * dc_tone[:LEAD] * (iq[:, :LEAD] != 0)
    features, variance, residual = read_flaws(fit, ahead)

    lengths = np.rint(bits * rate_hz / BIT_RATE_HZ).astype(np.int64)
    for index, (each, length) in enumerate(zip(heard, lengths, strict=True)):
        if is_clipped(read_only(source[each.row, each.start : each.start + length])):
            features[index, 1:] = residual[index] = np.nan  # the carrier survives
    noise = np.maximum(fit.misfit / fit.power, 1 / _BEST_SNR)
    snr_db = -10 * np.log10(noise)
    is_sure = (snr_db >= _SURE_SNR_DB) | [bool(pdu and pdu.is_whole) for pdu in pdus]
    return Bursts(
        start=np.array([each.start for each in heard]),
        length=lengths,
        features=features,
        residual=residual,
        snr_db=snr_db,
        level_db=10 * np.log10(fit.power),
        noise=noise * LONGEST_BITS / bits,
        claimed=object_column([pdu and pdu.address for pdu in pdus]),
        skipped=object_column([None if each else "its bits are in doubt" for each in is_sure]),
        changing=np.array([bool(pdu and pdu.is_changing) for pdu in pdus]),
        variance=variance,
        details={
            "channel_hz": np.array(
                [CHANNELS_HZ[pdu.channel] if pdu else channel.nominal_hz for pdu in pdus]
            ),
            "pdu": object_column([pdu and pdu.name for pdu in pdus]),
            "address_type": object_column([pdu and pdu.address_type for pdu in pdus]),
        },
    )

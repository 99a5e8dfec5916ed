"""Searching a continuous source for packets."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radioprint.dsp import resample
from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import SWAPPED_IQ, FrontEnd, Search
from radioprint.signals.wifi.channels import busiest_offset_hz
from radioprint.signals.wifi.detection import Repetition, period_samples
from radioprint.signals.wifi.receiver_flaws import quiet_dc
from radioprint.signals.wifi.waveform import (
    LONG_TONES,
    LONGEST_PACKET,
    PERIOD,
    PREAMBLE,
    RATE_HZ,
    SHORT_FIELD,
    SUBCARRIERS,
    SYMBOL,
)

HEADLESS = "the start of the preamble is missing"

_BLOCK_PERIODS = 1 << 16
"""52 ms."""
_MOST_SAMPLES = 1 << 23
_PAIR = SYMBOL + 3 * PERIOD
"""The samples in which a long field is detected."""
_LEAST_FOCUS = 0.7
_HARMLESS_DC = 10.0
"""Times the noise. The detector bears this much, which saves copying each block."""


class PacketSearch(Search):
    """Measures every preamble, and reports as unusable the packets that have lost theirs.

    Blocks and context are whole short periods, so that all blocks share one grid of them.
    """

    def __init__(
        self,
        front_end: FrontEnd,
        measure_near: Callable[[np.ndarray, np.ndarray, np.ndarray, complex], Bursts],
        sample_rate_hz: float,
        offsets_hz: np.ndarray,
    ) -> None:
        self._front_end = front_end
        self._measure_near = measure_near
        self._sample_rate_hz = sample_rate_hz
        self._offsets_hz = offsets_hz
        self._period = period_samples(sample_rate_hz)
        self._preamble = round(PREAMBLE * sample_rate_hz / RATE_HZ)
        self.block = min(_BLOCK_PERIODS, _MOST_SAMPLES // self._period) * self._period
        self.before = 40 * self._period
        self.after = self.before + LONGEST_PACKET // PERIOD * self._period

    def find(self, iq: np.ndarray, first: int, stop: int) -> Bursts:
        found = self._front_end.unusable(0)
        if len(iq) <= self._preamble // 2:
            return found
        searched = iq[: stop + 2 * self.before]
        dc, noise_power = quiet_dc(searched, self._period)
        if abs(dc) ** 2 > _HARMLESS_DC * noise_power:
            searched = searched - np.complex64(dc)
        repetition = Repetition(searched[None], self._sample_rate_hz)
        # Preambles just outside the block are measured too: they account for their long fields.
        near = repetition.short_fields()
        if len(near):
            found = self._measure_near(iq[None], np.zeros_like(near), near, dc)
        packets = found.usable | (found.skipped == SWAPPED_IQ)
        near, found = np.maximum(near[packets], 0), found[packets]
        long_fields = repetition.long_fields()
        long_fields = long_fields[(long_fields >= first) & (long_fields < stop)]
        headless = self._headless(searched, long_fields, found.start)
        return Bursts.merge([found[(near >= first) & (near < stop)], headless])

    def _headless(self, iq: np.ndarray, long_fields: np.ndarray, starts: np.ndarray) -> Bursts:
        """The packets whose short field a squelch or a collision has taken."""
        next_start = np.append(starts, np.inf)[
            np.searchsorted(starts, long_fields - self._preamble)
        ]
        length = round(_PAIR * self._sample_rate_hz / RATE_HZ)
        alone = long_fields[(next_start > long_fields + length) & (long_fields + length <= len(iq))]
        if len(alone):
            windows = sliding_window_view(iq, length)[alone]
            channel_hz = busiest_offset_hz(windows, self._offsets_hz, self._sample_rate_hz)
            pairs = resample(windows, self._sample_rate_hz, RATE_HZ, centre_hz=channel_hz)
            alone = alone[_focus(pairs[:, :_PAIR]) > _LEAST_FOCUS]
        lengths = np.minimum(SHORT_FIELD // PERIOD * self._period, len(iq) - alone)
        return replace(self._front_end.unusable(len(alone), HEADLESS), start=alone, length=lengths)


def _focus(pairs: np.ndarray) -> np.ndarray:
    """Taking each row for long symbols, the share of its channel's energy within one period.

    It is near 1 for a long field, and for anything else not far above a quarter.
    """
    turn = np.angle(np.vecdot(pairs[:, :-SYMBOL], pairs[:, SYMBOL:]))
    middle = pairs[:, (_PAIR - SYMBOL) // 2 :][:, :SYMBOL]
    symbols = middle * np.exp(-1j * turn[:, None] * np.arange(SYMBOL) / SYMBOL)
    response = np.fft.fft(symbols)[:, SUBCARRIERS] * LONG_TONES
    echoes = np.abs(np.fft.ifft(response, SYMBOL)) ** 2
    within = sliding_window_view(np.hstack([echoes, echoes[:, :PERIOD]]), PERIOD, axis=1)
    return within.sum(axis=2).max(axis=1) / (echoes.sum(axis=1) + np.finfo(float).tiny)

"""The Wi-Fi front end: detect, align, measure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from radioprint.errors import InputError
from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import Feature, FrontEnd, Search, Tuning
from radioprint.signals.wifi import residual
from radioprint.signals.wifi.alignment import align
from radioprint.signals.wifi.channels import channel_offsets_hz, nominal_channel_hz
from radioprint.signals.wifi.detection import Repetition, period_samples
from radioprint.signals.wifi.features import USUAL_CHANNEL_HZ, feature_list
from radioprint.signals.wifi.fit import fit_flaws
from radioprint.signals.wifi.measurement import Measurement
from radioprint.signals.wifi.priors import Example, Priors
from radioprint.signals.wifi.receiver_flaws import less_strong_dc, quiet_dc
from radioprint.signals.wifi.search import PacketSearch
from radioprint.signals.wifi.selection import groups
from radioprint.signals.wifi.waveform import LONGEST_PACKET, RATE_HZ, SHORT_FIELD
from radioprint.units import format_hertz

_NO_PREAMBLE = "no Wi-Fi preamble"
_FASTEST_RATE_HZ = 1e9
_LONGEST_CUT_S = LONGEST_PACKET / RATE_HZ + 100e-6
_MARGIN_S = 2.4e-6
_WIDTH_STEP = 256
_BATCH = 512
"""Bursts measured together: enough to amortise each call, few enough to stay in the cache."""


@dataclass(frozen=True)
class WiFi(Priors, FrontEnd):
    """Measures the legacy preamble that opens every 802.11 OFDM packet, and reads its sender."""

    name: ClassVar[str] = "wifi"
    simulator = "radioprint.simulate.wifi:WiFiTransmitter"
    guess_rank = 10
    usual_rate_hz: ClassVar[float | None] = RATE_HZ
    usual_frequency_hz: ClassVar[float] = USUAL_CHANNEL_HZ

    @classmethod
    def suited_to(cls, examples: Sequence[np.ndarray], tuning: Tuning, **options: Any) -> Self:
        _check_rate(tuning)
        channel_hz = nominal_channel_hz(tuning.frequency_hz)
        offsets_hz = channel_offsets_hz(tuning, channel_hz)
        fitted = [each for iq in examples for each in _fitted_examples(iq, tuning, offsets_hz)]
        return replace(cls(tuning.sample_rate_hz, channel_hz).learned_from(fitted), **options)

    @property
    def lowest_rate_hz(self) -> float:
        return RATE_HZ

    @property
    def features(self) -> tuple[Feature, ...]:
        return feature_list(self.frequency_hz)

    @property
    def residual_shape(self) -> tuple[int, ...]:
        return (residual.VALUES,)

    def carrier_scale(self, bursts: Bursts) -> float:
        """Offsets are given as on the gallery's channel already."""
        return 1.0

    def longest_cut(self, tuning: Tuning) -> int:
        return round(_LONGEST_CUT_S * tuning.sample_rate_hz)

    def is_cut(self, iq: np.ndarray, tuning: Tuning) -> bool:
        """Packets can follow each other with hardly a gap, so a cut must also hold only one."""
        if _too_short(len(iq), tuning) or not super().is_cut(iq, tuning):
            return False
        return len(Repetition(less_strong_dc(iq[None]), tuning.sample_rate_hz).short_fields()) == 1

    def cut_width(self, length: int, tuning: Tuning) -> int:
        """Zeros at either end of a cut count as missing samples, so cuts may be padded."""
        step = max(_WIDTH_STEP, 1 << length.bit_length() >> 2)
        return -(-length // step) * step

    def margin(self, length: int, tuning: Tuning) -> int:
        return round(_MARGIN_S * tuning.sample_rate_hz)

    def measure(self, cuts: np.ndarray, tuning: Tuning) -> Bursts:
        _check_rate(tuning)
        count, length = cuts.shape
        if not count or _too_short(length, tuning):
            return self.unusable(count, "too short for a Wi-Fi preamble")
        parts = []
        for first in range(0, count, _BATCH):
            batch = cuts[first : first + _BATCH]
            near = Repetition(less_strong_dc(batch), tuning.sample_rate_hz).first_short_field()
            parts.append(self._measure_near(batch, np.arange(len(batch)), near, 0, tuning))
        return replace(Bursts.join(parts), start=np.arange(count), length=np.full(count, length))

    def search(self, tuning: Tuning) -> Search:
        _check_rate(tuning)
        offsets_hz = channel_offsets_hz(tuning, self.frequency_hz)
        measure_near = partial(self._measure_near, tuning=tuning)
        return PacketSearch(self, measure_near, tuning.sample_rate_hz, offsets_hz)

    def _measure_near(
        self, source: np.ndarray, rows: np.ndarray, near: np.ndarray, dc: complex, tuning: Tuning
    ) -> Bursts:
        """Measure the preambles that start near samples `near` of rows `rows` of 2-D `source`."""
        offsets_hz = channel_offsets_hz(tuning, self.frequency_hz)
        preambles = align(source, rows, near, tuning.sample_rate_hz, offsets_hz, dc)
        blank = self.unusable(len(rows), _NO_PREAMBLE)
        bursts = Measurement(preambles, source, rows, tuning).into(blank, self)
        if self.frequency_hz and tuning.frequency_hz:
            # A crystal is off by the same fraction on every channel.
            bursts.features[:, 0] *= self.frequency_hz / bursts.details["channel_hz"]
        return bursts


def _fitted_examples(iq: np.ndarray, tuning: Tuning, offsets_hz: np.ndarray) -> Iterator[Example]:
    """The first preambles of an example, fitted for `Priors` to learn from."""
    if _too_short(len(iq), tuning):
        return
    rate_hz = tuning.sample_rate_hz
    dc, _ = quiet_dc(iq, period_samples(rate_hz))
    if len(near := Repetition(less_strong_dc(iq[None]), rate_hz).short_fields()[:_BATCH]):
        preambles = align(iq[None], np.zeros_like(near), near, rate_hz, offsets_hz, dc)
        for group in groups(preambles):
            fit = fit_flaws(preambles, group, Priors())
            yield fit.unaided, fit.reading, fit.is_preamble()


def _too_short(length: int, tuning: Tuning) -> bool:
    return length < SHORT_FIELD * tuning.sample_rate_hz / RATE_HZ


def _check_rate(tuning: Tuning) -> None:
    if not RATE_HZ <= tuning.sample_rate_hz <= _FASTEST_RATE_HZ:
        rates_hz = (RATE_HZ, _FASTEST_RATE_HZ, tuning.sample_rate_hz)
        least, most, given = (format_hertz(rate_hz, "S/s") for rate_hz in rates_hz)
        raise InputError(
            f"Wi-Fi needs {least} to {most}, not {given}; "
            "correct --rate, record again, or enroll with --signal generic"
        )

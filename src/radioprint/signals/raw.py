"""Unprocessed IQ, as IncOS-RFFI feeds it to its experts. The message and the channel stay in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from radioprint.dsp import mix_down, resample
from radioprint.signals.bursts import Bursts
from radioprint.signals.energy import EnergySearch, is_gapless
from radioprint.signals.front_end import Feature, FrontEnd, Search, Tuning
from radioprint.signals.pipeline.measuring import measure_cuts

SEGMENT = 256
_SHORTEST = 16
_LONGEST = 1 << 15
_NOMINAL_RATE_HZ = 25e6


@dataclass(frozen=True)
class Raw(FrontEnd):
    """The first 256 samples of each burst at unit RMS, and no measured features."""

    name = "raw"

    gapless: bool = False
    """Whether the signal never pauses, so that recordings are cut into windows."""
    rate_stated: bool = True
    """If not, `sample_rate_hz` is nominal and nothing is resampled."""

    @classmethod
    def suited_to(cls, examples: Sequence[np.ndarray], tuning: Tuning, **options: Any) -> Self:
        gapless = bool(examples) and all(is_gapless(iq, tuning.sample_rate_hz) for iq in examples)
        return super().suited_to(examples, tuning, **{"gapless": gapless} | options)

    @classmethod
    def without_rate(cls, examples: Sequence[np.ndarray], frequency_hz: float | None) -> Self:
        return cls.suited_to(examples, Tuning(_NOMINAL_RATE_HZ, frequency_hz), rate_stated=False)

    @property
    def uses_rate(self) -> bool:
        return self.rate_stated

    @property
    def lowest_rate_hz(self) -> float:
        return 0.8 * self.sample_rate_hz if self.rate_stated else 0.0

    @property
    def features(self) -> tuple[Feature, ...]:
        return ()

    @property
    def residual_shape(self) -> tuple[int, ...]:
        return (2, SEGMENT)

    def longest_cut(self, tuning: Tuning) -> int:
        return 16 * self._span(tuning)

    def cut_width(self, length: int, tuning: Tuning) -> int:
        return length if length < _SHORTEST else self._span(tuning)

    def margin(self, length: int, tuning: Tuning) -> int:
        return 0

    def measure(self, cuts: np.ndarray, tuning: Tuning) -> Bursts:
        count, length = cuts.shape
        if length < _SHORTEST:
            return self.unusable(count, f"shorter than {_SHORTEST} samples")
        segments = self._segments(cuts[:, : self._span(tuning)], tuning)
        planes = np.zeros((count, 2, SEGMENT), np.float32)
        planes[:, 0, : segments.shape[1]] = segments.real
        planes[:, 1, : segments.shape[1]] = segments.imag
        power = np.einsum("bpn,bpn->b", planes, planes, dtype=float) / SEGMENT
        silent = power == 0
        power[silent] = 1
        return replace(
            self.unusable(count),
            length=np.full(count, min(length, self._span(tuning))),
            residual=planes / np.sqrt(power).astype(np.float32)[:, None, None],
            snr_db=_snr_db(planes),
            level_db=10 * np.log10(power),
            skipped=np.where(silent, np.array("opens with silence", object), np.array(None)),
        )

    def search(self, tuning: Tuning) -> Search:
        measure = partial(measure_cuts, front_end=self, tuning=tuning)
        return EnergySearch(
            self, tuning, measure, window=self._span(tuning), longest=_LONGEST, gapless=self.gapless
        )

    def _span(self, tuning: Tuning) -> int:
        """The samples of a source that make one segment."""
        ratio = tuning.sample_rate_hz / self.sample_rate_hz if self.rate_stated else 1
        return math.ceil(SEGMENT * ratio)

    def _segments(self, cuts: np.ndarray, tuning: Tuning) -> np.ndarray:
        if not self.rate_stated:
            return cuts
        retune_hz = (self.frequency_hz or 0) - (tuning.frequency_hz or 0)
        if self.frequency_hz and abs(retune_hz) < tuning.sample_rate_hz / 2:
            cuts = mix_down(cuts, retune_hz, tuning.sample_rate_hz)
        return resample(cuts, tuning.sample_rate_hz, self.sample_rate_hz)[:, :SEGMENT]


def _snr_db(planes: np.ndarray) -> np.ndarray:
    """A rough figure that takes the emptiest sixteenth of the spectrum for noise."""
    windowed = (planes[:, 0] + 1j * planes[:, 1]) * np.hanning(SEGMENT).astype(np.float32)
    spectrum = np.roll(np.abs(np.fft.fft(windowed)), SEGMENT // 32, axis=1).astype(float) ** 2
    bands = spectrum.reshape(len(planes), 16, SEGMENT // 16).mean(axis=2) + 1e-300
    return 10 * np.log10(np.clip(bands.mean(axis=1) / bands.min(axis=1) - 1, 0.1, 1e6))

"""The generic front end: its settings, its features, and the steps that measure one burst."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median
from typing import Any, Self

import numpy as np

from radioprint.signals.bursts import Bursts, text_column
from radioprint.signals.energy import EnergySearch, find_spans, is_gapless
from radioprint.signals.front_end import CARRIER_OFFSET, Feature, FrontEnd, Search, Tuning
from radioprint.signals.generic.baseband import Baseband, Channel, tune_in, without_neighbours
from radioprint.signals.generic.carrier import fit_carrier
from radioprint.signals.generic.transients import RESIDUAL_SIZE, residual, transient_traits

_SHORTEST = 64
_WINDOW = 4096
_LONGEST_UNBROKEN_CUT = 1 << 15
_HOPPING_BAND_HZ = (2400e6, 2500e6)
_HOPPING_RASTER_HZ = 1e6
_CARRIER_IF_UNKNOWN_HZ = 1e9


@dataclass(frozen=True)
class Generic(FrontEnd):
    """Measures the carrier, the turn-on and whatever the modulation that it finds lays open."""

    name = "generic"

    bandwidth_hz: float = 100e3
    """What the first enrollment's bursts occupy; it sets the filter for all later ones."""
    duration_s: float = 0.01
    """How long they usually last."""
    modulation: str = "other"
    """ook, fsk or psk if most of them are; it adds that modulation's features."""
    symbol_rate_hz: float = 10e3
    channel_spacing_hz: float | None = None
    """If set, the carrier offset counts from the nearest multiple of this."""
    gapless: bool = False
    """Whether the signal never pauses, so that recordings are cut into windows."""

    @classmethod
    def suited_to(cls, examples: Sequence[np.ndarray], tuning: Tuning, **options: Any) -> Self:
        rate_hz = tuning.sample_rate_hz
        gapless = bool(examples) and all(is_gapless(iq, rate_hz) for iq in examples)
        blank = cls(rate_hz, tuning.frequency_hz, rate_hz / 3, _WINDOW / rate_hz, gapless=gapless)
        share = 1 + 48 // max(len(examples), 1)
        cuts = [cut for iq in examples for cut in islice(blank._cuts_in(iq, tuning), share)]
        bursts = [burst for cut in cuts if (burst := tune_in(cut, rate_hz, None))]
        return replace(blank, **(_usual(bursts, tuning) if bursts else {}) | options)

    @property
    def lowest_rate_hz(self) -> float:
        return min(1.6 * self._channel.half_width_hz, self.sample_rate_hz)

    @property
    def features(self) -> tuple[Feature, ...]:
        ppm_hz = 1e-6 * (self.frequency_hz or _CARRIER_IF_UNKNOWN_HZ)
        sample_us, symbol_hz = 1e6 / self._channel.rate_hz, self.symbol_rate_hz
        transients = [
            Feature("rise_us", 0.2 * sample_us, sample_us),
            Feature("droop_db", 0.03, 0.15),
            Feature("turn_on_rad", 0.02, 0.1),
            Feature("settling_rad", 0.02, 0.1),
        ]
        modulator = [Feature("image_pct", 0.15, 1.0), Feature("leakage_pct", 0.15, 1.0)]
        crystal_clock = Feature("symbol_rate_hz", 3e-5 * symbol_hz, 1e-4 * symbol_hz)
        deviation = Feature("deviation_hz", 1e-3 * self.bandwidth_hz, 8e-3 * self.bandwidth_hz)
        of_modulation = {
            "ook": [
                Feature("symbol_rate_hz", 1e-3 * symbol_hz, 1e-2 * symbol_hz),  # an RC oscillator
                Feature("stretch_us", 0.3 * sample_us, 1.5 * sample_us),
                Feature("pulse_chirp_rad", 0.02, 0.1),
            ],
            "fsk": [crystal_clock, deviation, *modulator],
            "psk": [crystal_clock, *modulator],
        }
        return (
            Feature(CARRIER_OFFSET, 0.05 * ppm_hz, 5 * ppm_hz),
            *([] if self.gapless else transients),
            *of_modulation.get(self.modulation, []),
        )

    @property
    def residual_shape(self) -> tuple[int, ...]:
        return (RESIDUAL_SIZE,)

    def longest_cut(self, tuning: Tuning) -> int:
        return 2 * self._longest(tuning)

    def margin(self, length: int, tuning: Tuning) -> int:
        return 0 if self.gapless else min(max(length // 16, 48), 512)

    def is_cut(self, iq: np.ndarray, tuning: Tuning) -> bool:
        if len(iq) <= _WINDOW // 4:
            return True
        spans = find_spans(iq, tuning.sample_rate_hz, gapless=self.gapless)
        length = spans[0].stop - spans[0].start if len(spans) == 1 else 0
        unbroken = not spans or length > len(iq) - _SHORTEST
        return len(iq) <= _LONGEST_UNBROKEN_CUT if unbroken else 2 * length > len(iq)

    @staticmethod
    def isolate(cut: np.ndarray, band_hz: tuple[float, float], tuning: Tuning) -> np.ndarray:
        low_hz, high_hz = band_hz
        return without_neighbours(
            cut, (low_hz / tuning.sample_rate_hz, high_hz / tuning.sample_rate_hz)
        )

    def search(self, tuning: Tuning) -> Search:
        window = round(_WINDOW * tuning.sample_rate_hz / self.sample_rate_hz)
        longest = self._longest(tuning)
        return EnergySearch(self, tuning, window=window, longest=longest, gapless=self.gapless)

    def measure(self, cuts: np.ndarray, tuning: Tuning) -> Bursts:
        count, length = cuts.shape
        if length < _SHORTEST:
            return self.unusable(count, f"shorter than {_SHORTEST} samples")
        bursts = self.unusable(count, "no signal above the noise")
        bursts.length[:] = length
        bursts.details["modulation"] = text_column(count)
        names, channel = [feature.name for feature in self.features], self._channel
        for row, cut in enumerate(cuts[:, : self.longest_cut(tuning)]):
            if cut.any() and (burst := tune_in(cut, tuning.sample_rate_hz, channel)):
                fit = fit_carrier(burst, self.modulation)
                carrier_hz = burst.centre_hz + fit.frequency * burst.rate_hz
                traits = fit.traits | transient_traits(burst, fit)
                traits[CARRIER_OFFSET] = self._offset_hz(carrier_hz, tuning)
                bursts.features[row] = [traits.get(name, 0.0) for name in names]
                bursts.residual[row] = residual(burst, fit)
                bursts.snr_db[row], bursts.level_db[row] = burst.snr_db, burst.level_db
                bursts.noise[row] = self._noise(burst)
                bursts.skipped[row], bursts.details["modulation"][row] = None, fit.modulation
        return bursts

    @property
    def _channel(self) -> Channel:
        return Channel.around(self.bandwidth_hz, self.sample_rate_hz)

    def _longest(self, tuning: Tuning) -> int:
        """Signal that lasts longer is cut into windows: half a second, or thereabouts."""
        samples = min(max(0.5 * self.sample_rate_hz, 1 << 16), 1 << 19)
        return min(round(samples * tuning.sample_rate_hz / self.sample_rate_hz), 1 << 22)

    def _cuts_in(self, iq: np.ndarray, tuning: Tuning) -> Iterator[np.ndarray]:
        if len(iq) <= self.longest_cut(tuning) and self.is_cut(iq, tuning):
            yield from [iq] if len(iq) >= _SHORTEST else []
            return
        for span in find_spans(iq, tuning.sample_rate_hz, gapless=self.gapless):
            length = span.stop - span.start
            if length > min(self._longest(tuning), len(iq) - _SHORTEST):
                starts = range(span.start, span.stop - _WINDOW, _WINDOW)
                yield from (iq[start : start + _WINDOW] for start in starts)
            elif length >= _SHORTEST:
                margin = self.margin(length, tuning)
                yield iq[max(span.start - margin, 0) : span.stop + margin]

    def _offset_hz(self, carrier_hz: float, tuning: Tuning) -> float:
        """The carrier's distance from its nominal channel, as it would be on the gallery's own."""
        if not (self.frequency_hz and tuning.frequency_hz):
            return carrier_hz
        carrier_hz += tuning.frequency_hz
        channel_hz = self.frequency_hz
        if spacing_hz := self.channel_spacing_hz:
            channel_hz = max(round(carrier_hz / spacing_hz), 1) * spacing_hz
        return (carrier_hz - channel_hz) * self.frequency_hz / channel_hz

    def _noise(self, burst: Baseband) -> float:
        brevity = self.duration_s * burst.rate_hz / len(burst.body)
        return burst.noise * min(max(brevity, 0.5), 100)


def _usual(bursts: list[Baseband], tuning: Tuning) -> dict[str, Any]:
    """The settings that describe most of the example bursts."""
    fits = [fit_carrier(burst) for burst in bursts]
    modulation, count = Counter(fit.modulation for fit in fits).most_common(1)[0]
    usual: dict[str, Any] = {
        "bandwidth_hz": float(median(burst.bandwidth_hz for burst in bursts)),
        "duration_s": float(median(len(burst.body) / burst.rate_hz for burst in bursts)),
    }
    rates = [f.traits["symbol_rate_hz"] for f in fits if f.traits and f.modulation == modulation]
    if rates and count >= 0.7 * len(fits):
        usual |= {"modulation": modulation, "symbol_rate_hz": float(median(rates))}
    if _on_hopping_raster(bursts, tuning):
        usual["channel_spacing_hz"] = _HOPPING_RASTER_HZ
    return usual


def _on_hopping_raster(bursts: list[Baseband], tuning: Tuning) -> bool:
    """BLE, 802.15.4 and their kin change channel, but every channel is a whole megahertz."""
    low_hz, high_hz = _HOPPING_BAND_HZ
    if not tuning.frequency_hz or not low_hz <= tuning.frequency_hz <= high_hz:
        return False
    channels = np.array([tuning.frequency_hz + b.centre_hz for b in bursts]) / _HOPPING_RASTER_HZ
    return bool(np.mean(np.abs(channels - np.rint(channels)) < 0.3) > 0.8)

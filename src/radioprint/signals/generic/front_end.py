"""The generic front end: its settings, its features, and the steps that measure one burst."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any, Self

import numpy as np

from radioprint.signals.bursts import Bursts
from radioprint.signals.energy import (
    LONGEST_UNBROKEN_CUT,
    EnergySearch,
    find_spans,
    is_gapless,
    scale_of,
)
from radioprint.signals.front_end import (
    CARRIER_OFFSET,
    Feature,
    FrontEnd,
    Search,
    SignalOption,
    Tuning,
)
from radioprint.signals.generic.baseband import Baseband, tune_in, without_neighbours
from radioprint.signals.generic.fit import Estimate, Fit
from radioprint.signals.generic.locating import SHORTEST, Located, locate
from radioprint.signals.generic.modulation import fit_modulation
from radioprint.signals.generic.ofdm import find_repeat_s, fit_ofdm, swings_like_noise
from radioprint.signals.generic.turn_on import turn_on_us
from radioprint.table import text_column

_WINDOW = 4096
_HOPPING_BAND_HZ = (2400e6, 2500e6)
_HOPPING_RASTER_HZ = 1e6
_SHORTEST_CARRIER_S = 2e-3  # a shorter one that stands alone is a stray pulse
_NOT_MEASURED = Estimate(np.nan, np.nan)


@dataclass(frozen=True)
class Generic(FrontEnd):
    """Measures each burst by its own modulation, bandwidth and timing."""

    name = "generic"
    simulator = "radioprint.simulate.generic:GenericTransmitter"
    options = (SignalOption("bandwidth", "What the bursts occupy, such as 125k."),)
    least_bursts = 2
    one_mode_a_device = True
    usual_frequency_hz = 433.92e6
    residual_version = 2

    bandwidth_hz: float | None = None
    """What the first enrollment's unbroken bursts occupy. Slower recordings are refused."""
    repeat_s: float | None = None
    """The delay after which an OFDM signal repeats itself."""
    channel_spacing_hz: float | None = None
    """If set, the carrier offset counts from the nearest multiple of this."""
    gapless: bool = False
    """Whether the signal never pauses, so that recordings are cut into windows."""

    @classmethod
    def suited_to(cls, examples: Sequence[np.ndarray], tuning: Tuning, **options: Any) -> Self:
        rate_hz = tuning.sample_rate_hz
        gapless = bool(examples) and all(is_gapless(iq, rate_hz) for iq in examples)
        blank = cls(rate_hz, tuning.frequency_hz, gapless=gapless)
        share = 1 + 48 // max(len(examples), 1)
        cuts = [cut for iq in examples for cut in islice(blank._cuts_in(iq, tuning), share)]
        found = [burst for cut in cuts if (burst := locate(cut, rate_hz))]
        bands = [tune_in(each, *each.longest_stretch()) for each in found if each.unbroken]
        return replace(blank, **_survey(bands, tuning) | options)

    @property
    def lowest_rate_hz(self) -> float:
        return min(1.5 * (self.bandwidth_hz or 0), self.sample_rate_hz)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        frequency_hz = self.frequency_hz or self.usual_frequency_hz
        # Below 1 GHz, radios have the cheapest of crystals or a SAW resonator.
        drift_ppm, spread_ppm = (0.5, 50) if frequency_hz < 1e9 else (0.1, 15)
        sample_us = 1e6 / self.sample_rate_hz
        assessed = partial(Feature, self_assessed=True)
        return (
            assessed(
                CARRIER_OFFSET, 1e-6 * drift_ppm * frequency_hz, 1e-6 * spread_ppm * frequency_hz
            ),
            assessed("log_symbol_us", 0.003, 0.015),  # an RC oscillator
            assessed("log_pulse_over_gap", 0.05, 0.05),  # moves with the level
            assessed("log_chirp", 0.2, 0.3),
            assessed("log_deviation_hz", 0.007, 0.03),
            assessed("turn_on_us", sample_us, 2 * sample_us),
            assessed("image_percent", 0.3, 1.0, formerly="image_pct"),
            assessed("leak_percent", 0.3, 1.0, formerly="leakage_pct"),
        )

    @property
    def residual_shape(self) -> tuple[int, ...]:
        return (0,)  # what real captures leave beside the features is the receiver's doing

    def carrier_scale(self, bursts: Bursts) -> float:
        return 1.0  # `_offset` has scaled it

    def longest_cut(self, tuning: Tuning) -> int:
        return 2 * _longest(tuning)

    def margin(self, length: int, tuning: Tuning) -> int:
        return 0 if self.gapless else min(max(length // 16, 48), 512)

    def is_cut(self, iq: np.ndarray, tuning: Tuning) -> bool:
        if not _WINDOW // 4 < len(iq) <= LONGEST_UNBROKEN_CUT:
            return len(iq) <= _WINDOW // 4
        spans = find_spans(iq, tuning.sample_rate_hz)
        return not spans or (len(spans) == 1 and 2 * (spans[0].stop - spans[0].start) > len(iq))

    @staticmethod
    def isolate(cut: np.ndarray, band_hz: tuple[float, float], tuning: Tuning) -> np.ndarray:
        low, high = (edge_hz / tuning.sample_rate_hz for edge_hz in band_hz)
        return without_neighbours(cut, (low, high))

    def search(self, tuning: Tuning) -> Search:
        return EnergySearch(
            self,
            tuning,
            partial(self._measure, tuning=tuning, shortest_carrier_s=_SHORTEST_CARRIER_S),
            window=round(_WINDOW * tuning.sample_rate_hz / self.sample_rate_hz),
            longest=_longest(tuning),
            gapless=self.gapless,
            shortest=SHORTEST,
        )

    def measure(self, cuts: np.ndarray, tuning: Tuning) -> Bursts:
        return self._measure(list(cuts[:, : self.longest_cut(tuning)]), tuning)

    def _measure(
        self, cuts: list[np.ndarray], tuning: Tuning, shortest_carrier_s: float = 0.0
    ) -> Bursts:
        count, mode = len(cuts), text_column(len(cuts))
        variance = np.full((len(self.features), count), np.nan)
        bursts = replace(
            self.unusable(count, "holds only noise, a spur or DC"),
            length=np.array([len(cut) for cut in cuts], np.int64),
            mode=mode,
            variance={each.name: row for each, row in zip(self.features, variance, strict=True)},
            details={"modulation": mode, "channel_hz": np.full(count, np.nan)},
        )
        for row, cut in enumerate(cuts):
            if len(cut) < SHORTEST:
                bursts.skipped[row] = f"shorter than {SHORTEST} samples"
                continue
            burst = locate(cut, tuning.sample_rate_hz)
            fit = burst and fit_modulation(burst, partial(self._fit_ofdm, tuning))
            is_brief = len(cut) < shortest_carrier_s * tuning.sample_rate_hz
            if burst and fit and not (is_brief and fit.mode == "carrier"):
                mode[row] = fit.mode
                bursts.features[row], variance[:, row] = self._fill_row(
                    bursts, row, burst, fit, tuning
                )
        return bursts

    def _fit_ofdm(self, tuning: Tuning, band: Baseband) -> Fit | None:
        channel_hz = self._channel_hz(band.centre_hz, tuning) - (tuning.frequency_hz or 0)
        return fit_ofdm(band, self.repeat_s, channel_hz) if self.repeat_s else None

    def _fill_row(
        self, bursts: Bursts, row: int, burst: Located, fit: Fit, tuning: Tuning
    ) -> Iterator[tuple[float, ...]]:
        """Fill in all but the features; give their values, and then their variances."""
        channel_hz = self._channel_hz(fit.carrier_hz.value, tuning)
        found = {CARRIER_OFFSET: self._offset(fit.carrier_hz, channel_hz, tuning), **fit.features}
        found["turn_on_us"] = turn_on_us(burst, fit) or _NOT_MEASURED
        noise = max(burst.noise or tune_in(burst, 0, _WINDOW).density, 1e-6)
        bursts.noise[row], bursts.snr_db[row] = noise, 10 * math.log10(max(1 / noise - 1, 0.1))
        bursts.level_db[row], bursts.skipped[row] = burst.level_db, None
        bursts.details["channel_hz"][row] = channel_hz or np.nan
        return zip(*(found.get(each.name, _NOT_MEASURED) for each in self.features), strict=True)

    def _cuts_in(self, iq: np.ndarray, tuning: Tuning) -> Iterator[np.ndarray]:
        if self.is_cut(iq, tuning):
            yield from [iq] if len(iq) >= SHORTEST else []
            return
        for span in find_spans(iq, tuning.sample_rate_hz, gapless=self.gapless):
            if not span.power:
                starts = range(span.start, span.stop - _WINDOW, _WINDOW)
                yield from (iq[start : start + _WINDOW] for start in starts)
            elif span.stop - span.start >= SHORTEST:
                margin = self.margin(span.stop - span.start, tuning)
                yield iq[max(span.start - margin, 0) : span.stop + margin]

    def _channel_hz(self, carrier_hz: float, tuning: Tuning) -> float:
        """The nominal channel of a carrier, which counts from the centre of the recording."""
        if not (self.frequency_hz and tuning.frequency_hz):
            return tuning.frequency_hz or 0.0
        if spacing_hz := self.channel_spacing_hz:
            return max(round((tuning.frequency_hz + carrier_hz) / spacing_hz), 1) * spacing_hz
        return self.frequency_hz

    def _offset(self, carrier_hz: Estimate, channel_hz: float, tuning: Tuning) -> Estimate:
        """The carrier's distance from its channel, as it would be on the gallery's own."""
        if not (self.frequency_hz and tuning.frequency_hz):
            return carrier_hz
        offset_hz = carrier_hz.value + tuning.frequency_hz - channel_hz
        return Estimate(offset_hz * self.frequency_hz / channel_hz, carrier_hz.variance)


def _longest(tuning: Tuning) -> int:
    """A transmission is parted after about two seconds, or four million samples."""
    return scale_of(tuning.sample_rate_hz) << 19


def _survey(bands: list[Baseband], tuning: Tuning) -> dict[str, Any]:
    """The settings that only many bursts together can show."""
    if not bands:
        return {}
    settings: dict[str, Any] = {}
    settings["bandwidth_hz"] = float(np.median([b.bandwidth * b.rate_hz for b in bands]))
    if noisy := [band for band in bands if swings_like_noise(band)]:
        alike = [band for band in noisy if band.rate_hz == noisy[0].rate_hz]
        settings["repeat_s"] = find_repeat_s(alike)
    low_hz, high_hz = _HOPPING_BAND_HZ
    if tuning.frequency_hz and low_hz <= tuning.frequency_hz <= high_hz:
        # BLE, 802.15.4 and their kin change channel, but every channel is a whole megahertz.
        channels = np.array([tuning.frequency_hz + b.centre_hz for b in bands]) / _HOPPING_RASTER_HZ
        if np.mean(np.abs(channels - np.rint(channels)) < 0.3) > 0.8:
            settings["channel_spacing_hz"] = _HOPPING_RASTER_HZ
    return settings

"""The generic front end: its settings, its features, and the steps that measure one burst."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np

from radioprint.signals.bursts import Bursts
from radioprint.signals.energy import EnergySearch, find_spans, is_gapless
from radioprint.signals.front_end import CARRIER_OFFSET, Feature, FrontEnd, Search, Tuning
from radioprint.signals.generic.baseband import Baseband, Channel, tune_in, without_neighbours
from radioprint.signals.generic.carrier import fit_carrier
from radioprint.signals.generic.fit import Fit
from radioprint.signals.generic.repeats import fit_repeats
from radioprint.signals.generic.survey import survey
from radioprint.signals.generic.transients import RESIDUAL_SIZE, residual, transient_traits
from radioprint.table import text_column

_SHORTEST = 64
_WINDOW = 4096
_LONGEST_UNBROKEN_CUT = 1 << 15
_CARRIER_IF_UNKNOWN_HZ = 1e9
# Oscillators that lie far apart, such as a key fob's resonator, also wander far. Beyond the widest
# tolerance of any, carriers are on different channels.
_DRIFT_PER_SPREAD = 0.02
_WIDEST_SPREAD_PPM = 150


@dataclass(frozen=True)
class Generic(FrontEnd):
    """Measures the carrier, the turn-on and whatever the modulation that it finds lays open."""

    name = "generic"
    simulator = "radioprint.simulate.generic:GenericTransmitter"

    bandwidth_hz: float = 100e3
    """What the first enrollment's bursts occupy; it sets the filter for all later ones."""
    duration_s: float = 0.01
    """How long they usually last."""
    modulation: str = "other"
    """ook, fsk, psk or ofdm if most of them are; it adds that modulation's features."""
    symbol_rate_hz: float | None = None
    deviation_hz: float | None = None
    repeat_s: float | None = None
    """The delay after which an OFDM signal repeats itself."""
    channel_spacing_hz: float | None = None
    """If set, the carrier offset counts from the nearest multiple of this."""
    gapless: bool = False
    """Whether the signal never pauses, so that recordings are cut into windows."""
    carrier_spread_hz: float = 0.0
    """How far apart the first enrollment's carriers lie, as a standard deviation."""

    @classmethod
    def suited_to(cls, examples: Sequence[np.ndarray], tuning: Tuning, **options: Any) -> Self:
        rate_hz = tuning.sample_rate_hz
        gapless = bool(examples) and all(is_gapless(iq, rate_hz) for iq in examples)
        blank = cls(rate_hz, tuning.frequency_hz, rate_hz / 3, _WINDOW / rate_hz, gapless=gapless)
        share = 1 + 48 // max(len(examples), 1)
        cuts = [cut for iq in examples for cut in islice(blank._cuts_in(iq, tuning), share)]
        return replace(blank, **survey(cuts, tuning) | options)

    @property
    def lowest_rate_hz(self) -> float:
        return min(1.6 * self._channel.half_width_hz, self.sample_rate_hz)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        sample_us, symbol_hz = 1e6 / self._channel.rate_hz, self.symbol_rate_hz or 10e3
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
            self._carrier,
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
        for row, cut in enumerate(cuts[:, : self.longest_cut(tuning)]):
            if burst := tune_in(cut, tuning.sample_rate_hz, self._channel):
                self._fill_row(bursts, row, burst, tuning)
        return bursts

    def _fill_row(self, bursts: Bursts, row: int, burst: Baseband, tuning: Tuning) -> None:
        fit = self._fit(burst, tuning)
        traits = self._traits(burst, fit, tuning)
        if self._is_one_fsk_tone(fit, traits[CARRIER_OFFSET]):
            bursts.skipped[row] = "one of its two tones is lost in a fade"
            return
        bursts.features[row] = [traits.get(feature.name, 0.0) for feature in self.features]
        bursts.residual[row] = residual(burst, fit)
        bursts.snr_db[row], bursts.level_db[row] = burst.snr_db, burst.level_db
        bursts.noise[row] = self._noise(burst)
        bursts.skipped[row], bursts.details["modulation"][row] = None, fit.modulation

    def _is_one_fsk_tone(self, fit: Fit, offset_hz: float) -> bool:
        """Whether pulses come on just where, and about as fast as, the usual FSK's tones do."""
        if not (self.deviation_hz and self.symbol_rate_hz and fit.modulation == "ook"):
            return False
        pace = fit.traits["symbol_rate_hz"] / self.symbol_rate_hz
        return 0.5 < pace < 2 and abs(abs(offset_hz) / self.deviation_hz - 1) < 0.1

    @property
    def _carrier(self) -> Feature:
        ppm_hz = 1e-6 * (self.frequency_hz or _CARRIER_IF_UNKNOWN_HZ)
        seen_hz = self.carrier_spread_hz
        spread_hz = max(seen_hz if seen_hz < _WIDEST_SPREAD_PPM * ppm_hz else 0.0, 2.5 * ppm_hz)
        return Feature(CARRIER_OFFSET, _DRIFT_PER_SPREAD * spread_hz, max(spread_hz, 5 * ppm_hz))

    @cached_property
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

    def _fit(self, burst: Baseband, tuning: Tuning) -> Fit:
        channel_hz = self._channel_hz(burst.centre_hz, tuning)
        fit = fit_repeats(burst, self.repeat_s, channel_hz) if self.repeat_s else None
        return fit or fit_carrier(burst, self.modulation)

    def _traits(self, burst: Baseband, fit: Fit, tuning: Tuning) -> dict[str, float]:
        """What the burst's modulation does not lay open is taken to be usual, not to be zero."""
        carrier_hz = burst.centre_hz + fit.frequency * burst.rate_hz
        return {
            CARRIER_OFFSET: self._offset_hz(carrier_hz, tuning),
            "symbol_rate_hz": self.symbol_rate_hz or 0.0,
            "deviation_hz": self.deviation_hz or 0.0,
            **(fit.traits if fit.modulation == self.modulation else {}),
            **transient_traits(burst, fit),
        }

    def _channel_hz(self, carrier_hz: float, tuning: Tuning) -> float:
        """A carrier's nominal channel; both count from the centre of the recording."""
        if not (self.frequency_hz and tuning.frequency_hz):
            return 0.0
        channel_hz = self.frequency_hz
        if spacing_hz := self.channel_spacing_hz:
            channel_hz = max(round((tuning.frequency_hz + carrier_hz) / spacing_hz), 1) * spacing_hz
        return channel_hz - tuning.frequency_hz

    def _offset_hz(self, carrier_hz: float, tuning: Tuning) -> float:
        """The carrier's distance from its channel, as it would be on the gallery's own."""
        channel_hz = self._channel_hz(carrier_hz, tuning)
        if not (self.frequency_hz and tuning.frequency_hz):
            return carrier_hz
        return (carrier_hz - channel_hz) * self.frequency_hz / (tuning.frequency_hz + channel_hz)

    def _noise(self, burst: Baseband) -> float:
        brevity = self.duration_s * burst.rate_hz / len(burst.body)
        return burst.noise * min(max(brevity, 0.5), 100)

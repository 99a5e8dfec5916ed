"""What the first enrollment's bursts are like, as settings of the generic front end."""

from collections import Counter
from statistics import median
from typing import Any

import numpy as np

from radioprint.signals.front_end import Tuning
from radioprint.signals.generic.baseband import Baseband, Channel, tune_in
from radioprint.signals.generic.carrier import fit_carrier
from radioprint.signals.generic.fit import Fit
from radioprint.signals.generic.repeats import find_repeat_s

_HOPPING_BAND_HZ = (2400e6, 2500e6)
_HOPPING_RASTER_HZ = 1e6


def survey(cuts: list[np.ndarray], tuning: Tuning) -> dict[str, Any]:
    """The settings that describe most of the example bursts; none if all are noise."""
    bursts = _tuned_in(cuts, tuning, None)
    if not bursts:
        return {}
    bandwidth_hz = float(median(burst.bandwidth_hz for burst in bursts))
    channel = Channel.around(bandwidth_hz, tuning.sample_rate_hz)
    spacing_hz = _HOPPING_RASTER_HZ if _on_hopping_raster(bursts, tuning) else None
    narrowed = _tuned_in(cuts, tuning, channel) or bursts
    fits = [fit_carrier(burst) for burst in narrowed]
    return {
        "bandwidth_hz": bandwidth_hz,
        "duration_s": float(median(len(burst.body) / burst.rate_hz for burst in bursts)),
        "channel_spacing_hz": spacing_hz,
        "carrier_spread_hz": _carrier_spread_hz(narrowed, fits, tuning, spacing_hz),
        **_modulation(narrowed, fits),
    }


def _tuned_in(cuts: list[np.ndarray], tuning: Tuning, channel: Channel | None) -> list[Baseband]:
    return [burst for cut in cuts if (burst := tune_in(cut, tuning.sample_rate_hz, channel))]


def _carrier_spread_hz(
    bursts: list[Baseband], fits: list[Fit], tuning: Tuning, spacing_hz: float | None
) -> float:
    """A robust standard deviation of those carriers that a modulation lays open."""
    carriers_hz = np.array(
        [
            burst.centre_hz + fit.frequency * burst.rate_hz
            for burst, fit in zip(bursts, fits, strict=True)
            if fit.modulation != "other"
        ]
    )
    if not len(carriers_hz):
        return 0.0
    if spacing_hz and tuning.frequency_hz:
        carriers_hz = (tuning.frequency_hz + carriers_hz + spacing_hz / 2) % spacing_hz
    return float(1.48 * np.median(np.abs(carriers_hz - np.median(carriers_hz))))


def _modulation(bursts: list[Baseband], fits: list[Fit]) -> dict[str, Any]:
    counts = Counter(fit.modulation for fit in fits)
    modulation, count = counts.most_common(1)[0]
    traits = [fit.traits for fit in fits if fit.traits and fit.modulation == modulation]
    if traits and count >= 0.7 * len(fits):
        names = traits[0].keys() & {"symbol_rate_hz", "deviation_hz"}
        usual = {name: float(median(each[name] for each in traits)) for name in names}
        return {"modulation": modulation, **usual}
    alike = [burst for burst in bursts if burst.rate_hz == bursts[0].rate_hz]
    if counts["other"] >= 0.3 * len(fits) and (repeat_s := find_repeat_s(alike)):
        return {"modulation": "ofdm", "repeat_s": repeat_s}
    return {}


def _on_hopping_raster(bursts: list[Baseband], tuning: Tuning) -> bool:
    """BLE, 802.15.4 and their kin change channel, but every channel is a whole megahertz."""
    low_hz, high_hz = _HOPPING_BAND_HZ
    if not tuning.frequency_hz or not low_hz <= tuning.frequency_hz <= high_hz:
        return False
    channels = np.array([tuning.frequency_hz + b.centre_hz for b in bursts]) / _HOPPING_RASTER_HZ
    return bool(np.mean(np.abs(channels - np.rint(channels)) < 0.3) > 0.8)

"""Which model of a modulation a burst fits."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from radioprint.signals.generic.baseband import Baseband, tune_in
from radioprint.signals.generic.fit import Estimate, Fit
from radioprint.signals.generic.fsk import fit_fsk
from radioprint.signals.generic.locating import SHORTEST, Located
from radioprint.signals.generic.ofdm import swings_like_noise
from radioprint.signals.generic.ook import fit_ook
from radioprint.signals.generic.psk import fit_plain_carrier, fit_psk


def fit_modulation(burst: Located, fit_ofdm: Callable[[Baseband], Fit | None]) -> Fit | None:
    """The first model that fits. None for a burst of noise, and for steps in the receiver's DC."""
    fit = (None if burst.unbroken else fit_ook(burst)) or _fit_unbroken(burst, fit_ofdm)
    if fit and fit.mode in ("carrier", "pulse train"):
        offset_hz, variance = fit.carrier_hz
        if abs(offset_hz) < max(burst.rate_hz / len(burst.iq), 3 * variance**0.5):
            return None
    return fit


def _fit_unbroken(burst: Located, fit_ofdm: Callable[[Baseband], Fit | None]) -> Fit | None:
    start, stop = burst.longest_stretch()
    if stop - start < SHORTEST // 2:
        return None
    band = tune_in(burst, start, stop)
    noisy = swings_like_noise(band)
    if not noisy and (fit := fit_fsk(band)):
        return replace(fit, onsets=np.array([start - 0.5]))
    if burst.unbroken and (fit := fit_ook(burst)):  # its gaps are short, or not quite silent
        return fit
    # Clipping gives white noise an even envelope, and the four corners of QPSK.
    noisy |= band.clipped and band.bandwidth > 0.9
    return fit_ofdm(band) if noisy else fit_plain_carrier(band) or fit_psk(band) or _fit_band(band)


def _fit_band(band: Baseband) -> Fit | None:
    """With no model of the modulation, the middle of the band stands for the carrier."""
    # Without a model, only a clear or a long message is told from a scrap of interference.
    if band.bandwidth * len(band.iq) < (50 if band.density < 0.1 else 500):
        return None
    error_hz = band.rate_hz * (band.bandwidth / len(band.iq)) ** 0.5
    return Fit("other", Estimate(band.centre_hz, error_hz**2))

"""The fitted terms in the units of a data sheet."""

import numpy as np

from radioprint.signals.front_end import CARRIER_OFFSET, Feature
from radioprint.signals.wifi.fit import Fit
from radioprint.signals.wifi.model import RAMP_DECAY, SETTLING_DECAY
from radioprint.signals.wifi.waveform import PREAMBLE, RATE_HZ

_USUAL_CHANNEL_HZ = 2437e6
_DB_PER_NEPER = 20 / np.log(10)

# The drifts of the first six are about those of a real access point between its recordings.
_SHAPE_FEATURES = (
    Feature("iq_gain_db", drift=0.03, spread=0.2),
    Feature("iq_phase_deg", drift=0.15, spread=1.0),
    Feature("leakage_i_pct", drift=0.3, spread=1.0),
    Feature("leakage_q_pct", drift=0.3, spread=1.0),
    Feature("compression_db", drift=0.02, spread=0.1),
    Feature("am_pm_deg", drift=0.15, spread=0.5),
    Feature("ramp_pct", drift=1.0, spread=10.0),
    Feature("ramp_deg", drift=0.5, spread=4.0),
    Feature("settling_pct", drift=0.2, spread=2.0),
    Feature("settling_deg", drift=0.2, spread=2.0),
    Feature("droop_pct", drift=0.1, spread=0.5),
)


def feature_list(frequency_hz: float | None) -> tuple[Feature, ...]:
    """The features of a gallery on this channel."""
    ppm_hz = 1e-6 * (frequency_hz or _USUAL_CHANNEL_HZ)
    return (Feature(CARRIER_OFFSET, drift=0.1 * ppm_hz, spread=5 * ppm_hz), *_SHAPE_FEATURES)


def feature_values(fit: Fit, rough_cfo_hz: np.ndarray) -> np.ndarray:
    """(bursts, features), from the fit and the carrier offset that was removed ahead of it."""
    terms = fit.terms
    # I + j k Q is (1 + k) / 2 of the wave and (1 - k) / 2 of its conjugate.
    log_k = -2 * np.arctanh(terms["image"])
    leakage = terms["leakage"] / (1 + terms["image"])
    ramp, settling = (_turn_on_error(terms, time) for time in (RAMP_DECAY, SETTLING_DECAY))
    return np.stack(
        [
            rough_cfo_hz + fit.mean_slope.imag * RATE_HZ / (2 * np.pi * PREAMBLE),
            _DB_PER_NEPER * log_k.real,
            np.degrees(log_k.imag),
            100 * leakage.real,
            100 * leakage.imag,
            -_DB_PER_NEPER * terms["cubic"].real,
            np.degrees(terms["cubic"].imag),
            -100 * ramp.real,
            np.degrees(ramp.imag),
            -100 * settling.real,
            np.degrees(settling.imag),
            -100 * terms["slope"].real,
        ],
        axis=1,
    )


def _turn_on_error(terms: dict[str, np.ndarray], time: float) -> np.ndarray:
    """The two decays trade against each other, but their sum at one moment is well defined."""
    fast, slow = np.exp(-time / RAMP_DECAY), np.exp(-time / SETTLING_DECAY)
    return fast * terms["ramp"] + slow * terms["settling"]

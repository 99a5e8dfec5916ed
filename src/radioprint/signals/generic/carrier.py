"""The carrier of a burst of unknown modulation: the first model that fits it decides."""

from collections.abc import Callable

import numpy as np

from radioprint.signals.energy import power_of
from radioprint.signals.generic.baseband import Baseband
from radioprint.signals.generic.fit import Fit
from radioprint.signals.generic.fsk import fit_fsk
from radioprint.signals.generic.numerics import line_spectrum, shifted
from radioprint.signals.generic.ook import fit_ook
from radioprint.signals.generic.psk import fit_psk

MODELS: dict[str, Callable[[Baseband], Fit | None]] = {
    "fsk": fit_fsk,
    "ook": fit_ook,
    "psk": fit_psk,
}

_CLEAR_REPEAT = 20.0  # over the mean of all lags; chance gives about 10


def fit_carrier(burst: Baseband, expected: str = "other") -> Fit:
    """Fit the `expected` modulation, then the others, and last the band alone."""
    for name in sorted(MODELS, key=lambda name: name != expected):
        if fit := MODELS[name](burst):
            return fit
    frequency = _from_repeats(burst)
    return Fit("other", frequency, shifted(burst.body, frequency))


def _from_repeats(burst: Baseband) -> float:
    """Refine the middle of the band by the turn between repeats, such as a cyclic prefix."""
    body = burst.body
    shortest = int(10 / burst.bandwidth)  # echoes lie below this
    if len(body) < 8 * shortest:
        return 0.0
    correlation = np.fft.ifft(line_spectrum(body))[shortest : len(body) // 4]
    power = power_of(correlation)
    best = int(power.argmax())
    turn = float(np.angle(correlation[best]))
    # Near half a turn, the band's middle is too rough to say which way it went.
    if power[best] < _CLEAR_REPEAT * power.mean() or abs(turn) > 2.5:
        return 0.0
    return turn / (2 * np.pi * (shortest + best))

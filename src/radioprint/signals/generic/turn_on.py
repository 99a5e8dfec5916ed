"""How a burst turns on: its rise time, and the envelope in which the experts look for more."""

import numpy as np

from radioprint.signals.generic.fit import Estimate, Fit
from radioprint.signals.generic.locating import Located

POINTS = 16
_MOST_ONSETS = 32


def turn_on(burst: Located, fit: Fit) -> tuple[Estimate, np.ndarray] | None:
    """The mean rise from 10% to 90% in microseconds, and the mean envelope at `POINTS` moments.

    None if clipping, noise or the end of the cut hides them.
    """
    if burst.clipped or fit.onsets is None or not fit.symbol_s:
        return None
    reach = (0.4 if len(fit.onsets) > 1 else 1.5) * fit.symbol_s * burst.rate_hz
    onsets = fit.onsets
    onsets = onsets[(onsets >= reach) & (onsets < len(burst.iq) - reach - 1)][:_MOST_ONSETS]
    if not len(onsets) or burst.noise is None or burst.noise > 0.05 or reach < 4:
        return None
    ages = np.linspace(-reach, reach, POINTS * int(np.ceil(reach / 8)))
    moments = onsets[:, None] + ages
    whole, between = moments.astype(np.intp), moments % 1
    envelope = np.abs(burst.iq[whole]) * (1 - between) + np.abs(burst.iq[whole + 1]) * between
    envelope = envelope.sum(axis=0)
    envelope /= envelope[-len(ages) // 4 :].mean() + 1e-9
    low, high = np.interp([0.3, 0.7], np.sort(envelope), ages)
    rise = 2 * (high - low)
    variance = 0.25 + rise**2 * (0.01 + 8 * burst.noise / len(onsets))
    shape = envelope.reshape(POINTS, -1).mean(axis=1)
    return Estimate(rise, variance).scaled(1e6 / burst.rate_hz), shape

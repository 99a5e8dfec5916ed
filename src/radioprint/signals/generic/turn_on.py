"""How fast a burst turns on."""

import numpy as np

from radioprint.signals.generic.fit import Estimate, Fit
from radioprint.signals.generic.locating import Located

_MOST_ONSETS = 32


def turn_on_us(burst: Located, fit: Fit) -> Estimate | None:
    """The mean rise from 10% to 90% of the amplitude, were the ramp straight.

    None if clipping, noise or the end of the cut hides it.
    """
    if burst.clipped or burst.noise is None or burst.noise > 0.05:
        return None
    if fit.onsets is None or not fit.symbol_s:
        return None
    reach = int((0.4 if len(fit.onsets) > 1 else 1.5) * fit.symbol_s * burst.rate_hz)
    onsets = fit.onsets[(fit.onsets >= reach) & (fit.onsets < len(burst.iq) - reach - 1)]
    if not len(onsets) or reach < 4:
        return None
    ages = np.arange(-reach, reach)
    onsets = onsets[:_MOST_ONSETS, None]
    whole, between = onsets.astype(np.intp) + ages, onsets % 1
    envelope = np.abs(burst.iq[whole]) * (1 - between) + np.abs(burst.iq[whole + 1]) * between
    envelope = envelope.sum(axis=0)
    envelope /= envelope[-reach // 2 :].mean() + 1e-9
    low, high = np.interp([0.3, 0.7], np.sort(envelope), ages)
    rise = 2 * (high - low)
    variance = 0.25 + rise**2 * (0.01 + 8 * burst.noise / len(onsets))
    return Estimate(rise, variance).scaled(1e6 / burst.rate_hz)

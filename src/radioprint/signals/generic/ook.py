"""On-off keying, and the plain carrier."""

import numpy as np

from radioprint.signals.generic.baseband import Baseband
from radioprint.signals.generic.clock import crossings, find_clock, shortest_run
from radioprint.signals.generic.fit import Fit, PhaseFit, fit_phase, mean_edges
from radioprint.signals.generic.numerics import (
    line_spectrum,
    moving_mean,
    peak_frequency,
    shifted,
    unwrapped_phase,
)

_PULSE_SETTLING = np.array([[1 / 8], [1 / 2]])  # time constants, in symbols


def fit_ook(burst: Baseband) -> Fit | None:
    """Follow the carrier through the pulses; across them too, if its phase survives the gaps."""
    spectrum = line_spectrum(burst.iq)
    rough = peak_frequency(spectrum, int(spectrum.argmax()))
    width = int(min(60 * burst.noise, 0.5 / burst.bandwidth))
    smooth = moving_mean(shifted(burst.iq, rough), width)
    amplitude = moving_mean(np.abs(smooth), int(min(0.2 / burst.bandwidth, 16)))
    body, tone = burst.body, smooth[burst.start : burst.stop]
    on = np.flatnonzero(amplitude[burst.start : burst.stop] > 0.65)
    coherent = abs(tone[on].sum()) > 0.7 * np.abs(tone[on]).sum()
    keyed = np.count_nonzero(amplitude[burst.start : burst.stop] < 0.35) > 0.15 * len(body)
    times, rising = crossings(np.concatenate([[-1], amplitude[1:-1] - 0.5, [-1]]), 0.2)
    if len(on) < 8 or len(times) < 2 or not (coherent or keyed):
        return None
    clock = find_clock(times, rising)
    symbol = clock.period if clock else shortest_run(times)
    phase = _fit_pulses(tone, on, symbol if keyed else None, coherent)
    if phase.misfit > 0.6 or not (coherent or symbol * burst.bandwidth > 0.3):
        return None
    wiped = np.zeros(len(body), np.complex64)
    wiped[on] = np.abs(body[on]) * np.exp(1j * phase.error.astype(np.float32))
    return Fit(
        modulation="ook",
        frequency=rough + phase.frequency,
        wiped=wiped,
        phase_error=moving_mean(phase.error, 4)[2::4],
        steady=_pulse_tops(on, int(min(symbol / 3, 32))),
        traits={
            "symbol_rate_hz": burst.rate_hz / symbol,
            "stretch_us": 1e6 * clock.stretch / burst.rate_hz if clock else 0.0,
            "pulse_chirp_rad": _first_half_symbol(phase),
        },
        edges=mean_edges(np.abs(burst.iq), times, rising, min(symbol / 2, 16)),
    )


def _fit_pulses(tone: np.ndarray, on: np.ndarray, symbol: float | None, coherent: bool) -> PhaseFit:
    """Each pulse settles anew, which would tie the carrier to the message if left unfitted."""
    opens = np.diff(on, prepend=-2) > 1
    pulse = np.cumsum(opens) - 1
    age = on - on[opens][pulse]
    terms = np.exp(-age / (symbol * _PULSE_SETTLING)) if symbol else None
    return fit_phase(on, unwrapped_phase(tone[on]), terms, None if coherent else pulse)


def _pulse_tops(on: np.ndarray, guard: int) -> np.ndarray:
    """The samples that are on, and at least `guard` from the nearest that is not."""
    unbroken = on[2 * guard :] - on[: max(len(on) - 2 * guard, 0)] == 2 * guard
    return on[guard:][: len(unbroken)][unbroken]


def _first_half_symbol(phase: PhaseFit) -> float:
    """The phase that a pulse gains on the carrier as it starts."""
    if not len(phase.weights):
        return 0.0
    return float(phase.weights @ np.expm1(-0.5 / _PULSE_SETTLING[:, 0]))

"""On-off keying, in any pulse code: by width, by position, Manchester or plain."""

import math
from functools import lru_cache

import numpy as np

from radioprint.dsp import phasor, power_of
from radioprint.dsp.energy import FRAME, frames_of, quantile
from radioprint.signals.generic.fit import Estimate, Fit
from radioprint.signals.generic.locating import Located
from radioprint.signals.generic.timing import crossings, mean_of, shortest_kind

_FEWEST_PULSES = 6
_FILTER_HZ = 30e3  # wide enough for a resonator's chirp, and for pulses of 150 us
_MOST_STEPS = 64
_CHIRP_UNIT_HZ = 500.0  # below this a chirp counts as it is, and above by its logarithm
_CLIPPED_STRETCH = 0.05  # clipping lifts a pulse's flanks, and so lengthens it


def fit_ook(burst: Located) -> Fit | None:
    """Time the pulses, and take the carrier from the same part of each, whatever its length."""
    step = min(max(int(burst.rate_hz / _FILTER_HZ), 1), len(burst.iq) // 64)
    rough = _strongest_tone(burst, 8 * step)
    # Fast pulses, and an oscillator that roams, need a wider filter.
    while not (fit := _fit_at(burst, rough, step)) and step > 3:
        step //= 4
    return fit


def _fit_at(burst: Located, rough: float, step: int) -> Fit | None:
    """Sum each `step` samples at the frequency `rough`, which shuts out noise and neighbours."""
    tone = frames_of(burst.iq, step) @ _filter(rough, step)
    # Each tone of FSK is keyed on and off too, but holds only its share of the burst.
    if np.vdot(tone, tone).real * step < 0.65 * burst.energy:
        return None
    if not (edges := _pulse_edges(np.abs(tone))):
        return None
    rises, falls = edges
    widths, gaps = falls - rises, rises[1:] - falls[:-1]
    short_widths, short_gaps = shortest_kind(widths), shortest_kind(gaps)
    width, gap = Estimate.of(short_widths), Estimate.of(short_gaps)
    if min(len(short_widths), len(short_gaps)) < 2 or min(width.value, gap.value) < min(
        step + 1, 4
    ):
        return None
    whole = rises[widths >= short_widths[0]]
    if not (found := _carrier(tone, whole, width.value, rough * step)):
        return None
    rate_hz = burst.rate_hz / step
    (carrier_hz, variance), chirp = (each.scaled(rate_hz) for each in found)
    carrier_hz += rough * burst.rate_hz
    features = _timing(width.scaled(1e6 / rate_hz), gap.scaled(1e6 / rate_hz), burst.clipped)
    # A receiver's DC filter bends the phase of pulses that turn only a few times.
    if abs(carrier_hz) * width.value > 4 * rate_hz:
        size, error = chirp.scaled(1 / _CHIRP_UNIT_HZ)
        features["log_chirp"] = Estimate(math.asinh(size), error / (1 + size**2))
    # A wake-up train of equal pulses does not show the shortest pulse and gap of its sender.
    others = len(widths) + len(gaps) - len(short_widths) - len(short_gaps)
    return Fit(
        mode="pulse train" if others <= 1 + len(gaps) // 50 else "ook",
        # An oscillator that sweeps within a pulse is no surer of its frequency at the next press.
        carrier_hz=Estimate(carrier_hz, variance + (chirp.value / 4) ** 2),
        features=features,
        onsets=(whole + 0.5) * step - 0.5,
        symbol_s=(width.value + gap.value) / 2 / rate_hz,
    )


def _timing(width_us: Estimate, gap_us: Estimate, clipped: bool) -> dict[str, Estimate]:
    """The mean of the shortest pulse and gap, which the level does not move, and their ratio."""
    width, gap = width_us.log(), gap_us.log()
    variance = width.variance + gap.variance + clipped * _CLIPPED_STRETCH**2
    return {
        "log_symbol_us": mean_of(width_us, gap_us).log(),
        "log_pulse_over_gap": Estimate(width.value - gap.value, variance),
    }


@lru_cache(256)
def _filter(frequency: float, step: int) -> np.ndarray:
    return phasor(-frequency * np.arange(step)) / np.float32(step)


def _strongest_tone(burst: Located, size: int) -> float:
    """The frequency, in cycles a sample, that the pulses hold and the gaps do not."""
    size = 1 << min(max(size - 1, 15).bit_length(), len(burst.iq).bit_length() - 1)
    rows = frames_of(burst.iq, size)
    on = burst.on[size // FRAME // 2 :: size // FRAME][: len(rows)]
    loud, quiet = (np.flatnonzero(each) for each in (on, ~on))
    loud, quiet = loud[:: 1 + len(loud) // 12], quiet[:: 1 + len(quiet) // 6]
    spectra = power_of(np.fft.fft(rows[np.concatenate([loud, quiet])]))
    weights = [1.0] * len(loud) + [-0.8 * len(loud) / max(len(quiet), 1)] * len(quiet)
    return (int((np.array(weights, np.float32) @ spectra).argmax()) / size + 0.5) % 1 - 0.5


def _pulse_edges(amplitude: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """When each whole pulse rises and falls, if the amplitude is either on or off."""
    some = np.sort(amplitude[:: 1 + len(amplitude) // 1024])
    level = float(some[(some.searchsorted(min(0.5, some[-1] / 2)) + len(some)) // 2])
    if level < 0.55:  # other modulations leave little of themselves in one tone
        return None
    times, rising = crossings(amplitude - np.float32(level / 2), 0.2 * level)
    times = times[int(len(times) and not rising[0]) :]
    rises, falls = times[:-1:2], times[1::2]
    if len(rises) < _FEWEST_PULSES:
        return None
    # Phase keying only passes through low amplitudes, where on-off keying rests.
    some = amplitude[int(rises[0]) : int(falls[-1]) : 1 + len(amplitude) // 1024]
    if np.count_nonzero(some < 0.3 * level) < 0.7 * np.count_nonzero(some < 0.5 * level):
        return None
    # No code has gaps or pulses so much shorter than its usual pulse: noise made them.
    glitch = quantile(falls - rises, 0.6) / 8
    if (times[1:] - times[:-1]).min() > glitch:
        return rises, falls
    parted = rises[1:] - falls[:-1] > glitch
    rises, falls = rises[np.append(True, parted)], falls[np.append(parted, True)]
    whole = falls - rises > glitch
    return (rises[whole], falls[whole]) if np.count_nonzero(whole) >= _FEWEST_PULSES else None


def _carrier(
    tone: np.ndarray, rises: np.ndarray, width: float, turn: float
) -> tuple[Estimate, Estimate] | None:
    """The frequency less `turn`, and its rise over half a pulse; None for no plain carrier.

    In cycles a step, and over the part that all pulses have.
    """
    guard = max(0.12 * width, 0.75)
    count = max(int(width - 2 * guard), 2)
    stride = 1 + count // _MOST_STEPS
    firsts = (rises + (guard + 0.5)).astype(np.intp)
    heard = tone.take(firsts[:, None] + np.arange(0, count + 1, stride), mode="clip")
    products = heard[:, 1:] * heard[:, :-1].conj()
    total = complex(products.sum())
    if abs(total) <= 0.75 * np.abs(products).sum():
        return None
    usual = (math.atan2(total.imag, total.real) / math.tau - turn * stride + 0.5) % 1 - 0.5
    # Angles are averaged, not products: clipping then bends the phase but adds nothing to it.
    frequency, chirp = _weights(count // stride) @ np.angle(products * total.conjugate()).T
    mean, half = Estimate.of(frequency), len(frequency) // 2
    moved = float(frequency[:half].sum() - frequency[-half:].sum()) / half
    carrier = Estimate(mean.value + math.tau * usual, mean.variance + moved**2 / 4)
    return carrier.scaled(1 / (math.tau * stride)), Estimate.of(chirp).scaled(
        1 / (math.tau * stride)
    )


@lru_cache(_MOST_STEPS)
def _weights(count: int) -> np.ndarray:
    """Kay's weights for a frequency from steps of phase, and those for its slope."""
    position = (np.arange(count) + 0.5) / count * 2 - 1
    even = 1 - position**2
    odd = even * position
    return np.array([even / even.sum(), odd / (odd @ position)])

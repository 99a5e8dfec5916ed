"""On-off keying, in any pulse code: by width, by position, Manchester or plain."""

import numpy as np

from radioprint.dsp import phasor, power_of
from radioprint.dsp.energy import FRAME, frames_of, quantile, runs
from radioprint.signals.generic.fit import Estimate, Fit
from radioprint.signals.generic.locating import Located
from radioprint.signals.generic.timing import crossings, mean_of, shortest_kind

_CHIRP_UNIT_HZ = 500.0
_FEWEST_PULSES = 6
_FILTER_HZ = 30e3  # wide enough for a resonator's chirp, and for pulses of 100 us
_MOST_STEPS = 64
_CLIPPED_STRETCH = 0.05  # clipping lifts a pulse's flanks, and so lengthens it


def fit_ook(burst: Located) -> Fit | None:
    """Time the pulses, and take the carrier from the same part of each, whatever its length."""
    step = _step(burst)
    rough = _strongest_tone(burst, 8 * step)
    # Fast pulses, and an oscillator that roams, need a wider filter.
    return _fit_at(burst, rough, step) or (_fit_at(burst, rough, step // 4) if step > 3 else None)


def _fit_at(burst: Located, rough: float, step: int) -> Fit | None:
    tone = frames_of(burst.iq, step) @ phasor(-rough * np.arange(step))
    if not (edges := _pulse_edges(np.abs(tone), step)):
        return None
    rises, falls = edges
    widths, gaps = falls - rises, rises[1:] - falls[:-1]
    short_widths, short_gaps = shortest_kind(widths), shortest_kind(gaps)
    if min(len(short_widths), len(short_gaps)) < 2:
        return None
    width, gap = Estimate.of(short_widths), Estimate.of(short_gaps)
    whole = rises[widths >= short_widths[0]]
    if min(width.value, gap.value) < (4 if step > 3 else 2) or not (
        found := _carrier(tone, whole, width.value, rough * step)
    ):
        return None
    rate_hz = burst.rate_hz / step
    (carrier, variance), chirp = (each.scaled(rate_hz) for each in found)
    symbol = mean_of(width, gap).scaled(1e6 / rate_hz)
    duty = width.log().value - gap.log().value
    stretched = _CLIPPED_STRETCH**2 * burst.clipped
    chirp_units = chirp.scaled(1 / _CHIRP_UNIT_HZ)
    # A wake-up train of equal pulses does not show the shortest pulse and gap of its sender.
    is_train = len(short_widths) + len(short_gaps) >= len(widths) + len(gaps) - 1 - len(gaps) // 50
    carrier_hz = rough * burst.rate_hz + carrier
    # A receiver's DC filter bends the phase of pulses that turn only a few times.
    if abs(carrier_hz) * width.value < 4 * rate_hz:
        chirp_units = Estimate(np.nan, np.nan)
    return Fit(
        mode="pulse train" if is_train else "ook",
        # An oscillator that sweeps within a pulse is no surer of its frequency at the next press.
        carrier_hz=Estimate(carrier_hz, variance + (chirp.value / 4) ** 2),
        features={
            "log_symbol_us": symbol.log(),
            "log_pulse_over_gap": Estimate(
                duty, width.log().variance + gap.log().variance + stretched
            ),
            "log_chirp": Estimate(
                np.arcsinh(chirp_units.value), chirp_units.variance / (1 + chirp_units.value**2)
            ),
        },
        onsets=(whole + 0.5) * step - 0.5,
        symbol_s=1e-6 * symbol.value,
    )


def _step(burst: Located) -> int:
    """The samples to sum into one, which shuts out noise and neighbours but keeps the pulses."""
    starts, stops = runs(burst.on)
    widths = stops - starts
    usual = FRAME * int(widths @ widths) / int(widths.sum())
    return int(max(min(burst.rate_hz / _FILTER_HZ, usual / 12), 1))


def _strongest_tone(burst: Located, size: int) -> float:
    """The frequency, in cycles a sample, that the pulses hold and the gaps do not."""
    size = min(1 << max(size - 1, 15).bit_length(), FRAME * len(burst.power))
    rows = frames_of(burst.iq, size)
    order = np.argsort(frames_of(burst.on, size // FRAME)[: len(rows)].sum(axis=1), kind="stable")
    count = min(12, max(len(rows) // 8, 1))
    loud = order[len(order) - max(int(np.mean(burst.on) * len(order) / 2), count) :]
    spread = np.sort(loud)[np.arange(count) * len(loud) // count]
    spectra = power_of(np.fft.fft(rows[np.concatenate([order[:count], spread])]))
    excess = spectra[count:].sum(axis=0) - spectra[:count].sum(axis=0) * (len(rows) > 1)
    return (int(excess.argmax()) / size + 0.5) % 1 - 0.5


def _pulse_edges(amplitude: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray] | None:
    """When each whole pulse rises and falls, if the amplitude is either on or off."""
    some = amplitude[:: 1 + len(amplitude) // 1024]
    level = quantile(some[some > min(0.5 * step, some.max() / 2)], 0.5) if some.any() else 0.0
    if level < 0.55 * step:  # other modulations leave little of themselves in one tone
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
    parted = rises[1:] - falls[:-1] > glitch
    rises, falls = rises[np.append(True, parted)], falls[np.append(parted, True)]
    whole = falls - rises > glitch
    return (rises[whole], falls[whole]) if np.count_nonzero(whole) >= _FEWEST_PULSES else None


def _carrier(
    tone: np.ndarray, rises: np.ndarray, width: float, turn: float
) -> tuple[Estimate, Estimate] | None:
    """The frequency less `turn`, and its rise from the first half of a pulse to the second.

    In cycles a step, over the part that all pulses have. None if they are no plain carrier.
    """
    guard = max(0.12 * width, 0.75)
    count = max(int(width - 2 * guard), 2)
    stride = 1 + count // _MOST_STEPS
    ages = np.arange(0, count + 1, stride)
    heard = tone.take(np.rint(rises + guard).astype(np.intp)[:, None] + ages, mode="clip")
    products = heard[:, 1:] * heard[:, :-1].conj()
    total = products.sum()
    if abs(total) < 0.75 * np.abs(products).sum():
        return None
    usual = (np.angle(total) / (2 * np.pi) - turn * stride + 0.5) % 1 - 0.5
    # Angles are averaged, not products: clipping then bends the phase but adds nothing to it.
    turns = np.angle(products * total.conj()) * np.float32(1 / (2 * np.pi * stride))
    position = (np.arange(turns.shape[1]) + 0.5) / turns.shape[1] * 2 - 1
    even = 1 - position**2  # Kay's weights
    odd = even * position
    frequency = turns @ (even / even.sum()) + usual / stride
    mean = Estimate.of(frequency)
    early, late = (half.sum() / len(half) for half in np.array_split(frequency, 2))
    chirp = Estimate.of(turns @ (odd / (odd @ position)))
    return Estimate(mean.value, mean.variance + (late - early) ** 2 / 4), chirp

"""The compiled loops of an OFDM receiver: demodulation, soft bits and a Viterbi decoder."""

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.signals.wifi.coding import GENERATORS, PILOTS, TONES
from radioprint.signals.wifi.waveform import EARLY, SYMBOL

_TURN = 2 * np.pi / SYMBOL
"""Radians a subcarrier, for a delay of one sample."""
_LOWEST = int(TONES[0])
_ANGLES = _TURN * np.outer(np.arange(SYMBOL) - EARLY, np.arange(SYMBOL // 2))
_WAVES = np.hstack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)
_CLOCK_SPREAD = 30e-6
"""Before a packet is looked at: each end's crystal may be 20 ppm off."""

_STATES = 64
_HALF = _STATES // 2
_FIRST, _SECOND = (
    np.array([2 * (sum(2 * s >> d & 1 for d in delays) % 2) - 1 for s in range(_HALF)], np.float32)
    for delays in GENERATORS
)
"""The signs that the code sends when a 0 follows each of the lower states."""


@compiled
def demodulate(
    iq: np.ndarray,
    ends: np.ndarray,
    carrier: float,
    channel: np.ndarray,
    pilots: np.ndarray,
    noise: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The tones of the symbols that end at samples `ends`, and the delay taken out of each.

    The pilots steady each symbol's phase, and a line through their delays follows the sender's
    clock. `carrier` is in cycles a sample, and `noise` is a tone's, in the units of `channel`.
    """
    tones = np.empty((len(ends), len(TONES)), np.complex64)
    delays = np.zeros(len(ends))
    ramp = np.empty(SYMBOL, np.complex64)
    _fill_with_turns(ramp, 0.0, -2 * np.pi * carrier)
    turns, sent = np.empty(len(TONES), np.complex64), np.zeros(len(TONES), np.complex64)
    sums = np.empty((2, SYMBOL), np.float32)
    clock = mean_time = mean_delay = covariance = spread = 0.0
    for n in range(len(ends)):
        time = ends[n] - ends[0] + 2.0 * SYMBOL
        delays[n] = clock * time
        shift = round(delays[n])
        first = min(max(ends[n] - EARLY - SYMBOL + shift, 0), len(iq) - SYMBOL)
        _transform(iq[first : first + SYMBOL], ramp, sums, tones[n])
        slope = _TURN * (delays[n] - shift)
        _fill_with_turns(turns, slope * _LOWEST, slope)
        for k in range(len(TONES)):
            tones[n, k] *= turns[k]
        for index in range(len(PILOTS)):
            sent[PILOTS[index]] = pilots[n, index]
        phase, late, weight, _ = _errors(tones[n], sent, channel)
        for k in range(len(TONES)):
            tones[n, k] *= phase

        step = time - mean_time
        mean_time += step / (n + 1)
        mean_delay += (delays[n] + late - mean_delay) / (n + 1)
        covariance += step * (delays[n] + late - mean_delay)
        spread += step * (time - mean_time)
        clock = covariance / (spread + noise / (weight * _CLOCK_SPREAD**2))
    return tones, delays


@compiled
def _fill_with_turns(turns: np.ndarray, first: float, step: float) -> None:
    turn, by = complex(np.cos(first), np.sin(first)), complex(np.cos(step), np.sin(step))
    for k in range(len(turns)):
        turns[k] = turn
        turn *= by


@compiled
def _transform(window: np.ndarray, ramp: np.ndarray, sums: np.ndarray, tones: np.ndarray) -> None:
    """A plain DFT, since Numba has no FFT. Tones k and -k share their sums, which vectorise."""
    real, imag = sums[0], sums[1]
    sums[:] = 0
    for t in range(0, len(window), 2):
        first, second = window[t] * ramp[t], window[t + 1] * ramp[t + 1]
        for k in range(SYMBOL):
            real[k] += first.real * _WAVES[t, k] + second.real * _WAVES[t + 1, k]
            imag[k] += first.imag * _WAVES[t, k] + second.imag * _WAVES[t + 1, k]
    for k in range(1 - _LOWEST):
        sine = k + SYMBOL // 2
        tones[k - _LOWEST] = complex(real[k] + imag[sine], imag[k] - real[sine])
        tones[-k - _LOWEST] = complex(real[k] - imag[sine], imag[k] + real[sine])


@compiled
def soft_bits(
    tones: np.ndarray,
    channel: np.ndarray,
    pilots: np.ndarray,
    data_tones: np.ndarray,
    slots: np.ndarray,
    symbol_bits: int,
    unit: float,
) -> np.ndarray:
    """How likely each bit of the unpunctured code is to be 1. `unit` is the lowest QAM level."""
    heard = power = 1e-20
    for n in range(len(tones)):
        for index in range(len(PILOTS)):
            gain = channel[PILOTS[index]]
            heard += (tones[n, PILOTS[index]] * gain.conjugate()).real * pilots[n, index]
            power += gain.real**2 + gain.imag**2
    soft = np.zeros((len(tones), 2 * symbol_bits), np.float32)
    axes = min(slots.shape[1], 2)
    axis_bits = slots.shape[1] // axes
    for index in range(len(data_tones)):
        gain = channel[data_tones[index]]
        # Not every radio sends its data at the power of its training symbols.
        level = np.float32(unit * heard / power * (gain.real**2 + gain.imag**2))
        for n in range(len(tones)):
            matched = tones[n, data_tones[index]] * gain.conjugate()
            for axis in range(axes):
                value = matched.imag if axis else matched.real
                for bit in range(axis_bits):
                    soft[n, slots[index, axis * axis_bits + bit]] = value
                    value = level * np.float32(1 << (axis_bits - 1 - bit)) - abs(value)
    return soft.ravel()


@compiled
def viterbi(soft: np.ndarray) -> np.ndarray:
    """The likeliest bits behind pairs of soft bits, for a code that starts and ends in state 0."""
    count = len(soft) // 2
    choices = np.empty((count, _STATES), np.uint8)
    old, new = np.full(_STATES, -1e9, np.float32), np.empty(_STATES, np.float32)
    old[0] = 0
    for n in range(count):
        first, second, base = soft[2 * n], soft[2 * n + 1], old[0]
        for s in range(_HALF):
            branch = _FIRST[s] * first + _SECOND[s] * second
            low, high = old[s] - base, old[s + _HALF] - base
            choices[n, s] = high - branch > low + branch
            choices[n, s + _HALF] = high + branch > low - branch
            new[s] = max(low + branch, high - branch)
            new[s + _HALF] = max(low - branch, high + branch)
        for s in range(_HALF):  # a loop of its own, so that both vectorise
            old[2 * s], old[2 * s + 1] = new[s], new[s + _HALF]
    bits = np.empty(count, np.uint8)
    state = 0
    for n in range(count - 1, -1, -1):
        bits[n] = state & 1
        state = state >> 1 | _HALF * choices[n, state >> 1 | _HALF * (state & 1)]
    return bits


@compiled
def clock_error(
    tones: np.ndarray, sent: np.ndarray, ends: np.ndarray, delays: np.ndarray
) -> tuple[float, float]:
    """By what fraction the sender's symbol clock runs fast, and the variance of that.

    `sent` holds what is known of each symbol, and 0 elsewhere. The channel is estimated afresh
    from all symbols, and each symbol's delay against it; the clock is their line's slope.
    """
    channel = np.zeros(len(TONES), np.complex64)
    for k in range(len(TONES)):
        total, power = 0j, 1e-20
        for n in range(len(sent)):
            total += tones[n, k] * sent[n, k].conjugate()
            power += sent[n, k].real ** 2 + sent[n, k].imag ** 2
        channel[k] = total / power
    weight = times = squares = lateness = products = noise = 0.0
    for n in range(len(sent)):
        _, late, lever, misfit = _errors(tones[n], sent[n], channel)
        time, late = float(ends[n] - ends[0]), late + delays[n]
        weight, times, squares = weight + lever, times + lever * time, squares + lever * time**2
        lateness, products = lateness + lever * late, products + lever * time * late
        noise += misfit / (len(sent) - 1)
    spread = squares - times**2 / weight
    return -(products - times * lateness / weight) / spread, noise / spread


@compiled
def _errors(
    tones: np.ndarray, sent: np.ndarray, channel: np.ndarray
) -> tuple[np.complex64, float, float, float]:
    """The turn that rights a symbol, its delay in samples, that delay's weight, a tone's noise."""
    total = tilt = 0j
    power, first, second, heard, known = 1e-20, 0.0, 0.0, 0.0, 0
    for index in range(len(tones)):
        k, expected = index + _LOWEST, sent[index] * channel[index]
        strength = np.float64(expected.real) ** 2 + np.float64(expected.imag) ** 2
        if strength > 0:
            product = np.complex128(tones[index]) * expected.conjugate()
            total, tilt = total + product, tilt + k * product
            power, first, second = power + strength, first + k * strength, second + k * k * strength
            heard += np.float64(tones[index].real) ** 2 + np.float64(tones[index].imag) ** 2
            known += 1
    size = abs(total) + 1e-20
    lever = second - first**2 / power + 1e-20
    late = -(tilt * total.conjugate()).imag * power / (size**2 * lever * _TURN)
    noise = (heard - size**2 / power) / max(known - 1, 1)
    return (
        np.complex64(total.conjugate() / size),
        min(max(late, -1), 1),
        2 * _TURN**2 * lever,
        noise,
    )

"""Signals that look like noise but repeat themselves, as OFDM does in its cyclic prefix."""

from collections.abc import Sequence

import numpy as np

from radioprint.dsp import power_of
from radioprint.signals.generic.baseband import Baseband
from radioprint.signals.generic.fit import Estimate, Fit
from radioprint.signals.generic.numerics import line_spectrum, moving_mean

_LONGEST_LAG = 8192
_CLEAR_REPEAT = 4  # noise passes this once in fifty times
_NEAR_CHANNEL = 0.04  # of the bandwidth: how far the middle of a band can be trusted


def swings_like_noise(burst: Baseband) -> bool:
    """Whether the envelope is as uneven as that of noise or OFDM, and no keying of one carrier."""
    power = power_of(burst.iq)
    mean = float(power.sum()) / len(power)
    return float(power @ power) / len(power) > (1.7 + 0.3 * min(burst.noise, 0.5)) * mean**2


def find_repeat_s(bursts: Sequence[Baseband]) -> float | None:
    """The delay after which these bursts, all of one rate, resemble themselves most."""
    shortest = int(10 / np.median([burst.bandwidth for burst in bursts]))  # echoes lie below this
    longest = min(int(np.median([len(burst.iq) for burst in bursts])) // 3, _LONGEST_LAG)
    long_enough = [burst.iq for burst in bursts if len(burst.iq) > 2 * longest]
    if longest < 2 * shortest:
        return None
    likeness = np.zeros(longest - shortest)
    for body in long_enough:
        power = power_of(np.fft.ifft(line_spectrum(body))[shortest:longest])
        likeness += power / power.mean() / len(long_enough)
    by_chance = 1 + 5 / len(long_enough) ** 0.5 + 12 / len(long_enough)
    best = int(likeness.argmax())
    return (shortest + best) / bursts[0].rate_hz if likeness[best] > by_chance else None


def fit_ofdm(burst: Baseband, repeat_s: float, channel_hz: float) -> Fit | None:
    """Take the carrier from the turn between repeats, which leaves whole turns open.

    They are settled by the nominal channel if the band lies on it, else by the band's middle.
    """
    body, lag = burst.iq, round(repeat_s * burst.rate_hz)
    if not 0 < lag < len(body) // 2:
        return None
    alike = abs(np.vdot(body[:-lag], body[lag:])) / np.vdot(body, body).real
    chance = 1 / (min(burst.bandwidth, 1) * (len(body) - lag))
    if alike**2 < _CLEAR_REPEAT * chance:
        return None
    width = max(lag // 16, int(8 / burst.bandwidth))
    products = moving_mean(body[lag:] * body[:-lag].conj(), width)
    power = moving_mean(power_of(body[lag:]) + power_of(body[:-lag]), width) / 2
    # Only some stretches repeat, and they show by how well they do.
    likeness = power_of(products) / (power**2 + 1e-9)
    turn = products @ likeness**4
    anchor = (channel_hz - burst.centre_hz) / burst.rate_hz
    if abs(anchor) > _NEAR_CHANNEL * burst.bandwidth:
        anchor = 0.0
    frequency = anchor + np.angle(turn * np.exp(-2j * np.pi * anchor * lag)) / (2 * np.pi * lag)
    error = Estimate(0, burst.noise * chance / alike).scaled(burst.rate_hz / (2 * np.pi * lag))
    return Fit("ofdm", Estimate(burst.centre_hz + frequency * burst.rate_hz, error.variance))

"""What front ends share: tuning, resampling, energy and least squares."""

from radioprint.dsp.linear import least_squares, solve_normal
from radioprint.dsp.tuning import fast_length, mix_down, phasor, power_of, rate_ratio, resample

__all__ = [
    "fast_length",
    "least_squares",
    "mix_down",
    "phasor",
    "power_of",
    "rate_ratio",
    "resample",
    "solve_normal",
]

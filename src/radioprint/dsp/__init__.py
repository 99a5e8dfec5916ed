"""What front ends share: tuning, resampling, energy and least squares."""

from radioprint.dsp.tuning import mix_down, phasor, rate_ratio, resample

__all__ = ["mix_down", "phasor", "rate_ratio", "resample"]

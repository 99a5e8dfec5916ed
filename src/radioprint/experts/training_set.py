"""What the first enrollment hands to the experts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radioprint.errors import InputError
from radioprint.signals import Bursts, FrontEnd, Tuning


@dataclass(frozen=True)
class TrainingSet:
    """Labelled bursts, and a few of them measured both as they came and through an echo."""

    front_end: FrontEnd
    bursts: Bursts
    device: np.ndarray
    """Numbered from 0."""
    capture: np.ndarray
    plain: Bursts
    echoed: Bursts


def check_hardware(choice: str) -> None:
    """Refuse what ``--device`` cannot be."""
    if choice not in ("auto", "cpu", "cuda"):
        raise InputError(f"unknown device {choice!r}; choose auto, cpu or cuda")


def measure_echoes(
    front_end: FrontEnd, cuts: Sequence[tuple[np.ndarray, Tuning]], rng: np.random.Generator
) -> tuple[Bursts, Bursts]:
    """Measure each cut with and without a random echo; the two tables match row by row.

    Their difference is what a new room does to a fingerprint, which an enrollment made in one
    room cannot show.
    """
    plain, echoed = [front_end.unusable(0)], [front_end.unusable(0)]
    for cut, tuning in cuts:
        delay = front_end.echo_delay_s * tuning.sample_rate_hz * rng.exponential()
        pair = front_end.measure(np.array([cut, with_echo(cut, delay, rng)]), tuning)
        if pair.usable.all() and pair.modes[0] == pair.modes[1]:
            plain.append(pair[:1])
            echoed.append(pair[1:])
    return Bursts.join(plain), Bursts.join(echoed)


def with_echo(iq: np.ndarray, delay: float, rng: np.random.Generator) -> np.ndarray:
    """Add one echo about 10 dB down, `delay` samples late."""
    padded = iq.shape[-1] + int(delay) + 16
    gain = 0.22 * complex(*rng.standard_normal(2))
    response = 1 + gain * np.exp(-2j * np.pi * np.fft.fftfreq(padded) * delay)
    return np.fft.ifft(np.fft.fft(iq, padded) * response)[..., : iq.shape[-1]].astype(np.complex64)

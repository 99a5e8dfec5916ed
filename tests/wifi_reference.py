"""802.11 packets and flaws, written from the standard and sharing no code with the product."""

import numpy as np

from radioprint.signals import Bursts, Scanner

CHANNEL_HZ = 2437e6
LEAD_US = 2.0
LONG = np.array(
    [{"+": 1, "-": -1, "0": 0}[c] for c in "++--++-+-++++++--++-+-++++0+--++-+-+-----++--+-+-++++"]
)
SHORT = np.zeros(53, complex)
SHORT[2::4] = (13 / 6) ** 0.5 * (1 + 1j) * np.array([1, -1, 1, -1, -1, 1, 0, -1, -1, 1, 1, 1, 1])
PILOTS = np.array([-21, -7, 7, 21])
BPSK = np.array([-1, 1])


def wave(tones, time_us):
    return np.exp(2j * np.pi * 0.3125 * np.outer(time_us, np.arange(-26, 27))) @ tones / 52**0.5


def qam(levels):
    axis = np.arange(1 - levels, levels, 2)
    points = np.add.outer(axis, 1j * axis).ravel()
    return points / np.sqrt(np.mean(np.abs(points) ** 2))


def data_tones(rng, points):
    tones = rng.choice(points, 53).astype(complex) * LONG
    tones[PILOTS + 26] = rng.choice(BPSK) * np.array([1, 1, 1, -1])
    return tones


def packet(rng, rate_hz=20e6, symbols=2, high_throughput=False, points=BPSK):
    """One ideal packet between silences, and each sample's time in µs from its start."""
    data = [(4, data_tones(rng, points)) for _ in range(symbols + 3 * high_throughput)]
    if high_throughput:
        data[3:3] = [(4, SHORT), (4, LONG)]
    fields = [(8, SHORT), (8, LONG), *data]
    length_us = sum(duration for duration, _ in fields) + 2 * LEAD_US
    time_us = np.arange(round(length_us * rate_hz / 1e6)) * 1e6 / rate_hz - LEAD_US
    iq, begin = np.zeros(len(time_us), complex), 0
    for duration, tones in fields:
        during = (time_us >= begin - 1e-9) & (time_us < begin + duration - 1e-9)
        iq[during] = wave(tones, time_us[during] - begin - duration)
        begin += duration
    return iq, time_us


def imbalanced(iq, gain_db=0.0, phase_deg=0.0):
    return iq.real + 1j * 10 ** (gain_db / 20) * np.exp(1j * np.radians(phase_deg)) * iq.imag


def shifted(iq, offset_hz, rate_hz=20e6):
    return iq * np.exp(2j * np.pi * offset_hz / rate_hz * np.arange(iq.shape[-1]))


def rayleigh(iq, rng, spread_s, rate_hz=20e6):
    """Through a channel with no direct path."""
    delays = np.arange(int(5 * spread_s * rate_hz) + 1)
    taps = noise(delays.shape, rng) * np.exp(-delays / (2 * spread_s * rate_hz))
    return np.convolve(iq, taps / np.linalg.norm(taps))[: len(iq)]


def noise(shape, rng):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / 2**0.5


def heard(iq, rng, snr_db=40, count=1):
    """`count` noisy rows of `iq`, each at its own carrier phase."""
    turned = iq * np.exp(2j * np.pi * rng.random((count, 1)))
    return (turned + noise(turned.shape, rng) * 10 ** (-snr_db / 20)).astype(np.complex64)


def scan(front_end, iq, tuning):
    scanner = Scanner(front_end, tuning)
    return Bursts.join([scanner.feed(iq.astype(np.complex64)), scanner.finish()])


def by_name(front_end, bursts):
    return dict(zip((each.name for each in front_end.features), bursts.features.T, strict=True))

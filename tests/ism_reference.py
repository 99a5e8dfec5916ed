"""Sensors and remotes as their data sheets describe them, through a receiver like an RTL-SDR."""

import numpy as np

RATE_HZ = 250e3

CODES = {
    # What a zero and a one are, as (pulse, gap) in microseconds.
    "width": ((350, 1050), (1050, 350)),
    "fixed gap": ((1500, 1000), (500, 1000)),
    "position": ((490, 1950), (490, 3900)),
}


def levels_of(code, bits):
    """Each run as (level, microseconds)."""
    if code == "manchester":
        return [(level, 250) for bit in bits for level in (bit, not bit)]
    return [(1 - i, us) for bit in bits for i, us in enumerate(CODES[code][int(bit)])]


def _sampled(runs, rate_hz):
    """The mean level within each sample, so that edges fall between samples."""
    levels, widths_us = np.array(runs, float).T
    edges = np.append(0, np.cumsum(widths_us)) * 1e-6 * rate_hz
    area = np.append(0, np.cumsum(levels * np.diff(edges)))
    return np.diff(np.interp(np.arange(int(edges[-1]) + 1), edges, area))


def remote(rng, code="width", carrier_hz=30e3, ones=0.5, clock=1.0, rate_hz=RATE_HZ):
    """One package of 40 bits, from an oscillator that starts afresh for each pulse."""
    bits = rng.permutation(np.arange(40) < 40 * ones)
    envelope = _sampled([(level, clock * us) for level, us in levels_of(code, bits)], rate_hz)
    pulse = np.cumsum(np.diff(envelope > 0, prepend=False))
    turns = carrier_hz / rate_hz * np.arange(len(envelope)) + rng.random(pulse[-1] + 1)[pulse]
    return envelope * np.exp(2j * np.pi * turns)


def tyre_sensor(rng, carrier_hz=10e3, deviation_hz=35e3, ones=0.5, chip_us=52, rate_hz=RATE_HZ):
    """A lead-in on one tone, a preamble, a sync word and 72 Manchester-coded bits."""
    bits = rng.random(72) < ones
    chips = [0] * 9 + [1, 0] * 8 + [1, 1, 1, 0, 0, 0] + [c for bit in bits for c in (bit, not bit)]
    swing = 2 * _sampled([(chip, chip_us) for chip in chips], rate_hz) - 1
    return np.exp(2j * np.pi * np.cumsum(carrier_hz + deviation_hz * swing) / rate_hz)


def on_air(bursts, rng, snr_db=25, gap_s=0.12, rate_hz=RATE_HZ):
    """The bursts with pauses around them, in white noise."""
    pause = np.zeros(int(gap_s * rate_hz))
    turned = [burst * np.exp(6.3j * rng.random()) for burst in bursts]
    iq = np.concatenate([pause, *(part for burst in turned for part in (burst, pause))])
    noise = rng.standard_normal(2 * len(iq), np.float32).view(np.complex64) / 2**0.5
    return (iq + 10 ** (-snr_db / 20) * noise).astype(np.complex64)


def as_cu8(iq, gain=0.5):
    """Through an 8-bit converter, which clips once the gain passes 1."""
    return np.clip(np.rint(gain * 127.5 * iq.view(np.float32) + 127.5), 0, 255).astype(np.uint8)


def converted(iq, gain):
    """`as_cu8`, read back."""
    return ((as_cu8(iq, gain) - np.float32(127.5)) / np.float32(127.5)).view(np.complex64)

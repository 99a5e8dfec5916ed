"""A Mode S modulator that shares no code or pulse shape with radioprint's own."""

import numpy as np
from scipy.signal import resample_poly

SQUITTER = "8D4840D6202CC371C32CE0576098"
FINE_RATE = 240e6


def with_parity(message_hex, overlay=0):
    """Append the CRC-24 by long division."""
    remainder = int(message_hex, 16) << 24
    while remainder.bit_length() > 24:
        remainder ^= 0x1FFF409 << (remainder.bit_length() - 25)
    return f"{message_hex}{remainder ^ overlay:06X}"


def flip(frame_hex, *bits):
    mask = sum(1 << (4 * len(frame_hex) - 1 - bit) for bit in bits)
    return f"{int(frame_hex, 16) ^ mask:0{len(frame_hex)}X}"


def chips_of(frame_hex):
    bits = f"{int(frame_hex, 16):0{4 * len(frame_hex)}b}"
    text = "1010000101000000" + "".join("10" if bit == "1" else "01" for bit in bits)
    return np.array([int(chip) for chip in text])


def send(frame_hex, rate, *, lead_us=2.2, cfo_hz=30e3, width_ns=25.0):
    """130 µs with straight edges, overshoot and a curved droop, behind a receiver's filter."""
    factor = round(FINE_RATE / rate)
    time_ns = np.arange(round(130e-6 * rate) * factor) / (factor * rate) * 1e9 - 1000 * lead_us
    edges = np.diff(np.pad(chips_of(frame_hex), 1))
    begins, ends = 500 * np.flatnonzero(edges > 0), 500 * np.flatnonzero(edges < 0)
    pulse = np.maximum(np.searchsorted(begins - 250, time_ns) - 1, 0)
    age_ns = time_ns - begins[pulse]
    envelope = np.clip((age_ns + width_ns / 2) / 80 + 0.5, 0, 1)
    envelope *= np.clip((ends[pulse] - time_ns + width_ns / 2) / 200 + 0.5, 0, 1)
    age_ns, since_ns = np.maximum(age_ns, 0), np.maximum(time_ns, 0)
    envelope *= 1 + 0.08 * np.exp(-age_ns / 150) * np.sin(age_ns / 60)
    envelope *= 0.9 + 0.1 * np.exp(-since_ns / 40e3)
    phase = 0.4 * (since_ns / 120e3) ** 2 + 0.15 * np.exp(-age_ns / 200)
    fine = envelope * np.exp(1j * (phase + 2e-9 * np.pi * cfo_hz * time_ns))
    return resample_poly(fine, 1, factor).astype(np.complex64)


def noisy(iq, snr_db, seed=0):
    noise = np.random.default_rng(seed).standard_normal((*iq.shape, 2)) @ [1, 1j]
    return (iq + noise * 10 ** (-snr_db / 20) / 2**0.5).astype(np.complex64)


def on_air(frames, rate=2.4e6, snr_db=30):
    return noisy(np.concatenate([send(frame, rate) for frame in frames]), snr_db)


def in_8_bits(iq):
    """As an RTL-SDR gives it, with rails at 1."""
    steps = np.floor(128 * np.ascontiguousarray(iq, np.complex64).view(np.float32))
    return ((steps.clip(-128, 127) + 0.5) / 128).view(np.complex64)

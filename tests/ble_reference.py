"""A BLE advertiser written from the specification's figures, sharing no code with radioprint's."""

from fractions import Fraction

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import resample_poly

ADDRESS = "A4:C1:38:12:34:56"
FINE = 40  # samples a bit


def lowest_first(octets):
    return [octet >> place & 1 for octet in octets for place in range(8)]


def crc(bits):
    register = [0x555555 >> place & 1 for place in range(24)]
    for bit in bits:
        feedback = register[23] ^ bit
        register = [feedback, *register[:23]]
        for tap in (1, 3, 4, 6, 9, 10):
            register[tap] ^= feedback
    return register[::-1]


def whitened(bits, channel):
    register = [1, *(channel >> place & 1 for place in range(5, -1, -1))]
    for bit in bits:
        yield bit ^ register[6]
        register = [register[6], *register[:6]]
        register[4] ^= register[0]


def packet(address=ADDRESS, data=bytes(20), *, channel=37, header=0):
    payload = bytes.fromhex(address.replace(":", ""))[::-1] + data
    pdu = lowest_first(bytes([header, len(payload)]) + payload)
    sync = lowest_first(bytes.fromhex("AAD6BE898E"))
    return np.array([*sync, *whitened(pdu + crc(pdu), channel)], np.uint8)


def send(bits, rate=4e6, *, cfo_hz=30e3, deviation_hz=255e3, leak=0.03, late_us=0.0, drift_hz=0):
    """440 µs whose carrier comes on at 24 µs, 6 µs ahead of the preamble."""
    first = round((30 + late_us) * FINE)
    time_us = (np.arange(440 * FINE) - first) / FINE
    levels = np.zeros(len(time_us))
    levels[first : first + FINE * len(bits)] = np.repeat(2.0 * bits - 1, FINE)
    swing_hz = deviation_hz * gaussian_filter1d(levels, 0.265 * FINE)
    carrier_hz = cfo_hz + drift_hz * (time_us - 59) / 104
    modulated, carrier = (
        np.exp(2e-6j * np.pi * np.cumsum(hz) / FINE) for hz in (swing_hz, carrier_hz)
    )
    envelope = gaussian_filter1d(((time_us > -6) & (time_us < len(bits) + 3)) * 1.0, FINE / 2)
    ratio = Fraction(round(rate), FINE * 1_000_000)
    fine = envelope * (modulated + leak * np.exp(1j * late_us)) * carrier
    return resample_poly(fine, ratio.numerator, ratio.denominator).astype(np.complex64)

"""The symbols after the preamble may make a measurement less noisy, and nothing else."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import iqr
from wifi_reference import BPSK, heard, imbalanced, noise, packet, qam, rayleigh, scan, shifted

from radioprint.signals import Tuning
from radioprint.signals.wifi import WiFi

WIFI = WiFi(20e6, None, wander_deg=0.7)
END = 360
"""Of the preamble, in a reference packet at 20 MS/s."""
SHARPENED = slice(5)
"""The carrier offset, the IQ imbalance and the leakage."""


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def packets(rng, count, snr_db, points=BPSK, rate_hz=20e6, spread_s=0):
    """Of one flawed radio, each with its own data."""
    rows = []
    for _ in range(count):
        iq, time_us = packet(rng, rate_hz, symbols=6, points=points)
        pull = np.exp(0.1j * np.exp(-np.maximum(time_us, 0) / 1.6))
        iq = (imbalanced(iq, 0.5, -3.0) + (0.03 - 0.01j) * (time_us >= 0)) * pull
        iq = rayleigh(iq, rng, spread_s, rate_hz) if spread_s else iq
        rows.append(heard(shifted(iq, 41e3, rate_hz), rng, snr_db))
    return np.vstack(rows)


def measured(cuts, rate_hz=20e6):
    bursts = WIFI.measure(cuts.astype(np.complex64), Tuning(rate_hz))
    assert bursts.usable.all()
    return replace(bursts, features=bursts.features[:, :12])  # those of one antenna's preamble


@pytest.mark.parametrize(
    ("points", "snr_db", "rate_hz", "spread_s"),
    [
        (BPSK, 18, 20e6, 0),
        (1j * BPSK, 18, 25e6, 0),
        (qam(2), 13, 20e6, 0),
        (qam(2), 20, 20e6, 100e-9),
    ],
)
def test_symbols_lower_the_noise_and_leave_the_mean(rng, points, snr_db, rate_hz, spread_s):
    cuts = packets(rng, 400, snr_db, points, rate_hz, spread_s)
    whole, bare = measured(cuts, rate_hz), measured(cuts[:, : int(END * rate_hz / 20e6)], rate_hz)
    shift = np.nanmean(whole.features - bare.features, axis=0)
    assert np.all(np.abs(shift) < 0.25 * np.nanstd(bare.features, axis=0))
    gain = (
        np.divide(
            *(iqr(each.features[:, SHARPENED], 0, nan_policy="omit") for each in (whole, bare))
        )
        ** 2
    )
    assert np.all(gain < 0.7)
    assert whole.noise.mean() / bare.noise.mean() == pytest.approx(gain.mean(), abs=0.2)


@pytest.mark.parametrize("levels", [4, 8])
@pytest.mark.parametrize("snr_db", [10, 16, 30])
def test_qam_is_not_taken_for_qpsk(rng, levels, snr_db):
    cuts = packets(rng, 60, snr_db, qam(levels))
    assert np.mean(WIFI.measure(cuts, Tuning(20e6)).noise / measured(cuts[:, :END]).noise) > 0.97


AFTERMATHS = {
    "silence": lambda cuts, rng: 0.1 * noise(cuts.shape, rng),
    "noise": lambda cuts, rng: noise(cuts.shape, rng),
    "a carrier": lambda cuts, rng: np.ones(cuts.shape),
    "a collision": lambda cuts, rng: cuts + np.roll(cuts, 1, axis=0),
}


@pytest.mark.parametrize("name", AFTERMATHS)
def test_what_is_not_a_symbol_is_left_out(rng, name):
    cuts = packets(rng, 30, 20)
    bare = measured(cuts[:, :END])
    cuts[:, END:] = AFTERMATHS[name](cuts, rng)[:, END:]
    assert np.all(np.abs(measured(cuts).features - bare.features) < 0.2 * bare.features.std(axis=0))


def test_a_burst_ends_with_its_last_decided_symbol(rng):
    sent = [packet(rng, symbols=count)[0] for count in (0, 1, 3, 20)]
    iq = heard(np.concatenate(sent), rng, 20)[0]
    assert scan(WIFI, iq, Tuning(20e6)).length.tolist() == [320, 400, 560, 800]

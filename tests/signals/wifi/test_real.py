"""The openofdm recordings: an access point by cable, then it and a second station over the air."""

import numpy as np
import pytest
from scipy.signal import find_peaks
from wifi_reference import LONG, by_name, noise, scan, wave

from radioprint.signals import Bursts, Tuning
from radioprint.signals.wifi import WiFi

WIFI = WiFi(20e6, None)


@pytest.fixture(scope="module")
def recordings(real_data):
    """For each folder, every file's samples and the bursts found in them."""

    def searched(path):
        iq = np.fromfile(path, "<i2").astype(np.float32).view(np.complex64) / 32768
        return iq, scan(WIFI, iq, Tuning(20e6))

    folders = (real_data / "wifi-openofdm" / name for name in ("conducted", "radiated"))
    return {each.name: [searched(path) for path in sorted(each.glob("*.dat"))] for each in folders}


def rising_edges(iq):
    """Where the power rises out of the silence between packets."""
    loud = np.convolve(np.abs(iq) ** 2, np.ones(8) / 8) > 10**-5.8
    return np.flatnonzero(np.diff(loud.astype(int), prepend=0) == 1)


def long_symbol_pairs(iq):
    """Where the standard's long symbol matches twice in a row, as only the legacy field does."""
    iq = np.pad(iq, (64, 0))
    power = np.convolve(np.abs(iq) ** 2, np.ones(64), "valid") + 1e-12
    match = np.abs(np.correlate(iq, wave(LONG, np.arange(64) / 20))) / np.sqrt(64 * power)
    return find_peaks(np.minimum(match[:-64], match[64:]), height=0.4, distance=200)[0] - 64


def test_by_cable_every_rise_in_power_is_one_usable_packet(recordings):
    for iq, found in recordings["conducted"]:
        assert found.start == pytest.approx(rising_edges(iq), abs=8)
        assert found.usable.all()
    assert sum(len(found) for _, found in recordings["conducted"]) == 130


def test_over_the_air_every_long_field_is_one_packet(recordings):
    counted = 0
    for iq, found in recordings["radiated"]:
        long_fields = np.where(found.usable, found.start + 192, found.start)
        matches = np.abs(long_fields - long_symbol_pairs(iq)[:, None]) < 100
        assert (matches.sum(axis=1) == 1).all()
        assert matches.any(axis=0)[found.usable].all()
        counted += len(matches)
    found = Bursts.join([found for _, found in recordings["radiated"]])
    # One more packet is found, of whose first long symbol too little is left to be counted.
    assert (counted, len(found)) == (124, 125)
    assert found.usable.sum() >= 91


def test_features_are_steady_for_one_transmitter(recordings):
    found = by_name(WIFI, Bursts.join([found for _, found in recordings["conducted"]]))
    for name, most in {"cfo_hz": 500, "iq_gain_db": 0.05, "iq_phase_deg": 0.25}.items():
        assert found[name].std() < most, name
    assert found["compression_db"].std() < 0.06


def test_the_two_stations_differ_by_more_than_their_carriers(recordings):
    found = Bursts.join([found for _, found in recordings["radiated"]])
    found = found[found.usable]
    near, features = found.level_db > -35, by_name(WIFI, found)
    assert features["cfo_hz"][near].max() < features["cfo_hz"][~near].min() - 5000
    phase_deg = features["iq_phase_deg"]
    assert np.median(phase_deg[~near]) - np.median(phase_deg[near]) > 4 * phase_deg[near].std()


def test_in_noise_the_symbols_after_the_preamble_sharpen_the_features(recordings):
    """Against each packet's own clean preamble, with noise added to make 16 dB."""
    rng = np.random.default_rng(0)
    packets = [
        np.pad(iq, 900)[start + 880 : start + 1700] / 10 ** (level_db / 20)
        for iq, found in recordings["conducted"]
        for start, level_db in zip(found.start, found.level_db, strict=True)
    ]
    clean = np.array(packets * 4, np.complex64)
    noisy = (clean + noise(clean.shape, rng) * 10 ** (-16 / 20)).astype(np.complex64)
    wifi = WiFi.suited_to(list(noisy[:64]), Tuning(20e6))
    truth, bare, whole = (
        wifi.measure(cuts, Tuning(20e6)).features[:, :5]
        for cuts in (clean[:, :340], noisy[:, :340], noisy)
    )
    assert np.all(((whole - truth).std(axis=0) < 0.85 * (bare - truth).std(axis=0))[1:])
    # A clean preamble's carrier offset holds its phase noise, so it is no truth to aim for.
    assert whole[:, 0].std() < bare[:, 0].std()
    assert np.all(np.abs((whole - bare).mean(axis=0)) < 0.5 * (bare - truth).std(axis=0))

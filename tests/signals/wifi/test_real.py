"""The openofdm recordings: an access point by cable, then it and a second station over the air."""

from collections import Counter

import numpy as np
import pytest
from scipy.signal import find_peaks
from wifi_reference import LONG, by_name, noise, scan, wave

from radioprint.signals import Bursts, Tuning
from radioprint.signals.wifi import WiFi

WIFI = WiFi(20e6, None)
ACCESS_POINT = "E8:DE:27:90:6E:42"
CHANNEL_HZ = 5200e6  # not stated; any 5 GHz channel is within a tenth of it


@pytest.fixture(scope="module")
def recordings(real_data):
    """For each folder, every file's samples and the bursts found in them."""

    def searched(path):
        iq = np.fromfile(path, "<i2").astype(np.float32).view(np.complex64) / 32768
        return iq, scan(WIFI, iq, Tuning(20e6, CHANNEL_HZ))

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
    # The cable is on the second antenna's port: every field is shifted by 200 ns.
    for name, most in {
        "cfo_hz": 500,
        "second_iq_gain_db": 0.05,
        "second_iq_phase_deg": 0.25,
    }.items():
        assert found[name].std() < most, name
    assert np.isnan(found["iq_gain_db"]).all()


def test_frames_name_only_stations_that_are_there(recordings):
    claims = Counter(c for each in recordings.values() for _, found in each for c in found.claimed)
    assert claims[ACCESS_POINT] >= 140
    assert set(claims) <= {ACCESS_POINT, "98:5F:D3:C7:06:27", "10:FE:ED:E5:8C:97", None}


@pytest.mark.parametrize("folder", ["conducted", "radiated"])
def test_one_crystal_drives_the_carrier_and_the_symbols(recordings, folder):
    found = Bursts.join([found for _, found in recordings[folder]])
    found = found[(found.claimed == ACCESS_POINT) & np.isfinite(found.features[:, -1])]
    mismatch, variance = found.features[:, -1], found.variance["clock_mismatch_ppm"]
    assert len(found) > 30
    assert np.average(mismatch, weights=1 / variance) == pytest.approx(0, abs=0.3)
    assert 0.5 < np.std(mismatch / np.sqrt(variance)) < 1.3


def test_the_two_stations_differ_by_more_than_their_carriers(recordings):
    found = Bursts.join([found for _, found in recordings["radiated"]])
    found = found[found.usable]
    near, features = found.level_db > -35, by_name(WIFI, found)
    assert features["cfo_hz"][near].max() < features["cfo_hz"][~near].min() - 5000
    two_antennas = np.isfinite(features["second_iq_gain_db"])
    assert not two_antennas[near].any() and two_antennas[~near].mean() > 0.8


def in_noise(recordings):
    """The access point's first five features: clean and bare, then bare and whole at 16 dB."""
    rng = np.random.default_rng(0)
    packets = [
        np.pad(iq, 900)[start + 880 : start + 1700] / 10 ** (level_db / 20)
        for iq, found in recordings
        for start, level_db, claimed in zip(found.start, found.level_db, found.claimed, strict=True)
        if claimed == ACCESS_POINT
    ]
    clean = np.array(packets * 6, np.complex64)
    noisy = (clean + noise(clean.shape, rng) * 10 ** (-16 / 20)).astype(np.complex64)
    wifi = WiFi.suited_to(list(noisy[:64]), Tuning(20e6))
    cuts = clean[:, :340], noisy[:, :340], noisy
    return (wifi.measure(each, Tuning(20e6)).features[:, :5] for each in cuts)


def test_in_noise_the_symbols_after_the_preamble_sharpen_the_features(recordings):
    truth, bare, whole = in_noise(recordings["radiated"])
    assert np.all((np.nanstd(whole - truth, 0) < 0.85 * np.nanstd(bare - truth, 0))[1:])
    assert np.all(np.abs(np.nanmean(whole - bare, 0)) < 0.5 * np.nanstd(bare - truth, 0))
    # A clean preamble's carrier offset holds its phase noise, so it is no truth to aim for.
    _, bare, whole = in_noise(recordings["conducted"])
    assert whole[:, 0].std() < bare[:, 0].std()

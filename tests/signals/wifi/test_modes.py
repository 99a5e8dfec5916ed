"""Several antennas and wide channels: what is measured in them must hold."""

import numpy as np
import pytest
from scipy.signal import resample_poly
from wifi_frames import high_throughput, legacy, mac_frame, very_high_throughput, waveform
from wifi_reference import by_name, heard, imbalanced, rayleigh, scan, shifted

from radioprint.signals import Tuning
from radioprint.signals.wifi import WiFi

WIFI = WiFi(20e6, None, receiver_dc_db=-30)
SENDER = "E8:DE:27:01:02:03"
FRAME = legacy(mac_frame(SENDER, 28, rng=np.random.default_rng(0)))
CHAINS = [(0.4, 2.0, 0.02), (-0.3, -1.5, 0.02j), (0.0, 0.5, -0.02)]
TURNS = {40: [1, 1j], 80: [1, -1, -1, -1]}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def modulated(iq, chain=0):
    gain_db, phase_deg, leak = CHAINS[chain]
    return imbalanced(iq, gain_db, phase_deg) + leak * (iq != 0)


def from_antennas(gains, shifts):
    chains = [modulated(waveform(FRAME, 80e6, shift=s), n) for n, s in enumerate(shifts)]
    return resample_poly(np.dot(gains, chains) / np.linalg.norm(gains), 1, 4)


def centres_hz(width_mhz):
    return 20e6 * (np.arange(width_mhz // 20) - (width_mhz // 20 - 1) / 2)


def wide(fields, width_mhz):
    """At 160 MS/s."""
    copies = [shifted(waveform(fields, 160e6), hz, 160e6) for hz in centres_hz(width_mhz)]
    return modulated(np.dot(TURNS[width_mhz], copies))


def part_of_wide(fields, width_mhz, place):
    iq = shifted(wide(fields, width_mhz), -centres_hz(width_mhz)[place], 160e6)
    return resample_poly(iq, 1, 8)


def measured(iq, rng, snr_db=28):
    cuts = heard(shifted(iq, 30e3), rng, snr_db, count=30)
    bursts = WIFI.measure(cuts, Tuning(20e6))
    assert bursts.usable.all()
    assert bursts.features[:, 0] == pytest.approx(30e3, abs=1000)
    return bursts, by_name(WIFI, bursts)


@pytest.mark.parametrize("gains", [(1, 1), (1, -1j), (1, -0.6), (0.6j, 1)])
def test_each_of_two_antennas_keeps_its_own_imbalance_in_any_place(rng, gains):
    bursts, found = measured(from_antennas(gains, (0, 4)), rng)
    for prefix, (gain_db, phase_deg, _) in zip(("", "second_"), CHAINS, strict=False):
        assert found[prefix + "iq_gain_db"].mean() == pytest.approx(gain_db, abs=0.13)
        assert found[prefix + "iq_phase_deg"].mean() == pytest.approx(phase_deg, abs=0.7)
    assert np.isnan(found["leak_i_percent"]).all() and np.isnan(bursts.residual).all()
    assert set(bursts.claimed) == {SENDER}


def test_the_second_antenna_alone_is_not_taken_for_the_first(rng):
    _, found = measured(from_antennas((0.05, 1), (0, 4)), rng)
    assert np.isnan(found["iq_gain_db"]).all()
    assert found["second_iq_gain_db"].mean() == pytest.approx(-0.3, abs=0.05)


def test_three_antennas_keep_only_what_they_share(rng):
    _, found = measured(from_antennas((1, 1j, 1), (0, 2, 4)), rng)
    assert np.isnan(found["iq_gain_db"]).all() and np.isnan(found["second_iq_gain_db"]).all()
    assert np.isfinite(found["settling_deg"]).all()


def test_echoes_are_not_antennas(rng):
    iq = resample_poly(modulated(waveform(FRAME, 80e6)), 1, 4)
    rooms = [0.7 * np.roll(iq, -4) + iq, *(rayleigh(iq, rng, 150e-9) for _ in range(8))]
    for room in rooms:
        assert np.isfinite(measured(room, rng)[0].residual).all()


@pytest.mark.parametrize(("width_mhz", "place"), [(40, 0), (40, 1), (80, 0), (80, 1), (80, 3)])
def test_a_duplicate_shows_its_width_at_its_edges(rng, width_mhz, place):
    bursts, found = measured(part_of_wide(FRAME, width_mhz, place), rng)
    assert np.isnan(found["leak_i_percent"]).all() and np.isnan(bursts.residual).all()
    assert np.nanmean(found["iq_gain_db"]) == pytest.approx(0.4, abs=0.05)
    assert np.nanmean(found["iq_phase_deg"]) == pytest.approx(2.0, abs=0.3)


@pytest.mark.parametrize(("width_mhz", "centre_hz"), [(40, 5190e6), (80, 5210e6)])
def test_a_wide_packet_in_a_wide_recording_is_one_burst(rng, width_mhz, centre_hz):
    rate_hz = 1e6 * width_mhz
    iq = resample_poly(shifted(wide(FRAME, width_mhz), 5e-6 * centre_hz, 160e6), width_mhz, 160)
    air = np.concatenate([heard(rayleigh(iq, rng, 30e-9, rate_hz), rng, 30)[0] for _ in range(20)])
    found = scan(WIFI, air, Tuning(rate_hz, centre_hz))
    assert found.claimed.tolist() == [SENDER] * 20
    assert found.features[:, 0] == pytest.approx(5e-6 * centre_hz, abs=500)
    assert np.isnan(by_name(WIFI, found)["leak_i_percent"]).mean() >= 0.9


def test_a_narrow_packet_without_a_leak_is_not_wide(rng):
    _, found = measured(resample_poly(imbalanced(waveform(FRAME, 160e6), 0.4), 1, 8), rng)
    assert np.isfinite(found["leak_i_percent"]).mean() > 0.9


@pytest.mark.parametrize(
    ("fields", "leak_holds", "image_holds"),
    [
        (very_high_throughput(20), True, True),
        (very_high_throughput(40), False, True),
        (very_high_throughput(80), False, False),
        (high_throughput(mac_frame(SENDER), wide=True)[:5], False, True),
        ([*FRAME[:3], *FRAME[2:]], False, False),  # 802.11ax repeats its L-SIG
    ],
)
def test_a_signal_field_states_the_width(rng, fields, leak_holds, image_holds):
    _, found = measured(modulated(waveform(fields)), rng)
    assert set(np.isfinite(found["leak_i_percent"])) == {leak_holds}
    assert set(np.isfinite(found["iq_gain_db"])) == {image_holds}


def test_the_image_of_a_stated_40_mhz_packet_is_turned_back(rng):
    _, found = measured(part_of_wide(high_throughput(mac_frame(SENDER), wide=True)[:5], 40, 1), rng)
    assert found["iq_phase_deg"].mean() == pytest.approx(2.0, abs=0.3)

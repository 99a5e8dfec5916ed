"""A first enrollment shows how clean its receiver and its radios are."""

import numpy as np
import pytest
from wifi_reference import by_name, heard, imbalanced, packet, shifted

from radioprint.signals import Tuning
from radioprint.signals.wifi import WiFi

TUNING = Tuning(20e6)
UNAIDED = WiFi(20e6, None)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def received(rng, offset_hz, count, dc=0.0, gain_db=0.0):
    """At 20 dB SNR, from a radio with 2% of leakage."""
    iq, time_us = packet(rng)
    cuts = heard(shifted(iq + 0.02 * (time_us >= 0), offset_hz), rng, 20, count)
    return (imbalanced(cuts, gain_db) + dc).astype(np.complex64)


def enrolled(rng, **flaws):
    return WiFi.suited_to(list(received(rng, 30e3, 64, **flaws)), TUNING)


def features(front_end, cuts):
    return by_name(front_end, front_end.measure(cuts, TUNING))


def test_the_receivers_flaws_are_sized(rng):
    wifi = enrolled(rng, dc=0.005, gain_db=0.08)
    assert wifi.receiver_dc_db == pytest.approx(-26, abs=4)
    assert wifi.receiver_image_db == pytest.approx(-47, abs=4)


def test_large_or_unseen_flaws_are_left_open(rng):
    wifi = enrolled(rng, dc=0.3, gain_db=0.5)
    assert (wifi.receiver_dc_db, wifi.receiver_image_db) == (None, None)
    assert WiFi.suited_to(list(received(rng, 0, 64)), TUNING).receiver_image_db is None


@pytest.mark.parametrize(("turn_deg", "wander_deg"), [(0, 0.7), (2, 2.0), (5, 4.0)])
def test_the_phase_after_the_preamble_is_trusted_as_far_as_it_keeps_to_its_line(
    rng, turn_deg, wander_deg
):
    cuts = received(rng, 30e3, 64)
    cuts[:, 360:] *= np.exp(1j * np.radians(turn_deg))
    assert WiFi.suited_to(list(cuts), TUNING).wander_deg == wander_deg


def test_a_continuous_recording_shows_them_too(rng):
    assert WiFi.suited_to([received(rng, 30e3, 40).ravel()], TUNING).receiver_dc_db < -20


def test_a_clean_receiver_sharpens_the_leakage_of_a_radio_near_its_centre(rng):
    cuts = received(rng, 10e3, 300)
    aided, unaided = (features(each, cuts)["leak_i_percent"] for each in (enrolled(rng), UNAIDED))
    assert aided.mean() == pytest.approx(2, abs=0.1)
    assert aided.std() < 0.8 * np.nanstd(unaided)


def test_a_flawed_receiver_is_not_taken_for_the_clean_one(rng):
    cuts = received(rng, 15e3, 100, dc=0.1, gain_db=0.5)
    aided, unaided = (features(each, cuts) for each in (enrolled(rng), UNAIDED))
    for name in ("leak_i_percent", "iq_gain_db"):
        assert np.nanstd(aided[name]) < 1.1 * np.nanstd(unaided[name]), name

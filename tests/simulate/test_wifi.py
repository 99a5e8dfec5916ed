import numpy as np
import pytest
from wifi_reference import by_name, packet

from radioprint.signals import Tuning
from radioprint.signals.wifi import WiFi
from radioprint.simulate import Fleet
from radioprint.simulate.wifi import WiFiTransmitter

WIFI = WiFi(20e6, 2437e6)


def flawless(transmitter, count):
    flaws = dict.fromkeys(transmitter.flaws, 0.0) | {"backoff_db": 60.0}
    return {name: np.full(count, size) for name, size in flaws.items()}


@pytest.mark.parametrize("rate_hz", [20e6, 25e6, 30.72e6])
def test_a_flawless_radio_sends_the_standards_preamble_between_silences(rate_hz):
    rng, transmitter = np.random.default_rng(0), WiFiTransmitter(sample_rate_hz=rate_hz)
    rows = transmitter.transmit(flawless(transmitter, 20), 0, rng)
    ideal, time_us = packet(rng, rate_hz)
    ideal = ideal[(time_us >= 0) & (time_us < 16)]
    assert max(np.abs(np.correlate(row, ideal)).max() for row in rows) / len(ideal) > 0.97
    assert np.mean(np.abs(rows[:, 40:-40]) ** 2) == pytest.approx(1, abs=0.05)
    assert np.abs(rows[:, np.r_[:8, -8:0]]).max() < 0.1


def test_measured_features_follow_the_fleets_flaws():
    fleet, devices = Fleet(WiFiTransmitter(snr_db=(30, 30)), drift=0), range(16)
    cuts = np.vstack([fleet.bursts(device, 0, 10).samples for device in devices])
    features = by_name(WIFI, WIFI.measure(cuts, Tuning(20e6)))
    found = {
        name: values.reshape(len(devices), -1).mean(axis=1) for name, values in features.items()
    }
    true = {name: np.array([fleet.flaws(d)[name] for d in devices]) for name in fleet.flaws(0)}

    assert found["cfo_hz"] == pytest.approx(true["cfo_ppm"] * 2437, abs=1000)
    for name in ("iq_gain_db", "iq_phase_deg", "leakage_i_pct", "leakage_q_pct"):
        assert np.polyfit(true[name], found[name], 1)[0] == pytest.approx(1, abs=0.15), name
    causes = {"am_pm_deg": "am_pm_rad", "ramp_pct": "ramp_us", "settling_deg": "pull_deg"}
    for feature, flaw in causes.items():
        assert np.corrcoef(found[feature], true[flaw])[0, 1] > 0.9, feature
    assert np.corrcoef(found["compression_db"], true["backoff_db"])[0, 1] < -0.7


def test_skew_is_off_by_default_and_reaches_the_residual():
    assert Fleet(WiFiTransmitter()).flaws(0)["iq_skew_ns"] == 0

    def signature(skew_ns):
        fleet = Fleet(WiFiTransmitter(), overrides={0: {"iq_skew_ns": skew_ns}})
        return WIFI.measure(fleet.bursts(0, 0, 100).samples, Tuning(20e6)).residual.mean(axis=0)

    plain = signature(0)
    assert np.corrcoef(signature(2) - plain, signature(-2) - plain)[0, 1] < -0.9
    assert np.linalg.norm(signature(2) - plain) > np.linalg.norm(plain)

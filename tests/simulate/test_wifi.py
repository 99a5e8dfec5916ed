import numpy as np
import pytest
from wifi_reference import by_name, packet

from radioprint.errors import InputError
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
    features = by_name(
        WIFI, WiFi.suited_to(list(cuts[::4]), Tuning(20e6)).measure(cuts, Tuning(20e6))
    )
    found = {
        name: values.reshape(len(devices), -1).mean(axis=1) for name, values in features.items()
    }
    true = {name: np.array([fleet.flaws(d)[name] for d in devices]) for name in fleet.flaws(0)}

    assert found["cfo_hz"] == pytest.approx(true["cfo_ppm"] * 2437, abs=1000)
    for name in ("iq_gain_db", "iq_phase_deg", "leak_i_percent", "leak_q_percent"):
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


@pytest.mark.parametrize(("mbps", "symbols"), [(12, 7), (6, 20), (54, 3)])
def test_packets_with_room_for_a_frame_claim_their_address(mbps, symbols):
    transmitter = WiFiTransmitter(snr_db=(35, 35), payload_symbols=symbols, bit_rate_mbps=mbps)
    fleet = Fleet(transmitter)
    bursts = WIFI.measure(fleet.bursts(0, 0, 5, posing_as=3).samples, Tuning(20e6))
    assert set(bursts.claimed) == {transmitter.mac_address(fleet.address(3))}
    assert not bursts.changing.any()


def test_a_shifted_carrier_leaves_the_symbol_clock():
    flaws = {0: {"cfo_ppm": 9.0}, 1: {"cfo_ppm": 4.0, "carrier_shift_ppm": 5.0}}
    fleet = Fleet(WiFiTransmitter(payload_symbols=100), overrides=flaws)
    for device, mismatch_ppm in enumerate((0, -5)):
        found = by_name(
            WIFI, WIFI.measure(fleet.bursts(device, 0, 10).samples, Tuning(20e6, 2437e6))
        )
        assert found["cfo_hz"].mean() == pytest.approx(9 * 2437, abs=800)
        assert found["clock_mismatch_ppm"].mean() == pytest.approx(mismatch_ppm, abs=0.5)


@pytest.mark.parametrize("options", [{"bit_rate_mbps": 11}, {"payload_symbols": -1}])
def test_impossible_packets_are_refused(options):
    with pytest.raises(InputError):
        WiFiTransmitter(**options)

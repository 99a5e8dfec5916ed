import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wifi_reference import (
    CHANNEL_HZ,
    by_name,
    heard,
    imbalanced,
    noise,
    packet,
    rayleigh,
    shifted,
)

from radioprint.errors import InputError
from radioprint.signals import Tuning
from radioprint.signals.wifi import WiFi
from radioprint.signals.wifi.waveform import preamble

WIFI = WiFi(20e6, CHANNEL_HZ)

FLAWS = {
    "cfo_hz": (-23_000, 150),
    "iq_gain_db": (0.4, 0.04),
    "iq_phase_deg": (-2.0, 0.25),
    "leak_i_percent": (2.0, 0.3),
    "leak_q_percent": (-1.0, 0.3),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def flawed(rng, rate_hz=20e6, spread_s=None):
    """A packet with `FLAWS`."""
    iq, time_us = packet(rng, rate_hz)
    iq = imbalanced(iq, 0.4, -2.0) + (0.02 - 0.01j) * (time_us >= 0)
    return shifted(rayleigh(iq, rng, spread_s, rate_hz) if spread_s else iq, -23_000, rate_hz)


def measured(cuts, rate_hz=20e6, frequency_hz=CHANNEL_HZ):
    bursts = WIFI.measure(cuts.astype(np.complex64), Tuning(rate_hz, frequency_hz))
    assert bursts.usable.all()
    return bursts


def medians(bursts):
    return {name: np.median(values) for name, values in by_name(WIFI, bursts).items()}


def assert_flaws(bursts, slack=1.0):
    found = medians(bursts)
    for name, (size, tolerance) in FLAWS.items():
        assert found[name] == pytest.approx(size, abs=slack * tolerance), name


def test_the_preamble_has_the_standards_first_samples():
    standard = [0.046 + 0.046j, -0.132 + 0.002j, 0.156, -0.005 - 0.120j]
    ours = preamble(np.array([0, 1, 192, 193])) * 52**0.5 / 64
    assert ours == pytest.approx(standard, abs=1e-3)


@pytest.mark.parametrize("rate_hz", [20e6, 21.9e6, 25e6, 30.72e6, 40e6, 100e6])
def test_injected_flaws_are_measured_at_any_rate(rng, rate_hz):
    assert_flaws(measured(heard(flawed(rng, rate_hz), rng, count=20), rate_hz))


@pytest.mark.parametrize(
    ("rate_hz", "begin", "length"),
    [(20e6, 40, 320), (20e6, 20, 340), (25e6, 50, 400), (20e6, 40, 256), (25e6, 50, 256)],
)
def test_bare_and_short_preambles(rng, rate_hz, begin, length):
    cuts = heard(flawed(rng, rate_hz), rng, count=20)[:, begin : begin + length]
    assert_flaws(measured(cuts, rate_hz), slack=2)


@pytest.mark.parametrize("jitter", [-30, -11, 7, 25, 60])
def test_short_cuts_may_start_early_or_late(rng, jitter):
    cuts = heard(flawed(rng, 25e6), rng, count=20)[:, 50 + jitter :][:, :256]
    assert_flaws(measured(cuts, 25e6), slack=4)


@pytest.mark.parametrize("spread_s", [50e-9, 150e-9, 300e-9])
def test_flaws_are_measured_through_rayleigh_channels(rng, spread_s):
    bursts = measured(np.vstack([heard(flawed(rng, 20e6, spread_s), rng) for _ in range(60)]))
    assert_flaws(bursts, slack=1.5)
    found = by_name(WIFI, bursts)
    assert found["iq_gain_db"].std() < 0.05
    assert found["cfo_hz"].std() < 100


@pytest.mark.parametrize("late", [3, 16, 28, 48])
def test_a_strong_late_echo_is_part_of_the_channel(rng, late):
    iq = flawed(rng, 40e6)
    bursts = measured(heard(iq + 0.5j * np.roll(iq, 2 * late), rng, 35, count=40), 40e6)
    assert_flaws(bursts, slack=2)
    assert np.median(bursts.snr_db) > 33


def test_leakage_on_the_exact_carrier_is_measured_only_by_a_receiver_known_to_be_clean(rng):
    iq, time_us = packet(rng)
    cuts = heard(iq + 0.1j * (time_us >= 0), rng, snr_db=20, count=40)
    clean = WiFi.suited_to(list(cuts), Tuning(20e6)).measure(cuts, Tuning(20e6))
    assert medians(clean)["leak_q_percent"] == pytest.approx(10, abs=0.6)
    assert np.isnan(medians(measured(cuts[:1]))["leak_q_percent"])


def test_the_amplifier_is_measured(rng):
    iq, _ = packet(rng, 40e6)
    bent = iq * np.exp((-0.02 + 0.01j) * np.abs(iq) ** 2)
    found = medians(measured(heard(bent, rng, count=20), 40e6))
    assert found["compression_db"] == pytest.approx(0.02 * 8.686, rel=0.15)
    assert found["am_pm_deg"] == pytest.approx(np.degrees(0.01), rel=0.15)


def test_turn_on_and_droop_are_measured(rng):
    iq, time_us = packet(rng)
    since_us = np.maximum(time_us, 0)

    def rise(time_us):
        return 1 - 0.6 * np.exp(-time_us / 0.4)

    def pull_deg(time_us):
        return 6 * np.exp(-time_us / 1.6)

    gain = rise(since_us) * np.exp(1j * np.radians(pull_deg(since_us))) * (1 - 0.03 * since_us / 16)
    found = medians(measured(heard(iq * gain, rng, count=20)))
    assert found["ramp_pct"] == pytest.approx(100 * (1 - rise(0.4)), abs=2)
    assert found["settling_pct"] == pytest.approx(100 * (1 - rise(1.6)), abs=1)
    assert found["ramp_deg"] == pytest.approx(pull_deg(0.4) * rise(0.4), abs=0.6)
    assert found["settling_deg"] == pytest.approx(pull_deg(1.6), abs=0.5)
    assert found["droop_pct"] == pytest.approx(3, abs=0.6)


def test_the_receivers_image_and_dc_are_not_the_transmitters(rng):
    cuts = imbalanced(heard(flawed(rng), rng, count=40), 0.5, 2.0) + (0.3 + 0.1j)
    bursts = measured(cuts)
    assert_flaws(bursts)
    found = by_name(WIFI, bursts)
    assert found["iq_gain_db"].std() < 0.05
    assert found["leak_i_percent"].std() < 0.5


@pytest.mark.parametrize(
    ("rate_hz", "off_hz"), [(20e6, 100e3), (20e6, -1.25e6), (25e6, 3e6), (40e6, -10e6)]
)
def test_a_receiver_tuned_off_the_channel(rng, rate_hz, off_hz):
    cuts = shifted(heard(flawed(rng, rate_hz), rng, count=20), -off_hz, rate_hz) + 0.05
    assert_flaws(measured(cuts, rate_hz, CHANNEL_HZ + off_hz))


def test_the_offset_on_another_channel_is_scaled_to_the_gallerys(rng):
    cuts = heard(shifted(packet(rng)[0], 5e-6 * 5180e6 - 100e3), rng, count=10)
    found = medians(measured(cuts, frequency_hz=5180.1e6))
    assert found["cfo_hz"] == pytest.approx(5e-6 * CHANNEL_HZ, abs=50)


@pytest.mark.parametrize(
    ("tuned_hz", "nominal_hz"), [(2437.1e6, 2437e6), (2450e6, 2450e6), (915e6, 915e6), (None, None)]
)
def test_a_new_gallery_takes_the_nominal_channel(tuned_hz, nominal_hz):
    assert WiFi.suited_to([], Tuning(20e6, tuned_hz)).frequency_hz == nominal_hz


@given(offset_hz=st.floats(-550e3, 550e3), lead=st.integers(0, 700), seed=st.integers(0, 99))
def test_any_offset_and_lead_in(offset_hz, lead, seed):
    rng = np.random.default_rng(seed)
    iq = np.concatenate([np.zeros(lead), packet(rng)[0]])
    found = medians(measured(heard(shifted(iq, offset_hz), rng, snr_db=25)))
    assert found["cfo_hz"] == pytest.approx(offset_hz, abs=600)


def test_the_payload_moves_nothing(rng):
    hiss = 0.001 * noise((560,), rng)
    bursts = measured(np.array([flawed(rng) + hiss for _ in range(5)]))
    assert np.ptp(bursts.features[:, 0]) < 1
    assert np.ptp(bursts.features[:, 1:12], axis=0).max() < 0.03
    assert np.ptp(bursts.residual, axis=0).max() < 0.05


def test_estimates_come_near_the_cramer_rao_bound(rng):
    snr, samples = 10**1.8, 320
    found = by_name(WIFI, measured(heard(packet(rng, symbols=0)[0], rng, snr_db=18, count=600)))
    cfo_bound_hz = 20e6 / (2 * np.pi) * np.sqrt(6 / (snr * samples**3))
    gain_bound_db = 2 * 8.686 / np.sqrt(2 * snr * samples)
    assert found["cfo_hz"].std() < 1.35 * cfo_bound_hz
    assert found["iq_gain_db"].std() < 1.35 * gain_bound_db


@pytest.mark.parametrize(
    ("snr_db", "length", "spread_s"),
    [(10, 400, None), (30, 400, None), (20, 245, None), (20, 400, 300e-9)],
)
def test_noise_tracks_the_scatter_of_the_features(rng, snr_db, length, spread_s):
    def variance_per_noise(iq, snr_db):
        bursts = measured(heard(iq, rng, snr_db, count=300))
        assert bursts.snr_db.mean() == pytest.approx(snr_db, abs=1.5)
        return (
            np.exp(np.log(np.nanvar(bursts.features[:, :7], axis=0)).mean()) / bursts.noise.mean()
        )

    usual = variance_per_noise(flawed(rng), 20)
    assert 0.7 < variance_per_noise(flawed(rng, 20e6, spread_s)[:length], snr_db) / usual < 1.4


def test_the_residual_shows_a_flaw_that_has_no_term_in_any_room(rng):
    def signature(skew):
        iq, _ = packet(rng)
        iq = iq + 1j * skew * np.gradient(iq.imag)
        return measured(heard(rayleigh(iq, rng, 60e-9), rng, 20, count=100)).residual.mean(axis=0)

    enrolled = np.mean([signature(0.05) for _ in range(3)], axis=0)
    for skew in (0.05, -0.05) * 4:
        assert np.sign(skew) * np.corrcoef(enrolled, signature(skew))[0, 1] > 0.5


def test_what_is_not_a_preamble_is_skipped(rng):
    tone = shifted(np.ones(256), 1.1e6)
    cuts = [noise((256,), rng), tone + 0.2 * noise((256,), rng), 0 * tone, flawed(rng)[250:506]]
    bursts = WIFI.measure(np.array(cuts, np.complex64), Tuning(20e6))
    assert set(bursts.skipped) == {"no Wi-Fi preamble"}
    assert "too short" in WIFI.measure(heard(flawed(rng), rng)[:, :100], Tuning(20e6)).skipped[0]


def test_column_major_cuts_measure_the_same(rng):
    cuts = heard(flawed(rng), rng, count=4)
    turned = WIFI.measure(np.asfortranarray(cuts), Tuning(20e6))
    assert turned.features == pytest.approx(measured(cuts).features, abs=0.05, nan_ok=True)


def test_too_slow_a_rate_is_refused():
    with pytest.raises(InputError, match=r"20 MS/s.*not 5 MS/s"):
        WiFi.suited_to([], Tuning(5e6))

"""Sensors and remotes from an independent generator, through a flawed receiver."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from ism_reference import CODES, RATE_HZ, converted, on_air, remote, tyre_sensor

from radioprint.dsp import mix_down
from radioprint.recordings import Recording
from radioprint.signals import Bursts, Tuning, choose_front_end, read_bursts, scan
from radioprint.signals.generic import Generic
from radioprint.simulate.impairments import white_noise

FRONT_END, TUNING = Generic(RATE_HZ, None), Tuning(RATE_HZ)
NAMES = [feature.name for feature in FRONT_END.features]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def column(bursts, name):
    return bursts.features[:, NAMES.index(name)]


def tone(samples, frequency_hz):
    return mix_down(np.ones(samples, np.complex64), -frequency_hz, RATE_HZ)


@pytest.mark.parametrize(
    ("code", "symbol_us"), list(zip([*CODES, "manchester"], [350, 750, 1220, 250], strict=True))
)
@pytest.mark.parametrize(("snr_db", "gain"), [(25, 0.5), (30, 8), (8, 0.3)])
def test_a_package_is_one_burst_that_its_code_does_not_move(rng, code, symbol_us, snr_db, gain):
    sent = [remote(rng, code, 41e3, ones) for ones in (0.1, 0.5, 0.9)]
    found = scan(converted(on_air(sent, rng, snr_db), gain), FRONT_END, TUNING)
    assert found.mode.tolist() == ["ook"] * 3
    assert column(found, "cfo_hz") == pytest.approx([41e3] * 3, abs=100)
    assert np.exp(column(found, "log_symbol_us")) == pytest.approx([symbol_us] * 3, rel=0.006)
    assert np.ptp(column(found, "log_pulse_over_gap")) < 0.03


@pytest.mark.parametrize("gain", [0.5, 3, 20])
@pytest.mark.parametrize(
    ("carrier_hz", "deviation_hz"), [(10e3, 35e3), (33e3, 35e3), (-70e3, 45e3), (-2e3, 62e3)]
)
def test_wide_fsk_keeps_its_carrier_however_it_is_clipped(rng, gain, carrier_hz, deviation_hz):
    sent = [tyre_sensor(rng, carrier_hz, deviation_hz, ones) for ones in (0.1, 0.5, 0.9)]
    found = scan(converted(on_air(sent, rng, 38, 0.002), gain), FRONT_END, TUNING)
    assert found.mode.tolist() == ["fsk"] * 3
    assert column(found, "cfo_hz") == pytest.approx([carrier_hz] * 3, abs=400)
    assert np.exp(column(found, "log_deviation_hz")) == pytest.approx([deviation_hz] * 3, rel=0.04)
    for name in ("image_percent", "leak_percent", "turn_on_us"):
        assert np.isnan(column(found, name)).all() == (gain > 1)


@given(deviation_hz=st.integers(5_000, 55_000), chip_us=st.integers(40, 100))
@example(deviation_hz=20_000, chip_us=100)
def test_repeats_of_fsk_are_never_joined_as_pulses_are(deviation_hz, chip_us):
    rng = np.random.default_rng(0)
    sent = [tyre_sensor(rng, 3e3, deviation_hz, chip_us=chip_us) for _ in range(3)]
    assert scan(on_air(sent, rng, gap_s=0.004), FRONT_END, TUNING).mode.tolist() == ["fsk"] * 3


def test_each_protocol_in_a_recording_is_measured_as_its_own(rng):
    sent = [remote(rng, "position", -80e3), tyre_sensor(rng), remote(rng, "manchester", 60e3)]
    found = scan(on_air(sent, rng), FRONT_END, TUNING)
    assert found.mode.tolist() == ["ook", "fsk", "ook"]
    assert np.exp(column(found, "log_symbol_us")) == pytest.approx([1220, 52, 250], rel=0.003)


@pytest.mark.parametrize("send", [remote, tyre_sensor])
@pytest.mark.parametrize("snr_db", [10, 25])
def test_a_burst_states_its_own_error(rng, send, snr_db):
    found = scan(on_air([send(rng) for _ in range(16)], rng, snr_db, 0.03), FRONT_END, TUNING)
    stated = np.sqrt(found.variance["cfo_hz"].mean())
    assert 0.25 < column(found, "cfo_hz").std() / stated < 2


@pytest.mark.parametrize("send", [remote, tyre_sensor])
@pytest.mark.parametrize("dc", [1.6, 300j])
def test_dc_and_a_weaker_spur_move_nothing(rng, send, dc):
    iq = on_air([send(rng, carrier_hz=800) for _ in range(3)], rng)
    plain = scan(iq, FRONT_END, TUNING)
    flawed = scan(iq + np.complex64(dc) + 0.1 * tone(len(iq), -97e3), FRONT_END, TUNING)
    assert flawed.mode.tolist() == plain.mode.tolist()
    assert column(flawed, "cfo_hz") == pytest.approx(column(plain, "cfo_hz"), abs=100)


def _flaws_alone(rng, samples):
    noise, gate = white_noise((samples,), rng), np.arange(samples) % 20_000 < 3000
    return {
        "spur": noise + 30 * tone(samples, 51e3),
        "weak spur": noise + 1.5 * tone(samples, 51e3),
        "spurs": noise + 9 * tone(samples, 51e3) + 7 * tone(samples, -20.3e3) + 4,
        "bursts of noise": noise * (1 + 9 * gate),
        "steps of gain": noise * (1 + 9 * (np.arange(samples) % 150_000 < 70_000)),
        "steps of DC": noise + 20 * gate,
        "clipped noise": converted(noise, 5),
        "clicks": noise + 100 * (rng.random(samples) < 1e-3),
    }


@pytest.mark.parametrize("flaw", _flaws_alone(np.random.default_rng(0), 10))
@pytest.mark.parametrize("shape", [(400_000,), (20_000,), (40, 2500)])
def test_a_receivers_own_flaws_are_never_bursts(rng, flaw, shape):
    iq = _flaws_alone(rng, np.prod(shape))[flaw].astype(np.complex64).reshape(shape)
    recording = Recording(iq, sample_rate_hz=RATE_HZ)
    found = read_bursts([recording], choose_front_end("generic", [recording]))
    assert not any(bursts.usable.any() for bursts in found)


@pytest.mark.parametrize("send", [remote, tyre_sensor])
@pytest.mark.parametrize("loudness", [3, 1000])
def test_a_few_loud_samples_at_the_end_of_a_row_are_not_the_burst(rng, send, loudness):
    row = on_air([send(rng, carrier_hz=20e3)], rng, gap_s=0.002)
    rows = np.array([row, 0.05 * white_noise(row.shape, rng)])
    rows[:, -6:] = loudness
    found = FRONT_END.measure(rows, TUNING)
    assert found.usable.tolist() == [True, False]
    assert found.features[0, 0] == pytest.approx(20e3, abs=60)


@pytest.mark.parametrize("samples", [40_000, 100_000, 300_000])
@pytest.mark.parametrize("enrolled_gapless", [False, True])
def test_a_recording_without_gaps_gives_windows_of_4096_samples(rng, samples, enrolled_gapless):
    swing = np.repeat(rng.choice([-20e3, 20e3], samples // 25), 25) + 5e3
    iq = np.exp(2j * np.pi * np.cumsum(swing) / RATE_HZ) + 0.1 * white_noise((samples,), rng) + 2
    recording = Recording(iq.astype(np.complex64), sample_rate_hz=RATE_HZ)
    front_end = choose_front_end("generic", [recording]) if enrolled_gapless else FRONT_END
    found = Bursts.join(list(read_bursts([recording], front_end)))
    assert found.start.tolist() == list(range(0, samples - 4095, 4096))
    assert column(found, "cfo_hz") == pytest.approx([5e3] * len(found), abs=150)


@pytest.mark.parametrize("frames", [3, 8, 24])
@pytest.mark.parametrize(("snr_db", "gain"), [(10, 0.3), (30, 5)])
def test_a_key_press_is_one_burst_however_long_it_lasts(rng, frames, snr_db, gain):
    wake_up = np.exp(2j * np.pi * np.cumsum(np.tile(np.repeat([-17e3, 43e3], 62), 250)) / RATE_HZ)
    sent = np.concatenate(
        [wake_up, *(tyre_sensor(rng, 13e3, 30e3, chip_us=248) for _ in range(frames))]
    )
    found = scan(converted(on_air([sent], rng, snr_db, 0.4), gain), FRONT_END, TUNING)
    assert found.length.tolist() == pytest.approx([len(sent)], rel=0.04)
    assert found.mode[0] == "fsk" and found.features[0, 0] == pytest.approx(13e3, abs=100)


def test_a_row_of_repeated_fsk_is_not_one_tone_keyed_on_and_off(rng):
    row = on_air([tyre_sensor(rng, 13e3, 30e3, chip_us=248) for _ in range(3)], rng, gap_s=0.02)
    found = FRONT_END.measure(row[None], TUNING)
    assert found.mode[0] == "fsk" and found.features[0, 0] == pytest.approx(13e3, abs=100)

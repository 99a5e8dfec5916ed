from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radioprint.dsp import mix_down, resample
from radioprint.errors import InputError
from radioprint.recordings import Annotation, Recording, read
from radioprint.signals import Bursts, Tuning, choose_front_end, measure_cuts, read_bursts
from radioprint.signals.generic import Generic
from radioprint.simulate import Fleet
from radioprint.simulate.generic import GenericTransmitter
from radioprint.simulate.impairments import white_noise

CLEAN = {"snr_db": (28, 28), "delay_spread_s": 0}
RADIOS = {
    "fob": GenericTransmitter(modulation="ook", symbol_rate_hz=5e3, symbols=64, **CLEAN),
    "sensor": GenericTransmitter(**CLEAN),
    "ble": GenericTransmitter(
        4e6, 2402e6, modulation="gfsk", symbol_rate_hz=1e6, symbols=300, **CLEAN
    ),
    "qpsk": GenericTransmitter(
        1e6, 915e6, modulation="qpsk", symbol_rate_hz=250e3, symbols=400, **CLEAN
    ),
}
FAMILIES = {"fob": "ook", "sensor": "fsk", "ble": "fsk", "qpsk": "psk"}


def sent(radio, count=8, address_of=None, **flaws):
    """Bursts of a radio whose other flaws are at their means."""
    usual = {name: flaw.mean for name, flaw in radio.flaws.items()}
    fleet = Fleet(radio, drift=0, overrides={0: usual | flaws})
    return fleet.bursts(0, day=0, count=count, posing_as=address_of)


def measured(recording, front_end=None, mode=None):
    front_end = front_end or choose_front_end("generic", [recording])
    bursts = Bursts.join(list(read_bursts([recording], front_end)))
    assert bursts.usable.all()
    assert mode is None or set(bursts.mode) == {mode}
    names = [feature.name for feature in front_end.features]
    return dict(zip(names, bursts.features.T, strict=True))


def assert_same_device(first, second, front_end):
    """No feature's mean moves by more than its noise and its usual drift allow."""
    for feature in front_end.features:
        a, b = first[feature.name], second[feature.name]
        if np.isnan(a).all() or np.isnan(b).all():
            continue
        noise = np.sqrt(a.var() / len(a) + b.var() / len(b))
        assert abs(a.mean() - b.mean()) < 1.5 * feature.drift + 4 * noise, feature.name


@pytest.mark.parametrize("name", RADIOS)
@pytest.mark.parametrize("ppm", [-9.0, 4.0])
def test_carrier_offset_is_recovered_whatever_the_share_of_ones(name, ppm):
    radio = RADIOS[name]
    front_end = choose_front_end("generic", [sent(radio)])
    for share in (0.25, 0.75):
        bursts = sent(replace(radio, share_of_ones=share), 24, cfo_ppm=ppm)
        found = measured(bursts, front_end, FAMILIES[name])
        error_ppm = found["cfo_hz"] / radio.frequency_hz * 1e6 - ppm
        assert abs(error_ppm.mean()) < 0.05 and error_ppm.std() < 0.15


@pytest.mark.parametrize(
    ("name", "flaw", "values", "feature", "change"),
    [
        ("fob", "clock_ppm", (-4000, 6000), "log_symbol_us", -0.01),
        ("fob", "rise_us", (30, 60), "turn_on_us", 30),
        ("fob", "stretch_us", (-10, 20), "log_pulse_over_gap", 0.3),
        ("sensor", "rise_us", (25, 60), "turn_on_us", 35),
        ("sensor", "clock_ppm", (-100, 100), "log_symbol_us", -2e-4),
        ("sensor", "deviation_pct", (-2, 3), "log_deviation_hz", 0.05),
        ("sensor", "gain_db", (0.3, 1), "image_percent", 4.0),
        ("sensor", "leakage_db", (-34, -26), "leak_percent", 3.0),
        ("ble", "deviation_pct", (-4, 4), "log_deviation_hz", 0.08),
        ("ble", "phase_deg", (2, 6), "image_percent", 3.5),
        ("qpsk", "clock_ppm", (-200, 200), "log_symbol_us", -4e-4),
        ("qpsk", "gain_db", (0.3, 1), "image_percent", 4.0),
        ("qpsk", "leakage_db", (-34, -26), "leak_percent", 3.0),
    ],
)
def test_a_feature_follows_its_flaw_in_sign_and_size(name, flaw, values, feature, change):
    low, high = (sent(RADIOS[name], **{flaw: value}) for value in values)
    front_end = choose_front_end("generic", [low])
    moved = measured(high, front_end)[feature].mean() - measured(low, front_end)[feature].mean()
    assert moved == pytest.approx(change, rel=0.25)


@pytest.mark.parametrize("name", RADIOS)
def test_address_and_payload_move_no_feature(name):
    radio = RADIOS[name]
    own = sent(radio, 16)
    other = sent(replace(radio, share_of_ones=0.65), 16, address_of=5)
    front_end = choose_front_end("generic", [own])
    assert_same_device(measured(own, front_end), measured(other, front_end), front_end)


@pytest.mark.parametrize("name", RADIOS)
@pytest.mark.parametrize("factor", [1.0, 2.4, 4.0])
def test_another_rate_and_a_retune_move_no_feature(name, factor):
    radio = RADIOS[name]
    first = sent(radio)
    front_end = choose_front_end("generic", [first])
    rate_hz = factor * radio.sample_rate_hz
    retune_hz = 100e3 if rate_hz > 250e3 else 40e3
    moved = mix_down(resample(first.samples, radio.sample_rate_hz, rate_hz), retune_hz, rate_hz)
    second = Recording(moved, sample_rate_hz=rate_hz, frequency_hz=radio.frequency_hz + retune_hz)
    assert_same_device(measured(first, front_end), measured(second, front_end), front_end)


@pytest.mark.parametrize("echo", [0.25, 0.75, 1.0])
def test_a_fade_on_one_fsk_tone_never_gives_a_wrong_carrier(echo):
    radio = GenericTransmitter(
        8e6, 915e6, modulation="msk", symbol_rate_hz=2e6, symbols=500, **CLEAN
    )
    clear = sent(radio)
    front_end = choose_front_end("generic", [clear])
    notch = -echo * np.exp(2j * np.pi * radio.deviation_hz / 8e6 * 3)
    faded = (clear.samples + notch * np.roll(clear.samples, 3, axis=1)).astype(np.complex64)
    bursts = front_end.measure(faded, Tuning(8e6, 915e6))
    assert echo > 0.5 or (bursts.mode == "fsk").all()
    assert np.all(np.abs(bursts.features[bursts.usable, 0]) < 5000)


def test_a_rate_too_low_for_the_signal_is_refused():
    front_end = choose_front_end("generic", [sent(RADIOS["ble"])])
    with pytest.raises(InputError, match=r"1 MS/s .* 4 MS/s"):
        measured(replace(sent(RADIOS["ble"]), sample_rate_hz=1e6), front_end)


def test_a_hop_to_another_ble_channel_keeps_the_offset():
    front_end = choose_front_end("generic", [sent(RADIOS["ble"])])
    hopped = sent(replace(RADIOS["ble"], frequency_hz=2480e6), cfo_ppm=10)
    assert measured(hopped, front_end)["cfo_hz"].mean() == pytest.approx(24_020, abs=150)


def _pulses(rng):
    """An EV1527 remote whose oscillator starts afresh for each pulse."""
    widths = np.where(rng.random(25) < 0.5, 116, 351)
    return np.concatenate([(np.arange(467) < w) * np.exp(6.3j * rng.random()) for w in widths])


def _phase_keyed(order, turn=0.0):
    def make(rng):
        symbols = np.exp(
            1j * (2 * np.pi / order * rng.integers(order, size=900) + turn * np.arange(900))
        )
        return resample(symbols, 1, 5)

    return make


def _ofdm(rng):
    bins = np.zeros((40, 128), complex)
    bins[:, np.r_[1:37, -36:0]] = 1j ** rng.integers(4, size=(40, 72))
    symbols = np.fft.ifft(bins) * 128 / 72**0.5
    return np.hstack([symbols[:, -16:], symbols]).ravel()


def _offset_qpsk(rng):
    i, q = (np.kron(rng.choice([-1, 1], 400), np.sin(np.pi * np.arange(4) / 4)) for _ in range(2))
    return np.r_[i, 0, 0] + 1j * np.r_[0, 0, q]


def _wide_fsk(rng):
    ones = rng.random(140) < rng.choice([0.15, 0.85])
    return np.exp(2j * np.pi * 0.16 * np.cumsum(np.repeat(2.0 * ones - 1, 13)))


@pytest.mark.parametrize(
    ("make", "modulation", "within_hz"),
    [
        (_pulses, "ook", 10),
        (lambda rng: np.ones(2000), "carrier", 2),
        (_wide_fsk, "fsk", 200),
        (_offset_qpsk, "fsk", 5),
        (lambda rng: np.repeat(rng.choice([-1, 1], 400), 8), "psk", 2),
        (_phase_keyed(4), "psk", 2),
        (_phase_keyed(4, np.pi / 4), "psk", 2),
        (_phase_keyed(8), "psk", 2),
        (_ofdm, "ofdm", 30),
    ],
)
def test_waveforms_from_elsewhere_are_found_and_their_carrier_measured(make, modulation, within_hz):
    rng = np.random.default_rng(0)
    iq = np.concatenate([np.r_[np.zeros(25_000), make(rng), np.zeros(1000)] for _ in range(8)])
    iq = mix_down(iq, -7000, 250e3) + 0.1 * white_noise(iq.shape, rng) + 0.05
    recording = Recording(iq.astype(np.complex64), sample_rate_hz=250e3)
    found = measured(recording, mode=modulation)
    assert found["cfo_hz"] == pytest.approx([7000] * 8, abs=within_hz)


def test_a_recording_with_no_gaps_is_measured_in_windows():
    rng = np.random.default_rng(0)
    iq = resample(1j ** rng.integers(4, size=20_480), 1, 4)
    iq = mix_down(iq, 3000, 1e6) + 0.05 * white_noise(iq.shape, rng)
    found = measured(Recording(iq, sample_rate_hz=1e6))
    assert found["cfo_hz"] == pytest.approx([-3000] * 20, abs=10)
    assert np.isnan(found["turn_on_us"]).all()


def test_ofdm_with_no_gaps_gives_its_carrier_in_every_window():
    rng = np.random.default_rng(0)
    iq = mix_down(np.concatenate([_ofdm(rng) for _ in range(10)]), -5000, 1.92e6)
    iq = (iq + 0.1 * white_noise(iq.shape, rng)).astype(np.complex64)
    assert measured(Recording(iq, sample_rate_hz=1.92e6))["cfo_hz"] == pytest.approx(
        [5000] * 14, abs=100
    )


def test_an_annotations_band_picks_one_of_two_radios():
    bursts = resample(sent(RADIOS["sensor"], 2).samples, 1, 4)
    iq = mix_down(bursts[0], 200e3, 1e6) + 3 * mix_down(bursts[1], -250e3, 1e6)
    marks = [Annotation(0, len(iq) - 1, band_hz=(f - 30e3, f + 30e3)) for f in (-200e3, 250e3)]
    found = measured(Recording(iq, sample_rate_hz=1e6, annotations=tuple(marks)))
    assert found["cfo_hz"] == pytest.approx([-200e3, 250e3], abs=20)


def test_a_cut_of_noise_is_skipped():
    noise = white_noise((20, 3000), np.random.default_rng(0))
    assert not Generic(1e6, None).measure(noise, Tuning(1e6)).usable.any()


@given(
    name=st.sampled_from(list(RADIOS)),
    first=st.integers(0, 1000),
    length=st.integers(64, 1500),
    gaps=st.integers(0, 300),
)
def test_any_piece_of_a_burst_gives_a_carrier_or_is_skipped(name, first, length, gaps):
    cut = sent(RADIOS[name], 1).samples[0, first : first + length]
    cut[gaps : 2 * gaps] = 0
    bursts = measure_cuts(cut[None], Generic(250e3, None), Tuning(250e3))
    assert np.isfinite(bursts.features[:, 0]).all() and not np.isinf(bursts.features).any()


@pytest.mark.parametrize("level", [1.0, 1e-42])
def test_a_noiseless_tone_of_any_level_raises_no_warning(level):
    tone = (level * np.pad(np.exp(0.37j * np.arange(333)), 64, constant_values=1e-3)).astype(
        np.complex64
    )
    with np.errstate(over="raise", invalid="raise"):
        bursts = Generic(250e3, None).measure(tone[None], Tuning(250e3))
    assert bursts.usable[0] == (level == 1)


def test_every_annotated_nb_iot_burst_is_usable_and_lies_in_its_band(real_data):
    (recording,) = read(real_data / "sigmf-nbiot" / "V16-beacon-NB-IoT-uplink.sigmf-meta")
    carriers_hz = measured(recording)["cfo_hz"]
    assert len(carriers_hz) == 19
    for carrier_hz, annotation in zip(carriers_hz, recording.annotations, strict=True):
        assert annotation.band_hz[0] < carrier_hz < annotation.band_hz[1]


def test_real_wifi_gives_the_carrier_that_the_wifi_front_end_finds(real_data):
    path = next((real_data / "wifi-openofdm" / "conducted").glob("dot11a_24mbps*"))
    (recording,) = read(path, rate="20M", dtype="cs16")
    by_protocol = next(read_bursts([recording], choose_front_end("wifi", [recording])))
    expected_hz = np.median(by_protocol.features[:, 0])
    assert np.median(measured(recording)["cfo_hz"]) == pytest.approx(expected_hz, abs=2000)

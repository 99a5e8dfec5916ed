import numpy as np
import pytest
from adsb_reference import SQUITTER, in_8_bits, noisy, send, with_parity

from radioprint.errors import InputError
from radioprint.recordings import read
from radioprint.signals import Tuning, choose_front_end, read_bursts
from radioprint.signals.adsb import Adsb
from radioprint.simulate import Fleet
from radioprint.simulate.adsb import AdsbTransmitter

RATES = [2.4e6, 8e6, 10e6]
OTHER_FRAMES = {
    "zeros": with_parity("8D000001" + "00" * 7),
    "ones": with_parity("8DFFFFFF" + "FF" * 7),
    "alternating": with_parity("8DAAAAAA" + "AA" * 7),
    "short": with_parity("5D4840D6"),
    "short, mostly zeros": with_parity("5D000001"),
}


def measure(rows, rate, front_end=None, frequency=None):
    return (front_end or Adsb(rate, None)).measure(np.atleast_2d(rows), Tuning(rate, frequency))


def assert_alike(bursts, reference, rate, within=None):
    """They agree within a share of what noise does to one frame at 24 dB."""
    within = within or (0.6 if rate == 2.4e6 else 0.3)  # an RTL-SDR's rate folds some of the pulse
    noise = measure(noisy(np.tile(send(SQUITTER, rate), (100, 1)), 24), rate)
    apart = np.linalg.norm(bursts.residual - reference.residual, axis=1)
    assert bursts.usable.all()
    assert (
        np.abs(bursts.features - reference.features) / noise.features.std(axis=0)
    ).max() < within
    assert apart.max() < within * np.linalg.norm(noise.residual.std(axis=0))


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("frame", OTHER_FRAMES.values(), ids=OTHER_FRAMES)
def test_address_payload_and_length_move_nothing(frame, rate):
    other, usual = measure(send(frame, rate), rate), measure(send(SQUITTER, rate), rate)
    assert other.claimed[0] == frame[2:8]
    assert_alike(other, usual, rate)


@pytest.mark.parametrize("rate", RATES)
def test_the_residual_does_not_spell_the_bits(rate):
    fleet = Fleet(AdsbTransmitter(sample_rate_hz=rate, snr_db=(24, 24), short_share=0), drift=0)
    own, posing = (
        measure(fleet.bursts(0, day, 150, posing_as=day).samples, rate) for day in (0, 1)
    )
    assert set(own.claimed) != set(posing.claimed)
    own, posing = (np.hstack([each.features, each.residual]) for each in (own, posing))
    error = np.hypot(own.std(axis=0), posing.std(axis=0)) / np.sqrt(150)
    assert np.abs((own.mean(axis=0) - posing.mean(axis=0)) / error).max() < 4.5


@pytest.mark.parametrize("rate", RATES)
def test_timing_between_samples_moves_nothing(rate):
    rows = np.array([send(SQUITTER, rate, lead_us=lead) for lead in np.linspace(2, 2.5, 11)])
    bursts = measure(rows, rate)
    assert_alike(bursts, bursts[:1], rate)


@pytest.mark.parametrize("rate", RATES)
def test_the_receivers_dc_moves_nothing(rate):
    row = send(SQUITTER, rate, cfo_hz=2e3)
    assert_alike(measure(row + np.complex64(1.5 - 1j), rate), measure(row, rate), rate)


@pytest.mark.parametrize("rate", RATES)
def test_a_retune_moves_nothing(rate):
    retuned = measure(send(SQUITTER, rate, cfo_hz=-70e3), rate, frequency=1090.1e6)
    assert_alike(retuned, measure(send(SQUITTER, rate), rate), rate)


@pytest.mark.parametrize(
    ("gallery_hz", "stated_hz", "offset_hz"),
    [(1090.1e6, None, 100e3), (1089e6, 1090e6, 0), (70e6, 70.1e6, 100e3), (None, None, 0)],
)
def test_the_offset_counts_from_the_nominal_channel(gallery_hz, stated_hz, offset_hz):
    bursts = measure(send(SQUITTER, 8e6, cfo_hz=0), 8e6, Adsb(8e6, gallery_hz), stated_hz)
    assert bursts.features[0, 0] == pytest.approx(offset_hz, abs=500)


@pytest.mark.parametrize(
    ("rate", "cfo_hz"), [(2.4e6, -600e3), (2.4e6, 950e3), (8e6, -1e6), (8e6, 1e6), (20e6, 6e6)]
)
def test_far_carriers_are_measured(rate, cfo_hz):
    bursts = measure(noisy(send(SQUITTER, rate, cfo_hz=cfo_hz), 25), rate)
    assert bursts.features[0, 0] == pytest.approx(cfo_hz, abs=1e3)


@pytest.mark.parametrize(("enrolled", "rate"), [(2.4e6, 8e6), (8e6, 10e6), (8e6, 24e6)])
def test_a_faster_recording_gives_the_same_features(enrolled, rate):
    faster = measure(send(SQUITTER, rate), rate, Adsb(enrolled, None))
    assert_alike(faster, measure(send(SQUITTER, enrolled), enrolled), enrolled)


def test_too_slow_a_recording_is_refused():
    with pytest.raises(InputError, match=r"2\.4 MS/s.*8 MS/s"):
        list(read_bursts(read(send(SQUITTER, 2.4e6), rate=2.4e6), Adsb(8e6, None)))
    with pytest.raises(InputError, match="1 MS/s is too slow"):
        choose_front_end("adsb", read(send(SQUITTER, 2e6), rate=1e6))


def test_a_truncated_frame_is_measured_with_no_claim():
    row = send(SQUITTER, 10e6)
    truncated = measure(row[:1024], 10e6)
    assert truncated.claimed[0] is None
    assert SQUITTER.startswith(truncated.details["frame"][0])
    assert_alike(truncated, measure(row, 10e6), 10e6)


@pytest.mark.parametrize("lead_us", [0, -0.15])
def test_a_cut_with_no_margin_is_measured(lead_us):
    tight = measure(send(SQUITTER, 8e6, lead_us=lead_us)[:960], 8e6)
    assert tight.claimed[0] == "4840D6"
    assert_alike(tight, measure(send(SQUITTER, 8e6), 8e6), 8e6)


def column(bursts, name, rate):
    return bursts.features[:, [each.name for each in Adsb(rate, None).features].index(name)]


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize(("echo", "delay_us"), [(0.3, 0.375), (0.6j, 0.15), (-0.5, 0.1)])
def test_an_echo_leaves_width_and_chirp_nearly_alone(echo, delay_us, rate):
    direct, late = send(SQUITTER, rate), send(SQUITTER, rate, lead_us=2.2 + delay_us)
    bursts = measure(np.array([direct, direct + echo * late]), rate)
    assert column(bursts, "width_ns", rate) == pytest.approx(25, abs=8)
    for name, within in {"width_ns": 4, "edge_phase_ns": 5, "chirp_rad": 0.02}.items():
        assert np.ptp(column(bursts, name, rate)) < within, name


@pytest.mark.parametrize("rate", RATES)
def test_a_transient_at_the_start_is_measured_in_sign_and_size(rate):
    row = send(SQUITTER, rate)
    since_us = np.maximum(np.arange(len(row)) / rate * 1e6 - 2.45, 0)  # the first pulse's middle
    transient = np.exp((-1 / 8.686 + 0.2j) * np.exp(-since_us / 3))
    bursts = measure(np.array([row, row * transient]), rate)
    assert np.diff(column(bursts, "onset_db", rate)) == pytest.approx(-1, rel=0.15)
    assert np.diff(column(bursts, "onset_rad", rate)) == pytest.approx(0.2, rel=0.15)
    assert np.diff(column(bursts, "droop_db", rate)) == pytest.approx(0, abs=0.05)


def test_noise_follows_the_snr_and_the_length():
    rows = [noisy(send(frame, 8e6), 20) for frame in (SQUITTER, OTHER_FRAMES["short"])]
    bursts = measure(np.array(rows), 8e6)
    assert bursts.snr_db == pytest.approx(19.5, abs=1)
    assert bursts.noise == pytest.approx([0.011, 0.011 * 120 / 64], rel=0.2)


def suited_to(frames):
    examples = [noisy(send(frame, 8e6), 35, seed) for seed, frame in enumerate(frames)]
    return Adsb.suited_to(examples, Tuning(8e6))


def test_few_long_examples_keep_to_what_all_frames_share():
    assert suited_to([SQUITTER] * 16 + [OTHER_FRAMES["short"]] * 40).span_us == 64
    assert suited_to([SQUITTER] * 5).span_us == 64


def test_long_examples_use_the_whole_frame_and_short_frames_still_agree():
    front_end = suited_to([SQUITTER] * 20 + [OTHER_FRAMES["short"]] * 10)
    assert (front_end.span_us, front_end.droop_us) == (120, 40)
    long, short = (send(frame, 8e6) for frame in (SQUITTER, OTHER_FRAMES["short"]))
    assert_alike(measure(short, 8e6, front_end), measure(long, 8e6, front_end), 8e6)

    rows = noisy(np.repeat([long, short], 60, axis=0), 24)
    bursts = measure(rows, 8e6, front_end)
    assert bursts.features[:60, 1].std() < 0.8 * measure(rows[:60], 8e6).features[:, 1].std()
    for frames in (bursts[:60], bursts[60:]):
        droop, settle = (frames.variance[name].mean() ** 0.5 for name in ("droop_db", "settle_rad"))
        assert column(frames, "droop_db", 8e6).std() == pytest.approx(droop, rel=0.3)
        assert column(frames, "settle_rad", 8e6).std() < settle


def at_all_phases(row, snr_db):
    return noisy(row * np.exp(1j * np.linspace(0, 2 * np.pi, 40))[:, None], snr_db)


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("cfo_hz", [2e3, 50e3])
@pytest.mark.parametrize("scale", [1, 1 / 16], ids=["full scale", "rails far below it"])
def test_clipping_leaves_only_the_carrier_and_an_honest_noise(scale, cfo_hz, rate):
    rows = at_all_phases(send(SQUITTER, rate, cfo_hz=cfo_hz), 35)
    clipped, weak = measure(scale * in_8_bits(2.5 * rows), rate), measure(noisy(rows, 14, 1), rate)
    assert set(clipped.claimed) == {"4840D6"}
    assert np.isnan(clipped.features[:, 1:]).all() and np.isnan(clipped.residual).all()
    errors = [(each.features[:, 0] - cfo_hz - 290) / each.noise**0.5 for each in (clipped, weak)]
    assert np.mean(errors[0] ** 2) < np.mean(errors[1] ** 2)


@pytest.mark.parametrize("gain", [0.03, 0.1, 0.6])
def test_few_bits_are_not_taken_for_clipping(gain):
    rows = at_all_phases(send(SQUITTER, 8e6, cfo_hz=2e3), 30)
    assert np.isfinite(measure(in_8_bits(gain * rows), 8e6).features).all()


@pytest.mark.parametrize("snr_db", [14, 22, 30])
def test_jitter_states_its_own_error(snr_db):
    bursts = measure(noisy(np.tile(send(SQUITTER, 8e6), (100, 1)), snr_db), 8e6)
    stated = bursts.variance["jitter_rad"].mean() ** 0.5
    assert column(bursts, "jitter_rad", 8e6).std() == pytest.approx(stated, rel=0.25)


def test_a_pulse_that_overlaps_the_preamble_is_not_taken_for_an_onset():
    row = noisy(send(SQUITTER, 8e6), 28)
    row[18:22] += 0.7j
    missing = np.isnan(measure(row, 8e6).features[0])
    names = np.array([each.name for each in Adsb(8e6, None).features])
    assert names[missing].tolist() == ["onset_db", "onset_rad"]

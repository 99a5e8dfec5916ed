import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lora_reference import frame, header, heard, payload, send, shifted

from radioprint.signals import Tuning
from radioprint.signals.lora import LoRa

CHANNEL = 868.1e6
CUTS = {
    "packet": frame,
    "short preamble": lambda rng, sf: frame(rng, sf, upchirps=6, sync_word=0x12),
    "long preamble": lambda rng, sf: frame(rng, sf, upchirps=30),
    "no data": lambda rng, sf: frame(rng, sf, data=0),
    "header": header,
    "payload": lambda rng, sf: payload(rng, sf, 14),
    "upchirps": lambda rng, sf: [0] * 8,
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def measure(cuts, rate, frequency=None, **settings):
    cuts = np.atleast_2d(cuts).astype(np.complex64)
    return LoRa(rate, CHANNEL, **settings).measure(cuts, Tuning(rate, frequency))


@pytest.mark.parametrize("kind", CUTS)
@given(
    rate=st.sampled_from([200e3, 250e3, 1e6, 2.048e6, 2.4e6]),
    ppm=st.floats(-20, 20),
    lead=st.floats(-100, 400),
    seed=st.integers(0, 999),
)
def test_offset_of_any_oversampled_cut(kind, rate, ppm, lead, seed):
    rng, cfo = np.random.default_rng(seed), ppm * 1e-6 * CHANNEL
    sent = send(CUTS[kind](rng, 7), rate, cfo=cfo, lead=lead, tail=max(lead, 0), clock_ppm=ppm)
    bursts = measure(heard(sent, rng, 20, rate / 125e3) + 0.2, rate)
    assert bursts.features[0, 0] == pytest.approx(cfo, abs=2)
    assert bursts.snr_db[0] == pytest.approx(20, abs=1.5)
    assert bursts.level_db[0] == pytest.approx(0, abs=0.3)
    assert bursts.details["cfo_step_hz"][0] == 0


@given(ppm=st.floats(-20, 20), lead=st.floats(0, 300), seed=st.integers(0, 999))
def test_offset_of_a_packet_at_one_sample_a_chip(ppm, lead, seed):
    rng, cfo = np.random.default_rng(seed), ppm * 1e-6 * CHANNEL
    bursts = measure(heard(send(frame(rng), 125e3, cfo=cfo, lead=lead), rng, 20), 125e3)
    assert bursts.features[0, 0] == pytest.approx(cfo, abs=2)


@pytest.mark.parametrize(("kind", "bins"), [("header", 4), ("payload", 1)])
@given(cfo=st.floats(-17e3, 17e3), lead=st.floats(-3, 200), seed=st.integers(0, 999))
def test_without_preamble_or_oversampling_the_usual_offset_decides(kind, bins, cfo, lead, seed):
    rng, step = np.random.default_rng(seed), bins * 125e3 / 128
    cut = heard(send(CUTS[kind](rng, 7), 125e3, cfo=cfo, lead=lead), rng, 20)
    bursts = measure(cut, 125e3, usual_cfo_hz=cfo + 1.3 * step)
    assert bursts.details["cfo_step_hz"][0] == step
    assert bursts.features[0, 0] == pytest.approx(cfo + step, abs=2)


@pytest.mark.parametrize("lead", [0, 37, 150.4])
def test_bare_upchirps_at_one_sample_a_chip_are_timed_by_their_edge(rng, lead):
    cut = heard(send([0] * 8, 125e3, cfo=-7300, lead=lead, tail=lead), rng, 25)
    assert measure(cut, 125e3).features[0, 0] == pytest.approx(-7300, abs=2)


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("sf", range(7, 13))
def test_other_spreading_factors_and_downlinks_are_measured_alike(rng, sf, inverted):
    sent = send(frame(rng, sf, data=2), 250e3, sf=sf, lead=50.3, clock_ppm=20)
    cut = heard(shifted(sent.conj() if inverted else sent, 17362, 250e3), rng, 10)
    bursts = measure(cut, 250e3, sf=9)
    assert bursts.features[0, 0] == pytest.approx(17362, abs=2)
    assert bursts.details["sf"][0] == sf


@pytest.mark.parametrize(
    ("channel", "tuned", "stated"),
    [
        (868.5e6, 868.1e6, True),
        (868.1e6, 868.2e6, True),
        (868.1e6, 868.2e6, False),
        (433.2e6, 433e6, True),
    ],
)
def test_one_crystal_gives_one_offset_on_every_channel(rng, channel, tuned, stated):
    cut = heard(send(frame(rng), 1e6, cfo=channel * (1 + 15e-6) - tuned), rng)
    bursts = measure(cut, 1e6, tuned if stated else None)
    assert bursts.features[0, 0] == pytest.approx(15e-6 * CHANNEL, abs=0.5 if stated else 2)
    assert bursts.details["channel_hz"][0] == (channel if stated else channel - 100e3)


def test_level_phase_timing_and_payload_move_nothing(rng):
    def flawed(lead):
        sent = send(frame(rng), 500e3, lead=lead, tail=200 - lead)
        sent = sent + 0.02 * sent.conj() + 0.01j * (sent != 0)
        return heard(shifted(sent, 2500, 500e3), rng, 70)

    levels = np.array([1, 1e-12, 1e12, 3, 0.01])
    cuts = np.array([flawed(lead) for lead in (0, 10.25, 77.6, 133.1, 190.9)]) * levels[:, None]
    bursts = measure(cuts, 500e3)
    assert (np.ptp(bursts.features[:, :5], axis=0) < [0.1, 0.005, 0.04, 0.03, 0.03]).all()
    assert np.ptp(bursts.residual, axis=0).max() < 1e-3
    assert bursts.level_db == pytest.approx(20 * np.log10(levels), abs=0.1)


@pytest.mark.parametrize("kind", ["packet", "header"])
def test_the_receivers_dc_block_is_not_taken_for_a_leak(rng, kind):
    from scipy.signal import butter, lfilter

    sent = send(CUTS[kind](rng, 7), 250e3, cfo=-1400, lead=60, tail=60)
    bursts = measure(heard(lfilter(*butter(2, 600, "high", fs=250e3), sent), rng, 50) + 0.1, 250e3)
    assert bursts.features[0, :5] == pytest.approx([-1400, 0, 0, 0, 0], abs=0.2)
    assert np.abs(bursts.residual).max() < 0.01


def test_an_echo_hardly_moves_the_features(rng):
    sent = send(frame(rng), 1e6, cfo=3000, lead=20, tail=20)
    bursts = measure(heard(sent + 0.5j * np.roll(sent, 1), rng, 50), 1e6)
    assert bursts.features[0, :5] == pytest.approx([3000, 0, 0, 0, 0], abs=0.1)
    assert np.abs(bursts.residual).max() < 0.003


def test_a_row_is_measured_the_same_in_any_company(rng):
    rows = [send(CUTS[kind](rng, 7), 250e3, cfo=900, lead=9.3, tail=3000)[:6000] for kind in CUTS]
    cuts = heard(np.array([*rows, np.zeros(6000)]), rng)
    together = measure(cuts, 250e3)
    alone = np.vstack([measure(cut, 250e3).features for cut in cuts])
    assert together.features == pytest.approx(alone, abs=1e-3, nan_ok=True)
    assert together.start.tolist() == list(range(len(cuts)))


@pytest.mark.parametrize("rate", [125e3, 1e6])
@pytest.mark.parametrize("symbols", [8, 30])
def test_other_signals_are_skipped(rng, rate, symbols):
    count = round(symbols * 128 * rate / 125e3)
    time = np.arange(count) / rate
    bits = np.repeat(rng.choice([-1, 1], count), round(rate / 31.25e3))[:count]
    others = [
        np.ones(count),
        np.exp(2j * np.pi * 9e3 * time),
        bits,
        bits > 0,
        np.exp(2j * np.pi * 20e3 * np.cumsum(bits) / rate),
        np.exp(2j * np.pi * 1e6 * time**2),
        np.arange(count) == 500,
        np.exp(2j * np.pi * 9e3 * time) * (time % 2e-3 < 1e-4),
        send(frame(rng, data=30), rate * 1.04)[:count],
    ]
    cuts = np.vstack([heard(np.array(others), rng), others, heard(np.zeros((20, count)), rng)])
    bursts = measure(cuts, rate)
    assert all(reason.startswith("no LoRa chirps at ") for reason in bursts.skipped)
    assert not bursts.features.any()
    assert not bursts.residual.any()


@pytest.mark.parametrize("length", [0, 1, 300])
def test_a_short_cut_is_skipped(length):
    assert measure(np.ones(length), 125e3).skipped[0] == "shorter than 4 LoRa symbols at 125 kS/s"


def test_padding_to_the_cut_width_changes_nothing(rng):
    cut = heard(send(frame(rng), 250e3, cfo=400, lead=33.3), rng) + 0.1
    width = LoRa(250e3, CHANNEL).cut_width(len(cut), Tuning(250e3))
    padded = np.pad(cut, (0, width - len(cut)))
    assert width > len(cut)
    assert measure(padded, 250e3).features == pytest.approx(measure(cut, 250e3).features, abs=0.1)


def test_an_annotated_band_picks_the_weaker_of_two_packets(rng):
    both = send(frame(rng), 1e6, cfo=200e3 + 900) + 0.1 * send(frame(rng), 1e6, cfo=-3000)
    cut = heard(both, rng, 50)
    isolated = LoRa.isolate(cut, (-62.5e3, 62.5e3), Tuning(1e6))
    assert measure([cut, isolated], 1e6).features[:, 0] == pytest.approx([900, -3000], abs=1)


@pytest.mark.parametrize("symbols", [frame, header])
@pytest.mark.parametrize(("enrolled", "sent"), [(125e3, 250e3), (250e3, 125e3), (125e3, 500e3)])
@pytest.mark.parametrize("sf", [7, 9, 11])
def test_another_bandwidth_is_skipped_even_where_the_slope_is_the_same(
    rng, symbols, enrolled, sent, sf
):
    cut = heard(send(symbols(rng, sf), 500e3, sf=sf, bandwidth=sent), rng)
    assert not measure(cut, 500e3, bandwidth_hz=enrolled).usable.any()

import numpy as np
import pytest
from lora_reference import frame, heard, payload, send, shifted

from radioprint.signals import Bursts, Scanner, Tuning
from radioprint.signals.lora import LoRa

CHANNEL = 868.1e6


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def on_air(packets, rng, rate, snr_db=20, gap_s=0.011):
    """The packets one after another, and where each starts."""
    gaps = [np.zeros(int(rate * gap_s * rng.uniform(0.5, 1.5))) for _ in packets]
    pieces = [piece for pair in zip(gaps, packets, strict=True) for piece in pair]
    starts = np.cumsum([len(piece) for piece in pieces])[::2]
    return heard(np.concatenate([*pieces, gaps[0]]), rng, snr_db, rate / 125e3), starts


def scan(iq, rate, chunk=1 << 30):
    scanner = Scanner(LoRa(rate, CHANNEL), Tuning(rate))
    found = [scanner.feed(iq[first : first + chunk]) for first in range(0, len(iq), chunk)]
    return Bursts.join([*found, scanner.finish()])


@pytest.mark.parametrize("rate", [125e3, 250e3, 1e6, 2.048e6])
@pytest.mark.parametrize("snr_db", [-4, 45])
def test_each_packet_is_found_once(rng, rate, snr_db):
    offsets = rng.uniform(-17e3, 17e3, 8)
    packets = [
        send(frame(rng, data=rng.integers(8, 40)), rate, cfo=cfo, lead=rng.random())
        for cfo in offsets
    ]
    iq, starts = on_air(packets, rng, rate, snr_db)
    found = scan(iq + np.complex64(0.3), rate)
    symbol = 128 * rate / 125e3
    assert found.features[:, 0] == pytest.approx(offsets, abs=10)
    assert found.start == pytest.approx(starts, abs=(1.1 if snr_db < 0 else 0.02) * symbol)
    if snr_db > 0:
        assert found.length == pytest.approx([len(each) for each in packets], abs=0.02 * symbol)


def test_a_busy_channel_yields_no_packet_twice(rng):
    packets = [send(frame(rng), 250e3, cfo=cfo) for cfo in rng.uniform(-5e3, 5e3, 150)]
    iq, starts = on_air(packets, rng, 250e3, 35, gap_s=0.004)
    assert scan(iq, 250e3).start == pytest.approx(starts, abs=2)


def test_hops_spreading_factors_preambles_and_downlinks(rng):
    plans = [
        (7, 8, 0),
        (9, 6, 200e3),
        (8, 40, -300e3),
        (12, 8, 100e3),
        (10, 12, -200e3),
        (11, 8, 0),
    ]
    packets = []
    for number, (sf, upchirps, channel) in enumerate(plans):
        sent = send(frame(rng, sf, upchirps, 0x12, data=8), 1e6, sf=sf, clock_ppm=10)
        packets.append(
            shifted(sent.conj() if number % 2 else sent, channel * (1 + 1e-5) + 8681, 1e6)
        )
    found = scan(on_air(packets, rng, 1e6)[0], 1e6)
    assert found.details["sf"].tolist() == [plan[0] for plan in plans]
    assert found.details["channel_hz"].tolist() == [CHANNEL + plan[2] for plan in plans]
    assert found.features[:, 0] == pytest.approx(8681, abs=1)


def test_packets_that_overlap_on_two_channels_are_both_measured(rng):
    strong = send(frame(rng, data=20), 1e6, cfo=200e3 + 1000, lead=500, tail=900)
    weak = send(frame(rng, data=20), 1e6, cfo=-100e3 - 3000, lead=1300, tail=100)
    found = scan(heard(strong + 0.05 * weak, rng, 40), 1e6)
    assert found.features[:, 0] == pytest.approx([1000, -3000], abs=2)


def test_the_receivers_image_is_no_packet(rng):
    iq, _ = on_air([send(frame(rng), 1e6, cfo=cfo) for cfo in (203e3, 3e3)], rng, 1e6, 50)
    found = scan(iq + np.complex64(0.03) * iq.conj(), 1e6)
    assert found.details["channel_hz"].tolist() == [CHANNEL + 200e3, CHANNEL]


def test_packets_with_no_gap_from_the_first_sample_to_the_last(rng):
    packets = [send(frame(rng), 250e3, cfo=cfo) for cfo in (100, 120, -5000, 100)]
    found = scan(heard(np.concatenate(packets), rng), 250e3)
    assert found.start == pytest.approx(len(packets[0]) * np.arange(4), abs=2)
    assert found.length == pytest.approx(len(packets[0]), abs=2)


@pytest.mark.parametrize("chunk", [999, 40_000])
def test_the_size_of_the_chunks_does_not_matter(rng, chunk):
    iq, _ = on_air([send(frame(rng, sf), 250e3, sf=sf) for sf in (7, 11, 7)], rng, 250e3)
    whole, chunked = scan(iq, 250e3), scan(iq, 250e3, chunk)
    assert len(whole) == 3
    assert np.array_equal(whole.start, chunked.start)
    assert np.array_equal(whole.features, chunked.features, equal_nan=True)


@pytest.mark.parametrize("sf", [7, 12])
def test_a_packet_is_reported_within_100_ms_of_its_end(rng, sf):
    iq = heard(send(frame(rng, sf, data=8), 250e3, sf=sf, lead=700, tail=12_500), rng)
    assert len(Scanner(LoRa(250e3, None), Tuning(250e3)).feed(iq)) == 1


def test_noise_tones_and_symbols_without_a_preamble_are_no_packets(rng):
    others = [
        np.zeros(200_000),
        shifted(np.ones(200_000), 31e3, 250e3),
        send(payload(rng, 7, 300), 250e3),
        send([0] * 40, 250e3),
    ]
    assert len(scan(on_air(others, rng, 250e3)[0], 250e3)) == 0
    assert len(scan(np.zeros(50_000, np.complex64), 250e3)) == 0


def test_a_found_packet_is_measured_the_same_from_its_cut(rng):
    iq, _ = on_air([send(frame(rng), 1e6, cfo=-201e3)], rng, 1e6)
    found, lora = scan(iq, 1e6), LoRa(1e6, CHANNEL)
    cut = iq[found.start[0] - 16 : found.start[0] + found.length[0] + 16]
    assert lora.measure(cut[None], Tuning(1e6)).features == pytest.approx(found.features, abs=0.03)


def test_only_a_file_of_one_burst_is_a_cut(rng):
    lora, tuning = LoRa(250e3, None), Tuning(250e3)
    two = np.concatenate([send(frame(rng), 250e3) for _ in range(2)])
    assert lora.is_cut(heard(send(payload(rng, 7, 40), 250e3), rng), tuning)
    assert not lora.is_cut(heard(two, rng), tuning)
    assert not lora.is_cut(heard(0 * two, rng), tuning)

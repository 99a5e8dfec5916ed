"""Whole packets: who sent them, on which channel, and how their two clocks agree."""

import numpy as np
import pytest
from lora_phy import LoRaTransmitter as TheirTransmitter
from lora_reference import frame, heard, send, shifted

from radioprint.signals import SWAPPED_IQ, Tuning, scan
from radioprint.signals.lora import Header, LoRa, encode
from radioprint.signals.lora.channels import Channels

CHANNEL = 868.1e6
UPLINK = bytes.fromhex("40F17DBE4900020001954378762B11FF0D")
JOIN = bytes.fromhex("00DC0000D07ED5B3701E6FEDF57CEEAF0085CC587FE913")
DOWNLINK = b"\x60" + UPLINK[1:]
MESH = bytes.fromhex("FFFFFFFF4D3C2B1A010203046308004D") + b"secret"
CFO, LEAK, MISMATCH = 0, slice(3, 5), 5


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def packet(payload, sf=7, sync_word=0x34, upchirps=8, **coding):
    header = Header(sf, len(payload), fine_sync=sf < 7, **coding)
    values = encode(np.frombuffer(payload, np.uint8)[None], header)[0]
    opening = frame(np.random.default_rng(0), sf, upchirps, sync_word, data=0)
    return opening + ((values + 1) % (1 << sf)).tolist()


def by_crystal(symbols, rate, ppm, channel=CHANNEL, tuned=CHANNEL, shift_ppm=0, **how):
    cfo = channel * (1 + (ppm + shift_ppm) * 1e-6) - tuned
    return send(symbols, rate, cfo=cfo, clock_ppm=ppm, **{"lead": 60.3, "tail": 200} | how)


def both_ways(iq, rate, tuned=CHANNEL, **settings):
    lora, tuning = LoRa(rate, tuned, **settings), Tuning(rate, tuned)
    return scan(iq, lora, tuning), lora.measure(iq[None], tuning)


@pytest.mark.parametrize(("sf", "coding_rate"), [(sf, sf % 4 + 1) for sf in range(5, 13)])
def test_waveforms_of_lora_phy_are_read(rng, sf, coding_rate):
    theirs = TheirTransmitter(sf, 125e3, 250e3, coding_rate=coding_rate)
    sent = theirs.modulate(theirs.encode(np.frombuffer(UPLINK, np.uint8).copy()))
    for bursts in both_ways(heard(shifted(np.pad(sent, 777), 4321, 250e3), rng, 10), 250e3):
        assert bursts.claimed.tolist() == ["49BE7DF1"]
        assert bursts.features[0, CFO] == pytest.approx(4321, abs=1)


@pytest.mark.parametrize("rate", [125e3, 200e3, 1e6, 2.048e6])
@pytest.mark.parametrize(
    ("symbols", "sf", "claimed", "changing"),
    [
        (packet(UPLINK), 7, "49BE7DF1", True),
        (packet(JOIN, 8, low_rate=True), 8, "00AFEE7CF5ED6F1E", False),
        (packet(UPLINK, 5, sync_word=0x12, upchirps=12), 5, "49BE7DF1", True),
        (packet(MESH, sync_word=0x2B, upchirps=16), 7, "!1a2b3c4d", False),
        (packet(UPLINK, has_crc=False), 7, None, False),
        (packet(UPLINK, sync_word=0x12), 7, None, False),
        (packet(UPLINK)[:-6], 7, None, False),
    ],
)
def test_senders(rng, rate, symbols, sf, claimed, changing):
    iq = heard(by_crystal(symbols, rate, -12, sf=sf) + 30, rng, 15, rate / 125e3)
    searched, cut = both_ways(iq, rate)
    for bursts in (searched, cut):
        assert (bursts.claimed.tolist(), bursts.changing.tolist()) == ([claimed], [changing])
    assert searched.length / (rate / 125e3 * 2**sf) == pytest.approx([len(symbols) - 0.75], abs=0.1)


@pytest.mark.parametrize("sf", [7, 10])
def test_the_longest_packet_is_followed_though_its_clock_is_far_off(rng, sf):
    symbols = packet(UPLINK.ljust(255), sf, coding_rate=4 if sf == 7 else 1)
    iq = heard(by_crystal(symbols, 250e3, 50, shift_ppm=-30, sf=sf), rng, 0, 2)
    for bursts in both_ways(iq, 250e3):
        assert bursts.claimed.tolist() == ["49BE7DF1"]
        assert bursts.features[0, MISMATCH] == pytest.approx(30, abs=0.3)


def test_a_carrier_that_drifts_is_not_taken_for_a_clock(rng):
    sent = by_crystal(packet(UPLINK, 12, low_rate=True), 125e3, 10, sf=12)
    warming = np.exp(-1j * np.pi * 30 * (np.arange(len(sent)) / 125e3) ** 2)
    for bursts in both_ways(heard(sent * warming, rng, 0), 125e3):
        assert bursts.claimed.tolist() == ["49BE7DF1"]
        assert bursts.features[0, MISMATCH] == pytest.approx(0, abs=0.2)


@pytest.mark.parametrize(("rate", "snr_db"), [(250e3, 4), (250e3, 25), (125e3, 10)])
def test_weak_packets_are_read_and_their_clock_states_its_own_error(rng, rate, snr_db):
    shifts = rng.choice([0, 8], 120)
    symbols = [packet(UPLINK[:9] + rng.bytes(10)) for _ in shifts]
    rows = [
        by_crystal(each, rate, -9, shift_ppm=shift, lead=lead, tail=100 - lead)
        for each, shift, lead in zip(symbols, shifts, rng.uniform(20, 80, 120), strict=True)
    ]
    cuts = heard(np.array(rows), rng, snr_db, rate / 125e3)
    bursts = LoRa(rate, CHANNEL).measure(cuts, Tuning(rate))
    error = bursts.features[:, MISMATCH] + shifts
    assert set(bursts.claimed) == {"49BE7DF1"}
    assert 0.7 < np.sqrt(np.mean(error**2 / bursts.variance["clock_mismatch_ppm"])) < 1.25
    assert error.std() < 2.2
    assert np.std(bursts.features[:, CFO] - shifts * 868.1) < 0.14


def test_the_clock_needs_data_and_a_frequency(rng):
    short = heard(send(frame(rng, data=2), 250e3), rng)
    whole = heard(send(packet(UPLINK), 250e3), rng)
    for cut, frequency in [(short, CHANNEL), (whole, None)]:
        bursts = LoRa(250e3, frequency).measure(cut[None], Tuning(250e3))
        assert bursts.usable[0] and np.isnan(bursts.features[0, MISMATCH])


def test_downlinks_claim_nothing_and_mirrored_frames_show_swapped_iq(rng):
    def mirrored(iq):
        return iq.imag + 1j * iq.real

    uplink = heard(by_crystal(packet(UPLINK), 250e3, 3), rng)
    downlink = heard(by_crystal(packet(DOWNLINK, has_crc=False), 250e3, 3).conj(), rng)
    for iq, skipped in [
        (downlink, None),
        (mirrored(uplink), SWAPPED_IQ),
        (mirrored(downlink), SWAPPED_IQ),
    ]:
        for bursts in both_ways(iq, 250e3):
            assert (bursts.claimed.tolist(), bursts.skipped.tolist()) == ([None], [skipped])


def test_clipping_leaves_only_the_clocks_and_the_sender(rng):
    iq = heard(by_crystal(packet(UPLINK), 500e3, 7), rng, 25)
    for bursts in both_ways(iq.view(np.float32).clip(-0.6, 0.6).view(np.complex64), 500e3):
        assert bursts.claimed.tolist() == ["49BE7DF1"]
        assert bursts.features[0, [CFO, MISMATCH]] == pytest.approx([7 * 868.1, 0], abs=0.6)
        assert np.isnan(bursts.features[0, 1:5]).all() and np.isnan(bursts.residual).all()
    in_8_bits = np.rint(iq.view(np.float32) * 90).view(np.complex64)
    assert all(np.isfinite(each.features).all() for each in both_ways(in_8_bits, 500e3))


def test_a_leak_near_0_hz_is_right_or_not_measured(rng):
    sent = send(packet(UPLINK), 250e3)
    offsets = [0, 10, 30, 50, 70, 100, 200, -500]
    cuts = heard(np.array([shifted(sent + 0.02, each, 250e3) + 3j for each in offsets]), rng, 50)
    leak = LoRa(250e3, CHANNEL).measure(cuts, Tuning(250e3)).features[:, LEAK]
    assert np.isnan(leak[:2]).all()
    assert leak[3:] == pytest.approx(np.tile([2, 0], (5, 1)), abs=0.1)


@pytest.mark.parametrize("ppm", [-70, 0, 70])
@pytest.mark.parametrize(
    ("tuned", "channels", "bandwidth"),
    [
        (865.5e6, [865.0625e6, 865.4025e6, 865.985e6], 125e3),
        (868.9e6, [868.3e6, 868.5e6, 869.525e6], 125e3),
        (868.0e6, [868.1e6, 867.9e6, 868.2e6], 125e3),
        (917.5e6, [917.0e6, 917.2e6, 918.2e6], 125e3),
        (922.0e6, [922.1e6, 922.3e6, 922.5e6], 125e3),
        (433.5e6, [433.175e6, 433.375e6], 125e3),
        (907.0e6, [906.875e6, 907.125e6, 907.375e6], 250e3),
        (869.4e6, [869.525e6], 250e3),
    ],
)
def test_regional_channels_with_a_receiver_far_off(rng, tuned, channels, bandwidth, ppm):
    def cut(channel, ppm):
        symbols = frame(rng, data=12)
        return heard(by_crystal(symbols, 2e6, ppm, channel, tuned, bandwidth=bandwidth), rng)

    lora = LoRa.suited_to([cut(channels[0], -ppm)], Tuning(2e6, tuned), bandwidth_hz=bandwidth)
    bursts = lora.measure(np.array([cut(each, ppm) for each in channels]), Tuning(2e6, tuned))
    assert bursts.details["channel_hz"].tolist() == channels
    assert bursts.features[:, CFO] == pytest.approx(ppm * 1e-6 * channels[0], abs=1)


@pytest.mark.parametrize("clock_ppm", [0, np.nan])
@pytest.mark.parametrize(
    ("home", "channel", "bandwidth"),
    [(865.4025e6, 865.0625e6, 125e3), (CHANNEL, 869.525e6, 125e3), (906.875e6, 907.125e6, 250e3)],
)
def test_a_carrier_that_moves_without_its_clock_keeps_its_channel(
    home, channel, bandwidth, clock_ppm
):
    carriers = channel * (1 + 1e-6 * np.arange(-70, 71)) - home
    assert Channels(bandwidth, home).nearest(carriers, clock_ppm, 1) == pytest.approx(
        channel - home
    )


def test_packets_beside_louder_ones_on_the_next_channels_are_read(rng):
    weak = by_crystal(packet(UPLINK), 1e6, 5, lead=2000.5, tail=2000)
    loud = [
        by_crystal(packet(JOIN, 8), 1e6, ppm, CHANNEL + step, sf=8, lead=lead)[: len(weak)]
        for ppm, step, lead in [(-5, 200e3, 100), (8, -200e3, 1500)]
    ]
    iq = heard(weak + 4 * sum(loud), rng, 15, 8)
    assert "49BE7DF1" in scan(iq, LoRa(1e6, CHANNEL), Tuning(1e6)).claimed


def test_a_cut_gives_its_own_packet_though_louder_ones_cross_it(rng):
    own = by_crystal(packet(UPLINK), 1e6, 5, lead=10, tail=10)
    other = by_crystal(packet(JOIN, 8), 1e6, -5, CHANNEL + 400e3, sf=8, lead=900)
    cuts = heard(np.array([own + 5 * other[at:][: len(own)] for at in (0, 30_000)]), rng, 15, 8)
    assert LoRa(1e6, CHANNEL).measure(cuts, Tuning(1e6)).claimed.tolist() == ["49BE7DF1"] * 2

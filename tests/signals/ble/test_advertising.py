import numpy as np
import pytest
from adsb_reference import in_8_bits, noisy
from ble_reference import ADDRESS, packet, send
from hypothesis import given, settings
from hypothesis import strategies as st

from radioprint.dsp import mix_down
from radioprint.errors import InputError
from radioprint.signals import Tuning, scan
from radioprint.signals.ble import Ble, to_packet
from radioprint.signals.ble.link_layer import read_pdu

NAMES = [feature.name for feature in Ble(4e6, None).features]
SPREADS = np.array([feature.spread for feature in Ble(4e6, None).features])
RANDOM = 0x40


def measure(rows, rate=4e6, frequency=None):
    cuts = np.atleast_2d(rows).astype(np.complex64)
    return Ble(rate, frequency).measure(cuts, Tuning(rate, frequency))


def search(iq, rate=4e6, frequency=None):
    return scan(iq.astype(np.complex64), Ble(rate, frequency), Tuning(rate, frequency))


def column(bursts, name):
    return bursts.features[:, NAMES.index(name)]


def assert_alike(bursts, reference, share=0.1):
    assert bursts.usable.all()
    assert np.abs((bursts.features - reference.features) / SPREADS).max() < share


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    address=st.binary(min_size=6, max_size=6),
    data=st.binary(max_size=31),
    channel=st.sampled_from([37, 38, 39]),
    kind=st.integers(0, 6),
    rate=st.sampled_from([2e6, 3.125e6, 4e6, 10e6]),
    cfo_hz=st.floats(-150e3, 150e3),
    deviation_hz=st.floats(225e3, 275e3),
    late_us=st.floats(0, 1),
)
def test_any_packet_within_the_standard_is_read(address, data, channel, kind, rate, **sending):
    bits = packet(address.hex(), data, channel=channel, header=kind)
    bursts = search(noisy(send(bits, rate, **sending), 20), rate)
    assert to_packet(bytes([kind, 6 + len(data)]) + address[::-1] + data, channel).tolist() == list(
        bits
    )
    assert bursts.claimed.tolist() == [address.hex(":").upper()]
    assert bursts.details["channel_hz"][0] == {37: 2402e6, 38: 2426e6, 39: 2480e6}[channel]
    assert bursts.start[0] / rate * 1e6 == pytest.approx(30 + sending["late_us"], abs=0.7)
    assert bursts.length[0] == round(len(bits) * rate / 1e6)
    assert column(bursts, "cfo_hz") == pytest.approx(sending["cfo_hz"], abs=400)
    assert column(bursts, "deviation_hz") == pytest.approx(sending["deviation_hz"], abs=2.5e3)


@pytest.mark.parametrize(
    ("header", "first", "kind", "changing"),
    [
        (0, "4A", "public", False),
        (RANDOM, "CA", "static", False),
        (RANDOM, "4A", "resolvable", True),
        (RANDOM, "0A", "non-resolvable", True),
        (0x83, "4A", "public", False),  # a scan request to a random address
    ],
)
def test_only_private_addresses_are_changing(header, first, kind, changing):
    bursts = measure(send(packet(first + ADDRESS[2:], bytes(6), header=header)))
    assert bursts.claimed.tolist() == [first + ADDRESS[2:]]
    assert (bursts.details["address_type"][0], bursts.changing[0]) == (kind, changing)
    assert set(bursts.details) == {"channel_hz", "pdu", "address_type"}


def test_an_extended_advertisement_is_measured_and_claims_nothing():
    bursts = search(noisy(send(packet(header=7)), 20))
    assert bursts.claimed.tolist() == [None]
    assert column(bursts, "cfo_hz") == pytest.approx(30e3, abs=300)


def test_no_wrong_bit_makes_an_address_even_if_the_crc_is_cut_short():
    for length in range(0, 32, 4):
        bits = packet(data=bytes(range(length)))
        for heard in (bits, bits[:-10]):
            assert read_pdu(heard, [37]).address == ADDRESS
            wrong = heard ^ np.eye(len(heard), dtype=np.uint8)[40:]
            assert not any(read_pdu(each, [37]) for each in wrong)
        assert read_pdu(bits[:-11], [37]) is None


def test_weak_packets_give_their_address_or_none():
    rows = np.tile(send(packet()), (100, 1))
    claims = {snr_db: measure(noisy(rows, snr_db)).claimed.tolist() for snr_db in (0, 3, 7)}
    assert {each for heard in claims.values() for each in heard} == {ADDRESS, None}
    assert claims[7].count(ADDRESS) >= 95


def test_a_cut_within_its_crc_claims_only_if_noise_can_have_turned_no_bit():
    cut = send(packet())[: 4 * (30 + len(packet()) - 8)]
    bursts = measure([noisy(cut, 20), noisy(cut, 8)])
    assert bursts.claimed.tolist() == [ADDRESS, None]
    assert bursts.usable.tolist() == [True, False]
    earlier = measure(noisy(cut[:800], 20))
    assert earlier.usable[0] and earlier.claimed[0] is None


def test_each_flaw_is_measured_in_size():
    bursts = measure(noisy(np.tile(send(packet(), drift_hz=2e3), (20, 1)), 25))
    found = dict(zip(NAMES, bursts.features.mean(axis=0), strict=True))
    assert found["cfo_hz"] == pytest.approx(30e3, abs=30)
    assert found["deviation_hz"] == pytest.approx(255e3, abs=300)
    assert found["drift_hz"] == pytest.approx(2e3, abs=150)
    assert found["lead_us"] == pytest.approx(6, abs=0.2)
    assert found["leak_percent"] == pytest.approx(3, abs=0.2)
    assert found["image_percent"] < 0.2
    errors = (column(bursts, "leak_percent") - 3) / bursts.variance["leak_percent"] ** 0.5
    assert 0.6 < errors.std() < 1.5


@pytest.mark.parametrize("rate", [2e6, 4e6])
def test_address_payload_length_and_timing_move_nothing(rate):
    rng = np.random.default_rng(0)
    packets = [packet(rng.bytes(6).hex(), rng.bytes(length)) for length in range(0, 32, 3)]
    rows = [send(bits, rate, late_us=rng.random(), drift_hz=2e3) for bits in packets]
    assert_alike(measure(rows, rate), measure(send(packet(), drift_hz=2e3)), 0.3)


@pytest.mark.parametrize("find", [measure, search])
@pytest.mark.parametrize("dc", [0.05, 30 - 20j])
@pytest.mark.parametrize("off_hz", [0, 400e3])
def test_dc_and_tuning_move_nothing(off_hz, dc, find):
    iq = noisy(send(packet()), 40)
    assert_alike(find(mix_down(iq, off_hz, 4e6) + dc, 4e6, 2402e6 + off_hz), measure(iq), 0.3)


def test_a_leak_that_lies_on_the_receivers_dc_is_not_measured():
    bursts = measure(noisy(send(packet(), cfo_hz=100), 30) + 0.2)
    assert np.isnan(bursts.features[0]).tolist() == [name == "leak_percent" for name in NAMES]
    assert column(bursts, "cfo_hz") == pytest.approx(100, abs=60)


def test_a_cut_that_misses_the_rise_of_the_carrier_has_no_lead():
    bursts = measure(noisy(send(packet()), 30)[4 * 28 :])
    assert np.isnan(bursts.features[0]).tolist() == [name == "lead_us" for name in NAMES]


def test_clipping_leaves_only_the_carrier():
    iq = noisy(send(packet()), 30)
    bursts = measure([in_8_bits(gain * iq) for gain in (0.1, 0.85, 1.2, 5)])
    assert np.isnan(bursts.features).sum(axis=1).tolist() == [0, 0, 5, 5]
    assert column(bursts, "cfo_hz") == pytest.approx(30e3, abs=300)


def test_a_wide_recording_gives_both_of_its_channels_at_once():
    other = "C0:00:00:00:00:01"
    low, high = send(packet(), 30e6), send(packet(other, channel=38), 30e6, late_us=9, cfo_hz=-8e3)
    iq = mix_down(low, 12e6, 30e6) + 0.1 * mix_down(high, -12e6, 30e6)
    bursts = search(noisy(iq + 0.03 * iq.conj(), 40), 30e6, 2414e6)
    assert bursts.claimed.tolist() == [ADDRESS, other]
    assert bursts.details["channel_hz"].tolist() == [2402e6, 2426e6]


def test_packets_across_a_block_boundary_are_found_once():
    rate, front_end = 3.125e6, Ble(3.125e6, None)
    block, iq = front_end.search(Tuning(rate)).block, send(packet(), rate)
    for early in range(90, 98):
        assert len(search(noisy(np.pad(iq, (block - early, 0)), 25), rate)) == 1


def test_a_mirror_image_gives_nothing():
    assert len(search(noisy(send(packet()), 25).conj())) == 0


@pytest.mark.parametrize(
    ("tuning", "cause"),
    [(Tuning(1e6), "too slow"), (Tuning(4e6, 2440e6), "no advertising channel")],
)
def test_a_band_that_cannot_hold_a_packet_is_refused(tuning, cause):
    with pytest.raises(InputError, match=cause):
        Ble.suited_to([], tuning)


def test_two_real_boards_give_their_addresses_and_differ(real_data):
    a, b = (measure(np.load(real_data / "ble-ucsd" / f"{each}.npy"), 3.125e6) for each in "ab")
    assert a.claimed.tolist() == ["C8:2B:96:8F:F8:FE"] * 5
    assert b.claimed.tolist() == ["C8:2B:96:8F:F8:82"] * 5
    assert set(a.details["channel_hz"]) == {2480e6}
    for name in ("cfo_hz", "leak_percent"):
        first, second = column(a, name), column(b, name)
        assert abs(first.mean() - second.mean()) > 8 * max(first.std(), second.std())

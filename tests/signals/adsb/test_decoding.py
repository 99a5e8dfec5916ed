import numpy as np
import pytest
from adsb_reference import SQUITTER, chips_of, flip, noisy, on_air, send, with_parity
from hypothesis import given
from hypothesis import strategies as st

from radioprint.recordings import read
from radioprint.signals import Tuning, choose_front_end, read_bursts, scan
from radioprint.signals.adsb import Adsb, Decoder, mode_s
from radioprint.signals.adsb.decoder import frame_hex

ADDRESS = 0x4840D6
NEED_A_KNOWN_ADDRESS = {
    "DF4": with_parity("20001838", ADDRESS),
    "DF20": with_parity("A0001838CA380031440000", ADDRESS),
    "DF11 with an interrogator code": with_parity("5D4840D6", 0x16),
    "one wrong bit": flip(SQUITTER, 60),
    "one wrong bit in the address": flip(SQUITTER, 20),
}


def search(iq, rate=2.4e6):
    return scan(iq, Adsb(rate, None), Tuning(rate))


def measure(rows, rate):
    return Adsb(rate, None).measure(np.array(rows, np.complex64), Tuning(rate))


@pytest.mark.parametrize(
    ("frame", "syndrome"),
    [(SQUITTER, 0), ("5D484FDEA248F5", 0x16), ("A0001838CA380031440000F24177", 0x3C6DD0)],
)
def test_parity_matches_published_frames(frame, syndrome):
    bits = np.unpackbits(np.frombuffer(bytes.fromhex(frame), np.uint8))
    assert mode_s.with_parity(bits[:-24], syndrome).tolist() == bits.tolist()


@pytest.mark.parametrize("rate", [2e6, 2.048e6, 2.4e6, 4e6, 8e6, 10e6, 20e6])
def test_one_clean_frame_is_reported_where_it_starts(rate):
    bursts = search(noisy(send(SQUITTER, rate), 25), rate)
    assert bursts.claimed.tolist() == ["4840D6"]
    assert bursts.details["frame"].tolist() == [SQUITTER]
    assert bursts.details["df"].tolist() == [17]
    assert bursts.start[0] == pytest.approx(2.2e-6 * rate, abs=1)
    assert bursts.length[0] == round(120e-6 * rate)


@given(
    heading=st.sampled_from(["5D", "8D", "90"]),
    address=st.integers(1, 0xFFFFFF),
    message=st.integers(0, 2**56 - 1),
    lead_us=st.floats(0, 3),
    rate=st.sampled_from([2.4e6, 8e6]),
)
def test_any_squitter_decodes_at_any_timing(heading, address, message, lead_us, rate):
    frame = with_parity(f"{heading}{address:06X}" + ("" if heading == "5D" else f"{message:014X}"))
    bursts = measure([noisy(send(frame, rate, lead_us=lead_us), 25)], rate)
    assert bursts.details["frame"].tolist() == [frame]
    assert bursts.claimed.tolist() == [f"{address:06X}"]


def test_pulses_that_fall_between_samples_still_decode():
    blurred = np.convolve(np.pad(chips_of(SQUITTER), 20), [0.5, 0.5])
    assert search(noisy(blurred, 30), 2e6).details["frame"].tolist() == [SQUITTER]


@pytest.mark.parametrize("dc", [-0.8, -3 + 1j, 2j])
def test_a_large_dc_hides_no_cut_at_one_sample_a_chip(dc):
    leads_us = np.linspace(2, 2.5, 11)
    rows = np.array([send(SQUITTER, 2e6, lead_us=lead, cfo_hz=1e3) for lead in leads_us])
    assert measure(noisy(rows, 30) + dc, 2e6).claimed.tolist() == ["4840D6"] * len(rows)


@pytest.mark.parametrize("frame", NEED_A_KNOWN_ADDRESS.values(), ids=NEED_A_KNOWN_ADDRESS)
def test_other_frames_count_only_after_a_clean_one(frame):
    bursts = search(on_air([frame, frame, SQUITTER, frame]))
    assert bursts.claimed.tolist() == ["4840D6", "4840D6"]
    assert bursts.start[0] > 2 * 130e-6 * 2.4e6
    assert bursts.details["parity"][1] != "clean"


def test_a_repaired_frame_is_reported_as_it_was_sent():
    bursts = search(on_air([SQUITTER, flip(SQUITTER, 60), flip(SQUITTER, 60, 70)]))
    assert bursts.details["frame"].tolist() == [SQUITTER, SQUITTER]
    assert bursts.details["parity"].tolist() == ["clean", "repaired"]


def test_an_address_is_forgotten_after_a_minute():
    decoder, reply = Decoder(2.4e6), on_air([NEED_A_KNOWN_ADDRESS["DF4"]])
    silence = np.zeros(2_400_000, np.complex64)
    decoder.find(on_air([SQUITTER]))
    heard = []
    for _ in range(2):
        for _ in range(35):
            decoder.find(silence)
        heard.append(len(decoder.find(reply)))
    assert heard == [1, 0]


def test_a_flood_of_addresses_pushes_out_the_oldest():
    def ideal(frames):
        return np.concatenate([np.pad(chips_of(frame), 8) for frame in frames]).astype(np.complex64)

    decoder = Decoder(2e6)
    decoder.find(np.pad(ideal([SQUITTER]), (0, 2_000_000)))
    flood = [0x1001 * n for n in range(1, 1101)]  # no two are one bit apart
    assert len(decoder.find(ideal(with_parity(f"5D{each:06X}") for each in flood))) == 1100
    replies = [with_parity("20001838", address) for address in (ADDRESS, flood[-1])]
    assert decoder.find(ideal(replies))["address"].tolist() == flood[-1:]


def test_noise_behind_a_preamble_is_no_frame():
    preambles = np.tile(np.pad(chips_of("00")[:16], (0, 240)), 4000)
    noise = noisy(np.zeros(len(preambles)), 6) * (np.arange(len(preambles)) % 256 >= 16)
    assert len(search((preambles + noise).astype(np.complex64), 2e6)) == 0


def test_frames_across_a_block_boundary_are_found_once():
    front_end, tuning = Adsb(2.4e6, None), Tuning(2.4e6)
    block, frames = front_end.search(tuning).block, on_air([SQUITTER] * 2)
    for early in [*range(12), 150, 290, 310]:
        iq = np.pad(frames, (block - early, 0))
        assert (scan(iq, front_end, tuning).start - block + early).tolist() == [6, 318]


def test_frames_with_no_silence_between_them_are_all_found():
    iq = np.tile(np.repeat(chips_of(SQUITTER), 4), 20)
    assert search(noisy(iq, 25), 8e6).start.tolist() == list(range(0, 20 * 960, 960))


def test_a_cut_without_a_clean_parity_is_measured_but_claims_nothing():
    frames = [SQUITTER, *NEED_A_KNOWN_ADDRESS.values()]
    bursts = measure([noisy(send(frame, 8e6), 30) for frame in frames], 8e6)
    assert bursts.claimed.tolist() == ["4840D6"] + [None] * len(NEED_A_KNOWN_ADDRESS)
    assert bursts.details["frame"].tolist() == frames
    assert bursts.usable.all()


def test_a_cut_without_a_frame_is_skipped_with_a_reason():
    bursts = measure([noisy(np.zeros(1040), 20), send(SQUITTER, 8e6), np.ones(1040)], 8e6)
    assert bursts.usable.tolist() == [False, True, False]
    assert bursts.start.tolist() == [0, 1, 2]
    assert "preamble" in bursts.skipped[0]


@pytest.mark.parametrize(("frames", "count"), [([flip(SQUITTER, 60)], 1), ([SQUITTER] * 3, 3)])
def test_a_short_file_gives_each_of_its_frames(frames, count):
    recordings = read(on_air(frames), rate=2.4e6)
    (bursts,) = read_bursts(recordings, choose_front_end("adsb", recordings))
    assert bursts.usable.tolist() == [True] * count


def test_a_real_recording_holds_one_aircraft(real_data):
    (recording,) = read(real_data / "adsb-modes1" / "modes1.bin", rate=2e6, dtype="cu8")
    iq = recording.samples[:]
    bursts = search(iq, 2e6)
    clean = bursts.details["frame"][bursts.details["parity"] == "clean"]
    assert set(bursts.claimed) == {"4D2023"}
    assert len(clean) >= 240
    assert all(with_parity(frame[:-6]) == frame for frame in clean)
    assert len(bursts) > 283
    assert np.ptp(bursts.features[:, 0]) < 10e3
    assert frame_hex(Decoder(2e6).find(iq)) == bursts.details["frame"].tolist()


@pytest.mark.parametrize("control", range(8))
@pytest.mark.parametrize("find", [search, lambda iq: measure(iq.reshape(3, -1), 2.4e6)])
def test_df18_claims_only_its_senders_own_icao_address(control, find):
    frame = with_parity(f"{0x90 + control:02X}{SQUITTER[2:-6]}")
    bursts = find(on_air([SQUITTER, frame, frame]))
    assert bursts.details["frame"].tolist() == [SQUITTER, frame, frame]
    assert bursts.claimed.tolist() == ["4840D6"] + [None if control else "4840D6"] * 2


def test_a_rebroadcast_vouches_for_no_reply_and_claims_nothing_when_repaired():
    relayed, reply = with_parity(f"96{SQUITTER[2:-6]}"), NEED_A_KNOWN_ADDRESS["DF4"]
    bursts = search(on_air([relayed, reply, SQUITTER, flip(relayed, 6), reply]))
    assert bursts.details["df"].tolist() == [18, 17, 18, 4]
    assert bursts.claimed.tolist() == [None, "4840D6", None, "4840D6"]


@pytest.mark.parametrize("bit", [10, 60, 88, 111])
def test_a_reply_claims_nothing_if_one_wrong_bit_could_have_made_its_address(bit):
    reply = NEED_A_KNOWN_ADDRESS["DF20"]
    wrong = flip(reply, bit)
    neighbour = int(with_parity(wrong[:-6]), 16) ^ int(wrong, 16)
    others = [with_parity(f"5D{address:06X}") for address in (0x123456, neighbour)]
    bursts = search(on_air([SQUITTER, others[0], reply, others[1], reply, wrong]))
    replies = bursts[bursts.details["df"] == 20]
    assert replies.claimed.tolist() == ["4840D6", None, None]
    assert replies.details["parity"].tolist() == ["familiar", "ambiguous", "ambiguous"]


def test_a_reply_keeps_its_claim_if_its_carrier_is_not_the_neighbours():
    reply, neighbour = NEED_A_KNOWN_ADDRESS["DF20"], with_parity(f"5D{ADDRESS ^ 1:06X}")
    sent = [(SQUITTER, 30e3), (neighbour, -50e3), (reply, 30e3), (flip(reply, 111), 30e3)]
    iq = np.concatenate([send(frame, 2.4e6, cfo_hz=cfo_hz) for frame, cfo_hz in sent])
    replies = search(noisy(iq, 30))[2:]
    assert replies.claimed.tolist() == ["4840D6", None]
    assert replies.details["parity"].tolist() == ["familiar", "ambiguous"]


@pytest.mark.parametrize("rate", [2e6, 2.4e6, 8e6])
@pytest.mark.parametrize("dc", [0.3, -1 + 0.1j, 40 - 25j])
def test_dc_moves_nothing_in_a_search(dc, rate):
    iq = np.pad(np.tile(send(SQUITTER, rate, cfo_hz=1e3), 6), 400)
    plain, shifted = (search(noisy(iq, 30) + np.complex64(each), rate) for each in (0, dc))
    spreads = [feature.spread for feature in Adsb(rate, None).features]
    assert shifted.claimed.tolist() == ["4840D6"] * 6
    assert np.abs((shifted.features - plain.features) / spreads).max() < 0.1


def test_swapped_i_and_q_mirror_the_carrier_and_keep_the_address():
    bursts = search(1j * on_air([SQUITTER]).conj())
    assert bursts.claimed.tolist() == ["4840D6"]
    assert bursts.features[0, 0] == pytest.approx(-30e3, abs=600)

"""Reading a frame's sender and its symbol clock."""

import subprocess
import sys

import numpy as np
import pytest
import wifi_frames as frames
from wifi_frames import high_throughput, legacy, mac_frame, waveform
from wifi_reference import CHANNEL_HZ, by_name, heard, rayleigh, scan, shifted

from radioprint.signals import Tuning
from radioprint.signals.wifi import WiFi

WIFI = WiFi(20e6, CHANNEL_HZ)
TUNING = Tuning(20e6, CHANNEL_HZ)
SENDER = "E8:DE:27:01:02:03"
CLOCK = "clock_mismatch_ppm"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def received(fields, rng, snr_db=35, count=1, rate_hz=20e6, ppm=-15, shift_ppm=0, tuned_off_hz=0):
    """From a radio whose crystal is `ppm` off, through a room."""
    iq = rayleigh(waveform(fields, rate_hz, ppm), rng, 20e-9, rate_hz)
    iq = shifted(iq, 1e-6 * (ppm + shift_ppm) * CHANNEL_HZ - tuned_off_hz, rate_hz)
    bursts = WIFI.measure(heard(iq, rng, snr_db, count), Tuning(rate_hz, CHANNEL_HZ + tuned_off_hz))
    assert bursts.usable.all()
    return bursts


@pytest.mark.parametrize("mbps", frames.LEGACY)
def test_legacy_frames_at_every_rate(rng, mbps):
    bursts = received(legacy(mac_frame(SENDER, 100, rng=rng), mbps), rng)
    assert (bursts.claimed[0], bursts.changing[0]) == (SENDER, False)


@pytest.mark.parametrize("short_guard", [False, True])
@pytest.mark.parametrize("mcs", range(8))
def test_single_stream_ht_frames(rng, mcs, short_guard):
    fields = high_throughput(mac_frame(SENDER, 200, rng=rng), mcs, short_guard)
    assert received(fields, rng).claimed[0] == SENDER


def test_an_aggregate_needs_one_intact_frame(rng):
    broken = mac_frame("00:11:22:33:44:55", 61)[:-1] + b"?"
    both = frames.aggregate([broken, mac_frame(SENDER, 70)])
    assert received(high_throughput(both, 3, aggregated=True), rng).claimed[0] == SENDER


@pytest.mark.parametrize(
    ("control", "sent", "octets", "claimed"),
    [
        ("8000", SENDER, 60, SENDER),  # a beacon
        ("B400", SENDER, 20, SENDER),  # RTS
        ("B400", "E9" + SENDER[2:], 20, SENDER),  # RTS that states its bandwidth
        ("9400", SENDER, 32, SENDER),  # a block acknowledgement
        ("D400", SENDER, 14, None),  # an acknowledgement
        ("7400", SENDER, 40, None),  # a control wrapper
        ("0900", SENDER, 60, None),  # another version of the protocol
        ("0800", "FF:FF:FF:FF:FF:FF", 60, None),
    ],
)
def test_only_some_kinds_of_frame_name_their_sender(rng, control, sent, octets, claimed):
    assert received(legacy(mac_frame(sent, octets, control), 24), rng).claimed[0] == claimed


def test_a_locally_administered_address_is_changing(rng):
    bursts = received(legacy(mac_frame("DA:A1:19:00:00:01")), rng)
    assert (bursts.claimed[0], bursts.changing[0]) == ("DA:A1:19:00:00:01", True)


def test_what_cannot_be_decoded_is_still_measured(rng):
    frame = mac_frame(SENDER, 200, rng=rng)
    damaged, two_streams = legacy(frame[:-1] + b"?"), high_throughput(frame, 9)
    for fields in (damaged, two_streams, legacy(frame)[:12]):
        bursts = received(fields, rng)
        assert bursts.claimed[0] is None
        assert bursts.features[0, 0] == pytest.approx(-15e-6 * CHANNEL_HZ, abs=200)


@pytest.mark.parametrize(("mbps", "snr_db"), [(6, 6), (24, 15), (54, 24)])
def test_weak_frames_give_their_sender_or_nothing(rng, mbps, snr_db):
    iq = waveform(legacy(mac_frame(SENDER, 100, rng=rng), mbps))
    clear, faint = (WIFI.measure(heard(iq, rng, db, 60), TUNING) for db in (snr_db, snr_db - 5))
    assert np.mean(clear.claimed == SENDER) > 0.9
    assert set(faint.claimed) <= {SENDER, None}


@pytest.mark.parametrize(
    ("rate_hz", "tuned_off_hz"), [(20e6, 1e6), (25e6, 0), (30.72e6, -3e6), (20.001e6, 0)]
)
def test_any_rate_and_tuning(rng, rate_hz, tuned_off_hz):
    fields = legacy(mac_frame(SENDER, 400, rng=rng), 12)
    bursts = received(fields, rng, rate_hz=rate_hz, tuned_off_hz=tuned_off_hz)
    assert bursts.claimed[0] == SENDER
    assert by_name(WIFI, bursts)[CLOCK] == pytest.approx(0, abs=0.6)


def test_the_longest_packet_from_the_worst_crystal_at_the_end_of_a_block(rng):
    iq = shifted(waveform(legacy(mac_frame(SENDER, 4095, rng=rng)), clock_ppm=40), 97_480)
    start = WIFI.search(TUNING).block - 50
    found = scan(WIFI, heard(np.pad(iq, (start - frames.LEAD, 9000)), rng, 15)[0], TUNING)
    assert (found.start.tolist(), found.length.tolist()) == ([start], [109_680])
    assert found.claimed[0] == SENDER
    assert by_name(WIFI, found)[CLOCK] == pytest.approx(0, abs=0.2)


@pytest.mark.parametrize("intact", [True, False])
@pytest.mark.parametrize("shift_ppm", [0, 6])
def test_a_shifted_carrier_parts_from_the_clock_by_as_much_as_stated(rng, shift_ppm, intact):
    frame = mac_frame(SENDER, 400, rng=rng)
    bursts = received(
        legacy(frame if intact else frame[::-1], 12), rng, 18, 100, shift_ppm=shift_ppm
    )
    errors = (by_name(WIFI, bursts)[CLOCK] + shift_ppm) / np.sqrt(bursts.variance[CLOCK])
    assert abs(errors.mean()) < 0.4
    assert 0.75 < errors.std() < 1.25


def test_the_clock_needs_a_long_packet_and_a_frequency(rng):
    short, long = (heard(waveform(legacy(mac_frame(SENDER), mbps)), rng) for mbps in (54, 6))
    for cuts, tuning in ((short, TUNING), (long, Tuning(20e6))):
        bursts = WIFI.measure(cuts, tuning)
        assert bursts.claimed[0] == SENDER
        assert np.isnan(by_name(WIFI, bursts)[CLOCK])


@pytest.mark.parametrize("follows", ["silence", "packets"])
def test_a_packet_that_breaks_off_has_no_clock_and_hides_no_other(rng, follows):
    opening = waveform(legacy(mac_frame(SENDER, 600, rng=rng))[:20])
    iq = np.tile(np.pad(opening, (0, 20_000 * (follows == "silence"))), 12)
    found = scan(WIFI, heard(iq, rng, 20)[0], TUNING)
    assert len(found) == 12 and found.length.max() <= 800
    assert np.isnan(by_name(WIFI, found)[CLOCK]).all()


def test_numba_is_not_loaded_without_a_frame_to_decode(rng, tmp_path):
    cut_short, unsigned = legacy(mac_frame(SENDER))[:8], legacy(mac_frame(SENDER, 14, "D400"))[:8]
    np.save(tmp_path / "cuts", np.vstack([heard(waveform(f), rng) for f in (cut_short, unsigned)]))
    code = (
        "import sys, numpy; from radioprint.signals import Tuning, wifi;"
        "found = wifi.WiFi(20e6, None).measure(numpy.load(sys.argv[1]), Tuning(20e6));"
        "assert found.usable.all() and 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "cuts.npy"], check=True)

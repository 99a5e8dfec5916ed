import numpy as np
import pytest
from wifi_reference import CHANNEL_HZ, heard, noise, packet, rayleigh, scan, shifted

from radioprint.signals import Tuning
from radioprint.signals.wifi import WiFi
from radioprint.signals.wifi.search import HEADLESS

WIFI = WiFi(20e6, CHANNEL_HZ)
TUNING = Tuning(20e6, CHANNEL_HZ)
LEAD = 40


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def on_air(packets, rng, snr_db=20):
    """The packets one after another, and where each one's lead-in starts."""
    pieces = [np.pad(each, (0, rng.integers(200))) for each in packets]
    starts = np.cumsum([0, *map(len, pieces[:-1])])
    return heard(np.concatenate(pieces), rng, snr_db)[0], starts


@pytest.mark.parametrize("rate_hz", [20e6, 21.9e6, 25e6, 61.44e6])
@pytest.mark.parametrize("high_throughput", [False, True])
def test_each_packet_is_found_once(rng, rate_hz, high_throughput):
    iq, starts = on_air([packet(rng, rate_hz, 5, high_throughput)[0] for _ in range(12)], rng)
    found = scan(WIFI, iq, Tuning(rate_hz, CHANNEL_HZ))
    assert found.usable.all()
    assert found.start == pytest.approx(starts + 2e-6 * rate_hz, abs=2)


@pytest.mark.parametrize(("spread_s", "snr_db"), [(50e-9, 6), (400e-9, 12), (400e-9, 35)])
def test_weak_packets_and_long_echoes(rng, spread_s, snr_db):
    sent = [rayleigh(packet(rng, high_throughput=True)[0], rng, spread_s) for _ in range(60)]
    iq, starts = on_air(sent, rng, snr_db)
    found = scan(WIFI, iq, TUNING)
    assert found.usable.all()
    assert found.start == pytest.approx(starts + LEAD + 8, abs=10)


def test_a_weak_packet_just_after_a_strong_one(rng):
    iq = np.concatenate([100 * packet(rng)[0][:-LEAD], packet(rng)[0]])
    assert scan(WIFI, heard(iq, rng, 20)[0], TUNING).start.tolist() == [LEAD, 520 + LEAD]


@pytest.mark.parametrize("early", [-30, -8, 0, 8, 30, 100, 200, 330])
def test_a_packet_at_the_edge_of_a_block(rng, early):
    start = WIFI.search(TUNING).block - early
    iq = np.pad(packet(rng)[0], (start - LEAD, 1000))
    assert scan(WIFI, heard(iq, rng, 20)[0], TUNING).start.tolist() == [start]


def test_a_packet_that_lost_its_short_field_is_reported_as_unusable(rng):
    whole, clipped, headless = (packet(rng)[0] for _ in range(3))
    clipped[: LEAD + 40] = headless[: LEAD + 170] = 0
    iq, _ = on_air([shifted(each, 30e3) for each in (whole, clipped, headless)], rng, 25)
    found = scan(WIFI, iq, TUNING)
    assert found.skipped.tolist() == [None, None, HEADLESS]
    assert found.features[:2, 0] == pytest.approx(30e3, abs=500)
    assert found.snr_db[:2] == pytest.approx(25, abs=1.5)


def test_packets_on_several_channels_of_a_wide_recording(rng):
    offsets_hz = np.array([0, 10e6, -5e6, 0, -10e6])
    ppm_hz = 1e-6 * (CHANNEL_HZ + offsets_hz)
    sent = [shifted(packet(rng, 40e6)[0], hz, 40e6) for hz in offsets_hz + 8 * ppm_hz]
    found = scan(WIFI, on_air(sent, rng, 30)[0], Tuning(40e6, CHANNEL_HZ))
    assert found.details["channel_hz"] == pytest.approx(CHANNEL_HZ + offsets_hz, abs=1)
    assert found.features[:, 0] == pytest.approx(8e-6 * CHANNEL_HZ, abs=200)


OTHER_SIGNALS = {
    "tone": lambda n, hiss: np.exp(2j * np.pi * n / 16),
    "weak tone": lambda n, hiss: np.exp(0.3j * n) + hiss,
    "two tones": lambda n, hiss: np.exp(0.3j * n) + np.exp(-1.1j * n) + 0.1 * hiss,
    "pulsed tones": lambda n, hiss: np.exp(0.1j * n * (n // 999)) * (n % 999 < 200) + 0.05 * hiss,
    "narrow noise": lambda n, hiss: np.convolve(hiss, np.ones(20), "same"),
    "chirp": lambda n, hiss: np.exp(1j * np.pi * (n % 4096) ** 2 / 4096) + 0.01 * hiss,
    "pulse trains": lambda n, hiss: (n % 16 == 0) * (n % 3000 < 400) + 0.03 * hiss,
    "constant": lambda n, hiss: np.ones(len(n)),
}


@pytest.mark.parametrize("name", OTHER_SIGNALS)
def test_other_signals_hold_no_packets(rng, name):
    n = np.arange(100_000)
    assert not len(scan(WIFI, OTHER_SIGNALS[name](n, noise(n.shape, rng)), TUNING))


def test_a_short_file_is_a_cut_only_if_it_holds_one_packet(rng):
    one = packet(rng)[0][LEAD:-LEAD]
    assert WIFI.is_cut(heard(one, rng)[0], TUNING)
    assert not WIFI.is_cut(heard(np.tile(one, 3), rng)[0], TUNING)
    assert not WIFI.is_cut(heard(0 * one, rng)[0], TUNING)

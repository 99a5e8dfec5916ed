import numpy as np
import pytest
from wifi_frames import legacy, mac_frame, waveform
from wifi_reference import CHANNEL_HZ, by_name, heard, noise, scan, shifted

from radioprint.signals import SWAPPED_IQ, Bursts, Tuning
from radioprint.signals.wifi import WiFi

CLEAN = WiFi(20e6, CHANNEL_HZ, receiver_dc_db=-24)
TUNING = Tuning(20e6, CHANNEL_HZ)
SENDER = "E8:DE:27:01:02:03"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def packets(rng, offset_hz, count=40, snr_db=22):
    """With 2% of leak."""
    iq = waveform(legacy(mac_frame(SENDER, 40), 24))
    return heard(shifted(iq + 0.02 * (iq != 0), offset_hz), rng, snr_db, count)


def leak_errors(bursts):
    """In stated standard deviations."""
    return (by_name(CLEAN, bursts)["leak_i_percent"] - 2) / bursts.variance["leak_i_percent"] ** 0.5


@pytest.mark.parametrize("dc", [0.04, 0.3j, -3, 300])
@pytest.mark.parametrize("offset_hz", [0, 3e3, 40e3])
def test_dc_that_many_cuts_share_moves_nothing(rng, offset_hz, dc):
    cuts = packets(rng, offset_hz, count=200)
    plain, moved = (CLEAN.measure(each, TUNING) for each in (cuts, cuts + np.complex64(dc)))
    assert set(moved.claimed) == {SENDER}
    change = np.abs(moved.features - plain.features)[:, :12].mean(axis=0)
    assert np.all(change < 0.6 * plain.features[:, :12].std(axis=0))


@pytest.mark.parametrize("dc", [0.3j, -3])
@pytest.mark.parametrize("offset_hz", [0, 3e3, 40e3])
def test_dc_on_a_lone_cut_leaves_the_leak_true_or_unmeasured(rng, offset_hz, dc):
    cuts = packets(rng, offset_hz, count=8) + np.complex64(dc)
    errors = leak_errors(Bursts.join([CLEAN.measure(cut[None], TUNING) for cut in cuts]))
    assert not np.any(np.abs(errors) > 3.5)
    assert offset_hz < 40e3 or np.isfinite(errors).all()


@pytest.mark.parametrize("dc", [0.015, 0.1])
def test_cuts_from_two_receivers_do_not_share_a_dc(rng, dc):
    cuts = packets(rng, 8e3, count=200) + np.repeat([dc, -1j * dc] * 2, 50)[:, None]
    errors = leak_errors(CLEAN.measure(cuts.astype(np.complex64), TUNING))
    assert np.sqrt(np.nanmean(errors**2)) < 1.5


def test_the_leak_of_cuts_in_phase_is_no_shared_dc(rng):
    cuts = packets(rng, 0, count=1, snr_db=99) + 0.05 * noise((100, 800), rng)
    found = by_name(CLEAN, CLEAN.measure(cuts.astype(np.complex64), TUNING))
    assert np.median(found["leak_i_percent"]) == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("dc", [0.04, -3, 300j])
@pytest.mark.parametrize("tuned_off_hz", [0, 1.25e6])
def test_dc_on_a_stream_moves_nothing(rng, dc, tuned_off_hz):
    cuts = packets(rng, -tuned_off_hz, count=10, snr_db=99)
    iq = heard(np.pad(cuts, [(0, 0), (500, 500)]).ravel(), rng, 22)[0]
    tuning = Tuning(20e6, CHANNEL_HZ + tuned_off_hz)
    plain, moved = (scan(CLEAN, each, tuning) for each in (iq, iq + dc))
    assert moved.claimed.tolist() == [SENDER] * 10
    assert by_name(CLEAN, moved)["leak_i_percent"].mean() == pytest.approx(2, abs=0.4)
    np.testing.assert_allclose(moved.features, plain.features, atol=0.1)


def test_dc_off_the_channel_of_a_cut(rng):
    cuts = packets(rng, -1e6) + np.complex64(5)
    bursts = CLEAN.measure(cuts, Tuning(20e6, CHANNEL_HZ + 1e6))
    assert set(bursts.claimed) == {SENDER}
    assert by_name(CLEAN, bursts)["leak_i_percent"].mean() == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("rail", [0.2, 0.8, 1.1])
def test_clipping_spoils_the_amplitudes_and_leaves_the_carrier(rng, rail):
    cuts = np.clip(packets(rng, 30e3).view(np.float32), -rail, rail).view(np.complex64)
    bursts = CLEAN.measure(cuts, TUNING)
    found = by_name(CLEAN, bursts[bursts.usable])
    assert np.isnan(found["compression_db"]).mean() > 0.9
    assert found["cfo_hz"].mean() == pytest.approx(30e3, abs=200 / rail)


def test_few_bits_are_not_clipping(rng):
    found = by_name(CLEAN, CLEAN.measure(np.round(5 * packets(rng, 30e3)), TUNING))
    assert np.isfinite(found["compression_db"]).mean() > 0.9


@pytest.mark.parametrize("length", [256, 400, None])
def test_swapped_i_and_q_are_recognised(rng, length):
    cuts = packets(rng, 30e3)[:, :length]
    assert set(CLEAN.measure(1j * cuts.conj(), TUNING).skipped) == {SWAPPED_IQ}
    assert set(scan(CLEAN, cuts.conj().ravel(), TUNING).skipped) == {SWAPPED_IQ}

import numpy as np
import pytest

from radioprint.recordings import read
from radioprint.signals import choose_front_end, read_bursts
from radioprint.signals.adsb import mode_s
from radioprint.simulate import Fleet
from radioprint.simulate.adsb import AdsbTransmitter
from radioprint.studies.incremental.messages import address_in, message, readdressed
from radioprint.studies.incremental.pseudo_noise import masked, pseudo_noise


def ideal(address, long=True):
    heading = mode_s.to_bits((0x8D if long else 0x5D) << 24 | address, 32)
    bits = mode_s.with_parity(np.concatenate([heading, np.ones(56 * long, np.uint8)]))
    return np.pad(np.repeat(mode_s.to_chips(bits), 4), (0, 64))[None].astype(np.complex64)


def test_an_ideal_message_leaves_no_pseudo_noise():
    planes = pseudo_noise(3 * ideal(0x4840D6), "cartesian")

    assert planes.shape == (1, 3, 32, 32)
    np.testing.assert_allclose(planes, 0, atol=1e-4)


def test_the_planes_are_the_envelope_error_and_the_difference_of_spectra():
    clean = ideal(0x4840D6)
    received = clean * np.exp(0.5j) * (1 + 0.05 * (-1) ** np.arange(1024))
    clean[:, :256] = received[:, :256] = 0
    difference = np.fft.fftshift(np.fft.fft(received[0]) - np.fft.fft(clean[0]))

    error, real, imaginary = pseudo_noise(received, "cartesian").reshape(3, 1024)
    _, magnitude, phase = pseudo_noise(received, "polar").reshape(3, 1024)

    np.testing.assert_allclose(error, np.abs(clean[0]) - np.abs(received[0]), atol=1e-5)
    np.testing.assert_allclose(real + 1j * imaginary, difference, atol=1e-3)
    np.testing.assert_allclose(magnitude * np.exp(1j * phase), difference, atol=1e-3)


def test_silence_gives_finite_planes():
    assert not pseudo_noise(np.zeros((1, 1024), np.complex64)).any()


@pytest.mark.parametrize("long", [True, False])
def test_only_the_full_mask_hides_the_address(long):
    first, second = ideal(0x4840D6, long), ideal(0xB7BF29, long)

    assert not np.array_equal(masked(first, "authors"), masked(second, "authors"))
    assert np.array_equal(masked(first, "full"), masked(second, "full"))
    assert masked(first, "full").any()


@pytest.mark.parametrize("rate_hz", [2.4e6, 8e6, 10e6])
def test_messages_begin_at_their_preamble_whatever_the_rate(rate_hz):
    fleet = Fleet(AdsbTransmitter(sample_rate_hz=rate_hz, snr_db=(30, 30)))
    cuts = fleet.bursts(0, 0, 10).samples[:]

    envelope = np.mean([np.abs(message(cut, rate_hz)) for cut in cuts], axis=0)

    chips = envelope[:64].reshape(16, 4).mean(axis=1)
    assert sorted(np.argsort(chips)[-4:]) == list(mode_s.PREAMBLE_PULSES)


def test_a_readdressed_frame_is_close_to_what_the_radio_would_have_sent():
    fleet = Fleet(AdsbTransmitter(snr_db=(30, 30)))
    own, posing = (fleet.bursts(0, 0, 10, posing_as=other).samples[:] for other in (0, 1))

    rewritten = np.array([readdressed(cut, 8e6, fleet.address(1)) for cut in own])

    assert np.linalg.norm(rewritten - posing) < 0.15 * np.linalg.norm(own - posing)


def test_real_frames_of_every_format_take_another_address(real_data):
    recordings = read(real_data / "adsb-modes1" / "modes1.bin", rate="2M", dtype="cu8")
    front_end = choose_front_end("adsb", recordings)
    found = next(read_bursts(recordings, front_end, with_samples=True))

    cuts = [readdressed(cut, 2e6, 0xABCDEF) for cut in found.origin.samples]

    done = np.array([cut is not None and address_in(cut, 2e6) == 0xABCDEF for cut in cuts])
    assert done.mean() > 0.7
    assert {4, 11, 17} <= set(found.details["df"][done].tolist())

"""Cut bursts as the paper's messages, and recorded messages under another address."""

import numpy as np

from radioprint.signals.adsb import mode_s
from radioprint.signals.adsb.decoder import Decoder, downlink_formats
from radioprint.signals.tuner import resample
from radioprint.studies.incremental.pseudo_noise import SAMPLE_RATE_HZ, SAMPLES

_SPELLED_FORMATS = (11, 17, 18)  # the others overlay the address on their parity
_KNOTS_PER_CHIP = 4
_PULSE_KNOTS = range(-4, 10)  # from one chip before a pulse until its tail has died


def opening(cut: np.ndarray) -> np.ndarray:
    """The first 1024 samples, filled up with silence."""
    return np.pad(cut[:SAMPLES], (0, max(SAMPLES - len(cut), 0)))


def message(cut: np.ndarray, rate_hz: float) -> np.ndarray:
    """1024 samples at 8 MS/s, from the preamble of the cut's frame on."""
    start = Decoder(rate_hz).best_in_rows(cut[None])["start"][0] * SAMPLE_RATE_HZ / rate_hz
    return opening(resample(cut, rate_hz, SAMPLE_RATE_HZ)[max(round(start), 0) :])


def address_in(cut: np.ndarray, rate_hz: float) -> int:
    """The address that a cut's frame states, or 0."""
    return int(Decoder(rate_hz).best_in_rows(cut[None])["address"][0])


def readdressed(cut: np.ndarray, rate_hz: float, address: int) -> np.ndarray | None:
    """The cut as its radio would have sent it under `address`; None if that does not decode.

    The pulse that this very frame shows is fitted, taken away where a bit changes and put into the
    other half of that bit. All else stays as recorded, noise included.
    """
    frames = Decoder(rate_hz).best_in_rows(cut[None])
    frame = frames[0]
    if not frame["address"]:
        return None
    bits = frame["bits"][: frame["count"]].astype(np.uint8)
    spelled = downlink_formats(frames)[0] in _SPELLED_FORMATS
    wanted = bits ^ _changed_bits(len(bits), int(frame["address"]) ^ address, spelled)
    time_chips = (np.arange(len(cut)) - frame["start"]) * mode_s.CHIP_RATE_HZ / rate_hz
    sent, resent = (_pulses(each, time_chips) * _carrier(cut)[:, None] for each in (bits, wanted))
    pulse = np.linalg.lstsq(sent, cut, rcond=1e-3)[0]
    changed = (cut + (resent - sent) @ pulse).astype(np.complex64)
    return changed if address_in(changed, rate_hz) == address else None


def _changed_bits(count: int, address_change: int, spelled: bool) -> np.ndarray:
    """The parity is linear, so the bits that change are themselves a frame."""
    change = np.zeros(count - mode_s.PARITY_BITS, np.uint8)
    if not spelled:
        return mode_s.with_parity(change, address_change)
    change[8:32] = mode_s.to_bits(address_change, 24)
    return mode_s.with_parity(change)


def _pulses(bits: np.ndarray, time_chips: np.ndarray) -> np.ndarray:
    """(samples, knots): what each knot of a piecewise linear pulse adds to the frame."""
    chips = np.pad(mode_s.to_chips(bits), 1)
    impulses = np.kron(chips, np.eye(_KNOTS_PER_CHIP)[0])
    knots = (time_chips[:, None] + 1) * _KNOTS_PER_CHIP - np.array(_PULSE_KNOTS)
    return np.interp(knots, np.arange(len(impulses)), impulses)


def _carrier(cut: np.ndarray) -> np.ndarray:
    """On-off keying leaves its carrier as the strongest line of the spectrum."""
    size = 32 << len(cut).bit_length()
    cycles = np.abs(np.fft.fft(cut, size)).argmax() / size
    return np.exp(2j * np.pi * cycles * np.arange(len(cut)))

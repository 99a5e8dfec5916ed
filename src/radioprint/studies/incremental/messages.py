"""Cut bursts as the paper's messages, and recorded messages under another address."""

import numpy as np

from radioprint.dsp import resample
from radioprint.signals.adsb import Decoder, mode_s
from radioprint.studies.incremental.pseudo_noise import SAMPLE_RATE_HZ, SAMPLES

_ADDRESS = slice(8, 32)
_KNOTS_PER_CHIP = 4
_PULSE_KNOTS = range(-4, 10)  # from one chip before a pulse until its tail has died


def opening(cut: np.ndarray) -> np.ndarray:
    """The first 1024 samples, filled up with silence."""
    return np.pad(cut[:SAMPLES], (0, max(SAMPLES - len(cut), 0)))


def message(cut: np.ndarray, rate_hz: float) -> np.ndarray:
    """1024 samples at 8 MS/s, from the preamble of the cut's frame on."""
    start = _frame(cut, rate_hz)[0] * SAMPLE_RATE_HZ / rate_hz
    return opening(resample(cut, rate_hz, SAMPLE_RATE_HZ)[max(round(start), 0) :])


def address_in(cut: np.ndarray, rate_hz: float) -> int:
    """The address in a cut's frame, taken on trust; 0 without a frame."""
    _, bits = _frame(cut, rate_hz)
    if not len(bits):
        return 0
    return _number(bits[_ADDRESS] if _spells_address(bits) else _overlay(bits))


def readdressed(cut: np.ndarray, rate_hz: float, address: int) -> np.ndarray | None:
    """The cut as its radio would have sent it under `address`; None if that does not decode.

    The pulse that this very frame shows is fitted, taken away where a bit changes and put into the
    other half of that bit. All else stays as recorded, noise included.
    """
    start, bits = _frame(cut, rate_hz)
    if not len(bits):
        return None
    wanted, carrier = _with_address(bits, address), _carrier(cut)[:, None]
    time_chips = (np.arange(len(cut)) - start) * mode_s.CHIP_RATE_HZ / rate_hz
    sent, resent = (_pulses(each, time_chips) * carrier for each in (bits, wanted))
    pulse = np.linalg.lstsq(sent, cut, rcond=1e-3)[0]
    changed = (cut + (resent - sent) @ pulse).astype(np.complex64)
    return changed if np.array_equal(_frame(changed, rate_hz)[1], wanted) else None


def _frame(cut: np.ndarray, rate_hz: float) -> tuple[float, np.ndarray]:
    """The sample at which the cut's best frame starts, and its bits."""
    frame = Decoder(rate_hz).best_in_rows(cut[None])[0]
    return frame["start"], frame["bits"][: frame["count"]].astype(np.uint8)


def _with_address(bits: np.ndarray, address: int) -> np.ndarray:
    content = bits[: -mode_s.PARITY_BITS].copy()
    if not _spells_address(bits):
        return mode_s.with_parity(content, address)
    content[_ADDRESS] = mode_s.to_bits(address, 24)
    return mode_s.with_parity(content, _number(_overlay(bits)))


def _spells_address(bits: np.ndarray) -> bool:
    """The other formats overlay the address on their parity."""
    return _number(bits[:5]) in (11, 17, 18)


def _overlay(bits: np.ndarray) -> np.ndarray:
    return (mode_s.with_parity(bits[: -mode_s.PARITY_BITS]) ^ bits)[-mode_s.PARITY_BITS :]


def _number(bits: np.ndarray) -> int:
    return int("".join(map(str, bits)), 2)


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

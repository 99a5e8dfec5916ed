"""The symbols that follow a preamble, and the SIGNAL field in the first of them."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from radioprint.signals.wifi.coding import HEADER, LEGACY, encoded, signal_bits
from radioprint.signals.wifi.waveform import IS_DATA, energy
from radioprint.table import Table

LEAST_REALNESS = 0.35
_LEAST_AGREEMENT = 0.85
"""Of the soft bits with the best field. Random BPSK reaches about 0.6."""
_LOW_BITS = 6
"""Of the length: as many as the code remembers."""
_HEAD = 2 * (5 + _LOW_BITS)
"""The code bits that the higher bits of the length cannot reach."""
_RATES = np.array(list(LEGACY))


@dataclass(frozen=True, eq=False)
class Openings(Table):
    """Bursts whose first symbol is BPSK, as every real packet's is."""

    rows: np.ndarray
    """Among the preambles."""
    tones: np.ndarray
    """(bursts, symbols, subcarriers): `response` times what was sent, at unit power."""
    phase: np.ndarray
    """(bursts, symbols): what was taken out of `tones`."""
    decided: np.ndarray
    """How many symbols are BPSK or QPSK, and clear of noise."""
    response: np.ndarray
    misfit: np.ndarray

    def matched(self) -> np.ndarray:
        """The data tones, each turned back by its channel and weighed by its strength."""
        return np.compress(IS_DATA, self.tones * self.response.conj()[:, None], axis=2)


def realness(tones: np.ndarray) -> np.ndarray:
    """1 for clean BPSK, -1 for BPSK on the Q axis, and near 0 for all else."""
    return np.vecdot(tones.conj(), tones).real / (energy(tones) + np.float32(1e-20))


def deinterleaved(soft: np.ndarray) -> np.ndarray:
    """The 48 tones of a signal field's symbols, in the order of the code."""
    return soft.take(np.argsort(HEADER.slots[:, 0]), axis=-1)


def signal_fields(matched: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest rate and length in each row's symbol; a length of 0 where none fits.

    Every valid field is tried, in two parts. That needs no compiled decoder, so that input
    without a frame in it never loads one.
    """
    soft = deinterleaved(matched.real)
    heads, tails = _field_parts()
    head = (soft[:, :_HEAD] @ heads).reshape(len(soft), len(_RATES), -1)
    tail = (soft[:, _HEAD:] @ tails).reshape(len(soft), 2, -1, 1 << _LOW_BITS)
    parity = np.bitwise_count(_RATES) & 1
    scores = (head + tail.max(axis=2)[:, parity]).reshape(len(soft), -1)
    rate, low = np.divmod(scores.argmax(axis=1), 1 << _LOW_BITS)
    high = tail[np.arange(len(soft)), parity[rate], :, low].argmax(axis=1)
    fits = scores.max(axis=1) > _LEAST_AGREEMENT * np.abs(soft).sum(axis=1)
    return _RATES[rate], (high << _LOW_BITS | low) * fits


@cache
def _field_parts() -> tuple[np.ndarray, np.ndarray]:
    """The code's signs: ahead by rate and low bits, behind by the rate's parity and length."""

    def signs(rates: np.ndarray, lengths: int) -> np.ndarray:
        code = encoded(signal_bits(rates[:, None], np.arange(lengths)))
        return 2 * code.reshape(len(rates) * lengths, -1).T.astype(np.float32) - 1

    heads, tails = signs(_RATES, 1 << _LOW_BITS), signs(np.arange(2), 1 << 12)
    return np.ascontiguousarray(heads[:_HEAD]), np.ascontiguousarray(tails[_HEAD:])

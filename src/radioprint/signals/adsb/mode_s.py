"""The layout of a Mode S reply (ICAO Annex 10, volume IV). Bits count from 0, first sent first."""

import numpy as np

CARRIER_HZ = 1090e6
CHIP_RATE_HZ = 2e6
CHIP_NS = 500.0
PREAMBLE_CHIPS = 16
PREAMBLE_PULSES = (0, 2, 7, 9)
SHORT_BITS = 56
LONG_BITS = 112
PARITY_BITS = 24
SHORT_CHIPS = PREAMBLE_CHIPS + 2 * SHORT_BITS
LONG_CHIPS = PREAMBLE_CHIPS + 2 * LONG_BITS

_GENERATOR = 0x1FFF409


def _bit_syndromes() -> np.ndarray:
    remainders = [1]
    while len(remainders) < LONG_BITS:
        doubled = remainders[-1] << 1
        remainders.append(doubled ^ _GENERATOR if doubled >> PARITY_BITS else doubled)
    return np.array(remainders[::-1], np.int32)


BIT_SYNDROMES = _bit_syndromes()
"""What each bit of a long frame adds to the CRC-24 syndrome; a short frame takes the last 56."""


def to_bits(value: int | np.ndarray, count: int) -> np.ndarray:
    """Spell integers along a new last axis, highest bit first."""
    return (np.asarray(value)[..., None] >> np.arange(count)[::-1] & 1).astype(np.uint8)


def with_parity(message: np.ndarray, overlay: int = 0) -> np.ndarray:
    """Append the parity to bits (..., 32 or 88), so that the frame's syndrome is `overlay`."""
    terms = message * BIT_SYNDROMES[-message.shape[-1] - PARITY_BITS : -PARITY_BITS]
    parity = np.bitwise_xor.reduce(terms, axis=-1) ^ overlay
    return np.concatenate([message, to_bits(parity, PARITY_BITS)], axis=-1)


def to_chips(bits: np.ndarray) -> np.ndarray:
    """The on-off chips of a long frame's span, preamble included. bits: (..., 56 or 112)."""
    chips = np.zeros((*bits.shape[:-1], LONG_CHIPS), np.uint8)
    chips[..., PREAMBLE_PULSES] = 1
    data = chips[..., PREAMBLE_CHIPS : PREAMBLE_CHIPS + 2 * bits.shape[-1]]
    data[..., 0::2], data[..., 1::2] = bits, 1 - bits
    return chips

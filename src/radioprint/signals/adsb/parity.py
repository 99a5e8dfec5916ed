"""Whom a frame is from, and how far its parity proves it."""

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.signals.adsb.mode_s import BIT_SYNDROMES, LONG_BITS, SHORT_BITS

UNVERIFIED, AMBIGUOUS, REPAIRED, FAMILIAR, CLEAN = range(5)
"""The parity fails; holds for an address heard before, and but for one bit for another too; holds
after one bit's repair; holds for an address heard before; or is 0."""
PARITY_NAMES = np.array(["unverified", "ambiguous", "repaired", "familiar", "clean"], dtype=object)
NOBODY = 0
"""The address of a frame that does not prove who sent it. No aircraft has it."""

_FORMAT_BITS = 5
_ADDRESS_IN_CLEAR = (11, 17, 18)
_ADDRESS_IN_PARITY = (0, 4, 5, 16, 20, 21)
_INTERROGATOR_CODES = 128
_ROSTER_SIZE = 1024
_MEMORY_S = 60
_ADDRESS, _HEARD = range(2)


def new_roster() -> np.ndarray:
    """Room for the addresses last heard in clean frames, with the second at which each was."""
    return np.zeros((2, _ROSTER_SIZE), np.int32)


@compiled
def remember(roster: np.ndarray, address: int, second: int) -> None:
    """Note a clean frame. A new address takes the place of the longest silent."""
    place = 0
    for other in range(roster.shape[1]):
        if roster[_ADDRESS, other] == address or roster[_ADDRESS, other] == 0:
            place = other
            break
        if roster[_HEARD, other] < roster[_HEARD, place]:
            place = other
    roster[_ADDRESS, place], roster[_HEARD, place] = address, second


@compiled
def _is_familiar(roster: np.ndarray, address: int, second: int) -> bool:
    for place in range(roster.shape[1]):
        if roster[_ADDRESS, place] == 0:
            break
        if roster[_ADDRESS, place] == address:
            return roster[_HEARD, place] >= second - _MEMORY_S
    return False


@compiled
def _has_neighbour(roster: np.ndarray, address: int, second: int, terms: np.ndarray) -> bool:
    """Whether one wrong bit, whose syndrome is among `terms`, turns a familiar address into it."""
    for place in range(roster.shape[1]):
        if roster[_ADDRESS, place] == 0:
            break
        apart, matches = np.int32(roster[_ADDRESS, place] ^ address), 0
        for index in range(len(terms)):
            matches += terms[index] == apart
        if matches and roster[_HEARD, place] >= second - _MEMORY_S:
            return True
    return False


@compiled
def _field(bits: np.ndarray, first: int, stop: int) -> int:
    value = 0
    for index in range(first, stop):
        value = 2 * value + bits[index]
    return value


@compiled
def stated_length(bits: np.ndarray) -> int:
    """The bits that a frame's downlink format calls for; 0 for a format that names no sender."""
    downlink_format = _field(bits, 0, _FORMAT_BITS)
    if downlink_format not in _ADDRESS_IN_PARITY and downlink_format not in _ADDRESS_IN_CLEAR:
        return 0
    return LONG_BITS if downlink_format >= 16 else SHORT_BITS


@compiled
def _own_address(bits: np.ndarray) -> int:
    """The address in clear, unless it is not the sender's ICAO address.

    Only control field 0 of DF18 carries that. The others are anonymous, or come from a ground
    station (TIS-B, ADS-R), whatever their IMF bit says of the aircraft that they describe.
    """
    is_foreign = _field(bits, 0, _FORMAT_BITS) == 18 and _field(bits, _FORMAT_BITS, 8) != 0
    return NOBODY if is_foreign else _field(bits, 8, 32)


@compiled
def check(bits: np.ndarray, roster: np.ndarray, second: int) -> tuple[int, int]:
    """Give the parity's verdict on a frame, and its sender. May repair one bit in place.

    Only a clean frame proves an address by itself. Any other counts if the roster has heard its
    address in the minute before `second`.
    """
    count, downlink_format = len(bits), _field(bits, 0, _FORMAT_BITS)
    if count != stated_length(bits):
        return UNVERIFIED, NOBODY
    terms = BIT_SYNDROMES[LONG_BITS - count :]
    syndrome = 0
    for index in range(count):
        syndrome ^= terms[index] * bits[index]

    if downlink_format in _ADDRESS_IN_PARITY:
        if not _is_familiar(roster, syndrome, second):
            return UNVERIFIED, NOBODY
        return AMBIGUOUS if _has_neighbour(roster, syndrome, second, terms) else FAMILIAR, syndrome
    address = _field(bits, 8, 32)
    if syndrome == 0:
        return (CLEAN if address else UNVERIFIED), _own_address(bits)
    if downlink_format == 11 and syndrome < _INTERROGATOR_CODES:
        is_familiar = _is_familiar(roster, address, second)
        return (FAMILIAR, address) if is_familiar else (UNVERIFIED, NOBODY)
    for index in range(_FORMAT_BITS, count):
        if terms[index] == syndrome:
            bits[index] ^= 1
            if _is_familiar(roster, _field(bits, 8, 32), second):
                return REPAIRED, _own_address(bits)
            bits[index] ^= 1
    return UNVERIFIED, NOBODY

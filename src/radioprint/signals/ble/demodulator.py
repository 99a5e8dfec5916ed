"""Finding the access address in one channel at two samples a bit, and reading the bits behind."""

import math
from functools import cache

import numpy as np

from radioprint.dsp import phasor
from radioprint.dsp.compiled import compiled, read_only
from radioprint.signals.ble.gfsk import POINTS, USUAL_INDEX, phase_cycles
from radioprint.signals.ble.link_layer import FEWEST_BITS, LONGEST_BITS, SYNC

PACKET = np.dtype(
    [
        ("start", np.int64),  # the sample nearest to the start of the preamble
        ("turn", np.float64),  # of the carrier, roughly, in radians a sample
        ("count", np.int64),  # of the bits that were there to read, within the packet or past it
        ("bits", np.uint8, LONGEST_BITS),
    ],
    align=True,
)

_SKIPPED_BITS = 4
"""Of the preamble, which a cut or a slow amplifier may have lost."""
_LEAST_MATCH = 0.55
"""Noise matches by 0.17, and a flawless packet by 0.85."""
_MEMORY = np.float32(0.8)
"""What is kept of the carrier's phase from bit to bit: little enough for any modulation index."""
_SPAN = 4096


def find_packets(iq: np.ndarray) -> np.ndarray:
    """A `PACKET` for each exact access address with the bits of the shortest packet behind it."""
    return _find(read_only(iq), *_templates())


@cache
def _templates() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The turn within each bit of the sync; and a bit's samples and turn, by its neighbours."""
    sync_turns = np.diff(phase_cycles(SYNC[None], np.arange(len(SYNC) + 1))[0] * USUAL_INDEX)
    triples = np.arange(8)[:, None] >> np.arange(3)[::-1] & 1
    cycles = phase_cycles(triples, 1 + np.arange(POINTS + 1) / POINTS) * USUAL_INDEX
    waves = phasor(cycles - cycles[:, :1])
    return phasor(sync_turns[_SKIPPED_BITS:-1]), waves[:, :-1].conj(), waves[:, -1].copy()


@compiled
def _find(iq: np.ndarray, sync: np.ndarray, waves: np.ndarray, turns: np.ndarray) -> np.ndarray:
    packets, found = np.zeros(len(iq) // (POINTS * len(sync)) + 1, PACKET), 0
    match = _sync_match(iq, sync)
    for peak in range(1, len(match) - 1):
        if match[peak] < _LEAST_MATCH**2 or not match[peak - 1] < match[peak] >= match[peak + 1]:
            continue
        packet = packets[found]
        packet.start = peak - POINTS * _SKIPPED_BITS
        packet.count = min((len(iq) - packet.start) // POINTS, LONGEST_BITS)
        is_repeat = found > 0 and packet.start < packets[found - 1].start + POINTS * len(sync)
        if is_repeat or packet.count < FEWEST_BITS:
            continue
        total = 0j
        for bit in range(len(sync)):
            place = peak + POINTS * bit
            total += iq[place + POINTS] * (iq[place] * sync[bit]).conjugate()
        packet.turn = math.atan2(total.imag, total.real) / POINTS
        bits = packet.bits[_SKIPPED_BITS : packet.count]
        _read_bits(_on_time(iq, match, peak, POINTS * len(bits)), packet.turn, waves, turns, bits)
        wrong = 0
        for bit in range(len(SYNC)):
            wrong += bit >= 8 and packet.bits[bit] != SYNC[bit]
            packet.bits[bit] = SYNC[bit]
        found += wrong == 0
    return packets[:found]


@compiled
def _sync_match(iq: np.ndarray, sync: np.ndarray) -> np.ndarray:
    """For each sample, the square of how well the turns from there on follow those of the sync.

    A carrier offset only rotates the sum. One beyond 250 kHz looks like a mirror image: no match.
    """
    reach = POINTS * len(sync)
    match = np.zeros(max(len(iq) - reach, 0), np.float32)
    mean, scale = 0.0, 0.0
    for bit in range(len(sync)):
        mean, scale = mean + sync[bit].imag / len(sync), scale + abs(sync[bit].imag)
    real, imag = np.empty(_SPAN + reach, np.float32), np.empty(_SPAN + reach, np.float32)
    for first in range(0, len(match), _SPAN):
        count = min(_SPAN, len(match) - first)
        now, later = iq[first:], iq[first + POINTS :]
        for n in range(count + reach - POINTS):
            turn = np.complex128(later[n] * now[n].conjugate())
            size = 1 / math.sqrt(turn.real**2 + turn.imag**2 + 1e-200)
            real[n], imag[n] = turn.real * size, turn.imag * size
        across, along = np.zeros(count, np.float32), np.zeros(count, np.float32)
        for bit in range(len(sync)):
            weight = np.float32((sync[bit].imag - mean) / scale)
            real_there, imag_there = real[POINTS * bit :], imag[POINTS * bit :]
            for n in range(count):
                across[n] += weight * real_there[n]
                along[n] += weight * imag_there[n]
        here = match[first:]
        for n in range(count):
            here[n] = (across[n] * across[n] + along[n] * along[n]) * (along[n] > 0)
    return match


@compiled
def _on_time(iq: np.ndarray, match: np.ndarray, peak: int, count: int) -> np.ndarray:
    """The samples from where the match truly peaks, which may be a quarter of a bit off `peak`."""
    before, after = match[peak] - match[peak - 1], match[peak] - match[peak + 1]
    late, samples = (before - after) / (before + after) / 2, np.empty(count, np.complex64)
    for n in range(count):
        neighbour = iq[min(peak + n + (1 if late > 0 else -1), len(iq) - 1)]
        samples[n] = iq[peak + n] + abs(late) * (neighbour - iq[peak + n])
    return samples


@compiled
def _read_bits(
    iq: np.ndarray, turn: float, waves: np.ndarray, turns: np.ndarray, bits: np.ndarray
) -> None:
    """The Viterbi algorithm over pairs of bits, in which each path follows the carrier's phase."""
    score, carrier = np.zeros((2, 4)), np.zeros((2, 4), np.complex128)
    came_from = np.empty((len(bits), 4), np.uint8)
    step, spun = complex(math.cos(turn), -math.sin(turn)), 1 + 0j
    for bit in range(len(bits)):
        early, late = iq[POINTS * bit] * spun, iq[POINTS * bit + 1] * spun * step
        spun *= step * step
        old, new = bit & 1, 1 - (bit & 1)
        for triple in range(8):  # the bit before, this one and the next
            before, state = triple >> 1, triple & 3
            known = carrier[old, before]
            joined = known + early * waves[triple, 0] + late * waves[triple, 1]
            gain = math.sqrt(joined.real**2 + joined.imag**2)
            total = score[old, before] + gain - math.sqrt(known.real**2 + known.imag**2)
            if triple < 4 or total > score[new, state]:
                score[new, state], came_from[bit, state] = total, before
                carrier[new, state] = joined * turns[triple] * _MEMORY
    state, last = 0, score[len(bits) & 1]
    for other in range(4):
        state = other if last[other] > last[state] else state
    for bit in range(len(bits) - 1, -1, -1):
        bits[bit], state = state >> 1, came_from[bit, state]

"""Noticing preambles anywhere in a wide recording.

Multiplied by an endless falling chirp, a window one symbol long turns LoRa on any channel into
two tones a bandwidth apart: the sweep before its wrap and after it. Only in a preamble do the
tones stay put from window to window. So a look at every fifth symbol misses none, and the symbols
between are looked at only where it shows a tone.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, log

import numpy as np

from radioprint.dsp import fast_length, phasor
from radioprint.signals.lora.chirp import Chirp, centred, pick
from radioprint.signals.lora.tape import Tape

_STRIDE = 5
"""Six upchirps hold five whole windows, wherever they begin."""
_KEEN_STRIDE = 2
"""More looks find a preamble about 1 dB weaker."""
_FIRST_MARGIN = 5.5
"""A first look must beat the highest bin of noise by this, which one window in twenty does."""
_THRESHOLD = 6.5
"""How far the two tones together must stand over the noise in the symbols on either side."""
_LASTING = 0.3
"""And what share of the first look's strength they must keep."""
_LEAST_WINDOWS = 4
_PLAIN = 30
"""A preamble of this strength misses no window, so all five are asked of it."""
_NOISE_BINS = 32
"""The level is that of a block of so many bins together with its louder neighbour."""
_SLIPPING_SF = 10
"""From here up, an error of the clock moves the tones from window to window."""
_SAME_TONE_BINS = 3
_SAMPLES_IN_CACHE = 1 << 17


@dataclass
class Sighting:
    """A tone that lasted. Positions count samples from the start of the source."""

    chirp: Chirp
    frequency_hz: float
    """Somewhere within the packet's channel."""
    strength: float
    first: int
    stop: int


class Detector:
    """Watches one source for preambles of one spreading factor, upright or inverted."""

    def __init__(self, chirp: Chirp, rate_hz: float, keen: bool) -> None:
        self.symbol = chirp.symbol_samples(rate_hz)
        self._sightings: list[Sighting] = []
        self._chirps = [Chirp(chirp.sf, chirp.bandwidth_hz, each) for each in (False, True)]
        self._stride, self._looked = _KEEN_STRIDE if keen else _STRIDE, 0
        self._size = 2 * _NOISE_BINS * fast_length(ceil(int(self.symbol) / (2 * _NOISE_BINS)))
        self._bin_hz = rate_hz / self._size
        self._apart = round(chirp.bandwidth_hz / self._bin_hz)
        self._slips = np.array([-1, 0, 1] if chirp.sf >= _SLIPPING_SF else [0])
        self._references = _references(chirp, rate_hz, self._size)

    def look(self, tape: Tape) -> None:
        """Look at the windows that are new, and far enough from the end to be followed up."""
        due = ceil((tape.stop / self.symbol - _STRIDE) / self._stride)
        if due <= self._looked:
            return
        looks = np.arange(self._looked, due) * self._stride
        self._looked = due
        batch = 2 * max(_SAMPLES_IN_CACHE // self._size // 4, 1)
        found = [self._tones(tape, looks[at : at + batch]) for at in range(0, len(looks), batch)]
        look, inverted, lower, peak, strength = map(np.concatenate, zip(*found, strict=True))
        earliest, latest = self._extents(tape, look, inverted, lower, strength)
        for each in np.flatnonzero(latest - earliest + 1 >= _LEAST_WINDOWS + (strength > _PLAIN)):
            first, stop = int(earliest[each] * self.symbol), int((latest[each] + 1) * self.symbol)
            chirp, frequency_hz = self._chirps[inverted[each]], peak[each] * self._bin_hz
            self._note(Sighting(chirp, frequency_hz, strength[each], first, stop))

    def take(self, stop: float) -> dict[Chirp, list[Sighting]]:
        """Hand over the sightings that had ended by sample `stop`."""
        taken = defaultdict(list)
        for each in self._sightings:
            if each.stop <= stop:
                taken[each.chirp].append(each)
        self._sightings = [each for each in self._sightings if each.stop > stop]
        return taken

    def _tones(self, tape: Tape, looks: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each pair's window, direction, lower bin, stronger bin and strength."""
        tones = self._over_noise(self._windows(tape, looks)[:, None] * self._references)
        pairs = self._paired(tones).reshape(len(looks), 2, -1, _NOISE_BINS)
        loud = np.flatnonzero(pairs > log(self._size) + _FIRST_MARGIN) // _NOISE_BINS
        row, inverted, block = np.unravel_index(np.unique(loud), pairs.shape[:3])
        lower = block * _NOISE_BINS + pairs[row, inverted, block].argmax(axis=1)
        upper = (lower + self._apart) % self._size
        peak = np.where(tones[row, inverted, upper] > tones[row, inverted, lower], upper, lower)
        strength = pairs[row, inverted, block, lower % _NOISE_BINS]
        return looks[row], inverted, lower, centred(peak, self._size), strength

    def _extents(
        self,
        tape: Tape,
        look: np.ndarray,
        inverted: np.ndarray,
        lower: np.ndarray,
        strength: np.ndarray,
    ) -> np.ndarray:
        """The first and the last window in which each pair goes on, as far as the next look."""
        ends, bins = np.stack([look, look]), np.stack([lower, lower])
        side, pair = np.nonzero(np.ones(ends.shape))
        least = np.maximum(_LASTING * strength, _THRESHOLD)
        for _ in range(_STRIDE - 1):
            if not len(pair):
                break
            further = ends[side, pair] + 2 * side - 1
            wanted, row = np.unique(2 * further + inverted[pair], return_inverse=True)
            windows = self._windows(tape, wanted // 2) * self._references[wanted % 2]
            near = (bins[side, pair, None] + self._slips) % self._size
            pairs = self._paired(self._over_noise(windows))[row[:, None], near]
            bins[side, pair] = pick(near, pairs.argmax(axis=1))
            loud = pairs.max(axis=1) > least[pair]
            side, pair = side[loud], pair[loud]
            ends[side, pair] = further[loud]
        return ends

    def _windows(self, tape: Tape, numbers: np.ndarray) -> np.ndarray:
        windows = tape.cuts((numbers * self.symbol).astype(int), self._size)
        windows -= windows.sum(axis=1, keepdims=True) / self._size
        return windows

    @staticmethod
    def _over_noise(dechirped: np.ndarray) -> np.ndarray:
        """Power over the level nearby, so that filters, spurs and other signals raise no alarm."""
        power = np.abs(np.fft.fft(dechirped, norm="forward", out=dechirped))
        blocks = np.square(power, out=power).reshape(*power.shape[:-1], -1, _NOISE_BINS)
        level = blocks @ np.full(_NOISE_BINS, 1 / _NOISE_BINS, np.float32)
        level = np.concatenate([level[..., -1:], level, level[..., :1]], axis=-1)
        level = (np.maximum(level[..., :-2], level[..., 2:]) + level[..., 1:-1]) / 2
        blocks *= 1 / (level[..., None] + np.float32(1e-36))
        return power

    def _paired(self, tones: np.ndarray) -> np.ndarray:
        if self._apart == self._size:  # at one sample a chip the two tones are one
            return tones * np.float32(1.4)
        pairs = np.concatenate([tones[..., self._apart :], tones[..., : self._apart]], axis=-1)
        return np.add(pairs, tones, out=pairs)

    def _note(self, new: Sighting) -> None:
        for old in reversed(self._sightings):
            if new.first - old.stop > 4 * _STRIDE * self.symbol:
                break
            apart_hz = abs(old.frequency_hz - new.frequency_hz)
            gap_hz = min(apart_hz, abs(apart_hz - new.chirp.bandwidth_hz))
            same = old.chirp == new.chirp and gap_hz <= _SAME_TONE_BINS * self._bin_hz
            if same and new.first - old.stop < 2.5 * self.symbol:
                if new.strength > old.strength:
                    old.frequency_hz, old.strength = new.frequency_hz, new.strength
                old.first, old.stop = min(old.first, new.first), max(old.stop, new.stop)
                return
        self._sightings.append(new)


@lru_cache(32)
def _references(chirp: Chirp, rate_hz: float, size: int) -> np.ndarray:
    """A falling and a rising chirp of one symbol, padded to `size`."""
    samples, symbol = np.arange(size), chirp.symbol_samples(rate_hz)
    chips = (samples - symbol / 2) * chirp.bandwidth_hz / rate_hz
    falling = phasor(-(chips**2) / (2 * chirp.chips)) * (samples < int(symbol))
    return np.stack([falling, falling.conj()])

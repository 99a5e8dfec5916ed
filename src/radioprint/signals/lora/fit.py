"""Measuring eight symbols of each burst, once there is a lock on them."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from radioprint.signals.lora.baseband import Band, Baseband
from radioprint.signals.lora.chirp import Chirp, centred
from radioprint.signals.lora.lock import SYMBOLS, Lock, Sweeps
from radioprint.signals.lora.match import match_of
from radioprint.signals.lora.preamble import LEAST_PACKET_SYMBOLS, find_preambles
from radioprint.signals.lora.shape import PROFILE_POINTS, measure_shape
from radioprint.signals.pipeline.screening import clipped_share
from radioprint.table import Table

_HARMFUL_CLIPPING = 0.02
_BAND_SHOWS = 0.25
"""The SNR from which the spectrum alone tells a packet's band."""


@dataclass(frozen=True, eq=False)
class Fits(Table):
    """One row a burst; `explained` is 0 where no LoRa was found."""

    explained: np.ndarray
    """The share of the channel's power that the ideal waveform accounts for."""
    clean: np.ndarray
    """Whether no other lock could fit much better."""
    sf: np.ndarray
    start: np.ndarray
    """The chip at which the first whole symbol of those measured begins."""
    end: np.ndarray
    """And the one at which the last ends: the packet's last, once it has been followed."""
    origin: np.ndarray
    """The chip at which the first would begin, by the mean timing of all."""
    slope: np.ndarray
    """The chips by which each begins later than its length would have it."""
    symbols: np.ndarray
    """How many were measured."""
    carrier_hz: np.ndarray
    """Relative to the receiver's tuning."""
    doubt_hz: np.ndarray
    """The carrier is known only up to a multiple of this, unless it is 0."""
    power: np.ndarray
    snr: np.ndarray
    """Within the signal's bandwidth."""
    stray: np.ndarray
    """The power of an unexplained narrow line, relative to the signal's."""
    image: np.ndarray
    leak: np.ndarray
    """NaN where it cannot be told from the receiver's DC."""
    profile: np.ndarray
    clock_ppm: np.ndarray
    """How fast the symbols come. NaN, as is its variance, unless a packet was followed."""
    clock_variance: np.ndarray
    sender: np.ndarray
    """An `Identity`, or None."""
    swapped: np.ndarray
    """Whether the frame shows that I and Q are swapped."""
    clipped: np.ndarray

    @classmethod
    def none(cls, count: int) -> Self:
        """Rows that hold nothing yet."""
        columns = {column.name: np.zeros(count) for column in fields(cls)}
        columns |= {name: np.zeros(count, int) for name in ("sf", "symbols")}
        columns |= {name: np.zeros(count, np.complex64) for name in ("image", "leak")}
        columns |= {name: np.zeros(count, bool) for name in ("clean", "swapped", "clipped")}
        columns |= {name: np.full(count, np.nan) for name in ("clock_ppm", "clock_variance")}
        columns["sender"] = np.full(count, None)
        columns["profile"] = np.zeros((count, PROFILE_POINTS), np.complex64)
        return cls(**columns)

    @property
    def found(self) -> np.ndarray:
        """Which rows hold LoRa."""
        return self.explained > 0

    @property
    def merit(self) -> np.ndarray:
        """How well each row is explained, for choosing between fits."""
        return self.explained * self.symbols

    def put(self, rows: np.ndarray, others: "Fits") -> None:
        """Write `others` over `rows`."""
        for column in fields(self):
            getattr(self, column.name)[rows] = getattr(others, column.name)

    def improve(self, rows: np.ndarray, others: "Fits") -> None:
        """Take over those of `others`, which are fits of `rows`, that explain more."""
        if (better := others.merit > self.merit[rows]).any():
            self.put(rows[better], others[better])


def are_clipped(cuts: np.ndarray) -> list[bool]:
    """Which rows sit on the converter's rails often enough to bend the sweeps."""
    return [clipped_share(cut) > _HARMFUL_CLIPPING for cut in cuts]


def fit_preambles(baseband: Baseband, chirp: Chirp) -> Fits:
    """Fit the rows that hold a preamble and downchirps. `baseband` faces `chirp`."""
    if baseband.length > LEAST_PACKET_SYMBOLS * chirp.chips:
        preambles = find_preambles(baseband, chirp.chips)
        if preambles.found.any():
            lock = Sweeps(baseband, preambles.lock).refined()
            return fit_lock(baseband, chirp, Sweeps(baseband, lock).refined(), preambles.found)
    return Fits.none(len(baseband))


def retune_weak(fits: Fits, cuts: np.ndarray, band: Band, chirp: Chirp) -> bool:
    """Fit weak preambles again, and say whether there were any.

    Noise can hide where their band lies, and chirps half a band away fit half of each sweep.
    """
    rows = np.flatnonzero(fits.found & (fits.snr < _BAND_SHOWS) & band.oversampled)
    carrier_hz = fits.carrier_hz[rows]
    for move in (0, -0.5, 0.5) if len(rows) else ():
        centre_hz = centred(carrier_hz + move * band.bandwidth_hz, band.rate_hz)
        fits.improve(rows, fit_preambles(band.around(cuts[rows], centre_hz).facing(chirp), chirp))
    return len(rows) > 0


def fit_lock(baseband: Baseband, chirp: Chirp, lock: Lock, plausible: np.ndarray) -> Fits:
    """Measure the `plausible` rows on which the lock proves to be one on LoRa."""
    sweeps = Sweeps(baseband, lock)
    match = match_of(sweeps)
    explained = match.share * (plausible & match.is_lora)
    if not explained.any():
        return Fits.none(len(baseband))
    shape = measure_shape(sweeps, -baseband.centre_hz / chirp.bin_hz)
    mirrored = np.conj if chirp.inverted else np.asarray
    origins = lock.starts - chirp.chips * np.arange(SYMBOLS)
    return replace(
        Fits.none(len(baseband)),
        explained=explained,
        clean=match.is_best,
        sf=np.full(len(baseband), chirp.sf),
        start=lock.starts[np.arange(len(baseband)), sweeps.present.argmax(axis=1)],
        end=lock.starts[:, -1] + chirp.chips,
        origin=origins.mean(axis=1),
        slope=origins[:, 1] - origins[:, 0],
        symbols=sweeps.present.sum(axis=1),
        carrier_hz=chirp.sign * (baseband.centre_hz + shape.offset * chirp.bin_hz),
        power=match.power * baseband.scale**2,
        snr=baseband.noise_bandwidth / shape.noise,
        stray=shape.stray,
        image=mirrored(shape.image),
        leak=mirrored(shape.leak),
        profile=mirrored(shape.profile),
    )

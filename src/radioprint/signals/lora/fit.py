"""Locking on each burst in whichever way suits it, and measuring it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from radioprint.signals.lora.baseband import Baseband
from radioprint.signals.lora.blind import find_symbols, lock_on_symbols, rising_edge, settle
from radioprint.signals.lora.chirp import Chirp
from radioprint.signals.lora.lock import Lock, Sweeps
from radioprint.signals.lora.match import LEAST_SYMBOLS, match_of
from radioprint.signals.lora.preamble import LEAST_PACKET_SYMBOLS, find_preambles
from radioprint.signals.lora.shape import PROFILE_POINTS, measure_shape

_TRIAL_MIDDLES = (0.0, -0.1, 0.1)
"""Where a signal sampled once a chip may lie, in bandwidths, which interpolation must know."""


@dataclass
class Fits:
    """One row a burst; all zeros where no LoRa was found."""

    explained: np.ndarray
    """The share of the channel's power that the ideal waveform accounts for."""
    clean: np.ndarray
    """Whether no other lock could fit much better."""
    sf: np.ndarray
    start: np.ndarray
    """The chip at which the first whole symbol of those measured begins."""
    end: np.ndarray
    """And the one at which the last ends."""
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
    profile: np.ndarray

    @classmethod
    def none(cls, count: int) -> Self:
        """Rows that hold nothing yet."""
        columns = {column.name: np.zeros(count) for column in fields(cls)}
        columns |= {name: np.zeros(count, int) for name in ("sf", "symbols")}
        columns |= {name: np.zeros(count, np.complex64) for name in ("image", "leak")}
        columns["clean"] = np.zeros(count, bool)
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

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Stack any number of tables."""
        parts = [cls.none(0), *parts]
        return cls(
            *(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls))
        )

    def improve(self, rows: np.ndarray, others: "Fits") -> None:
        """Take over those of `others`, which are fits of `rows`, that explain more."""
        better = others.merit > self.merit[rows]
        for column in fields(self):
            getattr(self, column.name)[rows[better]] = getattr(others, column.name)[better]


def fit_any(baseband: Baseband, chirps: Sequence[Chirp], usual_hz: float) -> Fits:
    """Fit each row with the first of `chirps` that it holds.

    `usual_hz` is the likeliest carrier, counted from the baseband's centre.
    """
    fits = Fits.none(len(baseband))
    for chirp in chirps:
        rows = np.flatnonzero(~fits.found)
        if len(rows) and baseband.length >= LEAST_SYMBOLS * chirp.chips:
            fits.improve(rows, _fit_cuts(baseband[rows].facing(chirp), chirp, usual_hz))
    return fits


def fit_packets(baseband: Baseband, chirp: Chirp) -> Fits:
    """Fit the rows that hold a preamble and downchirps. `baseband` faces `chirp`."""
    if baseband.length > LEAST_PACKET_SYMBOLS * chirp.chips:
        preambles = find_preambles(baseband, chirp.chips)
        if preambles.found.any():
            lock = Sweeps(baseband, preambles.lock).refined()
            return _fit(baseband, chirp, Sweeps(baseband, lock).refined(), preambles.found)
    return Fits.none(len(baseband))


def _fit_cuts(baseband: Baseband, chirp: Chirp, usual_hz: float) -> Fits:
    """Try the cheap and certain ways to lock first, and search only the rows that are left."""
    fits = fit_packets(baseband, chirp)
    rows = np.flatnonzero(~fits.found)
    middles = _TRIAL_MIDDLES[:1] if baseband.oversampled else _TRIAL_MIDDLES
    for middle in (None, *middles):
        if len(rows):
            fits.improve(rows, _fit_symbols(baseband[rows], chirp, usual_hz, middle))
            rows = rows[~fits.clean[rows]]
    return fits


def _fit_symbols(baseband: Baseband, chirp: Chirp, usual_hz: float, middle: float | None) -> Fits:
    """Search for symbols about the band's `middle`, or with None start where the power rises."""
    edge = rising_edge(baseband, chirp.chips)
    if middle is None:
        rough = lock_on_symbols(baseband, edge, chirp.chips)
    else:
        fine = baseband.interpolated(middle)
        rough = lock_on_symbols(fine, find_symbols(fine, edge, chirp.chips), chirp.chips)
    lock, doubt = settle(baseband, rough, edge, chirp.sign * usual_hz / chirp.bin_hz)
    fits = _fit(baseband, chirp, lock, np.ones(len(baseband), bool))
    wraps_drowned = fits.snr < 1
    fits.doubt_hz = np.maximum(doubt, wraps_drowned) * chirp.bin_hz * fits.found
    return fits


def _fit(baseband: Baseband, chirp: Chirp, lock: Lock, plausible: np.ndarray) -> Fits:
    sweeps = Sweeps(baseband, lock)
    match = match_of(sweeps)
    explained = match.share * (plausible & match.is_lora)
    if not explained.any():
        return Fits.none(len(baseband))
    shape = measure_shape(sweeps, -baseband.centre_hz / chirp.bin_hz)
    mirrored = np.conj if chirp.inverted else np.asarray
    return Fits(
        explained=explained,
        clean=match.is_best,
        sf=np.full(len(baseband), chirp.sf),
        start=lock.starts[np.arange(len(baseband)), sweeps.present.argmax(axis=1)],
        end=lock.starts[:, -1] + chirp.chips,
        symbols=sweeps.present.sum(axis=1),
        carrier_hz=chirp.sign * (baseband.centre_hz + shape.offset * chirp.bin_hz),
        doubt_hz=np.zeros(len(baseband)),
        power=match.power * baseband.scale**2,
        snr=baseband.noise_bandwidth / shape.noise,
        stray=shape.stray,
        image=mirrored(shape.image),
        leak=mirrored(shape.leak),
        profile=mirrored(shape.profile),
    )

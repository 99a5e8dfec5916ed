"""Locking on each pre-cut burst in whichever way suits it."""

from collections.abc import Sequence

import numpy as np

from radioprint.signals.lora.baseband import Band, Baseband
from radioprint.signals.lora.blind import find_symbols, lock_on_symbols, rising_edge, settle
from radioprint.signals.lora.chirp import USUAL_FACTORS, Chirp
from radioprint.signals.lora.finishing import finish
from radioprint.signals.lora.fit import Fits, are_clipped, fit_lock, fit_preambles, retune_weak
from radioprint.signals.lora.following import Packets, follow
from radioprint.signals.lora.match import LEAST_SYMBOLS
from radioprint.signals.lora.packets import Found, PacketFinder
from radioprint.signals.lora.preamble import LEAST_PACKET_SYMBOLS

FILLING = 0.75
"""The share of a cut that its own packet takes up, at the least."""
_ROOM_FOR_TWO = 2.5
"""Samples a chip."""
_TRIAL_MIDDLES = (0.0, -0.1, 0.1)
"""Where a signal sampled once a chip may lie, in bandwidths, which interpolation must know."""


def fit_cuts(cuts: np.ndarray, band: Band, chirps: Sequence[Chirp], usual_hz: float) -> Fits:
    """Fit each row with the first of `chirps` that it holds.

    `usual_hz` is the likeliest carrier, counted from the channel.
    """
    fits = Fits.none(len(cuts))
    if cuts.shape[1] < LEAST_SYMBOLS * min(each.symbol_samples(band.rate_hz) for each in chirps):
        return fits
    baseband = band.strongest(cuts)
    for chirp in chirps:
        rows = np.flatnonzero(~fits.found)
        if len(rows) and baseband.length >= LEAST_SYMBOLS * chirp.chips:
            facing = baseband[rows].facing(chirp)
            fits.improve(
                rows,
                _fit_packets(facing, cuts if len(rows) == len(cuts) else cuts[rows], band, chirp),
            )
            # The shortest symbols are too like other signals to be taken on their own.
            if chirp.sf in (*USUAL_FACTORS, chirps[0].sf):
                left = np.flatnonzero(~fits.found[rows])
                fits.improve(rows[left], _fit_fragments(facing[left], chirp, usual_hz))
    fits.clipped[:] = are_clipped(cuts)
    return fits


def prefer_whole(fits: Fits, cuts: np.ndarray, band: Band, sf: int) -> None:
    """Search the rows that their fit does not fill, for a packet that fills them better.

    A cut from a wide recording may hold part of a louder packet on another channel.
    """
    chips = cuts.shape[1] / band.samples_a_chip
    if band.samples_a_chip < _ROOM_FOR_TWO or chips < 2 * LEAST_PACKET_SYMBOLS * 2**sf:
        return
    symbol = 2**fits.sf
    claim = _claim_to_cut((fits.end - fits.start) * np.isfinite(fits.clock_ppm), fits, chips)
    for row in np.flatnonzero(claim < 2 * chips - 1.5 * symbol):
        if packets := list(PacketFinder(band, sf).through(cuts[row])):
            found = Found.join(packets)
            claims = _claim_to_cut(
                (found.stop - found.start) / band.samples_a_chip, found.fit, chips
            )
            if claims.max() > claim[row] + symbol[row] / 2:
                fits.put(np.array([row]), found.fit[np.array([claims.argmax()])])


def _claim_to_cut(span: np.ndarray, fits: Fits, chips: float) -> np.ndarray:
    """The chips that each packet takes up, and all once more if it fills the cut and is whole."""
    return span + chips * (fits.sender.astype(bool) & (span > FILLING * chips))


def _fit_packets(baseband: Baseband, cuts: np.ndarray, band: Band, chirp: Chirp) -> Fits:
    """Fit the rows that hold a preamble and downchirps, and read on to the end of each."""
    fits = fit_preambles(baseband, chirp)
    if retune_weak(fits, cuts, band, chirp):
        baseband = band.around(cuts, fits.carrier_hz).facing(chirp)
    if len(rows := np.flatnonzero(fits.found)):
        packets, whole = Packets.begun(fits[rows], chirp), baseband[rows]
        until = np.full(len(rows), baseband.length + chirp.chips / 8)
        follow(packets, chirp, lambda some, *_: (whole[some], np.zeros(len(some))), until)
        fits.put(rows, finish(packets, chirp))
    return fits


def _fit_fragments(baseband: Baseband, chirp: Chirp, usual_hz: float) -> Fits:
    """Try the cheap way to lock first, and search only the rows that are left."""
    fits, rows = Fits.none(len(baseband)), np.arange(len(baseband))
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
    fits = fit_lock(baseband, chirp, lock, np.ones(len(baseband), bool))
    wraps_drowned = fits.snr < 1
    fits.doubt_hz[:] = np.maximum(doubt, wraps_drowned) * chirp.bin_hz * fits.found
    return fits

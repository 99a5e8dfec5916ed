"""Following packets from their preambles to their last symbols.

Each symbol gives a timing, which follows the symbol clock, and a phase, which follows the carrier.
A line through each predicts the next symbols, and in the end the two lines are the measurement.
Times count symbols from the first of the measured upchirps.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from radioprint.dsp import least_squares, phasor
from radioprint.signals.lora.baseband import Baseband
from radioprint.signals.lora.chirp import DELIMITER_SYMBOLS, SYNC_SYMBOLS, Chirp, centred, pick
from radioprint.signals.lora.coding import read_header, with_data_rate
from radioprint.signals.lora.demodulation import coupling, demodulate, lateness_variance
from radioprint.signals.lora.fit import Fits
from radioprint.signals.lora.lock import SYMBOLS
from radioprint.signals.lora.preamble import CLOCK_ERROR, trusted_slope
from radioprint.table import Table

DATA = SYMBOLS + SYNC_SYMBOLS
"""The place of the first symbol after the downchirps, which themselves are passed over."""
PLACES = DATA + 864
"""Room for 255 bytes at SF5 and the strongest coding."""
TIMES = np.arange(PLACES + 1) + DELIMITER_SYMBOLS * (np.arange(PLACES + 1) >= DATA)
"""When the symbol in each place begins."""

_FIRST_STEP = DATA + 10
_LONGEST_HEADER = 16
_LONGEST_STEP_S = 0.25
_DRIFT_HZ_A_SECOND = 100
"""A crystal's, while the amplifier beside it warms."""
_SLIP_VARIANCE = 0.03
"""Of the slope of a preamble's timing, if its peaks stood no higher than the noise."""
_PRESENT = 0.55
"""Of the preamble's amplitude."""
_UNMISSABLE_PEAK = 200
_PREAMBLE_RUN = 4
_OUTLIER = 4.5
_MEDIAN_SQUARE = 0.455
"""Of a standard normal value."""

Hearing = Callable[[np.ndarray, np.ndarray, int], tuple[Baseband, np.ndarray]]
"""Given rows, a first chip for each and a length: a baseband that holds those chips and faces
the chirp, and the chip at which each of its rows begins."""


@dataclass(frozen=True, eq=False)
class Packets(Table):
    """Packets of one chirp, and what has been read of each. `follow` changes them in place."""

    fit: Fits
    """Of the preamble."""
    header: np.ndarray
    count: np.ndarray
    """The places that have been read."""
    limit: np.ndarray
    """Those that there are, or `PLACES` until that is known."""
    timing_line: np.ndarray
    """(rows, 2): how late the symbols come, in chips, at time 0 and more for each symbol."""
    carrier_line: np.ndarray
    """(rows, 2): the carrier likewise, in bins from the preamble's."""
    slope_variance: np.ndarray
    """Of `timing_line`."""
    bins: np.ndarray
    """(rows, PLACES), as are the next two."""
    gains: np.ndarray
    """Relative to the preamble's amplitude and carrier, at the middle of each symbol."""
    timings: np.ndarray
    """How late each symbol seems on the preamble's carrier."""

    @classmethod
    def begun(cls, fit: Fits, chirp: Chirp) -> Self:
        """Packets of which only the preamble is known."""
        rows = len(fit)
        slope = trusted_slope(fit.slope, _SLIP_VARIANCE / (fit.snr * chirp.chips), chirp.chips)
        return cls(
            fit=fit,
            header=np.full(rows, None),
            count=np.zeros(rows, int),
            limit=np.full(rows, PLACES),
            timing_line=np.stack([-slope * (SYMBOLS - 1) / 2, slope], axis=1),
            carrier_line=np.zeros((rows, 2)),
            slope_variance=np.full(rows, np.inf),
            bins=np.zeros((rows, PLACES), np.int16),
            gains=np.zeros((rows, PLACES), np.complex64),
            timings=np.zeros((rows, PLACES), np.float32),
        )

    @property
    def ended(self) -> np.ndarray:
        """Which have been read to their end."""
        return self.count >= self.limit

    @property
    def upchirps(self) -> np.ndarray:
        """How many of the preamble's places were read as upchirps."""
        return (self.present()[:, :SYMBOLS] & (self.bins[:, :SYMBOLS] == 0)).sum(axis=1)

    def data(self, row: int, chips: int) -> np.ndarray:
        """The values of the symbols after the downchirps."""
        return (self.bins[row, DATA : self.count[row]].astype(int) - 1) % chips

    def chip_at(self, times: np.ndarray, chips: int) -> np.ndarray:
        """Where the symbols of (rows, n) `times` begin."""
        return self.fit.origin[:, None] + chips * times + _along(self.timing_line, times)

    def places_until(self, chip: np.ndarray, chips: int) -> np.ndarray:
        """How many places of each end before its `chip`."""
        first, second = self.chip_at(np.arange(2), chips).T
        return np.searchsorted(TIMES[:-1] + 1, (chip - first) / (second - first), "right")

    def present(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Which places hold a symbol of the packet, as far as any row has been read."""
        width = max(self.count[rows].max(), DATA + 1)
        within = np.arange(width) < self.limit[rows, None]
        return within & (np.abs(self.gains[rows, :width]) > _PRESENT)


def follow(packets: Packets, chirp: Chirp, hear: Hearing, until: np.ndarray) -> None:
    """Read on as far as each packet's chip `until`, in steps that its lines can be trusted for."""
    longest = max(int(_LONGEST_STEP_S * chirp.bin_hz), SYMBOLS)
    while True:
        arrived = np.minimum(packets.places_until(until, chirp.chips), packets.limit)
        step = np.minimum(np.maximum(2 * packets.count, _FIRST_STEP), longest)
        stop = np.minimum(packets.count + step, arrived)
        rows = np.flatnonzero(stop > packets.count)
        if not len(rows):
            return
        _read(packets, rows, stop[rows], chirp, hear)
        for row in rows.tolist():
            _read_length(packets, row, chirp)
        unstated = rows[~packets.header[rows].astype(bool)]
        end_by_silence(packets, unstated[packets.count[unstated] > DATA], chirp.chips)
        fit_lines(packets, rows, chirp)


def end_by_silence(packets: Packets, rows: np.ndarray, chips: int) -> None:
    """End packets where symbols stop, or where the next preamble passes for more of them."""
    if not len(rows):
        return
    present = packets.present(rows)[:, DATA:]
    read = DATA + np.arange(present.shape[1]) < packets.count[rows, None]
    gap = read & ~present
    weak = packets.fit.snr[rows] * chips < _UNMISSABLE_PEAK  # and so may miss one symbol
    gap[weak] &= np.pad(gap[weak, 1:], [(0, 0), (0, 1)])
    bins = packets.bins[rows, DATA : DATA + present.shape[1]]
    alike = read[:, 1:] & (np.abs(centred(np.diff(bins), chips)) <= 1)
    alike = np.pad(alike, [(0, 0), (0, _PREAMBLE_RUN)])
    gap |= np.all([alike[:, at:][:, : gap.shape[1]] for at in range(_PREAMBLE_RUN)], axis=0)
    packets.limit[rows] = np.where(gap.any(axis=1), DATA + gap.argmax(axis=1), packets.limit[rows])


def fit_lines(packets: Packets, rows: np.ndarray, chirp: Chirp) -> None:
    """Fit both lines to all that has been read."""
    present, noise = packets.present(rows), 1 / packets.fit.snr[rows]
    times = TIMES[: present.shape[1]]
    gains, steady = carrier_gains(packets, rows, chirp.chips)
    turns = np.angle(gains[:, 1:] * gains[:, :-1].conj()) / (2 * np.pi)
    between = times[1:] - 0.5
    expected = _along(packets.carrier_line[rows], between)
    packets.carrier_line[rows], _ = robust_line(
        between,
        expected + centred(turns - expected, 1),
        steady[:, 1:] & steady[:, :-1],
        noise / (4 * np.pi**2 * chirp.chips),
        _DRIFT_HZ_A_SECOND / chirp.bin_hz**2,
    )
    carrier = _along(packets.carrier_line[rows], times)
    pull = carrier * coupling(packets.bins[rows, : len(times)], chirp.chips)
    packets.timing_line[rows], packets.slope_variance[rows] = robust_line(
        times,
        packets.timings[rows, : len(times)] + pull,
        present & (present.cumsum(axis=1) > 1),  # the first symbol holds the amplifier's ramp
        noise * lateness_variance(chirp),
        10 * CLOCK_ERROR * chirp.chips,
    )


def carrier_gains(
    packets: Packets, rows: np.ndarray | slice, chips: int
) -> tuple[np.ndarray, np.ndarray]:
    """Gains whose phase is the carrier's alone, and the places where that holds.

    Real radios begin each data symbol a chip sooner, and a bin lower, than the textbook does. The
    sweep is the same, but its phase is not, so whichever way is the steadier is taken.
    """
    steady = packets.present(rows)
    steady[:, SYMBOLS:DATA] = False
    textbook = packets.gains[rows, : steady.shape[1]] * steady
    both = np.stack([textbook, textbook * phasor(-packets.bins[rows, : steady.shape[1]] / chips)])
    turns = both[..., 1:] * both[..., :-1].conj()
    steadiness = (turns[..., 1:] * turns[..., :-1].conj()).real.sum(axis=2)
    return both[steadiness.argmax(axis=0), np.arange(len(steady))], steady


def robust_line(
    times: np.ndarray,
    values: np.ndarray,
    used: np.ndarray,
    least: np.ndarray,
    slope_size: float,
    *others: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A line through each row's `used` values but for outliers, and the variance of its slope.

    `least` is the variance that noise alone gives a value, and `slope_size` a likely slope.
    `others` are further terms to fit.
    """
    terms = np.stack([np.ones(len(times)), times, *others])
    ridge = np.outer(least, np.arange(len(terms)) == 1) / slope_size**2
    errors = np.square(values - least_squares(terms, values, used, ridge) @ terms)
    median = pick(np.sort(np.where(used, errors, np.inf)), used.sum(axis=1) // 2)
    typical = np.maximum(median / _MEDIAN_SQUARE, least)
    kept = used & (errors < _OUTLIER**2 * typical[:, None])
    line, count = least_squares(terms, values, kept, ridge), kept.sum(axis=1)
    scatter = (np.square(values - line @ terms) * kept).sum(axis=1) / np.maximum(count - 2, 1)
    lever = kept @ times**2 - (kept @ times) ** 2 / np.maximum(count, 1)
    return line[:, :2], np.maximum(scatter, least) / np.maximum(lever, 1e-9)


def _along(lines: np.ndarray, times: np.ndarray) -> np.ndarray:
    return lines[:, :1] + lines[:, 1:] * times


def _read(
    packets: Packets, rows: np.ndarray, stop: np.ndarray, chirp: Chirp, hear: Hearing
) -> None:
    """Demodulate each row's next places, up to `stop`."""
    chips, first = chirp.chips, packets.count[rows]
    places = np.minimum(first[:, None] + np.arange((stop - first).max()), stop[:, None] - 1)
    times = TIMES[places]
    offset = _along(packets.carrier_line[rows], times[:, [0, -1]]).mean(axis=1)
    expected = _along(packets.timing_line[rows], times)
    starts = packets.fit.origin[rows, None] + chips * times + expected
    baseband, origin = hear(rows, starts[:, 0], int((starts[:, -1] - starts[:, 0]).max()) + chips)
    preamble = chirp.sign * packets.fit.carrier_hz[rows] / chirp.bin_hz
    within = preamble - baseband.centre_hz / chirp.bin_hz + offset
    symbols = demodulate(baseband, chirp, starts - origin[:, None], within, places >= SYMBOLS)
    middles = (starts - origin[:, None]) / chips + 0.5
    cycles = offset[:, None] * middles - (preamble * origin / chips)[:, None]
    where = rows[:, None], places
    pull = offset[:, None] * coupling(symbols.bins, chips)
    packets.bins[where], packets.timings[where] = symbols.bins, expected - symbols.lateness - pull
    packets.gains[where] = symbols.gains * phasor(cycles) / np.sqrt(packets.fit.power[rows, None])
    packets.count[rows] = stop


def _read_length(packets: Packets, row: int, chirp: Chirp) -> None:
    data, header = packets.data(row, chirp.chips), packets.header[row]
    if header := header or read_header(data[:_LONGEST_HEADER], chirp.sf):
        packets.header[row] = header = with_data_rate(header, data, 1 / chirp.bin_hz)
        packets.limit[row] = min(DATA + header.symbols, PLACES)

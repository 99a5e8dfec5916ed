"""Finding the packets of a continuous source, and seeing each through to its end."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from radioprint.signals.lora.baseband import RINGING_CHIPS, Band, Baseband
from radioprint.signals.lora.chirp import SPREADING_FACTORS, Chirp
from radioprint.signals.lora.detector import Detector, Sighting
from radioprint.signals.lora.finishing import finish
from radioprint.signals.lora.fit import Fits, are_clipped, fit_preambles, retune_weak
from radioprint.signals.lora.following import Packets, follow
from radioprint.signals.lora.tape import Tape
from radioprint.table import Table

_BLOCK_S = 0.05
_BUSY_WAIT_S = 0.5
"""Packets cost far less together than one by one, so on busy air they wait up to this long."""
_BUSY_PACKETS = 4
"""In a second."""
_CUT_BEFORE, _CUT_AFTER = 10, 7
"""The symbols that are measured round the end of a sighting."""
_LEAST_UPCHIRPS = 5
"""Data that happen to repeat can pass for a preamble, until its symbols are read one by one."""
_GHOST_POWER = 0.03
"""A packet so much weaker than another that starts with it is the receiver's image of it."""


@dataclass(frozen=True, eq=False)
class Found(Table):
    """Measured packets. Positions count samples from the start of the source."""

    start: np.ndarray
    stop: np.ndarray
    fit: Fits


@dataclass(frozen=True, eq=False)
class _Open(Table):
    start: np.ndarray
    anchor: np.ndarray
    """The sample from which a packet's chips are counted."""
    packets: Packets


class PacketFinder:
    """Finds the packets of one source, on any channel and at any spreading factor."""

    def __init__(self, band: Band, usual_sf: int) -> None:
        self.block = int(_BLOCK_S * band.rate_hz)
        self._rate_hz, self._wait = band.rate_hz, int(_BUSY_WAIT_S * band.rate_hz)
        chirps = [Chirp(sf, band.chip_rate_hz) for sf in SPREADING_FACTORS]
        longest_cut = (_CUT_BEFORE + _CUT_AFTER + 1) * chirps[-1].symbol_samples(band.rate_hz)
        self._tape = Tape(int(longest_cut) + self._wait + self.block)
        self._lanes = [_Lane(self._tape, band, each, each.sf == usual_sf) for each in chirps]
        self._worked = 0
        self._latest_ends = deque([-np.inf] * _BUSY_PACKETS, _BUSY_PACKETS)

    def advance(self, iq: np.ndarray, last: bool) -> list[Found]:
        """Take the source's next `block`, and return packets that have ended."""
        self._tape.append(iq)
        waited = self._tape.stop - self._worked >= self._wait
        if not last and not waited and self._is_busy():
            return []
        self._worked = self._tape.stop
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            lanes = (pool.map if waited else map)(partial(_Lane.advance, last=last), self._lanes)
            ended = [found for lane in lanes for found in lane]
        self._latest_ends.extend(self._tape.stop for found in ended for _ in range(len(found)))
        return ended

    def through(self, iq: np.ndarray) -> Iterator[Found]:
        """`advance` through a source that is all at hand."""
        for first in range(0, len(iq), self.block):
            yield from self.advance(iq[first : first + self.block], first + self.block >= len(iq))

    def _is_busy(self) -> bool:
        crowded = sum(lane.packets for lane in self._lanes) > 1
        return crowded or self._tape.stop - self._latest_ends[0] < self._rate_hz


class _Lane:
    """The packets of one spreading factor. Lanes share only the tape, so they can run at once."""

    def __init__(self, tape: Tape, band: Band, chirp: Chirp, keen: bool) -> None:
        self._tape, self._band, self._chips = tape, band, chirp.chips
        self._detector = Detector(chirp, band.rate_hz, keen)
        self._open: dict[Chirp, _Open] = {}

    @property
    def packets(self) -> int:
        """How many are on the air."""
        return sum(map(len, self._open.values()))

    def advance(self, last: bool) -> list[Found]:
        """Work through what is new on the tape."""
        self._detector.look(self._tape)
        ripe_by = np.inf if last else self._tape.stop - _CUT_AFTER * self._detector.symbol
        for chirp, sightings in self._detector.take(ripe_by).items():
            if new := self._locked(chirp, sightings):
                self._open[chirp] = _Open.join([self._open.get(chirp, new[:0]), new])
        if self.packets > 1:
            self._drop_ghosts()
        return [found for chirp in list(self._open) if (found := self._follow(chirp, last))]

    def _locked(self, chirp: Chirp, sightings: list[Sighting]) -> _Open | None:
        symbol = chirp.symbol_samples(self._band.rate_hz)
        first, stop = np.array([(each.first, each.stop) for each in sightings]).T
        anchor = stop - int(_CUT_BEFORE * symbol)
        cuts = self._tape.cuts(anchor, int((_CUT_BEFORE + _CUT_AFTER) * symbol))
        baseband = self._band.strongest(cuts, np.array([each.frequency_hz for each in sightings]))
        fit = fit_preambles(baseband.facing(chirp), chirp)
        retune_weak(fit, cuts, self._band, chirp)
        if not (rows := fit.found).any():
            return None
        fit.clipped[:] = are_clipped(cuts[:, : int(_CUT_BEFORE * symbol)])
        start = anchor + fit.start * self._band.samples_a_chip
        earlier = np.rint((start - first) / symbol)
        start -= symbol * earlier * (earlier > 1)  # a long preamble; one window more may be noise
        return _Open(start[rows].clip(0), anchor[rows], Packets.begun(fit[rows], chirp))

    def _drop_ghosts(self) -> None:
        """Drop the receiver's images of packets, and the poorer of two sightings of one."""
        chirps, tables = zip(*self._open.items(), strict=True)
        fit = Fits.join([each.packets.fit for each in tables])
        anchor = np.concatenate([each.anchor for each in tables])
        apart = np.subtract.outer(anchor, anchor) / self._band.samples_a_chip
        together = np.abs(apart + np.subtract.outer(fit.origin, fit.origin)) <= 2 * self._chips
        apart_hz = np.abs(np.subtract.outer(fit.carrier_hz, fit.carrier_hz))
        rank = fit.merit.argsort().argsort()
        faint = fit.power[:, None] < _GHOST_POWER * fit.power
        poorer = (apart_hz < self._band.bandwidth_hz / 2) & (rank[:, None] < rank) & ~faint.T
        real = ~(together & (faint | poorer)).any(axis=1)
        for chirp, table in zip(chirps, tables, strict=True):
            kept, real = real[: len(table)], real[len(table) :]
            self._keep(chirp, table, kept)

    def _follow(self, chirp: Chirp, last: bool) -> Found | None:
        table, step = self._open[chirp], self._band.samples_a_chip
        until = (self._tape.stop - table.anchor) / step
        until += chirp.chips / 8 if last else -RINGING_CHIPS
        follow(table.packets, chirp, partial(self._hear, chirp, table), until)
        ended = table.packets.ended | last
        if not ended.any():
            return None
        self._keep(chirp, table, ~ended)
        table = table[ended]
        fit = finish(table.packets, chirp)
        stop = np.minimum(table.anchor + fit.end * step, self._tape.stop)
        found = Found(np.rint(table.start).astype(int), np.rint(stop).astype(int), fit)
        return found[table.packets.upchirps >= _LEAST_UPCHIRPS]

    def _hear(
        self, chirp: Chirp, table: _Open, rows: np.ndarray, first: np.ndarray, chips: int
    ) -> tuple[Baseband, np.ndarray]:
        step = self._band.samples_a_chip
        sample = np.floor((first - RINGING_CHIPS) * step).astype(int)
        cuts = self._tape.cuts(table.anchor[rows] + sample, int((chips + 2 * RINGING_CHIPS) * step))
        baseband = self._band.around(cuts, table.packets.fit.carrier_hz[rows])
        return baseband.facing(chirp), sample / step

    def _keep(self, chirp: Chirp, table: _Open, kept: np.ndarray) -> None:
        if not kept.any():
            del self._open[chirp]
        elif not kept.all():
            self._open[chirp] = table[kept]

"""Following packets through a continuous source, from preamble to last symbol."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radioprint.signals.lora.baseband import Baseband
from radioprint.signals.lora.channels import Channels
from radioprint.signals.lora.chirp import DELIMITER_SYMBOLS, SYNC_SYMBOLS, Chirp
from radioprint.signals.lora.detector import Detector, Sighting
from radioprint.signals.lora.fit import Fits, fit_packets

LONGEST_PACKET_SYMBOLS = 620
"""255 bytes at SF7 and the strongest coding, with room for a long preamble."""
_CUT_BEFORE, _CUT_AFTER = 10, 7
"""The symbols that are measured round the end of a sighting."""
_UNMISSABLE_PEAK = 200
_GHOST_POWER = 0.03
"""A packet so much weaker than another that starts with it is the receiver's image of it."""


@dataclass(eq=False)
class Packet:
    """A measured packet. Positions count samples from the start of the source."""

    fit: Fits
    detector: Detector
    start: float
    data_start: float
    stop: float
    """The end of the last symbol seen so far."""
    ended: bool = False

    @property
    def carrier_hz(self) -> float:
        """Relative to the receiver's tuning."""
        return self.fit.carrier_hz[0]

    @property
    def power(self) -> float:
        """Relative to full scale."""
        return self.fit.power[0]

    @property
    def settled(self) -> bool:
        """Whether it has ended, and no preamble that is yet to be measured lies within it."""
        latest = self.stop + self.detector.symbol
        return self.ended and not any(
            self.start < each.first and each.stop < latest for each in self.detector.sightings
        )

    def supplants(self, other: "Packet") -> bool:
        """Whether `other` is the receiver's image of this packet, or a poorer sighting of it."""
        same_sf = self.detector.chirp.sf == other.detector.chirp.sf
        if not same_sf or abs(self.data_start - other.data_start) > 2 * self.detector.symbol:
            return False
        poorer = self.shares_channel(other) and self.fit.merit[0] >= other.fit.merit[0]
        return poorer or other.power < _GHOST_POWER * self.power

    def shares_channel(self, other: "Packet") -> bool:
        """Whether the two carriers are within half a bandwidth."""
        return abs(self.carrier_hz - other.carrier_hz) < self.detector.chirp.bandwidth_hz / 2

    def follow(self, iq: np.ndarray, origin: int) -> None:
        """Extend the packet over the symbols that have arrived. A weak one may miss one."""
        symbol = self.detector.symbol
        starts = np.arange(self.stop - origin, len(iq) - int(symbol) + 1, symbol).astype(int)
        if self.ended or not len(starts):
            return
        held = self.detector.holds_symbols(iq, starts, self.carrier_hz, self.power)
        strong = self.fit.snr[0] * self.detector.chirp.chips > _UNMISSABLE_PEAK
        gaps = np.flatnonzero(~held if strong else ~held[:-1] & ~held[1:])
        self.stop += symbol * (gaps[0] if len(gaps) else len(held) - (not held[-1]))
        self.ended = len(gaps) > 0 or self.stop - self.start > LONGEST_PACKET_SYMBOLS * symbol


class PacketFinder:
    """Finds the packets of one source, on any channel. The first of `chirps` gets most care."""

    def __init__(self, chirps: Sequence[Chirp], rate_hz: float, channels: Channels) -> None:
        self._rate_hz, self._channels = rate_hz, channels
        self._detectors = [
            Detector(each, rate_hz, 1 if each == chirps[0] else 2) for each in chirps
        ]
        self._open: list[Packet] = []
        longest_symbol = max(detector.symbol for detector in self._detectors)
        self.memory = int((_CUT_BEFORE + _CUT_AFTER + 1) * longest_symbol)
        """The samples that each call of `advance` must repeat from earlier ones."""

    def advance(self, iq: np.ndarray, origin: int, last: bool) -> list[Packet]:
        """Take the source from sample `origin` to the newest; return the packets that ended."""
        arrived = origin + len(iq)
        for detector in self._detectors:
            detector.look(iq, origin)
            ripe_by = np.inf if last else arrived - _CUT_AFTER * detector.symbol
            sightings = detector.sightings
            detector.sightings = [each for each in sightings if each.stop > ripe_by]
            for sighting in sightings:
                if sighting.stop <= ripe_by and (
                    packet := self._measure(detector, sighting, iq, origin)
                ):
                    self._admit(packet)
        for packet in self._open:
            packet.follow(iq, origin)
        self._part_neighbours()
        ended = [packet for packet in self._open if packet.settled or last]
        self._open = [packet for packet in self._open if packet not in ended]
        for packet in ended:
            packet.stop = min(packet.stop, arrived)
        return sorted(ended, key=lambda packet: packet.start)

    def _measure(
        self, detector: Detector, sighting: Sighting, iq: np.ndarray, origin: int
    ) -> Packet | None:
        chirp, symbol = detector.chirp, detector.symbol
        first = max(int(sighting.stop - _CUT_BEFORE * symbol), origin)
        cut = iq[None, first - origin : int(sighting.stop + _CUT_AFTER * symbol) - origin]
        baseband = Baseband.of(
            cut, self._rate_hz, chirp.bandwidth_hz, self._channels, sighting.frequency_hz
        )
        fit = fit_packets(baseband.facing(chirp), chirp)
        if not fit.found[0]:
            return None
        start, end = (first + chip[0] * symbol / chirp.chips for chip in (fit.start, fit.end))
        start -= symbol * max((start - sighting.first) // symbol, 0)  # a long preamble
        data_start = end + (SYNC_SYMBOLS + DELIMITER_SYMBOLS) * symbol
        return Packet(fit, detector, max(start, 0), data_start, stop=data_start)

    def _admit(self, packet: Packet) -> None:
        if not any(other.supplants(packet) for other in self._open):
            self._open = [other for other in self._open if not packet.supplants(other)] + [packet]

    def _part_neighbours(self) -> None:
        """End a packet where the next begins, since a preamble passes for more of its symbols."""
        for packet in self._open:
            for later in self._open:
                follows = later.detector is packet.detector and later.shares_channel(packet)
                if follows and packet.start < later.start < packet.stop:
                    packet.stop, packet.ended = later.start, True

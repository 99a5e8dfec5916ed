"""Deciding, burst by burst, whether an enrolled device or a track sent it."""

from collections import defaultdict, deque

import numpy as np

from radioprint.live.alerts.bars import Bars
from radioprint.live.alerts.sighting import Sighting
from radioprint.live.alerts.tracks import NO_CLAIM, WINDOW, Track, Tracks

# Coming soon after a track's last burst speaks for the track. As a gap of any length might have
# been the telling one, each burst pays this much for the choice.
_COST_OF_GAP = 1.0
_REPEAT_DISTANCE = 0.05
"""Two bursts with noise of their own lie about 2 apart."""
_TRAFFIC_MEMORY = 100
"""In bursts a device."""


class Sorter:
    """A doubtful burst begins a track. Any later burst that the track explains better joins it.

    Taking accepted bursts too keeps a device's unlucky ones from looking like a stranger. Leaving
    the rest with the device keeps its genuine bursts from hiding a spoofer's.
    """

    def __init__(self, bars: Bars) -> None:
        self.tracks = Tracks(bars.model)
        self._population = bars.model.scorer.population
        self._latest: defaultdict[int, deque[Track | None]] = defaultdict(
            lambda: deque(maxlen=WINDOW)
        )
        self._traffic = np.ones(len(bars.model.names))
        self._total_traffic = float(len(self._traffic))

    def sort(self, burst: Sighting) -> tuple[Track | None, float]:
        """The track that the burst belongs to, if any, and the support that it adds."""
        device_odds = burst.log_ratio
        if burst.claimed == NO_CLAIM:
            device_odds += np.log(self._share_of_traffic(burst.device))
        track, odds = self.tracks.likeliest(burst.point, burst.variance, burst.claimed)
        self._latest[burst.device].append(track if odds > device_odds else None)
        if odds > device_odds:
            return track, odds - device_odds - _COST_OF_GAP
        return (Track(burst.identity) if burst.doubtful else None), -device_odds

    def share_elsewhere(self, device: int, track: Track) -> float:
        """The share of the latest bursts resembling a device that are not the track's."""
        return sum(each is not track for each in self._latest[device]) / WINDOW

    def is_repeat(self, burst: Sighting, track: Track) -> bool:
        """Whether the track already holds this very burst, as when a recording plays in a loop."""
        if not track.vectors:
            return False
        apart = (self._population.project(np.array(track.vectors)) - burst.point) ** 2
        noise = burst.variance - self._population.drift
        return bool(np.min((apart / noise).mean(axis=1)) < _REPEAT_DISTANCE)

    def _share_of_traffic(self, device: int) -> float:
        """Count one more burst for a device, and return its share of those before."""
        share = self._traffic[device] / self._total_traffic
        self._traffic[device] += 1
        self._total_traffic += 1
        if self._total_traffic > _TRAFFIC_MEMORY * len(self._traffic):
            self._traffic = (self._traffic + 1) / 2
            self._total_traffic = float(self._traffic.sum())
        return share

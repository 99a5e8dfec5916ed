"""Warning of a device that is on its way to being turned away."""

from collections import defaultdict, deque
from statistics import NormalDist

import numpy as np

from radioprint.gallery.evidence import Evidence
from radioprint.live.alerts.bars import Bars

_MARGIN_SPENT = 0.4
# Every device wanders a little from day to day and comes back. The fleet shares one budget for
# warnings about that, so a large fleet needs a longer step, or the same one on several days.
_NEEDLESS_WARNINGS_A_DAY = 0.05
_LOOKS_A_DAY = 3
_MOST_DAYS = 5
_SAME_DAY_S, _NEXT_DAY_S = 18 * 3600.0, 42 * 3600.0


class DriftWatch:
    """Warns once a device, until a fresh capture has brought it back."""

    def __init__(self, bars: Bars, warned: dict[str, Evidence]) -> None:
        """`warned` holds the warnings under an earlier gallery; those that still hold are kept."""
        self._bars, numbers = bars, bars.model.numbers
        self.warned = {
            name: pooled
            for name, pooled in warned.items()
            if name in numbers and self._is_marginal(pooled, numbers[name])
        }
        """Where each device lay when it was warned of."""
        self._marginal_days: defaultdict[int, deque[tuple[float, Evidence]]] = defaultdict(
            lambda: deque(maxlen=_MOST_DAYS)
        )
        # Each device has a chance on each axis, and with every pool that it sends.
        chances = _LOOKS_A_DAY * bars.model.scorer.centres.size
        chance = _NEEDLESS_WARNINGS_A_DAY / chances
        self._unusual = NormalDist().inv_cdf(1 - chance / 2)

    def warns(self, pooled: Evidence, device: int, time: float) -> bool:
        """Take in where a device has been found away from its centre; is that cause for warning?"""
        name = self._bars.model.names[device]
        if name in self.warned or not self._is_marginal(pooled, device):
            return False
        days = self._days_running(pooled, device, time)
        if any(self._has_moved(days[first:], device) for first in range(len(days))):
            self.warned[name] = pooled
        return name in self.warned

    def _is_marginal(self, pooled: Evidence, device: int) -> bool:
        return self._bars.margin_left(pooled, device) < 1 - _MARGIN_SPENT

    def _days_running(self, pooled: Evidence, device: int, time: float) -> list[Evidence]:
        """The device's latest place on each of the days in a row on which it has been marginal."""
        days = self._marginal_days[device]
        if days and time - days[-1][0] > _NEXT_DAY_S:
            days.clear()
        if days and not time - days[-1][0] > _SAME_DAY_S:
            time = days.pop()[0]
        days.append((time, pooled))
        return [each for _, each in days]

    def _has_moved(self, days: list[Evidence], device: int) -> bool:
        """Whether these days lie further out than ordinary drift explains, on a telling axis."""
        scorer = self._bars.model.scorer
        points, variance = scorer.place(Evidence.join(days))
        expected = variance.mean(axis=0) / len(days) + scorer.uncertainty[device]
        squares = (points.mean(axis=0) - scorer.centres[device]) ** 2 / expected
        between = scorer.population.between
        return bool(np.max(squares * between / (between + 1)) > self._unusual**2)

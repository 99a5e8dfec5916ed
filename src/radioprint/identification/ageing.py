"""Noticing a carrier that lies to one side of its enrollment day after day."""

from dataclasses import dataclass

_DAY_S, _FEWEST = 20 * 3600.0, 8
# Page's cumulative sum of daily means, in standard deviations: a needless warning in some years.
_SLACK, _LIMIT = 1.0, 2.7


@dataclass
class Ageing:
    """What a device's named bursts have shown so far."""

    began: float
    total: float = 0.0
    count: int = 0
    up: float = 0.0
    down: float = 0.0

    def shows(self, time: float, miss: float) -> bool:
        """Take in a burst that lay `miss` standard deviations from the enrolled offset."""
        if abs(time - self.began) > _DAY_S:
            self.up, self.down = self._sums()
            self.began, self.total, self.count = time, 0.0, 0
        self.total, self.count = self.total + miss, self.count + 1
        return self.count >= _FEWEST and max(self._sums()) > _LIMIT

    def _sums(self) -> tuple[float, float]:
        mean = self.total / max(self.count, 1)
        return max(self.up + mean - _SLACK, 0), max(self.down - mean - _SLACK, 0)

"""Finding one radio that sends many aircraft's addresses. It needs no enrollment."""

from collections import OrderedDict
from dataclasses import dataclass, field

import numpy as np

from radioprint.identification.alert import Alert
from radioprint.identification.strangers import FORGOTTEN_AFTER_S
from radioprint.identification.verdicts import Verdicts
from radioprint.moments import deviations, mean_row, winsorised
from radioprint.signals import Bursts, FrontEnd
from radioprint.table import rows_by_text

_GHOSTS = 5
_LOOKS = (6, 12, 24)
"""An address is compared with the others when it has sent so many frames."""
_MOST_ADDRESSES, _TOGETHER_S = 1024, 600.0
_BEYOND_CHANCE = 2.0
"""The log odds that two addresses need for being one radio, beyond what their number explains."""
_DEGREES = 6.0


@dataclass
class _Address:
    frames: list[np.ndarray] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    first_time: float = 0.0
    place: np.ndarray | None = None
    """Its features' means, and their variances."""
    time: float = 0.0


class Ghosts:
    """Compares the hardware of the addresses that send their own squitters (DF17)."""

    def __init__(self, front_end: FrontEnd) -> None:
        self.reported: dict[str, float] = {}
        """When each address of a reported radio was last heard."""
        self._drift, self._spread = (
            np.reshape([(f.drift, f.spread) for f in front_end.features], (-1, 2)).T ** 2
        )
        self._addresses: OrderedDict[str, _Address] = OrderedDict()

    def feed(self, bursts: Bursts, verdicts: Verdicts, seconds: np.ndarray) -> dict[int, Alert]:
        """The alerts, by the row that settled each."""
        if "df" not in bursts.details:
            return {}
        rows = np.flatnonzero(
            (bursts.details["df"] == 17) & bursts.usable & bursts.claimed.astype(bool)
        )
        looks = []
        for own in rows_by_text(bursts.claimed[rows]):
            looks += self._hear(bursts, rows[own], seconds)
        alerts = {}
        for row, name, frames in sorted(looks, key=lambda look: look[0]):
            if alike := self._look(name, frames, float(seconds[row])):
                starts = sorted(s for each in alike for s in self._addresses[each].starts[-4:])
                alerts[row] = Alert.at(
                    "ghosts",
                    verdicts,
                    row,
                    bursts=sum(len(self._addresses[each].frames) for each in alike),
                    reason=f"{len(alike)} addresses have the same hardware: {' '.join(alike)}",
                    starts=tuple(each for each in starts if each <= bursts.start[row]),
                )
        while len(self._addresses) > _MOST_ADDRESSES:
            self.reported.pop(self._addresses.popitem(last=False)[0], None)
        return alerts

    def _hear(
        self, bursts: Bursts, rows: np.ndarray, seconds: np.ndarray
    ) -> list[tuple[int, str, np.ndarray]]:
        """Keep an address's first frames of each ten minutes; return the looks that they earn."""
        name, looks = bursts.claimed[rows[0]], []
        address = self._addresses.setdefault(name, _Address())
        self._addresses.move_to_end(name)
        for row, time in zip(rows.tolist(), seconds[rows].tolist(), strict=True):
            if abs(time - address.first_time) > _TOGETHER_S:
                address.frames, address.starts, address.first_time = [], [], time
            if len(address.frames) < _LOOKS[-1]:
                address.frames.append(bursts.features[row].copy())
                address.starts.append(int(bursts.start[row]))
                if len(address.frames) in _LOOKS:
                    looks.append((row, name, np.array(address.frames)))
        return looks

    def _look(self, name: str, frames: np.ndarray, time: float) -> list[str]:
        """The addresses of this one's radio, if they are many and that is news."""
        address, counts = self._addresses[name], np.isfinite(frames).sum(axis=0)
        held, frames = counts >= 3, winsorised(frames)
        scatter = (
            mean_row(deviations(frames) ** 2) / np.where(held, counts, np.nan) + self._drift / 16
        )
        address.place, address.time = np.array([mean_row(frames), scatter]), time
        names = [
            each
            for each, other in self._addresses.items()
            if other.place is not None and abs(time - other.time) < 2 * _TOGETHER_S
        ]
        if len(names) < _GHOSTS or not held.any():
            return []
        means, variances = np.swapaxes([self._addresses[each].place for each in names], 0, 1)
        same, squares = variances + scatter, (means - address.place[0]) ** 2
        # Feature by feature, the sky itself may show that radios are more alike than expected.
        seen = (
            np.nan_to_num(np.ma.median(np.ma.masked_invalid(squares), axis=0).filled(np.nan))
            / 0.455
        )
        trust = max(len(names) - 4 * _GHOSTS, 0) / len(names)
        apart = same + np.minimum(2 * self._spread, trust * seen + (1 - trust) * 2 * self._spread)
        odds = np.nansum(_log_density(squares, same) - _log_density(squares, apart), axis=1)
        fits = mean_row(np.minimum(squares / same, 25).T) < 3
        alike = [
            names[n] for n in np.flatnonzero(fits & (odds > np.log(len(names)) + _BEYOND_CHANCE))
        ]
        if len(alike) < _GHOSTS:
            return []
        is_old = any(
            abs(time - self.reported.get(each, np.inf)) < FORGOTTEN_AFTER_S for each in alike
        )
        self.reported |= dict.fromkeys(alike, time)
        return [] if is_old else alike


def _log_density(squares: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return -(np.log(variance) + (_DEGREES + 1) * np.log1p(squares / variance / _DEGREES)) / 2

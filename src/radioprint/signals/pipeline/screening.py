"""Checks on samples before a front end sees them: not numbers, no change at all, clipping."""

import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings import Recording

logger = logging.getLogger(__name__)

NOT_FINITE = "holds NaN or infinite samples"
FLAT = "all samples are zero or equal"
HEAVY_CLIPPING = 0.1
"""The `clipped_share` from which a recording is reported."""
DAMAGE_GAP = 256
"""Damaged samples closer than this belong to one stretch."""
LONGEST_BURST = 1 << 24
"""The most samples that a row of a burst array may hold."""

_LARGEST = 1e15  # beyond this, powers overflow in float32
_PROBE = 1 << 14


def faults(cuts: np.ndarray) -> np.ndarray:
    """Why each row is unusable, or None."""
    reasons = np.full(len(cuts), None, dtype=object)
    reasons[(cuts == cuts[:, :1]).all(axis=1)] = FLAT
    reasons[~_is_finite(cuts)] = NOT_FINITE
    return reasons


def blank_damage(iq: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Zero what is not a number. Also returns (start, stop) of each damaged stretch."""
    if _is_finite(iq):
        return iq, np.empty((0, 2), np.int64)
    sound = _sound(iq)
    edges = np.flatnonzero(np.diff(sound, prepend=True, append=True))
    return np.where(sound, iq, 0), join_damage(edges.reshape(-1, 2))


def join_damage(stretches: np.ndarray) -> np.ndarray:
    """Make one of the ordered (start, stop) pairs that lie close together."""
    starts, stops = stretches.T
    apart = starts[1:] - stops[:-1] >= DAMAGE_GAP
    return np.column_stack(
        [np.append(starts[:1], starts[1:][apart]), np.append(stops[:-1][apart], stops[-1:])]
    )


def require_short_rows(recordings: Sequence[Recording]) -> None:
    """Raise for a burst array whose rows are past the limit."""
    for recording in recordings:
        count, *width = recording.samples.shape
        if count > 1 and width and width[0] > LONGEST_BURST:
            raise InputError(
                f"{recording.file}: rows of {width[0]:,} samples are past the limit of "
                f"{LONGEST_BURST:,} a burst; save each row as a recording of its own"
            )


def require_signal(recordings: Sequence[Recording]) -> None:
    """Raise unless some recording holds numbers that change. Reads no more than it must."""
    if any(_holds_signal(recording) for recording in recordings):
        return
    opening = recordings[0].samples[:1]
    if not opening.size:
        cause = "there are no samples"
    else:
        cause = FLAT if _sound(opening).all() else "the samples are NaN or infinite"
    raise InputError(f"{recordings[0].file}: {cause}; check --dtype, or record it again")


def clipped_share(iq: np.ndarray) -> float:
    """The share of strong I and Q values that sit on a rail, around the strongest one."""
    values = np.ascontiguousarray(iq).reshape(-1).view(np.float32)
    if not len(values):
        return 0.0
    peak = int(max(values.argmax(), values.argmin(), key=lambda index: abs(values[index])))
    values = np.sort(values[max(peak - 1024, 0) : peak + 1024])
    low, high = float(values[0]), float(values[-1])
    if (
        low == high
        or values.searchsorted(low, "right") + len(values) - values.searchsorted(high) < 16
    ):
        return 0.0
    steps = np.diff(values)
    step = float(steps[steps > 0].min())
    on_rail = _count_on_rail(values, step) + _count_on_rail(-values[::-1], step)
    strong = int(np.count_nonzero(np.abs(values) > max(high, -low) / 2))
    return on_rail / max(strong, on_rail, 1)


def _count_on_rail(ascending: np.ndarray, step: float) -> int:
    """How many values share the lowest level, if that is a rail.

    A converter's full scale is one. Any other rail lies many steps from zero, and holds a pile of
    values. A faint signal in few bits is often on its outermost level too, but that lies near zero;
    a steady carrier lingers at its peaks, but as much just inside them.
    """
    level, size = ascending[0], abs(float(ascending[0]))
    reach = np.float32(max(1.5 * step, size / 100))
    tied, near = ascending.searchsorted([level, level + reach], "right").tolist()
    is_full_scale = 0.99 <= size <= 1 and step >= 2.0**-16
    return tied if is_full_scale or (size > 100 * step and tied > 3 * (near - tied)) else 0


class ClippingWatch:
    """Keeps each file's worst `clipped_share`, and warns of heavy clipping once."""

    def __init__(self) -> None:
        self.shares: dict[str, float] = defaultdict(float)
        self._has_warned = False

    def check(self, iq: np.ndarray, file: str) -> None:
        """Look at some more samples of a file."""
        share = clipped_share(iq)
        if share > 0:
            self.shares[file] = max(self.shares[file], share)
        if share >= HEAVY_CLIPPING and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "%s is heavily clipped (%.0f%% of its strongest samples), so less can be measured; "
                "lower the receiver's gain (`radioprint inspect` gives each file's share)",
                file,
                100 * share,
                extra={"once": "clipping"},
            )


def _is_finite(iq: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.vecdot(iq, iq).real < _LARGEST**2


def _sound(iq: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.abs(iq) < _LARGEST


def _holds_signal(recording: Recording) -> bool:
    count, *width = recording.samples.shape
    step = max(_PROBE // max([*width, 1]), 1)
    for first in range(0, count, step):
        values = recording.samples[first : first + step]
        values = values[_sound(values)]
        if (values != values[:1]).any():
            return True
    return False

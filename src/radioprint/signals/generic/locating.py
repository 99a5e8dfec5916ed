"""Finding the burst in a cut, without the receiver's DC and without stray loud samples."""

from dataclasses import dataclass

import numpy as np

from radioprint.dsp import power_of
from radioprint.dsp.energy import (
    FRAME,
    frame_power,
    is_signal,
    receiver_dc,
    runs,
    step_up,
)
from radioprint.signals.pipeline.screening import clipped_share

SHORTEST = 4 * FRAME


@dataclass(frozen=True)
class Located:
    """One burst in its cut."""

    iq: np.ndarray
    """The whole cut, without DC, and at unit power while the burst is on."""
    rate_hz: float
    power: np.ndarray
    """Of each frame."""
    on: np.ndarray
    """Which frames hold the burst."""
    noise: float | None
    """The power between pulses and beside the burst; None if it fills the cut."""
    level_db: float
    clipped: bool

    def longest_stretch(self) -> tuple[int, int]:
        """The first and past the last sample of the longest part that has no real pause."""
        starts, stops = runs(self.on, max(3, np.count_nonzero(self.on) / 16))
        best = int((stops - starts).argmax())
        first = max(FRAME * (int(starts[best]) - 1), 0)
        last = min(FRAME * (int(stops[best]) + 1), len(self.iq))
        head, tail = (power_of(end[: 2 * FRAME]) for end in (self.iq[first:], self.iq[:last][::-1]))
        return first + step_up(head, 0.3), last - step_up(tail, 0.3)


def locate(cut: np.ndarray, rate_hz: float) -> Located | None:
    """Prepare a cut for measuring, or return None if it holds only noise, spurs and DC."""
    if not (cut[0] and cut[-1]):
        cut = np.trim_zeros(cut)
    if len(cut) < SHORTEST:
        return None
    iq = cut - receiver_dc(cut, _dc_at_ends(cut))
    power = frame_power(iq)
    ordered = np.sort(power)
    # A burst lasts some frames, so the loudest few cannot set its level.
    top = float(ordered[-1 - min(max(len(power) // 64, 3), 8)])
    loud = ordered[np.searchsorted(ordered, top / 5) :]
    level = float(loud[len(loud) // 2])
    if level < 1e-30:
        return None
    quiet = ordered[: np.searchsorted(ordered, level / 3.5)]
    noise = None
    if len(quiet) > max(1, len(power) // 200) and quiet[len(quiet) // 2] < level / 4.5:
        noise = float(quiet[len(quiet) // 2]) / level
    elif len(quiet) > len(power) // 8:
        noise = 1 / 4
    else:
        iq = _without_evident_dc(cut)
        power = frame_power(iq)
    iq *= np.float32(level**-0.5)
    power = power / np.float32(level)
    if (spikes := np.flatnonzero(power > 8)).size:
        iq[: FRAME * len(power)].reshape(-1, FRAME)[spikes] = power[spikes] = 0
    on = power > 0.25 + (noise or 0)
    if np.count_nonzero(on) < 3 or (noise is None and not is_signal(iq[:8192], lenient=True)):
        return None
    return Located(iq, rate_hz, power, on, noise, 10 * np.log10(level), clipped_share(cut) > 0.01)


def _dc_at_ends(cut: np.ndarray) -> complex | None:
    """The DC, if both ends are quiet. Nothing else tells it from a carrier at 0 Hz."""
    ends = np.concatenate([cut[:8], cut[-8:]])
    mean = ends.sum() / 16
    ends, some = ends - mean, cut[:: 1 + len(cut) // 256] - mean
    return (
        mean if np.vdot(ends, ends).real / 16 < 0.2 * np.vdot(some, some).real / len(some) else None
    )


def _without_evident_dc(cut: np.ndarray) -> np.ndarray:
    """With no pause to show the DC, the mean stands for it, unless the message can explain that."""
    frames = cut[: len(cut) // 8 * 8].reshape(8, -1).mean(axis=1)
    mean = frames.mean()
    return cut - mean if abs(mean) ** 2 > frames.var() else cut.copy()

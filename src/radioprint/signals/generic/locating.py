"""Finding the burst in a cut, without the receiver's DC and without stray loud samples."""

import math
from dataclasses import dataclass

import numpy as np

from radioprint.dsp import power_of
from radioprint.dsp.energy import (
    FRAME,
    frame_power,
    frames_of,
    is_signal,
    quantile,
    receiver_dc,
    runs,
    step_up,
)
from radioprint.signals.pipeline.screening import clipped_share

SHORTEST = 4 * FRAME
_SPIKE = 8  # a frame of so many times the burst's power is not the burst's


@dataclass(frozen=True)
class Located:
    """One burst in its cut."""

    iq: np.ndarray
    """The whole cut, without DC, and at unit power while the burst is on."""
    rate_hz: float
    on: np.ndarray
    """Which frames hold the burst."""
    noise: float | None
    """The power between pulses and beside the burst; None if it fills the cut."""
    energy: float
    """Of those frames, without the noise."""
    level_db: float
    clipped: bool
    unbroken: bool
    """Whether the power stays up from its first loud frame to its last."""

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
    level, noise = _levels(power := frame_power(iq))
    if noise is None:
        iq = _without_evident_dc(cut)
        level = _levels(power := frame_power(iq))[0]
    if level < 1e-30:
        return None
    iq *= np.float32(level**-0.5)
    power /= np.float32(level)
    if power.max() > _SPIKE:
        frames_of(iq)[power > _SPIKE] = power[power > _SPIKE] = 0
    on = power > 0.25 + (noise or 0)
    (loud,) = on.nonzero()
    if len(loud) < 3 or (noise is None and not is_signal(iq[:8192], lenient=True)):
        return None
    clipped = clipped_share(frames_of(cut)[loud[:: 1 + len(loud) // 24]]) > 0.01
    # On-off keying falls to the noise; one of FSK's tones may be weak, but not so weak.
    low = quantile(power[loud[0] : loud[-1] + 1 : 1 + len(loud) // 512], 0.1)
    unbroken = low > min(max(3 * (noise or 0), 0.03), 0.3)
    energy = FRAME * (float(power @ on) - len(loud) * (noise or 0))
    return Located(iq, rate_hz, on, noise, energy, 10 * math.log10(level), clipped, unbroken)


def _levels(power: np.ndarray) -> tuple[float, float | None]:
    """The burst's power, and the share of it that its pauses have, if it has any."""
    ordered = np.sort(power)
    # A burst lasts some frames, so the loudest few cannot set its level.
    top = ordered[-1 - min(max(len(power) // 64, 3), 8)]
    level = float(ordered[(ordered.searchsorted(top / 5) + len(power)) // 2])
    quiet = int(ordered.searchsorted(level / 3.5))
    if quiet > min(max(len(power) // 200, 1), 4) and ordered[quiet // 2] < level / 4.5:
        return level, float(ordered[quiet // 2]) / level
    return level, 1 / 4 if quiet > len(power) // 8 else None


def _dc_at_ends(cut: np.ndarray) -> complex | None:
    """The DC, if both ends are quiet. Nothing else tells it from a carrier at 0 Hz."""
    ends = np.concatenate([cut[:8], cut[-8:]])
    mean = complex(ends.sum()) / 16
    ends, some = ends - mean, cut[:: 1 + len(cut) // 256] - mean
    is_quiet = np.vdot(ends, ends).real / 16 < 0.2 * np.vdot(some, some).real / len(some)
    return mean if is_quiet else None


def _without_evident_dc(cut: np.ndarray) -> np.ndarray:
    """With no pause to show the DC, the mean stands for it, unless the message can explain that."""
    frames = cut[: len(cut) // 8 * 8].reshape(8, -1).mean(axis=1)
    mean = frames.mean()
    return cut - mean if abs(mean) ** 2 > frames.var() else cut.copy()

"""Finding Mode S frames and checking their parity, with no fingerprinting."""

import numpy as np

from radioprint.dsp.compiled import read_only
from radioprint.signals.adsb import mode_s
from radioprint.signals.adsb.envelope import BLURRING_CHIP
from radioprint.signals.adsb.frame_scan import FRAME, scan
from radioprint.signals.adsb.parity import CLEAN, new_roster

_ENVELOPE_RATE_HZ = 4e6
"""Faster samples are summed in groups, down to no less than this."""


class Decoder:
    """Decodes one source into `FRAME` records. It remembers who was heard, as most formats need."""

    def __init__(self, sample_rate_hz: float) -> None:
        self._sample_rate_hz = sample_rate_hz
        self._group = max(int(sample_rate_hz / _ENVELOPE_RATE_HZ), 1)
        self._chip = sample_rate_hz / mode_s.CHIP_RATE_HZ
        self._roster = new_roster()
        self._searched = 0
        self._overhang = 0

    def find(self, iq: np.ndarray, first: int = 0, stop: int | None = None) -> np.ndarray:
        """The frames whose parity holds that start in ``iq[first:stop]``.

        Each call takes up the source where the last one stopped. `iq` should reach a long frame
        beyond `stop`.
        """
        stop = len(iq) if stop is None else stop
        second = int(self._searched / self._sample_rate_hz)
        frames = self._scan(iq, first + self._overhang, stop, second, keep_unverified=False)
        ends = frames["start"] + (frame_chips(frames) - 2) * self._chip
        self._overhang = max(int(ends.max(initial=first + self._overhang)) - stop, 0)
        self._searched += stop - first
        return frames

    def best_in_rows(self, cuts: np.ndarray) -> np.ndarray:
        """One record a row: its clean frame, else its clearest, else one with no bits.

        Each row stands alone, so that its result does not depend on the rows around it.
        """
        best = np.zeros(len(cuts), FRAME)
        for row, cut in enumerate(cuts):
            frames = self.all_in_cut(cut)
            if len(frames) > 1:
                best[row] = frames[np.argmax(frames["parity"] + frames["likeness"])]
            elif len(frames):
                best[row] = frames[0]
        return best

    def all_in_cut(self, cut: np.ndarray) -> np.ndarray:
        """Whatever looks like a frame in a source of its own, whether its parity holds or not."""
        frames = self._scan_alone(cut)
        if self._chip < BLURRING_CHIP and CLEAN not in frames["parity"]:
            # A level line of pulses may have passed for the DC, which a silent end shows better.
            for end in (cut[-3:], cut[:3]):
                again = self._scan_alone(cut - end.sum() / 3)
                if CLEAN in again["parity"]:
                    again["dc"] += end.sum() / 3
                    return again
        return frames

    def _scan_alone(self, cut: np.ndarray) -> np.ndarray:
        self._roster = new_roster()
        return self._scan(cut, 0, len(cut), 0, keep_unverified=True)

    def _scan(
        self, iq: np.ndarray, first: int, stop: int, second: int, *, keep_unverified: bool
    ) -> np.ndarray:
        group, chip, roster = self._group, self._chip / self._group, self._roster
        return scan(read_only(iq), first, stop, group, chip, roster, second, keep_unverified)


def frame_chips(frames: np.ndarray) -> np.ndarray:
    """The length of each frame in chips."""
    return mode_s.PREAMBLE_CHIPS + 2 * frames["count"].astype(np.int64)


def frame_hex(frames: np.ndarray) -> list[str]:
    """The whole bytes of each frame, in upper-case hex."""
    text = np.packbits(frames["bits"], axis=1).tobytes().hex().upper()
    rows = zip(range(0, len(text), mode_s.LONG_BITS // 4), frames["count"].tolist(), strict=True)
    return [text[begin : begin + count // 8 * 2] for begin, count in rows]


def downlink_formats(frames: np.ndarray) -> np.ndarray:
    """The DF of each frame."""
    return np.packbits(frames["bits"][:, :8], axis=1)[:, 0].astype(np.int64) >> 3

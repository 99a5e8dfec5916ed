"""One axis of time for bursts that are dated, timed only within their file, or neither."""

import numpy as np

from radioprint.signals import Origin

_BETWEEN_FILES_S = 90 * 86400.0
"""Long enough for every track to fall back to its enrollment."""


class Timeline:
    """Undated files lie before 1970, far apart, in the order in which they come."""

    def __init__(self) -> None:
        self._file = ""
        self._files = 0

    def seconds(self, origin: Origin) -> np.ndarray:
        """Never NaN. The rows of a burst array all get the moment at which it begins."""
        if not len(origin):
            return np.empty(0)
        files = self._files + np.cumsum(origin.file != np.append(self._file, origin.file[:-1]))
        self._file, self._files = origin.file[-1], int(files[-1])
        undated = np.nan_to_num(origin.elapsed_s) - files * _BETWEEN_FILES_S
        return np.where(np.isfinite(origin.time), origin.time, undated)

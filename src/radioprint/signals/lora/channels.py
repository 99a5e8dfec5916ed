"""Counting a carrier from its nominal channel, so that one crystal gives one offset on all."""

from dataclasses import dataclass

import numpy as np

from radioprint.signals.lora.chirp import centred

_SPACING_HZ = 100e3
"""LoRaWAN channels lie on a grid of this step."""
_FINEST_SPACING_HZ = 25e3
_CRYSTAL_TOLERANCE_HZ = 21e3
"""A little over 20 ppm in the highest band."""


@dataclass(frozen=True)
class Channels:
    """The grid of channels as one receiver sees it. Carriers count from the receiver's tuning."""

    home_hz: float
    """Where the gallery's channel lies."""
    nominal_hz: float | None
    """The true frequency of that channel, if it is known."""

    def nearest(self, carrier_hz: np.ndarray) -> np.ndarray:
        """The channel of each carrier."""
        return carrier_hz - centred(carrier_hz - self.home_hz, _SPACING_HZ)

    def filling(self, bandwidth_hz: float) -> float:
        """The channel in a recording that is no wider than one."""
        if abs(self.home_hz) < bandwidth_hz / 2:
            return self.home_hz
        return float(self.nearest(np.zeros(())))

    def frequency_hz(self, carrier_hz: np.ndarray) -> np.ndarray:
        """Each carrier's channel as a true frequency, or failing that from the gallery's."""
        return np.rint(self.nearest(carrier_hz) - self.home_hz + (self.nominal_hz or 0.0))

    def offset_hz(self, carrier_hz: np.ndarray) -> np.ndarray:
        """The offset that each carrier's crystal would cause on the gallery's channel."""
        scale = self.nominal_hz / self.frequency_hz(carrier_hz) if self.nominal_hz else 1.0
        return (carrier_hz - self.nearest(carrier_hz)) * scale


def home_channel_hz(carriers_hz: np.ndarray) -> float:
    """The channel on which the first bursts of a gallery arrive, counted from the tuning."""
    carrier = np.sort(carriers_hz)[len(carriers_hz) // 2]
    near_grid = abs(centred(carrier, _SPACING_HZ)) < _CRYSTAL_TOLERANCE_HZ
    spacing = _SPACING_HZ if near_grid else _FINEST_SPACING_HZ
    return float(spacing * round(carrier / spacing))

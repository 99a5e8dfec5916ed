"""Counting a carrier from its nominal channel, so that one crystal gives one offset on all.

Plans overlap and a receiver may be tens of ppm off, so the nearest channel is not always the
right one. The symbol clock runs off by as many ppm as the carrier, and settles such cases.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

USUAL_FREQUENCY_HZ = 900e6
_USUAL_PPM, _MOST_PPM = 40, 85
"""The offset of radio and receiver together: 60 ppm for the receiver, and a plain crystal."""
_CLOCK_PPM = 10
"""The symbol clock has a say only among channels that lie farther apart than this."""
_CLEARANCE_HZ = 90e3

# How unlikely a choice is, as a negative log probability.
_OWN_PLAN, _HOME, _ANY_PLAN, _OTHER_PLAN, _OFF_PLAN = 0.0, 0.1, 1.0, 2.0, 2.5
_FALSE_CLOCK, _LAST_RESORT = 5.0, 10.0

Raster = tuple[float, float, float]
"""The first channel, the last and the step between them, in hertz."""


def _each(*channels_hz: float) -> list[Raster]:
    return [(hertz, hertz, 1) for hertz in channels_hz]


_NARROW_PLANS: dict[str, list[Raster]] = {
    "EU433": [(433.175e6, 434.575e6, 200e3)],
    "CN470": [(470.3e6, 509.7e6, 200e3)],
    "CN779": [(779.5e6, 786.5e6, 200e3)],
    "RU864": [(864.1e6, 864.9e6, 200e3), (868.9e6, 869.1e6, 200e3)],
    "IN865": [*_each(865.0625e6, 865.2325e6, 865.4025e6, 866.55e6), (865.985e6, 866.785e6, 200e3)],
    "EU868": [(867.1e6, 868.5e6, 200e3), *_each(869.525e6)],
    "US915": [(902.3e6, 914.9e6, 200e3)],
    "AU915, AS923": [(915.2e6, 927.8e6, 200e3)],
    "KR920, AS923-4": [(917.1e6, 923.3e6, 200e3)],
}
_WIDE_PLANS: dict[str, list[Raster]] = {
    "US915": [(903.0e6, 914.2e6, 1.6e6), (923.3e6, 927.5e6, 600e3)],
    "AU915": [(915.9e6, 927.1e6, 1.6e6), (923.3e6, 927.5e6, 600e3)],
}
_MESHTASTIC_BANDS_HZ = [
    (433e6, 435e6),
    (470e6, 510e6),
    (864e6, 868e6),
    (868.7e6, 869.2e6),
    (869.4e6, 869.65e6),
    (902e6, 928e6),
]
"""Each is cut into slots of one bandwidth, from its lower edge."""


@dataclass(frozen=True)
class Channels:
    """The channels as one receiver sees them. Carriers and channels count from its tuning."""

    bandwidth_hz: float
    tuned_hz: float | None
    """The true frequency of that tuning, if it is known."""
    home_hz: float = 0.0
    """Where the gallery's channel lies."""

    def nearest(
        self,
        carrier_hz: np.ndarray,
        clock_ppm: np.ndarray | float = np.nan,
        clock_variance: np.ndarray | float = np.nan,
    ) -> np.ndarray:
        """The likeliest channel of each carrier, given its symbol clock where that is measured."""
        first, last, step, prior = np.tile(self._rasters, 2)
        carrier_hz = carrier_hz[:, None]
        either_side = np.repeat([-0.499, 0.499], len(step) // 2) * step
        channels = _nearest_on(carrier_hz + either_side, first, last, step)
        ppm = 1e6 * (carrier_hz - channels) / (self.tuned_hz or USUAL_FREQUENCY_HZ)
        misfit = (ppm.T - clock_ppm) ** 2 / (2 * (clock_variance + _CLOCK_PPM**2))
        cost = prior + np.abs(ppm) / _USUAL_PPM + np.fmin(misfit.T, _FALSE_CLOCK)
        cost += 2 * _LAST_RESORT * (np.abs(ppm) > _MOST_PPM)
        if (own := prior == _OWN_PLAN).any():  # nobody puts a channel of their own so near to these
            apart = np.abs(channels[..., None] - channels[:, None, own]).min(axis=2)
            cost += _LAST_RESORT * (~own & (apart < _CLEARANCE_HZ))
        return channels[np.arange(len(channels)), cost.argmin(axis=1)]

    def filling_hz(self) -> float:
        """The channel in a recording that is no wider than one."""
        if abs(self.home_hz) < self.bandwidth_hz / 2:
            return self.home_hz
        return float(self.nearest(np.zeros(1))[0])

    def frequency_hz(self, channel_hz: np.ndarray) -> np.ndarray:
        """Channels as true frequencies, or NaN."""
        return np.rint(channel_hz + (self.tuned_hz or np.nan))

    def offset_hz(self, carrier_hz: np.ndarray, channel_hz: np.ndarray) -> np.ndarray:
        """The offset that each carrier's crystal would cause on the gallery's channel."""
        if not self.tuned_hz:
            return carrier_hz - channel_hz
        scale = (self.tuned_hz + self.home_hz) / (self.tuned_hz + channel_hz)
        return (carrier_hz - channel_hz) * scale

    def at_home_on(self, channel_hz: np.ndarray) -> Self:
        """The channels of a gallery whose first bursts arrive on these."""
        return replace(self, home_hz=float(np.rint(np.sort(channel_hz)[len(channel_hz) // 2])))

    @cached_property
    def _rasters(self) -> np.ndarray:
        """(4, rasters): first, last, step and cost."""
        plans = self._plans()
        own = [plan for plan in plans if self._holds_home(plan)]
        rasters = [
            (*raster, _OWN_PLAN if plan in own else _OTHER_PLAN if own else _ANY_PLAN)
            for plan in plans
            for raster in plan
        ]
        rasters += [(self.home_hz, self.home_hz, 1, _HOME), (0.0, 0.0, 1, _ANY_PLAN)]
        # A private network's channels, at the usual spacing or else in round numbers.
        spacings = {100e3: _OFF_PLAN, 25e3: _LAST_RESORT}
        if not own:
            spacings[max(self.bandwidth_hz, 200e3)] = _ANY_PLAN
        for step, cost in spacings.items():
            rasters.append((self.home_hz - 1e4 * step, self.home_hz + 1e4 * step, step, cost))
        return np.array(rasters).T

    def _plans(self) -> list[list[Raster]]:
        """The regional plans of LoRaWAN, and of Meshtastic."""
        if not (tuned_hz := self.tuned_hz):
            return []
        width = self.bandwidth_hz
        slots = [
            (low + width / 2, low + width * ((high - low) // width - 0.5), width)
            for low, high in _MESHTASTIC_BANDS_HZ
            if high - low >= width
        ]
        *lorawan, mesh = (
            [(first - tuned_hz, last - tuned_hz, step) for first, last, step in plan]
            for plan in [*(_WIDE_PLANS if width >= 500e3 else _NARROW_PLANS).values(), slots]
        )
        # Narrow slots lie so close that one is near every carrier.
        usable = width >= 250e3 or self._holds_home(mesh)
        return [*lorawan, mesh] if usable else lorawan

    def _holds_home(self, plan: list[Raster]) -> bool:
        return bool(np.abs(_nearest_on(self.home_hz, *np.transpose(plan)) - self.home_hz).min() < 1)


def _nearest_on(
    hertz: np.ndarray | float, first: np.ndarray, last: np.ndarray, step: np.ndarray
) -> np.ndarray:
    return np.clip(first + step * np.rint((hertz - first) / step), first, last)

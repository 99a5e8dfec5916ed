"""How temperatures and oscillators move. Times are seconds since the first day began, at noon."""

from dataclasses import dataclass
from typing import Self

import numpy as np

DAY_S = 86400.0

_HOUR_S = 3600.0
_SHORTEST_PERIOD_S = 2.0
_WAVES_AN_OCTAVE = 2
_WARMEST_S = 2 * _HOUR_S
_WARM_UP_S = 600.0  # the time constant

# Random walks, as the standard deviation of the change in an hour.
_WEATHER_C, _CORNER_C = 0.5, 0.3  # of the whole site, and of one node's sun and shade
_CRYSTAL_PPM = 0.01
_TCXO_PPM = 0.0012  # 1 Hz² an hour at 868 MHz, as the nodes of lora-lyon
_RECEIVER_PPM = 0.045  # 20 Hz in a quarter of an hour, as boards into a HackRF


@dataclass(frozen=True)
class Wander:
    """A random walk that levels off, as a sum of waves, so that any moment can be asked for."""

    frequency_hz: np.ndarray
    amplitude: np.ndarray

    @classmethod
    def drawn(cls, hourly: float, longest_s: float, rng: np.random.Generator) -> Self:
        """One that moves by `hourly` in an hour, and holds no period longer than `longest_s`."""
        steps = np.arange(_WAVES_AN_OCTAVE * np.log2(longest_s / _SHORTEST_PERIOD_S))
        frequency_hz = 2 ** ((steps + rng.random(len(steps))) / _WAVES_AN_OCTAVE) / longest_s
        power = hourly**2 / _HOUR_S * np.log(2) / _WAVES_AN_OCTAVE / (np.pi**2 * frequency_hz)
        return cls(frequency_hz, np.sqrt(power) * np.exp(2j * np.pi * rng.random(len(steps))))

    def at(self, time_s: np.ndarray) -> np.ndarray:
        """Its value at each time."""
        return (np.exp(2j * np.pi * np.outer(time_s, self.frequency_hz)) @ self.amplitude).real


@dataclass(frozen=True)
class Weather:
    """The air's temperature about its mean."""

    swing_c: float
    """The amplitude of the daily cycle."""
    fronts: Wander

    @classmethod
    def drawn(cls, swing_c: float, rng: np.random.Generator) -> Self:
        """A place with a smaller daily swing, such as a room, also feels less of the weather."""
        return cls(swing_c, Wander.drawn(_WEATHER_C * swing_c / 6, 20 * DAY_S, rng))

    def felt(self, time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The temperature inside one enclosure, which has its own exposure, lag and corner."""
        exposure, earlier_s = rng.uniform(0.7, 1.3), time_s - rng.uniform(0, 2 * _HOUR_S)
        air = self.swing_c * np.cos(2 * np.pi * (earlier_s - _WARMEST_S) / DAY_S)
        corner = Wander.drawn(_CORNER_C * self.swing_c / 6, 2 * DAY_S, rng)
        return exposure * (air + self.fronts.at(earlier_s)) + corner.at(time_s)


def transmitter_ppm(
    time_s: np.ndarray, weather: Weather, crystal: bool, rng: np.random.Generator
) -> np.ndarray:
    """How far a plain crystal, or else a TCXO, has moved from its usual offset."""
    ppm_per_c = rng.normal(-0.25, 0.05) if crystal else rng.normal(0, 0.005)
    wander = Wander.drawn(_CRYSTAL_PPM if crystal else _TCXO_PPM, 60 * DAY_S, rng)
    return ppm_per_c * weather.felt(time_s, rng) + wander.at(time_s)


def receiver_ppm(
    time_s: np.ndarray, daily_ppm: float, warm_up_ppm: float, rng: np.random.Generator
) -> np.ndarray:
    """The clock error of a receiver that is switched on cold as each day begins."""
    daily = daily_ppm * np.cos(2 * np.pi * (time_s / DAY_S + rng.random()))
    wander = Wander.drawn(min(_RECEIVER_PPM, daily_ppm / 3), 20 * DAY_S, rng)
    return daily + wander.at(time_s) + warm_up_ppm * np.exp(-(time_s % DAY_S) / _WARM_UP_S)

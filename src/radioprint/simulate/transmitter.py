"""What a simulated signal must provide. Its front end names it in `FrontEnd.simulator`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pkgutil import resolve_name
from typing import ClassVar

import numpy as np

from radioprint.errors import InputError
from radioprint.signals import SignalOption, front_end_class, installed


@dataclass(frozen=True)
class Flaw:
    """How one hardware flaw is distributed."""

    mean: float
    spread: float
    """Standard deviation among devices."""
    drift: float
    """Standard deviation among the captures of one device."""


@dataclass(frozen=True)
class Transmitter(ABC):
    """A model of radio: its waveform and the flaws of its hardware. Subclasses give defaults."""

    signal: ClassVar[str]
    options: ClassVar[tuple[SignalOption, ...]] = ()
    """Fields that ``simulate`` offers as options, besides those that the front end offers."""

    sample_rate_hz: float
    frequency_hz: float
    snr_db: tuple[float, float]
    """The range from which each burst's SNR is drawn."""
    delay_spread_s: float
    """The RMS delay of the channel's echoes."""

    @property
    @abstractmethod
    def flaws(self) -> Mapping[str, Flaw]:
        """Every flaw by name. ``cfo_ppm``, the crystal against the receiver's, is required.

        The fleet applies it to the carrier; `transmit` applies it to the symbol clock.
        """

    @abstractmethod
    def transmit(
        self, flaws: Mapping[str, np.ndarray], address: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Send bursts with random payloads and timing: complex (bursts, samples), power near 1.

        Each flaw holds one value a burst. `address` is the 24-bit identity to send, if the signal
        has one. Rows begin and end with a short silence.
        """

    def device_name(self, number: int, address: int) -> str:
        """The label of a simulated device."""
        return f"{self.signal}-{number:03d}"


def transmitter_class(signal: str) -> type[Transmitter]:
    """The simulated transmitter that a signal's plug-in names."""
    simulator = front_end_class(signal).simulator
    if simulator is None:
        choices = ", ".join(each.name for each in installed() if each.simulator)
        raise InputError(f"cannot simulate {signal!r}; choose one of {choices}")
    return resolve_name(simulator)


def simulated_options() -> Iterator[tuple[str, SignalOption]]:
    """Each signal's name with each option that its transmitter takes."""
    for signal in installed():
        if signal.simulator:
            kind = transmitter_class(signal.name)
            own = {field.name.removesuffix("_hz") for field in fields(kind)}
            options = {each.name: each for each in (*signal.options, *kind.options)}
            yield from ((signal.name, each) for name, each in options.items() if name in own)

"""What a simulated signal must provide. A new one subclasses `Transmitter` and is named below."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import ClassVar

import numpy as np

from radioprint.errors import InputError

TRANSMITTERS = {
    "lora": "radioprint.simulate.lora:LoRaTransmitter",
    "adsb": "radioprint.simulate.adsb:AdsbTransmitter",
    "wifi": "radioprint.simulate.wifi:WiFiTransmitter",
    "generic": "radioprint.simulate.generic:GenericTransmitter",
}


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

    sample_rate_hz: float
    frequency_hz: float
    snr_db: tuple[float, float]
    """The range from which each burst's SNR is drawn."""
    delay_spread_s: float
    """The RMS delay of the channel's echoes."""

    @property
    @abstractmethod
    def flaws(self) -> Mapping[str, Flaw]:
        """Every flaw by name. ``cfo_ppm`` is required; the fleet applies it to the carrier."""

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
    """Look up the simulated transmitter of a signal."""
    if signal not in TRANSMITTERS:
        raise InputError(f"cannot simulate {signal!r}; choose one of {', '.join(TRANSMITTERS)}")
    return resolve_name(TRANSMITTERS[signal])

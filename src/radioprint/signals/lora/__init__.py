"""LoRa: find the chirps, take the symbols out and measure what the transmitter added."""

from radioprint.signals.lora.front_end import LoRa

__all__ = ["LoRa"]

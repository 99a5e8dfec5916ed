"""LoRa: find the chirps, read who sent them and measure what the transmitter added."""

from radioprint.signals.lora.chirp import DELIMITER_SYMBOLS, Chirp, sweep_cycles
from radioprint.signals.lora.coding import Header, encode, needs_low_rate
from radioprint.signals.lora.front_end import LoRa
from radioprint.signals.lora.identity import lorawan_sender, sync_symbols

__all__ = [
    "DELIMITER_SYMBOLS",
    "Chirp",
    "Header",
    "LoRa",
    "encode",
    "lorawan_sender",
    "needs_low_rate",
    "sweep_cycles",
    "sync_symbols",
]

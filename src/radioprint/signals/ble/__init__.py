"""Bluetooth Low Energy: legacy advertising packets on the LE 1M PHY."""

from radioprint.signals.ble.front_end import Ble
from radioprint.signals.ble.gfsk import BIT_RATE_HZ, phase_cycles
from radioprint.signals.ble.link_layer import CHANNELS_HZ, to_packet

__all__ = ["BIT_RATE_HZ", "CHANNELS_HZ", "Ble", "phase_cycles", "to_packet"]

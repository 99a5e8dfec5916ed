"""Carrier offsets that another receiver, such as a LoRaWAN gateway, measured and logged."""

from radioprint.signals.log.front_end import Log, LogStream

__all__ = ["Log", "LogStream"]

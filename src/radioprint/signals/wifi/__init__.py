"""Wi-Fi (802.11a/g/n and later), fingerprinted on the legacy preamble and the symbol clock."""

from radioprint.signals.wifi.front_end import WiFi

__all__ = ["WiFi"]

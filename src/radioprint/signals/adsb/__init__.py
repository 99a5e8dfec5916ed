"""Mode S and ADS-B: pulses at 1090 MHz that spell the address of an aircraft."""

from radioprint.signals.adsb.decoder import Decoder
from radioprint.signals.adsb.front_end import Adsb

__all__ = ["Adsb", "Decoder"]

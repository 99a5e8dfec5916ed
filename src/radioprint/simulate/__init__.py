"""Recordings of simulated fleets, with known flaws."""

from radioprint.simulate.fleet import Fleet
from radioprint.simulate.transmitter import Flaw, Transmitter, transmitter_class

__all__ = ["Flaw", "Fleet", "Transmitter", "transmitter_class"]

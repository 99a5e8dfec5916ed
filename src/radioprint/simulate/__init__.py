"""Recordings of simulated fleets, with known flaws."""

from radioprint.simulate.fleet import Fleet
from radioprint.simulate.transmitter import Flaw, Transmitter, transmitter_class
from radioprint.simulate.writing import simulate

__all__ = ["Flaw", "Fleet", "Transmitter", "simulate", "transmitter_class"]

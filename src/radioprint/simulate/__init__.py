"""Recordings of simulated fleets, with known flaws."""

from radioprint.simulate.fleet import Fleet
from radioprint.simulate.scenes import Captures
from radioprint.simulate.site import Site, Sky
from radioprint.simulate.transmitter import Flaw, Transmitter, simulated_options, transmitter_class
from radioprint.simulate.writing import simulate

__all__ = [
    "Captures",
    "Flaw",
    "Fleet",
    "Site",
    "Sky",
    "Transmitter",
    "simulate",
    "simulated_options",
    "transmitter_class",
]

"""Recordings in, measured bursts out: detect, align and strip the message."""

from radioprint.signals.bursts import Bursts, Origin
from radioprint.signals.front_end import CARRIER_OFFSET, Feature, FrontEnd, Search, Tuning
from radioprint.signals.options import Reading
from radioprint.signals.reading import nothing_found, read_bursts
from radioprint.signals.registry import front_end_class
from radioprint.signals.scanner import Scanner
from radioprint.signals.settings import choose_front_end, tuning_of

__all__ = [
    "CARRIER_OFFSET",
    "Bursts",
    "Feature",
    "FrontEnd",
    "Origin",
    "Reading",
    "Scanner",
    "Search",
    "Tuning",
    "choose_front_end",
    "front_end_class",
    "nothing_found",
    "read_bursts",
    "tuning_of",
]

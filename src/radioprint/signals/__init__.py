"""Recordings in, measured bursts out: detect, align and strip the message."""

from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import CARRIER_OFFSET, Feature, FrontEnd, Search, Tuning
from radioprint.signals.registry import front_end_class
from radioprint.signals.scanner import Scanner

__all__ = [
    "CARRIER_OFFSET",
    "Bursts",
    "Feature",
    "FrontEnd",
    "Scanner",
    "Search",
    "Tuning",
    "front_end_class",
]

"""Recordings in, measured bursts out: find, decode the identity, measure."""

from radioprint.signals.bursts import Bursts, Origin
from radioprint.signals.claims import StreamClaims
from radioprint.signals.extraction import extract, write_bursts
from radioprint.signals.front_end import (
    CARRIER_OFFSET,
    CLOCK_MISMATCH,
    SWAPPED_IQ,
    Feature,
    FrontEnd,
    Search,
    SignalOption,
    Tuning,
)
from radioprint.signals.inspection import inspect
from radioprint.signals.options import Reading
from radioprint.signals.pipeline.cutting import Stretch, cut_out
from radioprint.signals.pipeline.measuring import measure_cuts
from radioprint.signals.pipeline.mirror import warn_of_swap
from radioprint.signals.pipeline.origin import Run, located
from radioprint.signals.pipeline.parcels import is_too_long_to_hold, parcels
from radioprint.signals.pipeline.reader import nothing_found, read_bursts
from radioprint.signals.pipeline.scanner import Scanner, scan
from radioprint.signals.pipeline.screening import ClippingWatch
from radioprint.signals.registry import front_end_class, installed, signal_names
from radioprint.signals.sampling import Sample
from radioprint.signals.settings import choose_front_end, note_assumed_rate, own_options, tuning_of

__all__ = [
    "CARRIER_OFFSET",
    "CLOCK_MISMATCH",
    "SWAPPED_IQ",
    "Bursts",
    "ClippingWatch",
    "Feature",
    "FrontEnd",
    "Origin",
    "Reading",
    "Run",
    "Sample",
    "Scanner",
    "Search",
    "SignalOption",
    "StreamClaims",
    "Stretch",
    "Tuning",
    "choose_front_end",
    "cut_out",
    "extract",
    "front_end_class",
    "inspect",
    "installed",
    "is_too_long_to_hold",
    "located",
    "measure_cuts",
    "note_assumed_rate",
    "nothing_found",
    "own_options",
    "parcels",
    "read_bursts",
    "scan",
    "signal_names",
    "tuning_of",
    "warn_of_swap",
    "write_bursts",
]

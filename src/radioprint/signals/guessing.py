"""Telling which signal some recordings hold."""

from collections.abc import Sequence

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings import Recording
from radioprint.signals.front_end import FrontEnd, Tuning
from radioprint.signals.measuring import measure_cuts
from radioprint.signals.registry import front_end_class
from radioprint.signals.scanner import scan
from radioprint.signals.settings import examples_of

_CANDIDATES = ("wifi", "adsb", "lora")
_EXAMPLES_TRIED = 8


def guess_signal(recordings: Sequence[Recording]) -> str:
    """The signal whose front end recognises the opening bursts; ``generic`` if none does."""
    first = next((each for each in recordings if each.sample_rate_hz), None)
    if first is None or first.sample_rate_hz is None:
        return "generic"
    tuning = Tuning(first.sample_rate_hz, first.frequency_hz)
    examples = examples_of(recordings, first.sample_rate_hz)
    for signal in _CANDIDATES:
        try:
            front_end = front_end_class(signal).suited_to(examples, tuning)
            hits = [_recognises(front_end, iq, tuning) for iq in examples[:_EXAMPLES_TRIED]]
        except InputError:  # such as a rate that cannot hold this signal
            continue
        if hits and np.mean(hits) >= 0.5:
            return signal
    return "generic"


def _recognises(front_end: FrontEnd, iq: np.ndarray, tuning: Tuning) -> bool:
    is_cut = len(iq) <= front_end.longest_cut(tuning) and front_end.is_cut(iq, tuning)
    if is_cut:
        # Told that a cut is its signal, a front end digs deep enough to find it in any other.
        burst = measure_cuts(iq[None], front_end, tuning)
        if burst.usable[0] and burst.snr_db[0] > 0:
            return True
    return bool(scan(iq, front_end, tuning).usable.any())

"""Telling which signal some recordings hold."""

from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings import Recording
from radioprint.signals.front_end import FrontEnd, Tuning
from radioprint.signals.pipeline.measuring import measure_cuts
from radioprint.signals.pipeline.scanner import scan
from radioprint.signals.registry import installed
from radioprint.signals.settings import examples_of

FALLBACK = "generic"
_EXAMPLES_TRIED = 8


def guess_signal(recordings: Sequence[Recording]) -> str:
    """The signal whose front end recognises the opening bursts; `FALLBACK` if none does."""
    if any(each.is_log for each in recordings):
        return "log"
    first = next((each for each in recordings if each.sample_rate_hz), None)
    if first is None or first.sample_rate_hz is None:
        return FALLBACK
    tuning = Tuning(first.sample_rate_hz, first.frequency_hz)
    examples = examples_of(recordings, first.sample_rate_hz)
    guessable = (kind for kind in installed() if kind.guess_rank is not None)
    for kind in sorted(guessable, key=attrgetter("guess_rank")):
        with suppress(InputError):  # such as a rate that cannot hold this signal
            if recognises(kind.suited_to(examples, tuning), examples, tuning):
                return kind.name
    return FALLBACK


def recognises(front_end: FrontEnd, examples: Sequence[np.ndarray], tuning: Tuning) -> bool:
    """Whether it finds its signal in at least half of the first few examples."""
    hits = [_recognises(front_end, iq, tuning) for iq in examples[:_EXAMPLES_TRIED]]
    return bool(hits) and 2 * sum(hits) >= len(hits)


def _recognises(front_end: FrontEnd, iq: np.ndarray, tuning: Tuning) -> bool:
    is_cut = len(iq) <= front_end.longest_cut(tuning) and front_end.is_cut(iq, tuning)
    if is_cut:
        # Told that a cut is its signal, a front end digs deep enough to find it in any other.
        burst = measure_cuts(iq[None], front_end, tuning)
        if burst.usable[0] and burst.snr_db[0] > 0:
            return True
    return bool(scan(iq, front_end, tuning).usable.any())

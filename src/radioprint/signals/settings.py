"""Choosing a front end's settings from the first recordings, and applying them to later ones."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from heapq import nlargest
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings import Recording
from radioprint.signals.front_end import FrontEnd, Tuning
from radioprint.signals.pipeline.screening import (
    blank_damage,
    faults,
    require_short_rows,
    require_signal,
)
from radioprint.signals.registry import front_end_class
from radioprint.units import RADIO_HZ, format_hertz, parse_frequency, parse_hertz

logger = logging.getLogger(__name__)

_MOST_EXAMPLES = 64
_EXAMPLE_SAMPLES = 1 << 22
_STRETCH = 1 << 21
_STRETCHES_TRIED = 16


def choose_front_end(signal: str, recordings: Sequence[Recording], **options: Any) -> FrontEnd:
    """Settle a signal's settings for a new gallery.

    `options` are the signal's own; None leaves one open.
    """
    kind = front_end_class(signal)
    chosen = own_options(kind, options, signal)
    if not recordings:
        raise InputError("no recordings were given")
    require_kind(recordings, kind)
    if kind.reads_logs:
        return kind.for_logs(recordings)
    require_short_rows(recordings)
    require_signal(recordings)
    first = next((each for each in recordings if each.sample_rate_hz), recordings[0])
    frequency_hz = next((each.frequency_hz for each in recordings if each.frequency_hz), None)
    examples = examples_of(recordings, first.sample_rate_hz, kind)
    with naming(first.file):
        parse_frequency(frequency_hz, first.sample_rate_hz)
        if not first.sample_rate_hz:
            return kind.without_rate(examples, frequency_hz)
        return kind.suited_to(examples, Tuning(first.sample_rate_hz, frequency_hz), **chosen)


def tuning_of(recording: Recording, front_end: FrontEnd) -> Tuning:
    """How a recording was taken; the gallery's rate and frequency serve where it states none."""
    rate_hz = recording.sample_rate_hz or front_end.sample_rate_hz
    if rate_hz < front_end.lowest_rate_hz:
        rates_hz = (rate_hz, front_end.sample_rate_hz, front_end.lowest_rate_hz)
        have, enrolled, lowest = (format_hertz(each, "S/s") for each in rates_hz)
        raise InputError(
            f"{recording.file}: {have} holds too little bandwidth for a gallery enrolled at "
            f"{enrolled}; record at {lowest} or more, or correct --rate"
        )
    if not max(rate_hz, RADIO_HZ[0]) <= (recording.frequency_hz or RADIO_HZ[1]) <= RADIO_HZ[1]:
        with naming(recording.file):
            parse_frequency(recording.frequency_hz, rate_hz)
    return Tuning(rate_hz, recording.frequency_hz or front_end.frequency_hz)


def note_assumed_rate(recordings: Sequence[Recording], front_end: FrontEnd) -> None:
    """Say so if the gallery's rate serves for some of the recordings."""
    unstated = [each for each in recordings if not each.sample_rate_hz]
    if unstated and front_end.uses_rate:
        logger.info(
            "no sample rate is stated for %s: taking the gallery's %s; --rate gives another",
            files_of(unstated),
            format_hertz(front_end.sample_rate_hz, "S/s"),
            extra={"once": "rate"},
        )


def require_kind(recordings: Sequence[Recording], kind: type[FrontEnd]) -> None:
    """Raise for a log where the signal needs samples, and the reverse."""
    if odd := next((each for each in recordings if each.is_log != kind.reads_logs), None):
        held, needed = ("text, such as a log", "samples") if odd.is_log else ("samples", "a log")
        raise InputError(
            f"{odd.file}: it holds {held}, but the signal {kind.name} needs {needed}; "
            "logs and recordings each need a gallery of their own"
        )


def files_of(recordings: Sequence[Recording]) -> str:
    """Name the first file, and count the rest."""
    others = len({each.file for each in recordings}) - 1
    return f"{recordings[0].file} and {others} more" if others else recordings[0].file


def examples_of(
    recordings: Sequence[Recording], sample_rate_hz: float | None, kind: type[FrontEnd] = FrontEnd
) -> list[np.ndarray]:
    """A few sound 1-D bursts or stretches, spread over the recordings of one rate."""
    recordings = [each for each in recordings if each.sample_rate_hz == sample_rate_hz]
    chosen = recordings[:: -(-len(recordings) // _MOST_EXAMPLES)]
    examples: list[np.ndarray] = []
    for recording in chosen:
        for example in islice(_examples_in(recording, kind), _MOST_EXAMPLES // len(chosen)):
            if not faults(example[None])[0]:
                examples.append(example)
            if sum(map(len, examples)) >= _EXAMPLE_SAMPLES:
                return examples
    return examples


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Put the file's name in front of an input error that lacks it."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(file):
            raise
        raise InputError(f"{file}: {error}") from None


def own_options(kind: type, options: dict[str, Any], signal: str) -> dict[str, Any]:
    """The user's options as fields of the dataclass `kind`, which may add ``_hz`` to a name."""
    own = {field.name for field in fields(kind)}
    chosen = {}
    for name, value in options.items():
        if value is None:
            continue
        setting = name if name in own else f"{name}_hz"
        if setting not in own:
            raise InputError(
                f"--{name.replace('_', '-')} does not apply to the signal {signal}; leave it out"
            )
        declared = {each.name: each.kind for each in getattr(kind, "options", ())}
        if declared.get(name) is int and not isinstance(value, Integral):
            raise InputError(f"{name} must be a whole number, not {value!r}")
        chosen[setting] = parse_hertz(value, name) if setting.endswith("_hz") else value
    return chosen


def _examples_in(recording: Recording, kind: type[FrontEnd]) -> Iterator[np.ndarray]:
    samples = recording.samples
    if len(samples.shape) == 2:
        yield from (samples[row : row + 1][0, :_STRETCH] for row in range(samples.shape[0]))
    elif marked := [each for each in recording.annotations if 0 < each.length <= _STRETCH]:
        for each in marked:
            cut = samples[each.start : each.start + each.length]
            if each.band_hz and recording.sample_rate_hz and not faults(cut[None])[0]:
                cut = kind.isolate(cut, each.band_hz, Tuning(recording.sample_rate_hz))
            yield cut
    else:
        # A recording may open with a long silence, so the loudest early stretches stand for it.
        firsts = range(0, samples.shape[0], _STRETCH)[:_STRETCHES_TRIED]
        stretches = (blank_damage(samples[first : first + _STRETCH])[0] for first in firsts)
        yield from nlargest(2, stretches, key=lambda iq: np.vdot(iq, iq).real)

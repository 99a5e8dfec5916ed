"""Squaring the user's signal options with what a gallery remembers."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from radioprint.errors import InputError
from radioprint.recordings import Recording
from radioprint.signals import FrontEnd, choose_front_end
from radioprint.signals.guessing import guess_signal
from radioprint.signals.registry import signal_names
from radioprint.signals.settings import own_options

logger = logging.getLogger(__name__)

_FIRST_GUESSES = ("sf",)
"""Settings that only say what to try first, and so may differ from the enrollment's."""


def chosen(
    path: Path,
    former: FrontEnd | None,
    recordings: Sequence[Recording],
    signal: str | None,
    **options: Any,
) -> FrontEnd:
    """The front end of a new gallery. A retrained one inherits what the user leaves unsaid."""
    if former and signal in (None, former.name):
        signal = former.name
        recordings = [
            replace(
                each,
                sample_rate_hz=each.sample_rate_hz or former.sample_rate_hz,
                frequency_hz=each.frequency_hz or former.frequency_hz,
            )
            for each in recordings
        ]
    if signal is None:
        signal = guess_signal(recordings)
        # Anything passes for generic, even LoRa at a wrong rate, so only the user may choose it.
        if signal == "generic":
            raise InputError(
                f"{path} is new, so it needs --signal: one of {', '.join(signal_names())}"
            )
        logger.info("taking the signal to be %s; --signal chooses another", signal)
    return choose_front_end(signal, recordings, **options)


def as_stated(path: Path, front_end: FrontEnd, signal: str | None, **options: Any) -> FrontEnd:
    """A gallery's front end under options that must not contradict it."""
    if signal not in (None, front_end.name):
        raise _contradiction(path, "signal", front_end.name, signal)
    stated = own_options(type(front_end), options, front_end.name)
    for name, value in stated.items():
        if name not in _FIRST_GUESSES and value != getattr(front_end, name):
            raise _contradiction(path, name.removesuffix("_hz"), getattr(front_end, name), value)
    return replace(front_end, **stated)


def _contradiction(path: Path, option: str, enrolled: object, stated: object) -> InputError:
    return InputError(
        f"{path} was enrolled with --{option} {enrolled}, not {stated}; leave the option out, or "
        "use another gallery"
    )

"""The installed signals, found by entry point. Each is imported only when asked for."""

import logging
from collections.abc import Iterator
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from radioprint.errors import InputError
from radioprint.signals.front_end import FrontEnd

logger = logging.getLogger(__name__)

GROUP = "radioprint.signals"


def signal_names() -> list[str]:
    """The names that ``--signal`` takes."""
    return list(_entry_points())


def front_end_class(signal: str) -> type[FrontEnd]:
    """Load the front end of a signal, or raise an `InputError` that names its plug-in."""
    if signal not in signal_names():
        raise InputError(
            f"unknown signal {signal!r}: no plug-in of that name is installed; install it, or "
            f"choose one of {', '.join(signal_names())}"
        )
    try:
        return _entry_points()[signal].load()
    except Exception as error:  # another package's code can raise anything
        raise InputError(
            f"the plug-in of the signal {signal!r} does not load ({error}); install it again"
        ) from error


def installed() -> Iterator[type[FrontEnd]]:
    """Every front end. A broken plug-in does not stop the others."""
    for signal in signal_names():
        try:
            yield front_end_class(signal)
        except InputError as error:
            logger.warning("%s", error)


@cache
def _entry_points() -> dict[str, EntryPoint]:
    return {each.name: each for each in entry_points(group=GROUP)}

"""The options that say how input is read, and the front end that they lead to."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from radioprint.errors import InputError
from radioprint.recordings import Recording, Source, read
from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import FrontEnd
from radioprint.signals.guessing import guess_signal
from radioprint.signals.reading import read_bursts
from radioprint.signals.registry import FRONT_ENDS
from radioprint.signals.settings import choose_front_end, own_options
from radioprint.units import Hertz

logger = logging.getLogger(__name__)

_FIRST_GUESSES = ("sf",)
"""Settings that only say what to try first, and so may differ from the enrollment's."""


@dataclass(frozen=True)
class Reading:
    """The input options of every command; Python takes them as keyword arguments."""

    signal: str | None = None
    rate: Hertz | None = None
    frequency: Hertz | None = None
    dtype: str | None = None
    key: str | None = None
    own: dict[str, Any] = field(default_factory=dict)
    """The signal's own options."""

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Sort keyword arguments into the shared options and the signal's own."""
        shared = {each.name for each in fields(cls)} - {"own"}
        own = {k: v for k, v in options.items() if k not in shared and v is not None}
        return cls(**{k: v for k, v in options.items() if k in shared}, own=own)

    def recordings(self, source: Source) -> list[Recording]:
        """Open the input."""
        return read(
            source, rate=self.rate, frequency=self.frequency, dtype=self.dtype, key=self.key
        )

    def new_front_end(
        self, recordings: Sequence[Recording], former: FrontEnd | None = None
    ) -> FrontEnd:
        """The front end of a new gallery. A retrained one inherits what the user leaves unsaid."""
        signal = self.signal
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
            # Anything passes for generic, even LoRa at a wrong rate, so the user must choose it.
            if signal == "generic":
                raise InputError(f"a new gallery needs --signal: one of {', '.join(FRONT_ENDS)}")
            logger.info("taking the signal to be %s; --signal chooses another", signal)
        return choose_front_end(signal, recordings, **self.own)

    def applied_to(self, front_end: FrontEnd) -> FrontEnd:
        """A gallery's front end under these options, which must not contradict it."""
        if self.signal not in (None, front_end.name):
            raise _contradiction("signal", front_end.name, self.signal)
        stated = own_options(type(front_end), self.own, front_end.name)
        for name, value in stated.items():
            if name not in _FIRST_GUESSES and value != getattr(front_end, name):
                raise _contradiction(name.removesuffix("_hz"), getattr(front_end, name), value)
        return replace(front_end, **stated)

    def bursts(
        self, recordings: Sequence[Recording], front_end: FrontEnd, **how: Any
    ) -> Iterator[Bursts]:
        """`read_bursts`, to which `how` goes."""
        return read_bursts(recordings, front_end, **how)


def _contradiction(option: str, enrolled: object, stated: object) -> InputError:
    return InputError(
        f"the gallery was enrolled with --{option} {enrolled}, not {stated}; leave the option out, "
        "or use another gallery"
    )

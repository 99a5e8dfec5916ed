"""The options that say how input is read, and the front end that they lead to."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings import Recording, Source, read, swapped, with_iq_swapped
from radioprint.signals.bursts import Bursts
from radioprint.signals.claims import with_claims
from radioprint.signals.front_end import FrontEnd
from radioprint.signals.guessing import FALLBACK, guess_signal
from radioprint.signals.pipeline.reader import read_bursts
from radioprint.signals.registry import signal_names
from radioprint.signals.settings import choose_front_end, own_options
from radioprint.units import Hertz

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    """The input options of every command; Python takes them as keyword arguments."""

    signal: str | None = None
    rate: Hertz | None = None
    frequency: Hertz | None = None
    dtype: str | None = None
    key: str | None = None
    claims: str | None = None
    """Where the bursts' identities come from, in place of the signal's own decoding."""
    swap_iq: bool = False
    labels: Any = None
    """In Python, the device of each row, as `read` takes it; `days` and `receivers` likewise."""
    days: Any = None
    receivers: Any = None
    own: dict[str, Any] = field(default_factory=dict)
    """The signal's own options."""

    def __post_init__(self) -> None:
        if not isinstance(self.swap_iq, int | np.bool_):
            raise InputError(f"swap_iq must be True or False, not {self.swap_iq!r}")
        if not isinstance(self.claims, str | os.PathLike | None):
            raise InputError("claims must be 'labels', 'rtl_433' or the path of a log")

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Sort keyword arguments into the shared options and the signal's own."""
        own = {name: value for name, value in options.items() if value is not None}
        shared = {each.name for each in fields(cls)} - {"own"}
        return cls(**{name: own.pop(name) for name in shared & own.keys()}, own=own)

    def recordings(self, source: Source) -> list[Recording]:
        """Open the input."""
        recordings = read(
            source,
            rate=self.rate,
            frequency=self.frequency,
            dtype=self.dtype,
            key=self.key,
            labels=self.labels,
            days=self.days,
            receivers=self.receivers,
        )
        return list(map(with_iq_swapped, recordings)) if self.swap_iq else recordings

    def corrected(self, iq: np.ndarray) -> np.ndarray:
        """A stream's samples as `recordings` would give them."""
        return swapped(iq) if self.swap_iq else iq

    def new_front_end(
        self,
        recordings: Sequence[Recording],
        former: FrontEnd | None = None,
        *,
        lasting: bool = True,
    ) -> FrontEnd:
        """The front end of a new gallery. A retrained one inherits what the user leaves unsaid.

        Anything passes for generic, even LoRa at a wrong rate, so it is guessed only for work
        that is not `lasting`, such as a look at a file.
        """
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
            if signal == FALLBACK and lasting:
                raise InputError(
                    f"{recordings[0].file}: no signal is recognised in it, so it needs --signal: "
                    f"one of {', '.join(signal_names())}"
                )
            logger.info("taking the signal to be %s; --signal chooses another", signal)
        return choose_front_end(signal, recordings, **self.own)

    def applied_to(self, front_end: FrontEnd) -> FrontEnd:
        """A gallery's front end under these options, which must not contradict it."""
        if self.signal not in (None, front_end.name):
            raise _contradiction("signal", front_end.name, self.signal)
        stated = own_options(type(front_end), self.own, front_end.name)
        guesses = {each.name for each in front_end.options if each.first_guess}
        for name, value in stated.items():
            if name.removesuffix("_hz") not in guesses and value != getattr(front_end, name):
                raise _contradiction(name.removesuffix("_hz"), getattr(front_end, name), value)
        return replace(front_end, **stated)

    def bursts(
        self, recordings: Sequence[Recording], front_end: FrontEnd, **how: Any
    ) -> Iterator[Bursts]:
        """`read_bursts`, to which `how` goes, with the identities that `claims` asks for."""
        batches = read_bursts(recordings, front_end, **how)
        return batches if self.claims is None else with_claims(batches, self.claims, front_end)


def _contradiction(option: str, enrolled: object, stated: object) -> InputError:
    return InputError(
        f"the gallery was enrolled with --{option} {enrolled}, not {stated}; leave the option out, "
        "or use another gallery"
    )

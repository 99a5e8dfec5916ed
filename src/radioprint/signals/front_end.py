"""What a signal must provide. A plug-in subclasses `FrontEnd`, and names it in `registry.GROUP`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings import Recording
from radioprint.signals.bursts import Bursts
from radioprint.table import text_column
from radioprint.units import format_hertz

CARRIER_OFFSET = "cfo_hz"
"""The feature that moves with the receiver's clock, and that an attacker can copy."""
CLOCK_MISMATCH = "clock_mismatch_ppm"
"""The symbol clock's error less the carrier's: nil wherever one crystal drives both."""
SWAPPED_IQ = "I and Q seem to be swapped"
"""The `Bursts.skipped` by which a front end says that a burst is its signal's mirror image."""


@dataclass(frozen=True)
class SignalOption:
    """An option of one signal: ``--name`` on the command line, and a keyword in Python."""

    name: str
    """It sets the front end's field of this name, or of this name and ``_hz``."""
    help: str
    kind: type = str
    first_guess: bool = False
    """Whether it only says what to try first, and so may differ from the enrollment's."""


@dataclass(frozen=True)
class Feature:
    """A measured quantity, with what physics says about it before any device is enrolled."""

    name: str
    """Ends in its unit."""
    drift: float
    """The least standard deviation to expect between two captures of one device."""
    spread: float
    """The standard deviation to expect among devices of one model."""
    self_assessed: bool = False
    """Whether each burst states this feature's error in `Bursts.variance`, in place of `noise`."""
    formerly: str | None = None
    """The name under which earlier galleries hold the same quantity."""


@dataclass(frozen=True)
class Tuning:
    """How the receiver was set while it took some samples."""

    sample_rate_hz: float
    frequency_hz: float | None = None


class Search(ABC):
    """Finds bursts in one continuous source, a block at a time, and may remember earlier blocks.

    Blocks lie on a fixed grid from the source's first sample, so the result cannot depend on how
    the samples arrive. All three sizes count samples at the source's rate.
    """

    block: int
    before: int
    """Context wanted ahead of a block."""
    after: int
    """Context wanted behind it: enough to measure a burst that starts on its last sample."""

    @abstractmethod
    def find(self, iq: np.ndarray, first: int, stop: int) -> Bursts:
        """Measure the bursts that start in ``iq[first:stop]``, in order; starts index `iq`.

        The context is shorter at either end of the source. `iq` is finite and read-only.
        """


@dataclass(frozen=True)
class FrontEnd(ABC):
    """Turns one kind of signal into features and a residual that the message does not reach.

    Its fields are the settings that a gallery stores as JSON. Level, carrier phase, timing and
    payload must not move what it measures.
    """

    name: ClassVar[str]
    simulator: ClassVar[str | None] = None
    """Where its `radioprint.simulate.Transmitter` is, as ``module:class``."""
    options: ClassVar[tuple[SignalOption, ...]] = ()
    guess_rank: ClassVar[int | None] = None
    """Without ``--signal``, signals are tried from the lowest rank up. None: never guessed."""
    least_bursts: ClassVar[int] = 8
    """The fewest usable bursts from which a device is enrolled."""
    usual_rate_hz: ClassVar[float | None] = None
    """Named in the hint when a recording states no rate."""
    echo_delay_s: ClassVar[float] = 50e-9
    """A usual delay spread; training adds such echoes to learn what a channel can change."""
    usual_frequency_hz: ClassVar[float] = 900e6
    """Turns parts per million into hertz where no frequency is stated."""
    residual_version: ClassVar[int] = 1
    """Raised whenever the residual changes its meaning; older experts then get no weight."""
    one_mode_a_device: ClassVar[bool] = False
    """Whether a burst in a mode in which a device was never enrolled cannot be that device's."""
    reads_logs: ClassVar[bool] = False
    """Whether its input is logs, for `for_logs` and `logged`, in place of samples."""

    sample_rate_hz: float
    """The rate of the first enrollment."""
    frequency_hz: float | None
    """The nominal channel, from which carrier offsets are counted."""

    @classmethod
    def suited_to(cls, examples: Sequence[np.ndarray], tuning: Tuning, **options: Any) -> Self:
        """Choose the settings for a new gallery, or raise `InputError` for an unfit tuning.

        `examples` are the first 1-D bursts or opening stretches of the input, and `options` are
        the user's own choices for this signal.
        """
        return cls(tuning.sample_rate_hz, tuning.frequency_hz, **options)

    @classmethod
    def without_rate(cls, examples: Sequence[np.ndarray], frequency_hz: float | None) -> Self:
        """Choose the settings when no recording states its rate, which most signals refuse."""
        usual = format_hertz(cls.usual_rate_hz or 250e3, "").replace(" ", "")
        raise InputError(f"the sample rate is not stated; pass it, such as --rate {usual}")

    @classmethod
    def for_logs(cls, logs: Sequence[Recording]) -> Self:
        """Choose the settings for a new gallery, if `reads_logs`."""
        raise NotImplementedError

    def logged(self, logs: Sequence[Recording]) -> Iterator[Bursts]:
        """The located bursts of some logs, in batches, if `reads_logs`."""
        raise NotImplementedError

    @classmethod
    def restored(cls, settings: Mapping[str, Any]) -> Self:
        """The front end of a stored gallery, whose settings an earlier version may have written."""
        return cls(**{f.name: settings[f.name] for f in fields(cls) if f.name in settings})

    @property
    def uses_rate(self) -> bool:
        """Whether what it measures depends on the sample rate."""
        return not self.reads_logs

    @property
    def hertz_per_ppm(self) -> float:
        """At `frequency_hz`, or where this signal usually is."""
        return 1e-6 * (self.frequency_hz or self.usual_frequency_hz)

    @property
    def lowest_rate_hz(self) -> float:
        """Recordings below this rate hold too little bandwidth and are refused."""
        return 0.0

    @property
    @abstractmethod
    def features(self) -> tuple[Feature, ...]:
        """The columns of `Bursts.features`; `CARRIER_OFFSET` comes first where it is measured."""

    @property
    @abstractmethod
    def residual_shape(self) -> tuple[int, ...]:
        """``(values,)`` where each position has a fixed meaning; ``(2, samples)`` for plain IQ."""

    @abstractmethod
    def longest_cut(self, tuning: Tuning) -> int:
        """The most samples that a file or a lone row can hold and still be one pre-cut burst."""

    @abstractmethod
    def measure(self, cuts: np.ndarray, tuning: Tuning) -> Bursts:
        """Measure each row of finite complex64 `cuts`; `start` is the row."""

    @abstractmethod
    def search(self, tuning: Tuning) -> Search:
        """Begin searching one continuous source."""

    def is_cut(self, iq: np.ndarray, tuning: Tuning) -> bool:
        """Whether a file no longer than `longest_cut` is one burst, not a stretch to search."""
        eighths = np.abs(iq[: len(iq) // 8 * 8].reshape(8, -1)) ** 2
        power = eighths.sum(axis=1)
        return bool(power[1:-1].min() >= 0.1 * power.max())

    def cut_width(self, length: int, tuning: Tuning) -> int:
        """The width to which a cut may be trimmed or padded with zeros, with no change in result.

        Cuts of one width are measured in one call, so few widths make uneven cuts fast.
        """
        return length

    def margin(self, length: int, tuning: Tuning) -> int:
        """The samples to keep on each side of a found burst, for `measure` to work on its cut."""
        return min(max(length // 8, 16), 96)

    @staticmethod
    def isolate(cut: np.ndarray, band_hz: tuple[float, float], tuning: Tuning) -> np.ndarray:
        """Rid an annotated cut of what lies outside its band, if this signal gains by that."""
        return cut

    def carrier_scale(self, bursts: Bursts) -> np.ndarray | float:
        """What turns each carrier offset into the one that `frequency_hz` would show."""
        if self.frequency_hz is None or "channel_hz" not in bursts.details:
            return 1.0
        channel_hz = bursts.details["channel_hz"].astype(float)
        return self.frequency_hz / np.where(
            channel_hz > self.frequency_hz / 4, channel_hz, self.frequency_hz
        )

    def unusable(self, count: int, reason: str = "") -> Bursts:
        """A table of `count` skipped bursts; with 0, the table of a search that found nothing."""
        return Bursts(
            start=np.arange(count),
            length=np.zeros(count, np.int64),
            features=np.zeros((count, len(self.features))),
            residual=np.zeros((count, *self.residual_shape), np.float32),
            snr_db=np.zeros(count),
            level_db=np.zeros(count),
            noise=np.ones(count),
            claimed=text_column(count),
            skipped=text_column(count, reason),
        )

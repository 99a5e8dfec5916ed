"""The receiver's clock, whose error moves every device's carrier offset by the same amount."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from radioprint.errors import InputError
from radioprint.gallery.alignment import Shift, common_shift, has_carrier
from radioprint.gallery.evidence import Evidence
from radioprint.gallery.model import Model
from radioprint.gallery.sampling import Sample
from radioprint.gallery.settings import Method
from radioprint.signals import Bursts

logger = logging.getLogger(__name__)

SAMPLE_SIZE = 384
_LOOK_EVERY_S = 5.0


def note_common_shift(model: Model, bursts: Bursts | None) -> bool:
    """Warn if the whole fleet has moved by enough to matter, and say whether it has."""
    if bursts is None or len(bursts) < 8 or not has_carrier(model):
        return False
    shift = common_shift(model, bursts)
    if shift is None or not shift.decisive or shift.devices < np.clip(len(model.names), 2, 3):
        return False
    if np.mean(_names(model, bursts) != _names(model, shifted_back(bursts, shift.hz))) < 0.25:
        return False
    logger.warning(
        "all %d devices heard have shifted together by %+.0f Hz, which points to the receiver's "
        "clock or tuning; pass --reference NAME to cancel it against a device that you trust",
        shift.devices,
        shift.hz,
    )
    return True


def reference_number(model: Model, name: str) -> int:
    """Check that a device can serve as the reference."""
    if not has_carrier(model):
        raise InputError("this gallery's signal measures no carrier offset; leave out --reference")
    return model.number(name, "--reference")


class ReferenceShifts:
    """The receiver's error on each day and receiver of some input, found before it is judged."""

    def __init__(self, model: Model, name: str, batches: Iterable[Bursts]) -> None:
        number = reference_number(model, name)
        samples: defaultdict[str, Sample] = defaultdict(lambda: Sample(SAMPLE_SIZE))
        for bursts in batches:
            keys = _day_and_receiver(bursts)
            for key in np.unique(keys).tolist():
                samples[key].add(bursts[keys == key])
        self._hz: dict[str, float] = {}
        for key, sample in samples.items():
            if sample.bursts is not None:
                self._hz[key] = _required(common_shift(model, sample.bursts, number), name)

    def cancelled(self, bursts: Bursts) -> Bursts:
        """The bursts as a receiver with the enrollment's clock would have heard them."""
        return shifted_back(
            bursts, np.array([self._hz.get(each, 0) for each in _day_and_receiver(bursts)])
        )


class LiveClock:
    """Follows the receiver's error in a stream: cancels it, or without a reference notes it."""

    def __init__(self, reference: str | None) -> None:
        self._reference = reference
        self._recent = Sample(SAMPLE_SIZE, latest=True)
        self._next_look = 1 if reference else SAMPLE_SIZE // 8
        self._next_time = time.monotonic() + _LOOK_EVERY_S
        self._shift_hz = 0.0
        self._noted = False

    def follow(self, model: Model, bursts: Bursts) -> Bursts:
        """Take in the next bursts, and return them corrected as far as is known."""
        self._recent.add(bursts)
        recent, seen = self._recent.bursts, self._recent.seen
        due = seen >= self._next_look or time.monotonic() >= self._next_time
        if recent is not None and len(bursts) and due:
            # Soon at first, then by the clock, so that neither a busy nor a quiet band suffers.
            self._next_look, self._next_time = 2 * seen, time.monotonic() + _LOOK_EVERY_S
            if self._reference is None:
                self._noted = self._noted or note_common_shift(model, recent)
            elif self._reference in model.numbers:
                shift = common_shift(model, recent, model.numbers[self._reference])
                self._shift_hz = shift.hz if shift else self._shift_hz
        return shifted_back(bursts, self._shift_hz) if self._shift_hz else bursts


def shifted_back(bursts: Bursts, shift_hz: float | np.ndarray) -> Bursts:
    """Take a shift out of the carrier offsets."""
    features = bursts.features.copy()
    features[:, 0] -= shift_hz
    return replace(bursts, features=features)


def _names(model: Model, bursts: Bursts) -> np.ndarray:
    evidence = Evidence.of(bursts, model.scorer.experts)
    decisions = model.decide(evidence, np.full(len(bursts), -1), Method())
    return np.where(decisions.known, decisions.nearest, -1)


def _day_and_receiver(bursts: Bursts) -> np.ndarray:
    return np.array([f"{each.day} {each.receiver}" for each in bursts.origin.recording])


def _required(shift: Shift | None, name: str) -> float:
    if shift is None:
        raise InputError(
            f"the reference {name!r} is not heard on each day and receiver of the input, or is "
            "heard alone and could be any radio; add a recording of it in a sub-folder of its "
            "name, or leave out --reference"
        )
    logger.info("cancelled a receiver offset of %+.0f Hz against %s", shift.hz, name)
    return shift.hz

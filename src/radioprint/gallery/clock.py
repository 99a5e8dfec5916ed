"""The receiver's clock, whose error moves every device's carrier offset by the same amount."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from radioprint.errors import InputError
from radioprint.gallery.evidence import Evidence
from radioprint.gallery.model import Model
from radioprint.gallery.population import CARRIER, LEARNED, MEASURED
from radioprint.gallery.sampling import Sample
from radioprint.signals import Bursts

logger = logging.getLogger(__name__)

SAMPLE_SIZE = 384
_CANDIDATES = 8
_GUESSES = 128
_LOOK_EVERY_S = 5.0


@dataclass(frozen=True)
class Shift:
    """The common shift that best explains some bursts."""

    hz: float
    devices: int
    """How many enrolled devices it lines up."""
    decisive: bool
    """Whether it explains the bursts far better than no shift does."""


def common_shift(model: Model, bursts: Bursts, reference: int | None = None) -> Shift | None:
    """Line the bursts up with the enrolled devices; None if the `reference` is not among them.

    Each burst is matched to a few devices by everything but its carrier offset. Each match implies
    a shift, and the one under which the bursts are likeliest wins.
    """
    matches = _Matches.of(model, bursts, reference)
    guesses = matches.guesses(_said_to_be(model, bursts, reference))
    totals = np.array([np.maximum(matches.scores(guess).max(axis=1), 0).sum() for guess in guesses])
    if reference is not None:
        # Between equal explanations, believe the user that the reference was on the air.
        heard = [reference in matches.by_device(guess) for guess in guesses]
        totals *= np.where(heard, 1.25, 1.0)
    by_device = matches.by_device(guesses[totals.argmax()])
    if not by_device or (reference is not None and reference not in by_device):
        return None
    # Three devices or more average out the drift of the reference itself.
    trusted = list(by_device) if reference is None or len(by_device) >= 3 else [reference]
    shift = np.median([by_device[device] for device in trusted])
    # One stranger's noisy bursts can pass for several devices, but only for neighbouring ones.
    breadth = np.ptp(model.scorer.centres[list(by_device), 0]) / np.sqrt(matches.variance.mean())
    explained = np.mean(matches.scores(shift).max(axis=1) > 0)
    decisive = totals.max() > 1.5 * totals[-1] + len(bursts) / 2 and breadth > 8 and explained > 0.5
    return Shift(float(shift / model.scorer.population.axes[0, 0]), len(by_device), bool(decisive))


def note_common_shift(model: Model, bursts: Bursts | None) -> bool:
    """Warn if the whole fleet seems to have moved, and say whether it did."""
    if bursts is None or len(bursts) < 8 or not has_carrier(model):
        return False
    shift = common_shift(model, bursts)
    if shift is None or not shift.decisive or shift.devices < np.clip(len(model.names), 2, 3):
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
            sessions = _sessions(bursts)
            for session in np.unique(sessions).tolist():
                samples[session].add(bursts[sessions == session])
        self._hz: dict[str, float] = {}
        for session, sample in samples.items():
            if sample.bursts is not None:
                self._hz[session] = _required(common_shift(model, sample.bursts, number), name)

    def cancelled(self, bursts: Bursts) -> Bursts:
        """The bursts as a receiver with the enrollment's clock would have heard them."""
        return shifted_back(bursts, np.array([self._hz.get(each, 0) for each in _sessions(bursts)]))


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


def has_carrier(model: Model) -> bool:
    """Whether the first feature, and so the first axis, is the carrier offset."""
    return bool(model.scorer.population.part[0] == CARRIER)


@dataclass(frozen=True)
class _Matches:
    """(bursts, candidates): who may have sent each burst, and what shift that would mean."""

    devices: np.ndarray
    shifts: np.ndarray
    variance: np.ndarray
    best_scores: np.ndarray

    @classmethod
    def of(cls, model: Model, bursts: Bursts, reference: int | None) -> "_Matches":
        scorer, shape = model.scorer, [MEASURED, LEARNED]
        points, variance = scorer.place(Evidence.of(bursts, scorer.experts))
        blind = variance.copy()
        blind[:, 0] = np.inf
        devices = scorer.shortlist(points, blind, _CANDIDATES)
        if reference is not None:
            devices = np.column_stack([devices, np.full(len(devices), reference)])
        ratios = scorer.log_ratios(points, variance, devices)[..., shape]
        spread = variance[:, :1] + scorer.uncertainty[devices, 0]
        lined_up = np.log(1 + scorer.population.between[0] / spread) / 2
        best_scores = ratios @ model.calibration.weights[shape] + lined_up
        return cls(devices, points[:, :1] - scorer.centres[devices, 0], spread, best_scores)

    def guesses(self, said_to_be_reference: np.ndarray) -> np.ndarray:
        """The shifts worth trying; the last is 0."""
        if said_to_be_reference.any():
            implied = self.shifts[said_to_be_reference, -1]
        else:
            implied = self.shifts[self.best_scores > 0]
        steps, counts = np.unique(np.rint(implied), return_counts=True)
        return np.append(steps[np.argsort(-counts, kind="stable")[:_GUESSES]], 0.0)

    def scores(self, shift: float) -> np.ndarray:
        return self.best_scores - (self.shifts - shift) ** 2 / self.variance / 2

    def by_device(self, shift: float) -> dict[int, float]:
        """Each device that is heard under `shift`, with the shift that its own bursts imply."""
        scores = self.scores(shift)
        rows = np.flatnonzero(scores.max(axis=1) > 0)
        best = rows, scores[rows].argmax(axis=1)
        devices, shifts = self.devices[best], self.shifts[best]
        return {each: float(shifts[devices == each].mean()) for each in set(devices.tolist())}


def _said_to_be(model: Model, bursts: Bursts, reference: int | None) -> np.ndarray:
    """Which bursts' label or decoded identity is the reference's."""
    if reference is None:
        return np.zeros(len(bursts), bool)
    names = {model.names[reference]}
    names |= {identity for identity, senders in model.identities.items() if reference in senders}
    labels = bursts.origin.get("label", bursts.claimed)
    return np.array(
        [not names.isdisjoint(said) for said in zip(labels, bursts.claimed, strict=True)]
    )


def _sessions(bursts: Bursts) -> np.ndarray:
    return np.array([f"{each.day} {each.receiver}" for each in bursts.origin["recording"]])


def _required(shift: Shift | None, name: str) -> float:
    if shift is None:
        raise InputError(
            f"the reference {name!r} is not heard in the input, or not on each of its days and "
            "receivers; add a recording that holds it, or leave out --reference"
        )
    logger.info("cancelled a receiver offset of %+.0f Hz against %s", shift.hz, name)
    return shift.hz

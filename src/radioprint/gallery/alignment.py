"""Finding the one shift of all carrier offsets that lines bursts up with the enrolled devices."""

from dataclasses import dataclass

import numpy as np

from radioprint.gallery.evidence import Evidence
from radioprint.gallery.model import Model
from radioprint.gallery.population import CARRIER, LEARNED, MEASURED
from radioprint.signals import Bursts

_CANDIDATES = 8
_GUESSES = 128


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
    vouched_for = _said_to_be(model, bursts, reference)
    guesses = matches.guesses(vouched_for)
    totals = np.array([np.maximum(matches.scores(guess).max(axis=1), 0).sum() for guess in guesses])
    # Between like explanations, believe that nothing has moved, and then that the user's
    # reference is on the air.
    belief = np.ones(len(guesses))
    if reference is not None:
        belief[[reference in matches.heard(each) for each in guesses]] = 1.2
    belief[-1] = 1.0 if vouched_for.any() else 1.6
    best = guesses[(belief * totals).argmax()]
    by_device = matches.by_device(best)
    if not by_device or (reference is not None and reference not in by_device):
        return None
    # One sender's bursts can pass for several devices, but spread no more than one device's do.
    lone = matches.offset_spread < 2
    # Under some shift any lone sender has the reference's offset, so the rest must prove it.
    if best and lone and not vouched_for.any() and matches.shape[:, -1].mean() < 1:
        return None
    # Three devices or more average out the drift of the reference itself.
    trusted = list(by_device) if reference is None or len(by_device) >= 3 else [reference]
    shift = float(np.median([by_device[device] for device in trusted]))
    explained = np.mean(matches.scores(shift).max(axis=1) > 0)
    decisive = totals.max() > 1.5 * totals[-1] + len(bursts) / 2 and explained > 0.5 and not lone
    return Shift(float(shift / model.scorer.population.axes[0, 0]), len(by_device), bool(decisive))


def has_carrier(model: Model) -> bool:
    """Whether the first feature, and so the first axis, is the carrier offset."""
    return bool(model.scorer.population.part[0] == CARRIER)


@dataclass(frozen=True)
class _Matches:
    """(bursts, candidates): who may have sent each burst, and what shift that would mean."""

    devices: np.ndarray
    shifts: np.ndarray
    variance: np.ndarray
    shape: np.ndarray
    """The log-likelihood ratio of all but the carrier offset."""
    best_scores: np.ndarray
    offset_spread: float
    """Of all the bursts, in standard deviations of one device."""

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
        likeness = ratios @ model.calibration.weights[shape]
        offset_spread = float(points[:, 0].std() / np.sqrt(variance[:, 0].mean()))
        return cls(
            devices,
            points[:, :1] - scorer.centres[devices, 0],
            spread,
            likeness,
            likeness + lined_up,
            offset_spread,
        )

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

    def heard(self, shift: float) -> set[int]:
        """The devices that the bursts are taken for under `shift`."""
        return set(self.devices[self._best(shift)].tolist())

    def by_device(self, shift: float) -> dict[int, float]:
        """Each device that is `heard`, with the shift that its own bursts imply."""
        best = self._best(shift)
        devices, shifts = self.devices[best], self.shifts[best]
        return {each: float(shifts[devices == each].mean()) for each in set(devices.tolist())}

    def _best(self, shift: float) -> tuple[np.ndarray, np.ndarray]:
        scores = self.scores(shift)
        rows = np.flatnonzero(scores.max(axis=1) > 0)
        return rows, scores[rows].argmax(axis=1)


def _said_to_be(model: Model, bursts: Bursts, reference: int | None) -> np.ndarray:
    """Which bursts' label or decoded identity is the reference's."""
    if reference is None:
        return np.zeros(len(bursts), bool)
    names = {model.names[reference]}
    names |= {identity for identity, senders in model.identities.items() if reference in senders}
    labels = bursts.origin.label
    return np.array(
        [not names.isdisjoint(said) for said in zip(labels, bursts.claimed, strict=True)]
    )

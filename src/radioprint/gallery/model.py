"""Everything that identification needs, as a function of the device records alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from radioprint.errors import InputError
from radioprint.experts.ensemble import Experts
from radioprint.gallery.calibration import Calibration, claim_statistic, naming_statistic
from radioprint.gallery.evidence import Evidence
from radioprint.gallery.population import Population
from radioprint.gallery.records import Device
from radioprint.gallery.scorer import Scorer
from radioprint.gallery.settings import Method
from radioprint.gallery.trials import Trials
from radioprint.signals import Feature

# A later day is only rehearsed, so thresholds aim below the error rates that are promised.
SPOOF_FALSE_ALARM = 0.5 * 0.01
_SHARE_OF_FALSE_REJECTS = 0.8

_PANEL = 512
_TRIALS = 2400


@dataclass(frozen=True)
class Decisions:
    """One row for each row of evidence. Devices are numbers in `Model.names`."""

    nearest: np.ndarray
    score: np.ndarray
    threshold: np.ndarray
    agreement: np.ndarray
    entropy: np.ndarray
    claim_score: np.ndarray
    """A log-likelihood ratio for the claimed device; meaningless where none is claimed."""

    @property
    def known(self) -> np.ndarray:
        """Whether each row is taken for its nearest device."""
        return self.score >= self.threshold - 1e-9


@dataclass(frozen=True)
class Model:
    """Names, scores and thresholds of the enrolled devices."""

    names: tuple[str, ...]
    identities: dict[str, list[int]]
    """The devices that sent each identity during enrollment."""
    scorer: Scorer
    calibration: Calibration

    @classmethod
    def fit(
        cls,
        devices: Sequence[Device],
        features: Sequence[Feature],
        experts: Experts,
        parts: Sequence[int] | None = None,
    ) -> Self:
        """Build the model; `parts` limits the score to those parts, and leaves the votes out.

        Neither the order of `devices` nor their names reach any number. A large fleet is
        represented by a panel, so that the cost hardly grows with it.
        """
        devices = sorted(devices, key=lambda each: (sorted(c.id for c in each.captures), each.name))
        panel = devices[:_PANEL]
        population = Population.fit(panel, features, experts)
        population = population if parts is None else population.only(parts)
        histories = [device.sittings() for device in devices]
        earlier = [each[:-1] or each for each in histories[:_PANEL]] + histories[_PANEL:]
        rehearsal = Scorer.of(population, experts, len(features), devices, earlier)
        rng = np.random.default_rng(0)
        trials = Trials.draw(rehearsal, panel, histories[:_PANEL], _TRIALS, rng)
        repeats = sum(len(history) - 1 for history in histories[:_PANEL])
        identities: dict[str, list[int]] = {}
        for number, device in enumerate(devices):
            for identity in device.identities:
                identities.setdefault(identity, []).append(number)
        calibration = Calibration.fit(rehearsal, trials, repeats, rng, with_votes=parts is None)
        return cls(
            tuple(device.name for device in devices),
            identities,
            Scorer.of(population, experts, len(features), devices, histories),
            calibration,
        )

    def decide(self, evidence: Evidence, claimed: np.ndarray, method: Method) -> Decisions:
        """Name each row and weigh its claim: a device number, or -1."""
        comparison = self.scorer.compare(evidence, claimed)
        weights = self.calibration.weights
        nearest = comparison.voted
        if method.score == "fused":
            best = comparison.scores(weights).argmax(axis=1)
            nearest = comparison.candidates[np.arange(len(best)), best]
        return Decisions(
            nearest,
            naming_statistic(comparison, method.score, weights),
            self.threshold(method, evidence.bursts),
            comparison.agreement,
            comparison.entropy,
            claim_statistic(comparison, weights, len(self.names)),
        )

    def threshold(self, method: Method, bursts: np.ndarray) -> np.ndarray:
        """The least score at which pools of so many bursts are named."""
        false_reject = _SHARE_OF_FALSE_REJECTS * method.false_reject
        return self.calibration.threshold(method.score, false_reject, bursts)

    def contradicted(
        self, claim_score: np.ndarray, bursts: np.ndarray, false_alarm: float = SPOOF_FALSE_ALARM
    ) -> np.ndarray:
        """Whether claim scores of pools of so many bursts are too low to be genuine."""
        return claim_score < self.calibration.threshold("claim", false_alarm, bursts)

    def claimed_devices(self, identities: np.ndarray, evidence: Evidence) -> np.ndarray:
        """The device that bears each identity as its name or sent it, else -1.

        Where several did, the one that the row fits best.
        """
        claimed = np.full(len(identities), -1)
        for row in np.flatnonzero(identities).tolist():
            owners = self._owners.get(identities[row], [-1])
            claimed[row] = owners[0] if len(owners) == 1 else self._likeliest(owners, evidence, row)
        return claimed

    def number(self, name: str, option: str) -> int:
        """The place in `names` of a device that the user named with `option`."""
        if name not in self.numbers:
            raise InputError(
                f"{option} {name!r} is not enrolled; `radioprint list` shows the names"
            )
        return self.numbers[name]

    def _likeliest(self, devices: list[int], evidence: Evidence, row: int) -> int:
        place = self.scorer.place(evidence[row : row + 1])
        ratios = self.scorer.log_ratios(*place, np.array([devices]))[0]
        return devices[(ratios @ self.calibration.weights[:-1]).argmax()]

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each device's place in `names`."""
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def name_column(self) -> np.ndarray:
        """`names` as an array that device numbers can index."""
        return np.array(self.names, dtype=object)

    @cached_property
    def _owners(self) -> dict[str, list[int]]:
        return self.identities | {name: [number] for name, number in self.numbers.items()}

"""All that a report says, worked out once so that each figure has one value."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from radioprint.evaluation.assessment import Assessment, Trial, means
from radioprint.evaluation.tally import Tally
from radioprint.gallery import Contents, Neighbour, closest_pairs
from radioprint.identification import Verdicts
from radioprint.signals import Bursts

POOLS, FALSE_ACCEPTS = (1, 3, 10, 30), (0.05, 0.02, 0.01)


@dataclass(frozen=True)
class Findings:
    """How a gallery fared on some later bursts."""

    trial: Trial
    """To try other settings on. Of a long input it holds only each device's first bursts."""
    tally: Tally
    """Of every verdict."""
    drawn: Verdicts
    """All of them, or some evenly spaced."""
    shares: dict[str, float]
    """Empty where no label says what is right."""
    earlier: Bursts | None = None
    """The enrolled bursts, under `evaluate`."""
    is_partial: bool = False
    """Whether `trial` lacks some of the bursts."""

    @classmethod
    def of_trial(cls, trial: Trial, earlier: Bursts) -> Self:
        """What `evaluate` finds."""
        everyone, shares = trial.everyone, dict(trial.shares)
        tally = Tally(everyone.records, labels_are_true=True)
        tally.add(everyone.verdicts)
        if "false_alarms" in (counted := tally.shares()):
            shares["false_alarms"] = counted["false_alarms"]
            shares |= means([each.spoofs() for each in trial.folds])
        return cls(trial, tally, everyone.verdicts, shares, earlier)

    @property
    def contents(self) -> Contents:
        """Of the gallery of every device."""
        return self.trial.everyone.contents

    @cached_property
    def has_identities(self) -> bool:
        """Whether claims had a say in the verdicts."""
        everyone = self.trial.everyone
        return everyone.claim is not None or bool(everyone.bursts.claimed.astype(bool).any())

    @cached_property
    def anonymous(self) -> Trial:
        """The trial that rests on the hardware alone."""
        return self.trial.changed(Assessment.anonymous) if self.has_identities else self.trial

    @property
    def hardware_alone(self) -> dict[str, float]:
        """The shares with the identities hidden; empty where there were none to hide."""
        return self.anonymous.shares if self.has_identities and self.shares else {}

    @cached_property
    def ablation(self) -> dict[str, dict[str, float]]:
        """See `Trial.ablation`."""
        return self.anonymous.ablation()

    @cached_property
    def other_settings(self) -> dict[str, dict[str, float]]:
        """The shares under each option that was not given."""
        trial, given = self.trial, self.contents.settings.false_accept
        pools = [each for each in POOLS if each != trial.everyone.pool]
        trials = {f"--pool {each}": trial.changed(replace, pool=each) for each in pools} | {
            f"--false-accept {rate}": trial.changed(Assessment.under, false_accept=rate)
            for rate in FALSE_ACCEPTS
            if rate != given
        }
        return {option: each.shares for option, each in trials.items()}

    @cached_property
    def closest_pairs(self) -> list[Neighbour]:
        """From the enrollment, closest first."""
        return closest_pairs(self.trial.everyone.model, self.trial.everyone.model.names)

    @property
    def expected_let_in(self) -> float:
        """The share of strangers that the gallery expects to let in."""
        own = float(np.sum(self.trial.everyone.model.scorer.let_in))
        return self.contents.settings.false_accept or own

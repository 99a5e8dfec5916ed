"""Galleries put to later bursts, under other settings and with parts of the evidence hidden."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any, Self

import numpy as np

from radioprint.evaluation.outcome import outcome
from radioprint.gallery import Contents, Device, Model
from radioprint.identification import Identifier, Verdicts
from radioprint.signals import CARRIER_OFFSET, Bursts
from radioprint.table import object_column, text_column

EVERYTHING, WITHOUT_CARRIER = "Everything", "All but the carrier offset"
_GENUINE_SHARES = "accuracy", "named", "misnamed", "undecided"
_VICTIMS = 5


@dataclass(frozen=True)
class Assessment:
    """Enrolled devices, and bursts whose labels are the truth. The options are `identify`'s."""

    contents: Contents
    records: Sequence[Device]
    bursts: Bursts
    pool: int = 1
    claim: str | None = None
    reference: str | None = None

    @classmethod
    def of(
        cls, contents: Contents, records: Sequence[Device], bursts: Bursts, **options: Any
    ) -> Self:
        """Run the experts once, for all the variants to come."""
        if experts := contents.columns.experts:
            bursts = replace(bursts, learned=experts.learned(bursts.residual))
        return cls(contents, records, bursts, **options)

    @property
    def model(self) -> Model:
        """The enrolled devices."""
        assert self.contents.model
        return self.contents.model

    @cached_property
    def verdicts(self) -> Verdicts:
        """As `identify` gives them."""
        identifier = Identifier(
            self.contents, pool=self.pool, claim=self.claim, reference=self.reference
        )
        return Verdicts.join(list(identifier.verdicts([self.bursts])))

    @property
    def labelled(self) -> Verdicts:
        """The verdicts whose truth is known."""
        return self.verdicts[self.verdicts.label.astype(bool)]

    def outcome(self) -> dict[str, float]:
        """See `radioprint.evaluation.outcome`."""
        return outcome(self.labelled, self.model.names)

    def under(self, **rule: Any) -> Self:
        """With other `Settings` to decide by."""
        settings = replace(self.contents.settings, **rule)
        return replace(self, contents=replace(self.contents, settings=settings))

    def anonymous(self) -> Self:
        """With no identities, so that only the hardware tells who sent a burst."""
        bursts = replace(self.bursts, claimed=text_column(len(self.bursts)))
        return replace(self, bursts=bursts, claim=None)

    def keeping(self, features: set[str], *, learned: bool) -> Self:
        """With all else not measured. The votes rest on everything, so they get no weight."""
        kept = [each.name in features for each in self.contents.front_end.features]
        bursts = replace(self.bursts, features=np.where(kept, self.bursts.features, np.nan))
        if bursts.learned is not None and not learned:
            bursts = replace(bursts, learned=np.full_like(bursts.learned, np.nan))
        model = replace(self.model, scorer=replace(self.model.scorer, ballot=None))
        contents = replace(self.contents, model=model)
        return replace(self, contents=contents, bursts=bursts).under(score="fused")

    def spoofs(self) -> dict[str, float]:
        """What becomes of the strangers when each claims one enrolled device after another."""
        names, labels = sorted(self.model.names), self.bursts.origin.label
        strangers, turns = sorted(set(labels) - set(names)), min(len(names), _VICTIMS)
        results = []
        for turn in range(turns):
            first = turn * len(names) // turns
            victims = {each: names[(first + n) % len(names)] for n, each in enumerate(strangers)}
            claimed = object_column(list(map(victims.get, labels, self.bursts.claimed)))
            verdicts = replace(self, bursts=replace(self.bursts, claimed=claimed)).verdicts
            posing = verdicts[np.array([label in victims for label in verdicts.label])]
            let_in, flagged = posing.device == posing.claimed, posing.spoofed.astype(bool)
            results.append({"spoofs_let_in": let_in.mean(), "spoofs_flagged": flagged.mean()})
        return means(results)


@dataclass(frozen=True)
class Trial:
    """The gallery of every device, and some that each leave devices out to be the strangers."""

    everyone: Assessment
    folds: Sequence[Assessment] = ()

    @property
    def with_strangers(self) -> Sequence[Assessment]:
        """With no folds, the bursts may hold strangers of their own."""
        return self.folds or [self.everyone]

    @cached_property
    def shares(self) -> dict[str, float]:
        """The `outcome` of genuine bursts with every device enrolled, and the folds' mean else."""
        whole = self.everyone.outcome()
        shares = means([each.outcome() for each in self.folds]) or whole
        return shares | {name: whole[name] for name in _GENUINE_SHARES if name in whole}

    def changed(self, change: Callable[..., Assessment], *values: Any, **options: Any) -> Self:
        """With the same change to every assessment."""
        everyone, *folds = (change(a, *values, **options) for a in (self.everyone, *self.folds))
        return type(self)(everyone, folds)

    def ablation(self) -> dict[str, dict[str, float]]:
        """The shares by all the evidence, and by parts of it at the same thresholds."""
        contents, trials = self.everyone.contents, {EVERYTHING: self}
        names, experts = set(contents.columns.names), bool(contents.front_end.residual_shape[0])
        parts = {}
        if CARRIER_OFFSET in names and (len(names) > 1 or experts):
            parts["Carrier offset alone"] = {CARRIER_OFFSET}, False
            parts[WITHOUT_CARRIER] = names - {CARRIER_OFFSET}, True
        if names and experts and contents.columns.experts:
            parts["Measured features alone"] = names, False
            parts["Learned features alone"] = set(), True
        for name, (features, learned) in parts.items():
            trials[name] = self.changed(Assessment.keeping, features, learned=learned)
        if experts and contents.columns.voters:
            trials["Experts' votes alone"] = self.changed(Assessment.under, score="entropy")
        return {name: trial.shares for name, trial in trials.items()}


def means(outcomes: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The mean of each share, over the outcomes that have it."""
    names = dict.fromkeys(name for each in outcomes for name in each)
    return {name: fmean(each[name] for each in outcomes if name in each) for name in names}

"""A gallery put to later bursts, and what is left when parts of its evidence are taken away."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from radioprint.evaluation.outcome import outcome
from radioprint.gallery import Contents, Device, Model
from radioprint.identification import Identifier, Verdicts
from radioprint.signals import CARRIER_OFFSET, Bursts


@dataclass(frozen=True)
class Assessment:
    """Enrolled devices, and bursts to decide on whose labels are the truth."""

    contents: Contents
    records: Sequence[Device]
    bursts: Bursts

    @property
    def model(self) -> Model:
        """The enrolled devices."""
        assert self.contents.model
        return self.contents.model

    @cached_property
    def verdicts(self) -> Verdicts:
        """One a burst."""
        return self.pooled(1)

    def pooled(self, pool: int) -> Verdicts:
        """One verdict for every `pool` bursts of a capture and sender."""
        return Verdicts.join(list(Identifier(self.contents, pool=pool).verdicts([self.bursts])))

    def outcome(self, pool: int = 1) -> dict[str, float]:
        """See `radioprint.evaluation.outcome`."""
        return outcome(self.verdicts if pool == 1 else self.pooled(pool), self.model.names)

    def variants(self) -> dict[str, Self]:
        """This assessment by all the evidence, and by some of it."""
        names = {each.name for each in self.contents.front_end.features}
        fused, variants = self._scored_by("fused"), {}
        if CARRIER_OFFSET in names and len(names) > 1:
            variants["carrier offset alone"] = fused._keeping({CARRIER_OFFSET}, residual=False)
            variants[WITHOUT_CARRIER] = fused._keeping(names - {CARRIER_OFFSET}, residual=True)
        if names and self.bursts.residual.size:
            variants["measured features alone"] = fused._keeping(names, residual=False)
            variants["learned features alone"] = fused._keeping(set(), residual=True)
        if self.contents.columns.voters:
            variants["experts' votes alone"] = self._scored_by("entropy")
        return variants | {"fused": fused}

    def _scored_by(self, score: str) -> Self:
        settings = replace(self.contents.settings, score=score)
        return replace(self, contents=replace(self.contents, settings=settings))

    def _keeping(self, features: set[str], *, residual: bool) -> Self:
        """With all else not measured. The votes rest on everything, so they get no weight."""
        kept = [each.name in features for each in self.contents.front_end.features]
        bursts = replace(self.bursts, features=np.where(kept, self.bursts.features, np.nan))
        if not residual:
            bursts = replace(bursts, residual=np.full_like(bursts.residual, np.nan), learned=None)
        model = replace(self.model, scorer=replace(self.model.scorer, ballot=None))
        return replace(self, contents=replace(self.contents, model=model), bursts=bursts)


WITHOUT_CARRIER = "all but the carrier offset"


def mean_outcome(assessments: Sequence[Assessment], pool: int = 1) -> dict[str, float]:
    """The average of each share over some assessments."""
    outcomes = [each.outcome(pool) for each in assessments]
    names = dict.fromkeys(name for each in outcomes for name in each)
    return {
        name: float(np.mean([each[name] for each in outcomes if name in each])) for name in names
    }


def ablation(assessments: Sequence[Assessment]) -> dict[str, dict[str, float]]:
    """The mean outcome of each variant."""
    variants = [each.variants() for each in assessments]
    return {name: mean_outcome([each[name] for each in variants]) for name in variants[0]}

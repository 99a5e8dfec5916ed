"""A gallery put to later bursts, and what is left when parts of its evidence are taken away."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from radioprint.evaluation.outcome import outcome
from radioprint.gallery import Verdicts
from radioprint.gallery.alignment import has_carrier
from radioprint.gallery.judge import Judge
from radioprint.gallery.model import Model
from radioprint.gallery.population import CARRIER, LEARNED, MEASURED
from radioprint.gallery.records import Capture, Device
from radioprint.gallery.settings import Method
from radioprint.signals import Bursts, FrontEnd


@dataclass(frozen=True)
class Assessment:
    """Enrolled devices, and bursts to judge whose labels are the truth."""

    front_end: FrontEnd
    method: Method
    model: Model
    records: Sequence[Device]
    bursts: Bursts

    @cached_property
    def verdicts(self) -> Verdicts:
        """One a burst."""
        return self.pooled(1)

    def pooled(self, pool: int) -> Verdicts:
        """One verdict for every `pool` bursts of a capture and label."""
        judge = Judge(self.front_end, lambda: (self.model, self.method), pool=pool)
        return judge.feed(self.bursts, last=True)

    def outcome(self, pool: int = 1) -> dict[str, float]:
        """See `radioprint.evaluation.outcome`."""
        return outcome(self.verdicts if pool == 1 else self.pooled(pool), self.model.names)

    def variants(self) -> dict[str, Self]:
        """This assessment by each kind of evidence alone, and by all of it."""
        fused = replace(self, method=replace(self.method, score="fused"))
        measured = {}
        if self.front_end.features:
            measured["measured features alone"] = fused._refitted([CARRIER, MEASURED])
        return measured | {
            "experts' votes alone": replace(self, method=replace(self.method, score="entropy")),
            "experts' traits alone": fused._refitted([LEARNED]),
            "fused": fused,
        }

    def without_carrier(self) -> Self:
        """As if every transmitter had the same carrier offset, as a careful attacker's has."""
        usual = float(self.model.scorer.population.centre[0])
        records = [
            replace(each, captures=tuple(_at_offset(capture, usual) for capture in each.captures))
            for each in self.records
        ]
        bursts = replace(self.bursts, features=_first_column(self.bursts.features, usual))
        return replace(self, records=records, bursts=bursts)._refitted(None)

    def _refitted(self, parts: Sequence[int] | None) -> Self:
        experts = self.model.scorer.experts
        return replace(self, model=Model.fit(self.records, self.front_end.features, experts, parts))


def mean_outcome(assessments: Sequence[Assessment], pool: int = 1) -> dict[str, float]:
    """The average of each share over some assessments."""
    outcomes = [each.outcome(pool) for each in assessments]
    names = dict.fromkeys(name for each in outcomes for name in each)
    return {
        name: float(np.mean([each[name] for each in outcomes if name in each])) for name in names
    }


def ablation(assessments: Sequence[Assessment]) -> dict[tuple[str, bool], dict[str, float]]:
    """The mean outcome of each variant, keyed by its name and whether it has the carrier offset."""
    conditions = {True: assessments}
    if has_carrier(assessments[0].model):
        conditions[False] = [each.without_carrier() for each in assessments]
    results = {}
    for with_carrier, group in conditions.items():
        variants = [each.variants() for each in group]
        for name in variants[0]:
            results[name, with_carrier] = mean_outcome([each[name] for each in variants])
    return results


def _at_offset(capture: Capture, offset_hz: float) -> Capture:
    summary = capture.summary
    mean, trend = _first_column(summary.mean, offset_hz), _first_column(summary.trend, 0.0)
    kept = _first_column(capture.kept, offset_hz)
    return replace(capture, summary=replace(summary, mean=mean, trend=trend), kept=kept)


def _first_column(rows: np.ndarray, value: float) -> np.ndarray:
    changed = rows.copy()
    changed[..., 0] = value
    return changed

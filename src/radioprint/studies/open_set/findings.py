"""From outcomes to the rows of ``results.json``. Every figure is a mean over the seeds."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from radioprint.fingerprints.votes import entropy_bound
from radioprint.metrics import open_set_metrics
from radioprint.studies.job import Result
from radioprint.studies.open_set.data_sets import DataSet
from radioprint.studies.open_set.jobs import as_result
from radioprint.studies.open_set.methods import ENSEMBLE_RULES
from radioprint.studies.open_set.parts.committee import Committee
from radioprint.studies.open_set.settings import Settings
from radioprint.studies.open_set.splits import Split
from radioprint.studies.open_set.trial import Outcome

logger = logging.getLogger(__name__)

OVERCONFIDENT = 0.96
LOW_CONFIDENCE = 0.8
_COMMITTEE_SIZES = (1, 2, 3, 5, 10, 20, 50)

Row = dict[str, Any]


@dataclass(frozen=True)
class Findings:
    """Of one data set."""

    summary: Row
    rows: list[Row]
    ouss_subset: list[Row]
    """As `rows`, with only the overconfident unknowns as unknowns."""
    by_experts: list[Row]


def find(
    data_set: DataSet, split: Split, outcomes: Sequence[Outcome], settings: Settings
) -> Findings:
    """Measure every method, the ablations and the paper's further statistics."""

    def row(table: str, method: str, each_seed: list[Row], **more: Any) -> Row:
        published = data_set.preset and data_set.preset.published(table, method)
        head = {"method": method, "data_set": data_set.name, **more}
        return head | _averaged(each_seed) | ({"published": published} if published else {})

    def measured(decision: Result, outcome: Outcome, unknown: np.ndarray) -> Row:
        return _measure(decision, outcome, unknown, settings.trapezoid)

    methods = list(outcomes[0].decisions)
    rows = [
        row("main", name, [measured(o.decisions[name], o, ~o.known) for o in outcomes])
        for name in methods
    ]
    voted = [(each, each.committee) for each in outcomes if each.committee]
    subsets = [(o, ~o.known & (confidence(c) > OVERCONFIDENT)) for o, c in voted]
    subsets = [(outcome, subset) for outcome, subset in subsets if subset.any()]
    ouss_subset = [
        row("ouss_subset", name, [measured(o.decisions[name], o, subset) for o, subset in subsets])
        for name in (methods if subsets else [])
    ]
    by_experts = []
    for size in committee_sizes(settings.experts) if voted else []:
        smaller = [(outcome, committee.first(size)) for outcome, committee in voted]
        for name, rule in ENSEMBLE_RULES.items():
            each_seed = [measured(as_result(rule(c)), o, ~o.known) for o, c in smaller]
            by_experts.append(row("five_experts" * (size == 5), name, each_seed, experts=size))
    statistics = _averaged([_vote_statistics(o.known, c) for o, c in voted]) if voted else {}
    return Findings(_describe(data_set, split) | statistics, rows, ouss_subset, by_experts)


def confidence(committee: Committee) -> np.ndarray:
    """The maximum softmax of the first expert."""
    return committee.first(1).mean_softmax.amax(dim=1).numpy()


def committee_sizes(experts: int) -> list[int]:
    """The numbers of experts that are compared."""
    return [*(size for size in _COMMITTEE_SIZES if size < experts), experts]


def _measure(decision: Result, outcome: Outcome, unknown: np.ndarray, trapezoid: bool) -> Row:
    known, lost = outcome.known, np.isnan(decision["score"])
    if lost.any():
        logger.warning("a method's training diverged; its bursts count as rejected and wrong")
    score = np.where(lost, -np.inf, decision["score"])
    correct = ((decision["label"] == outcome.truth) & ~lost)[known]
    row = open_set_metrics(score[known], score[unknown], correct, trapezoid=trapezoid)
    if "accepted" in decision:
        row["knowns_named"] = float(np.mean(decision["accepted"][known] & correct))
        row["unknowns_rejected"] = float(np.mean(~decision["accepted"][unknown]))
    return row | ({"time_s": decision["seconds"]} if "seconds" in decision else {})


def _averaged(each_seed: Sequence[Row]) -> Row:
    columns = {name: [row[name] for row in each_seed] for name in each_seed[0]}
    means = {name: float(np.mean(values)) for name, values in columns.items()}
    if len(each_seed) == 1:
        return means
    return means | {f"{name}_std": float(np.std(each, ddof=1)) for name, each in columns.items()}


def _vote_statistics(known: np.ndarray, committee: Committee) -> Row:
    vote, experts, first = committee.vote, len(committee.logits), confidence(committee)
    slack = vote.entropy - entropy_bound(vote.agreement, experts)
    return {
        "ouss_rate": np.mean(first[~known] > OVERCONFIDENT),
        "low_confidence_rate": np.mean(first[known] < LOW_CONFIDENCE),
        "unanimous_knowns": np.mean(vote.agreement[known] == experts),
        "unanimous_unknowns": np.mean(vote.agreement[~known] == experts),
        "entropy_bound_broken": np.mean(slack < -1e-9),
        "entropy_bound_met": np.mean(np.abs(slack) <= 1e-9),
    }


def _describe(data_set: DataSet, split: Split) -> Row:
    return {
        "data_set": data_set.name,
        "simulated": data_set.simulated,
        "signal": data_set.front_end.name,
        "split": split.kind,
        "known": split.known,
        "unknown": split.unknown,
        "train_bursts": len(split.train),
        "test_bursts": len(split.test),
    }

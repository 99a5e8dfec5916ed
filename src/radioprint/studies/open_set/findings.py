"""From outcomes to the rows of ``results.json``. Every figure is a mean over the seeds."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radioprint.evaluation import open_set_metrics
from radioprint.experts import entropy_bound
from radioprint.studies.job import Result, Row
from radioprint.studies.open_set.data_sets import DataSet
from radioprint.studies.open_set.parts.committee import Committee
from radioprint.studies.open_set.settings import Settings
from radioprint.studies.open_set.splits import Split
from radioprint.studies.open_set.trial import Outcome, ruled
from radioprint.studies.rows import averaged

logger = logging.getLogger(__name__)

OVERCONFIDENT = 0.96
LOW_CONFIDENCE = 0.8
_COMMITTEE_SIZES = (1, 2, 3, 5, 10, 20, 50)

_Case = tuple[Outcome, dict[str, Result], np.ndarray]
"""One seed's outcome, each method's decision, and a mask of the bursts that count as unknown."""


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

    def table(name: str, cases: Sequence[_Case]) -> list[Row]:
        return _table(data_set, name, cases, settings.trapezoid)

    summary = _describe(data_set, split)
    rows = table("main", [(each, each.decisions, ~each.known) for each in outcomes])
    voted = [(each, each.committee) for each in outcomes if each.committee]
    if not voted:
        return Findings(summary, rows, [], [])

    subsets, by_experts = [], []
    for outcome, committee in voted:
        if (subset := ~outcome.known & (confidence(committee) > OVERCONFIDENT)).any():
            subsets.append((outcome, outcome.decisions, subset))
    for size in committee_sizes(settings.experts):
        cases = [(each, ruled(committee.first(size)), ~each.known) for each, committee in voted]
        by_experts += [row | {"experts": size} for row in table(f"{size}_experts", cases)]
    summary |= averaged([_vote_statistics(each.known, committee) for each, committee in voted])
    return Findings(summary, rows, table("ouss_subset", subsets), by_experts)


def confidence(committee: Committee) -> np.ndarray:
    """The maximum softmax of the first expert."""
    return committee.first(1).mean_softmax.amax(dim=1).numpy()


def ouss_rate(unknowns_confidence: np.ndarray) -> float:
    """The share of unknowns on which a network is overconfident."""
    return float(np.mean(unknowns_confidence > OVERCONFIDENT))


def committee_sizes(experts: int) -> list[int]:
    """The numbers of experts that are compared."""
    return [*(size for size in _COMMITTEE_SIZES if size < experts), experts]


def _table(data_set: DataSet, name: str, cases: Sequence[_Case], trapezoid: bool) -> list[Row]:
    rows = []
    for method in cases[0][1] if cases else ():
        each_seed = [
            _measure(decisions[method], outcome, unknown, trapezoid)
            for outcome, decisions, unknown in cases
        ]
        rows.append({"method": method, "data_set": data_set.name} | averaged(each_seed))
        if data_set.preset and (published := data_set.preset.published(name, method)):
            rows[-1]["published"] = published
    return rows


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
    if "train_ccr" in decision:
        row["train_ccr"] = float(decision["train_ccr"])
    return row | ({"time_s": decision["seconds"]} if "seconds" in decision else {})


def _vote_statistics(known: np.ndarray, committee: Committee) -> Row:
    vote, experts = committee.vote, len(committee.logits)
    slack = vote.entropy - entropy_bound(vote.agreement, experts)
    confidences = [confidence(Committee(logits[None])) for logits in committee.logits]
    rates = [ouss_rate(each[~known]) for each in confidences]
    shares = {
        "ouss_rate": np.mean(rates),
        "ouss_rate_least": min(rates),
        "ouss_rate_most": max(rates),
        "ouss_rate_among_experts": np.std(rates, ddof=min(1, experts - 1)),
        "low_confidence_rate": np.mean(np.array(confidences)[:, known] < LOW_CONFIDENCE),
        "unanimous_knowns": np.mean(vote.agreement[known] == experts),
        "unanimous_unknowns": np.mean(vote.agreement[~known] == experts),
        "entropy_bound_broken": np.mean(slack < -1e-9),
        "entropy_bound_met": np.mean(np.abs(slack) <= 1e-9),
    }
    return {name: float(share) for name, share in shares.items()}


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

"""Fusion weights and thresholds, set on trials."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from radioprint.gallery.scorer import VOTES, Comparison, Scorer
from radioprint.gallery.settings import SCORES
from radioprint.gallery.trials import Trials

STATISTICS = (*SCORES, "claim")
"""What thresholds are kept for: each way of naming a burst, and the check of a claim."""

_POOLS = np.array([1, 3, 10, 100])
_LEVELS = np.unique(np.concatenate([np.outer([1e-6, 1e-5, 1e-4, 1e-3], range(1, 10)).ravel(),
                                    np.arange(2, 200) / 200]).round(9))  # fmt: skip
# The experts start with little say, and earn more as repeated sittings bear them out.
_PRIOR_WEIGHTS = np.array([1.0, 1.0, 0.2, 0.1])
_PRIOR_STIFFNESS = np.array([30.0, 30.0, 5.0, 3.0])
_FEW_DEVICES = 30


@dataclass(frozen=True)
class Calibration:
    """How the parts of the evidence add up, and what genuine bursts score."""

    weights: np.ndarray
    levels: np.ndarray
    pools: np.ndarray
    thresholds: np.ndarray
    """(statistics, pools, levels): what at most that share of genuine trials falls below."""

    @classmethod
    def fit(
        cls,
        scorer: Scorer,
        trials: Trials,
        repeats: int,
        rng: np.random.Generator,
        *,
        with_votes: bool,
    ) -> Self:
        """Set everything from trials that rest on so many real repeated sittings."""
        virtual = trials.from_virtual_devices(scorer, rng)
        nobody = np.full(len(trials.sender), -1)
        tables, weights = [], _PRIOR_WEIGHTS
        for pool in _POOLS:
            evidence, some = trials.evidence(pool), slice(len(nobody) // 3)
            genuine = scorer.compare(evidence, trials.sender)
            strangers = [scorer.compare(evidence[some], nobody[some], absent=trials.sender[some])]
            if len(scorer.centres) < _FEW_DEVICES:
                strangers.append(scorer.compare(virtual.evidence(pool)[some], nobody[some]))
            if pool == 1:
                weights = _fit_weights(genuine, strangers, worth=min(10 * repeats, len(nobody)))
                weights[VOTES] *= with_votes
            tables.append(_thresholds(genuine, strangers, weights, len(scorer.centres)))
        return cls(weights, _LEVELS, _POOLS, np.stack(tables, axis=1))

    def threshold(self, statistic: str, false_reject: float, bursts: np.ndarray) -> np.ndarray:
        """The least passing value for pools of so many bursts."""
        level = max(int(np.sum(self.levels <= false_reject * 1.000001)) - 1, 0)
        by_pool = self.thresholds[STATISTICS.index(statistic), :, level]
        return np.interp(np.log(bursts), np.log(self.pools), by_pool)


def naming_statistic(comparison: Comparison, score: str, weights: np.ndarray) -> np.ndarray:
    """How surely each row is a known device; higher is surer."""
    if score == "fused":
        return comparison.scores(weights).max(axis=1)
    return comparison.agreement.astype(float) if score == "agreement" else 0.0 - comparison.entropy


def claim_statistic(comparison: Comparison, weights: np.ndarray, devices: int) -> np.ndarray:
    """How much likelier the claimed device is than a stranger or another enrolled device."""
    scores = comparison.scores(weights)
    others = comparison.candidates != comparison.candidates[:, -1:]
    rival = np.where(others, scores, -np.inf).max(axis=1)
    return scores[:, -1] - np.logaddexp(0, rival - np.log(devices))


def _thresholds(
    genuine: Comparison, strangers: list[Comparison], weights: np.ndarray, devices: int
) -> np.ndarray:
    fused = _lower_quantiles(naming_statistic(genuine, "fused", weights))
    # Where strangers score far below the genuine, some of that gap is spent on unforeseen drift.
    impostors = [naming_statistic(each, "fused", weights) for each in strangers]
    safe = max(np.quantile(each, 0.98, method="higher") for each in impostors)
    usual, rare = np.interp([0.05, 0.002], _LEVELS, fused)
    fused -= np.clip(usual - safe, 0, usual - rare)
    votes = [
        np.quantile(naming_statistic(genuine, score, weights), _LEVELS, method="lower")
        for score in SCORES[1:]
    ]
    # Weak evidence scores near zero, and must not count as a contradiction.
    claim = np.minimum(_lower_quantiles(claim_statistic(genuine, weights, devices)), 0)
    return np.array([fused, *votes, claim])


def _lower_quantiles(values: np.ndarray) -> np.ndarray:
    """Quantiles at every level, continued as an exponential tail where trials run out."""
    last_level = 12 / len(values)
    edge = np.quantile(values, last_level)
    decay = np.mean(edge - values[values <= edge])
    tail = edge - decay * np.log(last_level / _LEVELS)
    return np.where(last_level > _LEVELS, tail, np.quantile(values, _LEVELS))


def _fit_weights(genuine: Comparison, strangers: list[Comparison], worth: float) -> np.ndarray:
    """Multinomial regression over each trial's candidates and "none of them", by Newton's method.

    The trials count as `worth` independent ones against the prior weights.
    """
    candidates = genuine.candidates.copy()
    candidates[:, :-1][candidates[:, :-1] == candidates[:, -1:]] = -1
    groups = [replace(genuine, candidates=candidates), *strangers]
    parts = np.vstack([group.parts for group in groups]).astype(np.float64)
    inputs = np.zeros((len(parts), parts.shape[1] + 1, parts.shape[2] + 1))
    inputs[:, :-1, :-1], inputs[:, -1, -1] = parts, 1.0
    present = np.vstack([group.candidates for group in groups]) >= 0
    barred = np.where(np.column_stack([present, np.ones(len(parts), bool)]), 0, -np.inf)
    truth = inputs[np.arange(len(parts)), np.where(np.arange(len(parts)) < len(candidates), -2, -1)]

    prior, stiffness = np.append(_PRIOR_WEIGHTS, 0.0), np.append(_PRIOR_STIFFNESS, 0.05)
    weights, share = prior.copy(), worth / len(parts)
    for _ in range(20):
        logits = inputs @ weights + barred
        chance = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        expected = np.einsum("nc,nck->nk", chance, inputs)
        spread = ((inputs - expected[:, None]) * np.sqrt(chance)[..., None]).reshape(-1, len(prior))
        slope = share * (expected - truth).sum(axis=0) + stiffness * (weights - prior)
        step = np.linalg.solve(share * spread.T @ spread + np.diag(stiffness), slope)
        weights -= step / max(1.0, 2 * np.abs(step[:-1]).max(), np.abs(step[-1]) / 2)
        if np.abs(step).max() < 1e-3:
            break
    return np.maximum(weights[:-1], 0.0)

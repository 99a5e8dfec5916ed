"""How a scorer's statistics are turned into decisions."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

SCORES = ("fused", "entropy", "agreement")
POOLS = np.array([1, 30])
LEVELS = np.concatenate([np.geomspace(1e-6, 0.008, 40), np.arange(2, 200) / 200])

# Later days are only rehearsed, so thresholds aim below the rates that are promised.
_SHARE_OF_FALSE_REJECTS = 0.8
_DOUBTED_CLAIMS, _REFUTED_CLAIMS = 0.003, 1e-5
_RARE = 25
"""A burst with a score that few strangers reach is turned away this many times less often."""
_FEW_STRANGERS = 0.02
_LEAST_SCORE = 0.0


@dataclass(frozen=True)
class Rule:
    """What the user asks of the decisions."""

    score: str = "fused"
    false_reject: float = 0.05
    false_accept: float | None = None
    """If given, it sets the threshold in place of `false_reject`."""


@dataclass(frozen=True)
class Thresholds:
    """What rehearsals showed. Tables have a row for each of `POOLS`, and run along `LEVELS`."""

    weights: np.ndarray
    """Of the measured features, the learned ones and the share of the votes."""
    surprise: np.ndarray
    """(pools, 2): the offset and scale of genuine bursts' misfit, as a standard normal deviate."""
    genuine: np.ndarray
    """(2, pools, levels): the entropy score and agreement that at most so many fall below."""
    strangers: np.ndarray
    """(scores, pools, levels): the score that at most so many strangers reach."""
    margins: np.ndarray
    """By how much a device must outscore the next for few bursts to be misnamed."""
    least_odds: float
    """The log odds of a claim that few genuine bursts fall below."""

    def surprise_at(self, rate: float, bursts: np.ndarray | int = 1) -> np.ndarray:
        """The surprise that so many genuine pools of so many bursts exceed."""
        return _by_pool(self.surprise @ [1, -NormalDist().inv_cdf(rate)], bursts)

    def surprises(self, rule: Rule, bursts: np.ndarray) -> np.ndarray:
        """(rows, 5): the `limits` of `records.BURST`, as standard normal deviates."""
        usual = _SHARE_OF_FALSE_REJECTS * rule.false_reject
        rare = usual / _RARE if rule.false_reject < 0.5 else usual
        # An identity is evidence too, so only a stricter rule than the default overrides it.
        extra = max(_SHARE_OF_FALSE_REJECTS * (rule.false_reject - Rule.false_reject), 1e-12)
        rates = rare if rule.false_accept else usual, rare, _DOUBTED_CLAIMS, _REFUTED_CLAIMS, extra
        return np.column_stack([self.surprise_at(rate, bursts) for rate in rates])

    def least_scores(self, rule: Rule, bursts: np.ndarray) -> np.ndarray:
        """(rows, 3): the least score that names, one that few strangers reach, the least lead."""
        strong = _by_pool(_at(self.strangers[0], _FEW_STRANGERS), bursts)
        least = np.full(len(bursts), _LEAST_SCORE)
        if rule.false_accept:
            least = np.maximum(_by_pool(_at(self.strangers[0], rule.false_accept), bursts), least)
        return np.column_stack([least, strong, _by_pool(self.margins, bursts)])

    def least_vote(self, rule: Rule, bursts: np.ndarray) -> np.ndarray:
        """The threshold of the entropy or agreement score."""
        kind = SCORES.index(rule.score)
        if rule.false_accept:
            return _by_pool(_at(self.strangers[kind], rule.false_accept), bursts)
        # A vote that most strangers reach names nobody, unless most genuine bursts do no better.
        genuine, strangers = self.genuine[kind - 1], _at(self.strangers[kind], 0.5)
        least = np.maximum(
            _at(genuine, rule.false_reject), np.minimum(strangers, _at(genuine, 0.5))
        )
        return _by_pool(least, bursts)


def misfits_of(surprises: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """The inverse of `surprise_of`, for several surprises a row."""
    mean, spread = (each[:, None] for each in _chi_square(moments))
    return mean * (1 - spread**2 + spread * surprises) ** 3


def surprise_of(misfit: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """A misfit as a standard normal deviate, after Wilson and Hilferty."""
    mean, spread = _chi_square(moments)
    return (np.cbrt(misfit / mean) - 1 + spread**2) / spread


def _chi_square(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of a weighted sum of squares, and the relative spread of its cube root."""
    mean = moments[:, 0] + 1e-9
    return mean, np.sqrt(2 / 9 * (moments[:, 1] + 1e-18)) / mean


def _at(table: np.ndarray, rate: float) -> np.ndarray:
    return table[:, max(int(np.sum(rate * 1.000001 >= LEVELS)) - 1, 0)]


def _by_pool(values: np.ndarray, bursts: np.ndarray | int) -> np.ndarray:
    return np.interp(np.log(bursts), np.log(POOLS), values)

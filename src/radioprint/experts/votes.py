"""The experts' vote: its winner, max-agreement and decision entropy (IncOS-RFFI)."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

_LOG_UNIT = 2.0**-42


@dataclass(frozen=True)
class Tally:
    """The outcome of one vote a burst."""

    label: np.ndarray
    """The class with the most votes."""
    agreement: np.ndarray
    """How many experts voted for it."""
    entropy: np.ndarray
    """Of the shares of the vote, in nats. Entropies that are equal on paper are equal here."""


def tally(votes: np.ndarray, strength: np.ndarray | None = None) -> Tally:
    """Count `votes`, the class that each expert names: integers (bursts, experts).

    Among classes with equally many votes, the one whose voters' `strength` (same shape) sums
    highest wins, and after that the earliest expert's. The cost does not depend on the number of
    classes.
    """
    count, experts = votes.shape
    label, agreement, entropy = votes[:, 0].copy(), np.full(count, experts), np.zeros(count)
    split = np.flatnonzero((votes != votes[:, :1]).any(axis=1))
    cast = np.ascontiguousarray(votes[split].T)
    weights = np.ones(cast.shape) if strength is None else np.ascontiguousarray(strength[split].T)

    allies, support = np.zeros(cast.shape, np.int16), np.zeros(cast.shape, weights.dtype)
    for vote, weight in zip(cast, weights, strict=True):
        agrees = cast == vote
        allies += agrees
        support += agrees * weight

    most = allies.max(axis=0)
    winner = np.where(allies == most, support, -np.inf).argmax(axis=0)
    logs = _whole_logs(experts)
    label[split] = votes[split, winner]
    agreement[split] = most
    entropy[split] = (logs[experts] - logs[allies]).sum(axis=0) * (_LOG_UNIT / experts)
    return Tally(label, agreement, entropy)


def entropy_bound(agreement: ArrayLike, experts: int) -> np.ndarray:
    """The paper's lower bound on the entropy, met when at most two classes get votes."""
    share = np.asarray(agreement) / experts
    rest = 1 - share
    return -share * np.log(share) - rest * np.log(np.where(rest > 0, rest, 1))


@cache
def _whole_logs(largest: int) -> np.ndarray:
    """ln n in whole units, built from primes so that ln 4 is exactly 2 ln 2.

    Votes split 4+1+1+1+1 and 2+2+2+2 have the same entropy, and must tie.
    """
    logs = np.zeros(largest + 1, np.int64)
    for n in range(2, largest + 1):
        factor = next(factor for factor in range(2, n + 1) if n % factor == 0)
        logs[n] = logs[n // factor] + round(math.log(factor) / _LOG_UNIT)
    return logs

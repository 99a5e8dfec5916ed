"""Giving bursts the identities that something else heard at the same moments."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from radioprint.signals.bursts import Bursts
from radioprint.table import text_column
from radioprint.text import device_name

EXACT_S = 0.02
"""How far apart two programs may place one burst when they count the same samples."""
CLOCKED_S = 0.5
"""The same when each reads a clock."""


class Claim(NamedTuple):
    """A sender stated `identity` at `time`, or up to `rounding_s` later."""

    time: float
    identity: str
    changing: bool = False
    rounding_s: float = 0.0
    slack_s: float = EXACT_S


def identity_of(record: dict[str, Any]) -> str | None:
    """``MODEL/ID`` of one of rtl_433's records, if it has both."""
    model, number = record.get("model"), record.get("id")
    return device_name(f"{model}/{number}") if model and number not in (None, "") else None


def matched(claims: Sequence[Claim], starts: np.ndarray, ends: np.ndarray) -> list[Claim | None]:
    """For each burst, the one claim that can only be its own. `claims` are in order of time.

    A wrong identity would raise a false alarm, so any doubt leaves a burst without one.
    """
    found: dict[int, list[Claim]] = defaultdict(list)
    order = np.argsort(starts)[: np.count_nonzero(np.isfinite(starts))]
    if len(order):
        first, last = starts[order], np.maximum.accumulate(ends[order])
        low = bisect_left(claims, first[0] - 1 - CLOCKED_S, key=_time)
        high = bisect_right(claims, last[-1] + CLOCKED_S, key=_time)
        for claim, times in Counter(claims[low:high]).items():
            reach = (claim.time - claim.slack_s, claim.time + claim.rounding_s + claim.slack_s)
            near = order[last.searchsorted(reach[0]) : first.searchsorted(reach[1], "right")]
            rows = near[_nearest(claim, starts[near], ends[near])] if len(near) else near
            # A time in whole seconds may fit several bursts, which must all have been logged.
            for row in rows.tolist() if len(rows) <= times else ():
                found[row].append(claim)
    return [_agreed(found.get(row, [])) for row in range(len(starts))]


def claiming(bursts: Bursts, claims: Sequence[Claim | None]) -> Bursts:
    """The bursts with these identities, which also label those that have no other label."""
    claimed = text_column(len(bursts))
    claimed[:] = [claim and claim.identity for claim in claims]
    changing = np.array([bool(claim and claim.changing) for claim in claims], bool)
    label = bursts.origin.label
    label = np.where(label.astype(bool) & (label != bursts.claimed), label, claimed)
    return replace(bursts, claimed=claimed, changing=changing).with_origin(label=label)


def _time(claim: Claim) -> float:
    return claim.time


def _nearest(claim: Claim, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A mask of the bursts that begin at the claim's time, else of those that come nearest it."""
    latest = claim.time + claim.rounding_s
    if (begin := (starts >= claim.time) & (starts <= latest)).any():
        return begin
    apart = np.maximum(np.maximum(starts - latest, claim.time - ends), 0)
    return apart <= min(2 * apart.min(), claim.slack_s)


def _agreed(claims: list[Claim]) -> Claim | None:
    """The first claim. Several of rtl_433's decoders may read one message, but only at one time."""
    if not claims:
        return None
    first = claims[0]
    model = first.identity.partition("/")[0]
    at_first = {each.identity for each in claims if each.time == first.time}
    rivals = {each.identity for each in claims} - {first.identity}
    other_readings = first.changing and not first.rounding_s and rivals <= at_first
    if other_readings and not any(each.startswith(f"{model}/") for each in rivals):
        return first
    return None if rivals else first

"""Gathering consecutive bursts of one sender into pools, and giving each pool one verdict."""

import zlib
from dataclasses import replace

import numpy as np

from radioprint.gallery import Model
from radioprint.identification.naming import decided, steadied
from radioprint.identification.verdicts import Verdicts
from radioprint.scoring import NO_CLAIM, Rule, Senders
from radioprint.table import rows_by_value

_PATIENCE = 20_000
"""How many bursts of others may pass before a pool that does not fill is closed."""
_RELUCTANCE = 9.0  # a pool that is split in vain says less, so only clear evidence splits one
_TAINTED_BY_CHANCE = 0.003


class Pools:
    """Fills pools of `size` from a stream. One that cannot be filled comes out smaller."""

    def __init__(self, size: int, *, by_label: bool, in_order: bool) -> None:
        """With `in_order`, a finished pool waits for those that began before it."""
        self._size, self._by_label, self._in_order = size, by_label, in_order
        self._senders = Senders(reluctance=_RELUCTANCE)
        self._waiting: list[Verdicts] = []
        self._keys: list[tuple[object, ...]] = []
        self._numbers: list[int] = []
        self._seen = 0

    def keys(
        self, singles: Verdicts, captures: np.ndarray, seconds: np.ndarray, model: Model | None
    ) -> list[tuple[object, ...]]:
        """The capture, and whatever else must agree within a pool: the identity, else hardware."""
        senders = singles.claimed.copy()
        rows = np.flatnonzero(~senders.astype(bool) & singles.nearest.astype(bool))
        labels = singles.label if self._by_label else singles.claimed
        if model and len(rows):
            places = list(zip(captures[rows], labels[rows], strict=True))
            numbers = {each: zlib.crc32(ascii(each).encode()) for each in set(places)}
            keys = np.array([numbers[each] for each in places])
            senders[rows] = self._senders.assign(
                model.scorer, singles.evidence[rows], seconds[rows], keys
            )
        return list(zip(captures, labels, senders, singles.evidence.mode, strict=True))

    def feed(
        self, singles: Verdicts, keys: list[tuple[object, ...]], *, last: bool = False
    ) -> tuple[Verdicts, list[list[int]]]:
        """Return the waiting and new verdicts, with the rows of each pool that is due."""
        numbers = [*self._numbers, *range(self._seen, self._seen + len(singles))]
        self._seen += len(singles)
        singles, keys = Verdicts.join([*self._waiting, singles]), self._keys + keys
        due, waiting = self._gather(keys, numbers, singles.nearest.astype(bool))
        if last:
            due, waiting = due + waiting, []
        if self._in_order:
            first_open = waiting[0][0] if waiting else len(singles)
            waiting += [pool for pool in due if pool[0] > first_open]
            due = sorted(pool for pool in due if pool[0] < first_open)
        rows = sorted(row for pool in waiting for row in pool)
        self._waiting = [singles[np.array(rows, int)]]
        self._keys, self._numbers = [keys[row] for row in rows], [numbers[row] for row in rows]
        return singles, due

    def _gather(
        self, keys: list[tuple[object, ...]], numbers: list[int], usable: np.ndarray
    ) -> tuple[list[list[int]], list[list[int]]]:
        """The finished pools, and the open ones, oldest first. A skipped burst is its own pool."""
        finished: list[list[int]] = []
        filling: dict[tuple[object, ...], list[int]] = {}
        for row, key in enumerate(keys):
            while filling:
                oldest, rows = next(iter(filling.items()))
                if oldest[0] == key[0] and numbers[row] - numbers[rows[0]] < _PATIENCE + self._size:
                    break
                finished.append(filling.pop(oldest))
            if not usable[row]:
                finished.append([row])
                continue
            filling.setdefault(key, []).append(row)
            if len(filling[key]) == self._size:
                finished.append(filling.pop(key))
        return finished, list(filling.values())


def pooled_verdicts(
    singles: Verdicts, pools: list[list[int]], model: Model, rule: Rule
) -> Verdicts:
    """One verdict for each pool of rows."""
    places = rows_by_value(np.array([len(pool) for pool in pools]))
    parts = [
        _of_one_size(singles, np.array([pools[n] for n in own]), model, rule) for own in places
    ]
    return Verdicts.join(parts)[np.hstack(places).argsort()]


def _of_one_size(singles: Verdicts, pools: np.ndarray, model: Model, rule: Rule) -> Verdicts:
    count, size = pools.shape
    first = singles[pools[:, 0]]
    if size == 1:
        return first
    members, rows = singles[pools.ravel()], np.arange(pools.size).reshape(count, size)
    evidence = steadied(members, model)
    claimed = model.claimed_devices(first.claimed, first.evidence)
    claimed[claimed < 0] = NO_CLAIM
    if model.scorer.priors.has_carrier:
        # A burst that its track bore out counts by how far it lay from that track.
        home = np.repeat(model.scorer.typical(claimed.clip(0)).vectors[:, 0], size)
        tracked = np.equal(members.spoofed, False) & np.repeat(claimed >= 0, size)
        moved = home - members.expected_hz + members.receiver_hz
        evidence = evidence.shifted(np.nan_to_num(tracked * moved))
    features = first.features | {
        name: _mean(members.features[name].reshape(count, size))
        for name in list(first.features)[: first.evidence.variance.shape[1] + 2]
    }
    means = replace(first, features=features, evidence=members.evidence.pooled(rows))
    decisions = model.scorer.decide(evidence.pooled(rows), claimed, rule)
    verdicts = decided(means, np.arange(count), model, decisions, claimed)

    # Genuine bursts must not hide a spoofer's.
    limit = model.scorer.thresholds.surprise_at(_TAINTED_BY_CHANCE / size)
    tainted = members.refuted(limit)[rows].any(axis=1)
    tainted |= members.spoofed.astype(bool)[rows].mean(axis=1) >= 0.5
    verdicts.spoofed[tainted] = True
    unsafe = tainted & (decisions.device == claimed)
    verdicts.status[unsafe], verdicts.device[unsafe], verdicts.device_id[unsafe] = (
        "undecided",
        None,
        None,
    )
    return replace(verdicts, bursts=means.evidence.bursts)


def _mean(values: np.ndarray) -> np.ndarray:
    counts = np.isfinite(values).sum(axis=1)
    return np.nansum(values, axis=1) / np.where(counts, counts, np.nan)

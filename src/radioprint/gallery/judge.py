"""From a stream of measured bursts to verdicts."""

from collections.abc import Callable

import numpy as np

from radioprint.errors import InputError
from radioprint.gallery.clock import LiveClock
from radioprint.gallery.evidence import Evidence
from radioprint.gallery.model import SPOOF_FALSE_ALARM, Decisions, Model
from radioprint.gallery.pooling import Pools
from radioprint.gallery.settings import Method
from radioprint.gallery.verdicts import Verdicts
from radioprint.signals import Bursts, FrontEnd
from radioprint.table import rows_by_value, text_column


class Judge:
    """Gives the verdicts of one stream, whose pools it keeps open from batch to batch."""

    def __init__(
        self,
        front_end: FrontEnd,
        current: Callable[[], tuple[Model, Method]],
        *,
        pool: int = 1,
        claim: str | None = None,
        clock: LiveClock | None = None,
        live: bool = False,
    ) -> None:
        """`current` is asked at every batch, so that a changed gallery takes effect at once."""
        if pool < 1:
            raise InputError(f"--pool is {pool}; give 1 or more")
        self._front_end, self._current, self._claim, self._clock = front_end, current, claim, clock
        self._pools: Pools | None = None
        if pool > 1:
            # A live stream cannot wait for the pool of a sender that has left.
            self._pools = Pools(pool, by_identity=claim is None, in_order=not live)

    def feed(self, bursts: Bursts, *, last: bool = False) -> Verdicts:
        """Judge the pools that these bursts complete; with `last`, the unfilled ones too."""
        model, method = self._current()
        if self._clock:
            bursts = self._clock.follow(model, bursts)
        groups, order = [np.arange(len(bursts))[:, None]], None
        if self._pools:
            bursts, groups, order = _by_size(*self._pools.feed(bursts, last=last))
        evidence = Evidence.of(bursts, model.scorer.experts)
        parts = [self._verdicts(model, method, bursts, evidence, same_size) for same_size in groups]
        return parts[0] if order is None else Verdicts.join(parts)[order]

    def finish(self) -> Verdicts:
        """Judge the pools that were never filled."""
        return self.feed(self._front_end.unusable(0), last=True)

    def _verdicts(
        self, model: Model, method: Method, bursts: Bursts, single: Evidence, pools: np.ndarray
    ) -> Verdicts:
        first, features = pools[:, 0], self._front_end.features
        evidence = single.pooled(pools, len(features))
        usable = bursts.usable[first]
        identities = text_column(len(first), self._claim) if self._claim else bursts.claimed[first]
        claimed = np.where(usable, model.claimed_devices(identities, evidence), -1)
        decisions = model.decide(evidence, claimed, method)
        spoofed = _spoofed(model, method, decisions, single, pools, claimed)
        named = usable & decisions.known & ~(spoofed & (decisions.nearest == claimed))
        nearest = model.name_column[decisions.nearest]
        measured = bursts.features[first] if pools.shape[1] == 1 else evidence.vectors

        def origin(name: str, kind: type = object) -> np.ndarray:
            return getattr(bursts.origin, name)[first] if len(first) else np.empty(0, kind)

        return Verdicts(
            file=origin("file"),
            start=bursts.start[first],
            time=origin("time", float),
            bursts=evidence.bursts,
            device=np.where(named, nearest, _NOTHING),
            nearest=np.where(usable, nearest, _NOTHING),
            score=np.where(usable, decisions.score, np.nan),
            threshold=decisions.threshold,
            agreement=decisions.agreement,
            entropy=decisions.entropy,
            claimed=identities,
            spoofed=np.where(claimed >= 0, spoofed.astype(object), _NOTHING),
            skipped=bursts.skipped[first],
            label=origin("label"),
            features={feature.name: measured[:, column] for column, feature in enumerate(features)}
            | {"snr_db": bursts.snr_db[pools].mean(axis=1)}
            | {"level_db": bursts.level_db[pools].mean(axis=1)}
            | {name: column[first] for name, column in bursts.details.items()},
            evidence=evidence,
        )


_NOTHING = np.array(None)


def _by_size(
    bursts: Bursts, pools: list[list[int]]
) -> tuple[Bursts, list[np.ndarray], np.ndarray | None]:
    """The pools' own bursts, a (pools, size) array of rows for each size, and the way back."""
    if not pools:
        return bursts[:0], [np.empty((0, 1), np.int64)], None
    rows = np.sort(np.hstack(pools))
    places = rows_by_value(np.array([len(pool) for pool in pools]))
    groups = [np.searchsorted(rows, [pools[place] for place in own]) for own in places]
    return bursts[rows], groups, np.hstack(places).argsort()


def _spoofed(
    model: Model,
    method: Method,
    decisions: Decisions,
    single: Evidence,
    pools: np.ndarray,
    claimed: np.ndarray,
) -> np.ndarray:
    """A pool is spoofed if its mean contradicts the claim, or any one of its bursts plainly does.

    The second test keeps genuine bursts from hiding a spoofer's; the two share the false alarms.
    """
    count, size = pools.shape
    rate = SPOOF_FALSE_ALARM if size == 1 else SPOOF_FALSE_ALARM / 2
    spoofed = model.contradicted(decisions.claim_score, np.full(count, size), rate) & (claimed >= 0)
    if size > 1 and len(passed := np.flatnonzero((claimed >= 0) & ~spoofed)):
        members = single[pools[passed].ravel()]
        scores = model.decide(members, np.repeat(claimed[passed], size), method).claim_score
        alone = model.contradicted(scores, members.bursts, rate / size)
        spoofed[passed] = alone.reshape(-1, size).any(axis=1)
    return spoofed

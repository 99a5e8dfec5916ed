"""The strangers and impostors that have been reported, so that each is news only once."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from radioprint.gallery import Model
from radioprint.scoring import NAMED, UNDATED_GAP_S, Evidence, Senders
from radioprint.text import iso_time

FORGOTTEN_AFTER_S = 86_400.0
"""A stranger that returns after so long a silence is news again."""
_MOST_BY_HARDWARE, _MOST_BY_IDENTITY = 256, 4096


@dataclass(eq=False)
class Stranger:
    """A reported transmitter."""

    name: str
    identity: str | None
    victim: str | None
    """The ID of the device that it poses as."""
    hardware: Evidence | None
    """None for one that is known by its identity alone, and so is never linked to another."""
    bursts: int
    last_time: float = 0.0

    def hear(self, time: float) -> None:
        """Count one more burst."""
        self.bursts, self.last_time = self.bursts + 1, time


class Strangers:
    """Impostors, strangers and unknown identities, each in bounded room of its own."""

    def __init__(self) -> None:
        self._count = 0
        self._impostors: dict[str, Stranger] = {}
        self._by_identity: dict[str, Stranger] = {}
        self._by_hardware: dict[str, Stranger] = {}

    def report(
        self, identity: str | None, victim: str | None, hardware: Evidence | None, bursts: int
    ) -> Stranger:
        """Give a new stranger its name."""
        self._count += 1
        return self._keep(Stranger(f"stranger-{self._count}", identity, victim, hardware, bursts))

    def is_current(self, stranger: Stranger, time: float) -> bool:
        """Whether it is remembered, and has been heard of late."""
        held, key = self._place(stranger)
        return held.get(key) is stranger and not _is_long(stranger.last_time, time)

    def sending(self, identity: str, time: float) -> Stranger | None:
        """The current stranger of an identity that is not enrolled."""
        known = self._by_identity.get(identity)
        return known if known and self.is_current(known, time) else None

    def twin(
        self, model: Model, victim: str | None, pooled: Evidence, time: float
    ) -> Stranger | None:
        """A current stranger that is the same news, by its victim or by its hardware."""
        held = [self._impostors.get(victim)] if victim else self._by_hardware.values()
        known = [each for each in held if each and self.is_current(each, time)]
        if victim or not known:
            return next(iter(known), None)
        evidence = Evidence.join([*(each.hardware for each in known if each.hardware), pooled])
        visits = UNDATED_GAP_S * np.arange(len(evidence))
        senders = Senders(len(evidence), reluctance=0.0).assign(model.scorer, evidence, visits)
        return next((known[n] for n in np.flatnonzero(senders[:-1] == senders[-1])[::-1]), None)

    def drop_enrolled(self, model: Model) -> None:
        """Forget the strangers that are now enrolled, and the impostors of devices that are not."""
        ids = set(model.ids)
        self._impostors = {k: each for k, each in self._impostors.items() if k in ids}
        self._by_identity = {k: each for k, each in self._by_identity.items() if not model.knows(k)}
        if self._by_hardware:
            evidence = Evidence.join([e.hardware for e in self._by_hardware.values() if e.hardware])
            unnamed = model.scorer.decide(evidence).status != NAMED
            held = zip(self._by_hardware.items(), unnamed, strict=True)
            self._by_hardware = dict(pair for pair, is_kept in held if is_kept)

    def forget_hardware(self) -> None:
        """For when the vectors have changed their meaning."""
        self._by_hardware.clear()

    def rows(self, model: Model | None) -> list[dict[str, Any]]:
        """Plain values, the latest first."""
        names = dict(zip(model.ids, model.names, strict=True)) if model else {}
        return [
            {
                "stranger": each.name,
                "claimed": each.identity,
                "posing_as": names.get(each.victim or ""),
                "last_seen": iso_time(each.last_time if each.last_time > 0 else None),
                "bursts": each.bursts,
            }
            for each in sorted(self._all(), key=lambda each: -each.last_time)
        ]

    def state(self) -> dict[str, Any]:
        """What `restore` needs."""
        rows = [
            vars(each) | {"hardware": None}
            for each in self._all()
            if each.name not in self._by_hardware
        ]
        for each in self._by_hardware.values():
            assert each.hardware
            rows.append(
                vars(each) | {"hardware": asdict(each.hardware) | {"mode": each.hardware.mode[0]}}
            )
        return {"count": self._count, "rows": rows}

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from `state`."""
        self._count = int(state["count"])
        for row in state["rows"]:
            stored = row["hardware"]
            hardware = stored and Evidence(**stored | {"mode": np.array([stored["mode"]], object)})
            self._keep(Stranger(**row | {"hardware": hardware}))

    def _all(self) -> list[Stranger]:
        return [*self._impostors.values(), *self._by_identity.values(), *self._by_hardware.values()]

    def _place(self, stranger: Stranger) -> tuple[dict[str, Stranger], str]:
        if stranger.victim:
            return self._impostors, stranger.victim
        if stranger.identity:
            return self._by_identity, stranger.identity
        return self._by_hardware, stranger.name

    def _keep(self, stranger: Stranger) -> Stranger:
        held, key = self._place(stranger)
        most = _MOST_BY_HARDWARE if held is self._by_hardware else _MOST_BY_IDENTITY
        if len(held) >= most and held is not self._impostors:
            for oldest in sorted(held, key=lambda each: held[each].last_time)[: most // 8 + 1]:
                del held[oldest]
        held[key] = stranger
        return stranger


def _is_long(earlier: float, later: float) -> bool:
    """Undated files lie before 1970, and nothing tells how far apart."""
    return earlier > 0 and later - earlier > FORGOTTEN_AFTER_S

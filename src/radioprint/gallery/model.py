"""Everything that identification needs, as a function of the device records alone."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Self

import numpy as np

from radioprint import scoring
from radioprint.errors import InputError
from radioprint.gallery.columns import Columns, Ensemble
from radioprint.gallery.records import Device, as_enrolled
from radioprint.gallery.settings import Settings
from radioprint.scoring import FOREIGN, NO_CLAIM, Evidence, Scorer
from radioprint.signals import FrontEnd
from radioprint.threads import one_blas_thread


@dataclass(frozen=True)
class Model:
    """The enrolled devices. Elsewhere a device is its number in these columns."""

    names: tuple[str, ...]
    ids: tuple[str, ...]
    learned: tuple[bool, ...]
    bursts: tuple[int, ...]
    identities: dict[str, list[int]]
    """The devices that sent each identity during enrollment."""
    scorer: Scorer

    @classmethod
    def fit(cls, devices: Collection[Device], columns: Columns, settings: Settings) -> Self:
        """Neither the order of `devices` nor their names reach any number."""
        devices = sorted(devices, key=lambda each: (sorted(c.id for c in each.captures), each.name))
        identities: dict[str, list[int]] = {}
        for number, device in enumerate(devices):
            for identity in device.identities:
                identities.setdefault(identity, []).append(number)
        summaries = [[s for c in each.captures for s in columns.summaries(c)] for each in devices]
        tensors = [each.tensors for each in devices]
        rule = settings.rule if columns.voters else replace(settings.rule, score="fused")
        with one_blas_thread():
            scorer = scoring.fit(summaries, tensors, columns.priors, columns.voters, rule)
        facts = ((each.name, each.id, each.learned, each.bursts) for each in devices)
        names, ids, learned, bursts = zip(*facts, strict=True)
        return cls(names, ids, learned, bursts, identities, scorer)

    def claimed_devices(
        self, identities: np.ndarray, evidence: Evidence, changing: np.ndarray | None = None
    ) -> np.ndarray:
        """The device that bears each identity as its name or sent it; of several, the likeliest.

        Otherwise `NO_CLAIM`, or `FOREIGN` where every enrolled device has an identity of its own
        and a radio cannot take a new one.
        """
        owners = map(self._sole_owners.get, identities, repeat(FOREIGN))
        claimed = np.fromiter(owners, int, len(evidence))
        shared = np.flatnonzero(claimed == _SEVERAL)
        if len(shared):
            scores = self.scorer.enrolled_scores(evidence[shared])
            for row, own in zip(shared.tolist(), scores, strict=True):
                devices = self.identities[identities[row]]
                claimed[row] = devices[own[devices].argmax()]
        may_change = np.zeros(len(claimed), bool) if changing is None else changing.astype(bool)
        claimed[(claimed == FOREIGN) & (may_change | (not self._all_have_identities))] = NO_CLAIM
        return claimed

    def knows(self, identity: str) -> bool:
        """Whether an enrolled device bears or sent it."""
        return identity in self._sole_owners

    def number(self, name: str, option: str) -> int:
        """The number of a device that the user named with `option`."""
        number = self.numbers.get(as_enrolled(name, self.names))
        if number is None:
            raise InputError(
                f"{option} {name!r} is not enrolled; `radioprint list` shows the names"
            )
        return number

    @cached_property
    def numbers(self) -> dict[str, int]:
        """By name."""
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def name_column(self) -> np.ndarray:
        """`names` as an array, in which -1 gives None."""
        return np.array([*self.names, None], dtype=object)

    @cached_property
    def id_column(self) -> np.ndarray:
        """`ids`, likewise."""
        return np.array([*self.ids, None], dtype=object)

    @cached_property
    def keys(self) -> np.ndarray:
        """A whole number for each device that stays the same as others come and go."""
        return np.array([zlib.crc32(each.encode()) for each in self.ids])

    @cached_property
    def _sole_owners(self) -> dict[str | None, int]:
        sent = {k: own[0] if len(own) == 1 else _SEVERAL for k, own in self.identities.items()}
        return {None: NO_CLAIM, **sent, **self.numbers}  # type: ignore[dict-item]

    @cached_property
    def _all_have_identities(self) -> bool:
        return len({each for own in self.identities.values() for each in own}) == len(self.names)


_SEVERAL = -3


@dataclass(frozen=True)
class Contents:
    """What identification reads from a gallery."""

    front_end: FrontEnd
    settings: Settings
    ensemble: Ensemble | None
    model: Model | None
    """None while there are no devices."""
    revision: str = ""
    """Changes with every write."""

    @classmethod
    def empty(cls, front_end: FrontEnd) -> Self:
        """Of a gallery that does not exist yet."""
        return cls(front_end, Settings(), None, None)

    @cached_property
    def columns(self) -> Columns:
        """How bursts and stored captures become vectors."""
        return Columns(self.front_end, self.ensemble)

    @cached_property
    def signature(self) -> str:
        """Differs between contents whose vectors do not mean the same."""
        trunks = self.columns.experts.trunks if self.columns.experts else ()
        return f"{' '.join(self.columns.names)} {[zlib.crc32(each) for each in trunks]}"

    def holding(self, devices: Sequence[Device]) -> Self:
        """These contents with their model worked out anew from some records."""
        model = Model.fit(devices, self.columns, self.settings) if devices else None
        return replace(self, model=model)

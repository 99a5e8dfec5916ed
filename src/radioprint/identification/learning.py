"""Enrolling the identities that a watch hears, and going on learning how they wander."""

import logging
import os
from collections import Counter, OrderedDict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from radioprint.errors import GalleryError
from radioprint.gallery import (
    Arrival,
    Columns,
    Device,
    Store,
    learn,
    main_sender,
    transaction,
    with_digests,
)
from radioprint.identification.alert import Alert
from radioprint.identification.identifier import Step
from radioprint.identification.reference import shifted_back
from radioprint.identification.strangers import FORGOTTEN_AFTER_S
from radioprint.identification.verdicts import Verdicts
from radioprint.packing import pack, unpack
from radioprint.signals import Bursts, FrontEnd
from radioprint.table import rows_by_text, text_column

logger = logging.getLogger(__name__)

MOST_WAITING = 4096
LASTING_S = 4 * 3600.0
"""A changing identity is learned once it has lasted so long. Rotating ones never do."""
_HEARD_ENOUGH, _MOST_HELD = 16, 64
_FIRST_UPDATE_S, _LONGEST_UPDATE_S = 3600.0, 86400.0
_PAUSE_S, _PAUSE_A_DEVICE_S = 10.0, 0.1
"""Every write works the model out anew, so writes grow rarer as the gallery grows."""


@dataclass
class _Heard:
    """An identity's bursts since it was last written, thinned evenly as they pile up."""

    first_time: float
    parts: list[Bursts] = field(default_factory=list)
    held: int = 0
    seen: int = 0
    stride: int = 1
    last_time: float = 0.0
    named: Counter[str | None] = field(default_factory=Counter)
    """The IDs of the devices that its hardware was taken for."""

    @property
    def is_changing(self) -> bool:
        return self.parts[0].changing is not None and bool(self.parts[0].changing[0])

    def add(self, bursts: Bursts, rows: np.ndarray) -> None:
        kept = rows[(self.seen + np.arange(len(rows))) % self.stride == 0]
        self.seen, self.held = self.seen + len(rows), self.held + len(kept)
        self.last_time = float(bursts.origin.time[rows[-1]])
        self.parts += [bursts[kept]] if len(kept) else []
        while self.held > _MOST_HELD:
            self.parts, self.stride = (
                [Bursts.join(self.parts)[np.arange(0, self.held, 2)]],
                2 * self.stride,
            )
            self.held = len(self.parts[0])


class Learner:
    """Trusts whoever sends an identity first. It writes to the gallery's file."""

    def __init__(
        self, gallery: str | os.PathLike[str], front_end: FrontEnd, expiry_s: float | None = None
    ) -> None:
        """A learned device is dropped once it has been silent for `expiry_s`."""
        self._path, self._front_end, self._expiry_s = Path(gallery), front_end, expiry_s
        self._new: OrderedDict[str, _Heard] = OrderedDict()
        self._known: dict[str, _Heard] = {}
        self._contested: dict[str, float] = {}
        self._devices: dict[str, Device] = {}
        self._latest: Verdicts | None = None
        self._identities: set[str] = set()
        self._revision, self._problem, self._next_write = "", "", -np.inf

    def feed(self, bursts: Bursts, step: Step) -> list[Alert]:
        """Take in some bursts and their verdicts; return what was learned, and what was not."""
        verdicts, timed = step.singles, np.isfinite(bursts.origin.time)
        rows = np.flatnonzero(bursts.usable & bursts.claimed.astype(bool) & timed)
        if not len(rows):
            return []
        now, self._latest = float(bursts.origin.time[rows[-1]]), verdicts[rows[-1:]]
        bursts = self._steadied(bursts, verdicts)
        for own in rows_by_text(bursts.claimed[rows]):
            self._hear(bursts, verdicts, rows[own])
        if now < self._next_write < now + _LONGEST_UPDATE_S:
            return []
        return self.finish()

    def finish(self) -> list[Alert]:
        """Write whatever is ready now, without waiting for the next turn."""
        if self._latest is None:
            return []
        now = float(self._latest.time[0])
        try:
            alerts = self._write(self._latest, 0, now)
            self._problem = ""
        except (GalleryError, OSError) as error:
            if str(error) != self._problem:
                logger.warning("%s; nothing is learned until that is put right", error)
            alerts, self._problem = [], str(error)
        self._next_write = now + _PAUSE_S + _PAUSE_A_DEVICE_S * len(self._devices)
        return alerts

    def snapshot(self) -> bytes:
        """Since when each waiting identity has been heard, and which came from two radios."""
        since = {name: heard.first_time for name, heard in self._new.items() if heard.seen >= 3}
        return pack({"contested": self._contested, "since": since})

    def restore(self, snapshot: bytes) -> None:
        """Go on from a snapshot, or raise `ValueError`."""
        try:
            state = unpack(snapshot)
            self._contested = {name: float(time) for name, time in state["contested"].items()}
            self._new.update({k: _Heard(float(time), seen=3) for k, time in state["since"].items()})
        except (AttributeError, LookupError, TypeError) as error:
            raise ValueError(f"it is not a snapshot ({error})") from None

    def _steadied(self, bursts: Bursts, verdicts: Verdicts) -> Bursts:
        """Without samples, and without what jumps of the receiver added to the carrier."""
        steady = shifted_back(bursts, self._front_end, np.nan_to_num(verdicts.jump_hz))
        light = steady.with_origin(samples=text_column(len(bursts)))
        return light.with_origin(label=bursts.claimed, capture=text_column(len(bursts), "learned"))

    def _hear(self, bursts: Bursts, verdicts: Verdicts, rows: np.ndarray) -> None:
        identity, time = bursts.claimed[rows[0]], float(bursts.origin.time[rows[0]])
        passed = rows[np.equal(verdicts.spoofed[rows], False)]
        if len(passed):
            self._known.setdefault(verdicts.subject_id[passed[0]], _Heard(time)).add(bursts, passed)
        elif identity not in self._identities:
            heard = self._new.setdefault(identity, _Heard(time))
            heard.add(bursts, rows)
            heard.named.update(verdicts.device_id[rows])
            self._new.move_to_end(identity)
            if len(self._new) > MOST_WAITING:
                # A flood of invented identities pushes out its own kind first.
                fleeting = (name for name, each in self._new.items() if each.seen < 3)
                del self._new[next(fleeting, next(iter(self._new)))]

    def _write(self, verdicts: Verdicts, row: int, now: float) -> list[Alert]:
        self._catch_up()
        arrivals, alerts = self._updates(), []
        for identity in [name for name, heard in self._new.items() if self._is_ready(heard)]:
            arrival, contested = self._newcomer(identity, self._new.pop(identity))
            if contested and now - self._contested.get(identity, -np.inf) > FORGOTTEN_AFTER_S:
                alerts.append(_contested(verdicts, row, contested))
            if contested:
                self._contested[identity] = now
            arrivals += [arrival] if arrival else []
        self._contested = dict(
            sorted(self._contested.items(), key=lambda pair: pair[1])[-MOST_WAITING:]
        )
        expiries = {}
        if self._expiry_s:
            expiries = {a.name: a.bursts.origin.time[-1] + self._expiry_s for a in arrivals} | {
                self._devices[own].name: heard.last_time + self._expiry_s
                for own, heard in self._known.items()
                if heard.seen and (self._devices[own].expires or 0) < now + self._expiry_s / 2
            }
        expired = any((each.expires or now) < now for each in self._devices.values())
        if arrivals or expiries or expired:
            expiries = {name: float(time) for name, time in expiries.items()}
            new = learn(self._path, self._front_end, arrivals, expiries, now)
            alerts += [_learned(verdicts, row, each) for each in new]
            self._catch_up()
        return alerts

    def _catch_up(self) -> None:
        if not self._path.exists():
            return
        with transaction(self._path) as connection:
            store = Store(connection)
            if (revision := store.revision()) != self._revision:
                self._devices = {each.id: each for each in store.devices().values()}
                self._identities = {
                    k for d in self._devices.values() for k in (d.name, *d.identities)
                }
                self._revision = revision
        self._known = {own: each for own, each in self._known.items() if own in self._devices}
        for identity in self._identities.intersection(self._new):
            del self._new[identity]

    def _updates(self) -> list[Arrival]:
        """A further capture of each learned device that is due one: soon at first, then daily."""
        arrivals = []
        for own, heard in self._known.items():
            device = self._devices[own]
            age_s = heard.first_time - (device.captures[0].time or heard.first_time)
            due_s = np.clip(age_s / 2, _FIRST_UPDATE_S, _LONGEST_UPDATE_S)
            if heard.held >= 4 and heard.last_time - heard.first_time >= due_s:
                if device.learned:
                    arrivals.append(Arrival(device.name, with_digests(Bursts.join(heard.parts))))
                self._known[own] = _Heard(heard.last_time, last_time=heard.last_time)
        return arrivals

    def _is_ready(self, heard: _Heard) -> bool:
        if heard.held < min(_HEARD_ENOUGH, 4 * self._front_end.least_bursts):
            return False
        return not heard.is_changing or heard.last_time - heard.first_time >= LASTING_S

    def _newcomer(self, identity: str, heard: _Heard) -> tuple[Arrival | None, Arrival | None]:
        """Its capture to enroll, if any; or else its bursts, if they come from two radios."""
        arrival = Arrival(identity, with_digests(Bursts.join(heard.parts)))
        columns = Columns(self._front_end, None)
        own, rivalled = main_sender(
            columns.evidence(arrival.bursts), arrival.seconds, columns.priors
        )
        if rivalled or np.count_nonzero(~own) >= 4:
            return None, arrival
        # A device that fell silent as this identity began, and has its hardware, has rejoined.
        former, count = heard.named.most_common(1)[0]
        silent = former not in self._known or self._known[former].last_time <= heard.first_time
        if (
            former in self._devices
            and heard.is_changing
            and silent
            and count > 0.8 * heard.named.total()
        ):
            device = self._devices[former]
            return (Arrival(device.name, arrival.bursts[own]) if device.learned else None), None
        return Arrival(identity, arrival.bursts[own]), None


def _learned(verdicts: Verdicts, row: int, device: Device) -> Alert:
    facts = {"device": device.name, "device_id": device.id, "claimed": device.name}
    reason = f"{device.bursts} bursts of this identity came from one radio"
    return Alert.at(
        "learned", verdicts, row, bursts=device.bursts, reason=reason, routine=True, **facts
    )


def _contested(verdicts: Verdicts, row: int, arrival: Arrival) -> Alert:
    bursts = arrival.bursts
    low, high = np.quantile(np.nan_to_num(bursts.features[:, 0]), [0.1, 0.9])
    reason = (
        f"over {len(bursts)} bursts, its hardware falls into separate groups, with carrier offsets "
        f"from {low:.0f} to {high:.0f} Hz"
    )
    starts = tuple(bursts.start[-10:].tolist())
    facts = {"claimed": arrival.name, "reason": reason, "starts": starts}
    return Alert.at("spoof", verdicts, row, bursts=len(bursts), **facts)

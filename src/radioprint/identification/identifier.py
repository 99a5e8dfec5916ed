"""The one path from bursts to verdicts and alerts, for files, streams and the cluster alike."""

import logging
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from radioprint.errors import InputError
from radioprint.gallery import Contents, Model, Settings, check_count
from radioprint.identification.alert import Alert
from radioprint.identification.ghosts import Ghosts
from radioprint.identification.monitor import Monitor
from radioprint.identification.naming import decided, undecided
from radioprint.identification.pooling import Pools, pooled_verdicts
from radioprint.identification.reference import reference_number
from radioprint.identification.timeline import Timeline
from radioprint.identification.verdicts import Verdicts
from radioprint.packing import pack, unpack
from radioprint.scoring import NO_CLAIM, Rule, Tracks
from radioprint.signals import Bursts, warn_of_swap
from radioprint.table import rows_by_text, text_column

logger = logging.getLogger(__name__)

_MOST_RECEIVERS, _MOST_NEW_IDENTITIES = 256, 4096
_SNAPSHOT_VERSION = 1


@dataclass(frozen=True)
class Step:
    """What some bursts led to."""

    singles: Verdicts
    """One verdict for each of them."""
    outputs: list[Verdicts | Alert]
    """The verdicts, pooled if asked. Each alert comes straight after the burst that settled it."""


class Identifier:
    """Decides on each burst once, in turn. How the bursts are batched changes nothing."""

    def __init__(
        self,
        contents: Contents,
        *,
        pool: int = 1,
        claim: str | None = None,
        reference: str | None = None,
        alerts: bool = False,
        **rule: Any,
    ) -> None:
        """`rule` replaces the gallery's `score`, `false_reject` or `false_accept`."""
        check_count("--pool", pool, 1)
        self._contents, self._options = contents, Settings.among(rule)
        self._rule = _rule(contents, self._options)
        model = contents.model
        if model is None and (claim or reference):
            raise InputError("--claim and --reference need an enrolled device; leave them out")
        self._claim, self._claimed_id, self._reference_id = claim, None, None
        if model and claim is not None and claim not in model.identities:
            self._claimed_id = model.ids[model.number(claim, "--claim")]
        if model and reference is not None:
            self._reference_id = model.ids[reference_number(model, reference)]
        # A live stream cannot wait for the pool of a sender that has left.
        self._pools = Pools(pool, by_label=claim is None, in_order=not alerts) if pool > 1 else None
        self._monitor = Monitor(contents) if alerts else None
        self._ghosts = Ghosts(contents.front_end)
        self._tracks: OrderedDict[str | None, Tracks] = OrderedDict()
        self._first_heard: OrderedDict[str, float] = OrderedDict()
        self._timeline = Timeline()
        self._noted: set[bool] = set()

    def feed(self, bursts: Bursts) -> Step:
        """Decide on the next bursts."""
        model, seconds = self._contents.model, self._timeline.seconds(bursts.origin)
        singles, claimed = self._singles(bursts, seconds)
        alerts: list[tuple[int, Alert]] = []
        if self._monitor:
            alerts += self._monitor.feed(singles, claimed, seconds).items()
            alerts += self._ghosts.feed(bursts, singles, seconds).items()
        keys = (
            self._pools.keys(singles, bursts.origin.capture, seconds, model) if self._pools else []
        )
        outputs: list[Verdicts | Alert] = []
        first = 0
        for last, alert in [*sorted(alerts, key=lambda pair: pair[0]), (len(bursts) - 1, None)]:
            rows, first = slice(first, last + 1), last + 1
            verdicts = self._pooled(singles[rows] if alerts else singles, keys[rows])
            outputs += [each for each in (verdicts, alert) if each]
        return Step(singles, outputs)

    def finish(self) -> Step:
        """Give the verdicts of the pools that were never filled."""
        nothing = self._singles(self._contents.front_end.unusable(0), np.empty(0))[0]
        return Step(nothing, list(filter(None, [self._pooled(nothing, [], last=True)])))

    def verdicts(self, batches: Iterable[Bursts]) -> Iterator[Verdicts]:
        """Those of a whole input. The last batch may be empty."""
        for step in map(self.feed, batches):
            yield from (each for each in step.outputs if isinstance(each, Verdicts))
        last = self.finish()
        yield next((each for each in last.outputs if isinstance(each, Verdicts)), last.singles)

    def change_gallery(self, contents: Contents) -> None:
        """Go on under other contents. If they were retrained, `finish` the open pools first."""
        tracks = self._track_states()
        if contents.front_end != self._contents.front_end:
            tracks, self._ghosts = [], Ghosts(contents.front_end)
        self._contents, self._rule = contents, _rule(contents, self._options)
        self._restore_tracks(tracks)
        if self._monitor:
            self._monitor.change_gallery(contents)
        for option, held in (("--claim", self._claimed_id), ("--reference", self._reference_id)):
            if held and self._number(held) is None:
                logger.warning("%s has no effect, since its device has been removed", option)

    def strangers(self) -> list[dict[str, Any]]:
        """The reported strangers and impostors as plain rows, the latest first."""
        return self._monitor.strangers.rows(self._contents.model) if self._monitor else []

    @property
    def drifting(self) -> list[str]:
        """The names of the devices that have been warned of."""
        model, warned = self._contents.model, self._monitor.drifting if self._monitor else {}
        return (
            [n for n, own in zip(model.names, model.ids, strict=True) if own in warned]
            if model
            else []
        )

    def snapshot(self) -> bytes:
        """The tracks, the strangers' names and which alerts have been raised."""
        state = {"version": _SNAPSHOT_VERSION, "tracks": self._track_states()}
        if self._monitor:
            state |= {
                "columns": self._contents.signature,
                "strangers": self._monitor.strangers.state(),
                "drifting": self._monitor.drifting,
                "ghosts": self._ghosts.reported,
            }
        return pack(state)

    def restore(self, snapshot: bytes) -> None:
        """Go on from a snapshot, or raise `ValueError`."""
        try:
            state = unpack(snapshot)
            if state["version"] != _SNAPSHOT_VERSION:
                raise ValueError("it is of another version")
            self._restore_tracks(state["tracks"])
            if self._monitor and "strangers" in state:
                self._monitor.strangers.restore(state["strangers"])
                if state["columns"] != self._contents.signature:
                    self._monitor.strangers.forget_hardware()
                self._monitor.drifting, self._ghosts.reported = state["drifting"], state["ghosts"]
                self._monitor.change_gallery(self._contents)
        except (LookupError, TypeError) as error:
            raise ValueError(f"it is not a snapshot ({error})") from None

    def _singles(self, bursts: Bursts, seconds: np.ndarray) -> tuple[Verdicts, np.ndarray]:
        """One verdict a burst, and the number of the device that each claims to be."""
        contents, model = self._contents, self._contents.model
        if self._claim is not None:
            number = self._number(self._claimed_id)
            name = self._claim if model is None or number is None else model.names[number]
            bursts = replace(bursts, claimed=text_column(len(bursts), name))
        evidence = contents.columns.evidence(bursts)
        blank = np.isnan(evidence.vectors).all(axis=1) | (model is None)
        reason = "nothing could be measured" if model else "the gallery is empty"
        bursts = replace(bursts, skipped=np.where(blank & bursts.usable, reason, bursts.skipped))
        verdicts = undecided(bursts, contents.front_end, evidence)
        usable, claimed = np.flatnonzero(bursts.usable), np.full(len(bursts), NO_CLAIM)
        if model is None or not len(usable):
            return verdicts, claimed
        claimed = model.claimed_devices(bursts.claimed, evidence, bursts.changing)
        time = np.where(np.isfinite(bursts.origin.elapsed_s), seconds, np.nan)
        since = self._new_since(bursts, claimed, seconds)
        for own in rows_by_text(bursts.origin.receiver[usable]):
            rows = usable[own]
            tracks = self._tracks_of(model, bursts.origin.receiver[rows[0]])
            reference = self._number(self._reference_id)
            decisions = tracks.decide(
                evidence[rows], claimed[rows], time[rows], since[rows], self._rule, reference
            )
            verdicts = decided(verdicts, rows, model, decisions, claimed[rows])
            self._note_receiver(tracks, bursts.origin.file[rows[-1]])
        return verdicts, claimed

    def _new_since(self, bursts: Bursts, claimed: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        since = np.full(len(bursts), np.nan)
        for row in np.flatnonzero((claimed < 0) & bursts.claimed.astype(bool)).tolist():
            since[row] = self._first_heard.setdefault(bursts.claimed[row], seconds[row])
            self._first_heard.move_to_end(bursts.claimed[row])
            if len(self._first_heard) > _MOST_NEW_IDENTITIES:
                self._first_heard.popitem(last=False)
        return since

    def _pooled(self, singles: Verdicts, keys: list[Any], *, last: bool = False) -> Verdicts:
        if self._pools is None:
            return singles
        singles, pools = self._pools.feed(singles, keys, last=last)
        if not pools or self._contents.model is None:
            return singles[np.array([row for pool in pools for row in pool], int)]
        return pooled_verdicts(singles, pools, self._contents.model, self._rule)

    def _note_receiver(self, tracks: Tracks, file: str) -> None:
        jump = max(tracks.jumps, key=lambda each: each.sure, default=None)
        if jump and jump.sure not in self._noted and self._reference_id is None:
            self._noted |= {False, jump.sure}
            logger.warning(
                "all %d devices heard have shifted together by %+.0f Hz, which points to the "
                "receiver's clock or tuning; %s",
                len(jump.devices),
                jump.hz,
                "that is cancelled from here on"
                if jump.sure
                else "pass --reference NAME to cancel it against a device that you trust",
            )
        tracks.jumps.clear()
        if tracks.has_just_proved_mirrored():
            warn_of_swap(file)

    def _tracks_of(self, model: Model, receiver: str | None) -> Tracks:
        if receiver not in self._tracks:
            self._tracks[receiver] = Tracks(model.scorer, receiver)
            if len(self._tracks) > _MOST_RECEIVERS:
                self._tracks.popitem(last=False)
        self._tracks.move_to_end(receiver)
        return self._tracks[receiver]

    def _track_states(self) -> list[dict[str, Any]]:
        ids = self._contents.model.ids if self._contents.model else ()
        states: list[dict[str, Any]] = [
            each.state() | {"name": name} for name, each in self._tracks.items()
        ]
        return [each | {"devices": [ids[n] for n in each["devices"]]} for each in states]

    def _restore_tracks(self, states: list[dict[str, Any]]) -> None:
        self._tracks.clear()
        if model := self._contents.model:
            numbers = {own: number for number, own in enumerate(model.ids)}
            for state in states:
                devices = np.array([numbers.get(each, -1) for each in state["devices"]], int)
                self._tracks_of(model, state["name"]).restore(state | {"devices": devices})

    def _number(self, device_id: str | None) -> int | None:
        model = self._contents.model
        return (
            model.ids.index(device_id) if model and device_id and device_id in model.ids else None
        )


def _rule(contents: Contents, options: dict[str, Any]) -> Rule:
    rule = contents.settings.changed(options).rule
    if contents.ensemble is None or contents.columns.voters:
        return rule
    if "score" in options and rule.score != "fused":
        raise InputError(
            f"--score {rule.score} needs experts that can read today's front end; enroll all the "
            "recordings with --retrain"
        )
    return replace(rule, score="fused")

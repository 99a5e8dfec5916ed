"""Watching the verdicts of one stream for what is worth an alert."""

from collections import OrderedDict, defaultdict, deque
from dataclasses import dataclass

import numpy as np

from radioprint.gallery import Verdicts
from radioprint.gallery.evidence import Evidence
from radioprint.gallery.model import Model
from radioprint.gallery.settings import Method
from radioprint.live.alerts.alert import Alert, Event
from radioprint.live.alerts.bars import Bars
from radioprint.live.alerts.sighting import Sighting, sightings
from radioprint.live.alerts.sorter import Sorter
from radioprint.live.alerts.tracks import CONVINCING, NO_CLAIM, WINDOW, Track

_FEWEST_BURSTS = 4
_FEWEST_FOR_DRIFT = WINDOW + 2  # by then a stranger has had its chance to be called one
_MOST_UNKNOWN_IDENTITIES = 4096
# A spoofer that keeps changing its signal forms no track, but fails the claim again and again.
_CLAIMS_REMEMBERED, _CONTRADICTIONS_FOR_SPOOF = 16, 8


@dataclass(frozen=True)
class Findings:
    """What a batch of verdicts adds to the picture."""

    alerts: dict[int, Alert]
    """By the row that settled each."""
    foreign: np.ndarray
    """Which rows come from a reported stranger or spoofer."""


class Monitor:
    """Takes one verdict a burst. Its alerts do not depend on how the verdicts are batched."""

    def __init__(self, model: Model, method: Method) -> None:
        self.drifting: dict[str, Evidence] = {}
        """The devices that have been warned of, and where they lay then."""
        self._unknown_identities: OrderedDict[str, Track] = OrderedDict()
        self._strangers_named = 0
        self._begin(model, method)

    @property
    def strangers(self) -> list[Track]:
        """The reported strangers and spoofers that are still remembered, latest first."""
        tracks = (*self._sorter.tracks, *self._unknown_identities.values())
        by_time = sorted((each for each in tracks if each.name), key=lambda each: each.last_time)
        return list({each.name: each for each in by_time}.values())[::-1]

    def feed(self, verdicts: Verdicts) -> Findings:
        """Take in the next verdicts."""
        findings = Findings({}, np.zeros(len(verdicts), bool))
        for burst in sightings(self._bars, verdicts):
            if burst.identity and burst.claimed == NO_CLAIM and self._model.identities:
                track, event = self._follow_identity(burst.identity, burst)
            else:
                track, event = self._follow_fingerprint(burst)
            if track and track.name:
                findings.foreign[burst.row] = True
            if track and event:
                findings.alerts[burst.row] = self._alert(event, track, burst, verdicts)
        return findings

    def change_gallery(self, model: Model, method: Method) -> None:
        """Go on under another gallery, without repeating the alerts that still hold."""
        reported = [track for track in self._sorter.tracks if track.name]
        if model.scorer.experts.trunks != self._model.scorer.experts.trunks:
            reported, self.drifting = [], {}  # the old experts' vectors mean nothing to the new
            self._unknown_identities.clear()
        self._begin(model, method)
        for track in reported:
            pooled = self._pooled(track)
            claimed = model.claimed_devices(np.array([track.identity]), pooled)
            if self._bars.decide(pooled, claimed)[1][0]:
                self._sorter.tracks.update(track, pooled, claimed[0])
        for identity in (*model.identities, *model.names):
            self._unknown_identities.pop(identity, None)
        self.drifting = {
            name: pooled
            for name, pooled in self.drifting.items()
            if name in model.numbers and self._bars.is_drifting(pooled, model.numbers[name])
        }

    def _begin(self, model: Model, method: Method) -> None:
        self._model, self._bars = model, Bars(model, method)
        self._sorter = Sorter(self._bars)
        self._contradictions: defaultdict[int, deque[bool]] = defaultdict(
            lambda: deque(maxlen=_CLAIMS_REMEMBERED)
        )

    def _follow_identity(self, identity: str, burst: Sighting) -> tuple[Track, Event | None]:
        """Whoever keeps sending an identity that no enrolled device sent is a stranger."""
        known = self._unknown_identities
        track = known[identity] = known.pop(identity, None) or Track(identity)
        if len(known) > _MOST_UNKNOWN_IDENTITIES:
            known.popitem(last=False)
        track.add(burst.evidence, burst.time)
        if track.name or track.bursts < _FEWEST_BURSTS:
            return track, None
        return track, self._report(track, NO_CLAIM)

    def _follow_fingerprint(self, burst: Sighting) -> tuple[Track | None, Event | None]:
        keeps_failing = self._keeps_failing_its_claim(burst)
        track, gain = self._sorter.sort(burst)
        if track is None:
            return None, None
        track.add(burst.evidence, burst.time, gain)
        pooled, event = self._pooled(track), None
        if track.name:
            # Once its stranger has left, a track can wander onto a genuine device.
            if track.bursts % WINDOW == 0 and self._bars.is_genuine(pooled, burst.claimed):
                track.name = None
        elif keeps_failing and not self._twin(pooled, burst):
            event = self._report(track, burst.claimed)
        elif track.support >= CONVINCING and _is_due(track):
            event = self._examine(track, pooled, burst)
        self._sorter.tracks.update(track, pooled, burst.claimed)
        return track, event

    def _keeps_failing_its_claim(self, burst: Sighting) -> bool:
        if burst.claimed == NO_CLAIM:
            return False
        latest = self._contradictions[burst.claimed]
        latest.append(burst.contradicted)
        return burst.contradicted and sum(latest) >= _CONTRADICTIONS_FOR_SPOOF

    def _examine(self, track: Track, pooled: Evidence, burst: Sighting) -> Event | None:
        """A transmitter is surely there: is it foreign, or a device that has moved?"""
        decisions, foreign = self._bars.decide(pooled, np.array([burst.claimed]))
        if foreign[0]:
            if twin := self._twin(pooled, burst):
                track.name = twin.name
                return None
            return self._report(track, burst.claimed)
        device = decisions.nearest[0] if burst.claimed == NO_CLAIM else burst.claimed
        name = self._model.names[device]
        if track.bursts < _FEWEST_FOR_DRIFT or name in self.drifting:
            return None
        if not self._bars.is_drifting(pooled, device):
            return None
        self.drifting[name] = pooled
        return "drift"

    def _twin(self, pooled: Evidence, burst: Sighting) -> Track | None:
        return self._sorter.tracks.reported_twin(pooled, burst.claimed, burst.time)

    def _report(self, track: Track, claimed: int) -> Event:
        self._strangers_named += 1
        track.name = f"stranger-{self._strangers_named}"
        return "stranger" if claimed == NO_CLAIM else "spoof"

    def _alert(self, event: Event, track: Track, burst: Sighting, verdicts: Verdicts) -> Alert:
        verdict, names = verdicts[burst.row], self._model.names
        decisions, _ = self._bars.decide(self._pooled(track), np.array([burst.claimed]))
        nearest = names[decisions.nearest[0]]
        device = nearest if burst.claimed == NO_CLAIM else names[burst.claimed]
        return Alert(
            event=event,
            file=verdict.file,
            start=verdict.start,
            time=verdict.time,
            bursts=track.bursts,
            device=None if event == "stranger" else device,
            stranger=track.name,
            claimed=burst.identity,
            nearest=nearest,
            score=round(float(decisions.score[0]), 4),
        )

    def _pooled(self, track: Track) -> Evidence:
        return track.pooled(self._model.scorer.feature_count)


def _is_due(track: Track) -> bool:
    """A young track is examined at every burst, and an old one now and then."""
    return _FEWEST_BURSTS <= track.bursts <= 2 * WINDOW or track.bursts % (WINDOW // 2) == 0

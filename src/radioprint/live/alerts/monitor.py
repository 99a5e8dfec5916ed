"""Watching the verdicts of one stream for what is worth an alert."""

import math
from collections import OrderedDict, defaultdict, deque
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from radioprint.gallery import Verdicts
from radioprint.gallery.evidence import Evidence
from radioprint.gallery.model import Model
from radioprint.gallery.settings import Method
from radioprint.live.alerts.alert import Alert, Event
from radioprint.live.alerts.bars import Bars
from radioprint.live.alerts.drift import DriftWatch
from radioprint.live.alerts.sighting import Sighting, sightings
from radioprint.live.alerts.sorter import Sorter
from radioprint.live.alerts.tracks import NO_CLAIM, WINDOW, Track

_FEWEST_BURSTS = 4
_FEWEST_FOR_DRIFT = WINDOW + 2  # by then a stranger has had its chance to be called one
_YOUNG_BURSTS, _BURSTS_BETWEEN_LOOKS = 2 * WINDOW, WINDOW // 2  # an old track changes slowly
_SHARE_OF_COMPANY = 0.4
_MARGIN_AT_HOME = 0.7
"""Well above where alerts begin, so that a borderline stranger is not reported over and over."""
_MOST_UNKNOWN_IDENTITIES = 4096
_HEAD_START, _SUPPORT_BEYOND_LUCK = 1000, 3.0  # in bursts and in nats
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
        self._unknown_identities: OrderedDict[str, Track] = OrderedDict()
        self._strangers_named = self._bursts_seen = 0
        self._begin(model, method, {})

    @property
    def drifting(self) -> Collection[str]:
        """The devices that have been warned of."""
        return self._drift.warned

    @property
    def strangers(self) -> list[Track]:
        """The reported strangers and spoofers that are still remembered, latest first."""
        tracks = (*self._sorter.tracks, *self._unknown_identities.values())
        by_time = sorted((each for each in tracks if each.name), key=lambda each: each.last_time)
        return sorted({each.name: each for each in by_time}.values(), key=lambda t: -t.last_time)

    def feed(self, verdicts: Verdicts) -> Findings:
        """Take in the next verdicts."""
        findings = Findings({}, np.zeros(len(verdicts), bool))
        for burst in sightings(self._bars, verdicts):
            self._bursts_seen += 1
            track, event = self._follow(burst)
            if track and track.name:
                findings.foreign[burst.row] = True
            if track and event:
                findings.alerts[burst.row] = self._alert(event, track, burst, verdicts)
        return findings

    def change_gallery(self, model: Model, method: Method) -> None:
        """Go on under another gallery, without repeating the alerts that still hold."""
        reported = [track for track in self._sorter.tracks if track.name]
        warned = self._drift.warned
        if model.scorer.experts.trunks != self._model.scorer.experts.trunks:
            reported, warned = [], {}  # the old experts' vectors mean nothing to the new
            self._unknown_identities.clear()
        self._begin(model, method, warned)
        for track in reported:
            pooled = self._pooled(track)
            claimed = model.claimed_devices(np.array([track.identity]), pooled)
            if not self._is_at_home(pooled, claimed[0]):
                self._sorter.tracks.update(track, pooled, claimed[0])
        for identity in (*model.identities, *model.names):
            self._unknown_identities.pop(identity, None)

    def _begin(self, model: Model, method: Method, warned: dict[str, Evidence]) -> None:
        self._model, self._bars = model, Bars(model, method)
        self._sorter, self._drift = Sorter(self._bars), DriftWatch(self._bars, warned)
        self._contradictions: defaultdict[int, deque[bool]] = defaultdict(
            lambda: deque(maxlen=_CLAIMS_REMEMBERED)
        )

    def _follow(self, burst: Sighting) -> tuple[Track | None, Event | None]:
        if burst.identity and burst.claimed == NO_CLAIM and self._model.identities:
            return self._follow_identity(burst.identity, burst)
        return self._follow_fingerprint(burst)

    def _follow_identity(self, identity: str, burst: Sighting) -> tuple[Track, Event | None]:
        """Whoever keeps sending an identity that no enrolled device sent is a stranger."""
        remembered = self._unknown_identities
        track = remembered.setdefault(identity, Track(identity))
        remembered.move_to_end(identity)
        if len(remembered) > _MOST_UNKNOWN_IDENTITIES:
            remembered.popitem(last=False)
        track.hear(burst.time)
        track.add(burst.evidence)
        if track.name or track.bursts < _FEWEST_BURSTS:
            return track, None
        return track, self._report(track, NO_CLAIM)

    def _follow_fingerprint(self, burst: Sighting) -> tuple[Track | None, Event | None]:
        keeps_failing = self._keeps_failing_its_claim(burst)
        track, gain = self._sorter.sort(burst)
        if track is None:
            return None, None
        track.hear(burst.time)
        if not self._sorter.is_repeat(burst, track):
            track.add(burst.evidence, gain, burst.log_ratio < self._bars.threshold)
        if track.bursts > _YOUNG_BURSTS and track.bursts % _BURSTS_BETWEEN_LOOKS:
            self._sorter.tracks.touch(track)
            return track, None
        pooled, event = self._pooled(track), None
        if track.name:
            # Once its stranger has left, a track can wander onto a genuine device.
            if track.bursts % WINDOW == 0 and self._is_at_home(pooled, burst.claimed):
                track.name, track.is_twin = None, False
        elif keeps_failing and not self._twin(pooled, burst):
            event = self._report(track, burst.claimed)
        elif track.bursts >= _FEWEST_BURSTS and track.support >= self._convincing_support():
            event = self._examine(track, pooled, burst)
        self._sorter.tracks.update(track, pooled, burst.claimed)
        return track, event

    def _convincing_support(self) -> float:
        """Each burst is one more chance for luck to build a track, so the bar rises with them."""
        return math.log(self._bursts_seen + _HEAD_START) + _SUPPORT_BEYOND_LUCK

    def _keeps_failing_its_claim(self, burst: Sighting) -> bool:
        if burst.claimed == NO_CLAIM:
            return False
        latest = self._contradictions[burst.claimed]
        latest.append(burst.contradicted)
        return burst.contradicted and sum(latest) >= _CONTRADICTIONS_FOR_SPOOF

    def _examine(self, track: Track, pooled: Evidence, burst: Sighting) -> Event | None:
        """A transmitter is surely there: is it foreign, or a device that has moved?"""
        decisions, foreign = self._bars.decide(pooled, np.array([burst.claimed]))
        device = decisions.nearest[0] if burst.claimed == NO_CLAIM else burst.claimed
        # A device that has drifted leaves its old place. One that is still heard has company.
        has_company = self._sorter.share_elsewhere(device, track) >= _SHARE_OF_COMPANY
        suspect = foreign[0] or (has_company and self._bars.is_apart(pooled, device))
        # Pooling also magnifies the quirks of a genuine device, whose single bursts still pass.
        if suspect and track.is_mostly_rejected:
            if twin := self._twin(pooled, burst):
                track.name, track.is_twin = twin.name, True
                return None
            return self._report(track, burst.claimed)
        if has_company or track.bursts < _FEWEST_FOR_DRIFT:
            return None
        return "drift" if self._drift.warns(pooled, device, burst.time) else None

    def _is_at_home(self, pooled: Evidence, claimed: int) -> bool:
        device = self._bars.decide(pooled, np.array([claimed]))[0].nearest[0]
        margin_left = self._bars.margin_left(pooled, device)
        return claimed in (NO_CLAIM, device) and margin_left > _MARGIN_AT_HOME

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

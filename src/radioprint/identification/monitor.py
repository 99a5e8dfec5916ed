"""Watching the verdicts of one stream for strangers, spoofers and drift.

Some genuine bursts are turned away by design, so no single verdict raises an alert. Bursts are
grouped by sender, and a sender whose bursts keep failing is examined as a pool.
"""

from collections import OrderedDict
from typing import Any

import numpy as np

from radioprint import scoring
from radioprint.gallery import Contents
from radioprint.identification.ageing import Ageing
from radioprint.identification.alert import Alert, Event
from radioprint.identification.naming import steadied
from radioprint.identification.reasons import differences, in_words
from radioprint.identification.strangers import Strangers
from radioprint.identification.suspects import WINDOW, Claims, Heard, Suspect, recall
from radioprint.identification.verdicts import Verdicts
from radioprint.scoring import NO_CLAIM, Evidence, Senders

_FEWEST = 4
_MOST_SUSPECTS, _MOST_IDENTITIES = 512, 4096
_RELUCTANCE = 3.0
_DOUBTFUL = 2.0
"""The surprise from which a sender is followed up."""
# A visit's drift is shared by all its bursts, so pooling does not average it out, and every device
# gets its own chance at a false alert. The fleet shares one budget for each visit.
_FALSE_ALERTS, _NEEDLESS_WARNINGS = 0.002, 0.02
_CLAIMS_REMEMBERED = 128
_COMPANY_S = 600.0


class Monitor:
    """Takes one verdict a burst. Its alerts do not depend on how the verdicts are batched."""

    def __init__(self, contents: Contents) -> None:
        self.strangers = Strangers()
        self.drifting: dict[str, int] = {}
        """By ID, the devices that have been warned of, with the bursts that each had enrolled."""
        self._contents = contents
        self._senders = Senders(_MOST_SUSPECTS, reluctance=_RELUCTANCE)
        self._suspects: OrderedDict[int, Suspect] = OrderedDict()
        self._newcomers: OrderedDict[str, Suspect] = OrderedDict()
        self._claims: dict[str, Claims] = {}
        self._at_home: dict[str, tuple[int, float]] = {}
        self._ageing: dict[str, Ageing] = {}

    def change_gallery(self, contents: Contents) -> None:
        """Go on under other contents, without repeating the alerts that still hold."""
        if contents.signature != self._contents.signature:
            self._senders = Senders(_MOST_SUSPECTS, reluctance=_RELUCTANCE)
            for remembered in (self._suspects, self._newcomers, self._claims):
                remembered.clear()
            self.strangers.forget_hardware()
        before, self._contents = self._contents.model, contents
        if model := contents.model:
            self.strangers.drop_enrolled(model)
            enrolled = dict(zip(model.ids, model.bursts, strict=True))
            held = zip(before.ids, before.bursts, strict=True) if before else ()
            unchanged = {k for k, n in held if enrolled.get(k) == n}
            self.drifting = {k: n for k, n in self.drifting.items() if enrolled.get(k) == n}
            self._claims = {k: each for k, each in self._claims.items() if k in enrolled}
            self._at_home = {k: each for k, each in self._at_home.items() if k in enrolled}
            self._ageing = {k: each for k, each in self._ageing.items() if k in unchanged}

    def feed(
        self, verdicts: Verdicts, claimed: np.ndarray, seconds: np.ndarray
    ) -> dict[int, Alert]:
        """The alerts, by the row that settled each. It also fills in `Verdicts.stranger`."""
        rows, model, alerts = np.flatnonzero(verdicts.nearest), self._contents.model, {}
        if model is None or not len(rows):
            return {}
        evidence = steadied(verdicts, model)
        flat = np.column_stack([evidence.vectors, evidence.variance, evidence.noise])
        heard = self._bursts(verdicts[rows], evidence[rows], rows, claimed[rows], seconds[rows])
        for burst in heard:
            if burst.identity and burst.claimed < 0:
                suspect, event = self._follow_identity(burst, flat, evidence.mode)
            else:
                suspect, event = self._follow_sender(burst, flat, evidence.mode)
            if suspect and suspect.stranger and (burst.rejected or burst.claimed < 0):
                suspect.stranger.hear(burst.time)
                verdicts.stranger[burst.row] = suspect.stranger.name
            if suspect and event:
                alerts[burst.row] = self._alert(event, suspect, burst, verdicts)
        return alerts

    def _bursts(
        self,
        verdicts: Verdicts,
        evidence: Evidence,
        rows: np.ndarray,
        claimed: np.ndarray,
        seconds: np.ndarray,
    ) -> map:
        """Work out for a whole batch at once what does not depend on the order of its bursts."""
        model = self._contents.model
        assert model
        scorer, strict = model.scorer, self._limit(_FALSE_ALERTS, 1)
        subject = np.where(claimed >= 0, claimed, [model.numbers[n] for n in verdicts.nearest])
        rejected = np.where(claimed >= 0, verdicts.disowned, verdicts.status == "unknown")
        refuted = verdicts.refuted(strict) | (
            (claimed < 0) & rejected & (verdicts.surprise > strict)
        )
        doubtful = rejected | (verdicts.surprise > _DOUBTFUL)
        # An identity that is not enrolled is never grouped with another, nor with anything else.
        grouped = np.flatnonzero((claimed >= 0) | ~verdicts.claimed.astype(bool))
        grouped = grouped[(claimed[grouped] < 0) | doubtful[grouped]]
        keys = np.where(claimed >= 0, model.keys[subject], NO_CLAIM)
        sender = np.zeros(len(rows), int)
        sender[grouped] = self._senders.assign(
            scorer, evidence[grouped], seconds[grouped], keys[grouped]
        )
        clock = np.zeros(len(rows))
        for column in np.flatnonzero(scorer.priors.kind == scoring.CHECK):
            spreads = scorer.spreads(evidence)
            miss = evidence.vectors[:, column] - scorer.typical(subject).vectors[:, column]
            # What a day's drift explains is the same in every burst, so it must not add up.
            beyond = np.maximum(np.abs(miss) - 3 * np.sqrt(spreads.visit[:, column]), 1e-9)
            clock = np.nan_to_num(
                np.sign(miss) * beyond / np.sqrt(spreads.noise[:, column] + 1e-12)
            )
        columns = rows, seconds, verdicts.start, verdicts.claimed, claimed, subject, sender
        flags = verdicts.status == "named", rejected, refuted, doubtful, verdicts.rivalling
        miss = scorer.carrier(evidence) - scorer.oscillators.offset[subject]
        miss = np.nan_to_num(miss) / np.sqrt(scorer.oscillators.spread[subject])
        amounts = verdicts.surprise, miss, clock
        return map(Heard, *(column.tolist() for column in (*columns, *flags, *amounts)))

    def _follow_identity(
        self, burst: Heard, flat: np.ndarray, modes: np.ndarray
    ) -> tuple[Suspect | None, Event | None]:
        """Whoever keeps sending an identity that is not enrolled is a stranger, unless the
        hardware shows an enrolled device that has taken a new one."""
        assert burst.identity
        suspect = recall(
            self._newcomers, burst.identity, Suspect(modes[burst.row]), _MOST_IDENTITIES
        )
        if suspect.stranger and self.strangers.is_current(suspect.stranger, burst.time):
            return suspect, None
        suspect.stranger = self.strangers.sending(burst.identity, burst.time)
        suspect.add(burst, flat)
        named = [each.subject for each, *_ in suspect.bursts if each.named]
        enrolled = burst.claimed == NO_CLAIM and 2 * named.count(burst.subject) > len(
            suspect.bursts
        )
        if suspect.stranger or suspect.count < _FEWEST or enrolled:
            return suspect, None
        suspect.stranger = self.strangers.report(burst.identity, None, None, suspect.count - 1)
        return suspect, "stranger"

    def _follow_sender(
        self, burst: Heard, flat: np.ndarray, modes: np.ndarray
    ) -> tuple[Suspect | None, Event | None]:
        assert self._contents.model
        device, turn = self._contents.model.ids[burst.subject], 0
        if burst.named and not burst.doubtful:
            self._at_home[device] = burst.sender, burst.time
        if burst.claimed >= 0:
            claims = self._claims.get(device) or self._claims.setdefault(device, Claims())
            turn = claims.count = claims.count + 1
            claims.passed = turn if burst.named and not burst.rejected else claims.passed
            if burst.clock and (off_clock := claims.shifter(burst, flat, modes[burst.row])):
                return off_clock, self._report(off_clock, burst)
        if burst.named and not burst.rejected:
            ageing = self._ageing.get(device) or self._ageing.setdefault(device, Ageing(burst.time))
            if ageing.shows(burst.time, burst.miss) and self._warn(burst):
                aged = Suspect(modes[burst.row])
                aged.add(burst, flat)
                return aged, "drift"
        suspect = self._suspects.get(burst.sender)
        if suspect is None and not burst.doubtful:
            return None, None
        suspect = recall(
            self._suspects, burst.sender, suspect or Suspect(modes[burst.row]), _MOST_SUSPECTS
        )
        suspect.add(burst, flat, turn)
        if not any(each.doubtful for each, *_ in suspect.bursts):
            del self._suspects[burst.sender]
            return None, None
        if suspect.stranger and self.strangers.is_current(suspect.stranger, burst.time):
            return suspect, None
        if suspect.stranger:  # after so long it has to be shown anew
            suspect = self._suspects[burst.sender] = Suspect(suspect.mode)
            suspect.add(burst, flat, turn)
        if burst.claimed >= 0 and burst.refuted:
            # A spoofer that keeps changing its signal forms no group, but fails again and again.
            claims.refuted.append(turn)
            often = len(claims.refuted) == 8 and turn - claims.refuted[0] < 16
            if often and self._is_second_radio(burst, device, claims.refuted[0]):
                return suspect, self._report(suspect, burst)
        return suspect, self._examine(suspect, burst, device, turn)

    def _examine(self, suspect: Suspect, burst: Heard, device: str, turn: int) -> Event | None:
        """Is this sender foreign, or a device that has moved?"""
        model = self._contents.model
        assert model
        recent = [each for each, _, then in suspect.bursts if turn - then < _CLAIMS_REMEMBERED]
        if len(recent) < _FEWEST or not burst.doubtful:
            return None
        refuted = all(each.refuted for each in recent[-_FEWEST:])
        if refuted and self._is_second_radio(burst, device, suspect.bursts[-_FEWEST][2]):
            return self._report(suspect, burst)
        # Only doubtful claims are grouped, so they count only while they are most of the claims.
        share = len(recent) / max(turn - suspect.bursts[-len(recent)][2] + 1, len(recent))
        if share * sum(each.doubtful for each in recent) < len(recent) / 2:
            return None
        if suspect.count > 2 * WINDOW and suspect.count % WINDOW:  # an old one changes slowly
            return None
        pooled = self._pooled(suspect)
        surprise = model.scorer.decide(pooled, np.array([burst.subject])).surprise[0]
        # A device that has drifted leaves its old place. One that is still heard there has company.
        sender, heard_at = self._at_home.get(device, (burst.sender, 0.0))
        has_company = (
            sender != burst.sender
            and burst.claimed < 0
            and (abs(burst.time - heard_at) < _COMPANY_S and heard_at > recent[0].time)
        )
        limit = self._limit(_NEEDLESS_WARNINGS if has_company else _FALSE_ALERTS, len(recent))
        if has_company and len(recent) == WINDOW:  # so long together, they are two radios
            limit = -np.inf
        if surprise > limit and 2 * sum(each.rejected for each in recent) > len(recent):
            return self._report(suspect, burst)
        moved = surprise > self._limit(_NEEDLESS_WARNINGS, len(recent)) and suspect.count > WINDOW
        is_another = has_company or (burst.named and burst.rejected)
        return self._warn(burst) if moved and not is_another else None

    def _warn(self, burst: Heard) -> Event | None:
        """Once, until the device is enrolled anew. A learned device renews itself."""
        model = self._contents.model
        assert model
        device = model.ids[burst.subject]
        self._ageing.pop(device, None)
        if device in self.drifting or model.learned[burst.subject]:
            return None
        self.drifting[device] = model.bursts[burst.subject]
        return "drift"

    def _is_second_radio(self, burst: Heard, device: str, since_turn: int) -> bool:
        """A device that has just left its track, within its enrollment, may only have stepped."""
        if burst.claimed < 0 or burst.rivalling or burst.surprise > self._limit(_FALSE_ALERTS, 1):
            return True
        claims = self._claims[device]
        return not max(claims.count - 2 * WINDOW, 0) < claims.passed <= since_turn

    def _report(self, suspect: Suspect, burst: Heard) -> Event | None:
        """Name a suspect. It is news unless its victim, or its hardware, is reported already."""
        model = self._contents.model
        assert model
        victim, pooled = (
            model.ids[burst.claimed] if burst.claimed >= 0 else None,
            self._pooled(suspect),
        )
        suspect.stranger = self.strangers.twin(model, victim, pooled, burst.time)
        if suspect.stranger:
            return None
        suspect.stranger = self.strangers.report(
            burst.identity, victim, pooled, len(suspect.bursts) - 1
        )
        suspect.stranger.last_time = burst.time
        return "stranger" if victim is None else "spoof"

    def _alert(self, event: Event, suspect: Suspect, burst: Heard, verdicts: Verdicts) -> Alert:
        model, row = self._contents.model, burst.row
        assert model
        pooled, count = self._pooled(suspect), len(suspect.bursts)
        decisions = model.scorer.decide(pooled)
        nearest = int(decisions.nearest[0])
        subject = nearest if event == "stranger" else burst.subject
        expected = (
            verdicts.expected_hz[row] - verdicts.receiver_hz[row],
            verdicts.expected_sd_hz[row],
        )
        found = differences(self._contents, pooled, subject, expected if event == "spoof" else None)
        routine = event == "stranger" and burst.identity is not None
        reason = in_words(found, count, model.names[subject])
        facts: dict[str, Any] = {
            "bursts": count,
            "stranger": suspect.stranger and suspect.stranger.name,
            "nearest": model.names[nearest],
            "score": round(float(decisions.score[0]), 4),
            "reason": f"no enrolled device sends {burst.identity}; {reason}" if routine else reason,
            "evidence": found,
            "starts": tuple(each.start for each, *_ in suspect.bursts),
            "routine": routine,
        }
        if event != "stranger":
            facts |= {"device": model.names[subject], "device_id": model.ids[subject]}
        return Alert.at(event, verdicts, row, **facts)

    def _limit(self, rate: float, bursts: int) -> float:
        assert self._contents.model
        scorer = self._contents.model.scorer
        return float(scorer.thresholds.surprise_at(rate / max(len(scorer), 3), bursts))

    def _pooled(self, suspect: Suspect) -> Evidence:
        return suspect.pooled(len(self._contents.columns.names))

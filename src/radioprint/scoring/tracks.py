"""The state of a run: where each oscillator is now, as one receiver hears it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from radioprint.scoring import deciding, kalman
from radioprint.scoring.evidence import Evidence
from radioprint.scoring.priors import AGEING
from radioprint.scoring.records import CONTRADICTED, FOREIGN, RECEIVER, TRACK, UNSURE, VOUCHED
from radioprint.scoring.scorer import Batch, Decisions, Scorer, State
from radioprint.scoring.shifts import Shift, common_shift
from radioprint.scoring.thresholds import Rule
from radioprint.table import Table

_WINDOWS = (24, 192)
"""How many of the latest bursts are searched for a jump of the receiver."""
_LEAST_PATIENCE, _MOST_PATIENCE = 8.0, 256.0


@dataclass(frozen=True, eq=False)
class _Recent(Table):
    carrier: np.ndarray
    """Less what the receiver was taken to add."""
    claimed: np.ndarray
    evidence: Evidence


class Tracks:
    """Decides on the bursts of one receiver in turn. The batches' sizes change nothing."""

    def __init__(self, scorer: Scorer, receiver: str | None = None) -> None:
        self.jumps: list[Shift] = []
        """Of the receiver, since the caller last emptied this list."""
        self._mirror_hz: float | None = None
        self._has_told_mirror = False
        self._scorer, self._name = scorer, receiver
        self._state = State.blank(len(scorer))
        self._patience = _LEAST_PATIENCE
        self._recent: list[_Recent] = []

    def decide(
        self,
        evidence: Evidence,
        claimed: np.ndarray,
        time: np.ndarray,
        new_since: np.ndarray,
        rule: Rule,
        reference: int | None,
    ) -> Decisions:
        """`time` is in seconds, and NaN for a burst that is to be held to the enrollment alone.

        `new_since` is when an identity that is not enrolled was first heard, else NaN.
        """
        scorer = self._scorer
        self._state.receiver["reference"] = 0 if reference is None else reference + 1
        if scorer.priors.has_carrier:
            bias = scorer.oscillators.bias(np.array([None]), self._name)
            bias -= scorer.oscillators.bias(np.array([None]), None)
            evidence = evidence.shifted(-bias)

        def run(batch: Batch, step: slice) -> None:
            first, bursts, out = 0, batch.bursts, batch.out
            bursts["new"] = np.isfinite(new_since[step])
            bursts["new_since"] = np.nan_to_num(new_since[step])
            telling = (bursts["measured"] > 0) & (bursts["claimed"] != FOREIGN)
            carrier = np.where(telling, bursts["carrier"], np.nan)
            while first < len(carrier):
                stop = scorer.run(self._state, batch, first, self._patience)
                self._excuse_mirrored(bursts[first:stop], out[first:stop])
                done = slice(max(first, stop - _WINDOWS[-1]), stop)
                left = carrier[done] - out["receiver"][done]
                self._remember(_Recent(left, bursts["claimed"][done], evidence[step][done]))
                if deciding.is_restless(self._state.receiver[0], self._patience):
                    self._look_for_jump(out["receiver"][stop - 1], reference)
                first = stop

        decisions = scorer.decide_with(run, evidence, claimed, time, rule)
        if not scorer.priors.has_carrier:
            return decisions
        return replace(
            decisions, expected=decisions.expected + bias, receiver=decisions.receiver + bias
        )

    def has_just_proved_mirrored(self) -> bool:
        """True once, when the carriers turn out to fit as their mirror images."""
        is_news = self._mirror_hz is not None and not self._has_told_mirror
        self._has_told_mirror |= is_news
        return is_news

    def state(self) -> dict[str, Any]:
        """What `restore` needs: arrays, with a row for each track in use."""
        (tracks, shared, receiver), own = self._state, self._scorer.oscillators
        device, kind = np.nonzero(tracks["hits"])
        return {
            "devices": device,
            "kinds": kind,
            "tracks": tracks[device, kind].view(float),
            "offsets": own.offset[device],
            "wander": own.wander[device],
            "shared": shared.view(float),
            "receiver_wander": own.receiver_wander,
            "receiver": receiver.view(float),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from `state`, whose devices have their present numbers, or -1."""
        (tracks, shared, receiver), own = self._state, self._scorer.oscillators
        held = state["devices"] >= 0
        devices = state["devices"][held]
        moved = kalman.under(
            state["tracks"].view(TRACK)[held], state["wander"][held], own.wander[devices]
        )
        moved["mean"][:, AGEING] += state["offsets"][held] - own.offset[devices]
        shared[:] = kalman.under(
            state["shared"].view(TRACK), state["receiver_wander"], own.receiver_wander
        )
        vouched = state["kinds"][held] == VOUCHED
        if vouched.sum() >= 3 and np.any(state["offsets"][held] != own.offset[devices]):
            # A new fit shares the offsets out anew between the devices and the receiver.
            levels, weights = (
                moved["mean"][vouched, :4].sum(axis=1),
                1 / own.spread[devices[vouched]],
            )
            common = np.quantile(levels, 0.5, weights=weights, method="inverted_cdf")
            moved["mean"][:, AGEING] -= common
            shared["mean"][:, AGEING] += common
        tracks[devices, state["kinds"][held]] = moved
        receiver[:] = state["receiver"].view(RECEIVER)

    def _remember(self, bursts: _Recent) -> None:
        self._recent.append(bursts)
        if len(self._recent) > 16:
            self._recent = [_Recent.join(self._recent)[-_WINDOWS[-1] :]]

    def _look_for_jump(self, receiver_hz: float, reference: int | None) -> None:
        receiver = self._state.receiver
        receiver["misses"] = receiver["claims_missed"] = 0
        self._patience = min(2 * self._patience, _MOST_PATIENCE)
        recent = _Recent.join(self._recent)[-_WINDOWS[-1] :]
        self._recent = [recent]
        if len(set(recent.claimed)) < 3 and recent.claimed.min() >= 0 and reference is None:
            return
        for size in _WINDOWS:
            last = recent[-size:]
            shift = common_shift(self._scorer, last.evidence, last.carrier, last.claimed, reference)
            if shift and shift.mirrored:
                self._mirror_hz = shift.hz
            elif shift and not shift.sure:
                self.jumps += [shift] * (size == _WINDOWS[-1])
            elif shift and shift.hz:
                self._state.shared[:], receiver["jump"] = 0, receiver_hz + shift.hz
                self._patience, self._recent = _LEAST_PATIENCE, []
                self.jumps.append(replace(shift, hz=receiver_hz + shift.hz))
                return

    def _excuse_mirrored(self, bursts: np.ndarray, out: np.ndarray) -> None:
        """A claim whose mirror image fits is the receiver's fault, and no spoof."""
        if self._mirror_hz is not None:
            offset = self._scorer.oscillators.offset[bursts["claimed"].clip(0)]
            miss = out["receiver"] - bursts["carrier"] - self._mirror_hz - offset
            fits = (out["claim"] == CONTRADICTED) & (miss**2 < 25 * out["variance"])
            out["claim"][fits], out["misfit"][fits] = UNSURE, 0

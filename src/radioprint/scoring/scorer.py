"""The enrolled devices as the model sees them, and its decisions on bursts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from radioprint.scoring import deciding, likelihood, records
from radioprint.scoring.evidence import Evidence
from radioprint.scoring.oscillators import Oscillators
from radioprint.scoring.plda import Plda
from radioprint.scoring.priors import AGEING_PPM_A_MONTH, CHECK, CRYSTAL_PPM, TIME_SCALES_S, Priors
from radioprint.scoring.records import BORNE_OUT, CONTRADICTED, NAMED, NO_CLAIM, UNKNOWN
from radioprint.scoring.thresholds import Rule, Thresholds, misfits_of, surprise_of
from radioprint.scoring.votes import Ballot, Voters
from radioprint.table import Table

_CELLS_PER_STEP = 1 << 18


@dataclass(frozen=True, eq=False)
class Decisions(Table):
    """One row for each row of evidence; see `records.DECISION`. Devices are numbers."""

    nearest: np.ndarray
    status: np.ndarray
    claim: np.ndarray
    score: np.ndarray
    threshold: np.ndarray
    lead: np.ndarray
    odds: np.ndarray
    surprise: np.ndarray
    """How badly the subject fits as it was enrolled, as a standard normal deviate."""
    expected: np.ndarray
    variance: np.ndarray
    receiver: np.ndarray
    jump: np.ndarray
    agreement: np.ndarray
    entropy: np.ndarray
    device: np.ndarray
    """Whom a named burst is taken for, else -1."""


class State(NamedTuple):
    """The tracks of the devices and of one receiver, and what else is kept of that."""

    tracks: np.ndarray
    shared: np.ndarray
    receiver: np.ndarray

    @classmethod
    def blank(cls, devices: int) -> Self:
        """Before any burst."""
        tracks = np.zeros((devices, records.BLANK + 1), records.TRACK)
        return cls(tracks, np.zeros(1, records.TRACK), np.zeros(1, records.RECEIVER))


class Batch(NamedTuple):
    """The arrays that `deciding.decide` takes for some bursts."""

    bursts: np.ndarray
    scores: np.ndarray
    misfits: np.ndarray
    out: np.ndarray


def excused(mismatch_ppm: np.ndarray, receiver_ppm: np.ndarray) -> np.ndarray:
    """A symbol clock's disagreement with its carrier, less what the receiver may have caused.

    A receiver's crystal moves both alike, but an error of its tuning moves the carrier alone.
    """
    return mismatch_ppm - np.clip(
        mismatch_ppm, np.minimum(-receiver_ppm, 0), np.maximum(-receiver_ppm, 0)
    )


@dataclass(frozen=True)
class Spreads:
    """(rows, features): the population's centre, and the variance that each cause gives."""

    centre: np.ndarray
    between: np.ndarray
    visit: np.ndarray
    noise: np.ndarray


@dataclass(frozen=True)
class Scorer:
    """Everything that deciding needs. It is a function of the devices' summaries alone."""

    priors: Priors
    voters: Voters | None
    modes: dict[str, Plda]
    oscillators: Oscillators
    ballot: Ballot | None
    thresholds: Thresholds
    let_in: np.ndarray
    """The expected share of strangers' bursts that get each device's name."""

    def __len__(self) -> int:
        return len(self.oscillators.offset)

    def decide(
        self, evidence: Evidence, claimed: np.ndarray | None = None, rule: Rule | None = None
    ) -> Decisions:
        """Decide on each row by the enrollment alone, as at an unknown time."""
        state = State.blank(len(self))

        def run(batch: Batch, _step: slice) -> None:
            first = 0
            while first < len(batch.bursts):
                state.receiver["claims_missed"] = 0
                first = self.run(state, batch, first, 1e18)

        claimed = np.full(len(evidence), NO_CLAIM) if claimed is None else claimed
        return self.decide_with(run, evidence, claimed, np.full(len(evidence), np.nan), rule)

    def decide_with(
        self,
        run: Callable[[Batch, slice], None],
        evidence: Evidence,
        claimed: np.ndarray,
        time: np.ndarray,
        rule: Rule | None,
    ) -> Decisions:
        """Prepare the rows in steps, for `run` to fill in the results of each."""
        rule, size = rule or Rule(), int(np.clip(_CELLS_PER_STEP // len(self), 64, 4096))
        steps = [slice(first, first + size) for first in range(0, len(evidence) or 1, size)]
        return Decisions.join(
            [self._step(run, evidence[s], claimed[s], time[s], rule, s) for s in steps]
        )

    def weighed(self, evidence: Evidence) -> likelihood.Comparison:
        """Compare each row with every device by its measured and learned features."""
        trust, mixed = self.thresholds.weights[:2], self.priors.mixed_models
        return likelihood.compare(self.modes, evidence, trust, len(self), mixed)

    def enrolled_scores(self, evidence: Evidence) -> np.ndarray:
        """(rows, devices): roughly the scores at an unknown time, without the votes."""
        carrier = self.oscillators.log_ratios(self.carrier(evidence), evidence.carrier_noise)
        return carrier + np.tensordot(self.thresholds.weights[:2], self.weighed(evidence).ratios, 1)

    def distances(self, devices: np.ndarray) -> np.ndarray:
        """(these devices, all): in standard deviations of one later burst; infinite to itself."""
        typical, own = self.typical(devices), self.oscillators
        compared = self.weighed(typical)
        # Even one radio enrolled twice lies apart from itself, by the doubt in both places.
        squares = np.maximum(compared.misfit[0] - compared.moments[:, :1] / 2, 0)
        variance = own.spread + own.noise(own.usual_noise)
        squares += np.nan_to_num((self.carrier(typical)[:, None] - own.offset) ** 2 / variance)
        squares[compared.ratios[0] == likelihood.IMPOSSIBLE] = np.inf
        squares[np.arange(len(devices)), devices] = np.inf
        return np.sqrt(squares)

    def check_sizes(self, devices: int) -> None:
        """Raise `ValueError` unless every array has a row a device: compiled loops trust that."""
        sizes = {
            len(self),
            len(self._records[1]),
            *(len(each.vectors) for each in self.modes.values()),
        }
        if not devices or sizes | {len(each.errors) for each in self.modes.values()} != {devices}:
            raise ValueError("the model's arrays differ in size")

    def votes(self, evidence: Evidence) -> tuple[np.ndarray, ...]:
        """Each row's winner, agreement and entropy, and every device's share of its votes."""
        count = len(evidence)
        if self.ballot is None or self.voters is None or not count:
            return np.zeros(count, int), np.zeros(count, int), np.zeros(count), np.zeros((count, 1))
        counted, votes = self.ballot.vote(self.voters.embed(evidence.vectors))
        cells = np.minimum(votes, len(self)) + (len(self) + 1) * np.arange(count)[:, None]
        shares = np.bincount(cells.ravel(), minlength=count * (len(self) + 1)).reshape(count, -1)
        return counted.label, counted.agreement, counted.entropy, shares[:, :-1] / votes.shape[1]

    def carrier(self, evidence: Evidence, receiver: str | None = None) -> np.ndarray:
        """Each row's carrier offset less the known biases; NaN where there is none."""
        if not self.priors.has_carrier:
            return np.full(len(evidence), np.nan)
        return evidence.vectors[:, 0] - self.oscillators.bias(evidence.mode, receiver)

    def steadied(self, evidence: Evidence, receiver_hz: np.ndarray) -> Evidence:
        """The evidence without what the receiver added to its carrier."""
        if not self.priors.has_carrier:
            return evidence
        evidence = evidence.shifted(-receiver_hz)
        for column in np.flatnonzero(self.priors.kind == CHECK):
            evidence.vectors[:, column] = excused(
                evidence.vectors[:, column], receiver_hz / self.priors.hertz_per_ppm
            )
        return evidence

    def spreads(self, evidence: Evidence) -> Spreads:
        """What is usual of each column on its own."""
        table = np.zeros((5, *evidence.vectors.shape))
        table[1:3] = np.array([self.priors.spread**2, self.priors.drift**2])[:, None]
        for mode in set(evidence.mode):
            if plda := likelihood.model_of(self.modes, mode):
                held = plda.by_column[2] > 0
                table[np.ix_(range(5), evidence.mode == mode, held)] = plda.by_column[:, None, held]
        if self.priors.has_carrier:
            table[..., 0] = self._usual_carrier[:, None]
        noise = (table[3] + table[4] * evidence.noise[:, None]) / evidence.bursts[:, None]
        noise[:, : evidence.variance.shape[1]] += evidence.variance
        if self.priors.has_carrier:
            noise[:, 0] = (
                table[3, :, 0] + table[4, :, 0] * evidence.carrier_noise
            ) / evidence.bursts
        return Spreads(table[0], table[1], table[2], noise)

    def typical(self, devices: np.ndarray, mode: str | None = None) -> Evidence:
        """A noiseless burst of usual SNR from each device, in `mode` or else in its first."""
        vectors = np.full((len(devices), len(self.priors.kind)), np.nan)
        noise, modes = np.ones(len(devices)), np.full(len(devices), mode)
        for name, plda in sorted(self.modes.items(), key=lambda pair: pair[0] == (mode or "")):
            own = plda.present[devices]
            vectors[own] = plda.vectors[devices[own]]
            noise[own], modes[own] = plda.usual_noise, name or None
        stated = np.zeros((len(devices), self.priors.features))
        if self.priors.has_carrier:
            stated[:, 0] = self.oscillators.usual_noise[devices]
            vectors[:, 0] = self.oscillators.offset[devices] + self.oscillators.bias(modes, None)
        return Evidence(vectors, stated, noise, np.ones(len(devices), int), modes)

    def run(self, state: State, batch: Batch, first: int, patience: float) -> int:
        """See `deciding.decide`."""
        fleet, devices = self._records
        known = fleet[0], devices, state.tracks, state.shared[0], state.receiver[0]
        return deciding.decide(*known, *batch, first, patience)

    @cached_property
    def _records(self) -> tuple[np.ndarray, np.ndarray]:
        own, devices = self.oscillators, np.zeros(len(self), records.DEVICE)
        for name in records.DEVICE.names or ():
            devices[name] = own.wander.sum(axis=1) if name == "spread" else getattr(own, name)
        ageing = (AGEING_PPM_A_MONTH * self.priors.hertz_per_ppm) ** 2 / TIME_SCALES_S[0]
        mixed, least_odds = self.priors.mixed_models, self.thresholds.least_odds
        crystal = (CRYSTAL_PPM * self.priors.hertz_per_ppm) ** 2
        fleet = own.receiver_wander, crystal, own.centre, own.between, mixed, ageing, least_odds
        return np.array([fleet], records.FLEET), devices

    @cached_property
    def _usual_carrier(self) -> np.ndarray:
        own = self.oscillators
        usual = (
            np.quantile(each, 0.75) for each in (own.spread / 2, own.steady_noise, own.noise_slope)
        )
        return np.array([own.centre, own.between, *usual])

    def _step(
        self,
        run: Callable[[Batch, slice], None],
        evidence: Evidence,
        claimed: np.ndarray,
        time: np.ndarray,
        rule: Rule,
        step: slice,
    ) -> Decisions:
        thresholds, count = self.thresholds, len(evidence)
        compared, carrier = self.weighed(evidence), self.carrier(evidence)
        voted, agreement, entropy, shares = self.votes(evidence)
        weights, measured = thresholds.weights.astype(np.float32), np.isfinite(carrier)
        scores = weights[0] * compared.ratios[0] + weights[1] * compared.ratios[1]
        scores += weights[2] * shares
        moments = compared.moments + measured[:, None]
        bursts, out = np.zeros(count, records.BURST), np.zeros(count, records.DECISION)
        bursts["claimed"], bursts["bursts"] = claimed, evidence.bursts
        bursts["carrier"], bursts["measured"] = np.nan_to_num(carrier), measured
        bursts["time"], bursts["timed"] = np.nan_to_num(time), np.isfinite(time)
        bursts["noise"] = evidence.carrier_noise
        bursts["clock_error_hz"] = compared.clock_error * self.priors.hertz_per_ppm
        bursts["limits"] = misfits_of(thresholds.surprises(rule, evidence.bursts), moments)
        least = thresholds.least_scores(rule, evidence.bursts).T
        bursts["least_score"], bursts["strong_score"], bursts["least_lead"] = least
        run(Batch(bursts, scores, compared.misfit, out), step)
        found = {name: out[name] for name in records.DECISION.names or ()}
        found |= {"agreement": agreement, "entropy": entropy}
        found["surprise"] = surprise_of(found.pop("misfit"), moments)
        found["expected"] += np.where(measured, evidence.vectors[:, 0] - carrier, np.nan)
        sender = np.where(out["claim"] == BORNE_OUT, claimed, out["nearest"])
        decisions = Decisions(**found, device=np.where(out["status"] == NAMED, sender, -1))
        if rule.score == "fused":
            return decisions
        score = agreement.astype(float) if rule.score == "agreement" else 0.0 - entropy
        threshold = thresholds.least_vote(rule, evidence.bursts)
        named = (score >= threshold - 1e-9) & ~((out["claim"] == CONTRADICTED) & (voted == claimed))
        return replace(
            decisions,
            nearest=voted,
            status=np.where(named, NAMED, UNKNOWN),
            score=score,
            threshold=threshold,
            device=np.where(named, voted, -1),
        )

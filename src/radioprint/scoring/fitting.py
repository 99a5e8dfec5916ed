"""From the devices' summaries to a scorer, with thresholds set on rehearsals of a later day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from radioprint.moments import gaussian_rows
from radioprint.scoring import priors as prior
from radioprint.scoring.evidence import Evidence, Summary
from radioprint.scoring.oscillators import Oscillators
from radioprint.scoring.plda import Plda, visits_of
from radioprint.scoring.priors import Priors
from radioprint.scoring.records import NAMED
from radioprint.scoring.scorer import Decisions, Scorer
from radioprint.scoring.thresholds import LEVELS, POOLS, Rule, Thresholds
from radioprint.scoring.votes import VIRTUAL_DEVICES, Ballot, Voters

_TRIALS, _PANEL = 2000, 512
_MISNAMED = 0.013
"""The share of rehearsed bursts that may get a wrong name, against the 2% that is promised."""
_LEAST_MARGIN = 0.4
_DISBELIEVED, _MOST_ODDS = 0.003, -2.0
"""The share of rehearsed claims that may fail by their odds, which must be well against them."""
_MODEL_WORTH = 20
"""How many real repeated visits the model's own draws count for."""


def fit(
    devices: Sequence[Sequence[Summary]],
    tensors: Sequence[Mapping[str, np.ndarray]],
    priors: Priors,
    voters: Voters | None,
    rule: Rule,
) -> Scorer:
    """Build the scorer. Each device has its summaries, oldest first, and what training set."""
    names = sorted({each.mode or "" for own in devices for each in own})
    modes = {
        name: Plda.fit([_in_mode(own, name, priors) for own in devices], priors) for name in names
    }
    weights = prior.WEIGHTS.copy()
    weights[1] = weights[1] if priors.features else 1.0
    weights[2] *= voters is not None
    untried = Thresholds(
        weights,
        np.tile([0.0, 1.0], (len(POOLS), 1)),
        np.zeros((2, len(POOLS), len(LEVELS))),
        np.full((3, len(POOLS), len(LEVELS)), 1e3),
        np.zeros(len(POOLS)),
        0.0,
    )
    oscillators = Oscillators.fit(devices, priors)
    scorer = Scorer(priors, voters, modes, oscillators, None, untried, np.zeros(len(devices)))
    rng = np.random.default_rng(0)
    if voters is not None:
        like = rng.integers(min(len(devices), _PANEL), size=voters.experts.count * VIRTUAL_DEVICES)
        virtual = scorer.typical(like)
        virtual = virtual.vectors + _to_strangers(scorer, like, virtual.mode, rng)
        means = scorer.typical(np.arange(len(devices))).vectors
        scorer = replace(scorer, ballot=Ballot.of(voters, means, tensors, virtual))
    return _calibrated(scorer, _Trials.draw(scorer, devices[:_PANEL], rng), rule)


def covariances(scorer: Scorer, mode: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Of a vector: between devices, and between the visits of one."""
    plda = scorer.modes.get(mode or "") or next(iter(scorer.modes.values()))
    between, visit = plda.in_columns(0), plda.in_columns(1)
    if scorer.priors.has_carrier:
        between[0, 0] = scorer.oscillators.between
        visit[0, 0] = np.median(scorer.oscillators.spread) / 2
    return between, visit


@dataclass(frozen=True)
class _Trials:
    """Real later bursts, moved to where another visit or another radio might put them.

    A device with several visits lends the real step of its last one. Otherwise the model draws it.
    """

    sender: np.ndarray
    bursts: Evidence
    deviation: np.ndarray
    """Of each burst from the mean of its capture."""
    visit: np.ndarray
    """The mean vector of the rehearsed visit."""
    real: np.ndarray
    """Whether that visit is a real one."""
    to_stranger: np.ndarray
    repeats: int

    @classmethod
    def draw(
        cls, scorer: Scorer, devices: Sequence[Sequence[Summary]], rng: np.random.Generator
    ) -> Self:
        sender = np.arange(_TRIALS) % len(devices)
        last = [max(own[::-1][:4], key=lambda each: min(len(each.kept), 8)) for own in devices]
        sizes = np.array([len(each.kept) for each in last])
        rows = (np.cumsum(sizes) - sizes)[sender] + rng.integers(sizes[sender])
        bursts = Evidence.join([each.kept for each in last])[rows]
        own_mean = np.vstack([each.mean.vectors for each in last])
        visits = [
            visits_of([each for each in own if each.mode == chosen.mode]).vectors
            for own, chosen in zip(devices, last, strict=True)
        ]
        counts = np.array([len(each) for each in visits])[sender, None]
        repeats = sum(min(len(each), 4) - 1 for each in visits)
        real = (counts[:, 0] > 1) & (rng.random(_TRIALS) < repeats / (repeats + _MODEL_WORTH))

        centre, drawn = np.zeros((2, *bursts.vectors.shape))
        for mode in sorted(set(bursts.mode), key=str):
            own = bursts.mode == mode
            centre[own] = scorer.typical(sender[own], mode).vectors
            drawn[own] = gaussian_rows(covariances(scorer, mode)[1], own.sum(), rng)
        # A mean lies closer to the visits that it was made of than to a new one.
        step = np.array([each[-1] for each in visits])[sender] - centre
        step *= np.sqrt((counts + 1) / np.maximum(counts - 1, 1))
        step = np.where(real[:, None] & np.isfinite(step), step, drawn * np.sqrt(1 + 1 / counts))
        deviation = bursts.vectors - own_mean[sender]
        if scorer.priors.has_carrier:
            own, degrees = scorer.oscillators, prior.CARRIER_DEGREES
            tails = rng.standard_t(degrees, _TRIALS) * np.sqrt(1 - 2 / degrees)
            step[:, 0] = np.sqrt(own.spread[sender]) * tails
            noise = own.noise(bursts.carrier_noise, sender)
            deviation[:, 0] = 0 * deviation[:, 0] + np.sqrt(noise) * rng.standard_normal(_TRIALS)
        to_stranger = _to_strangers(scorer, sender, bursts.mode, rng)
        return cls(sender, bursts, deviation, centre + step, real, to_stranger, repeats)

    def evidence(self, pool: int = 1, *, strangers: bool = False) -> Evidence:
        """The trials as pools of so many bursts: noise shrinks, and the visit's step stays."""
        vectors = self.visit + self.deviation / pool**0.5 + strangers * self.to_stranger
        sizes = np.full(len(vectors), pool)
        return replace(
            self.bursts, vectors=vectors, variance=self.bursts.variance / pool, bursts=sizes
        )


def _in_mode(summaries: Sequence[Summary], mode: str, priors: Priors) -> list[Summary]:
    """Where each device has one mode, a capture that names none may be of any."""
    modes = (mode, "") if priors.mixed_models else (mode,)
    return [each for each in summaries if (each.mode or "") in modes]


def _to_strangers(
    scorer: Scorer, devices: np.ndarray, modes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Steps from these devices to random radios.

    Until several devices show otherwise, radios of one model may differ in their carrier alone.
    """
    priors, steps = scorer.priors, np.zeros((len(devices), len(scorer.priors.kind)))
    for mode in sorted(set(modes), key=str):
        own = modes == mode
        steps[own] = gaussian_rows(covariances(scorer, mode)[0], own.sum(), rng)
        if priors.has_carrier:
            steps[own, 1:] *= (len(scorer) - 1) / (len(scorer) - 1 + prior.PRIOR_WORTH)
        if not priors.mixed_models:
            typical = scorer.typical(devices[own], mode)
            steps[own] += np.nan_to_num(scorer.spreads(typical).centre - typical.vectors)
    return steps


def _calibrated(scorer: Scorer, trials: _Trials, rule: Rule) -> Scorer:
    if trials.real.any() and len(scorer) > 1:
        weights = _fitted_weights(scorer, trials)
        scorer = replace(scorer, thresholds=replace(scorer.thresholds, weights=weights))
    genuine = [scorer.decide(trials.evidence(pool), trials.sender) for pool in POOLS]
    strangers = [scorer.decide(trials.evidence(pool, strangers=True)) for pool in POOLS]
    single, votes = genuine[0], [[0.0 - each.entropy, each.agreement] for each in genuine]
    leads = [each.lead * (each.nearest != trials.sender) * (each.score > 0) for each in genuine]
    thresholds = replace(
        scorer.thresholds,
        surprise=np.array([_surprise_line(each.surprise) for each in genuine]),
        genuine=np.moveaxis(np.quantile(votes, LEVELS, axis=2, method="lower"), (0, 2), (2, 0)),
        strangers=np.stack([_stranger_scores(each) for each in strangers], axis=1),
        margins=np.quantile(leads, 1 - _MISNAMED, axis=1).clip(_LEAST_MARGIN, 10),
        least_odds=float(min(np.quantile(single.odds, _DISBELIEVED), _MOST_ODDS)),
    )
    scorer = replace(scorer, thresholds=thresholds)
    passed = scorer.decide(trials.evidence(strangers=True), rule=rule).status == NAMED
    # A device lets strangers in as often as a random radio looks like it.
    alike = np.exp(-scorer.decide(scorer.typical(np.arange(len(scorer)))).score.clip(0, 50))
    return replace(scorer, let_in=(passed.sum() + 0.5) / len(passed) * alike / alike.sum())


def _surprise_line(surprise: np.ndarray) -> tuple[float, float]:
    """The line through two upper quantiles, where these lie above a standard normal's."""
    levels = np.array([0.95, 0.995])
    nominal = np.array([NormalDist().inv_cdf(level) for level in levels])
    low, high = np.maximum(np.quantile(surprise, levels), nominal)
    scale = float(np.clip((high - low) / (nominal[1] - nominal[0]), 1, 3))
    return low - scale * nominal[0], scale


def _stranger_scores(strangers: Decisions) -> np.ndarray:
    """(scores, levels). Where trials run out, each further unit of score is e times rarer."""
    last = 8 / len(strangers)
    fused = np.quantile(strangers.score, 1 - np.maximum(LEVELS, last))
    fused += np.log(np.maximum(last / LEVELS, 1))
    votes = (0.0 - strangers.entropy, strangers.agreement)
    return np.array([fused, *(np.quantile(v, 1 - LEVELS, method="higher") + 1e-6 for v in votes)])


def _fitted_weights(scorer: Scorer, trials: _Trials) -> np.ndarray:
    """Multinomial regression of the sender on the parts of the evidence, over the real visits.

    Each trial counts once as it is, and once as a stranger, with its own device hidden.
    """
    from scipy.optimize import minimize  # slow to import, and identification never needs it

    rows = np.flatnonzero(trials.real)[:800]
    evidence, sender, every = trials.evidence()[rows], trials.sender[rows], np.arange(len(rows))
    shares = np.broadcast_to(scorer.votes(evidence)[3], (len(rows), len(scorer)))
    parts = np.stack([*scorer.weighed(evidence).ratios, shares], axis=2)
    carrier = scorer.oscillators.log_ratios(scorer.carrier(evidence), evidence.carrier_noise)
    usual = scorer.thresholds.weights
    ranking = carrier + parts @ usual
    ranking[every, sender] = np.inf
    candidates = every[:, None], np.argsort(-ranking, axis=1)[:, :8]
    parts, carrier = parts[candidates], carrier[candidates]
    stiffness, worth = np.array([30.0, 5.0, 3.0]), min(10 * trials.repeats / len(rows), 1.0)

    def loss(values: np.ndarray) -> float:
        scores = carrier + parts @ values[:3]
        others = np.logaddexp(np.logaddexp.reduce(scores[:, 1:], axis=1), values[3])
        surprise = np.logaddexp(others, scores[:, 0]) - scores[:, 0] + others - values[3]
        return worth * surprise.sum() + stiffness @ (values[:3] - usual) ** 2 / 2

    bounds = [(0.3, 1.25), (0, 1.25), (0, 10 * (usual[2] > 0)), (-10, 20)]
    return minimize(loss, np.append(usual, 1.0), method="L-BFGS-B", bounds=bounds).x[:3]

"""How bad pooled evidence must be before it is worth an alert."""

from dataclasses import replace

import numpy as np

from radioprint.gallery.evidence import Evidence
from radioprint.gallery.model import Decisions, Model
from radioprint.gallery.settings import Method
from radioprint.live.alerts.tracks import NO_CLAIM

# Drift is shared by all of a sitting's bursts, so pooling does not average it out, and every device
# gets its own chance at a false alert. The fleet shares one budget. The budget is small because
# tracks gather the worst of a device's bursts.
_FALSE_ALERTS_PER_SITTING = 0.005
_MARGIN_LEFT_WHEN_DOUBTFUL = 0.3
_BEYOND_NOISE = 8.0
"""In standard deviations of one burst."""


class Bars:
    """Weighs evidence by likelihood ratio, whichever score the gallery names bursts by."""

    def __init__(self, model: Model, method: Method) -> None:
        self.model = model
        self._level = _FALSE_ALERTS_PER_SITTING / max(len(model.names), 3)
        self._strict = replace(method, score="fused", false_reject=self._level)
        self.threshold = model.calibration.threshold("fused", method.false_reject, np.ones(1))[0]

    def decide(self, evidence: Evidence, claimed: np.ndarray) -> tuple[Decisions, np.ndarray]:
        """The gallery's decisions, and which rows are foreign to it beyond reasonable doubt."""
        decisions = self.model.decide(evidence, claimed, self._strict)
        contradicted = self.model.contradicted(decisions.claim_score, evidence.bursts, self._level)
        return decisions, np.where(claimed == NO_CLAIM, ~decisions.known, contradicted)

    def is_apart(self, pooled: Evidence, device: int) -> bool:
        """Whether `pooled` fails as a verdict would, and lies far beyond a device's noise."""
        scorer = self.model.scorer
        points, variance = scorer.place(replace(pooled, bursts=np.ones(1, np.int64)))
        squares = (points - scorer.centres[device]) ** 2 / (variance - scorer.population.drift)
        return bool(squares.sum() > _BEYOND_NOISE**2) and self.margin_left(pooled, device) < 0

    def log_ratios(
        self, points: np.ndarray, variance: np.ndarray, devices: np.ndarray
    ) -> np.ndarray:
        """How much likelier each point is from its device than from an unknown one."""
        parts = self.model.scorer.log_ratios(points, variance, devices[:, None])[:, 0]
        return parts @ self.model.calibration.weights[:-1]

    def doubtful_below(self, variance: np.ndarray, devices: np.ndarray) -> np.ndarray:
        """The log ratio under which a burst is near enough to the threshold to be followed up."""
        return self.threshold + _MARGIN_LEFT_WHEN_DOUBTFUL * self._margin(variance, devices)

    def margin_left(self, pooled: Evidence, device: int) -> float:
        """How single bursts score where `pooled` lies: 1 at the centre, 0 on the threshold."""
        points, variance = self.model.scorer.place(replace(pooled, bursts=np.ones(1, np.int64)))
        devices = np.array([device])
        left = self.log_ratios(points, variance, devices) - self.threshold
        return float(left[0] / self._margin(variance, devices)[0])

    def _margin(self, variance: np.ndarray, devices: np.ndarray) -> np.ndarray:
        """How far above the threshold a burst at each device's very centre scores."""
        centres = self.model.scorer.centres[devices]
        return np.maximum(self.log_ratios(centres, variance, devices) - self.threshold, 1e-3)

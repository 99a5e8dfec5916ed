"""A toy signal in a package of its own: an unmodulated beacon, one burst a row."""

from dataclasses import dataclass, replace

import numpy as np

from radioprint.signals import CARRIER_OFFSET, Feature, FrontEnd, Search, SignalOption


@dataclass(frozen=True)
class Beacon(FrontEnd):
    name = "beacon"
    options = (SignalOption("lag", "samples between the two that are compared", int),)
    guess_rank = 1

    lag: int = 1

    @property
    def features(self):
        return (Feature(CARRIER_OFFSET, drift=5, spread=2000),)

    @property
    def residual_shape(self):
        return (0,)

    def longest_cut(self, tuning):
        return 4096

    def measure(self, cuts, tuning):
        turn = np.vecdot(cuts[:, : -self.lag], cuts[:, self.lag :]) / np.vecdot(cuts, cuts).real
        offset_hz = np.angle(turn) / (2 * np.pi * self.lag) * tuning.sample_rate_hz
        return replace(
            self.unusable(len(cuts)),
            features=offset_hz[:, None].astype(float),
            snr_db=np.full(len(cuts), 30.0),
            noise=np.full(len(cuts), 1e-3),
            skipped=np.where(np.abs(turn) > 0.9, None, "no beacon"),
        )

    def search(self, tuning):
        return _NoSearch(self.unusable(0))


@dataclass
class _NoSearch(Search):
    nothing: object
    block, before, after = 4096, 0, 0

    def find(self, iq, first, stop):
        return self.nothing

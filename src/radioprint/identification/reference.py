"""Cancelling a receiver's clock error against a trusted device, before any burst is decided."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from radioprint.errors import InputError
from radioprint.gallery import Contents, Model
from radioprint.scoring import NO_CLAIM, Shift, common_shift, excused
from radioprint.signals import CARRIER_OFFSET, CLOCK_MISMATCH, SWAPPED_IQ, Bursts, FrontEnd, Sample
from radioprint.table import rows_by_text

logger = logging.getLogger(__name__)

_SAMPLE = 384
_OPENINGS = (16, 64)


def reference_number(model: Model, name: str) -> int:
    """Check that a device can serve as the reference."""
    if not model.scorer.priors.has_carrier:
        raise InputError("this gallery's signal measures no carrier offset; leave out --reference")
    return model.number(name, "--reference")


def shifted_back(bursts: Bursts, front_end: FrontEnd, receiver_hz: np.ndarray) -> Bursts:
    """The bursts without what a receiver added to their carrier offsets."""
    features = bursts.features.copy()
    for column, feature in enumerate(front_end.features):
        if feature.name == CARRIER_OFFSET:
            features[:, column] -= receiver_hz / front_end.carrier_scale(bursts)
        if feature.name == CLOCK_MISMATCH:
            features[:, column] = excused(
                features[:, column], receiver_hz / front_end.hertz_per_ppm
            )
    return replace(bursts, features=features)


class ReferenceShifts:
    """The receiver's error at the start of each day and receiver of some input."""

    def __init__(self, contents: Contents, name: str, batches: Iterable[Bursts]) -> None:
        assert contents.model
        self._contents, number = contents, reference_number(contents.model, name)
        samples: defaultdict[str, Sample] = defaultdict(lambda: Sample(_SAMPLE))
        openings: dict[str, Bursts] = {}
        for batch in batches:
            bursts = batch[batch.usable]
            keys = _day_and_receiver(bursts)
            for rows in rows_by_text(keys):
                key, own = keys[rows[0]], bursts[rows]
                samples[key].add(own)
                openings[key] = Bursts.join([openings.get(key, own[:0]), own])[: _OPENINGS[-1]]
        self._hz = {}
        for key, sample in samples.items():
            # A clock that moves is best read from the first bursts, if enough devices are in them.
            early = (self._shift(openings[key][:count], number) for count in _OPENINGS)
            shift = next((each for each in early if each and len(each.devices) >= 3), None)
            self._hz[key] = _required(shift or self._shift(sample.bursts, number), name)

    def cancelled(self, bursts: Bursts) -> Bursts:
        """The bursts as a receiver with the enrollment's clock would have heard them."""
        shifts = np.array([self._hz.get(each, 0) for each in _day_and_receiver(bursts)])
        return shifted_back(bursts, self._contents.front_end, shifts)

    def _shift(self, bursts: Bursts | None, reference: int) -> Shift | None:
        model = self._contents.model
        assert model and bursts is not None
        evidence = self._contents.columns.evidence(bursts)
        claimed = model.claimed_devices(bursts.claimed, evidence).clip(NO_CLAIM)
        claimed[bursts.origin.label == model.names[reference]] = reference
        carrier = model.scorer.carrier(evidence, bursts.origin.receiver[0])
        return common_shift(model.scorer, evidence, carrier, claimed, reference)


def _day_and_receiver(bursts: Bursts) -> np.ndarray:
    return np.array([f"{each.day} {each.receiver}" for each in bursts.origin.recording], object)


def _required(shift: Shift | None, name: str) -> float:
    if shift is None:
        raise InputError(
            f"the reference {name!r} is not heard on each day and receiver of the input, or is "
            "heard alone and could be any radio; add a recording of it in a sub-folder of its "
            "name, or leave out --reference"
        )
    if shift.mirrored:
        raise InputError(f"{SWAPPED_IQ}; pass --swap-iq, or leave it out if you did")
    logger.info("cancelled a receiver offset of %+.0f Hz against %s", shift.hz, name)
    return shift.hz

"""The test in which every transponder sends another's address."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from radioprint.recordings import Recording
from radioprint.studies.corpus import gather
from radioprint.studies.incremental.data_set import DataSet, Part, fleet_of
from radioprint.studies.incremental.messages import address_in, readdressed
from radioprint.table import object_column

logger = logging.getLogger(__name__)


def partners(stages: Sequence[range]) -> np.ndarray:
    """For each class, the one of its stage whose address it sends."""
    return np.concatenate([np.roll(stage, -1) for stage in stages])


def with_swapped(data: DataSet) -> DataSet:
    """Add `DataSet.swapped`, if the signal has addresses."""
    if data.test.front_end.name != "adsb":
        return data
    whole_days = data.simulated and data.test.settings.split_kind == "time"
    swap = _sent_again if whole_days else _rewritten
    return replace(data, swapped=swap(data.test, partners(data.stages)))


def _sent_again(test: Part, partner: np.ndarray) -> Part:
    """The simulator repeats the test captures, with nothing changed but the address."""
    fleet = fleet_of(test.settings)
    number = {fleet.name(device): device for device in range(test.settings.devices)}
    label_of = dict(zip(test.corpus.device, test.labels.tolist(), strict=True))
    devices = [number[name] for name in label_of]
    recordings = [
        fleet.bursts(
            number[each.label],
            int(each.day.removeprefix("day")),
            each.samples.shape[0],
            posing_as=devices[partner[label_of[each.label]]],
        )
        for each in dict.fromkeys(test.corpus.recording)
    ]
    return _measured(test, recordings, label_of.__getitem__)


def _rewritten(test: Part, partner: np.ndarray) -> Part | None:
    """Recorded frames get their pulses moved; those that then do not decode are left out."""
    bursts = list(zip(test.corpus.cut, test.rates_hz, test.labels.tolist(), strict=True))
    heard = [Counter[int]() for _ in partner]
    for cut, rate_hz, label in bursts:
        heard[label][address_in(cut, rate_hz)] += 1
    borrowed = [heard[other].most_common(1)[0][0] for other in partner]
    cuts = [readdressed(cut, rate_hz, borrowed[label]) for cut, rate_hz, label in bursts]
    done = np.array([cut is not None for cut in cuts])
    if done.mean() < 0.9:
        logger.warning("only %d of %d test frames could take another address", sum(done), len(done))
    if not done.any():
        return None
    labels, front_end = test.labels[done], test.front_end
    rewritten = replace(test.corpus, cut=object_column(cuts))[done]
    recordings = rewritten.recordings(labels, front_end)
    return _measured(test, recordings, int)


def _measured(test: Part, recordings: list[Recording], label_of: Callable[[str], int]) -> Part:
    corpus = gather({"swapped": recordings}, test.front_end, None)
    return replace(test, corpus=corpus, labels=np.array(list(map(label_of, corpus.device))))

"""The devices of a study in their stages, with bursts to train on and bursts to test."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from radioprint.errors import InputError
from radioprint.evaluation import later_rows
from radioprint.recordings import Source
from radioprint.signals import FrontEnd, Reading, tuning_of
from radioprint.simulate import Fleet
from radioprint.studies.corpus import Corpus, evenly, gather, parts_of, title_of
from radioprint.studies.incremental.messages import message, opening
from radioprint.studies.incremental.pseudo_noise import pseudo_noise
from radioprint.studies.incremental.settings import Settings

logger = logging.getLogger(__name__)

_TRAIN_SHARE = 0.6
_DAYS = 5
_LEAST_BURSTS = 16
_MESSAGES_AT_ONCE = 1024


@dataclass(frozen=True)
class Part:
    """Bursts with their classes, which are numbered in the order in which they arrive."""

    corpus: Corpus
    labels: np.ndarray
    front_end: FrontEnd
    settings: Settings

    @cached_property
    def rates_hz(self) -> list[float]:
        """The sample rate of each burst."""
        return [tuning_of(each, self.front_end).sample_rate_hz for each in self.corpus.recording]

    @cached_property
    def inputs(self) -> np.ndarray:
        """The pseudo-noise of every burst. Only ADS-B is aligned and has an address to mask."""
        adsb = self.front_end.name == "adsb"
        cuts = zip(self.corpus.cut, self.rates_hz, strict=True)
        rows = np.array([message(cut, rate_hz) if adsb else opening(cut) for cut, rate_hz in cuts])
        batches = np.array_split(rows, 1 + len(rows) // _MESSAGES_AT_ONCE)
        mask = self.settings.mask if adsb else "none"
        return np.concatenate([pseudo_noise(each, self.settings.planes, mask) for each in batches])

    def of(self, classes: range) -> "Part":
        """The bursts of these classes."""
        rows = np.isin(self.labels, classes)
        return replace(self, corpus=self.corpus[rows], labels=self.labels[rows])


@dataclass(frozen=True)
class DataSet:
    """`swapped` is the test bursts under other transponders' addresses, for ADS-B."""

    name: str
    simulated: bool
    stages: list[range]
    """The classes that arrive in each."""
    train: Part
    test: Part
    swapped: Part | None = None

    @cached_property
    def tested(self) -> Corpus:
        """The test bursts, then the swapped ones."""
        return Corpus.join([part.corpus for part in (self.test, self.swapped) if part])

    def summary(self) -> dict[str, Any]:
        """What ``results.json`` says of the data."""
        return {
            "name": self.name,
            "simulated": self.simulated,
            "devices_per_stage": [len(stage) for stage in self.stages],
            "train_bursts": len(self.train.labels),
            "test_bursts": len(self.test.labels),
            "swapped_bursts": len(self.swapped.labels) if self.swapped else 0,
        }


def load(source: Source, settings: Settings, options: Mapping[str, Any]) -> DataSet:
    """Labelled input, earliest first, or else a simulated fleet. `options` are `Reading`'s."""
    reading = replace(Reading.of(**options), signal=settings.signal)
    if paths := parts_of(source, reading):
        parts = {key: reading.recordings(each) for key, each in paths.items()}
        name = title_of(paths)
    elif settings.preset:
        raise InputError(f"--preset {settings.preset} needs its data set; give that file as DATA")
    else:
        name = f"simulated {settings.signal}"
        devices, per_day = range(settings.devices), settings.bursts // _DAYS
        parts = {name: fleet_of(settings).captures(devices, range(_DAYS), per_day)}
    front_end = reading.new_front_end([r for part in parts.values() for r in part])
    corpus = gather(parts, front_end, settings.bursts, reading, settings.devices)
    return _divided(name, not paths, corpus[corpus.usable], front_end, settings)


def fleet_of(settings: Settings) -> Fleet:
    """The simulated devices."""
    return Fleet.of(settings.signal, settings.seed)


def _divided(
    name: str, simulated: bool, corpus: Corpus, front_end: FrontEnd, settings: Settings
) -> DataSet:
    """The devices in a random order, and in stages of two or more."""
    enough = [rows for rows in corpus.rows_by_device().values() if len(rows) >= _LEAST_BURSTS]
    devices = [evenly(rows, settings.bursts) for rows in enough]
    if len(devices) < 4:
        raise InputError(
            f"{name}: two stages need 4 devices with {_LEAST_BURSTS} {front_end.name} bursts each, "
            f"and there are {len(devices)}; give more, or correct --signal"
        )
    groups = np.array_split(np.arange(len(devices)), min(settings.stages, len(devices) // 2))
    if len(devices) < settings.devices or len(groups) < settings.stages:
        logger.info("%s gives %d devices in %d stages", name, len(devices), len(groups))
    rng = np.random.default_rng(settings.seed)
    devices = [devices[number] for number in rng.permutation(len(devices))]
    if settings.split_kind == "random":
        halves = [np.split(rng.permutation(rows), [_share_of(len(rows))]) for rows in devices]
    else:
        halves = [_earlier_and_later(rows, corpus) for rows in devices]

    def part(side: int) -> Part:
        rows = [np.sort(each[side]) for each in halves]
        labels = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
        return Part(corpus[np.concatenate(rows)], labels, front_end, settings)

    stages = [range(group[0], group[-1] + 1) for group in groups]
    return DataSet(name, simulated, stages, part(0), part(1))


def _earlier_and_later(rows: np.ndarray, corpus: Corpus) -> list[np.ndarray]:
    least = _share_of(_LEAST_BURSTS)
    later = later_rows(
        corpus.device[rows], corpus.capture[rows], share=1 - _TRAIN_SHARE, least=least
    )
    return [rows[~later], rows[later]]


def _share_of(count: int) -> int:
    return round(_TRAIN_SHARE * count)

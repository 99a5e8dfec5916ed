"""Where a study's bursts come from: the user's recordings, or a simulated fleet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from radioprint.errors import InputError
from radioprint.signals import FrontEnd, Reading
from radioprint.simulate import Fleet
from radioprint.studies.corpus import Corpus, gather, parts_of, title_of
from radioprint.studies.open_set.presets import Preset, preset_named
from radioprint.studies.open_set.settings import Settings

_QUICK_BURSTS = 4000
_QUICK_LEAST_A_DEVICE = 20
_SIMULATED_DAYS = 4
_SIMULATED_BURSTS = 200


@dataclass(frozen=True)
class DataSet:
    """Labelled bursts, with the front end that found them."""

    name: str
    corpus: Corpus
    front_end: FrontEnd
    signal_options: Mapping[str, Any]
    preset: Preset | None = None
    simulated: bool = False


def load_data_sets(
    source: Any, presets: Sequence[str], settings: Settings, reading: Reading
) -> list[DataSet]:
    """Several paths are one data set, earliest first, unless each has a preset of its own."""
    chosen, paths = [preset_named(name) for name in presets], parts_of(source, reading)
    if not paths and not chosen:
        return [_simulated(settings, reading)]
    if not paths or len(chosen) not in (0, 1, len(paths)) or len(set(chosen)) < len(chosen):
        raise InputError("give the path of each preset's data set as DATA, once and in that order")
    if settings.devices is not None:
        raise InputError("--devices sizes the simulated fleet; leave it out, or leave DATA out")
    if len(chosen) <= 1:
        return [_recorded(paths, chosen[0] if chosen else None, settings, reading)]
    pairs = zip(paths.items(), chosen, strict=True)
    return [_recorded(dict([path]), preset, settings, reading) for path, preset in pairs]


def _recorded(
    sources: Mapping[str, Any], preset: Preset | None, settings: Settings, reading: Reading
) -> DataSet:
    reading = replace(reading, signal=settings.signal or (preset.signal if preset else None))
    parts = {name: reading.recordings(source) for name, source in sources.items()}
    if preset:
        parts = {name: preset.narrow(recordings) for name, recordings in parts.items()}
    recordings = [each for part in parts.values() for each in part]
    front_end = reading.new_front_end(recordings, lasting=False)
    most = settings.bursts or (preset.bursts if preset else None)
    corpus = gather(parts, front_end, most or (_QUICK_BURSTS if settings.quick else None), reading)
    if settings.quick and not settings.bursts:
        share = max(_QUICK_LEAST_A_DEVICE, _QUICK_BURSTS // len(set(corpus.device)))
        most = min(most or share, share)
    name = preset.name if preset else title_of(parts)
    corpus = corpus.thinned(most) if most else corpus
    return DataSet(name, corpus, front_end, reading.own, preset)


def _simulated(settings: Settings, reading: Reading) -> DataSet:
    signal = settings.signal or "wifi"
    fleet = Fleet.of(signal, settings.seed)
    count = math.ceil((settings.bursts or _SIMULATED_BURSTS) / _SIMULATED_DAYS)
    recordings = [
        fleet.bursts(device, day, count, receiver=day if settings.split == "receiver" else 0)
        for device in range(settings.devices or (20 if settings.quick else 150))
        for day in range(_SIMULATED_DAYS)
    ]
    front_end = replace(reading, signal=signal).new_front_end(recordings)
    name = f"simulated {signal}"
    corpus = gather({name: recordings}, front_end, None)
    return DataSet(name, corpus, front_end, reading.own, simulated=True)

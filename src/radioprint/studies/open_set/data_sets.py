"""Where a study's bursts come from: the user's recordings, or a simulated fleet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from radioprint.errors import InputError
from radioprint.recordings import read
from radioprint.signals import FrontEnd, choose_front_end
from radioprint.signals.guessing import guess_signal
from radioprint.simulate import Fleet
from radioprint.studies.corpus import Corpus, gather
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
    paths: Sequence[Path], presets: Sequence[str], settings: Settings, reading: Mapping[str, Any]
) -> list[DataSet]:
    """All of `paths` are one data set, earliest first, unless each has a preset of its own.

    `reading` holds any of rate, frequency, dtype, key, sf and bandwidth.
    """
    chosen = [preset_named(name) for name in presets]
    if not paths and not chosen:
        return [_simulated(settings)]
    if not paths or len(chosen) not in (0, 1, len(paths)) or len(set(chosen)) < len(chosen):
        raise InputError("give the path of each preset's data set as DATA, once and in that order")
    if settings.devices is not None:
        raise InputError("--devices sizes the simulated fleet; leave it out, or leave DATA out")
    if len(chosen) <= 1:
        return [_recorded(paths, chosen[0] if chosen else None, settings, reading)]
    pairs = zip(paths, chosen, strict=True)
    return [_recorded([path], preset, settings, reading) for path, preset in pairs]


def _recorded(
    paths: Sequence[Path], preset: Preset | None, settings: Settings, reading: Mapping[str, Any]
) -> DataSet:
    file_options = dict(reading)
    signal_options = {name: file_options.pop(name, None) for name in ("sf", "bandwidth")}
    parts = {str(path): read(path, **file_options) for path in paths}
    if preset:
        parts = {name: preset.narrow(recordings) for name, recordings in parts.items()}
    recordings = [each for part in parts.values() for each in part]
    signal = settings.signal or (preset.signal if preset else guess_signal(recordings))
    front_end = choose_front_end(signal, recordings, **signal_options)
    most = settings.bursts or (preset.bursts if preset else None)
    corpus = gather(parts, front_end, most or (_QUICK_BURSTS if settings.quick else None))
    if settings.quick and not settings.bursts:
        share = max(_QUICK_LEAST_A_DEVICE, _QUICK_BURSTS // len(set(corpus.device)))
        most = min(most or share, share)
    name = preset.name if preset else " + ".join(Path(path).absolute().name for path in paths)
    corpus = corpus.thinned(most) if most else corpus
    return DataSet(name, corpus, front_end, signal_options, preset)


def _simulated(settings: Settings) -> DataSet:
    signal = settings.signal or "wifi"
    fleet = Fleet.of(signal, settings.seed)
    count = math.ceil((settings.bursts or _SIMULATED_BURSTS) / _SIMULATED_DAYS)
    recordings = [
        fleet.bursts(device, day, count, receiver=day if settings.split == "receiver" else 0)
        for device in range(settings.devices or (20 if settings.quick else 150))
        for day in range(_SIMULATED_DAYS)
    ]
    front_end = choose_front_end(signal, recordings)
    name = f"simulated {signal}"
    return DataSet(name, gather({name: recordings}, front_end, None), front_end, {}, simulated=True)

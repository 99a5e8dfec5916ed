"""Adding devices and captures, each time in one transaction."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from radioprint.errors import GalleryError, InputError
from radioprint.gallery import training
from radioprint.gallery.admission import Admission, admitted
from radioprint.gallery.arrivals import Arrival, new_arrivals
from radioprint.gallery.listing import CONFUSABLE, Neighbour, closest_pairs
from radioprint.gallery.model import Contents
from radioprint.gallery.records import Device
from radioprint.gallery.settings import Settings
from radioprint.gallery.storage.database import creation, transaction
from radioprint.gallery.storage.store import Store
from radioprint.signals import Bursts, FrontEnd

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Enrollment:
    """What an enrollment did."""

    added: dict[str, int]
    """How many bursts each device gained."""
    left_out: dict[str, str]
    """Why each of the other devices in the input gained none."""
    repeated: int
    """Bursts that were passed over because their device already held them."""
    foreign: dict[str, int]
    """Bursts of each device that were left out as another sender's, or as garbled."""
    confusable: list[Neighbour]
    """Pairs that include one of the `added` and cannot be told apart."""
    strangers_let_in: dict[str, float]
    """For each of the `added`: the expected share of strangers' bursts that get its name."""


def start_gallery(
    path: Path,
    blank: Contents,
    bursts: Bursts,
    examples: Bursts,
    hardware: str,
    *,
    replacing: bool,
    force: bool,
) -> Enrollment:
    """Train experts and write a gallery of these bursts alone, under `blank`'s settings."""
    before: dict[str, Device] = {}
    if replacing:
        with transaction(path) as connection:
            before = Store(connection).devices()
    arrivals, repeated = new_arrivals(bursts, before, afresh=True)
    admission = _something(admitted(arrivals, blank, (), force=force), arrivals)
    _refuse_losses(path, before, admission, force)
    contents, devices = founded(blank, admission.arrivals, examples, hardware)
    with transaction(path, write=True) if replacing else creation(path) as connection:
        store = Store(connection)
        before = store.devices()
        _refuse_losses(path, before, admission, force)
        devices = [replace(each, id=before.get(each.name, each).id) for each in devices]
        if before:
            contents = contents.holding(devices)
        store.clear()
        store.save(contents, devices, with_experts=True)
    if not replacing:
        logger.info("created the gallery %s", path)
    return _outcome(contents, admission, repeated)


def extend_gallery(
    path: Path, front_end: FrontEnd, bursts: Bursts, options: Mapping[str, Any], *, force: bool
) -> Enrollment:
    """Add bursts that were measured with `front_end`; `options` are changes to the settings."""
    with transaction(path, write=True) as connection:
        store = Store(connection)
        before, devices = store.contents(), store.devices()
        if before.front_end != front_end:
            raise GalleryError(f"{path} was retrained by another command meanwhile; enroll again")
        contents = replace(before, settings=before.settings.changed(options))
        arrivals, repeated = new_arrivals(bursts, devices)
        admission = _something(admitted(arrivals, contents, devices, force=force), arrivals)
        vouched = {a.name for a in admission.arrivals if a.name in devices}
        kept = devices | {n: replace(devices[n], learned=False, expires=None) for n in vouched}
        if admission.arrivals or contents.settings != before.settings:
            contents, after = grown(contents, kept, admission.arrivals)
            changed = [each for name, each in after.items() if each is not devices.get(name)]
            store.save(contents, changed, with_experts=contents.ensemble is not before.ensemble)
    return _outcome(contents, admission, repeated)


def founded(
    blank: Contents, arrivals: Sequence[Arrival], examples: Bursts, hardware: str
) -> tuple[Contents, list[Device]]:
    """The contents and records of a new gallery, in memory."""
    ensemble, devices = training.trained(blank, arrivals, examples, hardware)
    contents, devices = grown(replace(blank, ensemble=ensemble), devices, arrivals)
    return contents, list(devices.values())


def grown(
    contents: Contents, devices: Mapping[str, Device], arrivals: Sequence[Arrival]
) -> tuple[Contents, dict[str, Device]]:
    """The contents and records with these arrivals in them."""
    after, columns = dict(devices), contents.columns
    captures, vectors = defaultdict(list), defaultdict(list)
    for arrival in arrivals:
        evidence = columns.evidence(arrival.bursts)
        captures[arrival.name].append(arrival.record(evidence, columns))
        vectors[arrival.name].append(evidence.vectors)
    for name, new in captures.items():
        device = after.get(name) or Device(name)
        after[name] = device.with_captures([*device.captures, *new])
    if contents.settings.growth == "csil" and arrivals:
        taught = {name: np.vstack(own) for name, own in vectors.items()}
        contents, after = training.with_new_channels(contents, after, taught)
    return contents.holding(list(after.values())), after


def _something(admission: Admission, arrivals: Sequence[Arrival]) -> Admission:
    """It is an error if nothing that was asked for can be enrolled."""
    if arrivals and not admission.arrivals:
        most = max(arrivals, key=lambda each: len(each.bursts))
        others = len(admission.left_out) - 1
        raise InputError(
            f"{most.source}: nothing was enrolled; {most.name!r}: {admission.left_out[most.name]}"
            + (f" ({others} more were left out too)" if others else "")
        )
    return admission


def _refuse_losses(path: Path, before: Mapping[str, Device], new: Admission, force: bool) -> None:
    lost = sorted(before.keys() - {each.name for each in new.arrivals})
    if lost and not force:
        shown = ", ".join(map(repr, lost[:20])) + (f" and {len(lost) - 20} more" * (len(lost) > 20))
        raise InputError(
            f"{path}: --retrain would erase {shown}; give their recordings too, or pass --force"
        )


def _outcome(contents: Contents, admission: Admission, repeated: int) -> Enrollment:
    added: Counter[str] = Counter()
    for arrival in admission.arrivals:
        added[arrival.name] += len(arrival.bursts)
    model, settings = contents.model, contents.settings
    if _votes_cannot_reject(settings, contents):
        logger.warning("votes are unanimous with one device or expert, so no stranger is rejected")
    pairs = closest_pairs(model, list(added)) if model else []
    return Enrollment(
        dict(added),
        admission.left_out,
        repeated,
        {name: count for name, count in admission.foreign.items() if name in added},
        [pair for pair in pairs if pair.confusion > CONFUSABLE],
        {name: float(model.scorer.let_in[model.numbers[name]]) for name in added} if model else {},
    )


def _votes_cannot_reject(settings: Settings, contents: Contents) -> bool:
    ballot = contents.model.scorer.ballot if contents.model else None
    return (
        settings.score != "fused" and ballot is not None and min(ballot.fingerprints.shape[:2]) < 2
    )

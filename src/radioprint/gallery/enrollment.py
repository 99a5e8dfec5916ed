"""Adding devices and captures, each time in one transaction."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from radioprint.errors import GalleryError
from radioprint.gallery import admission
from radioprint.gallery.database import creation, transaction
from radioprint.gallery.founding import found
from radioprint.gallery.intake import Arrival, Intake, new_arrivals
from radioprint.gallery.model import Model
from radioprint.gallery.records import Device
from radioprint.gallery.separation import CONFUSABLE, Neighbour, closest_pairs
from radioprint.gallery.settings import Method
from radioprint.gallery.store import State, Store
from radioprint.signals import Bursts, FrontEnd
from radioprint.threads import one_blas_thread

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
    confusable: list[Neighbour]
    """Pairs that include one of the `added` and cannot be told apart."""


def start_gallery(
    path: Path, front_end: FrontEnd, intake: Intake, method: Method, device: str, *, replacing: bool
) -> Enrollment:
    """Train experts and write a gallery of these bursts alone."""
    arrivals, repeated = new_arrivals(intake.bursts, {})
    left_out = admission.too_few(arrivals, ())
    arrivals = [arrival for arrival in arrivals if arrival.name not in left_out]
    state, records = founded(front_end, arrivals, intake.examples, method, device)
    with transaction(path, write=True) if replacing else creation(path) as connection:
        store = Store(connection)
        store.clear()
        store.put_devices(records)
        store.save(state, with_experts=True)
    return _outcome(state, arrivals, left_out, repeated)


def extend_gallery(
    path: Path, front_end: FrontEnd, bursts: Bursts, options: Mapping[str, object], *, force: bool
) -> Enrollment:
    """Add bursts that were measured with `front_end`; `options` are changes to the method."""
    with transaction(path, write=True) as connection:
        store = Store(connection)
        before, devices = store.state(), store.devices()
        if before.front_end != front_end:
            raise GalleryError(f"{path} was retrained by another command meanwhile; enroll again")
        state = replace(before, method=before.method.changed(options))
        arrivals, repeated = new_arrivals(bursts, devices)
        left_out = admission.too_few(arrivals, devices)
        if state.model and not force:
            left_out |= admission.contradicted(arrivals, state.model, state.method)
        arrivals = [arrival for arrival in arrivals if arrival.name not in left_out]
        if arrivals:
            state, changed = _grown(state, devices, arrivals)
            store.put_devices(changed)
        if arrivals or state.method != before.method:
            store.save(state, with_experts=state.experts is not before.experts)
    return _outcome(state, arrivals, left_out, repeated)


def founded(
    front_end: FrontEnd, arrivals: Sequence[Arrival], examples: Bursts, method: Method, device: str
) -> tuple[State, list[Device]]:
    """The state and records of a new gallery, in memory."""
    with one_blas_thread():
        experts, devices = found(front_end, arrivals, examples, method, device)
    return _grown(State(front_end, method, experts, None), devices, arrivals)


def refitted(state: State, devices: Mapping[str, Device]) -> State:
    """The state with its model worked out anew from these records."""
    records = list(devices.values())
    with one_blas_thread():
        model = Model.fit(records, state.front_end.features, state.experts) if records else None
    return replace(state, model=model)


def _grown(
    state: State, devices: Mapping[str, Device], arrivals: Sequence[Arrival]
) -> tuple[State, list[Device]]:
    """The state with these arrivals in it, and the records that changed."""
    grown, vectors = dict(devices), defaultdict(list)
    captures = defaultdict(list)
    for arrival in arrivals:
        vectors[arrival.name].append(np.nan_to_num(state.experts.vectors(arrival.bursts)))
        captures[arrival.name].append(arrival.record(vectors[arrival.name][-1]))
    for name, new in captures.items():
        device = grown.get(name, Device(name, ()))
        grown[name] = device.with_captures([*device.captures, *new])
    if state.method.growth == "csil":
        from radioprint.gallery.csil import grow_channels  # trains, so it needs PyTorch

        state, grown = grow_channels(state, grown, {n: np.vstack(v) for n, v in vectors.items()})
    changed = [device for name, device in grown.items() if device is not devices.get(name)]
    return refitted(state, grown), changed


def _outcome(
    state: State, arrivals: Sequence[Arrival], left_out: dict[str, str], repeated: int
) -> Enrollment:
    added: Counter[str] = Counter()
    identities: defaultdict[str, set[str]] = defaultdict(set)
    for arrival in arrivals:
        added[arrival.name] += len(arrival.bursts)
        identities[arrival.name].update(filter(None, arrival.bursts.claimed))
    for name, sent in identities.items():
        if len(sent) > 1:
            logger.warning("%r holds bursts of %d identities; is it one radio?", name, len(sent))
    method = state.method
    if method.score != "fused" and state.model and min(len(state.model.names), method.experts) < 2:
        logger.warning("votes are unanimous with one device or expert, so no stranger is rejected")
    pairs = closest_pairs(state.model, list(added)) if state.model else []
    confusable = [pair for pair in pairs if pair.confusion > CONFUSABLE]
    return Enrollment(dict(added), left_out, repeated, confusable)

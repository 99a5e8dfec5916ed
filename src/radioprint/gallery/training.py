"""Training a gallery's experts: at the first enrollment, and at later ones under CSIL."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from radioprint import scoring
from radioprint.errors import InputError
from radioprint.experts import TrainingSet, grow_channels, measure_echoes, train
from radioprint.gallery.arrivals import Arrival
from radioprint.gallery.columns import Ensemble
from radioprint.gallery.model import Contents, Model
from radioprint.gallery.records import Device
from radioprint.signals import Bursts, tuning_of
from radioprint.splits import later_rows
from radioprint.threads import one_blas_thread


def trained(
    blank: Contents, arrivals: Sequence[Arrival], examples: Bursts, hardware: str
) -> tuple[Ensemble, dict[str, Device]]:
    """Train on the earlier bursts, leaving the later ones honest for calibration.

    Returns the experts, and each device as yet without captures.
    """
    front_end, settings, by_name = blank.front_end, blank.settings, defaultdict(list)
    for arrival in sorted(arrivals, key=_moment):
        by_name[arrival.name].append(arrival.bursts)
    captures = [(number, each) for number, own in enumerate(by_name.values()) for each in own]
    sizes = [len(bursts) for _, bursts in captures]
    bursts = Bursts.join([bursts for _, bursts in captures])
    device = np.repeat([number for number, _ in captures], sizes)
    capture = np.repeat(np.arange(len(captures)), sizes)
    earlier = ~later_rows(device, capture, share=1 / 3, least=blank.front_end.least_bursts)
    # Even the echoes must come from bursts that are enrolled.
    examples = examples[np.isin(examples.origin.digest, bursts.origin.digest)]
    tunings = [tuning_of(recording, front_end) for recording in examples.origin.recording]
    cuts = list(zip(examples.origin.samples, tunings, strict=True))
    as_published = settings.backbone == "resnext50" and settings.growth != "csil"
    with one_blas_thread():
        echoes = measure_echoes(front_end, cuts, np.random.default_rng(settings.seed))
        experts = train(
            TrainingSet(front_end, bursts[earlier], device[earlier], capture[earlier], *echoes),
            backbone=settings.backbone,
            count=settings.experts,
            seed=settings.seed,
            hardware=hardware,
            with_neck=not as_published,
        )
    names = tuple(each.name for each in front_end.features)
    devices = {name: Device(name) for name in by_name}
    if as_published:
        # Against class probabilities, these fingerprints make each vote the linear head's own.
        heads = np.repeat(np.eye(len(by_name), dtype=np.float32)[:, None], settings.experts, axis=1)
        named = zip(by_name, heads, strict=True)
        devices = {name: Device(name, (), {"fingerprint": head}) for name, head in named}
    return Ensemble(experts, names, front_end.residual_version), devices


def with_new_channels(
    contents: Contents, devices: Mapping[str, Device], taught: Mapping[str, np.ndarray]
) -> tuple[Contents, dict[str, Device]]:
    """Train one stage of CSIL on the vectors of the devices that are being enrolled."""
    voters = contents.columns.voters
    if voters is None or contents.ensemble is None:
        raise InputError(
            "this gallery's experts read an earlier input and cannot grow; pass --growth "
            "statistics, or --retrain with all the recordings"
        )
    old = list(contents.model.names) if contents.model else []
    records = [devices[name] for name in old + sorted(taught.keys() - set(old))]
    model, inputs = Model.fit(records, contents.columns, contents.settings), voters.columns
    means = model.scorer.typical(np.array([model.numbers[each.name] for each in records]))
    between, visit = (each[np.ix_(inputs, inputs)] for each in scoring.covariances(model.scorer))
    experts, tensors = grow_channels(
        voters.experts,
        means.vectors[:, inputs],
        [each.tensors for each in records[: len(old)]],
        {n: taught[each.name][:, inputs] for n, each in enumerate(records) if each.name in taught},
        drift=visit,
        between=between,
        seed=contents.settings.seed,
    )
    holding = {r.name: replace(r, tensors=own) for r, own in zip(records, tensors, strict=True)}
    return replace(contents, ensemble=replace(contents.ensemble, experts=experts)), holding


def _moment(arrival: Arrival) -> tuple[float, str]:
    return float(np.nan_to_num(arrival.bursts.origin.time[0])), arrival.source

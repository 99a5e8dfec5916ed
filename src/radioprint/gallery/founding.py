"""The first enrollment, which trains the experts."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from radioprint.experts import Experts, TrainingSet, measure_echoes, train
from radioprint.gallery.intake import Arrival
from radioprint.gallery.records import Device
from radioprint.gallery.settings import Method
from radioprint.signals import Bursts, FrontEnd, tuning_of


def found(
    front_end: FrontEnd, arrivals: Sequence[Arrival], examples: Bursts, method: Method, device: str
) -> tuple[Experts, dict[str, Device]]:
    """Train on the earlier bursts, leaving the later ones honest for calibration.

    Returns the experts, and each device as yet without captures.
    """
    by_name = defaultdict(list)
    for arrival in sorted(arrivals, key=_moment):
        by_name[arrival.name].append(arrival.bursts)
    earlier = [(n, each) for n, own in enumerate(by_name.values()) for each in _earlier(own)]
    sizes = [len(bursts) for _, bursts in earlier]
    tunings = [tuning_of(recording, front_end) for recording in examples.origin.recording]
    cuts = list(zip(examples.origin.samples, tunings, strict=True))
    data = TrainingSet(
        front_end,
        Bursts.join([bursts for _, bursts in earlier]),
        np.repeat([number for number, _ in earlier], sizes),
        np.repeat(np.arange(len(earlier)), sizes),
        *measure_echoes(front_end, cuts, np.random.default_rng(method.seed)),
    )
    as_published = method.backbone == "resnext50" and method.growth != "csil"
    experts = train(
        data,
        backbone=method.backbone,
        count=method.experts,
        seed=method.seed,
        hardware=device,
        with_neck=not as_published,
    )
    if not as_published:
        return experts, {name: Device(name, ()) for name in by_name}
    # Against class probabilities, these fingerprints make each vote the linear head's own.
    heads = np.repeat(np.eye(len(by_name), dtype=np.float32)[:, None], method.experts, axis=1)
    named = zip(by_name, heads, strict=True)
    return experts, {name: Device(name, (), {"fingerprint": head}) for name, head in named}


def _moment(arrival: Arrival) -> tuple[float, str]:
    origin = arrival.bursts.origin
    return float(np.nan_to_num(origin.time[0])), origin.capture[0]


def _earlier(captures: list[Bursts]) -> list[Bursts]:
    """All but the last capture; where that is most of the device, all but its last third."""
    *others, last = captures
    if 3 * sum(map(len, others)) >= 2 * len(last):
        return others
    return [*others, last[: len(last) - len(last) // 3]]

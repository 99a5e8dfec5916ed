"""Which of an enrollment's captures may enter the gallery."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from radioprint.errors import InputError
from radioprint.gallery.evidence import Evidence
from radioprint.gallery.intake import Arrival
from radioprint.gallery.model import Model
from radioprint.gallery.settings import Method

LEAST_BURSTS = 8
MOST_DEVICES = 50_000
FALSE_REFUSAL = 0.0005


def too_few(arrivals: Sequence[Arrival], enrolled: Collection[str]) -> dict[str, str]:
    """The new devices with too few bursts, and why; an error if that leaves nothing."""
    counts: Counter[str] = Counter()
    for arrival in arrivals:
        counts[arrival.name] += len(arrival.bursts)
    left_out = {
        name: f"too few bursts ({count}; a new device needs {LEAST_BURSTS})"
        for name, count in counts.items()
        if count < LEAST_BURSTS and name not in enrolled
    }
    if left_out and len(left_out) == len(counts):
        name = counts.most_common(1)[0][0]
        raise InputError(
            f"{_source(arrivals[0])}: {name!r} has {left_out[name]}, and no device has more; "
            "record for longer"
        )
    total = len({*enrolled, *counts}) - len(left_out)
    if total > MOST_DEVICES:
        raise InputError(
            f"{_source(arrivals[0])}: that makes {total} devices, and a gallery holds "
            f"{MOST_DEVICES}; split the fleet over several galleries"
        )
    return left_out


def contradicted(arrivals: Sequence[Arrival], model: Model, method: Method) -> dict[str, str]:
    """The devices whose stored captures a new one plainly contradicts, and why.

    Under a name that the user gave, that is an error: it is most likely a typo.
    """
    further = [arrival for arrival in arrivals if arrival.name in model.numbers]
    if not further:
        return {}
    pooled = Evidence.join([_pooled(arrival, model) for arrival in further])
    claimed = np.array([model.numbers[arrival.name] for arrival in further])
    decisions = model.decide(pooled, claimed, method)
    left_out = {}
    for row in np.flatnonzero(
        model.contradicted(decisions.claim_score, pooled.bursts, FALSE_REFUSAL)
    ):
        arrival, nearest = further[row], decisions.nearest[row]
        reason = f"its hardware contradicts the enrolled {arrival.name!r}"
        if decisions.known[row] and nearest != claimed[row]:
            reason += f" and looks like {model.names[nearest]!r}"
        if not arrival.labelled_by_decoding:
            raise InputError(
                f"{_source(arrival)}: {reason}; check the name, or pass --reference if the "
                "receiver has changed, or --force to enroll it anyway"
            )
        left_out[arrival.name] = f"{reason}; --force enrolls it anyway"
    return left_out


def _pooled(arrival: Arrival, model: Model) -> Evidence:
    everything = np.arange(len(arrival.bursts))[None]
    scorer = model.scorer
    return Evidence.of(arrival.bursts, scorer.experts).pooled(everything, scorer.feature_count)


def _source(arrival: Arrival) -> str:
    return arrival.bursts.origin.capture[0]

"""Which of an enrollment's captures may enter the gallery."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from radioprint.errors import InputError
from radioprint.gallery.evidence import Evidence
from radioprint.gallery.intake import Sitting
from radioprint.gallery.model import Model
from radioprint.gallery.settings import Method

LEAST_BURSTS = 8
MOST_DEVICES = 50_000
FALSE_REFUSAL = 0.0005


def too_few(sittings: Sequence[Sitting], enrolled: Collection[str]) -> dict[str, str]:
    """The new devices with too few bursts, and why; an error if that leaves nothing."""
    counts: Counter[str] = Counter()
    for sitting in sittings:
        counts[sitting.name] += len(sitting.bursts)
    left_out = {
        name: f"too few bursts ({count}; a new device needs {LEAST_BURSTS})"
        for name, count in counts.items()
        if count < LEAST_BURSTS and name not in enrolled
    }
    if left_out and len(left_out) == len(counts):
        name = counts.most_common(1)[0][0]
        raise InputError(
            f"{_source(sittings[0])}: {name!r} has {left_out[name]}, and no device has more; "
            "record for longer"
        )
    total = len({*enrolled, *counts}) - len(left_out)
    if total > MOST_DEVICES:
        raise InputError(
            f"{_source(sittings[0])}: that makes {total} devices, and a gallery holds "
            f"{MOST_DEVICES}; split the fleet over several galleries"
        )
    return left_out


def contradicted(sittings: Sequence[Sitting], model: Model, method: Method) -> dict[str, str]:
    """The devices whose stored captures a new one plainly contradicts, and why.

    Under a name that the user gave, that is an error: it is most likely a typo.
    """
    further = [sitting for sitting in sittings if sitting.name in model.numbers]
    if not further:
        return {}
    pooled = Evidence.join([_pooled(sitting, model) for sitting in further])
    claimed = np.array([model.numbers[sitting.name] for sitting in further])
    decisions = model.decide(pooled, claimed, method)
    left_out = {}
    for row in np.flatnonzero(
        model.contradicted(decisions.claim_score, pooled.bursts, FALSE_REFUSAL)
    ):
        sitting, nearest = further[row], decisions.nearest[row]
        reason = f"its hardware contradicts the enrolled {sitting.name!r}"
        if decisions.known[row] and nearest != claimed[row]:
            reason += f" and looks like {model.names[nearest]!r}"
        if not sitting.labelled_by_decoding:
            raise InputError(
                f"{_source(sitting)}: {reason}; check the name, or pass --reference if the "
                "receiver has changed, or --force to enroll it anyway"
            )
        left_out[sitting.name] = f"{reason}; --force enrolls it anyway"
    return left_out


def _pooled(sitting: Sitting, model: Model) -> Evidence:
    everything = np.arange(len(sitting.bursts))[None]
    scorer = model.scorer
    return Evidence.of(sitting.bursts, scorer.experts).pooled(everything, scorer.feature_count)


def _source(sitting: Sitting) -> str:
    return sitting.bursts.origin["capture"][0]

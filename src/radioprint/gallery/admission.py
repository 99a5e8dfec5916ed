"""Which of an enrollment's bursts may enter the gallery."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from radioprint import scoring
from radioprint.errors import InputError
from radioprint.gallery.arrivals import Arrival
from radioprint.gallery.columns import Columns
from radioprint.gallery.model import Contents
from radioprint.scoring import Evidence, Priors
from radioprint.signals import FrontEnd
from radioprint.table import rows_by_text, rows_by_value

MOST_DEVICES = 50_000
FALSE_REFUSAL = 0.0005
_FEWEST_TO_SORT = 4
_SECOND_RADIO = 0.25
"""Another sender with so large a share of a capture leaves it in doubt who was meant."""
_STEP = 8.0
"""In standard deviations of drift: how far one radio may jump, and stay, within a capture."""


@dataclass
class Admission:
    """The arrivals that are let in, and what became of the rest."""

    arrivals: list[Arrival]
    left_out: dict[str, str] = field(default_factory=dict)
    """Why each other device is not."""
    foreign: Counter[str] = field(default_factory=Counter)
    """How many of each device's bursts were some other sender's, or garbled."""

    def refuse(self, arrival: Arrival, reason: str, advice: str) -> None:
        """Leave a device out. Under a name that the user gave, it is an error: perhaps a typo."""
        if not arrival.labelled_by_decoding:
            raise InputError(
                f"{arrival.source}: {reason}; {advice}, or pass --force to enroll it anyway"
            )
        self.left_out[arrival.name] = f"{reason}; --force enrolls it anyway"


def admitted(
    arrivals: Sequence[Arrival], contents: Contents, enrolled: Collection[str], *, force: bool
) -> Admission:
    """Leave out foreign bursts, doubtful captures and devices with too few bursts."""
    admission, columns = Admission([]), Columns(contents.front_end, None)
    by_name = defaultdict(list)
    for arrival in arrivals:
        by_name[arrival.name].append(arrival)
    for own in by_name.values():
        _keep_main_sender(own, columns, admission, force)
    _require_enough(admission, enrolled, contents.front_end)
    if contents.model and not force:
        _refuse_contradicted(admission, contents)
    admission.arrivals = [a for a in admission.arrivals if a.name not in admission.left_out]
    return admission


def main_sender(
    evidence: Evidence, seconds: np.ndarray, priors: Priors, *, apart: bool = False
) -> tuple[np.ndarray, bool]:
    """A mask of the busiest sender's bursts, and whether a second radio rivals it."""
    own, rivalled = np.ones(len(evidence), bool), False
    for rows in rows_by_text(evidence.mode):
        if len(rows) < _FEWEST_TO_SORT:
            continue
        numbers = scoring.linked(evidence[rows], seconds[rows], priors, apart=apart)
        main, *others = sorted((rows[g] for g in rows_by_value(numbers)), key=len, reverse=True)
        foreign = [each for each in others if not _is_a_step(evidence, seconds, main, each, priors)]
        second = len(foreign[0]) if foreign else 0
        rivalled |= second >= max(_FEWEST_TO_SORT, _SECOND_RADIO * len(evidence))
        if foreign and 2 * len(main) >= len(rows):
            own[np.hstack(foreign)] = False
    return own, rivalled


def _is_a_step(
    evidence: Evidence, seconds: np.ndarray, main: np.ndarray, other: np.ndarray, priors: Priors
) -> bool:
    """Whether a group that comes wholly before or after the main one may be the same radio."""
    if len(other) < _FEWEST_TO_SORT or not (other[0] > main[-1] or other[-1] < main[0]):
        return False
    ends = (main[-1], other[0]) if other[0] > main[-1] else (other[-1], main[0])
    step = np.diff(evidence.vectors[list(ends), 0])[0]
    return bool(np.diff(seconds[list(ends)])[0] > 600 or abs(step) < _STEP * priors.drift[0])


def _keep_main_sender(
    arrivals: list[Arrival], columns: Columns, admission: Admission, force: bool
) -> None:
    """Clean one device's captures. Those too short to be sorted alone are sorted together."""
    evidence = [columns.evidence(each.bursts) for each in arrivals]
    masks = [np.ones(len(each), bool) for each in evidence]
    if columns.priors.mixed_models:
        # A device's own modes are common, or come back in capture after capture.
        bursts = Counter(mode for each in evidence for mode in each.mode)
        captures = Counter(mode for each in evidence for mode in set(each.mode))
        own_modes = {
            m for m, count in bursts.items() if count >= _SECOND_RADIO * max(bursts.values())
        }
        own_modes |= {m for m, count in captures.items() if count > max(len(evidence) / 2, 1)}
        masks = [np.array([mode in own_modes for mode in each.mode]) for each in evidence]
    short = [n for n, each in enumerate(evidence) if len(each) < 2 * _FEWEST_TO_SORT]
    for numbers in filter(None, [short, *([n] for n in range(len(arrivals)) if n not in short)]):
        together = Evidence.join([evidence[n] for n in numbers])
        seconds = np.hstack([arrivals[n].seconds for n in numbers])
        own, rivalled = main_sender(together, seconds, columns.priors, apart=numbers is short)
        if rivalled and not force:
            reason = f"the bursts of {arrivals[0].name!r} come from two radios"
            advice = "split them with `radioprint discover PATH --out DIR`"
            admission.refuse(arrivals[numbers[0]], reason, advice)
        ends = np.cumsum([len(evidence[n]) for n in numbers])
        for number, mask in zip(numbers, np.split(own | rivalled, ends[:-1]), strict=True):
            masks[number] &= mask
    for arrival, mask in zip(arrivals, masks, strict=True):
        if not mask.all():
            admission.foreign[arrival.name] += int((~mask).sum())
            arrival = replace(arrival, bursts=arrival.bursts[mask])
        admission.arrivals += [arrival] if mask.any() else []


def _require_enough(admission: Admission, enrolled: Collection[str], front_end: FrontEnd) -> None:
    counts: Counter[str] = Counter()
    for arrival in admission.arrivals:
        counts[arrival.name] += len(arrival.bursts)
    for name, count in counts.items():
        if count < front_end.least_bursts and name not in enrolled:
            reason = f"too few bursts ({count}; a new device needs {front_end.least_bursts})"
            admission.left_out[name] = f"{reason}; record for longer"
    total = len({*enrolled, *(counts.keys() - admission.left_out.keys())})
    if total > MOST_DEVICES:
        raise InputError(
            f"{admission.arrivals[0].source}: that makes {total} devices, and a gallery holds "
            f"{MOST_DEVICES}; split the fleet over several galleries"
        )


def _refuse_contradicted(admission: Admission, contents: Contents) -> None:
    """Refuse the captures that their devices' stored ones plainly contradict."""
    model = contents.model
    further = [each for each in admission.arrivals if model and each.name in model.numbers]
    if not model or not further:
        return
    evidence = (contents.columns.evidence(each.bursts) for each in further)
    pooled = Evidence.join([e.pooled(max(rows_by_text(e.mode), key=len)[None]) for e in evidence])
    claimed = np.array([model.numbers[each.name] for each in further])
    decisions = model.scorer.decide(pooled, claimed)
    limit = model.scorer.thresholds.surprise_at(FALSE_REFUSAL, pooled.bursts)
    for row in np.flatnonzero(
        (decisions.claim == scoring.CONTRADICTED) & (decisions.surprise > limit)
    ):
        reason = f"its hardware contradicts the enrolled {further[row].name!r}"
        if decisions.device[row] >= 0:
            reason += f" and looks like {model.names[decisions.device[row]]!r}"
        advice = "check the name, pass --reference if the receiver has changed"
        admission.refuse(further[row], reason, advice)

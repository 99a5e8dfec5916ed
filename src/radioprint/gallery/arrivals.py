"""Reading recordings for enrollment: labelled bursts, sorted into captures."""

import hashlib
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from radioprint.errors import InputError
from radioprint.gallery.columns import Columns
from radioprint.gallery.records import Capture, Device, as_enrolled, checked_name
from radioprint.recordings import Recording
from radioprint.scoring import Evidence, Summary
from radioprint.signals import Bursts, FrontEnd, Reading, Sample, nothing_found
from radioprint.table import rows_by_text, text_column
from radioprint.text import encodable

logger = logging.getLogger(__name__)

_EXAMPLE_CUTS = 128
_MOST_IDENTITIES = 16
_A_DAY = re.compile(
    r"(?i)day[ _-]?\d+|(mon|tues|wednes|thurs|fri|satur|sun)day|20\d\d([-_.]?)[01]\d\2[0-3]\d"
)


@dataclass(frozen=True)
class Arrival:
    """The bursts of one device in one capture, in time order."""

    name: str
    bursts: Bursts

    @property
    def source(self) -> str:
        """The capture's name."""
        return self.bursts.origin.capture[0]

    @property
    def labelled_by_decoding(self) -> bool:
        """Whether the name is only what the messages claim."""
        return bool((self.bursts.claimed == self.bursts.origin.label).all())

    @property
    def seconds(self) -> np.ndarray:
        """Since the first burst; NaN where nothing tells."""
        origin = self.bursts.origin
        clock = origin.time if np.isfinite(origin.time).all() else origin.elapsed_s
        timed = np.isfinite(origin.elapsed_s).all() and (np.diff(clock) >= 0).all()
        return clock - clock[0] if timed else np.full(len(clock), np.nan)

    def record(self, evidence: Evidence, columns: Columns) -> Capture:
        """What the gallery keeps of these bursts, given their evidence."""
        origin, seconds = self.bursts.origin, self.seconds
        digests = np.sort(origin.digest)
        identities = Counter(filter(None, self.bursts.claimed)).most_common(_MOST_IDENTITIES)
        first, last = (float(t) if np.isfinite(t) else None for t in origin.time[[0, -1]])
        return Capture(
            id=hashlib.blake2b(digests.tobytes(), digest_size=4).hexdigest(),
            source=encodable(self.source),
            time=first,
            end_time=last,
            receiver=origin.receiver[0],
            identities=tuple(sorted(identity for identity, _ in identities)),
            features=columns.names,
            summaries=tuple(
                Summary.of(evidence[rows], seconds[rows], first, origin.receiver[0])
                for rows in rows_by_text(evidence.mode)
            ),
            digests=digests,
        )


def take_in(
    reading: Reading, recordings: Sequence[Recording], front_end: FrontEnd
) -> tuple[Bursts, Bursts]:
    """The usable bursts with their digests, and a few with their samples; none is an error."""
    examples, parts = Sample(_EXAMPLE_CUTS), []
    how = {"with_samples": not front_end.reads_logs, "note_if_empty": False}
    for bursts in reading.bursts(recordings, front_end, **how):
        bursts = with_digests(bursts)
        examples.add(bursts)
        parts.append(bursts.with_origin(samples=text_column(len(bursts))))
    found = Bursts.join(parts or [front_end.unusable(0)])
    skipped = Counter(filter(None, found.skipped))
    reasons = "; ".join(f"{count} x {reason}" for reason, count in skipped.most_common(3))
    if examples.bursts is None:
        raise InputError(nothing_found(recordings, front_end) + (reasons and f" ({reasons})"))
    if skipped:
        logger.info("passed over %d unusable bursts: %s", skipped.total(), reasons)
    return found[found.usable], examples.bursts[: 0 if front_end.reads_logs else None]


def with_digests(bursts: Bursts) -> Bursts:
    """Some dozens of samples are enough to know a burst again; without them, its measurements."""
    origin = bursts.origin
    measured = np.column_stack([bursts.features, origin.time, origin.elapsed_s])
    cuts = (
        row if cut is None else cut[:: len(cut) // 64 + 1]
        for cut, row in zip(origin.samples, measured, strict=True)
    )
    hashes = (hashlib.sha256(cut.tobytes()).digest()[:8] for cut in cuts)
    return bursts.with_origin(digest=np.frombuffer(b"".join(hashes), "<u8"))


def labelled(bursts: Bursts, name: str | None) -> Bursts:
    """The bursts that have a device's name: `name`, else their label or else their identity."""
    if name is not None:
        return bursts.with_origin(label=text_column(len(bursts), name))
    labels = bursts.origin.label.copy()
    for rows in rows_by_text(labels):
        if _is_a_folder_of_many(bursts[rows]):
            logger.info("%r is no one radio's folder; its radios go by identity", labels[rows[0]])
            labels[rows] = bursts.claimed[rows]
    named = labels.astype(bool)
    if not named.all():
        file = bursts.origin.file[named.argmin()]
        if not named.any():
            raise InputError(
                f"{file}: nothing says which device this is; pass --name NAME, give a folder with "
                "one sub-folder for each device, or let `radioprint discover` sort the bursts"
            )
        level = logging.INFO if bursts.claimed.any() else logging.WARNING
        logger.log(level, "passed over %d bursts with no label, as in %s", (~named).sum(), file)
    for each in set(labels[named]):
        checked_name(each)
    bursts = bursts.with_origin(label=labels)
    return bursts if named.all() else bursts[named]


def new_arrivals(
    bursts: Bursts, enrolled: Mapping[str, Device], *, afresh: bool = False
) -> tuple[list[Arrival], int]:
    """Group the bursts that their devices do not hold yet; also count those that they do.

    With `afresh`, the enrolled devices only lend their names.
    """
    rows = defaultdict(list)
    held: dict[str, set[int]] = {}
    origin = bursts.origin
    names = _enrolled_names(bursts, enrolled)
    for row, (label, capture, digest) in enumerate(
        zip(origin.label, origin.capture, origin.digest.tolist(), strict=True)
    ):
        name = names[label]
        if name not in held:
            captures = enrolled[name].captures if name in enrolled and not afresh else ()
            held[name] = {each for old in captures for each in old.digests.tolist()}
        if digest not in held[name]:
            held[name].add(digest)
            rows[name, capture].append(row)
    arrivals = [Arrival(name, _by_time(bursts, np.array(own))) for (name, _), own in rows.items()]
    return arrivals, len(bursts) - sum(map(len, rows.values()))


def _enrolled_names(bursts: Bursts, enrolled: Mapping[str, Device]) -> dict[str, str]:
    """By label. An identity stays with the one device that sent it, whatever that is now called."""
    senders = defaultdict(list)
    for device in enrolled.values():
        for identity in device.identities:
            senders[identity].append(device.name)
    decoded, spellings = set(bursts.claimed), {checked_name(name): name for name in enrolled}
    names = {}
    for label in set(bursts.origin.label):
        moved = label in decoded and label not in enrolled and len(senders[label]) == 1
        known = label if label in enrolled else spellings.get(checked_name(label))
        names[label] = senders[label][0] if moved else known or as_enrolled(label, ())
    return names


def _is_a_folder_of_many(bursts: Bursts) -> bool:
    """Whether a sub-folder is no one radio's, as a day of the sky is not.

    It is named after a day, or several identities are heard in it side by side. One radio's
    identities follow each other.
    """
    if any(each.folder_label != bursts.origin.label[0] for each in set(bursts.origin.recording)):
        return False
    claims = bursts.claimed[bursts.claimed.astype(bool)]
    counts = Counter(claims)
    if counts and _A_DAY.fullmatch(bursts.origin.label[0]):
        return True
    if not counts or max(counts.values()) >= 0.75 * len(claims):
        return False
    fixed = bursts.changing is None or not bursts.changing.any()
    return fixed or int(np.count_nonzero(claims[1:] != claims[:-1])) > 2 * len(counts)


def _by_time(bursts: Bursts, rows: np.ndarray) -> Bursts:
    return bursts[rows[np.argsort(bursts.origin.time[rows], kind="stable")]]

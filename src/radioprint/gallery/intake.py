"""Reading recordings for enrollment: labelled bursts, sorted into captures."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from radioprint.errors import InputError
from radioprint.gallery.records import Capture, Device, Summary, check_name, later_vectors
from radioprint.gallery.sampling import Sample
from radioprint.recordings import Recording
from radioprint.signals import Bursts, FrontEnd, nothing_found, read_bursts
from radioprint.table import text_column
from radioprint.text import encodable

logger = logging.getLogger(__name__)

_EXAMPLE_CUTS = 128
_MOST_IDENTITIES = 16


@dataclass(frozen=True)
class Intake:
    """The usable, labelled bursts of an enrollment; their origin has a ``digest`` column too."""

    bursts: Bursts
    examples: Bursts
    """A few of them, with their samples."""


@dataclass(frozen=True)
class Arrival:
    """The bursts of one device in one capture, in time order."""

    name: str
    bursts: Bursts

    @property
    def labelled_by_decoding(self) -> bool:
        """Whether the name is only what the messages claim."""
        return bool((self.bursts.claimed == self.name).all())

    def record(self, vectors: np.ndarray) -> Capture:
        """What the gallery keeps of these bursts, given their vectors."""
        origin, noise = self.bursts.origin, self.bursts.noise
        digests = np.sort(origin.digest)
        identities = Counter(filter(None, self.bursts.claimed)).most_common(_MOST_IDENTITIES)
        return Capture(
            id=hashlib.blake2b(digests.tobytes(), digest_size=4).hexdigest(),
            source=encodable(origin.capture[0]),
            time=float(origin.time[0]) if np.isfinite(origin.time[0]) else None,
            receiver=origin.recording[0].receiver,
            identities=tuple(sorted(identity for identity, _ in identities)),
            summary=Summary.of(vectors, noise),
            kept=later_vectors(vectors, noise),
            digests=digests,
        )


def take_in(recordings: Sequence[Recording], front_end: FrontEnd, name: str | None) -> Intake:
    """Measure everything; raise `InputError` if nothing can be enrolled."""
    examples, parts = Sample(_EXAMPLE_CUTS), []
    for bursts in read_bursts(recordings, front_end, with_samples=True, note_if_empty=False):
        bursts = bursts.with_origin(digest=_digests(bursts.origin.samples))
        examples.add(bursts)
        if name is not None:
            bursts = bursts.with_origin(label=text_column(len(bursts), name))
        parts.append(bursts.with_origin(samples=text_column(len(bursts))))
    found = Bursts.join(parts or [front_end.unusable(0)])
    skipped = Counter(filter(None, found.skipped))
    reasons = "; ".join(f"{count} x {reason}" for reason, count in skipped.most_common(3))
    if examples.bursts is None:
        raise InputError(nothing_found(recordings, front_end) + (reasons and f" ({reasons})"))
    if skipped:
        logger.info("passed over %d unusable bursts: %s", skipped.total(), reasons)
    return Intake(_labelled(found[found.usable]), examples.bursts)


def new_arrivals(bursts: Bursts, enrolled: Mapping[str, Device]) -> tuple[list[Arrival], int]:
    """Group the bursts that their devices do not hold yet; also count those that they do."""
    rows = defaultdict(list)
    held: dict[str, set[int]] = {}
    columns = (getattr(bursts.origin, name).tolist() for name in ("label", "capture", "digest"))
    for row, (name, capture, digest) in enumerate(zip(*columns, strict=True)):
        if name not in held:
            captures = enrolled[name].captures if name in enrolled else ()
            held[name] = {each for old in captures for each in old.digests.tolist()}
        if digest not in held[name]:
            held[name].add(digest)
            rows[name, capture].append(row)
    arrivals = [Arrival(name, _by_time(bursts, np.array(own))) for (name, _), own in rows.items()]
    return arrivals, len(bursts) - sum(map(len, rows.values()))


def _labelled(bursts: Bursts) -> Bursts:
    labelled = bursts.origin.label.astype(bool)
    if not labelled.all():
        file = bursts.origin.file[labelled.argmin()]
        if not labelled.any():
            raise InputError(
                f"{file}: nothing says which device this is; pass --name NAME, or give a folder "
                "with one sub-folder for each device"
            )
        logger.warning("passed over %d bursts with no label, as in %s", (~labelled).sum(), file)
    for name in set(bursts.origin.label[labelled]):
        check_name(name)
    return bursts if labelled.all() else bursts[labelled]


def _by_time(bursts: Bursts, rows: np.ndarray) -> Bursts:
    return bursts[rows[np.argsort(bursts.origin.time[rows], kind="stable")]]


def _digests(cuts: np.ndarray) -> np.ndarray:
    """Some dozens of samples from all over a burst are enough to know it again."""
    hashes = (hashlib.sha256(cut[:: len(cut) // 64 + 1].tobytes()).digest()[:8] for cut in cuts)
    return np.frombuffer(b"".join(hashes), "<u8")

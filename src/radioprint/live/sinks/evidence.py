"""The samples behind each alert, as SigMF."""

import os
import re
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from radioprint.errors import InputError
from radioprint.identification import Alert
from radioprint.live.sightings import Sighting
from radioprint.live.sinks.sink import Batch, Sink
from radioprint.recordings import Recording, SigmfWriter
from radioprint.text import encodable, file_stem

_HELD_BYTES = 48 << 20
"""Of recent bursts that were named, and as much again of the others."""
_BOOKKEEPING_BYTES = 512
_MOST_BURSTS, _BURSTS_A_FILE = 64, 8
_MOST_FOLLOWED = 256
_OWN_FOLDER = re.compile(r"\d{8}T\d{6}Z-(stranger|spoof|drift|ghosts)-.*")
_OWN_FILES = "bursts-*.sigmf-*"


class _Cut(NamedTuple):
    samples: np.ndarray
    recording: Recording
    sighting: Sighting


class _Recent:
    """The latest cuts, by file and start, in bounded memory."""

    def __init__(self) -> None:
        self.cuts: OrderedDict[tuple[str, int], _Cut] = OrderedDict()
        self._bytes = 0

    def add(self, place: tuple[str, int], cut: _Cut) -> None:
        if place not in self.cuts:
            self.cuts[place] = cut
            self._bytes += cut.samples.nbytes + _BOOKKEEPING_BYTES
        while self._bytes > _HELD_BYTES and len(self.cuts) > 1:
            self._bytes -= self.cuts.popitem(last=False)[1].samples.nbytes + _BOOKKEEPING_BYTES


@dataclass
class _Case:
    """One alert's folder, and the later bursts that are waiting to go into it."""

    folder: Path
    alert: Alert
    files: int = 0
    written: int = 0
    waiting: list[tuple[str, int]] = field(default_factory=list)


class EvidenceKeeper(Sink):
    """Writes a folder for each alert, and adds its sender's next bursts for `enroll`.

    Past `most_bytes` the oldest folders go, those of spoofs last. It deletes only what it wrote.
    """

    def __init__(self, folder: str | os.PathLike[str], most_bytes: int) -> None:
        self._folder, self._most_bytes = Path(folder), most_bytes
        self._named, self._others = _Recent(), _Recent()
        self._followed: dict[tuple[str, str], _Case] = {}
        self._sizes: dict[Path, int] = {}
        self._bytes = 0

    def start(self) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in sorted(self._folder.iterdir()):
                if _OWN_FOLDER.fullmatch(folder.name):
                    self._count(folder)
        except OSError as error:
            raise InputError(f"--evidence cannot use {self._folder}: {error.strerror}") from error

    def write(self, batch: Batch) -> None:
        origin, starts = batch.bursts.origin, batch.bursts.start.tolist()
        wanted = {(alert.file, start) for alert in batch.alerts for start in alert.starts}
        fresh, kept = {}, {place: cut for place in wanted if (cut := self._held(place))}
        for each in batch.sightings:
            place = encodable(origin.file[each.row]), starts[each.row]
            fresh[place] = _Cut(origin.samples[each.row], origin.recording[each.row], each)
        for place, cut in fresh.items():
            (self._named if cut.sighting.kind == "device" else self._others).add(place, cut)
            self._follow(place, cut)
        for number, alert in enumerate(batch.alerts):
            if alert.event != "learned" and (folder := self._open(alert, kept | fresh)):
                batch.evidence_folders[number] = str(folder)

    def status(self) -> dict[str, Any]:
        return {"folder": str(self._folder), "bytes": self._bytes} | super().status()

    def close(self) -> None:
        for sender in list(self._followed):
            self._flush(self._followed.pop(sender))

    def _held(self, place: tuple[str, int]) -> _Cut | None:
        return self._others.cuts.get(place) or self._named.cuts.get(place)

    def _open(self, alert: Alert, at_hand: dict[tuple[str, int], _Cut]) -> Path | None:
        sender = (
            ("stranger", alert.stranger) if alert.stranger else ("device", str(alert.device_id))
        )
        # A spoof with no one impostor must not gather its victim's bursts.
        is_followed = bool(alert.stranger) or alert.event == "drift"
        listed = {(alert.file, start) for start in alert.starts}
        cuts = [
            cut
            for place, cut in at_hand.items()
            if place in listed or (is_followed and cut.sighting[:2] == sender)
        ][:_MOST_BURSTS]
        if not cuts:
            return None
        cuts.sort(key=lambda cut: cut.sighting.time)
        case = _Case(self._new_folder(alert, cuts[0].sighting.time), alert)
        self._save(case, cuts)
        if case.written and is_followed:
            self._followed[sender] = case
            if len(self._followed) > _MOST_FOLLOWED:
                self._flush(self._followed.pop(next(iter(self._followed))))
        return case.folder if case.folder in self._sizes else None

    def _new_folder(self, alert: Alert, time: float) -> Path:
        name = file_stem(alert.stranger or alert.device or "unnamed")
        stem = f"{datetime.fromtimestamp(time, UTC):%Y%m%dT%H%M%SZ}-{alert.event}-{name}"
        folders = (self._folder / (f"{stem}-{n}" if n > 1 else stem) for n in count(1))
        return next(folder for folder in folders if folder not in self._sizes)

    def _follow(self, place: tuple[str, int], cut: _Cut) -> None:
        if (case := self._followed.get(cut.sighting[:2])) is None:
            return
        case.waiting.append(place)
        if len(case.waiting) >= min(_BURSTS_A_FILE, _MOST_BURSTS - case.written):
            self._flush(case)
        if case.written >= _MOST_BURSTS:
            del self._followed[cut.sighting[:2]]

    def _flush(self, case: _Case) -> None:
        places, case.waiting = case.waiting, []
        if case.folder in self._sizes:
            self._save(case, [cut for place in places if (cut := self._held(place))])

    def _save(self, case: _Case, cuts: list[_Cut]) -> None:
        # No alert takes more than a third of the room, so that it cannot push all others out.
        room = self._most_bytes // 3 - self._sizes.get(case.folder, 0)
        sizes = np.cumsum([cut.samples.nbytes + _BOOKKEEPING_BYTES for cut in cuts])
        if not (fitting := cuts[: np.searchsorted(sizes, room)]):
            if not case.written:
                self.report("a burst is too long for --evidence-size, and was not kept")
            return
        try:
            _write(case.folder / f"bursts-{case.files + 1}", fitting, case.alert)
            case.files, case.written = case.files + 1, case.written + len(fitting)
            self._count(case.folder)
            self._make_room()
            self.report(None)
        except (InputError, OSError) as error:
            cause = getattr(error.__cause__ or error, "strerror", None) or error
            self.report(f"evidence cannot be kept in {self._folder} ({cause}); watching on")

    def _count(self, folder: Path) -> None:
        size = sum(file.stat().st_size for file in folder.glob(_OWN_FILES))
        self._bytes += size - self._sizes.get(folder, 0)
        self._sizes[folder] = size

    def _make_room(self) -> None:
        while self._bytes > self._most_bytes:
            lesser = (each for each in self._sizes if "Z-spoof-" not in each.name)
            folder = next(lesser, None) or next(iter(self._sizes))
            self._bytes -= self._sizes.pop(folder)
            for file in folder.glob(_OWN_FILES):
                file.unlink()
            with suppress(OSError):  # it holds something of the user's, or has been moved
                folder.rmdir()


def _write(stem: Path, cuts: list[_Cut], alert: Alert) -> None:
    """An impostor's bursts bear its own name, lest they be enrolled as its victim's."""
    label = alert.stranger or (alert.device if alert.event == "drift" else "impostor")
    first = cuts[0]
    like = replace(
        first.recording, label=label, capture=stem.parent.name, start_time=first.sighting.time
    )
    with SigmfWriter(stem, like, {"alert": alert.row()}) as writer:
        for samples, _, sighting in cuts:
            writer.append(samples, label, {"claimed": sighting.claimed}, time=sighting.time)

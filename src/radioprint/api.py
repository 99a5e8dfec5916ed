"""The gallery as users hold it: a file of enrolled devices, and the verbs that use it."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Self

from radioprint import gallery as files
from radioprint.errors import GalleryError, InputError
from radioprint.gallery import Contents, Device, Enrollment, Listing, Model, Settings, Store
from radioprint.identification import (
    Identifier,
    ReferenceShifts,
    Stranger,
    Verdicts,
    find_strangers,
    write_strangers,
)
from radioprint.recordings import Recording, Source
from radioprint.signals import Bursts, FrontEnd, Reading

logger = logging.getLogger(__name__)

Reader = Callable[[Reading, Sequence[Recording], FrontEnd], Iterator[Bursts]]


class Gallery:
    """Enrolled devices in one file. Every change is saved at once, whole or not at all."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = _path(path, "a gallery")
        self._contents: Contents | None = None

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Open a gallery. If there is no such file yet, the first `enroll` creates it."""
        gallery = cls(path)
        if gallery.path.exists():
            gallery.refresh()
        return gallery

    @classmethod
    def current(cls, gallery: "Gallery | str | os.PathLike[str]") -> "Gallery":
        """A gallery, or the one at a path, as its file is now."""
        gallery = gallery if isinstance(gallery, Gallery) else cls(gallery)
        gallery.refresh()
        return gallery

    def refresh(self) -> bool:
        """Read the file again if it has changed, and say whether; an error changes nothing."""
        with files.transaction(self.path) as connection:
            return self._catch_up(Store(connection))

    @property
    def contents(self) -> Contents:
        """The file's contents as last read."""
        if self._contents is None:
            self.refresh()
        assert self._contents is not None
        return self._contents

    @property
    def front_end(self) -> FrontEnd:
        """The gallery's signal, with its settings."""
        return self.contents.front_end

    @property
    def model(self) -> Model:
        """The scores and thresholds of the enrolled devices."""
        if self.contents.model is None:
            raise GalleryError(f"{self.path} holds no devices; enroll some first")
        return self.contents.model

    @property
    def devices(self) -> Sequence[str]:
        """The enrolled names, sorted."""
        return sorted(self.contents.model.names) if self.contents.model else []

    def records(self) -> Sequence[Device]:
        """What is stored of every device, by name."""
        with files.transaction(self.path) as connection:
            store = Store(connection)
            self._catch_up(store)
            return [device for _, device in sorted(store.devices().items())]

    def list(self) -> Listing:
        """The devices, their captures and their closest pairs."""
        records = self.records()
        return Listing.of(self.contents, records)

    def enroll(
        self,
        source: Source,
        name: str | None = None,
        *,
        device: str = "auto",
        reference: str | None = None,
        retrain: bool = False,
        force: bool = False,
        **options: Any,
    ) -> Enrollment:
        """Add the devices or captures in `source`: paths, arrays or recordings.

        The first enrollment settles the `signal` and trains the experts. Later ones need neither
        old recordings nor training. `retrain` starts afresh from `source` alone; `force` accepts
        what would be refused as a likely mistake. The options are the command line's.
        """
        name = None if name is None else files.checked_name(name)
        chosen, exists = Settings.among(options), self.path.exists()
        reading = Reading.of(**options)
        former = Gallery.current(self).contents if exists else None
        files.check_writable(self.path)
        recordings = reading.recordings(source)
        if retrain or former is None:
            settings = Settings(**(asdict(former.settings) if former else {}) | chosen)
            front_end = reading.new_front_end(recordings, former.front_end if former else None)
            bursts, examples = files.take_in(reading, recordings, front_end)
            try:
                done = files.start_gallery(
                    self.path,
                    Contents(front_end, settings, None, None),
                    *(files.labelled(bursts, name), examples, device),
                    replacing=exists,
                    force=force,
                )
                self.refresh()
                return done
            except files.CreatedMeanwhileError:
                self.refresh()
        self.contents.settings.changed(chosen)  # refuses unfit options before the long work
        front_end = self.front_end
        bursts = files.take_in(reading, recordings, reading.applied_to(front_end))[0]
        bursts = files.labelled(bursts, name)
        if reference is not None:
            bursts = ReferenceShifts(self._enrolled(), reference, [bursts]).cancelled(bursts)
        done = files.extend_gallery(self.path, front_end, bursts, chosen, force=force)
        self.refresh()
        return done

    def identify(self, source: Source, **options: Any) -> Verdicts:
        """One verdict for each burst in `source`. The options are those of `identify_batches`."""
        return Verdicts.join(list(self.identify_batches(source, **options)))

    def identify_batches(
        self,
        source: Source,
        *,
        pool: int = 1,
        claim: str | None = None,
        reference: str | None = None,
        score: str | None = None,
        false_reject: float | None = None,
        false_accept: float | None = None,
        **reading: Any,
    ) -> Iterator[Verdicts]:
        """Yield the verdicts as they are ready, in flat memory.

        `pool` gives one verdict for so many consecutive bursts of a sender, and `claim` checks
        each against that device. The other options are those of `measure`.
        """
        batches = self.measure(source, reference=reference, **reading)
        rule = files.given(score=score, false_reject=false_reject, false_accept=false_accept)
        identifier = Identifier(
            self._enrolled(), pool=pool, claim=claim, reference=reference, **rule
        )
        return identifier.verdicts(batches)

    def measure(
        self,
        source: Source,
        *,
        reference: str | None = None,
        reader: Reader = Reading.bursts,
        **options: Any,
    ) -> Iterator[Bursts]:
        """The front end's output for `source`, in batches.

        `reference` cancels the receiver's clock error against that trusted device, which takes a
        first pass over the input.
        """
        contents, reading = Gallery.current(self).contents, Reading.of(**options)
        front_end = reading.applied_to(contents.front_end)
        batches = partial(reader, reading, reading.recordings(source), front_end)
        if reference is None:
            return batches()
        return map(ReferenceShifts(self._enrolled(), reference, batches()).cancelled, batches())

    def remove(self, *names: str, capture: str | None = None) -> None:
        """Delete devices, or only their capture of that id or source."""
        if capture is None:
            files.remove_devices(self.path, names)
        else:
            files.remove_capture(self.path, names, capture)
        self.refresh()

    def rename(self, old: str, new: str) -> None:
        """Change a device's name, and nothing else."""
        files.rename_device(self.path, old, new)
        self.refresh()

    def _enrolled(self) -> Contents:
        assert self.model
        return self.contents

    def _catch_up(self, store: Store) -> bool:
        if self._contents and self._contents.revision == store.revision():
            return False
        is_first, self._contents = self._contents is None, store.contents()
        if is_first and self._contents.columns.voters is None:
            logger.info(
                "%s: its experts were trained on what an earlier version measured, so %s; "
                "enrolling all the recordings with --retrain brings them back",
                self.path,
                "their votes get no weight"
                if self._contents.columns.experts
                else "they get no weight",
            )
        return True


def discover(
    gallery: Gallery | str | os.PathLike[str] | None,
    source: Source,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> list[Stranger]:
    """Find the transmitters in `source` that are not enrolled, the busiest first.

    With no gallery yet, that is all of them. With `out`, each is written to a sub-folder as SigMF.
    Labels in the input play no part.
    """
    folder, reading = None if out is None else _path(out, "a folder"), Reading.of(**options)
    contents = None if gallery is None else _contents_if_any(gallery)
    if folder and (taken := next(folder.glob("stranger-*"), None)):
        raise InputError(f"{taken} already exists; choose another folder, or remove it")
    recordings = reading.recordings(source)
    contents = contents or Contents.empty(reading.new_front_end(recordings))
    front_end = reading.applied_to(contents.front_end)
    found = [each[each.usable] for each in reading.bursts(recordings, front_end)]
    if not any(map(len, found)):
        return []
    strangers, groups = find_strangers(contents, Bursts.join(found), folder)
    if folder and groups:
        batches = reading.bursts(recordings, front_end, with_samples=True)
        write_strangers(batches, front_end, strangers, groups)
    return strangers


def export(gallery: Gallery | str | os.PathLike[str], out: str | os.PathLike[str]) -> list[Path]:
    """Write the ONNX experts, the scoring parameters and a script that uses them."""
    gallery = Gallery.current(gallery)
    return files.write_export(gallery.contents, gallery.model, _path(out, "a folder"))


def _contents_if_any(gallery: Gallery | str | os.PathLike[str]) -> Contents | None:
    path = gallery.path if isinstance(gallery, Gallery) else _path(gallery, "a gallery")
    if path.exists():
        return Gallery.current(gallery).contents
    logger.info("there is no gallery %s yet, so every transmitter is new", path)
    return None


def _path(path: object, what: str) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"give the path of {what}, not {type(path).__name__}")
    return Path(path)

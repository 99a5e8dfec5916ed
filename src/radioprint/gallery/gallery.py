"""The gallery: a file of enrolled devices, and the verbs that use it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from radioprint.errors import GalleryError
from radioprint.gallery import clock, editing, front_ends
from radioprint.gallery.database import CreatedMeanwhileError, check_writable, transaction
from radioprint.gallery.enrollment import Enrollment, extend_gallery, start_gallery
from radioprint.gallery.intake import take_in
from radioprint.gallery.judge import Judge
from radioprint.gallery.listing import Listing
from radioprint.gallery.model import Model
from radioprint.gallery.records import Device, check_name
from radioprint.gallery.sampling import Sample
from radioprint.gallery.settings import Method, given
from radioprint.gallery.store import State, Store
from radioprint.gallery.verdicts import Verdicts
from radioprint.recordings import Recording, Source, read
from radioprint.signals import Bursts, FrontEnd, read_bursts
from radioprint.units import Hertz


class Gallery:
    """Enrolled devices in one file. Every change is saved at once, whole or not at all."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._state: State | None = None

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
        with transaction(self.path) as connection:
            return self._catch_up(Store(connection))

    @property
    def state(self) -> State:
        """The file's contents as last read."""
        if self._state is None:
            self.refresh()
        assert self._state is not None
        return self._state

    @property
    def front_end(self) -> FrontEnd:
        """The gallery's signal, with its settings."""
        return self.state.front_end

    @property
    def model(self) -> Model:
        """The scores and thresholds of the enrolled devices."""
        if self.state.model is None:
            raise GalleryError(f"{self.path} holds no devices; enroll some first")
        return self.state.model

    @property
    def devices(self) -> Sequence[str]:
        """The enrolled names, sorted."""
        return sorted(self.state.model.names) if self.state.model else []

    def records(self) -> Sequence[Device]:
        """What is stored of every device, by name."""
        with transaction(self.path) as connection:
            store = Store(connection)
            self._catch_up(store)
            return [device for _, device in sorted(store.devices().items())]

    def list(self) -> Listing:
        """The devices, their captures and their closest pairs."""
        records = self.records()
        return Listing.of(self.state, records)

    def enroll(
        self,
        source: Source,
        name: str | None = None,
        *,
        signal: str | None = None,
        rate: Hertz | None = None,
        frequency: Hertz | None = None,
        dtype: str | None = None,
        key: str | None = None,
        sf: int | None = None,
        bandwidth: Hertz | None = None,
        backbone: str | None = None,
        experts: int | None = None,
        score: str | None = None,
        growth: str | None = None,
        false_reject: float | None = None,
        seed: int = 0,
        device: str = "auto",
        reference: str | None = None,
        retrain: bool = False,
        force: bool = False,
    ) -> Enrollment:
        """Add the devices or captures in `source`: paths, arrays or recordings.

        The first enrollment settles the `signal` and trains the experts. Later ones need neither
        old recordings nor training. `retrain` starts afresh from `source` alone; `force` accepts
        a capture that contradicts its device. The options are the command line's.
        """
        if name is not None:
            check_name(name)
        options = given(backbone=backbone, experts=experts, score=score, growth=growth)
        options |= given(false_reject=false_reject, seed=seed)
        exists = self.path.exists()
        if exists:
            self.refresh()
        check_writable(self.path)
        recordings = read(source, rate=rate, frequency=frequency, dtype=dtype, key=key)
        if retrain or not exists:
            method = Method(**(asdict(self.state.method) if exists else {}) | options)
            former = self.front_end if exists else None
            front_end = front_ends.chosen(
                self.path, former, recordings, signal, sf=sf, bandwidth=bandwidth
            )
            intake = take_in(recordings, front_end, name)
            try:
                done = start_gallery(self.path, front_end, intake, method, device, replacing=exists)
                self.refresh()
                return done
            except CreatedMeanwhileError:
                self.refresh()
        self.state.method.changed(options)  # refuses unfit options before the long work
        front_end = self.front_end
        bursts = take_in(recordings, self.reading_as(signal, sf, bandwidth), name).bursts
        if reference is not None:
            bursts = clock.ReferenceShifts(self.model, reference, [bursts]).cancelled(bursts)
        done = extend_gallery(self.path, front_end, bursts, options, force=force)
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
        score: str | None = None,
        false_reject: float | None = None,
        **reading: Any,
    ) -> Iterator[Verdicts]:
        """Yield the verdicts as they are ready, in flat memory.

        `pool` gives one verdict for so many consecutive bursts, and `claim` checks each against
        that device. The other options are those of `measure`.
        """
        options = given(score=score, false_reject=false_reject)
        return self.judge_batches(
            self.measure(source, **reading), pool=pool, claim=claim, **options
        )

    def measure(
        self,
        source: Source,
        *,
        reference: str | None = None,
        signal: str | None = None,
        rate: Hertz | None = None,
        frequency: Hertz | None = None,
        dtype: str | None = None,
        key: str | None = None,
        sf: int | None = None,
        bandwidth: Hertz | None = None,
        reader: Callable[[Sequence[Recording], FrontEnd], Iterator[Bursts]] = read_bursts,
    ) -> Iterator[Bursts]:
        """The front end's output for `source`, in batches.

        `reference` cancels the receiver's clock error against that trusted device, which takes a
        first pass over the input.
        """
        self.refresh()
        front_end = self.reading_as(signal, sf, bandwidth)
        recordings = read(source, rate=rate, frequency=frequency, dtype=dtype, key=key)
        if reference is None:
            return reader(recordings, front_end)
        shifts = clock.ReferenceShifts(self.model, reference, reader(recordings, front_end))
        return map(shifts.cancelled, reader(recordings, front_end))

    def judge_batches(
        self, batches: Iterable[Bursts], *, pool: int = 1, claim: str | None = None, **options: Any
    ) -> Iterator[Verdicts]:
        """Judge all the bursts of an input; `options` replace `score` or `false_reject`."""
        current = self.model, self.state.method.changed(options)
        judge = Judge(self.front_end, lambda: current, pool=pool, claim=self._checked(claim))
        sample = Sample(clock.SAMPLE_SIZE)
        for bursts in batches:
            sample.add(bursts)
            yield judge.feed(bursts)
        yield judge.finish()
        clock.note_common_shift(current[0], sample.bursts)

    def judge(
        self, *, pool: int = 1, claim: str | None = None, reference: str | None = None
    ) -> Judge:
        """Begin judging a live stream; the judge follows this gallery through each `refresh`."""
        if reference is not None:
            clock.reference_number(self.model, reference)
        return Judge(
            self.front_end,
            lambda: (self.model, self.state.method),
            pool=pool,
            claim=self._checked(claim),
            clock=clock.LiveClock(reference),
            live=True,
        )

    def remove(self, *names: str, capture: str | None = None) -> None:
        """Delete devices, or only their capture of that id or source."""
        if capture is None:
            editing.remove_devices(self.path, names)
        else:
            editing.remove_capture(self.path, names, capture)
        self.refresh()

    def rename(self, old: str, new: str) -> None:
        """Change a device's name, and nothing else."""
        editing.rename_device(self.path, old, new)
        self.refresh()

    def reading_as(
        self, signal: str | None, sf: int | None = None, bandwidth: Hertz | None = None
    ) -> FrontEnd:
        """The gallery's front end, after checking that the user's options agree with it."""
        return front_ends.as_stated(self.path, self.front_end, signal, sf=sf, bandwidth=bandwidth)

    def _catch_up(self, store: Store) -> bool:
        if self._state and self._state.revision == store.revision():
            return False
        self._state = store.state()
        return True

    def _checked(self, claim: str | None) -> str | None:
        if claim is not None and claim not in self.model.identities:
            self.model.number(claim, "--claim")
        return claim

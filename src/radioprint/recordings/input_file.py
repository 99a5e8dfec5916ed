"""What a reader is given: one file, the user's options, and the ways to answer."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from radioprint.errors import InputError
from radioprint.recordings.file_names import facts_in
from radioprint.recordings.recording import Recording, Samples
from radioprint.recordings.sample_types import SampleType
from radioprint.recordings.samples import StoredSamples
from radioprint.recordings.stored import Extent
from radioprint.text import printable

logger = logging.getLogger(__name__)


class NoSamples(InputError):
    """An empty file, which is passed over where there are others."""


@dataclass(frozen=True)
class ReadOptions:
    """The user's flags, which beat whatever a file says."""

    sample_rate_hz: float | None = None
    frequency_hz: float | None = None
    sample_type: SampleType | None = None
    key: str | None = None


@dataclass(slots=True)
class InputFile:
    """A file to be read. A reader is a function from this to a list of recordings."""

    shown: str
    """The path as the user wrote it, for messages and verdicts."""
    location: str
    """The absolute path."""
    name: str
    options: ReadOptions
    folder_label: str | None = None
    companions: set[str] = field(default_factory=set)
    """Locations that were read as part of this file, and so are not recordings of their own."""

    @property
    def path(self) -> Path:
        return Path(self.location)

    @property
    def extent(self) -> Extent:
        """All of its bytes."""
        return Extent(self.location, 0, os.stat(self.location).st_size)  # noqa: PTH116 - faster

    @property
    def suffix(self) -> str:
        """The last extension, in lower case and without its dot."""
        _, dot, suffix = self.name.rpartition(".")
        return suffix.lower() if dot else ""

    def error(self, cause_and_fix: str) -> InputError:
        """An error that names this file. What it quotes from the file cannot steer a terminal."""
        return InputError(printable(f"{self.shown}: {cause_and_fix}"))

    def empty(self, cause: str = "it is empty, with no samples; record it again") -> NoSamples:
        """The error for a file that holds no samples."""
        return NoSamples(self.error(cause))

    def note_interrupted(self, evidence: str) -> None:
        """Say that the file is read as far as it really goes."""
        message = f"{self.shown} was interrupted or truncated ({evidence}): read to its real end"
        logger.warning("%s", printable(message), extra={"once": self.shown})

    @contextmanager
    def parsed_as(self, kind: str) -> Iterator[None]:
        """Report whatever a library raises on a damaged file, which can be any exception."""
        if not self.extent.size:
            raise self.empty()
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            raise self.error(
                f"truncated, damaged or not {kind} ({str(error)[:120] or type(error).__name__}); "
                "copy or save it again"
            ) from error

    def companion(self, name: str) -> "InputFile":
        """The file `name` in the same folder, which belongs to this one."""
        path = self.path.parent / name
        if not path.is_file():
            raise self.error(f"{name} is missing; put it in the same folder")
        self.companions.add(str(path))
        shown = str(Path(self.shown).parent / name)
        return InputFile(shown, str(path), name, self.options, self.folder_label, self.companions)

    def named_companion(self, name: str) -> "InputFile":
        """A companion that this file's content names, which must not lead out of its folder."""
        if "\0" not in name and name != ".." and PureWindowsPath(name).name == name:
            companion = self.companion(name)
            folders = (self.path.parent.resolve(), self.path.resolve().parent)
            if companion.path.resolve().parent in folders:
                return companion
        raise self.error(f"it points at {name[:200]!r}, outside its folder; name a file beside it")

    def recording(
        self,
        samples: Samples,
        *,
        sample_rate_hz: float | None = None,
        frequency_hz: float | None = None,
        start_time: float | None = None,
        **fields: Any,
    ) -> Recording:
        """Describe `samples` by their metadata, which flags beat, and which beats the name."""
        named = facts_in(self.name)
        if isinstance(samples, StoredSamples):
            kind = samples.sample_type
            fields = {"sample_type": kind.name, "rails": kind.rails} | fields
        if start_time is None and not fields.get("first_index"):
            start_time = named.start_time
        return Recording(
            samples,
            file=fields.pop("file", self.shown),
            sample_rate_hz=self.options.sample_rate_hz or sample_rate_hz or named.sample_rate_hz,
            frequency_hz=self.options.frequency_hz or frequency_hz or named.frequency_hz,
            start_time=start_time,
            folder_label=self.folder_label,
            **fields,
        )

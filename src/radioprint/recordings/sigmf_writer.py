"""Writing SigMF: a whole recording at once, or burst after burst in flat memory."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from itertools import repeat
from pathlib import Path
from types import TracebackType
from typing import Any, BinaryIO, Self

import numpy as np
import orjson

from radioprint.errors import InputError
from radioprint.recordings.formats.sigmf_layout import OWN_FIELDS
from radioprint.recordings.json_file import count_values
from radioprint.recordings.limits import METADATA_BYTES, METADATA_VALUES
from radioprint.recordings.recording import Annotation, Recording
from radioprint.text import iso_time

Extras = Mapping[str, Any]
"""Further JSON values. A key with no namespace is put under ``radioprint:``."""

_BLOCK_SAMPLES = 1 << 20


class SigmfWriter:
    """Writes a new ``cf32_le`` recording within a ``with`` block; an error leaves no file behind.

    `like` gives the rate, frequency, time, label, capture, day and receiver, and `extras` go
    into the global object. Files that exist are never replaced.
    """

    def __init__(self, stem: Path, like: Recording, extras: Extras | None = None) -> None:
        self.meta_path = Path(f"{stem}.sigmf-meta")
        self.data_path = Path(f"{stem}.sigmf-data")
        self.samples_written = 0
        self._frequency_hz = like.frequency_hz or 0.0
        self._opening = _json(_header(like, extras), orjson.OPT_INDENT_2).removesuffix(b"]\n}")
        self._separator = b"\n    "
        self._metadata_bytes = self._metadata_values = 0

    def __enter__(self) -> Self:
        with ExitStack() as undo:
            self._data = self._create(self.data_path, undo)
            self._meta = self._create(self.meta_path, undo)
            self._write_metadata(self._opening)
            self._undo = undo.pop_all()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        with self._undo:
            if error is None:
                self._write(self._meta, b"\n  ]\n}\n", close=True)
                self._write(self._data, b"", close=True)
                self._undo.pop_all()

    @property
    def is_full(self) -> bool:
        """Whether the metadata nears the most that is read back: time to begin another file."""
        shares = self._metadata_bytes / METADATA_BYTES, self._metadata_values / METADATA_VALUES
        return max(shares) > 0.9

    def append(
        self,
        burst: np.ndarray,
        label: str | None = None,
        extras: Extras | None = None,
        *,
        time: float | None = None,
    ) -> None:
        """Write one burst with its annotation, and the time when it was heard."""
        time = time if time is not None and np.isfinite(time) else None
        self.annotate(Annotation(self.samples_written, len(burst), label, time=time), extras)
        self.write(burst)

    def write(self, samples: np.ndarray) -> None:
        """Write samples, with no annotation."""
        self._write(self._data, np.ascontiguousarray(samples, "<c8").data)
        self.samples_written += samples.size

    def annotate(self, annotation: Annotation, extras: Extras | None = None) -> None:
        """Mark a stretch of the file. SigMF wants annotations in the order of their starts."""
        lower, upper = (
            [edge + self._frequency_hz for edge in annotation.band_hz]
            if annotation.band_hz
            else (None, None)
        )
        fields = {
            "core:sample_start": annotation.start,
            "core:sample_count": annotation.length,
            "core:label": annotation.label,
            "core:freq_lower_edge": lower,
            "core:freq_upper_edge": upper,
            "radioprint:time": annotation.time,
        }
        self._write_metadata(self._separator + _json(_stated(fields, extras)))
        self._separator = b",\n    "

    def _write_metadata(self, text: bytes) -> None:
        self._metadata_bytes += len(text)
        self._metadata_values += count_values(text)
        if self._metadata_bytes > METADATA_BYTES or self._metadata_values > METADATA_VALUES:
            raise InputError(f"{self.meta_path} would be too large to read; write fewer bursts")
        self._write(self._meta, text)

    def _write(self, handle: BinaryIO, data: bytes | memoryview, close: bool = False) -> None:
        try:
            handle.write(data)
            if close:
                handle.close()
        except OSError as error:
            raise _unwritable(handle.name, error) from error

    @staticmethod
    def _create(path: Path, undo: ExitStack) -> BinaryIO:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            handle = path.open("xb")
        except OSError as error:
            raise _unwritable(str(path), error) from error
        undo.callback(path.unlink)
        undo.callback(handle.raw.close)  # drops what is buffered, which a full disk would refuse
        return handle


def write_sigmf(
    stem: Path, recording: Recording, extras: Extras | Iterable[Extras] | None = None
) -> Path:
    """Write `recording` and return its metadata file. Rows lie back to back, each annotated.

    `extras` is one mapping for the global object, or one for each annotation or row.
    """
    overall, each = (extras, None) if isinstance(extras, Mapping) else (None, extras)
    count, *row = recording.samples.shape
    rows = (Annotation(number * row[0], row[0], recording.label) for number in range(count))
    marked = zip(rows if row else recording.annotations, each or repeat({}), strict=bool(each))
    with SigmfWriter(stem, recording, overall) as writer:
        for annotation, more in sorted(marked, key=lambda pair: pair[0].start):
            writer.annotate(annotation, more)
        step = max(_BLOCK_SAMPLES // row[0], 1) if row else _BLOCK_SAMPLES
        for start in range(0, count, step):
            writer.write(recording.samples[start : start + step])
    return writer.meta_path


def _header(recording: Recording, extras: Extras | None) -> dict[str, Any]:
    overall = {
        "core:datatype": "cf32_le",
        "core:version": "1.2.5",
        "core:sample_rate": recording.sample_rate_hz,
        "core:recorder": "radioprint",
        "core:extensions": [{"name": "radioprint", "version": "1.0.0", "optional": True}],
        **{f"radioprint:{name}": getattr(recording, name) for name in OWN_FIELDS},
    }
    capture = {
        "core:sample_start": 0,
        "core:frequency": recording.frequency_hz,
        "core:datetime": iso_time(recording.start_time),
    }
    return {"global": _stated(overall, extras), "captures": [_stated(capture)], "annotations": []}


def _stated(fields: Extras, extras: Extras | None = None) -> dict[str, Any]:
    merged = {**fields, **(extras or {})}
    return {
        key if ":" in key else f"radioprint:{key}": value
        for key, value in merged.items()
        if value is not None
    }


def _json(value: Any, option: int = 0) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY | option)
    except orjson.JSONEncodeError as error:
        raise InputError(
            f"a name or value cannot be written as SigMF ({error}); rename it"
        ) from error


def _unwritable(path: str, error: OSError) -> InputError:
    if isinstance(error, FileExistsError):
        return InputError(f"{error.filename} already exists; choose another folder, or remove it")
    return InputError(f"cannot write {path} ({error.strerror}); free some space or choose another")

"""What SigMF metadata means: where each capture's samples lie, and its annotations."""

from bisect import bisect_right
from collections import Counter
from itertools import accumulate
from typing import NamedTuple

from radioprint.errors import InputError
from radioprint.recordings.interleaved import choose_channel, count_frames, interleaved
from radioprint.recordings.json_file import Fields
from radioprint.recordings.limits import CHANNELS
from radioprint.recordings.recording import Annotation, Recording
from radioprint.recordings.sample_types import SampleType, sample_type
from radioprint.recordings.stored import Extent
from radioprint.recordings.type_check import check_type
from radioprint.text import utc_seconds

OWN_FIELDS = ("label", "capture", "day", "receiver")
"""The fields of `Recording` that SigMF has no key for; they are kept under ``radioprint:``."""

_REMARKS = frozenset({"core:comment", "core:description", "core:latitude", "core:geolocation"})


class _Capture(NamedTuple):
    fields: Fields
    start: int
    stop: int
    extent: Extent


def recordings_of(metadata: Fields, data: Extent, shown: str) -> list[Recording]:
    """One recording for each capture that holds samples."""
    file, overall = metadata.file, metadata.object("global")
    kind, channels = _sample_type(overall), _channels(overall)
    origin = _origin(metadata)
    captures = _captures(metadata, data, origin, kind, channels)
    check_type(file, max((capture.extent for capture in captures), key=lambda e: e.size), kind)
    channel = choose_channel(file, channels)
    rate_hz = None if file.options.sample_rate_hz else overall.positive("core:sample_rate")
    own = {name: overall.text(f"radioprint:{name}") for name in OWN_FIELDS}
    return [
        file.recording(
            interleaved(capture.extent, kind, channels, channel),
            file=shown,
            sample_rate_hz=rate_hz,
            frequency_hz=capture.fields.positive("core:frequency"),
            start_time=_utc_seconds(capture.fields),
            first_index=capture.start,
            annotations=tuple(sorted(annotations, key=lambda annotation: annotation.start)),
            **own,
        )
        for capture, annotations in zip(
            captures, _annotations(metadata, captures, origin), strict=True
        )
    ]


def _sample_type(overall: Fields) -> SampleType:
    if overall.file.options.sample_type:
        return overall.file.options.sample_type
    name = overall.text("core:datatype")
    if name is None:
        raise overall.file.error("its metadata has no core:datatype; add it, or give --dtype")
    try:
        return sample_type(name)
    except InputError:
        raise overall.file.error(
            f"unknown core:datatype {name[:40]!r}; write one such as cf32_le, or give --dtype"
        ) from None


def _channels(overall: Fields) -> int:
    channels = overall.count("core:num_channels")
    if channels is not None and not 1 <= channels <= CHANNELS:
        raise overall.file.error(f"core:num_channels must be 1 to {CHANNELS}; correct the metadata")
    return channels or 1


def _utc_seconds(capture: Fields) -> float | None:
    text = capture.text("core:datetime")
    if text is None:
        return None
    try:
        return utc_seconds(text.strip().upper())
    except (ValueError, OverflowError):
        raise capture.file.error(
            f"core:datetime {text[:40]!r} is no ISO 8601 time; write it like 2024-01-31T12:00:00Z"
        ) from None


def _start(fields: Fields) -> int:
    return fields.count("core:sample_start") or 0


def _origin(metadata: Fields) -> int:
    """Writers differ on whether indices include core:offset; they do if none lies below it."""
    offset = metadata.object("global").count("core:offset")
    if not offset:
        return 0
    marks = metadata.objects("captures") + metadata.objects("annotations")
    return offset if all(_start(mark) >= offset for mark in marks) else 0


def _captures(
    metadata: Fields, data: Extent, origin: int, kind: SampleType, channels: int
) -> list[_Capture]:
    file = metadata.file
    listed = sorted(metadata.objects("captures"), key=_start)
    if not listed or _start(listed[0]) > origin:  # samples ahead of the first capture
        listed.insert(0, Fields(file, {"core:sample_start": origin}))
    headers = [capture.count("core:header_bytes") or 0 for capture in listed]
    starts = [_start(capture) - origin for capture in listed]
    width, skipped, captures = kind.bytes_per_sample * channels, data.offset, []
    size = data.size - (metadata.object("global").count("core:trailing_bytes") or 0)
    firsts = [
        start * width + ahead for start, ahead in zip(starts, accumulate(headers), strict=True)
    ]
    if (kept := max(bisect_right(firsts, size), 1)) < len(listed):
        file.note_interrupted(f"a capture starts at sample {starts[kept]}, past its data")
        size = min(size, firsts[kept] - headers[kept])
        listed, headers, starts = listed[:kept], headers[:kept], starts[:kept]
    total = count_frames(file, size - sum(headers), width, kind.name)
    for fields, header, start, stop in zip(
        listed, headers, starts, [*starts[1:], total], strict=True
    ):
        skipped += header
        if stop > start:
            extent = Extent(data.location, skipped + start * width, (stop - start) * width)
            captures.append(_Capture(fields, start, stop, extent))
    return captures


def _annotations(metadata: Fields, captures: list[_Capture], origin: int) -> list[list[Annotation]]:
    """The bursts that are marked in each capture, cut at its end.

    Annotations that only mark an event or hold a remark are left out, since any that remain take
    the place of a search.
    """
    starts, total = [capture.start for capture in captures], captures[-1].stop
    found: list[list[Annotation]] = [[] for _ in captures]
    marks = metadata.objects("annotations")
    open_ended = Counter(
        bisect_right(starts, _start(each) - origin) - 1
        for each in marks
        if each.count("core:sample_count") is None and each.text("core:label")
    )
    last_end = 0
    for fields in marks:
        start, length = _start(fields) - origin, fields.count("core:sample_count")
        last_end = max(last_end, start + (length or 0))
        place = bisect_right(starts, start) - 1
        capture = captures[place]
        label, band_hz = fields.text("core:label"), _band_hz(fields, capture.fields)
        if length is None:  # an event, unless it is the one label of a whole capture
            is_whole = label and start == capture.start and open_ended[place] == 1
            length = capture.stop - start if is_whole else 0
        is_remark = not (label or band_hz) and not _REMARKS.isdisjoint(fields.values)
        if length > 1 and not is_remark and start < capture.stop:
            length = min(length, capture.stop - start)
            time = fields.number("radioprint:time")
            found[place].append(Annotation(start - capture.start, length, label, band_hz, time))
    if last_end > total:
        metadata.file.note_interrupted(f"an annotation ends at sample {last_end} of {total}")
    return found


def _band_hz(annotation: Fields, capture: Fields) -> tuple[float, float] | None:
    """Edges are written as radio frequencies or around zero; the nearer centre tells which."""
    if "core:freq_lower_edge" not in annotation.values:
        return None
    lower, upper = (annotation.number(f"core:freq_{edge}_edge") for edge in ("lower", "upper"))
    if lower is None or upper is None or lower == upper:
        return None
    centre_hz = capture.positive("core:frequency") or capture.file.options.frequency_hz or 0.0
    if abs(lower + upper) < centre_hz:
        centre_hz = 0.0
    return min(lower, upper) - centre_hz, max(lower, upper) - centre_hz

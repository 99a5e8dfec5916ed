"""SigMF archives. Members are read where they lie: no name in an archive becomes a path."""

import gzip
import lzma
import posixpath
import tarfile
import zipfile
from collections.abc import Iterator
from functools import partial

from radioprint.recordings.file_names import natural_order
from radioprint.recordings.formats.sigmf import other_half
from radioprint.recordings.formats.sigmf_layout import recordings_of
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.json_file import read_json
from radioprint.recordings.recording import Recording
from radioprint.recordings.stored import Extent
from radioprint.recordings.unpacking import (
    BLOCK_BYTES,
    check_members,
    unpack,
    zip_extent,
    zip_members,
)


def read_archive(file: InputFile) -> list[Recording]:
    """Read every recording in a ``.sigmf``, ``.sigmf.gz``, ``.sigmf.xz`` or ``.sigmf.zip``."""
    with file.parsed_as("a SigMF archive"):
        members = _zip_contents(file) if file.suffix == "zip" else _tar_contents(file)
    metas = sorted(filter(_is_metadata, members), key=natural_order)
    if not metas:
        raise file.error("it holds no .sigmf-meta file; pack the metadata with the data")
    recordings = []
    for name in metas:
        metadata = read_json(file, members[name])
        dataset = metadata.object("global").text("core:dataset")
        data = posixpath.join(posixpath.dirname(name), dataset) if dataset else other_half(name)
        if data not in members:
            raise file.error(
                f"{data[:200]!r} is missing from it or is a link; pack the file itself"
            )
        shown = file.shown if len(metas) == 1 else f"{file.shown}:{name}"
        recordings += recordings_of(metadata, members[data], shown)
    return recordings


def _is_metadata(name: str) -> bool:
    return name.lower().endswith(".sigmf-meta") and not posixpath.basename(name).startswith("._")


def _zip_contents(file: InputFile) -> dict[str, Extent]:
    with zipfile.ZipFile(file.location) as archive:
        entries = zip_members(file, archive)
        return {entry.filename: zip_extent(file, archive, entry) for entry in entries}


def _tar_contents(file: InputFile) -> dict[str, Extent]:
    """The plain files of the tar; links, devices and sparse files are left out."""
    tar = file.extent
    if file.suffix != "sigmf":
        with (gzip.open if file.suffix == "gz" else lzma.open)(file.location) as stream:
            tar = unpack(file, _until_cut(file, stream))
    members: dict[str, Extent] = {}
    with tarfile.open(tar.location, "r:") as archive:
        for count, entry in enumerate(archive, 1):
            check_members(file, count)
            if entry.isfile() and not entry.issparse():
                size = min(entry.size, tar.size - entry.offset_data)
                if size < 0 or (size < entry.size and not any(map(_is_metadata, members))):
                    raise EOFError(f"{entry.name} is incomplete")
                members[entry.name] = Extent(tar.location, entry.offset_data, size)
                if size < entry.size:
                    file.note_interrupted(f"{entry.name[:80]} is incomplete")
                    break
    return members


def _until_cut(file: InputFile, stream: gzip.GzipFile | lzma.LZMAFile) -> Iterator[bytes]:
    try:
        yield from iter(partial(stream.read1, BLOCK_BYTES), b"")
    except EOFError:
        file.note_interrupted("its compressed data breaks off")

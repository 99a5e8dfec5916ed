"""SigMF as files: a metadata and a data file side by side, or a collection of such pairs."""

from radioprint.recordings.formats.raw import read_raw
from radioprint.recordings.formats.sigmf_layout import recordings_of
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.json_file import read_json
from radioprint.recordings.recording import Recording


def read_meta(file: InputFile) -> list[Recording]:
    """Read the recording that a ``.sigmf-meta`` describes."""
    if not file.extent.size:
        raise file.empty("it is empty; give the data file, with --dtype and --rate")
    return _read_pair(file, shown=file.shown)


def read_data(file: InputFile) -> list[Recording]:
    """Read a ``.sigmf-data`` through its metadata, or without any if ``--dtype`` is given."""
    name = other_half(file.name)
    meta = file.path.with_name(name)
    if not meta.exists() or not meta.stat().st_size:  # recorders write it when they stop
        if not file.options.sample_type:
            raise file.error(f"{name} is missing or empty; put it beside it, or give --dtype")
        return read_raw(file)
    return _read_pair(file.companion(name), shown=file.shown)


def read_collection(file: InputFile) -> list[Recording]:
    """Read every recording that a ``.sigmf-collection`` lists."""
    collection = read_json(file).object("collection")
    streams = collection.values.get("core:streams")
    if isinstance(streams, list):  # SigMF 1.0 wrote each as [name, hash]
        collection.values["core:streams"] = [
            {"name": stream[0]} if isinstance(stream, list) and stream else stream
            for stream in streams
        ]
    names = dict.fromkeys(stream.text("name") for stream in collection.objects("core:streams"))
    if not names or None in names:
        raise file.error("its core:streams names no recordings; give the .sigmf-meta files instead")
    metas = [f"{str(name).removesuffix('.sigmf-meta')}.sigmf-meta" for name in names]
    return [recording for meta in metas for recording in read_meta(file.named_companion(meta))]


def other_half(name: str) -> str:
    """The name of the data file for a metadata file and the reverse, in the same letter case."""
    ending = "data" if name.lower().endswith("meta") else "meta"
    letters = zip(ending, name[-4:], strict=True)
    return name[:-4] + "".join(new.upper() if old.isupper() else new for new, old in letters)


def _read_pair(file: InputFile, shown: str) -> list[Recording]:
    metadata = read_json(file)
    overall = metadata.object("global")
    dataset = overall.text("core:dataset")
    has_data = file.path.with_name(other_half(file.name)).exists()
    if overall.values.get("core:metadata_only") is True and not (dataset or has_data):
        raise file.empty("it is marked core:metadata_only; give a recording that has samples")
    data = file.named_companion(dataset) if dataset else file.companion(other_half(file.name))
    return recordings_of(metadata, data.extent, shown)

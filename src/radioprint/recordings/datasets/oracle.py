"""ORACLE (Sankhe et al.): SigMF in name only, declaring ``cf32`` for samples that are ``cf64``."""

from radioprint.recordings.formats.raw import checked_samples
from radioprint.recordings.formats.sigmf import other_half
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.json_file import read_json
from radioprint.recordings.recording import Recording
from radioprint.recordings.sample_types import sample_type
from radioprint.recordings.type_check import likely_type, probe


def read_oracle(file: InputFile) -> list[Recording]:
    """Read one run, labelled by the radio's serial or by the number of its IQ imbalance."""
    other = file.companion(other_half(file.name))
    meta, data = (file, other) if file.suffix == "sigmf-meta" else (other, file)
    metadata = read_json(meta)
    if "_metadata" in metadata.values:
        metadata = metadata.object("_metadata")
    is_narrowed = likely_type(probe(data.extent)) == "cf32"  # a copy that someone has corrected
    kind = file.options.sample_type or sample_type("cf32" if is_narrowed else "cf64")
    counts = [mark.count("core:sample_count") or 0 for mark in metadata.objects("annotations")]
    samples = checked_samples(data, kind, expected=max(counts, default=0))
    tunings = [capture.positive("frequency") for capture in metadata.objects("captures")]
    *_, serial, setting, run = file.path.stem.split("_")
    recording = file.recording(
        samples,
        sample_rate_hz=metadata.object("global").positive("core:sample_rate") or 5e6,
        frequency_hz=max(filter(None, tunings), default=2.45e9),
        label=setting.partition("#")[2] or serial,
        day=run.lower(),
        capture=file.shown,
    )
    return [recording]

"""POWDER (Reus-Muns et al.): four base stations, as ``cf32`` beside JSON that resembles SigMF."""

from radioprint.recordings.formats.raw import checked_samples
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.json_file import Fields, read_json
from radioprint.recordings.recording import Recording
from radioprint.recordings.sample_types import sample_type


def read_powder(file: InputFile) -> list[Recording]:
    """Read one set, labelled by its site. Without the JSON, the published tuning is taken."""
    stem = file.path.stem
    data = file if file.suffix == "bin" else file.companion(f"{stem}.bin")
    has_metadata = file.path.with_suffix(".json").exists()
    metadata = read_json(file.companion(f"{stem}.json")) if has_metadata else Fields(file, {})
    protocol, _, day, site, _ = stem.split("_")[-5:]
    expected = metadata.object("annotations").count("core:sample_count") or 0
    usual_rate_hz = 5e6 if protocol.lower() == "wifi" else 7.69e6
    recording = data.recording(
        checked_samples(data, file.options.sample_type or sample_type("cf32"), expected),
        sample_rate_hz=metadata.object("global").positive("core:sample_rate") or usual_rate_hz,
        frequency_hz=metadata.object("captures").positive("core:center_frequency") or 2.685e9,
        label=site,
        day=day,
        capture=data.shown,
    )
    return [recording]

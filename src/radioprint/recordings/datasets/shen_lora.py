"""The LoRa preambles of Shen et al.: each row is all its I values, then all its Q values."""

import re

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.label_arrays import labelled_rows
from radioprint.recordings.members import Members
from radioprint.recordings.recording import Recording
from radioprint.recordings.views import Folded

_ROW_VALUES = 16384
_PATH = re.compile(
    r"dataset_(training|seen|residential|other|rogue)|channel_problem", re.IGNORECASE
)


def is_shen(file: InputFile, members: Members) -> bool:
    """Whether an HDF5 file has this data set's arrays, and its row length or one of its names."""
    data = members.get("data")
    if not data or "label" not in members or len(data.shape) != 2 or data.dtype.kind != "f":
        return False
    return data.shape[1] == _ROW_VALUES or bool(_PATH.search(file.location))


def read_shen(file: InputFile, members: Members) -> list[Recording]:
    """Each row is named by its device's number."""
    data = members["data"]
    if data.shape[1] % 2:
        raise file.error(f"rows of {data.shape[1]} values cannot be I and then Q; copy it again")
    tuning = {"sample_rate_hz": 1e6, "frequency_hz": 868.1e6}
    return labelled_rows(file, Folded(data.open(), 2), members["label"], str, **tuning)

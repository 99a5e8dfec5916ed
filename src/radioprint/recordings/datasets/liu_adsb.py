"""The ADS-B records of Liu et al.: I and Q as two flat vectors, message after message."""

import re

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.label_arrays import labelled_rows
from radioprint.recordings.members import Member, Members
from radioprint.recordings.recording import Recording
from radioprint.recordings.stored import Stored
from radioprint.recordings.views import Folded, Paired


def is_liu(members: Members) -> bool:
    """Whether a MAT file has this data set's variables."""
    return {"rawIMatrix", "rawQMatrix", "icaoLst"} <= members.keys()


def read_liu(file: InputFile, members: Members) -> list[Recording]:
    """Each row is named by its address."""
    i, q, addresses = members["rawIMatrix"], members["rawQMatrix"], members["icaoLst"]
    if i.shape != q.shape or not addresses.size or i.size % addresses.size:
        raise file.error(
            f"rawIMatrix {i.shape} and rawQMatrix {q.shape} are not {addresses.size} messages "
            "of one length; copy it again"
        )
    bursts = Paired(_messages(i, addresses.size), _messages(q, addresses.size))
    tuning = {"sample_rate_hz": _rate_hz(file.name.lower()), "frequency_hz": 1090e6}
    return labelled_rows(file, bursts, addresses, "{:06X}".format, **tuning)


def _messages(component: Member, count: int) -> Stored:
    if component.size not in component.shape:  # already one message a row
        return component.open()
    return Folded(component.open(), count, axis=component.shape.index(component.size))


def _rate_hz(name: str) -> float | None:
    if match := re.search(r"_(\d{1,2})m[_.]", name):
        return float(match[1]) * 1e6
    return 8e6 if "adsb_records" in name else None

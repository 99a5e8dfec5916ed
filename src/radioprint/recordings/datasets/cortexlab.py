"""FIT/CorteXlab (Morin et al.): packets of 600 samples, with I and Q in separate files."""

import re

import numpy as np

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.recording import Recording
from radioprint.recordings.samples import samples_of
from radioprint.recordings.stored import FileArray
from radioprint.recordings.views import Paired

_PACKET_SAMPLES = 600
_COMPONENT = np.dtype("<f4")
_NAME = re.compile(r"(enreg_)?(re|im)(?:_(\d+))?_(\d+)\.bin", re.IGNORECASE)
_OTHER_PART = str.maketrans("reimREIM", "imreIMRE")


def read_cortexlab(file: InputFile) -> list[Recording]:
    """Read one transmitter's packets from either of its two files."""
    name = _NAME.fullmatch(file.name)
    assert name, "the registry passes only such names"
    _, part, receiver, device = name.groups()
    other_name = file.name[: name.start(2)] + part.translate(_OTHER_PART) + file.name[name.end(2) :]
    other = file.companion(other_name)
    i, q = (file, other) if part.lower() == "re" else (other, file)
    packets = min(i.extent.size, q.extent.size) // (_PACKET_SAMPLES * _COMPONENT.itemsize)
    if not packets:
        raise file.empty(f"it or {other.name} is empty, with no whole packet; copy both again")
    parts = [
        FileArray.within(half.extent, _COMPONENT, (packets, _PACKET_SAMPLES)) for half in (i, q)
    ]
    date = re.match(r"\d{8}", file.path.parent.name)
    recording = i.recording(
        samples_of(Paired(*parts), i.shown),
        sample_rate_hz=5e6,
        frequency_hz=433e6,
        label=str(int(device)),
        day=date[0] if date else None,
        receiver=receiver,
        capture=i.shown,
    )
    return [recording]

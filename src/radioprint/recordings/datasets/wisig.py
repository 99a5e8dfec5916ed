"""WiSig (Hanna et al.): Wi-Fi preambles in a pickle, as ``data[tx][rx][day][equalised]``."""

import math
import re
from itertools import product
from typing import Any

from radioprint.recordings.formats.array_pickle import Pickled, load_pickle, plain
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.recording import Recording
from radioprint.recordings.samples import samples_of
from radioprint.recordings.stored import FileArray
from radioprint.recordings.unpacking import check_expansion, check_members

_LISTS = ("capture_date_list", "tx_list", "rx_list", "equalized_list")
_FULL_SET_NAME = re.compile(r"(\d{4}_\d\d_\d\d)_node(\d+-\d+)")
_VERSIONS = {"raw": "0", "0": "0", "equalised": "1", "equalized": "1", "1": "1"}


def read_wisig(file: InputFile) -> list[Recording]:
    """One recording for each cell that holds bursts, day by day; raw unless ``--key equalised``."""
    with file.parsed_as("a WiSig pickle"):
        content = load_pickle(file)
        if isinstance(content, dict) and {"data", "node_list"} <= content.keys():
            content = _as_subset(file, content)
        if not isinstance(content, dict) or not {"data", *_LISTS} <= content.keys():
            raise file.error("the only pickles that are read are WiSig's; save the samples as .npy")
        days, devices, receivers, versions = (_names(file, content[key]) for key in _LISTS)
        check_members(file, len(days) * len(devices) * len(receivers))
        version = _version(file, versions)
        recordings, rows, size = [], 0, 0
        for (d, day), (t, device), (r, receiver) in product(
            enumerate(days), enumerate(devices), enumerate(receivers)
        ):
            cell = content["data"][t][r][d]
            if not cell or not isinstance(cell[version], Pickled):  # that receiver was down
                continue
            if (bursts := cell[version].array()).shape[0]:
                recordings.append(_cell(file, bursts, rows, device, day, receiver))
                rows += bursts.shape[0]
                size += math.prod(bursts.shape) * bursts.dtype.itemsize
    check_expansion(file, size)  # a pickle can name one array many times
    if not recordings:
        raise file.empty("it is empty, with no bursts; copy it again")
    return recordings


def _as_subset(file: InputFile, content: dict[str, Any]) -> dict[str, Any]:
    """A file of the full set is ``data[tx]`` of one day and receiver, which its path names."""
    name = _FULL_SET_NAME.search(file.name)
    day, receiver = name.groups() if name else ("", "")
    return {
        "capture_date_list": [day],
        "tx_list": content["node_list"],
        "rx_list": [receiver],
        "equalized_list": [int("_eq_" in file.path.parent.name)],
        "data": [[[[bursts]]] for bursts in content["data"]],
    }


def _names(file: InputFile, listed: Any) -> list[str]:
    items = plain(listed)
    check_members(file, len(items))
    return [_name(plain(item)) for item in items]


def _name(value: Any) -> str:
    if not isinstance(value, str | int):
        raise ValueError("a list of names holds something else")
    return str(value)


def _version(file: InputFile, versions: list[str]) -> int:
    key = file.options.key
    if key is None:
        return versions.index("0") if "0" in versions else 0
    if _VERSIONS.get(key.lower()) not in versions:
        held = " or ".join(name for name in ("raw", "equalised") if _VERSIONS[name] in versions)
        raise file.error(f"it has no {key!r} bursts; give --key {held}")
    return versions.index(_VERSIONS[key.lower()])


def _cell(
    file: InputFile, bursts: FileArray, first_row: int, device: str, day: str, receiver: str
) -> Recording:
    if len(bursts.shape) != 3 or bursts.shape[2] != 2:
        raise file.error(f"a cell has shape {bursts.shape}, not (bursts, 256, 2); copy it again")
    return file.recording(
        samples_of(bursts, file.shown),
        sample_rate_hz=25e6,
        frequency_hz=2462e6,
        first_index=first_row,
        label=device,
        day=day,
        receiver=receiver,
        capture=f"{file.shown}:{day}:{receiver}",
    )

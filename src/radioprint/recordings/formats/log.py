"""A receiver's log of packets. Its signal reads the rows; here it is only found."""

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.recording import LogFile, Recording


def read_log(file: InputFile) -> list[Recording]:
    """A recording without samples, which says where the log is."""
    if not file.extent.size:
        raise file.empty("it is empty; copy or save it again")
    frequency_hz = file.options.frequency_hz
    return [Recording(LogFile(file.location), file.shown, "log", frequency_hz=frequency_hz)]

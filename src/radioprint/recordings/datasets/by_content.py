"""MAT and HDF5 files: a data set where their variables show one, else any other container."""

from radioprint.recordings.containers import read_container
from radioprint.recordings.datasets.liu_adsb import is_liu, read_liu
from radioprint.recordings.datasets.shen_lora import is_shen, read_shen
from radioprint.recordings.formats.matlab import mat_members
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.recording import Recording


def read_mat(file: InputFile) -> list[Recording]:
    """Read a MAT file of any version from 5."""
    with mat_members(file) as members:
        return (read_liu if is_liu(members) else read_container)(file, members)


def read_hdf5(file: InputFile) -> list[Recording]:
    """Read an HDF5 file."""
    from radioprint.recordings.formats.hdf5 import hdf5_members

    with hdf5_members(file) as members:
        return (read_shen if is_shen(file, members) else read_container)(file, members)

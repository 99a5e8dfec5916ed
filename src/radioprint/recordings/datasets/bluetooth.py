"""The Bluetooth set of Uzundurukan et al.: oscilloscope records, one voltage a line."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.limits import LOADED_BYTES
from radioprint.recordings.recording import Annotation, Recording
from radioprint.units import parse_hertz

_RATE = re.compile(r"dataset[ _]*(\d+)[ _]*([mg])sps", re.IGNORECASE)
_BASEBAND_RATE_HZ = 25e6
_CHANNEL_HZ = 1e6
_BAND_HZ = (2401e6, 2481e6)
_LEAST_VALUES = 64


def read_bluetooth(file: InputFile) -> list[Recording]:
    """Read one record as one burst, moved from its channel to 0 Hz and thinned to 25 MS/s."""
    stated = "".join(_RATE.findall(file.location)[-1])
    rate_hz = file.options.sample_rate_hz or parse_hertz(stated, f"the rate of {file.shown}") or 0.0
    volts = _voltages(file)
    turns = _channel_hz(volts, rate_hz) / rate_hz * np.arange(len(volts))
    factor = min(max(round(rate_hz / _BASEBAND_RATE_HZ), 1), len(volts))
    # The low-pass filter removes the negative frequencies too, as a Hilbert transform would.
    iq = resample_poly(2 * volts * np.exp(-2j * np.pi * turns), 1, factor).astype(np.complex64)
    recording = file.recording(
        iq,
        sample_type="rf64",
        annotations=(Annotation(0, len(iq)),),
        label=file.path.parent.name,
        capture=str(Path(file.shown).parent),
    )
    return [replace(recording, sample_rate_hz=rate_hz / factor, frequency_hz=None)]


def _voltages(file: InputFile) -> np.ndarray:
    if file.extent.size > LOADED_BYTES:
        raise file.error(
            f"over the limit of {LOADED_BYTES >> 20} MiB for a record; save it as .npy"
        )
    with file.parsed_as("one voltage a line"), warnings.catch_warnings(action="ignore"):
        volts = np.loadtxt(file.location, ndmin=1, encoding="utf-8-sig")
    if volts.ndim != 1 or len(volts) < _LEAST_VALUES or not np.all(np.abs(volts) < 1e30):
        raise file.error("it is not a record of one finite voltage a line; copy it again")
    return volts - volts.mean()


def _channel_hz(volts: np.ndarray, rate_hz: float) -> float:
    """The channel that the record has hopped to. Rounding to it keeps the radio's own offset."""
    size = 4 * len(volts)
    power = np.abs(np.fft.rfft(volts, size)) ** 2
    hertz = np.fft.rfftfreq(size, 1 / rate_hz)
    if rate_hz > 2 * _BAND_HZ[1]:  # sampled at radio frequency, among the oscilloscope's spurs
        power[(hertz < _BAND_HZ[0]) | (hertz > _BAND_HZ[1])] = 0
    return float(np.rint(hertz[np.argmax(power)] / _CHANNEL_HZ)) * _CHANNEL_HZ

"""Finding out from the first recordings of a gallery how their LoRa was sent."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radioprint.errors import InputError
from radioprint.signals.front_end import Tuning
from radioprint.signals.lora.baseband import Band
from radioprint.signals.lora.channels import Channels
from radioprint.signals.lora.chirp import BANDWIDTHS_HZ, SPREADING_FACTORS, Chirp, centred
from radioprint.signals.lora.cuts import fit_cuts
from radioprint.signals.lora.fit import Fits
from radioprint.signals.lora.packets import PacketFinder
from radioprint.units import format_hertz

logger = logging.getLogger(__name__)

_TRIED_IN_FULL = 8
"""The examples on which every bandwidth and spreading factor is tried."""
_LONGEST_CUT_S = 1.0
_MOST_SAMPLES_A_CHIP = 256
_ENOUGH_PACKETS = 16
_CLEARANCE_BINS = 0.1


@dataclass(frozen=True)
class Survey:
    """The settings that suit some examples."""

    sf: int
    bandwidth_hz: float
    channel_offset_hz: float = 0.0
    usual_cfo_hz: float = 0.0


def survey(
    examples: Sequence[np.ndarray],
    tuning: Tuning,
    sf: int | None = None,
    bandwidth_hz: float | None = None,
) -> Survey:
    """Find whatever is not given, or raise `InputError` if no LoRa shows at this rate."""
    rate_hz = tuning.sample_rate_hz
    bandwidths_hz = _bandwidths_to_try(rate_hz, bandwidth_hz)
    if sf is not None and sf not in SPREADING_FACTORS:
        raise InputError(f"--sf {sf} is not a LoRa spreading factor; choose one from 5 to 12")
    few = examples[:: max(len(examples) // _TRIED_IN_FULL, 1)]
    trials = {each: _fit_examples(few, Band(rate_hz, each), sf or 7) for each in bandwidths_hz}
    best_hz, fits = max(trials.items(), key=lambda trial: trial[1].merit.sum())
    if not fits.found.any():
        if sf and bandwidth_hz:
            return Survey(sf, bandwidth_hz)
        widths = ", ".join(map(format_hertz, bandwidths_hz))
        raise InputError(
            f"no LoRa chirps show at {format_hertz(rate_hz, 'S/s')} (bandwidths tried: {widths}); "
            "check --rate and --dtype, or pass --sf and --bandwidth"
        )
    chirp = Chirp(sf or int(np.bincount(fits.sf[fits.found]).argmax()), best_hz)
    logger.info("found LoRa at SF%d, %s wide", chirp.sf, format_hertz(best_hz))
    if fits.doubt_hz.any():  # then every device counts in choosing the usual offset
        fits = _fit_examples(examples, Band(rate_hz, best_hz), chirp.sf)
    fits, channels = fits[fits.found], Channels(best_hz, tuning.frequency_hz)
    channels = channels.at_home_on(
        channels.nearest(fits.carrier_hz, fits.clock_ppm, fits.clock_variance)
    )
    offsets_hz = fits.carrier_hz - channels.nearest(fits.carrier_hz)
    return Survey(chirp.sf, best_hz, channels.home_hz, _usual_offset_hz(offsets_hz, chirp.bin_hz))


def require_moderate_rate(rate_hz: float, bandwidth_hz: float) -> None:
    """Refuse a rate at which single symbols would run to millions of samples."""
    if rate_hz > _MOST_SAMPLES_A_CHIP * bandwidth_hz:
        raise InputError(
            f"{format_hertz(rate_hz, 'S/s')} is over {_MOST_SAMPLES_A_CHIP} times the LoRa "
            f"bandwidth of {format_hertz(bandwidth_hz)}; check --rate, or decimate"
        )


def _bandwidths_to_try(rate_hz: float, given_hz: float | None) -> list[float]:
    wanted = [given_hz] if given_hz else BANDWIDTHS_HZ
    fitting = [each for each in wanted if each <= rate_hz]
    if not fitting:
        raise InputError(
            f"{format_hertz(rate_hz, 'S/s')} is too low a rate for LoRa that is "
            f"{format_hertz(wanted[0])} wide{'' if given_hz else ' or more'}; "
            "check --rate and --bandwidth"
        )
    require_moderate_rate(rate_hz, fitting[0])
    return fitting


def _fit_examples(examples: Sequence[np.ndarray], band: Band, sf: int) -> Fits:
    chirps, fits = Chirp(sf, band.chip_rate_hz).relatives(), [Fits.none(0)]
    for iq in examples:
        is_short = len(iq) <= _LONGEST_CUT_S * band.rate_hz
        if is_short and (fit := fit_cuts(iq[None], band, chirps, usual_hz=0.0)).found[0]:
            fits.append(fit)
        else:
            fits.append(_first_packets(iq, band, sf))
    return Fits.join(fits)


def _first_packets(iq: np.ndarray, band: Band, sf: int) -> Fits:
    fits = Fits.none(0)
    for found in PacketFinder(band, sf).through(iq):
        fits = Fits.join([fits, found.fit])
        if len(fits) >= _ENOUGH_PACKETS:
            break
    return fits


def _usual_offset_hz(offsets_hz: np.ndarray, bin_hz: float) -> float:
    """The middle of the offsets, shifted if need be so that none lies half a bin from it.

    An offset that is known only within a bin would jump by a whole one as it drifted across.
    """
    shifts = np.array(sorted(np.linspace(-0.5, 0.5, 41), key=abs))
    candidates_hz = (offsets_hz.min() + offsets_hz.max()) / 2 + shifts * bin_hz
    distance = np.abs(centred((offsets_hz - candidates_hz[:, None]) / bin_hz, 1)).max(axis=1)
    return round(float(candidates_hz[np.minimum(0.5 - distance, _CLEARANCE_BINS).argmax()]), 1)

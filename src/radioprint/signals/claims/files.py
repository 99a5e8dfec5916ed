"""``--claims`` for recordings."""

import logging
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from radioprint.dsp.energy import frame_power, quantile, receiver_dc
from radioprint.errors import InputError
from radioprint.recordings import Recording
from radioprint.signals.bursts import Bursts
from radioprint.signals.claims import rtl_433
from radioprint.signals.claims.log import EARLIEST_DATE, ClaimLog
from radioprint.signals.claims.matching import Claim, claiming, matched
from radioprint.signals.front_end import FrontEnd, Tuning
from radioprint.signals.settings import tuning_of

logger = logging.getLogger(__name__)

_PIECE = 1 << 18


def with_claims(
    batches: Iterator[Bursts], source: str | Path, front_end: FrontEnd
) -> Iterator[Bursts]:
    """Give located bursts the identities that `source` states for them."""
    if source == "labels":
        return (replace(each, claimed=each.origin.label, changing=None) for each in batches)
    if source != rtl_433.NAME:
        return _noting_none(_logged(batches, ClaimLog(source), front_end), source)
    if front_end.reads_logs:
        raise InputError(f"--claims {rtl_433.NAME} needs samples, which a log does not hold")
    rtl_433.program()
    return _noting_none(_decoded(batches, front_end), source)


def _noting_none(batches: Iterator[Bursts], source: str | Path) -> Iterator[Bursts]:
    bursts = claimed = 0
    for batch in batches:
        bursts, claimed = bursts + len(batch), claimed + int(np.count_nonzero(batch.claimed))
        yield batch
    if bursts and not claimed:
        logger.warning("--claims %s gave none of the %d bursts an identity", source, bursts)


def _logged(batches: Iterator[Bursts], log: ClaimLog, front_end: FrontEnd) -> Iterator[Bursts]:
    dated = not log.claims or log.claims[-1].time > EARLIEST_DATE
    files: set[str] = set()
    for batch in batches:
        origin = batch.origin
        files |= set(origin.file)
        starts = origin.time if dated else origin.elapsed_s
        if log.claims and np.isnan(starts).all():
            raise InputError(
                f"{origin.file[0]}: its bursts have no times to match with those of {log.path}; "
                "date the recording, or give the log's times in seconds from its start"
            )
        if not dated and len(files) > 1:
            raise InputError(
                f"{log.path} counts seconds from the start of one recording, but there are "
                "several; give one at a time"
            )
        rates_hz = [tuning_of(each, front_end).sample_rate_hz for each in origin.recording]
        yield claiming(batch, matched(log.claims, starts, starts + batch.length / rates_hz))


def _decoded(batches: Iterator[Bursts], front_end: FrontEnd) -> Iterator[Bursts]:
    heard, claims = None, []
    for batch in batches:
        found: list[Claim | None] = []
        recordings = batch.origin.recording
        for _, group in groupby(enumerate(recordings), lambda each: id(each[1].samples)):
            rows = [row for row, _ in group]
            recording = recordings[rows[0]]
            tuning = tuning_of(recording, front_end)
            starts, lengths = batch.start[rows] - recording.first_index, batch.length[rows]
            if recording.annotations or len(recording.samples.shape) == 2:
                found += _decode_cuts(_cuts(recording, starts, lengths), tuning)
                continue
            if heard is not recording.samples:
                heard, claims = recording.samples, _decode_whole(recording, tuning)
            times = np.array([starts, starts + lengths]) / tuning.sample_rate_hz
            found += matched(claims, *times)
        yield claiming(batch, found)


def _decode_whole(recording: Recording, tuning: Tuning) -> list[Claim]:
    with closing(rtl_433.Rtl433(tuning)) as decoder:
        for first in range(0, recording.samples.shape[0], _PIECE):
            decoder.hear(recording.samples[first : first + _PIECE])
        decoder.finish()
        return decoder.claims


def _cuts(recording: Recording, starts: np.ndarray, lengths: np.ndarray) -> Iterator[np.ndarray]:
    for start, length in zip(starts.tolist(), lengths.tolist(), strict=True):
        if len(recording.samples.shape) == 2:
            yield recording.samples[start : start + 1][0]
        else:
            yield recording.samples[start : start + length]


def _decode_cuts(cuts: Iterator[np.ndarray], tuning: Tuning) -> list[Claim | None]:
    """Bursts whose silences were cut out get them back, or they would run into one package."""
    values = 2 * int(rtl_433.PAUSE_S * tuning.sample_rate_hz)
    pause = np.random.default_rng(0).standard_normal(values, np.float32).view(np.complex64)
    spans, position = [], 0
    with closing(rtl_433.Rtl433(tuning)) as decoder:
        for cut in cuts:
            # It learns its threshold from the pause, which must be as noisy as the burst's gaps.
            dc = receiver_dc(cut)
            power = np.append(frame_power(cut - dc), 0)
            noise = min(quantile(power, 0.2), quantile(power, 0.9) / 8)
            decoder.hear(np.concatenate([pause * (noise / 2) ** 0.5 + dc, cut]))
            position += len(pause) + len(cut)
            spans.append((position - len(cut), position))
        decoder.finish()
        return matched(decoder.claims, *np.array(spans).T / tuning.sample_rate_hz)

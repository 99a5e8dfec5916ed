"""Dividing a data set into knowns and unknowns, and into training and test."""

import logging
from dataclasses import dataclass

import numpy as np

from radioprint.errors import InputError
from radioprint.evaluation import last_values, later_rows
from radioprint.recordings import natural_order
from radioprint.studies.corpus import Corpus
from radioprint.studies.open_set.data_sets import DataSet
from radioprint.studies.open_set.settings import Settings

logger = logging.getLogger(__name__)

UNKNOWN = -1
_UNKNOWN_SHARE = _TEST_SHARE = 0.2


@dataclass(frozen=True)
class Split:
    """Row numbers of a corpus, with their labels: an index into `known`, or `UNKNOWN`."""

    kind: str
    known: list[str]
    unknown: list[str]
    train: np.ndarray
    train_labels: np.ndarray
    test: np.ndarray
    test_labels: np.ndarray


def split_kind(data_set: DataSet, settings: Settings) -> str:
    """A preset follows the paper, which splits at random; anything else is split by capture."""
    return settings.split or ("random" if data_set.preset else "capture")


def split(data_set: DataSet, settings: Settings, seed: int) -> Split:
    """The last devices by name are unknown, and the last captures, days or receivers are tested.

    Only a random split tests every burst of the unknowns, as the paper does. Elsewhere their
    earlier bursts are dropped, since the day or the channel would give them away.
    """
    kind, corpus = split_kind(data_set, settings), data_set.corpus
    rows = corpus.rows_by_device()
    known, unknown = _choose_devices(list(rows), data_set, settings.unknown)
    share = data_set.preset.test_share if data_set.preset else _TEST_SHARE
    if kind == "random":
        tested, rng = np.ones(len(corpus), bool), np.random.default_rng(seed)
        for device in known:
            tested[rows[device]] = rng.permutation(last_values(rows[device], share))
    elif kind == "capture":
        tested = _last_captures(corpus, rows, known, share)
    else:
        tested = _last_of_kind(data_set, kind, share)

    if untrained := [device for device in known if np.count_nonzero(~tested[rows[device]]) < 2]:
        logger.warning("left out, with too few bursts to train on: %s", ", ".join(untrained))
        known = [device for device in known if device not in untrained]
    labels = np.full(len(corpus), UNKNOWN - 1)
    for label, device in [*enumerate(known), *((UNKNOWN, device) for device in unknown)]:
        labels[rows[device]] = label
    train = np.flatnonzero(~tested & (labels > UNKNOWN))
    test = np.flatnonzero(tested & (labels >= UNKNOWN))
    if len(known) < 2 or set(labels[test] == UNKNOWN) != {False, True}:
        raise InputError(
            f"{data_set.name}: split by {kind}, it lacks two known devices to train on, or knowns "
            "and unknowns to test; give more recordings, or choose another --split"
        )
    return Split(kind, known, unknown, train, labels[train], test, labels[test])


def _choose_devices(
    devices: list[str], data_set: DataSet, unknown: int | None
) -> tuple[list[str], list[str]]:
    preset, share, known = data_set.preset, _UNKNOWN_SHARE, len(devices)
    if preset and unknown is None:
        total = preset.known + preset.unknown
        share, known = preset.unknown / max(total, len(devices)), preset.known
        if len(devices) < total:
            logger.warning("%s has %d devices; the paper has %d", preset.name, len(devices), total)
    unknown = unknown or max(1, round(share * len(devices)))
    if len(devices) < unknown + 2:
        raise InputError(
            f"{data_set.name}: {len(devices)} devices are too few for two known and {unknown} "
            "unknown; if it holds a folder a day, give those folders as DATA, earliest first"
        )
    return devices[:-unknown][:known], devices[-unknown:]


def _last_captures(
    corpus: Corpus, rows: dict[str, np.ndarray], known: list[str], share: float
) -> np.ndarray:
    tested = later_rows(corpus.device, corpus.capture, share=share)
    lone = {device for device, own in rows.items() if len(set(corpus.capture[own])) == 1}
    for device in lone.difference(known):
        tested[rows[device]] = True
    lone.intersection_update(known)
    if lone:
        logger.warning(
            "%d of the known devices have one capture, so its last bursts are tested; that "
            "flatters every method that learns the channel",
            len(lone),
        )
    return tested


def _last_of_kind(data_set: DataSet, kind: str, share: float) -> np.ndarray:
    values = [value or "" for value in getattr(data_set.corpus, kind)]
    order = np.array(sorted(set(values), key=natural_order))
    if len(order) < 2:
        raise InputError(f"{data_set.name} does not name two {kind}s; pass --split capture")
    return np.isin(values, order[last_values(order, share)])

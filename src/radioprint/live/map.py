"""Laying fingerprints out on a plane."""

from collections.abc import Sequence

import numpy as np


def positions(senders: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    """(senders, 2) from the features of each one's latest bursts, in units of their scatter."""
    if not senders:
        return np.empty((0, 2))
    width = len(senders[-1][-1])  # a retrained gallery may measure other features than before
    bursts = np.full((len(senders), max(map(len, senders)), width), np.nan)
    for rows, sender in zip(bursts, senders, strict=True):
        for row, features in zip(rows, sender, strict=False):
            row[:] = features if len(features) == width else np.nan
    measured = np.ma.masked_invalid(bursts)
    centres = measured.mean(axis=1)
    scatter = np.ma.median(measured.std(axis=1, ddof=1), axis=0)
    return flattened(((centres - centres.mean(axis=0)) / scatter).filled(0.0))


def flattened(points: np.ndarray) -> np.ndarray:
    """(points, 2): the two principal components, signed so that the map does not flip about."""
    centred = np.pad(points - points.mean(axis=0, dtype=np.float64), ((0, 0), (0, 2)))
    directions = np.linalg.eigh(centred.T @ centred).eigenvectors[:, :-3:-1]
    return centred @ (directions * np.sign(directions[np.abs(directions).argmax(axis=0), [0, 1]]))

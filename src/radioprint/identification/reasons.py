"""Saying, in figures and words, how some bursts differ from a device."""

from typing import Any

import numpy as np

from radioprint.gallery import Contents
from radioprint.scoring import Evidence

_MOST_FEATURES, _WORTH_TELLING = 3, 2.5


def differences(
    contents: Contents, pooled: Evidence, device: int, carrier: tuple[float, float] | None = None
) -> list[dict[str, Any]]:
    """The features of one pool that lie furthest from a device's, the furthest first.

    `carrier` is the offset that a track expected and its standard deviation.
    """
    assert contents.model
    scorer, names = contents.model.scorer, contents.columns.names
    expected = scorer.typical(np.array([device]), pooled.mode[0]).vectors[0]
    spreads = scorer.spreads(pooled)
    spread = np.sqrt(2 * spreads.visit + spreads.noise)[0]
    if scorer.priors.has_carrier:
        spread[0] = np.sqrt(scorer.oscillators.spread[device] + spreads.noise[0, 0])
        expected[0], spread[0] = carrier or (expected[0], spread[0])
    values = pooled.vectors[0, : len(names)]
    apart = np.nan_to_num((values - expected[: len(names)]) / spread[: len(names)])
    furthest = np.argsort(-np.abs(apart))[:_MOST_FEATURES]
    return [
        {
            "feature": names[column],
            "value": float(f"{values[column]:.6g}"),
            "expected": float(f"{expected[column]:.6g}"),
            "deviations": round(float(apart[column]), 1),
        }
        for place, column in enumerate(furthest)
        if abs(apart[column]) > (_WORTH_TELLING if place else 0)
    ]


def in_words(differences: list[dict[str, Any]], bursts: int, device: str) -> str:
    """`differences` as a sentence."""
    parts = [
        f"{each['feature']} is {each['value']:.5g}, {abs(each['deviations']):g} standard "
        f"deviations from the {each['expected']:.5g} expected"
        for each in differences
    ]
    return f"over {bursts} bursts, against {device}: {'; '.join(parts) or 'the waveform differs'}"

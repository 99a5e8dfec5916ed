"""One page that answers "can I trust this on my radios?"."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from radioprint.api import Gallery
from radioprint.errors import InputError
from radioprint.evaluation import trust_figures as figures
from radioprint.evaluation.assessment import WITHOUT_CARRIER, Assessment, ablation, mean_outcome
from radioprint.evaluation.confounds import confounds
from radioprint.evaluation.metrics import sweep
from radioprint.evaluation.outcome import is_genuine
from radioprint.evaluation.page import Block, Section, Table, percent, write_page
from radioprint.gallery import Settings, closest_pairs
from radioprint.recordings import Source
from radioprint.signals import Bursts, Sample
from radioprint.table import rows_by_value

logger = logging.getLogger(__name__)

_SHARES = {
    "accuracy": "Nearest is right, %",
    "named": "Genuine named, %",
    "rejected": "Strangers rejected, %",
    "auroc": "AUROC, %",
}
_MOST_BURSTS = 30_000
_POOLS = (1, 3, 10, 30)


def report_on(
    gallery: Gallery,
    source: Source,
    path: str | os.PathLike[str],
    **options: Any,
) -> None:
    """Report on a gallery and later recordings, or on a fair sample of very long ones."""
    check_destination(Path(path))
    rule, sample = Settings.among(options), Sample(_MOST_BURSTS)
    for bursts in gallery.measure(source, **options):
        sample.add(bursts)
    if sample.bursts is None:
        logger.info("no usable bursts, so %s was not written", path)
        return
    records = gallery.records()
    contents = replace(gallery.contents, settings=gallery.contents.settings.changed(rule))
    write_report(Path(path), Assessment(contents, records, sample.bursts))


def check_destination(path: Path) -> None:
    """A slip of the arguments must not put a page over a gallery or a recording."""
    if path.is_dir() or (path.exists() and path.suffix.lower() not in (".html", ".htm")):
        raise InputError(f"{path} exists and is no page; give --report a name that ends in .html")


def write_report(
    path: Path,
    everyone: Assessment,
    folds: Sequence[Assessment] = (),
    earlier: Bursts | None = None,
) -> None:
    """Report on `everyone`, taking strangers from the `folds` where there are any.

    Where the bursts have no enrolled label, the gallery's own verdicts stand in for the truth, and
    the page says so.
    """
    labelled = bool(is_genuine(everyone.verdicts, everyone.model.names).any())
    warnings = confounds(everyone)
    if not labelled:
        everyone = _labelled_by_verdict(everyone)
        warnings.insert(0, _UNLABELLED)
    tests = folds or [everyone]
    ablated = ablation(tests)
    sections = [
        _answer(everyone, tests, warnings + _reliance(ablated), labelled),
        _confusion(everyone),
        _scores(tests, labelled),
        _pooling(tests),
        _carriers(everyone, earlier, ablated),
    ]
    if everyone.contents.front_end.features:
        sections.append(_over_time(everyone, earlier))
    write_page(path, "Can radioprint tell these radios apart?", sections)


_UNLABELLED = (
    "These bursts carry no label of an enrolled device, so nothing here can say whether a verdict "
    "is right. Every share below takes the verdicts on single bursts for the truth, and shows only "
    "how far other settings agree with them. For true figures, put each device's recordings in a "
    "sub-folder of its name."
)


def _labelled_by_verdict(assessment: Assessment) -> Assessment:
    labelled = assessment.bursts.with_origin(label=assessment.verdicts.device)
    return replace(assessment, bursts=labelled)


def _answer(
    everyone: Assessment, tests: Sequence[Assessment], warnings: list[str], labelled: bool
) -> Section:
    shares = mean_outcome(tests)
    text = f"{len(everyone.bursts)} bursts were judged against {len(everyone.records)} devices. "
    if labelled:
        text += f"The nearest device was the right one for {everyone.outcome()['accuracy']:.1%}. "
        text += f"At the threshold, {shares['named']:.1%} of genuine bursts were named"
        text += (
            f" and {shares['rejected']:.1%} of strangers' rejected."
            if "rejected" in shares
            else "; no stranger was heard."
        )
    else:
        text += f"{np.mean(everyone.verdicts.device.astype(bool)):.1%} were named."
    if len(tests) > 1:
        text += (
            f" Those two are means over {len(tests)} galleries, each with other devices left out "
            "as the strangers."
        )
    return Section("In short", [text, *(f"Warning. {warning}" for warning in warnings)])


def _reliance(ablated: dict[str, dict[str, float]]) -> list[str]:
    whole, rest = ablated["fused"], ablated.get(WITHOUT_CARRIER, {})
    if "accuracy" not in rest or 1 - rest["accuracy"] < 2 * (1 - whole["accuracy"]) + 0.15:
        return []
    return [
        "The carrier offset carries the result: without it, the nearest device is right for "
        f"{rest['accuracy']:.0%} of the bursts instead of {whole['accuracy']:.0%}. An attacker "
        "with a software radio can copy a carrier offset."
    ]


def _confusion(everyone: Assessment) -> Section:
    pairs = closest_pairs(everyone.model, everyone.model.names)[:10]
    rows = [[p.device, p.nearest, f"{p.distance:.1f}", percent(p.confusion)] for p in pairs]
    header = ["Device", "Most like", "Standard deviations apart", "Mix-ups to expect, %"]
    blocks: list[Block] = (
        [Table(header, rows, "Closest pairs, from the enrollment")] if rows else []
    )
    if everyone.verdicts.label.astype(bool).any():
        blocks.insert(0, figures.confusion_matrix(everyone.verdicts))
    return Section("Who is taken for whom", blocks)


def _scores(tests: Sequence[Assessment], labelled: bool) -> Section:
    scored = [(each.verdicts[np.isfinite(each.verdicts.score)], each.model.names) for each in tests]
    margin = np.hstack([verdicts.score - verdicts.threshold for verdicts, _ in scored])
    genuine = np.hstack([is_genuine(verdicts, names) for verdicts, names in scored])
    right = np.hstack([verdicts.nearest == verdicts.label for verdicts, _ in scored])
    names = ("Enrolled devices", "Strangers") if labelled else ("Named", "Unknown")
    groups = dict(zip(names, (margin[genuine], margin[~genuine]), strict=True))
    blocks: list[Block] = [figures.margins({n: each for n, each in groups.items() if len(each)})]
    if labelled and genuine.any() and not genuine.all():
        curve, strangers = (
            sweep(margin[genuine], margin[~genuine], right[genuine]),
            (~genuine).sum(),
        )
        rows = [
            [f"{rate:.1%}", percent(curve.ccr[curve.fpr <= rate].max()), int(rate * strangers)]
            for rate in (0.01, 0.001)
        ]
        header = ["False accepts", "Genuine accepted and named, %", "Strangers' bursts let in"]
        blocks.append(
            Table(header, rows, f"With the threshold moved; {strangers} strangers' bursts")
        )
    else:
        blocks.append("Genuine accepts at 1% and 0.1% false accepts need labelled strangers.")
    return Section("Scores against the threshold", blocks)


def _pooling(tests: Sequence[Assessment]) -> Section:
    rows = [[pool, *_cells(mean_outcome(tests, pool))] for pool in _POOLS]
    text = "Pooling averages out noise, but not the drift that all bursts of a sitting share."
    return Section("Gain from pooling", [text, Table(["Bursts pooled", *_SHARES.values()], rows)])


def _carriers(
    everyone: Assessment, earlier: Bursts | None, ablated: dict[str, dict[str, float]]
) -> Section:
    rows = [[name, *_cells(shares)] for name, shares in ablated.items()]
    blocks: list[Block] = [Table(["Evidence", *_SHARES.values()], rows)]
    bursts, features = _named(everyone, earlier), everyone.contents.front_end.features
    numbers = np.unique(bursts.origin.label, return_inverse=True)[1]
    if features and numbers.any():
        devices = [bursts.features[rows] for rows in rows_by_value(numbers)]
        within = np.sqrt(np.mean([each.var(axis=0) for each in devices], axis=0))
        apart = np.std([each.mean(axis=0) for each in devices], axis=0, ddof=1)
        blocks.append(figures.feature_strengths(features, apart / np.maximum(within, 1e-12)))
    return Section("What carries the result", blocks)


def _over_time(everyone: Assessment, earlier: Bursts | None) -> Section:
    bursts = _named(everyone, earlier)
    is_later = np.arange(len(bursts)) >= (len(earlier) if earlier else 0)
    text = (
        f"Bursts in the order sent, for up to {figures.MOST_DEVICES_DRAWN} devices. Enrolled "
        "bursts lie left of 0. A feature helps where the colours stay apart."
    )
    features, names = everyone.contents.front_end.features, bursts.origin.label
    figure = figures.features_over_time(features, bursts.features, names, is_later)
    return Section("Each feature over time", [text, figure])


def _named(everyone: Assessment, earlier: Bursts | None) -> Bursts:
    later = everyone.bursts[everyone.bursts.usable & everyone.bursts.origin.label.astype(bool)]
    return Bursts.join([earlier, later]) if earlier else later


def _cells(shares: dict[str, float]) -> list[str | None]:
    return [percent(shares.get(name)) for name in _SHARES]

"""`identify --report`: a page about the very verdicts that `identify` gives."""

import logging
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from radioprint.api import Gallery
from radioprint.evaluation.assessment import Assessment, Trial
from radioprint.evaluation.findings import Findings
from radioprint.evaluation.tally import Tally
from radioprint.evaluation.trust import checked_destination, write_report
from radioprint.gallery import Settings
from radioprint.identification import Verdicts
from radioprint.recordings import Source
from radioprint.signals import Bursts
from radioprint.table import object_column

logger = logging.getLogger(__name__)

MOST_BURSTS = 30_000


class ReportingGallery(Gallery):
    """Writes a report when `identify_batches` has run to its end. The input is read only once."""

    def __init__(self, path: str | os.PathLike[str], report: str | os.PathLike[str]) -> None:
        super().__init__(path)
        self._report = checked_destination(report)
        self._kept: _Kept | None = None

    def identify_batches(self, source: Source, **options: Any) -> Iterator[Verdicts]:
        """See `Gallery.identify_batches`."""
        records = self.records()
        self._kept = kept = _Kept(Tally(records, labels_are_true=False))
        for verdicts in super().identify_batches(source, **options):
            kept.add_verdicts(verdicts)
            yield verdicts
        settings = self.contents.settings.changed(Settings.among(options))
        decided_by = {k: options[k] for k in ("pool", "claim", "reference") if k in options}
        bursts = kept.bursts(self.front_end.unusable(0))
        if not kept.tally.cases:
            logger.info("no bursts, so %s was not written", self._report)
            return
        contents = replace(self.contents, settings=settings)
        assessment = Assessment.of(contents, records, bursts, **decided_by)
        write_report(self._report, kept.findings(assessment))

    def measure(self, source: Source, **options: Any) -> Iterator[Bursts]:
        """See `Gallery.measure`."""
        batches = super().measure(source, **options)
        return map(self._kept.add_bursts, batches) if self._kept else batches


class _Kept:
    """What a report needs of an input of any length.

    Every verdict is counted, and some evenly spaced are kept to draw. Other settings are tried on
    each device's first bursts, since a sample with gaps would break up its track.
    """

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self._drawn: list[Verdicts] = []
        self._verdicts, self._stride = 0, 1
        self._bursts: list[Bursts] = []
        self._ranks: list[int] = []
        self._heard: Counter[str | None] = Counter()
        self._most_each = MOST_BURSTS

    def add_verdicts(self, verdicts: Verdicts) -> None:
        self.tally.add(verdicts)
        if len(rows := np.arange(-self._verdicts % self._stride, len(verdicts), self._stride)):
            self._drawn.append(verdicts[rows])
        self._verdicts += len(verdicts)
        while self._verdicts > MOST_BURSTS * self._stride:
            self._drawn, self._stride = [Verdicts.join(self._drawn)[::2]], 2 * self._stride

    def add_bursts(self, bursts: Bursts) -> Bursts:
        rows = np.flatnonzero(bursts.usable)
        if not len(rows):
            return bursts
        if bursts.changing is not None:
            new = bursts.changing.astype(bool) & (bursts.claimed == bursts.origin.label)
            self.tally.passing.update(bursts.claimed[new])
        ranks = np.empty(len(rows), int)
        for row, device in enumerate(map(self.tally.devices.get, bursts.origin.label[rows])):
            ranks[row] = self._heard[device]
            self._heard[device] += 1
        if (first := ranks < self._most_each).any():
            self._bursts.append(bursts[rows[first]])
            self._ranks += ranks[first].tolist()
        if len(self._ranks) > 2 * MOST_BURSTS:
            self._trim()
        return bursts

    def bursts(self, nothing: Bursts) -> Bursts:
        if len(self._ranks) > MOST_BURSTS:
            self._trim()
        return Bursts.join(self._bursts or [nothing])

    def findings(self, assessment: Assessment) -> Findings:
        tally, shares = self.tally, self.tally.shares()
        if "named" in shares:
            singles = replace(assessment, pool=1).verdicts
            truth = [
                (case.sender or label) if tally.is_checked(case) else None
                for case, label in zip(tally.cases_of(singles), singles.label, strict=True)
            ]
            bursts = assessment.bursts.with_origin(label=object_column(truth))
            assessment = replace(assessment, bursts=bursts)
        drawn, is_partial = Verdicts.join(self._drawn), len(self._ranks) < self._heard.total()
        shares = shares if "named" in shares else {}
        return Findings(Trial(assessment), tally, drawn, shares, is_partial=is_partial)

    def _trim(self) -> None:
        ranks = np.array(self._ranks)
        self._most_each = max(int(np.sort(ranks)[MOST_BURSTS]), 1)
        self._bursts = [Bursts.join(self._bursts)[ranks < self._most_each]]
        self._ranks = ranks[ranks < self._most_each].tolist()

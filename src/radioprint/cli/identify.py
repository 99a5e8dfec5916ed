"""The `identify` command."""

import sys
from collections import deque
from contextlib import nullcontext
from typing import Any

from radioprint import progress
from radioprint.cli import options


@options.reading
def identify(
    gallery: options.GalleryPath,
    paths: options.Paths,
    pool: options.Pool = 1,
    claim: options.Claim = None,
    reference: options.Reference = None,
    score: options.Score = None,
    false_reject: options.FalseReject = None,
    false_accept: options.FalseAccept = None,
    output_format: options.Format = "table",
    report: options.Report = None,
    ray: options.Ray = None,
    **reading: Any,
) -> None:
    """Name the sender of each burst, or call it unknown."""
    from radioprint.api import Gallery
    from radioprint.cli.verdict_output import VerdictWriter

    opened, writer = Gallery(gallery), VerdictWriter(output_format)
    shared: dict[str, Any] = {
        "reference": reference,
        "score": score,
        "false_reject": false_reject,
        "false_accept": false_accept,
        **reading,
    }
    if report is not None:
        from radioprint.evaluation import ReportingGallery

        opened = ReportingGallery(gallery, report)
    if ray is None:
        batches = opened.identify_batches(paths, pool=pool, claim=claim, **shared)
    else:
        from radioprint.cluster.identify import identify_on_cluster

        batches = identify_on_cluster(opened, paths, ray, pool=pool, claim=claim, **shared)
    # On a terminal the verdicts show the progress, and a bar would tear their lines.
    with progress.displayed_by(progress.unseen) if sys.stdout.isatty() else nullcontext():
        try:
            for verdicts in batches:
                writer.write(verdicts)
        except BrokenPipeError:
            deque(batches if report else (), maxlen=0)  # `| head` must not cost the report
            raise
    writer.summarise()

"""The `identify` command."""

from radioprint.cli import options


def identify(
    gallery: options.GalleryPath,
    paths: options.Paths,
    pool: options.Pool = 1,
    claim: options.Claim = None,
    reference: options.Reference = None,
    score: options.Score = None,
    false_reject: options.FalseReject = None,
    signal: options.Signal = None,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    dtype: options.Dtype = None,
    key: options.Key = None,
    sf: options.SpreadingFactor = None,
    bandwidth: options.Bandwidth = None,
    output_format: options.Format = "table",
) -> None:
    """Name the sender of each burst, or call it unknown."""
    from radioprint.cli.verdict_output import VerdictWriter
    from radioprint.gallery import Gallery

    writer = VerdictWriter(output_format)
    batches = Gallery(gallery).identify_batches(
        paths,
        pool=pool,
        claim=claim,
        reference=reference,
        score=score,
        false_reject=false_reject,
        signal=signal,
        rate=rate,
        frequency=frequency,
        dtype=dtype,
        key=key,
        sf=sf,
        bandwidth=bandwidth,
    )
    for verdicts in batches:
        writer.write(verdicts)
    writer.summarise()

"""The `evaluate` command."""

from typing import Annotated, Any

from typer import Option

from radioprint.cli import options
from radioprint.cli.output import write_rows
from radioprint.cli.terminal import note, print_table

_MEANINGS = {
    "devices": "devices",
    "enrolled_bursts": "earlier bursts, enrolled",
    "test_bursts": "later bursts, tested",
    "accuracy": "accuracy, with every device enrolled",
    "named": "genuine bursts named",
    "misnamed": "genuine bursts given another's name",
    "rejected": "strangers' bursts rejected",
    "auroc": "AUROC",
    "oscr": "OSCR",
    "eer": "equal error rate",
}


@options.reading
def evaluate(
    paths: options.Paths,
    report: options.Report = None,
    folds: Annotated[int, Option(help="Groups of devices that take turns as the strangers.")] = 6,
    pool: options.Pool = 1,
    backbone: options.Backbone = None,
    experts: options.Experts = None,
    score: options.Score = None,
    growth: options.Growth = None,
    false_reject: options.FalseReject = None,
    false_accept: options.FalseAccept = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    output_format: options.Format = "table",
    **reading: Any,
) -> None:
    """Enroll on the earlier part and test on the later, with devices held out as strangers."""
    from radioprint.evaluation import folds as evaluation

    result = evaluation.evaluate(
        paths,
        report=report,
        folds=folds,
        pool=pool,
        backbone=backbone,
        experts=experts,
        score=score,
        growth=growth,
        false_reject=false_reject,
        false_accept=false_accept,
        seed=seed,
        device=device,
        **reading,
    )
    if output_format == "table":
        shown = [(_MEANINGS[k], result.summary[k]) for k in _MEANINGS if k in result.summary]
        rows = [(name, f"{v:.1%}" if isinstance(v, float) else v) for name, v in shown]
        print_table(["measure", "value"], rows)
    else:
        write_rows([result.summary], output_format)
    for warning in result.warnings:
        note(f"warning: {warning}")

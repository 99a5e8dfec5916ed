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
    "accuracy": "accuracy: the nearest device is right",
    "named": "genuine bursts named",
    "misnamed": "genuine bursts given another's name",
    "undecided": "genuine bursts undecided",
    "let_in": "strangers' bursts let in",
    "rejected": "strangers' bursts rejected",
    "spoofs_let_in": "spoofed bursts let in",
    "spoofs_flagged": "spoofed bursts flagged",
    "false_alarms": "genuine bursts flagged as spoofed",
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
    from radioprint import evaluation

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
        _print_summary(result.summary, result.answer)
    else:
        write_rows([result.summary], output_format)
    for warning in result.warnings:
        note(f"warning: {warning}")


def _print_summary(summary: dict[str, Any], answer: str) -> None:
    from radioprint.evaluation import share

    columns = {"": "value"}
    if "hardware_named" in summary:
        columns = {"": "with identities", "hardware_": "hardware alone"}
    cells = {k: share(v) if isinstance(v, float) else v for k, v in summary.items()}
    rows = [
        [meaning, *(cells.get(prefix + name, "") for prefix in columns)]
        for name, meaning in _MEANINGS.items()
        if name in summary
    ]
    print_table(["measure", *columns.values()], rows, answer)

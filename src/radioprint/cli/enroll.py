"""The `enroll` command."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from radioprint.cli import options
from radioprint.cli.output import write_rows
from radioprint.cli.terminal import note

if TYPE_CHECKING:
    from radioprint.gallery import Enrollment

_MOST_PAIRS_SHOWN = 20


@options.reading
def enroll(
    gallery: options.GalleryPath,
    paths: options.Paths,
    name: Annotated[str | None, Option(help="Enroll everything as this one device.")] = None,
    backbone: options.Backbone = None,
    experts: options.Experts = None,
    score: options.Score = None,
    growth: options.Growth = None,
    false_reject: options.FalseReject = None,
    false_accept: options.FalseAccept = None,
    seed: Annotated[int | None, Option(min=0, help="Seed of the experts. [default: 0]")] = None,
    device: options.Device = "auto",
    reference: options.Reference = None,
    retrain: Annotated[
        bool, Option("--retrain", help="Train new experts, and start afresh from these recordings.")
    ] = False,
    force: Annotated[
        bool, Option("--force", help="Accept a doubtful capture, or let --retrain erase devices.")
    ] = False,
    output_format: options.Format = "table",
    **reading: Any,
) -> None:
    """Create a gallery, or add devices and captures to one."""
    from radioprint.api import Gallery

    done = Gallery.open(gallery).enroll(
        paths,
        name,
        backbone=backbone,
        experts=experts,
        score=score,
        growth=growth,
        false_reject=false_reject,
        false_accept=false_accept,
        seed=seed,
        device=device,
        reference=reference,
        retrain=retrain,
        force=force,
        **reading,
    )
    rows = [
        {
            "device": each,
            "bursts": count,
            "foreign": done.foreign.get(each, 0),
            "strangers_let_in": float(f"{done.strangers_let_in[each]:.2g}"),
        }
        for each, count in sorted(done.added.items())
    ]
    write_rows(rows, output_format)
    _explain(done)


def _explain(done: "Enrollment") -> None:
    if done.repeated:
        note(f"note: passed over {done.repeated} bursts that were already enrolled")
    if done.foreign:
        note(
            f"note: left out {sum(done.foreign.values())} bursts of other senders, or garbled ones"
        )
    for name, reason in done.left_out.items():
        note(f"note: left out {name}: {reason}")
    for pair in done.confusable[:_MOST_PAIRS_SHOWN]:
        note(
            f"warning: cannot tell {pair.device} and {pair.nearest} apart by their hardware: "
            f"expect {pair.confusion:.0%} of single bursts that bear no identity to be mixed up"
        )
    if len(done.confusable) > _MOST_PAIRS_SHOWN:
        more = len(done.confusable) - _MOST_PAIRS_SHOWN
        note(f"warning: and {more} more such pairs; `radioprint list` shows every closest pair")

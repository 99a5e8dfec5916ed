"""The `demo` command."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from radioprint.cli import options
from radioprint.cli.terminal import print_table

if TYPE_CHECKING:
    from radioprint.identification import Verdicts


def demo(
    signal: Annotated[str, Option(help="lora, adsb, wifi, ble or generic.")] = "lora",
    seed: options.Seed = 0,
) -> None:
    """Enroll a simulated fleet, then identify its radios, strangers and a spoofer."""
    from radioprint import evaluation

    result = evaluation.demo(signal, seed)
    print(
        f"Simulated {signal}: {len(result.enrolled)} radios enrolled from {evaluation.DEMO_DAYS} "
        "days, then heard on a later day.\n"
    )
    header = ["sender", "is", "bursts", "named", "undecided", "unknown", "misnamed"]
    senders = dict.fromkeys(result.verdicts.label)
    print_table(header, [_row(result.verdicts, each, result.enrolled) for each in senders])
    print(
        f"\nNamed {result.shares['named']:.1%} of the enrolled radios' bursts; "
        f"rejected {result.shares['rejected']:.1%} of the strangers'."
    )
    claims, victim = result.claims, result.claims.claimed[0]
    own, false = (claims.spoofed[(claims.label == victim) == is_own] for is_own in (True, False))
    print(
        f"A spoofer then posed as {victim}: {false.astype(bool).sum()} of its {len(false)} bursts "
        f"were flagged, and {own.astype(bool).sum()} of the real radio's {len(own)}."
    )


def _row(verdicts: "Verdicts", sender: str, enrolled: list[str]) -> list[object]:
    own = verdicts[verdicts.label == sender]
    statuses, right = own.status.tolist(), own.device.tolist().count(sender)
    counts = statuses.count("undecided"), statuses.count("unknown"), statuses.count("named") - right
    return [sender, "enrolled" if sender in enrolled else "stranger", len(own), right, *counts]

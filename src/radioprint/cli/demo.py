"""The `demo` command."""

from typing import Annotated

from typer import Option

from radioprint.cli import options
from radioprint.cli.terminal import print_table


def demo(
    signal: Annotated[str, Option(help="lora, adsb, wifi or generic.")] = "lora",
    seed: options.Seed = 0,
) -> None:
    """Enroll a simulated fleet and identify a later day, strangers included. Needs no data."""
    from radioprint.evaluation import demonstration

    result = demonstration.demo(signal, seed)
    verdicts, rows = result.verdicts, []
    for sender in dict.fromkeys(verdicts.label):
        said = verdicts.device[verdicts.label == sender].tolist()
        right, unknown = said.count(sender), said.count(None)
        status = "enrolled" if sender in result.enrolled else "stranger"
        rows.append([sender, status, len(said), right, unknown, len(said) - right - unknown])
    title = (
        f"Simulated {signal}: {len(result.enrolled)} radios enrolled from {demonstration.DAYS} "
        "days, then heard on a later day.\n"
    )
    print(title)
    print_table(["sender", "status", "bursts", "named", "unknown", "misnamed"], rows)
    print(
        f"\nNamed {result.shares['named']:.1%} of the enrolled radios' bursts; "
        f"rejected {result.shares['rejected']:.1%} of the strangers'."
    )

"""radioprint against the IncOS-RFFI paper's ten ResNeXt-50s, by the clock and in one run."""

import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import command_seconds, print_table, seconds
from radioprint import Gallery
from radioprint.experts.backbones import linear_classifier, resnext50
from radioprint.experts.recipe import PAPER_RECIPE
from radioprint.simulate import Fleet
from radioprint.simulate.wifi import WiFiTransmitter

DEVICES, DAYS, BURSTS, EXPERTS = 120, 3, 50, 10
IDENTIFIED = 100_000


def paper_seconds() -> tuple[float, float]:
    """What the paper's ensemble needs to name one burst, and to train on one for one epoch."""
    network = linear_classifier(resnext50(), DEVICES)
    batch = torch.randn(PAPER_RECIPE.batch_size, 2, 256)
    labels = torch.randint(DEVICES, (len(batch),))
    optimiser = PAPER_RECIPE.optimiser(network.parameters())

    def step() -> None:
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(batch), labels).backward()
        optimiser.step()

    training = min(seconds(step) for _ in range(2)) / len(batch)
    with torch.inference_mode():
        network.eval()
        naming = min(seconds(network, batch[:n]) / n for n in (32, 64, 256) for _ in range(2))
    return EXPERTS * naming, EXPERTS * training


def write_fleet(folder: Path) -> None:
    fleet = Fleet(WiFiTransmitter(), seed=31)
    for device in range(DEVICES):
        (folder / "enroll" / fleet.name(device)).mkdir(parents=True)
        for day in range(DAYS):
            samples = fleet.bursts(device, day, BURSTS).samples
            np.save(folder / "enroll" / fleet.name(device) / f"day{day}.npy", samples)
    later = np.vstack([each.samples for each in fleet.captures(range(125), [DAYS], 80)])
    np.save(folder / "later.npy", np.tile(later, (IDENTIFIED // len(later), 1)))
    np.save(folder / "newcomer.npy", fleet.bursts(200, 0, 150).samples)


def main() -> None:
    naming, training = paper_seconds()
    paper_naming = naming * IDENTIFIED
    paper_training = training * DEVICES * DAYS * BURSTS * PAPER_RECIPE.epochs
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path, later = folder / "g", folder / "later.npy"
        write_fleet(folder)
        enroll = "enroll", path, folder / "enroll", "--signal", "wifi", "--rate", "20M"
        rows = [
            ("`enroll`, 18,000 bursts, whole process", command_seconds(*enroll), paper_training)
        ]
        gallery = Gallery.open(path)
        gallery.identify(folder / "newcomer.npy")  # loads the compiled code
        whole = command_seconds("identify", path, later, "--format", "jsonl")
        rows += [
            ("`identify`, 100,000 bursts, whole process, JSON", whole, paper_naming),
            (
                "`Gallery.identify`, the same bursts",
                seconds(gallery.identify, later),
                paper_naming,
            ),
        ]
        adding = command_seconds("enroll", path, folder / "newcomer.npy", "--name", "new")
        rows.append(("`enroll` of one more device; the paper retrains", adding, paper_training))
    print_table(
        ("120 simulated Wi-Fi devices", "radioprint, s", "The paper's, s", "Ratio"),
        (
            [name, f"{ours:.2f}", f"{paper:,.0f}", f"{paper / ours:,.0f}x"]
            for name, ours, paper in rows
        ),
    )


if __name__ == "__main__":
    main()

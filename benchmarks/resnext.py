"""The paper's ResNeXt-50 and recipe on the real LoRa boards.

Each expert trains once, on a random 80% of five boards' bursts by cable. It is tested on the rest
of those with all of the sixth board's, which is the paper's split, and on the later captures over
the air. Finished experts are kept in --out, so the run resumes.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import print_table
from radioprint import read
from radioprint.evaluation import open_set_metrics, percent
from radioprint.experts import tally
from radioprint.experts.backbones import linear_classifier, resnext50
from radioprint.experts.recipe import train_experts

KNOWN = 5
METRICS = ("ccr", "auroc", "oscr")


class InBfloat16(torch.nn.Sequential):
    """The precision that training has on a GPU; 2.5 times as fast on a CPU with AVX-512 BF16."""

    def forward(self, iq):
        with torch.autocast("cpu", torch.bfloat16):
            features = self[0](iq)
        return self[1](features.float())


def segments(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each burst's first 256 samples at unit RMS, and its board's number."""
    recordings = read(folder, rate="250k")
    iq = np.array([each.samples[:256] for each in recordings])
    iq /= np.sqrt(np.mean(np.abs(iq) ** 2, axis=1, keepdims=True))
    _, boards = np.unique([each.folder_label for each in recordings], return_inverse=True)
    return np.stack([iq.real, iq.imag], axis=1), boards


def trained(path: Path, seed: int, train: tuple, tests: dict, bfloat16: bool) -> dict:
    """One expert's logits on each test, and the CPU seconds of its training."""
    if not path.exists():
        kind, started = InBfloat16 if bfloat16 else torch.nn.Sequential, time.process_time()
        (expert,) = train_experts(
            lambda: kind(*linear_classifier(resnext50(), KNOWN)), *train, [seed]
        )
        seconds = time.process_time() - started
        with torch.no_grad():
            logits = {
                name: torch.cat([expert(batch) for batch in torch.tensor(iq).split(128)]).numpy()
                for name, (iq, _) in tests.items()
            }
        np.savez(path, seconds=seconds, **logits)
    return dict(np.load(path))


def rows(logits: np.ndarray, boards: np.ndarray):
    """Each expert alone, then the three rules; `logits` is (experts, bursts, boards)."""
    known, chances = boards < KNOWN, torch.tensor(logits).double().softmax(dim=2).numpy()

    def cells(label, score):
        shares = open_set_metrics(score[known], score[~known], (label == boards)[known])
        return [percent(shares[metric]) for metric in METRICS]

    for number, own in enumerate(chances):
        overconfident = np.mean(own.max(axis=1)[~known] > 0.96)
        yield f"Expert {number}", *cells(own.argmax(1), own.max(1)), percent(overconfident)
    mean, votes = chances.mean(axis=0), chances.argmax(axis=2).T
    vote = tally(votes, np.take_along_axis(mean, votes, axis=1))
    yield "Deep ensemble", *cells(mean.argmax(1), mean.max(1)), "-"
    yield "Max-agreement", *cells(vote.label, vote.agreement), "-"
    yield "Decision entropy", *cells(vote.label, -vote.entropy), "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lora", type=Path, help="holds the folders wired and air")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--experts", type=int, default=3)
    parser.add_argument("--bfloat16", action="store_true")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)

    iq, boards = segments(options.lora / "wired")
    taught, rng = np.zeros(len(boards), bool), np.random.default_rng(0)
    for board in range(KNOWN):
        own = rng.permutation(np.flatnonzero(boards == board))
        taught[own[: len(own) * 4 // 5]] = True
    tests = {"random": (iq[~taught], boards[~taught]), "later": segments(options.lora / "air")}
    train = iq[taught], boards[taught]
    experts = [
        trained(options.out / f"expert-{seed}.npz", seed, train, tests, options.bfloat16)
        for seed in range(options.experts)
    ]
    print("CPU seconds of each training:", [round(float(each["seconds"])) for each in experts])
    for name, (_, truth) in tests.items():
        logits = np.array([each[name] for each in experts])
        print_table([name, "CCR", "AUROC", "OSCR", "Overconfident"], rows(logits, truth))


if __name__ == "__main__":
    main()

"""Ten experts trained at once in mixed precision, against ten plain trainings in a row."""

import argparse
import time

import numpy as np
import torch
from torch.nn import functional

from benchmarks.common import print_table
from radioprint.experts.backbones import build_backbone, linear_classifier
from radioprint.experts.hardware import choose_hardware
from radioprint.experts.recipe import Recipe, train_experts

EXPERTS, CLASSES = 10, 120


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backbone", default="resnext50")
    parser.add_argument("--bursts", type=int, default=51_200)
    options = parser.parse_args()
    device, recipe = choose_hardware(), Recipe(epochs=1)
    iq = np.random.default_rng(0).standard_normal((options.bursts, 2, 256), np.float32)
    labels = np.arange(options.bursts) % CLASSES

    def build() -> torch.nn.Module:
        return linear_classifier(build_backbone(options.backbone), CLASSES)

    def plain(count: int) -> None:
        x, y = (torch.as_tensor(each[:count], device=device) for each in (iq, labels))
        for _ in range(EXPERTS):
            network = build().to(device)
            optimiser = recipe.optimiser(network.parameters())
            for rows in recipe.batches(count):
                optimiser.zero_grad()
                functional.cross_entropy(network(x[rows]), y[rows]).backward()
                optimiser.step()
            network.cpu()

    def at_once(count: int) -> None:
        seeds = range(EXPERTS)
        train_experts(
            build,
            iq[:count],
            labels[:count],
            seeds,
            recipe=recipe,
            hardware=device,
            at_once=EXPERTS,
        )

    seconds = []
    for training in (plain, at_once):
        training(recipe.batch_size)  # Loads and tunes the kernels.
        started = time.perf_counter()
        training(options.bursts)
        seconds.append(time.perf_counter() - started)
    row = [device, *(f"{each:.1f}" for each in seconds), f"{seconds[0] / seconds[1]:.2f}x"]
    print_table(["Device", "In a row, s", "At once, s", "Speed-up"], [row])


if __name__ == "__main__":
    main()

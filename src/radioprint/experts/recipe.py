"""The IncOS-RFFI paper's training: independent experts, cross-entropy and plain SGD."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from radioprint import progress
from radioprint.experts.hardware import mixed_precision, seeded

EXPERTS_AT_ONCE = {"cpu": 1, "cuda": 10}
_SETTLING_BATCHES = 8


@dataclass(frozen=True)
class Recipe:
    """How a network is trained; the defaults are the paper's."""

    epochs: int = 20
    batch_size: int = 256
    learning_rate: float = 0.01
    momentum: float = 0.9
    weight_decay: float = 5e-5
    annealed: bool = False
    """Whether the rate falls along a cosine, which a short training needs in order to converge."""

    def optimiser(self, parameters: Iterable[Tensor]) -> torch.optim.Optimizer:
        """SGD."""
        return torch.optim.SGD(
            parameters, self.learning_rate, self.momentum, weight_decay=self.weight_decay
        )

    def schedule(self, optimiser: torch.optim.Optimizer) -> Iterator[int]:
        """Count the epochs, setting the optimiser's rate for each."""
        rates = [(group, group["lr"]) for group in optimiser.param_groups]
        for epoch in range(self.epochs):
            for group, rate in rates if self.annealed else ():
                group["lr"] = rate * (1 + math.cos(math.pi * epoch / self.epochs)) / 2
            yield epoch

    def batches(self, count: int, generator: torch.Generator | None = None) -> Sequence[Tensor]:
        """One epoch's row numbers, in batches of equal size so that none is tiny."""
        order = torch.randperm(count, generator=generator)
        return order.tensor_split(math.ceil(count / self.batch_size))


PAPER_RECIPE = Recipe()


def train_experts(
    build: Callable[[], nn.Module],
    inputs: np.ndarray,
    labels: np.ndarray,
    seeds: Sequence[int],
    *,
    recipe: Recipe = PAPER_RECIPE,
    hardware: str = "cpu",
    at_once: int | None = None,
) -> list[nn.Module]:
    """Train one `build()` for each seed; they come back on the CPU, in evaluation mode.

    `build` makes a network from float32 `inputs` to logits. Its seed alone decides an expert's
    first weights and batch order, however many are trained `at_once` (by default ten on a GPU).
    """
    at_once = at_once or EXPERTS_AT_ONCE[hardware]
    data = torch.as_tensor(inputs, device=hardware), torch.as_tensor(labels, device=hardware).long()
    experts = []
    with progress.task("Training experts", len(seeds) * recipe.epochs) as advance:
        for first in range(0, len(seeds), at_once):
            experts += _train_group(build, *data, seeds[first : first + at_once], recipe, advance)
    return experts


@torch.no_grad()
def settle_batch_norm(network: nn.Module, inputs: Tensor, recipe: Recipe) -> None:
    """Measure the normalisation statistics anew, since after a short training they lag behind."""
    batches = recipe.batches(len(inputs), torch.Generator().manual_seed(0))[:_SETTLING_BATCHES]
    torch.optim.swa_utils.update_bn((inputs[rows] for rows in batches), network)


def _train_group(
    build: Callable[[], nn.Module],
    inputs: Tensor,
    labels: Tensor,
    seeds: Sequence[int],
    recipe: Recipe,
    advance: progress.Advance,
) -> list[nn.Module]:
    experts = []
    for seed in seeds:
        with seeded(seed):
            experts.append(build().to(inputs.device).train())
    stack = _Stack(experts)
    optimiser = recipe.optimiser(stack.parameters.values())
    orders = [torch.Generator().manual_seed(seed) for seed in seeds]
    for _ in recipe.schedule(optimiser):
        for batches in zip(*(recipe.batches(len(inputs), order) for order in orders), strict=True):
            rows = torch.stack(batches).to(inputs.device)
            with mixed_precision(inputs.device.type):
                logits = stack(inputs[rows]).flatten(0, 1)
                # The sum of the experts' mean losses gives each the gradient it would have alone.
                loss = len(seeds) * functional.cross_entropy(logits, labels[rows].flatten())
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        advance(len(seeds))
    for number, expert in enumerate(experts):
        expert.load_state_dict(stack.state_of(number))
        settle_batch_norm(expert, inputs, recipe)
    return [expert.cpu().eval() for expert in experts]


class _Stack:
    """Networks of one shape that run as one batched graph, each on its own batch."""

    def __init__(self, networks: list[nn.Module]) -> None:
        self.parameters, self.buffers = torch.func.stack_module_state(networks)
        self._shape = copy.deepcopy(networks[0]).to("meta")

    def __call__(self, batches: Tensor) -> Tensor:
        if len(batches) == 1:
            return self._run(self.state_of(0), batches[0])[None]
        return torch.vmap(self._run)(self.parameters | self.buffers, batches)

    def state_of(self, number: int) -> dict[str, Tensor]:
        return {name: each[number] for name, each in (self.parameters | self.buffers).items()}

    def _run(self, state: dict[str, Tensor], batch: Tensor) -> Tensor:
        return torch.func.functional_call(self._shape, state, batch)

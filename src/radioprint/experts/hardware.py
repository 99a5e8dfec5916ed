"""Where training runs, at what precision, and how it is made repeatable."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from radioprint.errors import InputError
from radioprint.experts.training_set import check_hardware


def choose_hardware(choice: str = "auto") -> str:
    """Turn auto, cpu or cuda into "cpu" or "cuda"."""
    check_hardware(choice)
    found = choice != "cpu" and torch.cuda.is_available()
    if choice == "cuda" and not found:
        raise InputError("PyTorch finds no CUDA GPU here; pass --device cpu")
    return "cuda" if found else "cpu"


def mixed_precision(hardware: str) -> torch.autocast:
    """bfloat16 on a GPU that has it, else full precision.

    float16 would need a loss scaler, whose skipped steps would tie experts to one another.
    """
    enabled = hardware == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(hardware, torch.bfloat16, enabled=enabled)


@contextmanager
def one_thread() -> Iterator[None]:
    """For small networks, which gain nothing from more and crawl when the cores are shared."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch inside the block, and leave the caller's CPU generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield

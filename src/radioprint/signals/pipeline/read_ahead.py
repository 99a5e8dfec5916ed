"""Measuring on other threads while the caller reads the input and uses the results."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from radioprint.signals.bursts import Bursts
from radioprint.threads import one_blas_thread

_WORKERS = min(os.cpu_count() or 1, 4)


@dataclass(frozen=True)
class Step:
    """The measuring of some samples that are already in memory."""

    work: Callable[[], Bursts]
    samples: int
    in_turn: bool = False
    """Whether it must wait for the steps of this kind before it, as those of a search must."""
    finish: Callable[[Bursts], Bursts] = lambda bursts: bursts
    """Runs on the caller's thread, the only one that reads files."""


def run_ahead(steps: Iterator[Step]) -> Iterator[tuple[Bursts, int]]:
    """Keep a few steps running; yield the bursts and the samples of each, in order."""
    running: deque[tuple[Step, Future[Bursts]]] = deque()

    def oldest() -> tuple[Bursts, int]:
        step, future = running.popleft()
        return step.finish(future.result()), step.samples

    with one_blas_thread(), ThreadPoolExecutor(_WORKERS) as pool, ThreadPoolExecutor(1) as lane:
        for step in steps:
            running.append((step, (lane if step.in_turn else pool).submit(step.work)))
            if len(running) > _WORKERS:
                yield oldest()
        while running:
            yield oldest()

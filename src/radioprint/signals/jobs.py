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
class Job:
    """The measuring of some samples that are already in memory."""

    work: Callable[[], Bursts]
    samples: int
    in_turn: bool = False
    """Whether it must wait for the jobs of this kind before it, as the steps of a search must."""
    finish: Callable[[Bursts], Bursts] = lambda bursts: bursts
    """Runs on the caller's thread, the only one that reads files."""


def run_ahead(jobs: Iterator[Job]) -> Iterator[tuple[Bursts, int]]:
    """Keep a few jobs running; yield the bursts and the samples of each, in order."""
    running: deque[tuple[Job, Future[Bursts]]] = deque()

    def oldest() -> tuple[Bursts, int]:
        job, future = running.popleft()
        return job.finish(future.result()), job.samples

    with one_blas_thread(), ThreadPoolExecutor(_WORKERS) as pool, ThreadPoolExecutor(1) as lane:
        for job in jobs:
            running.append((job, (lane if job.in_turn else pool).submit(job.work)))
            if len(running) > _WORKERS:
                yield oldest()
        while running:
            yield oldest()

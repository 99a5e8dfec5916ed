"""Runs a study's jobs here or on Ray, keeping each result so that an interrupted study resumes."""

import logging
import os
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import orjson
import torch
from threadpoolctl import threadpool_limits

from radioprint import progress
from radioprint.evaluation import Section, write_page
from radioprint.experts.hardware import choose_hardware, one_thread
from radioprint.studies.job import Job, Keys, Result

logger = logging.getLogger(__name__)
_PLAIN_VALUES = "__json__"


class Runner:
    """Fills a study's folder: ``jobs/``, ``results.json`` and ``report.html``.

    Each job gets one thread, here and on Ray, so its result does not depend on where it ran.
    `workers` of them run at once; by default one a core, or one on a GPU.
    """

    def __init__(
        self, out: Path, *, ray: str | None = None, device: str = "auto", workers: int | None = None
    ) -> None:
        self.out = Path(out)
        self.hardware = device if ray and device == "cuda" else choose_hardware(device)
        """Either cpu or cuda; hand it to the jobs that train."""
        self._ray = ray
        self._workers = workers or (1 if self.hardware == "cuda" else torch.get_num_threads())

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        """The result of every job, in order, each with the "seconds" that it took."""
        folder, keys = self.out / "jobs", Keys()
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"{keys.of(job)}.npz" for job in jobs]
        results = {str(path): _kept(path) for path in paths}
        missing = {
            str(path): job for path, job in zip(paths, jobs, strict=True) if not results[str(path)]
        }
        if len(missing) < len(results):
            logger.info("resuming: %d of %d jobs are done", len(jobs) - len(missing), len(jobs))
        if missing:
            finished = self._on_ray(self._ray, missing) if self._ray else self._here(missing)
            for key, result in progress.track(finished, "Running jobs", len(missing)):
                _keep(Path(key), result)
                results[key] = _kept(Path(key))
        return [results[str(path)] for path in paths]

    def publish(self, results: Mapping[str, Any], title: str, sections: Sequence[Section]) -> None:
        """Write ``results.json`` and ``report.html``."""
        self.out.mkdir(parents=True, exist_ok=True)
        (self.out / "results.json").write_bytes(_json(results, orjson.OPT_INDENT_2) + b"\n")
        write_page(self.out / "report.html", title, sections)
        logger.info("wrote %s and %s", self.out / "results.json", self.out / "report.html")

    def _here(self, jobs: Mapping[str, Job]) -> Iterator[tuple[str, Result]]:
        pool = joblib.Parallel(
            min(self._workers, len(jobs)),
            return_as="generator_unordered",
            batch_size=1,
            mmap_mode="c",
        )
        attempt = joblib.delayed(_attempt)
        return pool(attempt(key, job.function, **job.arguments) for key, job in jobs.items())

    def _on_ray(self, address: str, jobs: Mapping[str, Job]) -> Iterator[tuple[str, Result]]:
        from radioprint.cluster import tasks

        with tasks.connected(address):
            distinct = {id(each): each for job in jobs.values() for each in job.arguments.values()}
            shared = {identity: tasks.share(value) for identity, value in distinct.items()}
            calls = (
                {"_key": key, "_function": job.function}
                | {name: shared[id(value)] for name, value in job.arguments.items()}
                for key, job in jobs.items()
            )
            yield from tasks.spread(_attempt, calls, gpu=self.hardware == "cuda")


def run_afresh(job: Job) -> Result:
    """Run a researcher's own method here and keep nothing, since no key can tell if it changed."""
    started = time.perf_counter()
    result = job.function(**job.arguments)
    return result | {"seconds": time.perf_counter() - started}


def _attempt(_key: str, _function: Callable[..., Result], **arguments: Any) -> tuple[str, Result]:
    started = time.perf_counter()
    with one_thread(), threadpool_limits(1), progress.displayed_by(progress.unseen):
        result = _function(**arguments)
    return _key, {"seconds": time.perf_counter() - started} | result


def _keep(path: Path, result: Result) -> None:
    """Write beside the target and rename, so that an interruption leaves no half result."""
    arrays: Result = {name: each for name, each in result.items() if isinstance(each, np.ndarray)}
    plain = {name: each for name, each in result.items() if name not in arrays}
    arrays[_PLAIN_VALUES] = np.frombuffer(_json(plain), np.uint8)
    partial = path.with_suffix(f".{os.getpid()}.part")
    with partial.open("wb") as file:
        np.savez_compressed(file, **arrays)
    partial.replace(path)


def _kept(path: Path) -> Result:
    """The result in a file; empty if that is missing or damaged, so that its job runs again."""
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        return orjson.loads(arrays.pop(_PLAIN_VALUES).tobytes()) | arrays
    except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
        return {}


def _json(value: Any, option: int = 0) -> bytes:
    return orjson.dumps(value, np.ndarray.tolist, option | orjson.OPT_SERIALIZE_NUMPY)

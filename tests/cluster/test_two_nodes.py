"""A real Ray cluster of two nodes, started here on loopback."""

import os
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from radioprint import Gallery
from radioprint.errors import InputError
from radioprint.identification import Verdicts
from radioprint.signals.pipeline import parcels
from radioprint.simulate import Fleet
from radioprint.simulate.wifi import WiFiTransmitter
from radioprint.studies.job import Job
from radioprint.studies.open_set.settings import Settings
from radioprint.studies.open_set.study import run_open_set
from radioprint.studies.runner import Runner

ray = pytest.importorskip("ray")
tasks = pytest.importorskip("radioprint.cluster.tasks")
identify = pytest.importorskip("radioprint.cluster.identify")
pytestmark = pytest.mark.xdist_group("ray")


@pytest.fixture(scope="module")
def address():
    from ray.cluster_utils import Cluster

    with tasks.kept_to_this_machine():
        cluster = Cluster()
        try:
            for _ in range(2):
                cluster.add_node(num_cpus=1, include_dashboard=False)
            assert cluster.address.startswith("127.0.0.1:")
            with tasks.connected(cluster.address):
                yield cluster.address
        finally:
            cluster.shutdown()


class OnlyHere:
    """Samples that, like a file on the caller's own disk, cannot travel."""

    def __init__(self, samples):
        self._samples, self.shape = samples, samples.shape

    def __getitem__(self, rows):
        return self._samples[rows]

    def __reduce__(self):
        raise AssertionError("a worker was handed a file instead of its samples")


def test_both_nodes_work_and_a_killed_worker_is_survived(address, tmp_path):
    def meet(number, folder):
        """Job 0 kills its first worker; each then waits until the other runs too."""
        if number == 0 and not (killed := Path(folder, "killed")).exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        Path(folder, str(number)).touch()
        deadline = time.monotonic() + 120
        while not Path(folder, str(1 - number)).exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        return {"number": number, "node": ray.get_runtime_context().get_node_id()}

    jobs = [Job("meet", meet, {"number": number, "folder": str(tmp_path)}) for number in (0, 1)]
    first, second = Runner(tmp_path, ray=address, device="cpu").run(jobs)
    assert (tmp_path / "killed").exists()
    assert (first["number"], second["number"]) == (0, 1)
    assert first["node"] != second["node"]


def test_a_study_gives_the_same_results_as_without_ray(address, tmp_path):
    methods = ["AMPF", "MC Dropout", "Decision entropy"]
    settings = Settings(methods, devices=5, bursts=40, epochs=2, experts=3, quick=True)
    here, there = (
        run_open_set(Runner(tmp_path / name, ray=where, device="cpu", workers=1), settings)
        for name, where in (("here", None), ("there", address))
    )
    for row in [*here["rows"], *there["rows"], *here["ouss_subset"], *there["ouss_subset"]]:
        del row["time_s"]
    assert here == there


def test_identify_gives_the_same_verdicts_in_input_order(address, tmp_path, monkeypatch):
    fleet, gallery = Fleet(WiFiTransmitter()), Gallery.open(tmp_path / "fleet.gallery")
    gallery.enroll(fleet.captures(range(3), [0, 1], 20), signal="wifi", experts=2)
    air = replace(fleet.air(range(4), 2, 10), annotations=())
    later = [*fleet.captures(range(4), [2], 10), air, fleet.bursts(0, 3, 9)]
    later = [replace(each, samples=OnlyHere(each.samples)) for each in later]
    monkeypatch.setattr(parcels, "_ENOUGH_SAMPLES", 1000)
    monkeypatch.setattr(parcels, "_MOST_SAMPLES", 20_000)
    for options in ({}, {"pool": 4, "reference": fleet.name(0)}):
        there = Verdicts.join(
            list(identify.identify_on_cluster(gallery, later, address, **options))
        )
        here = gallery.identify(later, **options)
        for column in ("file", "start", "bursts", "device", "nearest", "agreement"):
            np.testing.assert_array_equal(getattr(there, column), getattr(here, column))
        np.testing.assert_allclose(there.score, here.score, rtol=1e-3, atol=1e-3)


def test_a_workers_input_error_arrives_as_itself(address):
    def refuse():
        raise InputError("x.cu8: empty")

    with pytest.raises(InputError, match=r"^x\.cu8: empty$"):
        list(tasks.spread(refuse, [{}]))
    with pytest.raises(InputError, match="no GPU"):
        list(tasks.spread(refuse, [{}], gpu=True))

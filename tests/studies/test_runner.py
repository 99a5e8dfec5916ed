import json

import numpy as np
import pytest

from radioprint.experts.recipe import Recipe
from radioprint.studies.job import Job, Keys
from radioprint.studies.open_set.jobs import Problem, run_experts
from radioprint.studies.open_set.method import Setup
from radioprint.studies.runner import Runner

calls = []


def scaled(data, factor):
    calls.append(factor)
    if factor in scaled.failing:
        raise KeyboardInterrupt
    return {"scaled": data * factor, "notes": {"factor": factor}}


@pytest.fixture
def run(tmp_path):
    calls.clear()
    scaled.failing = ()

    def run(*factors):
        jobs = [Job("scale", scaled, {"data": np.arange(3), "factor": each}) for each in factors]
        return Runner(tmp_path, workers=1).run(jobs)

    return run


def test_an_interrupted_study_resumes(run):
    scaled.failing = (3,)
    with pytest.raises(KeyboardInterrupt):
        run(2, 3, 4)
    scaled.failing = ()
    results = run(2, 3, 4)
    assert calls == [2, 3, 3, 4]
    assert [each["scaled"].tolist() for each in results] == [[0, 2, 4], [0, 3, 6], [0, 4, 8]]
    assert results[0]["notes"] == {"factor": 2}


def test_a_damaged_result_is_made_again(run, tmp_path):
    run(2)
    (kept,) = (tmp_path / "jobs").iterdir()
    kept.write_bytes(kept.read_bytes()[:50])
    assert run(2)[0]["scaled"].tolist() == [0, 2, 4]


def test_a_result_that_holds_a_pickle_is_made_again(run, tmp_path):
    run(2)
    (kept,) = (tmp_path / "jobs").iterdir()
    np.savez(kept, scaled=np.array([{}], dtype=object))
    assert run(2)[0]["scaled"].tolist() == [0, 2, 4]


def test_keys_follow_settings_and_data():
    def key(data, recipe):
        return Keys().of(Job("scale", scaled, {"data": data, "factor": recipe}))

    first = key(np.zeros(4), Recipe())
    assert key(np.zeros(4), Recipe()) == first
    assert key(np.zeros(4), Recipe(epochs=3)) != first
    assert key(np.array([0, 0, 0, 1e-9]), Recipe()) != first
    assert key(np.zeros((2, 2)), Recipe()) != first


def test_results_are_plain_json(tmp_path):
    Runner(tmp_path).publish({"rows": [{"ccr": np.float32(0.5), "at": np.eye(2)[:, 0]}]}, "A", [])
    assert json.loads((tmp_path / "results.json").read_text()) == {
        "rows": [{"ccr": 0.5, "at": [1, 0]}]
    }


def test_worker_processes_give_the_results_of_one(tmp_path):
    inputs = np.random.default_rng(0).standard_normal((600, 2, 256), np.float32)
    shared = {
        "setup": Setup(2, (2, 256), "compact", Recipe(epochs=1)),
        "problem": Problem(inputs, np.arange(600) % 2, inputs[:9]),
        "hardware": "cpu",
    }
    jobs = [Job("expert", run_experts, {"seeds": [seed]} | shared) for seed in (0, 1)]
    one, two = (Runner(tmp_path / str(count), workers=count).run(jobs) for count in (1, 2))
    for first, second in zip(one, two, strict=True):
        np.testing.assert_array_equal(first["logits"], second["logits"])

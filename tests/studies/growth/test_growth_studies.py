import gzip
import json

import numpy as np
import pytest
from scipy.io import savemat

from radioprint.errors import InputError
from radioprint.signals import Tuning
from radioprint.simulate import Fleet
from radioprint.simulate.adsb import AdsbTransmitter
from radioprint.studies.conflict.digits import read_digits
from radioprint.studies.incremental.data_set import load
from radioprint.studies.incremental.findings import method_row
from radioprint.studies.incremental.methods import METHODS
from radioprint.studies.incremental.settings import Settings
from radioprint.studies.incremental.swapping import partners, with_swapped

TINY = ("--epochs", 3, "--batch-size", 16, "--workers", 1)


def results_of(cli, out, *arguments):
    run = cli("study", *arguments, "--out", out, *TINY)
    assert run.code == 0, run.err
    return json.loads((out / "results.json").read_text())


@pytest.fixture
def liu_file(tmp_path):
    """Five aircraft at 10 MS/s, of which the last is rare."""
    fleet, counts = Fleet(AdsbTransmitter(sample_rate_hz=10e6)), (30, 30, 30, 30, 18)
    iq = np.vstack([fleet.bursts(n, 0, count).samples[:] for n, count in enumerate(counts)])
    addresses = np.repeat([float(fleet.address(n)) for n in range(5)], counts)[:, None]
    path = tmp_path / "adsb_bladerf2_10M_qt0.mat"
    variables = {"rawIMatrix": iq.real.ravel(), "rawQMatrix": iq.imag.ravel(), "icaoLst": addresses}
    savemat(path, variables | {"msgIdLst": np.arange(len(iq))})
    return path


def test_figures_on_a_case_worked_by_hand():
    stages = [range(3), range(3, 5)]
    labels, swapped_labels = np.array([0, 0, 0, 0, 1, 2, 3, 4]), np.array([0, 1, 3])
    named = np.array([[0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0], [0, 3, 3, 3, 1, 0, 3, 4, 1, 2, 3]])
    result = {"named": named, "conflict": [0, 0], "stage_seconds": [1, 2], "stored_bytes": [3, 4]}

    row = method_row(result, stages, labels, swapped_labels, partners(stages))

    assert row["stages"][0]["old"] is row["stages"][0]["forgetting"] is None
    expected = {
        "first": 2 / 3,
        "new": 1,
        "old": 1.25 / 3,
        "overall": 3.25 / 5,
        "mean_of_new_and_old": (1 + 1.25 / 3) / 2,
        "forgetting": 0.75 / 3,
        "forgetting_per_stage": 0.25 / 2,
        "swapped": 1 / 3,
        "named_by_address": 2 / 3,
    }
    assert {key: row[key] for key in expected} == pytest.approx(expected)


def test_the_test_days_come_later_and_the_swap_changes_the_address_alone():
    data = with_swapped(load([], Settings(devices=4, stages=2, bursts=20), {}))

    assert data.train.corpus.time.max() < data.test.corpus.time.min()
    for label, partner in enumerate(partners(data.stages)):
        own, swapped = (part.corpus[part.labels == label] for part in (data.test, data.swapped))
        np.testing.assert_allclose(own.cut[0][:120], swapped.cut[0][:120], atol=1e-3)
        claimed = data.test.front_end.measure(np.stack(swapped.cut), Tuning(8e6)).claimed
        assert set(claimed) == set(data.test.corpus.device[data.test.labels == partner])


def test_every_method_runs_and_a_second_run_resumes(cli, tmp_path):
    arguments = ("incremental", "--devices", 6, "--stages", 2, "--bursts", 40)

    results = results_of(cli, tmp_path, *arguments, "--increment-epochs", 3)

    rows = {row["method"]: row for row in results["rows"]}
    assert list(rows) == list(METHODS)
    assert not any("published" in row for row in rows.values())
    assert rows["csil"]["first"] == rows["lwf"]["first"] == rows["retrain"]["first"]
    assert rows["csil"]["stored_bytes"] > 1.9 * rows["finetune"]["stored_bytes"]
    assert rows["radioprint"]["overall"] > 0.95
    assert rows["radioprint"]["swapped"] > 0.95
    assert "Cosines between" in (tmp_path / "report.html").read_text()
    assert results_of(cli, tmp_path, *arguments, "--increment-epochs", 3) == results


@pytest.mark.parametrize("mask", ["authors", "full"])
def test_published_figures_stand_only_beside_the_authors_mask(cli, tmp_path, liu_file, mask):
    options = ("--preset", "liu", "--devices", 4, "--mask", mask, "--methods", "csil")

    results = results_of(cli, tmp_path, "incremental", liu_file, *options)

    assert results["settings"]["split"] == "random"
    assert results["data_set"]["train_bursts"] == 72
    assert results["data_set"]["swapped_bursts"] >= 44
    assert ("published" in results["rows"][0]) == (mask == "authors")


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (("incremental", "--methods", "icarl"), "choose from"),
        (("incremental", "--preset", "liu"), "DATA"),
        (("incremental", "--bursts", 3), "20 or more"),
        (("conflict", "--mnist", __file__), "not MNIST"),
    ],
)
def test_bad_options_are_refused(cli, tmp_path, arguments, hint):
    run = cli("study", *arguments, "--out", tmp_path)

    assert run.code == 2
    assert hint in run.err


def test_the_zero_bias_head_approaches_the_least_conflict(cli, tmp_path):
    results = results_of(cli, tmp_path, "conflict", "--quick", "--bursts", 20)

    heads = results["digits"]["heads"]
    assert -5 <= heads["zero-bias"]["conflict"][-1] < -4.8
    assert heads["zero-bias"]["conflict"][-1] < heads["regular"]["conflict"][-1]
    assert min(curve["accuracy"][-1] for curve in heads.values()) > 0.9
    assert results["data_set"]["devices_per_stage"] == [18, 16]
    assert [row["method"] for row in results["rows"]] == ["regular", "zero-bias", "at once"]


def test_mnist_is_read_from_idx_files_or_an_archive(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(6, 28, 28), dtype=np.uint8)
    labels = np.arange(6, dtype=np.uint8)
    for name, array in {"images-idx3": images, "labels-idx1": labels}.items():
        head = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        (tmp_path / f"train-{name}-ubyte").write_bytes(head + array.tobytes())
        (tmp_path / f"t10k-{name}-ubyte.gz").write_bytes(gzip.compress(head + array.tobytes()))
    np.savez(tmp_path / "mnist.npz", x_train=images, y_train=labels, x_test=images, y_test=labels)

    for digits in (read_digits(tmp_path), read_digits(tmp_path / "mnist.npz")):
        np.testing.assert_array_equal([digits.train, digits.test], [images, images])
        np.testing.assert_array_equal(digits.test_labels, labels)

    (tmp_path / "train-images-idx3-ubyte").write_bytes(b"\0\0\x08\x03cut short")
    with pytest.raises(InputError, match="not MNIST"):
        read_digits(tmp_path)

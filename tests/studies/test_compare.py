import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from radioprint.errors import InputError
from radioprint.simulate import Fleet
from radioprint.studies import compare

MANUAL = Path(__file__).parents[2] / "docs" / "papers"
WIFI = {"signal": "wifi", "rate": "20M", "workers": 1}


def example(page):
    (code,) = re.findall("(?s)```python\n(.*?)```", (MANUAL / page).read_text())
    exec(code, names := {})
    return {row["method"]: row for row in names["rows"]}


@pytest.fixture(scope="module")
def arrays():
    """Five radios on three days, in no order; the second receiver hears the last day."""
    captures = Fleet.of("wifi").captures(range(5), range(3), 12)
    iq, order = (
        np.vstack([each.samples for each in captures]),
        np.random.default_rng(0).permutation(180),
    )
    labels, days = np.arange(180) // 36, np.arange(180) // 12 % 3
    return {
        "iq": iq[order],
        "labels": labels[order],
        "days": days[order],
        "receivers": days[order] // 2,
    }


def given(arrays):
    return {name: arrays[name] for name in ("labels", "days", "receivers")} | WIFI


def test_the_manuals_open_set_example_runs():
    rows = example("open-set.md")
    assert list(rows) == ["Carrier offset", "LDA", "radioprint", "nearest_neighbour"]
    assert rows["nearest_neighbour"].keys() == rows["LDA"].keys()
    assert rows["nearest_neighbour"]["oscr"] > 0.5


def test_the_manuals_incremental_example_runs():
    rows = example("incremental.md")
    assert rows["nearest_mean"]["overall"] == rows["carrier-offset"]["overall"] > 0.5


@pytest.mark.parametrize("split", ["capture", "day", "receiver"])
def test_an_own_method_gets_the_split_of_the_built_in_ones_and_no_answers(arrays, split):
    def offset(train, test, seed):
        assert test.labels is None
        assert (set(train.days), set(test.days), set(test.receivers)) == ({"0", "1"}, {"2"}, {"1"})
        means = [train.features[train.labels == label, 0].mean() for label in range(4)]
        distances = np.abs(test.features[:, :1] - means)
        test.features[:] = 0  # must not reach the next method
        return distances.argmin(axis=1), -distances.min(axis=1)

    theirs, mine = compare(arrays["iq"], [offset, "carrier offset"], split=split, **given(arrays))
    for metric in ("ccr", "auroc", "oscr", "eer"):
        assert mine[metric] == pytest.approx(theirs[metric])


@pytest.mark.parametrize("suffix", [".npz", ".mat", ".h5"])
@pytest.mark.parametrize("study", ["open-set", "incremental"])
def test_a_labelled_file_gives_the_rows_of_its_arrays(arrays, tmp_path, study, suffix):
    path = tmp_path / f"radios{suffix}"
    if suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.update(arrays)
    else:
        np.savez(path, **arrays) if suffix == ".npz" else savemat(path, arrays)
    methods, figure = ["lda", "radioprint"], "ccr" if study == "open-set" else "overall"

    from_file = compare(path, methods, study=study, **WIFI)
    in_memory = compare(arrays["iq"], methods, study=study, **given(arrays))

    assert [row[figure] for row in from_file] == [row[figure] for row in in_memory]
    assert min(row[figure] for row in from_file) > 0.8


def test_an_own_method_is_never_taken_from_an_earlier_run(arrays, tmp_path):
    def run(sign):
        def mine(train, test, seed):
            return np.zeros(len(test), int), sign * test.features[:, 0]

        return compare(arrays["iq"], mine, out=tmp_path, **given(arrays))[0]["auroc"]

    assert run(1) == pytest.approx(1 - run(-1)) != 0.5


def test_a_network_defined_outside_trains_as_a_built_in_one_does(arrays):
    from radioprint.studies.open_set.methods.doc import Doc

    class Mine(Doc):
        name = "Mine"

    doc, mine = compare(arrays["iq"], ["DOC", Mine], quick=True, epochs=2, seeds=2, **given(arrays))
    assert (mine["auroc"], mine["auroc_std"]) == pytest.approx((doc["auroc"], doc["auroc_std"]))


def test_incremental_seeds_give_a_spread():
    small = {"signal": "wifi", "devices": 8, "bursts": 20, "stages": 2, "workers": 1}
    single = [
        compare(None, "carrier-offset", study="incremental", seed=n, **small)[0] for n in (0, 1)
    ]
    (both,) = compare(None, "carrier-offset", study="incremental", seeds=2, **small)
    overall = [row["overall"] for row in single]
    assert both["overall"] == both["stages"][-1]["overall"] == pytest.approx(np.mean(overall))
    assert both["overall_std"] == pytest.approx(np.std(overall, ddof=1))


@pytest.mark.parametrize(
    ("methods", "options", "advice"),
    [
        ([lambda *_: np.zeros(3)], {}, "two arrays"),
        ([lambda *_: ([0], [0.5])], {}, "60 numbers"),
        ([lambda *_: None], {"study": "incremental"}, "once after each stage"),
        ([lambda: 0, lambda: 1], {}, "two methods are called"),
        ([3], {}, "no method"),
        (["lda"], {"signal": "raw"}, "measures nothing"),
        (["lda"], {"study": "closed"}, "open-set or incremental"),
        (["lda"], {"epoch": 3}, "epoch"),
        (["lda"], {"labels": None}, "which device"),
    ],
)
def test_mistakes_are_named(arrays, methods, options, advice):
    with pytest.raises(InputError, match=advice):
        compare(arrays["iq"], methods, **given(arrays) | options)

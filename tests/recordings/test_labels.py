"""Labelled arrays, in the forms in which researchers hold them."""

import h5py
import numpy as np
import pytest
from recordings.writers import hdf5, mat5, mat73, noise, npy, npz, refusal, saved

from radioprint import InputError
from radioprint.recordings import Annotation, Recording, read
from radioprint.signals import Bursts, Reading
from radioprint.signals.raw import Raw

X = noise(6, 256)
Y = np.array([2, 0, 1, 0, 2, 1])
NAMES = np.array(["gate", "pump", "Tür"])[Y]
DAYS = np.array([1, 1, 1, 2, 2, 2])


def origin_of(source, **options):
    reading = Reading.of(**options)
    bursts = Bursts.join(list(reading.bursts(reading.recordings(source), Raw(1e6, None))))
    assert np.array_equal(np.sign(bursts.residual[:, 0]), np.sign(X.real)), "rows keep their order"
    return bursts.origin


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (X, {"labels": Y}),
        (X, {"labels": Y.astype(float)[:, None]}),
        (list(X), {"labels": Y.tolist()}),
        ([X[:4], X[4:]], {"labels": Y}),
        ((X, Y), {}),
        ([X.astype(complex), list(Y)], {}),
        ((list(X), Y), {}),
        ((X, np.eye(3)[Y]), {}),
        ((np.stack([X.real, X.imag], axis=1), Y), {}),
        (list(zip(X, Y, strict=True)), {}),
        (list(zip(X, map(str, Y), strict=True)), {}),
        ([(X[:2], Y[:2]), (X[2:], Y[2:])], {}),
        ({"iq": X, "labels": Y}, {}),
        (Recording(X.astype(complex)), {"labels": Y}),
    ],
)
def test_each_form_gives_each_row_its_label(source, options):
    assert origin_of(source, **options).label.tolist() == list("201021")


def test_a_dict_names_its_arrays_and_an_inner_one_their_days():
    assert origin_of({"a": X[:2], "b": list(X[2:])}).label.tolist() == list("aabbbb")
    assert origin_of([X[:2], X[2:]], labels=["a", "b"]).label.tolist() == list("aabbbb")
    origin = origin_of({"a": {"mon": X[:2], "tue": X[2:]}})
    assert [each.day for each in origin.recording] == ["mon"] * 2 + ["tue"] * 4
    assert set(origin.label) == {"a"}


def test_each_day_and_receiver_is_a_capture():
    origin = origin_of((X, NAMES, DAYS), receivers=list("ababab"))
    assert [each.day for each in origin.recording] == list("111222")
    assert origin.receiver.tolist() == list("ababab")
    assert len(set(origin.capture)) == 4
    assert len(set(origin_of([Recording(X[:3], day=1), Recording(X[3:], day=2)]).capture)) == 2


def test_two_recordings_are_not_taken_for_a_pair():
    whole_numbers = (100 * np.stack([X[0].real, X[0].imag], axis=1)).astype(np.int16)
    for recording in (X, X[0], X.real[0], whole_numbers):
        assert [each.label for each in read((recording, recording))] == [None, None]


def matlab_text(path):
    with h5py.File(mat73(path, {"iq": X, "day": DAYS}), "a") as root:
        units = [[ord(letter) for letter in name.ljust(4)] for name in NAMES]
        root["labels"] = np.array(units, np.uint16).T
        root["labels"].attrs["MATLAB_class"] = b"char"
    return path


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("x.npz", lambda path: npz(path, {"x": X, "y": NAMES, "days": DAYS})),
        ("x.mat", lambda path: mat5(path, {"iq": X, "labels": NAMES, "day": DAYS * 1.0})),
        ("x.mat", lambda path: mat5(path, {"X": X, "txId": NAMES.astype(object), "day": DAYS})),
        ("x.mat", matlab_text),
        ("x.h5", lambda path: hdf5(path, {"a/iq": X, "a/device": NAMES.tolist(), "date": DAYS})),
    ],
)
def test_a_file_holds_its_labels_and_days(tmp_path, name, write):
    origin = origin_of(write(tmp_path / name))
    assert origin.label.tolist() == NAMES.tolist()
    assert [each.day for each in origin.recording] == list("111222")


def test_the_labels_are_those_of_the_chosen_array(tmp_path):
    path = npz(tmp_path / "x.npz", {"X_test": X, "y_test": Y, "X_train": X, "y_train": DAYS})
    assert origin_of(path, key="X_test").label.tolist() == list("201021")
    assert origin_of(np.load(path), key="X_train").label.tolist() == list("111222")
    paths = [str(npy(tmp_path / f"{part}.npy", X[3 * part : 3 * part + 3])) for part in (0, 1)]
    assert origin_of({"tx1": paths[:1], "tx2": paths[1:]}).label.tolist() == 3 * ["tx1"] + 3 * [
        "tx2"
    ]
    assert origin_of((paths, Y)).label.tolist() == list("201021")
    assert origin_of(npy(tmp_path / "x.npy", X), labels=Y).label.tolist() == list("201021")


def test_labels_that_do_not_fit_are_named(tmp_path, caplog):
    assert "5 labels for 6 rows" in refusal((X, Y[:5]))
    assert "one name or number a row" in refusal(X, days=np.ones((6, 3)))
    read(npz(tmp_path / "x.npz", {"iq": X, "labels": Y[:5], "day": DAYS.astype(object)}))
    assert "labels (5,) is not one name for each of 6 rows" in caplog.text
    assert "day is pickled" in caplog.text


def test_spellings_of_one_name_are_one_device(tmp_path):
    spellings = ["caf\u00e9", "cafe\u0301", " caf\u00e9 "]
    for name in spellings:
        saved(tmp_path / name / "x.cf32", X[0])
    assert {each.folder_label for each in read(tmp_path)} == {"caf\u00e9"}
    assert {Annotation(0, 9, name).label for name in spellings} == {"caf\u00e9"}
    assert set(origin_of(X, labels=spellings * 2).label) == {"caf\u00e9"}


@pytest.mark.parametrize(
    ("source", "options"),
    [
        *((each, {}) for each in (None, 3, b"x", [], {}, [1j, 2j], [[[[[[X]]]]]], Recording("x"))),
        *((X, {name: [1]}) for name in ("rate", "frequency", "dtype", "signal", "claims")),
        (X, {"swap_iq": "no"}),
        (X, {"labels": [{}] * 6}),
        (X, {"signal": "lora", "rate": "1M", "sf": "7"}),
        (X, {"signal": "raw", "colour": 1}),
    ],
)
def test_wrong_types_are_input_errors(source, options):
    with pytest.raises(InputError):
        reading = Reading.of(**options)
        reading.new_front_end(reading.recordings(source), lasting=False)

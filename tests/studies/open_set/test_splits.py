from dataclasses import replace

import numpy as np
import pytest

from radioprint.errors import InputError
from radioprint.recordings import Recording
from radioprint.signals import choose_front_end
from radioprint.simulate import Fleet
from radioprint.simulate.wifi import WiFiTransmitter
from radioprint.studies.corpus import gather
from radioprint.studies.open_set.data_sets import DataSet
from radioprint.studies.open_set.methods import choose_methods
from radioprint.studies.open_set.presets import PRESETS
from radioprint.studies.open_set.settings import Settings
from radioprint.studies.open_set.splits import UNKNOWN, split


def data_set(devices=10, days=("2", "10"), receivers=("a", "b"), preset=None):
    rows = np.random.default_rng(0).normal(size=(10, 512)).astype(np.float32).view(np.complex64)
    recordings = [
        Recording(
            rows, f"{device}-{day}-{receiver}", label=f"d{device}", day=day, receiver=receiver
        )
        for device in range(devices)
        for day in reversed(days)
        for receiver in receivers
    ]
    front_end = choose_front_end("raw", recordings)
    return DataSet("set", gather({"set": recordings}, front_end, None), front_end, {}, preset)


def captures(data, rows):
    return set(data.corpus.day[rows] + "-" + data.corpus.receiver[rows])


@pytest.mark.parametrize(
    ("kind", "tested"),
    [(None, {"10-b"}), ("day", {"10-a", "10-b"}), ("receiver", {"2-b", "10-b"})],
)
def test_the_last_captures_and_devices_never_reach_training(kind, tested):
    data = data_set()
    parts = split(data, Settings(split=kind), seed=0)
    assert parts.unknown == ["d8", "d9"]
    assert captures(data, parts.test) == tested
    assert not captures(data, parts.train) & tested
    assert set(data.corpus.device[parts.train]) == set(parts.known)
    assert set(data.corpus.device[parts.test][parts.test_labels == UNKNOWN]) == {"d8", "d9"}


def test_a_preset_splits_at_random_and_tests_every_unknown_burst():
    data = data_set(devices=30, preset=PRESETS["wisig-singleday"])
    parts, other = split(data, Settings(), seed=0), split(data, Settings(), seed=1)
    assert (len(parts.known), len(parts.unknown)) == (20, 8)
    assert (len(parts.train), len(parts.test)) == (20 * 32, 20 * 8 + 8 * 40)
    assert not set(parts.train) & set(parts.test)
    assert set(parts.train) != set(other.train)


def test_a_lone_capture_is_split_in_time_with_a_warning(caplog):
    parts = split(data_set(days=("1",), receivers=("a",)), Settings(), seed=0)
    assert set(parts.test[parts.test_labels != UNKNOWN] % 10) == {8, 9}
    assert np.count_nonzero(parts.test_labels == UNKNOWN) == 20
    assert "one capture" in caplog.text


@pytest.mark.parametrize(
    ("options", "settings", "advice"),
    [({"devices": 2}, {}, "too few"), ({"days": ("1",)}, {"split": "day"}, "--split capture")],
)
def test_data_that_cannot_be_split_is_refused(options, settings, advice):
    with pytest.raises(InputError, match=advice):
        split(data_set(**options), Settings(**settings), seed=0)


def test_methods_get_the_first_256_samples_of_a_burst_found_by_searching():
    air = replace(Fleet(WiFiTransmitter()).air([0], day=0, count=3), annotations=())
    corpus = gather({"air": [air]}, choose_front_end("wifi", [air]), None)
    opening = corpus.iq[0, 0] + 1j * corpus.iq[0, 1]
    start = round((corpus.time[0] - air.start_time) * air.sample_rate_hz)
    nearby = np.lib.stride_tricks.sliding_window_view(air.samples[start - 8 : start + 264], 256)
    levelled = nearby / np.sqrt(np.mean(np.abs(nearby) ** 2, axis=1, keepdims=True))
    assert np.abs(levelled - opening).max(axis=1).min() < 1e-4


def test_every_preset_has_the_papers_row_for_every_method():
    methods = [name for name in choose_methods([]) if "consistency" not in name][4:-1]
    assert len(PRESETS) == 7
    assert all(preset.published("main", name) for preset in PRESETS.values() for name in methods)
    assert PRESETS["oracle"].published("main", "ARPL") == {"ccr": 0.9847, "auroc": 0.7604}
    assert PRESETS["wisig-manytx"].published("5_experts", "Decision entropy")["oscr"] == 0.872

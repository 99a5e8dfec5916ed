"""A gallery outlives changes to its signal's front end."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from signals.plug_in.radioprint_beacon import Beacon

from radioprint import Gallery, GalleryError
from radioprint.signals import CARRIER_OFFSET, Feature, registry

CARRIER, DROOP, STEP = (
    Feature(CARRIER_OFFSET, drift=5, spread=2000),
    Feature("droop_db", drift=0.02, spread=1),
    Feature("step_db", drift=0.02, spread=1),
)
# The first two share a carrier, and each has the other's droop as its step.
FLAWS = {"east": (500, 1, -1), "west": (500, -1, 1), "north": (-3000, 0, 0)}


def beacon_with(*features):
    @dataclass(frozen=True)
    class Version(Beacon):
        @property
        def features(self):
            return features

        def measure(self, cuts, tuning):
            bursts = super().measure(cuts, tuning)
            first, second, third = 20 * np.log10(abs(cuts).reshape(len(cuts), 3, -1).mean(2).T)
            known = {CARRIER_OFFSET: bursts.features[:, 0], "droop_db": second - first}
            known |= {"step_db": third - first, "level_step_db": third - first}
            columns = [known.get(each.name, first) for each in features]
            return replace(bursts, features=np.column_stack(columns))

    return Version


def beacons(seed):
    rng, heard = np.random.default_rng(seed), {}
    for name, (offset_hz, *levels_db) in FLAWS.items():
        envelope = np.repeat(10 ** (np.array([0, *levels_db]) / 20), 256)
        noise = rng.normal(size=(20, 768, 2)) @ [0.02, 0.02j]
        heard[name] = envelope * np.exp(2j * np.pi * offset_hz / 250e3 * np.arange(768)) + noise
    return heard


@pytest.fixture
def install(monkeypatch):
    def install(*features):
        version = beacon_with(*features)
        entry = SimpleNamespace(load=lambda: version)
        monkeypatch.setattr(registry, "_entry_points", lambda: {"beacon": entry})

    return install


@pytest.fixture
def path(install, tmp_path):
    install(CARRIER, DROOP, STEP)
    Gallery(tmp_path / "g").enroll(beacons(0), signal="beacon", rate="250k", lag=8)
    return tmp_path / "g"


def verdicts(path):
    return Gallery.open(path).identify(beacons(1))


def named(path):
    found = verdicts(path)
    return np.mean(found.device == found.label)


def test_reordered_features_change_no_score(path, install):
    before = verdicts(path)
    install(CARRIER, STEP, DROOP)
    np.testing.assert_array_equal(verdicts(path).score, before.score)
    assert named(path) >= 0.9


@pytest.mark.parametrize(
    "features",
    [
        (CARRIER, Feature("added_db", drift=0.02, spread=1), DROOP, STEP),
        (CARRIER, STEP),
        (CARRIER, replace(STEP, name="level_step_db", formerly="step_db")),
    ],
    ids=["added", "dropped", "renamed"],
)
def test_devices_are_named_by_the_features_that_remain(path, install, features):
    install(*features)
    assert named(path) >= 0.9
    Gallery.open(path).enroll({"east": beacons(2)["east"]})
    assert named(path) >= 0.9


def test_a_missing_plug_in_is_not_damage(path, monkeypatch):
    before = path.read_bytes()
    monkeypatch.setattr(registry, "_entry_points", dict)
    for use in (Gallery.open, lambda each: Gallery(each).remove("east")):
        with pytest.raises(GalleryError, match=r"sound.*'beacon': no plug-in"):
            use(path)
    assert path.read_bytes() == before

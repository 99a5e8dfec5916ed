import shutil

import numpy as np
import pytest

from radioprint import Gallery
from radioprint.errors import InputError
from radioprint.evaluation.outcome import outcome
from radioprint.experts import training
from radioprint.experts.conflict import similarities
from radioprint.simulate import Fleet
from radioprint.simulate.wifi import WiFiTransmitter

FLEET = Fleet(WiFiTransmitter(), seed=3)
STAGES = (range(6), range(6, 12), range(12, 18))


def captures(devices):
    return FLEET.captures(devices, days=(0, 1), count=25)


def later(gallery, devices):
    return outcome(gallery.identify(FLEET.captures(devices, [5], 15)), gallery.devices)


def fingerprints(gallery):
    return gallery.model.scorer.ballot.fingerprints[:, : len(gallery.devices)]


def copy_of(gallery, path):
    return Gallery.open(shutil.copy(gallery.path, path))


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A copy of the gallery after each stage."""
    folder = tmp_path_factory.mktemp("csil")
    gallery, copies = Gallery.open(folder / "growing"), []
    for number, stage in enumerate(STAGES):
        gallery.enroll(captures(stage), signal="wifi", growth="csil", score="agreement")
        copies.append(copy_of(gallery, folder / str(number)))
    return copies


@pytest.fixture
def gallery(history, tmp_path):
    return copy_of(history[-1], tmp_path / "gallery")


def test_each_stage_adds_channels_and_leaves_the_old_ones_bit_identical(history):
    before, after = (each.contents.ensemble.experts for each in history[1:])
    width = before.tensors["channels"].shape[2]

    assert after.tensors["channels"].shape[2] == width + 6
    assert after.trunks == before.trunks
    for name, tensor in before.tensors.items():
        np.testing.assert_array_equal(after.tensors[name][..., : tensor.shape[-1]], tensor)


def test_stages_are_orthogonal_and_conflict_is_near_its_least(gallery):
    stage = np.array([int(name[-3:]) // 6 for name in gallery.model.names])

    cosines = similarities(fingerprints(gallery))

    assert not cosines[:, stage[:, None] != stage].any()
    assert -9 <= gallery.list().degree_of_conflict < -7


def test_the_votes_name_every_stage_and_scatter_on_strangers(gallery):
    for stage in STAGES:
        assert later(gallery, stage)["accuracy"] > 0.835
    shares = later(gallery, range(30))
    assert shares["auroc"] > 0.7
    assert shares["rejected"] > 3 * (1 - shares["named"] - shares["misnamed"])


def test_a_further_capture_adds_no_channel_and_costs_nobody(gallery):
    shape, before = fingerprints(gallery).shape, later(gallery, range(18))

    gallery.enroll(FLEET.bursts(7, 2, 25))

    assert fingerprints(gallery).shape == shape
    assert later(gallery, range(18))["accuracy"] > before["accuracy"] - 0.03


def test_a_removed_device_gets_no_vote_and_can_come_back(gallery):
    gallery.remove(FLEET.name(7))

    assert fingerprints(gallery).shape[1] == 17
    assert FLEET.name(7) not in set(gallery.identify(FLEET.bursts(7, 5, 15)).nearest)
    assert later(gallery, range(18))["accuracy"] > 0.835

    gallery.enroll(captures([7]))
    assert later(gallery, [7])["accuracy"] > 0.835


def test_an_emptied_gallery_grows_again_from_one_device(gallery):
    gallery.remove(*gallery.devices)

    for device in range(3):
        gallery.enroll(captures([device]))

    assert later(gallery, range(3))["accuracy"] > 0.835


def test_growth_can_change_between_enrollments(history, tmp_path):
    gallery = copy_of(history[0], tmp_path / "gallery")

    gallery.enroll(captures(STAGES[1]), growth="statistics")
    gallery.enroll(captures(STAGES[2]), growth="csil")

    assert later(gallery, range(18))["accuracy"] > 0.835


def test_too_many_devices_are_refused_and_change_nothing(gallery, monkeypatch):
    monkeypatch.setattr(training, "MOST_GROWN", 18)

    with pytest.raises(InputError, match="--growth statistics"):
        gallery.enroll(captures([18]))

    assert len(Gallery.open(gallery.path).devices) == 18

"""What enters a gallery from untidy recordings, and under which name."""

import unicodedata
from dataclasses import replace

import numpy as np
import pytest

import radioprint
from radioprint import Gallery, InputError
from radioprint.recordings import write_sigmf


def mixed(*captures):
    """Their bursts in one unlabelled capture, shuffled."""
    rows = np.vstack([each.samples for each in captures])
    return replace(captures[0], samples=np.random.default_rng(0).permutation(rows), label=None)


def test_two_radios_under_one_name_are_refused_and_can_be_split(lora_gallery, lora_fleet, tmp_path):
    both = mixed(lora_fleet.bursts(6, 0, 14), lora_fleet.bursts(7, 0, 10))
    before = lora_gallery.path.read_bytes()
    with pytest.raises(InputError, match=r"'new' come from two radios.*discover"):
        lora_gallery.enroll(both, "new")
    assert lora_gallery.path.read_bytes() == before
    radioprint.discover(lora_gallery, both, tmp_path / "split")
    assert lora_gallery.enroll(tmp_path / "split").added == {"stranger-01": 14, "stranger-02": 10}


def test_two_radios_under_one_address_leave_only_that_device_out(lora_gallery, lora_fleet):
    clone = lora_fleet.bursts(7, 0, 12, posing_as=6)
    done = lora_gallery.enroll(
        mixed(lora_fleet.bursts(6, 0, 12), clone, lora_fleet.bursts(8, 0, 9))
    )
    assert list(done.added.values()) == [9]
    assert ["two radios" in reason for reason in done.left_out.values()] == [True]


def test_foreign_bursts_are_left_out_and_counted(lora_gallery, lora_fleet, lora_later):
    own = lora_fleet.bursts(6, 0, 27)
    dirty = mixed(own, lora_fleet.bursts(7, 0, 2), lora_fleet.bursts(0, 3, 1))
    done = lora_gallery.enroll(dirty, "new")
    assert (done.added, done.foreign) == ({"new": 27}, {"new": 3})
    assert lora_gallery.records()[-1].identities == [lora_gallery.identify(own)[0].claimed]
    assert np.mean(lora_gallery.identify(lora_later[6]).device == "new") >= 0.9
    assert not lora_gallery.identify(lora_later[7]).device.any()


def test_unlabelled_bursts_go_by_their_address_even_after_a_rename(lora_gallery, lora_fleet):
    (address,) = lora_gallery.enroll(lora_fleet.bursts(6, 0, 12).samples).added
    assert address == lora_gallery.identify(lora_fleet.bursts(6, 1, 1))[0].claimed
    lora_gallery.rename(address, "gate")
    assert lora_gallery.enroll(lora_fleet.bursts(6, 1, 12).samples).added == {"gate": 12}


@pytest.mark.parametrize(
    ("folders", "counts"),
    [(("roof", "yard"), (10, 10)), (("2026-01-01", "2026-01-02"), (32, 8))],
    ids=["side by side", "one radio prevails"],
)
def test_day_folders_of_the_air_are_visits(lora_gallery, lora_fleet, tmp_path, folders, counts):
    for day, folder in enumerate(folders):
        heard = mixed(lora_fleet.bursts(6, day, counts[0]), lora_fleet.bursts(7, day, counts[1]))
        write_sigmf(tmp_path / "air" / folder / "capture", heard)
    done = lora_gallery.enroll(tmp_path / "air")
    listed = [each for each in lora_gallery.list().devices if each["device"] in done.added]
    assert sorted(done.added.values()) == sorted(2 * count for count in counts)
    assert [(each["identities"], each["captures"]) for each in listed] == [
        (each["device"], 2) for each in listed
    ]


def test_day_folders_within_a_devices_folder_are_its_visits(lora_gallery, lora_fleet, tmp_path):
    for day, folder in enumerate(["monday", "tuesday"]):
        capture = replace(lora_fleet.bursts(6, day, 10), label=None)
        write_sigmf(tmp_path / "fleet" / "gate" / folder / "capture", capture)
    assert lora_gallery.enroll(tmp_path / "fleet").added == {"gate": 20}
    assert len(lora_gallery.records()[0].captures) == 2


def test_spellings_of_a_name_are_one_device(lora_gallery, lora_fleet):
    apart = unicodedata.normalize("NFD", "café")
    for day, name in enumerate([apart, "café", " café "]):
        assert lora_gallery.enroll(lora_fleet.bursts(6, day, 10), name).added == {"café": 10}
    with pytest.raises(InputError, match="already enrolled"):
        lora_gallery.rename("lora-000", apart + " ")
    assert lora_gallery.identify(lora_fleet.bursts(6, 3, 1), claim=apart)[0].spoofed is False
    lora_gallery.remove(apart)
    assert len(lora_gallery.devices) == 6


def test_a_retrain_that_would_erase_devices_names_them_and_is_refused(lora_gallery, lora_fleet):
    before = lora_gallery.path.read_bytes()
    # The last has too few bursts to come back.
    fewer = [*lora_fleet.captures(range(4), [0], 10), lora_fleet.bursts(5, 0, 3)]
    with pytest.raises(InputError, match=r"would erase 'lora-004', 'lora-005';.*--force"):
        lora_gallery.enroll(fewer, retrain=True)
    assert lora_gallery.path.read_bytes() == before


def test_a_retrain_keeps_the_seed_the_names_and_the_ids(lora_fleet, tmp_path):
    captures = [replace(each, label=None) for each in lora_fleet.captures(range(2), [0], 12)]
    gallery = Gallery.open(tmp_path / "g")
    gallery.enroll(captures, signal="lora", seed=7, experts=2)
    gallery.rename(gallery.devices[0], "gate")
    experts, ids = gallery.contents.ensemble.experts, {d.name: d.id for d in gallery.records()}
    gallery.enroll(captures, retrain=True)
    assert {each.name: each.id for each in gallery.records()} == ids
    assert gallery.contents.ensemble.experts.trunks == experts.trunks
    gallery.enroll(captures, retrain=True, seed=8)
    assert gallery.contents.ensemble.experts.trunks != experts.trunks

import shutil
import sqlite3
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from radioprint import Gallery, GalleryError, InputError
from radioprint.evaluation.outcome import outcome
from radioprint.gallery import admission

PREAMBLE = 14 * 256
"""So many samples of a packet hold no address."""


def rows(gallery, recordings):
    return Gallery.open(gallery.path).identify(recordings).rows()


def test_a_device_is_added_without_training_or_old_recordings(lora_gallery, lora_fleet, lora_later):
    experts = lora_gallery.contents.ensemble.experts
    done = lora_gallery.enroll(lora_fleet.bursts(6, 0, 24))
    assert done.added == {lora_fleet.name(6): 24}
    assert lora_gallery.contents.ensemble.experts.trunks == experts.trunks
    assert outcome(lora_gallery.identify(lora_later[6]), lora_gallery.devices)["named"] >= 0.9


def test_enrolling_then_removing_restores_every_score(lora_gallery, lora_fleet, lora_later):
    before = lora_gallery.identify(lora_later)
    lora_gallery.enroll(lora_fleet.bursts(6, 0, 24))
    assert not np.array_equal(lora_gallery.identify(lora_later).score, before.score)
    lora_gallery.remove(lora_fleet.name(6))
    after = lora_gallery.identify(lora_later)
    np.testing.assert_array_equal(after.score, before.score)
    np.testing.assert_array_equal(after.threshold, before.threshold)


def test_removing_a_capture_restores_every_score(lora_gallery, lora_fleet, lora_later):
    before, held = rows(lora_gallery, lora_later), lora_gallery.list().captures
    lora_gallery.enroll(lora_fleet.bursts(0, 5, 12))
    (new,) = [each for each in lora_gallery.list().captures if each not in held]
    lora_gallery.remove(new["device"], capture=new["capture"])
    assert rows(lora_gallery, lora_later) == before


def test_the_order_of_additions_does_not_matter(lora_gallery, lora_fleet, lora_later, tmp_path):
    other = Gallery.open(shutil.copy(lora_gallery.path, tmp_path / "other"))
    additions = [lora_fleet.bursts(device, day, 12) for device, day in ((6, 0), (7, 0), (6, 1))]
    lora_gallery.enroll(additions)
    for addition in reversed(additions):
        other.enroll(addition)
    np.testing.assert_allclose(
        other.identify(lora_later).score, lora_gallery.identify(lora_later).score, atol=1e-3
    )


def test_a_removed_device_leaves_nothing_in_the_file(lora_gallery, lora_fleet):
    lora_gallery.enroll(lora_fleet.bursts(6, 0, 24), "secret-name")
    (capture,) = lora_gallery.records()[-1].captures
    mean = capture.summaries[0].mean.vectors[0]
    traces = [b"secret-name", mean[:4].tobytes(), capture.digests[:1].tobytes()]
    assert all(trace in lora_gallery.path.read_bytes() for trace in traces)
    lora_gallery.remove("secret-name")
    assert not any(trace in lora_gallery.path.read_bytes() for trace in traces)


def test_an_emptied_gallery_says_so_and_can_be_refilled(lora_gallery, lora_fleet, lora_later):
    lora_gallery.remove(*lora_gallery.devices)
    assert lora_gallery.list().devices == []
    with pytest.raises(GalleryError, match="holds no devices"):
        lora_gallery.identify(lora_later)
    lora_gallery.enroll(lora_fleet.bursts(1, 0, 24))
    assert set(lora_gallery.identify(lora_later[1]).nearest) == {lora_fleet.name(1)}


def test_renaming_changes_only_the_name(lora_gallery, lora_later):
    before, ids = lora_gallery.identify(lora_later), {d.name: d.id for d in lora_gallery.records()}
    lora_gallery.rename("lora-003", "門/'=1")
    ids["門/'=1"] = ids.pop("lora-003")
    assert {each.name: each.id for each in lora_gallery.records()} == ids
    after = lora_gallery.identify(lora_later)
    np.testing.assert_array_equal(after.score, before.score)
    np.testing.assert_array_equal(after.device == "門/'=1", before.device == "lora-003")


@pytest.mark.parametrize(
    ("change", "written"),
    [
        (lambda g, fleet: g.enroll(fleet.bursts(6, 0, 10)), {"lora-006"}),
        (lambda g, fleet: g.enroll(fleet.bursts(1, 4, 10)), {"lora-001"}),
        (lambda g, fleet: g.rename("lora-001", "gate"), {"gate"}),
        (lambda g, fleet: g.remove("lora-001"), set()),
    ],
    ids=["device", "capture", "rename", "remove"],
)
def test_a_change_writes_only_what_changed(lora_gallery, lora_fleet, monkeypatch, change, written):
    connect, keys = sqlite3.connect, set()

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.create_function("written", 1, keys.add)
        for table, verb in product(("parts", "devices"), ("INSERT", "UPDATE")):
            connection.execute(
                f"CREATE TEMP TRIGGER {table}_{verb} AFTER {verb} ON {table} "
                "BEGIN SELECT written(new.key); END"
            )
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    change(lora_gallery, lora_fleet)
    assert keys == {"settings", "model", *written}


def test_the_same_bursts_are_not_counted_twice(lora_gallery, lora_fleet):
    capture = lora_fleet.bursts(6, 0, 24)
    lora_gallery.enroll([replace(capture, samples=capture.samples[:16])] * 2)
    unchanged = lora_gallery.path.read_bytes()
    again = lora_gallery.enroll(replace(capture, samples=capture.samples[:16], file="copy"))
    assert (again.added, again.repeated) == ({}, 16)
    assert lora_gallery.path.read_bytes() == unchanged
    assert lora_gallery.enroll(capture).added == {capture.label: 8}


def test_a_typo_cannot_spoil_a_device(lora_gallery, lora_later):
    with pytest.raises(
        InputError, match="contradicts the enrolled 'lora-001' and looks like 'lora-002'"
    ):
        lora_gallery.enroll(lora_later[2], "lora-001")
    assert lora_gallery.enroll(lora_later[2], "lora-001", force=True).added == {"lora-001": 20}


def test_genuine_further_captures_are_accepted(lora_gallery, lora_fleet):
    done = lora_gallery.enroll(lora_fleet.captures(range(6), range(3, 13), 8))
    assert Counter(done.added) + Counter(done.foreign) == dict.fromkeys(lora_gallery.devices, 80)
    assert sum(done.foreign.values()) <= 1  # of 480: eight bursts say little of their own scatter


def test_twins_are_reported(lora_gallery, lora_fleet):
    assert lora_gallery.enroll(lora_fleet.bursts(6, 0, 24)).confusable == []
    (pair,) = lora_gallery.enroll(lora_fleet.bursts(2, 7, 24), "twin").confusable
    assert (pair.device, pair.nearest) == ("twin", "lora-002")


def test_a_device_with_too_few_bursts_is_listed_and_left_out(lora_gallery, lora_fleet):
    done = lora_gallery.enroll([lora_fleet.bursts(6, 0, 3), lora_fleet.bursts(7, 0, 10)])
    assert list(done.added) == ["lora-007"]
    assert "too few bursts (3;" in done.left_out["lora-006"]


def test_retraining_starts_afresh(lora_gallery, lora_fleet):
    lora_gallery.enroll(lora_fleet.captures([6, 7], [0], 12), retrain=True, force=True, experts=3)
    assert lora_gallery.devices == ["lora-006", "lora-007"]
    assert lora_gallery.identify(lora_fleet.bursts(6, 1, 10)).agreement.max() == 3


def test_the_device_limit_is_enforced(lora_gallery, lora_later, monkeypatch):
    monkeypatch.setattr(admission, "MOST_DEVICES", 7)
    with pytest.raises(InputError, match="that makes 8 devices"):
        lora_gallery.enroll(lora_later)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda g, iq: g.enroll(iq[:, :PREAMBLE]), "nothing says which device"),
        (lambda g, iq: g.enroll(iq[:3], "new"), "too few bursts"),
        (lambda g, iq: g.enroll(iq * 0, "new"), "zero"),
        (lambda g, iq: g.enroll(iq * np.nan, "new"), "NaN"),
        (lambda g, iq: g.enroll(iq, " "), "cannot name a device"),
        (lambda g, iq: g.enroll(iq, "new", rate="1M"), "no bursts found"),
        (lambda g, iq: g.enroll(iq, "new", signal="wifi"), "enrolled with --signal lora"),
        (lambda g, iq: g.enroll(iq, "new", experts=5), "trained with --experts 10"),
        (lambda g, iq: g.enroll(iq, "new", false_reject=5), "between 0 and 1"),
        (lambda g, iq: g.enroll(iq[:3], "new", retrain=True), "too few bursts"),
        (lambda g, iq: g.remove("lora-000", "nobody"), "no device 'nobody'"),
        (lambda g, iq: g.remove("lora-000", capture="x"), "no captures 'x'"),
        (lambda g, iq: g.rename("lora-000", "lora-001"), "already enrolled"),
    ],
)
def test_a_refused_change_leaves_the_file_as_it_was(lora_gallery, lora_later, change, message):
    before = lora_gallery.path.read_bytes()
    with pytest.raises(InputError, match=message):
        change(lora_gallery, lora_later[7].samples)
    assert lora_gallery.path.read_bytes() == before

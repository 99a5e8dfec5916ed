import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import radioprint
from radioprint.signals import Bursts
from radioprint.simulate import Fleet


def test_strangers_are_grouped_and_can_be_enrolled(lora_gallery, lora_fleet, lora_later, tmp_path):
    air = lora_fleet.air(range(9), 3, 12)
    senders = [each.label for each in air.annotations]
    starts = [each.start for each in air.annotations]
    found = radioprint.discover(lora_gallery, replace(air, annotations=()), tmp_path / "found")
    members = [
        {senders[np.searchsorted(starts, start, "right") - 1] for _, start in each.members}
        for each in found
    ]
    assert sorted(map(sorted, members)) == [["lora-006"], ["lora-007"], ["lora-008"]]
    assert lora_gallery.enroll(found[members.index({"lora-006"})].path, "new").added == {"new": 12}
    assert set(lora_gallery.identify(lora_later[6]).nearest) == {"new"}


def test_one_stranger_over_several_days_is_one_group(lora_gallery, lora_fleet):
    found = radioprint.discover(lora_gallery, lora_fleet.captures([0, 6], range(3, 6), 5))
    assert [each.bursts for each in found] == [15]


@pytest.mark.parametrize("gallery", [None, "new.gallery"])
def test_a_mixed_recording_can_start_a_gallery(lora_fleet, tmp_path, gallery):
    air = replace(lora_fleet.air(range(3), 0, 10), annotations=())
    radioprint.discover(gallery and tmp_path / gallery, air, tmp_path / "found", signal="lora")
    started = radioprint.Gallery.open(tmp_path / "new.gallery")
    assert list(started.enroll(tmp_path / "found").added.values()) == [10] * 3
    later = started.identify(lora_fleet.captures(range(3), [1], 5))
    assert len(set(zip(later.label, later.nearest, strict=True))) == len(set(later.nearest)) == 3


def test_enrolled_devices_make_no_group(lora_gallery, lora_later):
    assert radioprint.discover(lora_gallery.path, lora_later[:6]) == []


def check_export(gallery, later, folder):
    radioprint.export(gallery, folder / "out")
    bursts = Bursts.join(list(gallery.measure(later)))
    stated = [bursts.variance.get(f.name, 0 * bursts.noise) for f in gallery.front_end.features]
    arrays = {name: getattr(bursts, name) for name in ("features", "residual", "noise")}
    arrays |= {} if bursts.mode is None else {"mode": bursts.mode.astype(str)}
    np.savez(folder / "b.npz", **arrays, variance=np.column_stack(stated))
    command = [sys.executable, folder / "out" / "score.py", folder / "b.npz"]
    exported = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
    verdicts = gallery.identify(later)
    assert [each["device"] for each in exported] == list(verdicts.device)
    np.testing.assert_allclose([each["score"] for each in exported], verdicts.score, atol=1e-3)
    assert "import radioprint" not in command[1].read_text()


@pytest.mark.parametrize("score", ["fused", "entropy", "agreement"])
def test_an_export_reproduces_the_scores(lora_gallery, lora_fleet, lora_later, tmp_path, score):
    lora_gallery.enroll(lora_fleet.bursts(0, 0, 24), score=score)
    check_export(lora_gallery, lora_later, tmp_path)


def test_an_export_reproduces_the_scores_of_a_signal_with_modes(tmp_path):
    fleet, gallery = Fleet.of("generic", seed=1), radioprint.Gallery(tmp_path / "g")
    gallery.enroll(fleet.captures(range(3), range(2), 8), signal="generic", experts=2)
    check_export(gallery, fleet.captures(range(5), [2], 5), tmp_path)


def test_an_export_overwrites_nothing(lora_gallery, tmp_path):
    (tmp_path / "score.py").write_text("mine")
    with pytest.raises(radioprint.InputError, match="already exists"):
        radioprint.export(lora_gallery, tmp_path)
    assert (tmp_path / "score.py").read_text() == "mine"


@pytest.mark.parametrize("name", ["out", "out/score.py", "out/scoring.npz"])
@pytest.mark.parametrize("dangling", [False, True])
def test_an_export_never_writes_through_a_link(lora_gallery, tmp_path, name, dangling):
    outside = tmp_path / "outside"
    if not dangling:
        outside.write_text("mine")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).symlink_to(outside)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(radioprint.InputError, match="already exists"):
        radioprint.export(lora_gallery, tmp_path / "out")
    assert sorted(tmp_path.rglob("*")) == before
    assert dangling or outside.read_text() == "mine"

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from logs import verdicts_of

from radioprint import Gallery, InputError, Recording
from radioprint.evaluation.outcome import outcome
from radioprint.experts import backbones
from radioprint.signals import Bursts
from radioprint.simulate import Fleet

shared_gallery = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=8
)


def test_a_later_day_is_named_and_its_strangers_are_not(lora_gallery, lora_later):
    shares = outcome(lora_gallery.identify(lora_later), lora_gallery.devices)
    assert shares["accuracy"] >= 0.99
    assert shares["named"] >= 0.9
    assert shares["rejected"] >= 0.8


@pytest.mark.parametrize("drift", [0.1, 10])
def test_the_default_threshold_follows_the_drift(drift, tmp_path):
    fleet = Fleet.of("lora", seed=8, drift=drift)
    gallery = Gallery.open(tmp_path / "g")
    gallery.enroll(fleet.captures(range(10), range(3), 16), signal="lora")
    verdicts = gallery.identify(fleet.captures(range(20), range(3, 9), 4))
    shares = outcome(verdicts, gallery.devices)
    assert shares["named"] >= 0.9
    # When every flaw drifts tenfold some strangers overlap the fleet, whatever the threshold.
    lenient = np.quantile(verdicts.score[np.isin(verdicts.label, gallery.devices)], 0.01)
    reachable = np.mean(verdicts.score[~np.isin(verdicts.label, gallery.devices)] < lenient)
    assert shares["rejected"] >= min(reachable, 0.85)


def test_one_device_of_ten_bursts_is_a_gallery(lora_fleet, tmp_path):
    gallery = Gallery.open(tmp_path / "g")
    gallery.enroll(lora_fleet.bursts(0, 0, 10).samples, "gate", signal="lora", rate="250k")
    own = gallery.identify(lora_fleet.captures([0], range(1, 6), 6))
    others = gallery.identify(lora_fleet.captures(range(1, 8), [1], 4))
    assert np.mean(own.device == "gate") >= 0.9
    assert not others.device.any()


@shared_gallery
@given(gain_db=st.floats(-60, 60), phase=st.floats(0, 6.28))
def test_level_and_phase_do_not_move_a_verdict(lora_gallery, lora_later, gain_db, phase):
    rows = np.vstack([each.samples[:2] for each in lora_later])
    plain = lora_gallery.identify(rows)
    changed = lora_gallery.identify(rows * 10 ** (gain_db / 20) * np.exp(1j * phase))
    assert list(changed.device) == list(plain.device)
    np.testing.assert_allclose(changed.score, plain.score, atol=0.05)


def test_a_verdict_does_not_depend_on_its_neighbours(lora_gallery, lora_later):
    together = lora_gallery.identify(lora_later)[23]
    alone = lora_gallery.identify(lora_later[1].samples[3])[0]
    assert (alone.device, alone.agreement) == (together.device, together.agreement)
    assert alone.score == pytest.approx(together.score, abs=1e-3)


def test_an_unusable_burst_is_skipped_among_sound_ones(lora_gallery, lora_later):
    rows = lora_later[0].samples[:3].copy()
    rows[1, 100] = np.nan
    first, damaged, last = lora_gallery.identify(rows)
    assert first.device == last.device == lora_later[0].label
    assert "NaN" in damaged.skipped
    assert (damaged.start, damaged.device, damaged.nearest, damaged.score) == (1, None, None, None)


def test_a_higher_false_reject_rate_names_fewer(lora_gallery, lora_later):
    named = [
        np.count_nonzero(lora_gallery.identify(lora_later, false_reject=rate).device)
        for rate in (0.01, 0.05, 0.9)
    ]
    assert named[0] >= named[1] > named[2]


def test_the_papers_scores_are_the_votes(lora_gallery, lora_later):
    by_entropy = lora_gallery.identify(lora_later, score="entropy")
    by_agreement = lora_gallery.identify(lora_later, score="agreement")
    np.testing.assert_array_equal(by_entropy.score, -by_entropy.entropy)
    np.testing.assert_array_equal(by_agreement.score, by_agreement.agreement)
    assert list(by_entropy.nearest) == list(by_agreement.nearest)
    assert outcome(by_entropy, lora_gallery.devices)["auroc"] > 0.8


def test_pools_stay_within_their_file_and_keep_the_remainder(lora_gallery, lora_later):
    pools = lora_gallery.identify(lora_later[:2], pool=8)
    assert [(each.start, each.bursts) for each in pools] == [(0, 8), (8, 8), (16, 4)] * 2
    assert list(pools.device) == list(pools.label)


@shared_gallery
@given(cuts=st.lists(st.integers(0, 60), max_size=4), pool=st.integers(2, 9))
def test_pools_do_not_depend_on_batches(lora_gallery, lora_later, cuts, pool):
    bursts = Bursts.join(list(lora_gallery.measure(lora_later[:3])))
    bursts = replace(bursts, claimed=np.resize(np.array(["A", "B", "A"], object), len(bursts)))
    batches = [bursts[rows] for rows in np.split(np.arange(len(bursts)), sorted(cuts))]
    whole, pieces = (
        [(v.file, v.start, v.bursts) for v in verdicts_of(lora_gallery, b, pool=pool)]
        for b in ([bursts], batches)
    )
    assert pieces == whole == sorted(whole)
    assert sum(size for _, _, size in whole) == len(bursts)


def test_a_claim_is_checked_against_that_device(lora_gallery, lora_later):
    name = lora_later[0].label
    verdicts = lora_gallery.identify(lora_later, claim=name)
    assert set(verdicts.claimed) == {name}
    assert list(verdicts.spoofed) == list(verdicts.label != name)
    assert set(lora_gallery.identify(lora_later[7]).spoofed) == {None}  # its address is no one's
    with pytest.raises(InputError, match="'nobody' is not enrolled"):
        lora_gallery.identify(lora_later, claim="nobody")


def test_genuine_bursts_do_not_mask_a_spoofers(lora_gallery, lora_later):
    rows = lora_later[0].samples[:20].copy()
    rows[13] = lora_later[7].samples[0]
    clean, tainted = lora_gallery.identify(rows, claim=lora_later[0].label, pool=10)
    assert (clean.spoofed, clean.device) == (False, lora_later[0].label)
    assert (tainted.spoofed, tainted.device) == (True, None)


def test_identify_loads_no_pytorch_and_starts_no_telemetry(lora_gallery, lora_later, tmp_path):
    np.save(tmp_path / "bursts.npy", lora_later[0].samples[:2])
    program = (
        "import os, sys, radioprint;"
        "assert len(radioprint.Gallery.open(sys.argv[1]).identify(sys.argv[2])) == 2;"
        "assert 'torch' not in sys.modules;"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    )
    home = tmp_path / "home"
    home.mkdir()
    command = [sys.executable, "-c", program, lora_gallery.path, tmp_path / "bursts.npy"]
    assert subprocess.run(command, env={"HOME": str(home)}).returncode == 0
    assert list(home.iterdir()) == []


def test_plain_iq_is_learned_by_the_compact_experts(tmp_path):
    rng = np.random.default_rng(0)

    def tones(cycles_per_sample, count):
        phase = cycles_per_sample * np.arange(256) + rng.random((count, 1))
        return np.exp(2j * np.pi * phase) + 0.1 * rng.standard_normal((count, 256))

    for name, tone in (("low", 0.02), ("high", -0.11)):
        (tmp_path / "fleet" / name).mkdir(parents=True)
        np.save(tmp_path / "fleet" / name / "day0.npy", tones(tone, 40))
    gallery = Gallery.open(tmp_path / "g")
    gallery.enroll(tmp_path / "fleet", signal="raw", experts=2)
    gallery.enroll(tones(0.3, 40), "added")
    later = np.vstack([tones(tone, 10) for tone in (0.02, -0.11, 0.3)])
    assert list(gallery.identify(later).nearest) == ["low"] * 10 + ["high"] * 10 + ["added"] * 10


def test_the_papers_system_is_a_gallery_whose_votes_are_its_heads(tmp_path, monkeypatch):
    # A small network stands in for ResNeXt-50, whose own shape is tested with the backbones.
    monkeypatch.setitem(backbones.BACKBONES, "resnext50", backbones.compact)
    rng = np.random.default_rng(0)
    tones = np.exp(
        2j * np.pi * (np.outer([0.02, -0.2], np.arange(256))[:, None] + rng.random((2, 60, 1)))
    )
    tones += 0.1 * rng.standard_normal(tones.shape)
    gallery = Gallery.open(tmp_path / "g")
    earlier = [
        Recording(rows[:40].astype(np.complex64), name, label=name)
        for rows, name in zip(tones, "ab", strict=True)
    ]
    gallery.enroll(earlier, signal="raw", backbone="resnext50", score="entropy", experts=3)
    verdicts = gallery.identify(list(tones[:, 40:]))
    assert list(verdicts.nearest) == ["a"] * 20 + ["b"] * 20
    votes = verdicts.evidence.vectors.reshape(40, 3, 2).argmax(axis=2)
    assert list(verdicts.agreement) == [np.bincount(each).max() for each in votes]
    assert list(gallery.identify(list(tones[:, 40:]), pool=15).bursts) == [15, 5, 15, 5]

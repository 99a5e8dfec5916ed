import os

import pytest
from recordings.writers import noise, one, refusal, saved, sigmf

from radioprint.recordings import read


def fill(folder, *names):
    for name in names:
        saved(folder / name, noise(64))


def test_files_come_in_natural_order_labelled_by_their_first_folder(tmp_path, monkeypatch):
    names = ["a/day2/9.cf32", "a/day2/10.cf32", "a/day10/1.cf32", "B/1.cf32", "loose.cf32"]
    fill(tmp_path / "fleet", *names)
    monkeypatch.chdir(tmp_path)
    found = read("fleet/")
    assert [each.file for each in found] == [f"fleet/{name}" for name in names]
    assert [each.folder_label for each in found] == ["a", "a", "a", "B", None]
    monkeypatch.chdir("/")
    assert len(found[0].samples[:]) == 64


def test_sdrpp_files_come_in_time_order(tmp_path):
    names = [f"baseband_1Hz_{time}.cf32" for time in ("23-00-00_31-01-2024", "01-00-00_01-02-2024")]
    fill(tmp_path, *names)
    assert [each.file for each in read(tmp_path)] == [str(tmp_path / name) for name in names]


def test_stray_files_are_passed_over_with_one_note(tmp_path, caplog):
    fill(tmp_path, "x.cf32", "._x.cf32", ".DS_Store", "README", "model.pkl", ".git/y.cf32")
    os.mkfifo(tmp_path / "pipe.cf32")
    assert one(tmp_path, dtype="cf32").file == str(tmp_path / "x.cf32")
    (note,) = caplog.messages
    assert all(name in note for name in (".DS_Store", "README", "model.pkl"))


def test_a_folder_without_recordings_is_refused(tmp_path):
    fill(tmp_path, "README.md")
    assert "no recordings in this folder" in refusal(tmp_path)


def test_a_pair_of_files_is_one_recording(tmp_path, caplog):
    sigmf(tmp_path / "a", noise(64))
    sigmf(tmp_path / "b", noise(64), dataset="b.dat")
    (tmp_path / "b.sigmf-data").rename(tmp_path / "b.dat")
    assert len(read(tmp_path)) == len(read(sorted(tmp_path.iterdir()))) == 2
    assert not caplog.messages


def test_links_are_followed_but_not_in_circles(tmp_path):
    fill(tmp_path, "store/x.cf32")
    (tmp_path / "fleet").mkdir()
    for name, target in (("fob", "store"), ("gate", "store"), ("loop", "fleet")):
        (tmp_path / "fleet" / name).symlink_to(tmp_path / target)
    assert [each.folder_label for each in read(tmp_path / "fleet")] == ["fob"]


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("gone")])
def test_what_is_not_a_file_is_refused(tmp_path, make):
    make(tmp_path / "x.cu8")
    assert "x.cu8" in refusal(tmp_path / "x.cu8")

"""Kills, full disks, rival writers and damage, each with real processes and files."""

import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import external_data_helper, numpy_helper

from radioprint import Gallery, GalleryError
from radioprint.gallery.storage.database import CreatedMeanwhileError, creation, transaction
from radioprint.gallery.storage.store import Store

# Stops dead at the given SQL statement of the write, with pages already spilled to the file.
DIES_WHILE_WRITING = """
import os, sqlite3, sys, radioprint
connect, remaining = sqlite3.connect, [int(sys.argv[3])]
def count(statement):
    remaining[0] -= statement.startswith(("INSERT", "DELETE")) or remaining[0] < int(sys.argv[3])
    if remaining[0] == 0:
        os.kill(os.getpid(), 9)
def doomed(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.execute("PRAGMA cache_size = 1")
    connection.set_trace_callback(count)
    return connection
sqlite3.connect = doomed
radioprint.Gallery(sys.argv[1]).enroll(sys.argv[2], "new")
"""


@pytest.fixture
def newcomers(lora_fleet, tmp_path):
    paths = [tmp_path / f"{device}.npy" for device in (6, 7, 8)]
    for path in paths:
        np.save(path, lora_fleet.bursts(int(path.stem), 0, 12).samples)
    return paths


def enrolling(gallery, path, name, **options):
    command = [sys.executable, "-m", "radioprint", "enroll", gallery.path, path, "--name", name]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def scores(path, recordings):
    return Gallery.open(path).identify(recordings[:2]).score.tolist()


@pytest.mark.parametrize("statement", [1, 2, 3, 4])
def test_a_kill_during_the_write_leaves_the_old_state(
    lora_gallery, lora_later, newcomers, statement
):
    before = scores(lora_gallery.path, lora_later)
    arguments = [lora_gallery.path, newcomers[0], str(statement)]
    run = subprocess.run([sys.executable, "-c", DIES_WHILE_WRITING, *arguments])
    assert run.returncode == -signal.SIGKILL
    assert scores(lora_gallery.path, lora_later) == before
    assert len(lora_gallery.records()) == 6


def test_a_kill_as_the_journal_appears_leaves_one_state(
    lora_gallery, lora_later, newcomers, tmp_path
):
    finished = Gallery.open(shutil.copy(lora_gallery.path, tmp_path / "finished"))
    finished.enroll(newcomers[0], "new")
    old, new = scores(lora_gallery.path, lora_later), scores(finished.path, lora_later)
    with enrolling(lora_gallery, newcomers[0], "new") as writer:
        journal = tmp_path / f"{lora_gallery.path.name}-journal"
        while not journal.exists() and writer.poll() is None:
            time.sleep(1e-4)
        writer.kill()
    expected = new if len(lora_gallery.records()) == 7 else old
    assert scores(lora_gallery.path, lora_later) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("room", [0.05, 1.0])
def test_a_full_disk_leaves_the_old_state(lora_gallery, newcomers, room):
    before = lora_gallery.path.read_bytes()

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(room * len(before)),) * 2)

    writer = enrolling(lora_gallery, newcomers[0], "new", preexec_fn=fill_disk)
    error = writer.communicate()[1]
    assert writer.returncode == 2
    assert "disk" in error
    assert "Traceback" not in error
    assert len(lora_gallery.records()) == 6
    assert lora_gallery.path.read_bytes() == before


def test_rival_writers_all_land_while_a_reader_keeps_working(lora_gallery, lora_later, newcomers):
    writers = [enrolling(lora_gallery, path, f"new-{path.stem}") for path in newcomers]
    while any(writer.poll() is None for writer in writers):
        assert lora_gallery.identify(lora_later[0].samples[:1])[0].nearest == "lora-000"
    assert [writer.communicate() and writer.returncode for writer in writers] == [0, 0, 0]
    assert [each.name for each in lora_gallery.records()][6:] == ["new-6", "new-7", "new-8"]
    assert len(lora_gallery.devices) == 9


def test_a_reader_sees_the_old_state_during_a_write(lora_gallery):
    with transaction(lora_gallery.path, write=True) as connection:
        Store(connection).clear()
        assert len(lora_gallery.records()) == 6


def test_a_rival_creator_is_never_overwritten(tmp_path):
    with pytest.raises(CreatedMeanwhileError), creation(tmp_path / "g"):
        (tmp_path / "g").write_text("the rival's")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the rival's"]


def test_damage_anywhere_is_named_or_harmless(lora_gallery, lora_later):
    sound, expected = lora_gallery.path.read_bytes(), scores(lora_gallery.path, lora_later[:1])
    rng, named = np.random.default_rng(0), 0
    for position in [*rng.integers(len(sound), size=30), *rng.integers(100, 4096 * 6, size=30)]:
        damaged = bytearray(sound)
        damaged[position : position + 16] = rng.bytes(16)
        lora_gallery.path.write_bytes(damaged)
        try:
            assert len(Gallery(lora_gallery.path).records()) == 6
            assert scores(lora_gallery.path, lora_later[:1]) == expected
        except GalleryError as error:
            named += "damaged" in str(error)
    assert named >= 25


@pytest.mark.parametrize("kept", [0.001, 0.5])
def test_a_truncated_gallery_is_named_as_damaged(lora_gallery, kept):
    sound = lora_gallery.path.read_bytes()
    lora_gallery.path.write_bytes(sound[: int(kept * len(sound))])
    with pytest.raises(GalleryError, match="damaged"):
        Gallery.open(lora_gallery.path)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 3", "newer than this radioprint"),
        ("PRAGMA application_id = 0", "not a radioprint gallery"),
        ("CREATE TRIGGER t AFTER INSERT ON parts BEGIN DELETE FROM devices; END", "damaged"),
    ],
)
def test_a_foreign_database_is_refused(lora_gallery, statement, message):
    with closing(sqlite3.connect(lora_gallery.path)) as connection:
        connection.execute(statement)
    with pytest.raises(GalleryError, match=message):
        Gallery.open(lora_gallery.path)


@pytest.mark.parametrize("contents", [b"", b"a recording, given first by mistake" * 100])
def test_another_kind_of_file_is_never_overwritten(contents, lora_later, tmp_path):
    (tmp_path / "file").write_bytes(contents)
    with pytest.raises(GalleryError, match="not a radioprint gallery"):
        Gallery(tmp_path / "file").enroll(lora_later, signal="lora", retrain=True)
    assert (tmp_path / "file").read_bytes() == contents


@pytest.mark.parametrize("absolute", [False, True])
def test_a_graph_cannot_read_a_file(lora_gallery, lora_later, tmp_path, monkeypatch, absolute):
    monkeypatch.chdir(tmp_path)
    contents = lora_gallery.contents
    graph = onnx.load_from_string(contents.ensemble.experts.trunks[0])
    weights = graph.graph.initializer[0]
    (tmp_path / "outside").write_bytes(numpy_helper.to_array(weights).tobytes())
    external_data_helper.set_external_data(
        weights, str(tmp_path / "outside") if absolute else "outside"
    )
    weights.ClearField("raw_data")
    experts = replace(contents.ensemble.experts, trunks=(graph.SerializeToString(),))
    with transaction(lora_gallery.path, write=True) as connection:
        ensemble = replace(contents.ensemble, experts=experts)
        Store(connection).save(replace(contents, ensemble=ensemble), [], with_experts=True)
    with pytest.raises(GalleryError, match="damaged"):
        lora_gallery.identify(lora_later[0])

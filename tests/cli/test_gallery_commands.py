import csv
import io
import json

import numpy as np
import pytest

from radioprint.recordings.sigmf_writer import write_sigmf

HOSTILE = '=1+1 "门"/../\x1b[2J[bold]'


@pytest.fixture
def later(lora_later, tmp_path):
    for recording in (lora_later[0], lora_later[7]):
        write_sigmf(tmp_path / "later" / recording.label, recording)
    return tmp_path / "later"


def lines(result):
    assert result.code == 0
    return [json.loads(line) for line in result.out.splitlines()]


def test_json_lines_follow_the_contract(cli, lora_gallery, later):
    verdicts = lines(cli("identify", lora_gallery.path, later, "--format", "jsonl"))
    assert [each["device"] for each in verdicts] == ["lora-000"] * 20 + [None] * 20
    assert list(verdicts[0]) == [
        *("file", "start", "time", "bursts", "status", "device", "nearest", "score", "threshold"),
        *("agreement", "entropy", "claimed", "spoofed", "features"),
    ]
    assert verdicts[0]["time"] == "2026-01-03T12:00:00.000000Z"
    assert {"cfo_hz", "snr_db"} <= set(verdicts[0]["features"])


def test_every_format_tells_the_same(cli, lora_gallery, later):
    command = ("identify", lora_gallery.path, later, "--pool", 10, "--claim", "lora-000")
    verdicts = lines(cli(*command, "--format", "jsonl"))
    cells = list(csv.DictReader(io.StringIO(cli(*command, "--format", "csv").out)))
    table = cli(*command)
    assert [float(row["score"]) for row in cells] == [each["score"] for each in verdicts]
    assert [float(row["cfo_hz"]) for row in cells] == [v["features"]["cfo_hz"] for v in verdicts]
    assert [line.split()[0] for line in table.out.splitlines()[1:]] == ["lora-000"] * 2 + [
        "unknown"
    ] * 2
    assert table.err == "2 named, 2 unknown, 2 spoofed\n"


def test_devices_are_added_listed_and_removed(cli, lora_gallery, later):
    path = lora_gallery.path
    added = cli("enroll", path, later / "lora-007.sigmf-meta", "--name", "new", "--format", "jsonl")
    (row,) = lines(added)
    assert 0 < row.pop("strangers_let_in") < 0.1
    assert row == {"device": "new", "bursts": 20, "foreign": 0}
    listed = lines(cli("list", path, "--format", "jsonl"))
    assert [(each["device"], each["bursts"]) for each in listed[-2:]] == [
        ("lora-005", 48),
        ("new", 20),
    ]
    capture = lines(cli("list", path, "--captures", "--format", "jsonl"))[0]
    assert cli("remove", path, "lora-000", "--capture", capture["capture"]).code == 0
    assert cli("remove", path, "new", "lora-001").code == 0
    assert [each["bursts"] for each in lines(cli("list", path, "--format", "jsonl"))] == [
        24,
        48,
        48,
        48,
        48,
    ]
    assert "Degree of Conflict" in cli("list", path).out


def test_a_log_has_no_backbone_and_whole_spreading_factors(cli, tmp_path):
    rows = [f"2026-01-01T00:{n:02}:00Z,{'AB'[n % 2]},{n % 2 * 900 + n % 5},12" for n in range(40)]
    (log := tmp_path / "log.csv").write_text("\n".join(["time,claimed,cfo_hz,sf", *rows]))
    assert "created" in cli("enroll", tmp_path / "g", log, "--signal", "log").err
    assert "compact" not in cli("list", tmp_path / "g").out
    assert cli("identify", tmp_path / "g", log, "--format", "jsonl").out.count('"sf":12}') == 40


def test_enroll_says_which_devices_it_cannot_tell_apart(cli, lora_gallery, later):
    result = cli("enroll", lora_gallery.path, later / "lora-000.sigmf-meta", "--name", "twin")
    assert "cannot tell twin and lora-000 apart" in result.err


@pytest.mark.parametrize("command", ["list", "identify", "discover"])
def test_a_hostile_name_stays_text(cli, lora_gallery, later, command):
    for name in lora_gallery.devices:
        assert "\x1b" not in cli("rename", lora_gallery.path, name, HOSTILE + name).err
    arguments = [command, lora_gallery.path, *([] if command == "list" else [later])]
    table, cells = cli(*arguments).out, cli(*arguments, "--format", "csv").out
    assert "\x1b" not in table + cells
    assert '=1+1 "门"/../\\x1b[2J[bold]' in table
    assert not any(cell.startswith("=") for row in csv.reader(io.StringIO(cells)) for cell in row)
    assert HOSTILE in "".join(map(str, lines(cli(*arguments, "--format", "jsonl"))[0].values()))


def test_a_recording_with_no_bursts(cli, lora_gallery, tmp_path):
    noise = np.random.default_rng(0).standard_normal(1_000_000).astype(np.float32)
    noise.tofile(tmp_path / "noise.cf32")
    heard = cli("identify", lora_gallery.path, tmp_path / "noise.cf32")
    enrolled = cli("enroll", lora_gallery.path, tmp_path / "noise.cf32", "--name", "x")
    assert (heard.code, heard.out, enrolled.code) == (0, "", 2)
    for result in (heard, enrolled):
        assert "lora at 250 kS/s with sample type cf32" in result.err


@pytest.mark.parametrize(
    ("contents", "options", "cause"),
    [
        (None, ["--signal", "lora", "--rate", "250k"], "no such"),
        (b"", ["--signal", "lora", "--rate", "250k"], "empty"),
        (bytes(80_000), ["--signal", "lora", "--rate", "250k"], "zero"),
        ("bursts", ["--signal", "lora"], "--rate"),
        ("bursts", ["--signal", "lora", "--rate", "300k"], "--rate"),
    ],
    ids=["missing", "empty", "zeros", "no rate", "wrong rate"],
)
def test_bad_input_gets_one_message_and_no_gallery(
    cli, lora_later, tmp_path, contents, options, cause
):
    if contents is not None:
        data = lora_later[0].samples.tobytes() if contents == "bursts" else contents
        (tmp_path / "x.cf32").write_bytes(data)
    result = cli("enroll", tmp_path / "g", tmp_path / "x.cf32", "--name", "x", *options)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert "x.cf32" in result.err
    assert cause in result.err.lower()
    assert not (tmp_path / "g").exists()


def test_an_interrupted_recording_enrolls_with_a_note(cli, lora_gallery, lora_fleet, tmp_path):
    (tmp_path / "x.cf32").write_bytes(lora_fleet.air([6], 0, 10).samples.tobytes()[:-3])
    result = cli(
        "enroll", lora_gallery.path, tmp_path / "x.cf32", "--name", "x", "--format", "jsonl"
    )
    assert [each["bursts"] for each in lines(result)] == [10]
    assert "truncated" in result.err


def test_demo(cli):
    result = cli("demo")
    named, rejected = (float(word[:-1]) for word in result.out.split() if word.endswith("%"))
    assert named >= 90
    assert rejected >= 85


def test_help_lists_every_command(cli):
    shown = cli("--help").out
    for command in (
        "demo",
        "enroll",
        "identify",
        "evaluate",
        "discover",
        "watch",
        "export",
        "study",
    ):
        assert f"\n  {command} " in shown

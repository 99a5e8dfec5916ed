"""The commands that deal with an alert."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def commands(alert: Mapping[str, Any], gallery: Path, history: Path | None) -> list[dict[str, str]]:
    """Each with its ``purpose``. Capitals stand for what the user must fill in."""
    file, device, event = _operand(gallery), alert["device"], alert["event"]
    kept = alert["evidence_folder"] and _operand(alert["evidence_folder"])
    steps = {}
    if event == "stranger" and kept:
        steps["If it is yours, enroll it"] = ["enroll", file, kept, "--name", "NAME"]
    elif event == "stranger":
        purpose = "If it is yours, record it and cut out its bursts to enroll"
        steps[purpose] = ["discover", file, "RECORDING", "--out", "FOLDER"]
    elif event == "drift":
        purpose = "If it is still your device, enroll a fresh capture"
        steps[purpose] = ["enroll", file, kept or "RECORDING", f"--name={device}"]
    elif event == "learned":
        steps["Give it a name"] = ["rename", file, "--", device, "NAME"]
    elif event == "spoof" and device:
        if history:
            listing = ["history", _operand(history), "--sightings", f"--device={device}"]
            steps["See when its messages cannot be trusted"] = listing
        purpose = "If you replaced the radio yourself, remove the old one and enroll again"
        steps[purpose] = ["remove", file, "--", device]
    if history and alert["id"] and not alert["acknowledged"]:
        steps["Close this alert"] = ["history", _operand(history), "--ack", str(alert["id"])]
    return [
        {"purpose": purpose, "command": shlex.join(["radioprint", *words])}
        for purpose, words in steps.items()
    ]


def _operand(path: Path | str) -> str:
    """Absolute, so that it holds in any folder and is never taken for an option."""
    return str(Path(path).absolute())

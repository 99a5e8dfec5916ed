"""Carrier offsets with known truth, as the logs that `--signal log` reads."""

import numpy as np

from radioprint import Alert, Gallery, Verdicts
from radioprint.identification import Identifier
from radioprint.signals import Bursts

START = 1_767_225_600.0  # 2026-01-01
DAY = 86400.0


def node(name, offset_hz, first_s, last_s, step_s=60.0, *, noise_hz=1.0, moving=None, seed=0):
    """Rows of time, identity and offset. `moving` gives what to add at each second."""
    rng = np.random.default_rng([seed, int(first_s), int(abs(offset_hz))])
    seconds = np.arange(first_s + step_s * rng.random(), last_s, step_s).round(3)
    offsets = offset_hz + noise_hz * rng.standard_normal(len(seconds))
    offsets += moving(seconds) if moving else 0
    return [(START + t, name, hz) for t, hz in zip(seconds, offsets, strict=True)]


def written(path, *nodes):
    rows = sorted(row for each in nodes for row in each)
    lines = [f"{np.datetime64(round(t * 1e3), 'ms')}Z,{name},{hz:.2f}" for t, name, hz in rows]
    path.write_text("\n".join(["time,claimed,cfo_hz", *lines]))
    return path


def enrolled(folder, *nodes, **options):
    gallery = Gallery.open(folder / "log.gallery")
    gallery.enroll(written(folder / "enroll.csv", *nodes), signal="log", **options)
    return gallery


def measured(gallery, *nodes):
    return Bursts.join(list(gallery.measure(written(gallery.path.with_name("later.csv"), *nodes))))


def watched(gallery, bursts, identifier=None, **options):
    """One verdict a burst, and the alerts."""
    step = (identifier or Identifier(gallery.contents, alerts=True, **options)).feed(bursts)
    return step.singles, [each for each in step.outputs if isinstance(each, Alert)]


def verdicts_of(gallery, batches, **options):
    return Verdicts.join(list(Identifier(gallery.contents, **options).verdicts(batches)))


def flagged(verdicts):
    return verdicts.spoofed.astype(bool)

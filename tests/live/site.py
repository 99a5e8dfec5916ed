"""A gateway's log of steady nodes, which is the quickest way to days of air."""

import numpy as np

from radioprint import Gallery
from radioprint.text import iso_time

MIDNIGHT = 1_767_225_600  # 2026-01-01
SPACING_HZ = 700


def address(node):
    return f"{0x26010000 + node:08X}"


def uplinks(node, first_h, last_h, *, posing_as=None, every_s=900):
    """(time, identity, offset) of one node; whole and half nodes lie well apart."""
    times = np.arange(3600 * first_h + 7 * node % every_s, 3600 * last_h, every_s)
    noise_hz = np.random.default_rng([abs(round(2 * node)), round(first_h)]).normal(
        0, 3, len(times)
    )
    identity = address(round(node) if posing_as is None else posing_as)
    return [
        (MIDNIGHT + t, identity, SPACING_HZ * node + hz)
        for t, hz in zip(times, noise_hz, strict=True)
    ]


def log(nodes, first_h, last_h, *more):
    rows = [row for node in nodes for row in uplinks(node, first_h, last_h)]
    rows = sorted(rows + [row for each in more for row in each])
    lines = (f"{iso_time(time)},{identity},{hz:.1f}\n" for time, identity, hz in rows)
    return ("time,claimed,cfo_hz\n" + "".join(lines)).encode()


def saved(path, data):
    path.write_bytes(data)
    return path


def eventful(first_h, last_h):
    """Nodes 0 to 3, a clone of node 1, and node 9, which is not enrolled."""
    return log([0, 1, 2, 3, 9], first_h, last_h, uplinks(6.5, first_h, last_h, posing_as=1))


def enrolled(folder, nodes, hours=24):
    """Enrolled from the hours before hour 24."""
    gallery = Gallery.open(folder / "site.gallery")
    gallery.enroll(saved(folder / "first.csv", log(range(nodes), 24 - hours, 24)), signal="log")
    return gallery

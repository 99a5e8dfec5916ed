"""Growing a gallery: in five stages, one device at a time, and to thousands of devices.

The transponders are simulated and all send one address. They are enrolled from two days and tested
on a third. Times are CPU seconds.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import OUTCOME_HEADER, outcome_cells, print_table, temporary_gallery
from radioprint import Gallery
from radioprint.evaluation.outcome import outcome
from radioprint.recordings import Recording, read
from radioprint.simulate import Fleet
from radioprint.simulate.adsb import AdsbTransmitter

FLEET = Fleet(AdsbTransmitter(), seed=6)
STAGES = 5
SIZES = (100, 200, 500, 1000, 2000, 5000)
FIRST_STRANGER = 100_000
LARGE_FLEET_BURSTS, LARGE_FLEET_TESTS = 15, 5000
VOTES = {"growth": "csil", "score": "agreement"}

Group = list[Recording]


def enrollment(devices: Sequence[int], bursts: int) -> Group:
    """So many bursts on each of the first two days."""
    return [FLEET.bursts(device, day, bursts, posing_as=0) for device in devices for day in (0, 1)]


def later_day(devices: Sequence[int], bursts: int) -> Group:
    """The same number of bursts from each device, and from one stranger for every four."""
    strangers = range(FIRST_STRANGER, FIRST_STRANGER + len(devices) // 4)
    return [FLEET.bursts(device, 2, bursts, posing_as=0) for device in (*devices, *strangers)]


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    """The CPU seconds that a call takes, and its result."""
    began = time.process_time()
    result = work(*arguments, **options)
    return time.process_time() - began, result


def tested_on(gallery: Gallery, test: Group, **options: Any) -> list[str]:
    """The cells under `OUTCOME_HEADER`."""
    return outcome_cells(outcome(gallery.identify(test, **options), gallery.devices))


def grown(groups: Sequence[Group], test: Group, **options: Any) -> tuple[list[float], list[str]]:
    """Enroll the groups one after another: the time of each, and the outcome at the end."""
    with temporary_gallery() as gallery:
        seconds = [timed(gallery.enroll, group, **options)[0] for group in groups]
        return seconds, tested_on(gallery, test)


def in_stages(devices: int, bursts: int) -> None:
    """Default growth against enrolling all at once, retraining, and channel separation."""
    stages = [enrollment(each.tolist(), bursts) for each in np.array_split(range(devices), STAGES)]
    so_far = [list(chain(*stages[:count])) for count in range(2, STAGES + 1)]
    test = later_day(range(devices), bursts)
    grown(stages[:1], test, signal="adsb")  # loads the libraries and the compiled code
    retrained = [grown([group], test, signal="adsb") for group in so_far]
    statistics, by_statistics = grown(stages, test, signal="adsb")
    channels, by_channels = grown(stages, test, signal="adsb", **VOTES)
    alone = [enrollment([device], bursts) for device in range(devices)]
    print_table(
        (f"{devices} transponders", *OUTCOME_HEADER),
        [
            ("All at once", *retrained[-1][1]),
            ("Five stages", *by_statistics),
            ("One at a time", *grown(alone, test, signal="adsb")[1]),
            ("Five stages, `--growth csil --score agreement`", *by_channels),
        ],
    )
    times = zip(so_far, retrained, statistics[1:], channels[1:], strict=True)
    print_table(
        ("Devices", "Retraining, s", "Default growth, s", "Faster by", "`--growth csil`, s"),
        (
            (len(group) // 2, f"{anew:.2f}", f"{added:.2f}", f"{anew / added:.0f}x", f"{csil:.2f}")
            for group, ((anew,), _), added, csil in times
        ),
    )


def size_rows(largest: int) -> Iterator[list[object]]:
    """Grow one gallery through `SIZES`; the last device of each step is added alone."""
    with temporary_gallery() as gallery:
        for held, size in pairwise([0, *(size for size in SIZES if size <= largest)]):
            added = range(held, size - 1)
            many, _ = timed(gallery.enroll, enrollment(added, LARGE_FLEET_BURSTS), signal="adsb")
            one, _ = timed(gallery.enroll, enrollment([size - 1], LARGE_FLEET_BURSTS))
            tested = range(0, size, max(size // 1000, 1))
            seconds, verdicts = timed(
                gallery.identify, later_day(tested, LARGE_FLEET_TESTS // len(tested))
            )
            yield [
                size,
                *outcome_cells(outcome(verdicts, gallery.devices)),
                f"{1000 * many / len(added):.1f}" + " (with training)" * (not held),
                f"{one:.2f}",
                f"{len(verdicts) / seconds:,.0f}",
                f"{gallery.path.stat().st_size / 1e6:.1f}",
            ]


def board_rows(folder: Path) -> Iterator[list[object]]:
    """Enroll the Heltec boards by cable, and test them over the air."""
    wired, test = read(folder / "wired", rate="250k"), read(folder / "air", rate="250k")
    names = sorted({each.folder_label for each in wired})
    boards = [[each for each in wired if each.folder_label == name] for name in names]
    for title, groups, options in (
        ("All at once", [wired], {}),
        ("One at a time", boards, {}),
        ("One at a time, last first", boards[::-1], {}),
        ("One at a time, `--growth csil --score agreement`", boards, VOTES),
    ):
        accuracy, _, named, _ = grown(groups, test, signal="lora", **options)[1]
        yield [title, accuracy, named]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boards", nargs="?", type=Path, help="the Heltec set: wired/ and air/")
    parser.add_argument("--devices", type=int, default=100, help="in five stages; 0 skips that")
    parser.add_argument("--bursts", type=int, default=50, help="of each device on each day")
    parser.add_argument("--largest", type=int, default=SIZES[-1], help="fleet; 0 skips that")
    arguments = parser.parse_args()
    if arguments.devices:
        in_stages(arguments.devices, arguments.bursts)
    if arguments.largest:
        costs = ("ms an added device", "One more device, s", "Bursts a second", "File, MB")
        print_table(("Devices", *OUTCOME_HEADER, *costs), size_rows(arguments.largest))
    if arguments.boards:
        print_table(("Real LoRa boards", "Accuracy", "Named"), board_rows(arguments.boards))


if __name__ == "__main__":
    main()

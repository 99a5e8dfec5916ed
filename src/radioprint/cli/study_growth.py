"""The `study incremental` and `study conflict` commands."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from radioprint.cli import options, study_options
from radioprint.cli.terminal import print_table

Preset = Annotated[
    Literal["liu"] | None,
    Option(help="Divide DATA, the ADS-B set of Liu et al., as the paper does; show its figures."),
]
Split = Annotated[
    Literal["time", "random"] | None, Option(help="[default: time; random under a preset]")
]
Planes = Annotated[
    Literal["polar", "cartesian"],
    Option(help="Magnitude and phase, as in the paper, or real and imaginary, as in its code."),
]
Mask = Annotated[
    Literal["authors", "full"],
    Option(help="Silence the first 32 µs, as the authors do, or all of the address and parity."),
]
Methods = Annotated[str, Option(metavar="NAME,...", help="Run only these, such as csil,lwf.")]
Devices = Annotated[int | None, Option(min=4, help="Devices in all. [default: 100; quick: 25]")]
Stages = Annotated[int, Option(min=2, help="Groups in which the devices arrive.")]
Bursts = Annotated[int | None, Option(help="Bursts of each device. [default: 500; quick: 200]")]
Epochs = Annotated[int | None, Option(min=1, help="Of a whole network. [default: 20; quick: 10]")]
BatchSize = Annotated[
    int | None, Option(min=2, help="Of a whole network. [default: 128; quick: 32]")
]
IncrementEpochs = Annotated[int, Option(min=1, help="Of each later stage.")]
Channels = Annotated[int, Option(min=1, help="Of the zero-bias layer: 1 in the authors' code.")]
Fisher = Annotated[
    Literal["exponential", "per-sample"],
    Option(help="Importance for consolidation: the authors' exp(g²), or Fisher information."),
]
Mnist = Annotated[
    Path | None,
    Option(metavar="PATH", help="MNIST's folder of IDX files, or mnist.npz. [default: 8x8 digits]"),
]


@options.reading
def incremental(
    out: study_options.Out,
    data: study_options.Data = None,
    preset: Preset = None,
    quick: study_options.Quick = False,
    methods: Methods = "",
    planes: Planes = "polar",
    mask: Mask = "authors",
    split: Split = None,
    devices: Devices = None,
    stages: Stages = 5,
    bursts: Bursts = None,
    epochs: Epochs = None,
    batch_size: BatchSize = None,
    increment_epochs: IncrementEpochs = 10,
    channels_per_class: Channels = 2,
    fisher: Fisher = "exponential",
    seed: options.Seed = 0,
    seeds: study_options.Seeds = 1,
    signal: options.Signal = None,
    device: options.Device = "auto",
    workers: study_options.Workers = None,
    ray: options.Ray = None,
    **reading: Any,
) -> None:
    """Compare CSIL, its baselines and radioprint at adding devices without old data.

    Several DATA paths are one data set, earliest first. The signal is ADS-B unless --signal says
    otherwise.
    """
    from radioprint import studies

    settings = studies.IncrementalSettings.chosen(
        methods=tuple(methods.replace(",", " ").split()),
        preset=preset,
        split=split,
        signal=signal,
        devices=devices,
        stages=stages,
        bursts=bursts,
        planes=planes,
        mask=mask,
        epochs=epochs,
        batch_size=batch_size,
        increment_epochs=increment_epochs,
        channels_per_class=channels_per_class,
        fisher=fisher,
        seed=seed,
        seeds=seeds,
        quick=quick,
    )
    runner = studies.Runner(out, ray=ray, device=device, workers=workers)
    rows = studies.run_incremental(runner, settings, data or (), **reading)["rows"]
    for table in filter(None, [studies.final_table(rows), studies.published_table(rows)]):
        print_table(table.header, table.rows, table.caption)


@options.reading
def conflict(
    out: study_options.Out,
    data: study_options.Data = None,
    mnist: Mnist = None,
    preset: Preset = None,
    quick: study_options.Quick = False,
    planes: Planes = "polar",
    mask: Mask = "authors",
    bursts: Bursts = None,
    epochs: Epochs = None,
    batch_size: BatchSize = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    workers: study_options.Workers = None,
    ray: options.Ray = None,
    **reading: Any,
) -> None:
    """Follow the Degree of Conflict under a regular and a zero-bias head.

    First while they learn handwritten digits, then when 16 transponders are appended to 18.
    """
    from radioprint import studies

    chosen = {"bursts": bursts, "epochs": epochs, "batch_size": batch_size, "quick": quick}
    chosen["signal"] = reading.pop("signal", None)
    settings = studies.IncrementalSettings.chosen(
        preset=preset, planes=planes, mask=mask, seed=seed, **chosen
    )
    runner = studies.Runner(out, ray=ray, device=device, workers=workers)
    results = studies.run_conflict(runner, settings, data or (), mnist=mnist, **reading)
    for table in (studies.digits_table(results), studies.appended_table(results)):
        print_table(table.header, table.rows, table.caption)

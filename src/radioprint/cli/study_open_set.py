"""The `study open-set` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from radioprint.cli import options, study_options
from radioprint.cli.terminal import print_table

Presets = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="Divide DATA as the paper does, and show its figures: wisig-manytx, wisig-singleday, "
        "oracle, cortexlab, powder, augmentation or bluetooth. Give one a DATA to run several.",
    ),
]
Methods = Annotated[
    str, Option(metavar="NAME,...", help="Run only these, such as openmax,decision-entropy.")
]
FrontEnd = Annotated[
    bool, Option("--front-end", help="Give every method radioprint's front end, not raw IQ.")
]
Split = Annotated[
    str | None,
    Option(help="capture (the default), day, receiver or random (the default of a preset)."),
]
Unknown = Annotated[int | None, Option(help="Devices held out as unknown. [default: last 20%]")]
Devices = Annotated[int | None, Option(help="Devices to simulate. [default: 150; quick: 20]")]
Bursts = Annotated[int | None, Option(help="Use at most this many bursts of each device.")]
Epochs = Annotated[int | None, Option(help="Epochs of training. [default: 20]")]
BatchSize = Annotated[int | None, Option(help="Bursts a step. [default: 256; quick: 64]")]
LearningRate = Annotated[float | None, Option(help="Of SGD. [default: 0.01; quick: 0.1]")]
Swarm = Annotated[int | None, Option(help="Experts in the swarm plot, up to the paper's 100.")]
Images = Annotated[
    Path | None, Option(metavar="PATH", help="CIFAR, to set beside RF. [default: small digits]")
]
Trapezoid = Annotated[
    bool, Option("--trapezoid", help="Interpolate AUIN and AUOUT as the paper does.")
]


@options.reading
def open_set(
    out: study_options.Out,
    data: study_options.Data = None,
    preset: Presets = None,
    quick: study_options.Quick = False,
    methods: Methods = "",
    front_end: FrontEnd = False,
    split: Split = None,
    unknown: Unknown = None,
    devices: Devices = None,
    bursts: Bursts = None,
    backbone: options.Backbone = None,
    epochs: Epochs = None,
    batch_size: BatchSize = None,
    learning_rate: LearningRate = None,
    experts: options.Experts = None,
    swarm: Swarm = None,
    images: Images = None,
    trapezoid: Trapezoid = False,
    seed: options.Seed = 0,
    seeds: study_options.Seeds = 1,
    signal: options.Signal = None,
    device: options.Device = "auto",
    workers: study_options.Workers = None,
    ray: options.Ray = None,
    **reading: Any,
) -> None:
    """Compare IncOS-RFFI, its rivals, strong baselines and radioprint at spotting unknown devices.

    Several DATA paths are one data set, earliest first. Without --quick the paper's ResNeXt-50 is
    trained some 30 times, which takes days on a CPU.
    """
    from radioprint import studies

    settings = studies.OpenSetSettings.chosen(
        methods=[name for name in methods.split(",") if name.strip()],
        signal=signal,
        front_end=front_end,
        split=split,
        unknown=unknown,
        devices=devices,
        bursts=bursts,
        backbone=backbone,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        swarm=swarm,
        seed=seed,
        seeds=seeds,
        trapezoid=trapezoid,
        quick=quick,
        experts=experts,
    )
    runner = studies.Runner(out, ray=ray, device=device, workers=workers)
    results = studies.run_open_set(
        runner, settings, data or (), preset=preset or (), images=images, **reading
    )
    for name in (summary["data_set"] for summary in results["data_sets"]):
        rows = [row for row in results["rows"] if row["data_set"] == name]
        table = studies.metrics_table(rows, f"{name}, %")
        print_table(table.header, table.rows, table.caption)

"""`radioprint study`: the papers' experiments."""

import typer

from radioprint.cli.study_growth import conflict, incremental
from radioprint.cli.study_open_set import open_set

study = typer.Typer(no_args_is_help=True, help="Run the papers' experiments.")
study.command("open-set")(open_set)
study.command()(incremental)
study.command()(conflict)

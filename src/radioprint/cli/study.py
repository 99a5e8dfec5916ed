"""`radioprint study`: the papers' experiments."""

import typer

study = typer.Typer(no_args_is_help=True, help="Run the papers' experiments.")

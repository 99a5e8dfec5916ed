"""The command line: a thin layer over the Python API. Commands import their work when run."""

import os
import sys
from importlib import import_module

import typer

from radioprint.cli.terminal import fail, notes_and_progress
from radioprint.errors import RadioprintError

_COMMANDS = {
    "demo": "demo:demo",
    "simulate": "simulate:simulate",
    "inspect": "inspect:inspect",
    "extract": "extract:extract",
    "enroll": "enroll:enroll",
    "identify": "identify:identify",
    "list": "devices:list_devices",
    "remove": "devices:remove",
    "rename": "devices:rename",
    "evaluate": "evaluate:evaluate",
    "discover": "discover:discover",
    "watch": "watch:watch",
    "export": "export:export",
    "study": "study:study",
}


def build_app(only: str | None = None) -> typer.Typer:
    """Assemble the commands; naming the one that will run spares loading the others."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_top_level)
    for name in [only] if only in _COMMANDS else _COMMANDS:
        module, attribute = _COMMANDS[name].split(":")
        command = getattr(import_module(f"radioprint.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command line and exit."""
    # As `one_blas_thread`, but before NumPy loads, which also spares starting those threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        with notes_and_progress():
            build_app(arguments[0] if arguments else None)(arguments, prog_name="radioprint")
    except RadioprintError as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _top_level() -> None:
    """Tell radio transmitters apart by the flaws of their hardware."""

"""The command line: a thin layer over the Python API. Commands import their work when run."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import typer

from radioprint.cli import options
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
    "history": "history:history",
    "export": "export:export",
    "study": "study:study",
}


def build_app(arguments: Sequence[str] | None = None) -> typer.Typer:
    """Assemble the commands, loading only the commands and the signals that `arguments` need."""
    only = arguments[0] if arguments else None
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
    if arguments is None or (only in _COMMANDS and _has_other_options(app, arguments)):
        for command in options.WITH_SIGNAL_OPTIONS:
            options.add_signal_options(command)
    return app


def _has_other_options(app: typer.Typer, arguments: Sequence[str]) -> bool:
    """Whether the arguments ask for help, or hold an option that may be a signal's."""
    command: Any = typer.main.get_command(app)
    for word in arguments:
        command = getattr(command, "commands", {}).get(word, command)
    known = {name for parameter in command.params for name in parameter.opts}
    return any(word.startswith("--") and word.split("=")[0] not in known for word in arguments)


def main(arguments: list[str] | None = None) -> None:
    """Run the command line and exit."""
    # As `one_blas_thread`, but before NumPy loads, which also spares starting those threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The imports make many lasting objects. Searching them for cycles again and again, and
    # at the exit, would take a third of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        with notes_and_progress():
            build_app(arguments)(arguments, prog_name="radioprint")
    except RadioprintError as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _top_level() -> None:
    """Tell radio transmitters apart by the flaws of their hardware."""

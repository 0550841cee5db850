"""The `relnet` command. Each of its commands has a file in `commands/`."""

import atexit
import gc
import importlib
import io
import signal
import sys
from typing import Annotated

import typer

import relnet
from relnet.errors import RelnetError
from trainer.output import log

# In the order of `--help`. A command's module and function have its name, but for `list`.
_COMMANDS = (
    *("patterns", "query", "ask", "mcp"),
    *("demo", "train", "evaluate", "pick", "compare", "rules", "ui", "label", "predict", "extract"),
    *("serve", "list", "publish", "promote", "rollback", "prune", "remove"),
)
_OBJECTS_PER_COLLECTION = 50_000  # At the usual 700, a tenth of importing goes into collecting.
_DATA_COMMANDS = ("fetch", "check", "push")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"relnet {relnet.__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print relnet's version.")
    ] = False,
) -> None:
    """Query any log. Train a Relation Network to answer questions about stories, and serve it."""


def make_app(chosen: str | None = None) -> typer.Typer:
    """If a command is chosen, only that one is imported, which saves a third of a second."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_options)
    for name in [chosen] if chosen in _COMMANDS else _COMMANDS:
        own = "list_versions" if name == "list" else str(name)
        app.command(name)(getattr(importlib.import_module(f"trainer.commands.{own}"), own))
    if chosen not in _COMMANDS:
        data = typer.Typer(no_args_is_help=True, help="Get data to train on, and look it over.")
        for name in _DATA_COMMANDS:
            data.command()(getattr(importlib.import_module(f"trainer.commands.data_{name}"), name))
        app.add_typer(data, name="data")
    return app


def main() -> None:
    # A container's first process gets no signal that it does not handle. Unwinding also prints
    # the results so far.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # An answer may be outside the locale's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # Or Python searches every module for garbage as it exits.
    try:
        make_app(*sys.argv[1:2])(prog_name="relnet")
    except RelnetError as error:
        log(f"error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:  # A full disk, or a folder that may not be read.
        log(f"error: {error}")
        sys.exit(1)

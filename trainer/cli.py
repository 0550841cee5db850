"""The `relnet` command. Each of its commands has a file in `commands/`."""

import io
import signal
import sys
from typing import Annotated

import typer

import relnet
from relnet.errors import RelnetError
from trainer.commands import (
    compare,
    data_check,
    data_fetch,
    data_push,
    demo,
    evaluate,
    extract,
    label,
    list_versions,
    pick,
    predict,
    promote,
    prune,
    publish,
    remove,
    rollback,
    rules,
    serve,
    train,
    ui,
)
from trainer.output import log

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
data_app = typer.Typer(no_args_is_help=True, help="Get data to train on, and look it over.")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"relnet {relnet.__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print relnet's version.")
    ] = False,
) -> None:
    """Train a Relation Network to answer questions about stories, ship it, and serve it."""


for command in (demo.demo, train.train, evaluate.evaluate, pick.pick, compare.compare):
    app.command()(command)
for command in (rules.rules, ui.ui, label.label, predict.predict, extract.extract, serve.serve):
    app.command()(command)
app.command("list")(list_versions.list_versions)
for command in (publish.publish, promote.promote, rollback.rollback, prune.prune, remove.remove):
    app.command()(command)
for command in (data_fetch.fetch, data_check.check, data_push.push):
    data_app.command()(command)
app.add_typer(data_app, name="data")


def main() -> None:
    # A container's first process gets no signal that it does not handle. Unwinding also prints
    # the results so far.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # An answer may be outside the locale's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="relnet")
    except RelnetError as error:
        log(f"error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:  # A full disk, or a folder that may not be read.
        log(f"error: {error}")
        sys.exit(1)

"""`relnet patterns`."""

import dataclasses
import json
from typing import Annotated

import typer

import relnet
from relnet.logs.config import LogConfig
from relnet.runtime.process import keep_freed_memory
from trainer.commands.options import JsonOption, LogArgument, with_config_flags
from trainer.output import warnings_afterwards

_SHOWN = 30


@with_config_flags
def patterns(
    log: LogArgument,
    config: LogConfig,
    top: Annotated[
        int | None,
        typer.Option(min=1, help=f"How many to show: {_SHOWN} and any new ones, or all as JSON."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show the kinds of entry in any log, commonest first. It needs no model."""
    from trainer.pattern_list import print_patterns

    keep_freed_memory()
    with warnings_afterwards():
        found = relnet.patterns(log, progress=True, **vars(config))
    if as_json:
        for one in found[:top]:
            print(json.dumps(dataclasses.asdict(one), default=str))
    else:
        print_patterns(found, top or _SHOWN, marks_new=config.since is not None)

"""`relnet ask`."""

import json
import shlex
from typing import Annotated

import typer

import relnet
from relnet.llm.config import LlmConfig
from relnet.logs.config import LogConfig
from relnet.registry.store import DEFAULT_STORE
from relnet.runtime.process import keep_freed_memory
from trainer.commands.options import JsonOption, LogArgument, StoreOption, with_config_flags
from trainer.output import log as log_line
from trainer.output import warnings_afterwards


@with_config_flags
def ask(
    log: LogArgument,
    question: Annotated[str, typer.Argument(help="In your own words.")],
    # Not RELNET_TASK, which may name several.
    task: Annotated[
        str | None, typer.Option(help="A task that answers it, if it was taught to.")
    ] = None,
    store: StoreOption = DEFAULT_STORE,
    save: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A rules file to try first, and to add a new rule to."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what would be sent, and send nothing.")
    ] = False,
    *,
    llm: LlmConfig,
    config: LogConfig,
    as_json: JsonOption = False,
) -> None:
    """Ask a log anything. A language model writes the rule; its key comes from RELNET_LLM_KEY."""
    from trainer.log_answer import print_answer, print_request

    keep_freed_memory()
    with warnings_afterwards():
        options = {"task": task, "store": store, "save": save, **vars(llm), **vars(config)}
        given = relnet.ask(log, question, dry_run=dry_run, progress=True, **options)
    if as_json:
        print(json.dumps(given.request or given.reply(), default=str))
    elif given.request:
        print_request(given.request)
    else:
        print_answer(given)
    if dry_run and not given.request:
        log_line(f"the {given.source} answers this, so nothing would be sent")
    if save and given.saved:
        log_line(f"saved; next: relnet train --task NAME --rules {shlex.quote(save)}")

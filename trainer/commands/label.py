"""`relnet label`."""

import dataclasses
import json
import shlex
from collections.abc import Iterator
from typing import Annotated

import typer

import relnet
from relnet.errors import RelnetError
from relnet.intervals import describe_accuracy
from relnet.llm.config import LabelConfig
from trainer.commands.options import (
    ChoicesOption,
    ColumnsOption,
    FieldsOption,
    JsonOption,
    with_config_flags,
)
from trainer.output import log, printable


@with_config_flags
def label(
    # Not RELNET_DATA, which names training data.
    data: Annotated[
        list[str],
        typer.Option(help="Records, a table or a folder of text files. May be repeated."),
    ],
    out: Annotated[str, typer.Option(help="A new .jsonl or .csv file, for `train`.")],
    fields: FieldsOption = None,
    columns: ColumnsOption = None,
    choices: ChoicesOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show a prompt and the cost, and send nothing.")
    ] = False,
    *,
    config: LabelConfig,
    as_json: JsonOption = False,
) -> None:
    """Have a language model label what has no label. Its key comes from RELNET_LLM_KEY."""
    options = dataclasses.asdict(config) | {"fields": fields, "columns": columns}
    done = relnet.label(data, out, choices=choices, dry_run=dry_run, progress=True, **options)
    if as_json:
        row = dataclasses.asdict(done) | ({} if dry_run else {"prompt": None})
        print(json.dumps(row, default=str))
    else:
        lines = _plan(done) if dry_run else _outcome(done, out)
        print(*map(printable, lines), sep="\n")
    if not dry_run and not done.labelled:
        raise RelnetError(f"nothing was labelled; {done.review_file} says why")
    if not dry_run:
        arguments = ["--data", out, *(["--fields", fields] if fields else [])]
        arguments += ["--choices", choices] if choices else []
        log(f"next: relnet train {shlex.join(arguments)}")


def _plan(done: "relnet.Labelling") -> Iterator[str]:
    for message in done.prompt:
        yield from (f"[{message['role']}]", *message["content"].splitlines(), "")
    yield (
        f"{done.questions:,} questions have no label. That takes {done.requests:,} requests, with "
        f"about {done.estimated_tokens:,} tokens of prompts; {done.cached:,} more are cached."
    )
    if long := sum(done.set_aside.values()):
        yield f"{long:,} questions would be set aside: their prompts are over --max-prompt-tokens."


def _outcome(done: "relnet.Labelling", out: str) -> Iterator[str]:
    yield f"Labelled {done.labelled:,} of {done.questions:,} questions, in {out}."
    if done.set_aside:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in done.set_aside.items())
        yield f"Set aside in {done.review_file}: {reasons}."
    if done.agreement is None:
        yield "Its agreement with people is unknown: give some labelled stories too."
    else:
        share = describe_accuracy(done.agreement, done.kept_back)
        yield f"Agreement with people's labels: {share}."
    yield f"Sent {done.requests:,} requests, of {done.tokens:,} tokens; {done.cached:,} cached."

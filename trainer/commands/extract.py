"""`relnet extract`."""

import dataclasses
from typing import Annotated

import typer

import relnet
from relnet.networks.torch_settings import tune_torch_if_loaded
from relnet.registry.store import DEFAULT_STORE
from relnet.runtime.resource_limits import allowed_cores
from trainer.commands.options import ColumnsOption, JsonOption, StoreOption, VersionOption
from trainer.output import log, print_row


def extract(
    task: Annotated[str, typer.Option(envvar="RELNET_TASK", help="A task that has fields.")],
    # Not RELNET_DATA, which names training data.
    data: Annotated[
        list[str],
        typer.Option(help="A file with a story a row, or a folder of text files. May be repeated."),
    ],
    out: Annotated[str, typer.Option(help="A new .csv, .tsv, .xlsx, .parquet or .jsonl file.")],
    columns: ColumnsOption = None,
    store: StoreOption = DEFAULT_STORE,
    version: VersionOption = None,
    min_score: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="Mark rows with a score under this: the model's own, or else 0.9."
        ),
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes: one a core.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Fill in a model's fields for new stories, and write the table."""
    predictor = relnet.load(store, task, version)
    tune_torch_if_loaded()
    found = relnet.extract_file(
        predictor,
        data,
        out,
        columns=columns,
        min_score=min_score,
        jobs=jobs or allowed_cores(),
        progress=True,
    )
    counts = dataclasses.asdict(found)
    if first := counts.pop("first_error"):
        log(f"warning: {found.errors:,} of {found.rows:,} rows have an error; the first: {first}")
    print_row({"task": predictor.task, "version": predictor.version, **counts}, as_json)

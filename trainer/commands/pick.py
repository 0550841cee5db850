"""`relnet pick`."""

import json
import statistics
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import relnet
from relnet.data.export import json_lines
from relnet.data.formats import read_records
from relnet.data.records import gather
from relnet.data.writing import Record, naming_its_file, write_records
from relnet.files.paths import data_path
from relnet.files.whole_files import check_new, creating
from relnet.registry.store import DEFAULT_STORE
from trainer.commands.options import ColumnsOption, StoreOption, VersionOption
from trainer.output import log

if TYPE_CHECKING:
    from relnet import DoubtfulLabel, Pick


def pick(
    # Not RELNET_DATA, which names training data.
    data: Annotated[
        list[str], typer.Option(help="A file of records, which need no answers. May be repeated.")
    ],
    task: Annotated[str, typer.Option(envvar="RELNET_TASK", help="The task whose model answers.")],
    count: Annotated[int, typer.Option(min=1, help="How many records to pick.")] = 100,
    doubtful: Annotated[
        bool,
        typer.Option("--doubtful", help="Pick labelled records whose labels may well be wrong."),
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="A new .jsonl or .csv file, in place of standard output.")
    ] = None,
    columns: ColumnsOption = None,
    store: StoreOption = DEFAULT_STORE,
    version: VersionOption = None,
) -> None:
    """Choose the records most worth labelling: the model is unsure of them, and they differ."""
    from relnet.evaluation.picking import pick_examples
    from relnet.evaluation.wrong_labels import doubtful_examples
    from relnet.networks.torch_settings import tune_process

    if out is not None:
        check_new(out)
        out.parent.mkdir(parents=True, exist_ok=True)
    tune_process()
    predictor = relnet.load(store, task, version)
    parser = predictor.parser(labelled=doubtful, columns=columns, tables=True)
    examples = gather(one for path in data for one in read_records(data_path(path), parser))
    if doubtful:
        labels = doubtful_examples(predictor, examples, count)
        _write(labels, out)
        disputed = sum(one.doubt > 0 for one in labels)
        log(f"picked {len(labels):,} of {len(examples):,} labels; the model disputes {disputed:,}")
        return
    _write(picks := pick_examples(predictor, examples, count), out)
    log(
        f"picked {len(picks):,} of {len(examples):,} records, in "
        f"{len({one.wording for one in picks}):,} wordings, with a mean score of "
        f"{statistics.fmean(one.prediction.score for one in picks):.2f}"
    )


def _write(picks: "Sequence[Pick | DoubtfulLabel]", out: Path | None) -> None:
    picked, records = [one.example for one in picks], (one.record() for one in picks)
    if out is not None:
        write_records(out, picked, records, opening=creating)
    else:
        _print(map(naming_its_file, picked, records))
        if any(example.context_file for example in picked):
            log("the records name their stories' files: save them beside the input, or give --out")


def _print(records: Iterable[Record]) -> None:
    if sys.stdout.isatty():  # Escaped, so that a story cannot drive the terminal.
        sys.stdout.writelines(f"{json.dumps(record)}\n" for record in records)
    else:
        sys.stdout.buffer.writelines(json_lines(records))

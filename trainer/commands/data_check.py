"""`relnet data check`."""

import dataclasses
import json
from collections.abc import Collection, Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated

import typer

from relnet.config import ModelConfig
from relnet.data.config import DataConfig
from relnet.data.files import TaskFiles, find_tasks, unread_files
from relnet.data.holdout import NOTES, TOO_FEW
from relnet.data.records import RecordParser
from relnet.errors import InputError, quote
from relnet.files.paths import DataPath, data_path
from relnet.registry.description import describe_selection
from relnet.tasks import task_list
from trainer.commands.options import (
    JsonOption,
    TasksOption,
    one_path_from_variable,
    with_config_flags,
)
from trainer.output import Results, log, printable

if TYPE_CHECKING:
    from relnet.evaluation.data_check import DataCheck
    from relnet.evaluation.sample_split import SampleSplit


@with_config_flags
def check(
    paths: Annotated[
        list[str],
        typer.Argument(
            envvar="RELNET_DATA", callback=one_path_from_variable, help="As for train's --data."
        ),
    ],
    task: TasksOption = "all",
    *,
    model_config: ModelConfig,
    data_config: DataConfig,
    as_json: JsonOption = False,
) -> None:
    """Describe a data set, and what could make its scores mislead."""
    from relnet.evaluation.data_check import check_splits

    results = Results(as_json=as_json)
    tasks = find_tasks(list(map(data_path, paths)), task_list(task), None)
    stories: set[DataPath] = set()
    for files in tasks:
        parser = RecordParser.for_data(data_config)
        try:
            splits = files.splits(parser)
        except InputError as error:
            results.fail(files.task, error)
            continue
        finally:
            stories |= parser.context_files.paths
        as_sets = data_config.unordered_answers or files.has_set_answers
        config = dataclasses.replace(data_config, unordered_answers=as_sets)
        found = check_splits(splits, model_config, config)
        if "train" in found.sizes and "valid" not in found.sizes:
            log(f"warning: {files.task} {TOO_FEW}")
        for warning in found.warnings:
            log(f"warning: {files.task}: {warning}")
        if as_json:
            print(json.dumps({"task": files.task, **dataclasses.asdict(found)}), flush=True)
        else:
            names = {split: files.name(split) for split in files.paths}
            lines = (f"  {line}".rstrip() for line in _describe(found, names))
            print(files.task, *map(printable, lines), "", sep="\n", flush=True)
    warn_of_unread_files(paths, task, tasks, stories)
    raise typer.Exit(results.finish())  # Only data that cannot be read is a failure.


def warn_of_unread_files(
    paths: list[str], task: str, found: list[TaskFiles], stories: Collection[DataPath]
) -> None:
    if task_list(task) is None and all(data_path(path).is_dir() for path in paths):
        for unread in (path for path in unread_files(found) if path not in stories):
            log(f"warning: {unread} is not read; splits are named like train.csv and test.jsonl")


def _describe(found: "DataCheck", names: dict[str, str]) -> Iterator[str]:
    unreachable, selection = found.unreachable, found.selection

    def file(split: str) -> str:
        return names.get(split) or names["train"]

    past = f"over {found.window} sentences"
    yield f"split  questions  stories  median length  longest  {past}  file"
    for split, sizes in found.sizes.items():
        is_set_aside = split not in names
        yield (
            f"{split:5}  {sizes.questions:9,}  {sizes.stories:7,}  {sizes.median_sentences:13g}  "
            f"{sizes.most_sentences:7,}  {sizes.past_window / sizes.questions:{len(past)}.1%}  "
            f"{'set aside from ' * is_set_aside}{file(split)}"
        )
    if found.holdout and (note := NOTES.get(found.holdout)):
        yield f"Note: {note}."
    yield ""
    yield from _describe_sample(found.sample) if found.sample else ()
    for name, own in found.fields.items():
        yield (
            f"Field {quote(name)}: filled in {own.filled:.1%} of {own.rows:,} rows, and "
            f"{own.copied:.1%} of those are in the story; {own.distinct_answers:,} different, "
            f"such as {', '.join(map(quote, own.commonest_answers)) or 'none'}"
        )
    spread = (f"{quote(answer)} {share:.1%}" for answer, share in found.commonest_answers.items())
    yield f"Answers: {found.distinct_answers:,} different; most often {', '.join(spread)}"
    if not found.overlaps:
        yield f"Majority baseline: {max(found.commonest_answers.values()):.1%}"
    for title, name in (
        ("Majority baseline", "majority_baseline"),
        ("Questions that also occur in training", "in_training"),
        ("Answers that training never gives", "new_answers"),
    ):
        if shares := [f"{s} {getattr(one, name):.1%}" for s, one in found.overlaps.items()]:
            yield f"{title}: {', '.join(shares)}"
    yield f"Questions with contradictory labels: {found.contradictory_questions:,}"
    for clash in found.contradictions:
        labels = (f"{quote(x.answer)} at {PurePath(x.file).name}:{x.line}" for x in clash.labels)
        yield f"  {quote(clash.question)}: {', '.join(labels)}"
    if "train" in found.sizes:
        yield f"Answers that the model could never give: {sum(u.questions for u in unreachable):,}"
        yield from (f"  {one}" for one in unreachable)
        if unreachable:
            yield "  That is of the network. If they count, add up or list, train may find a rule."
    if selection and selection["long_stories"]:
        yield f"{describe_selection(selection)}; --window sets how many are read."


def _describe_sample(sample: "SampleSplit") -> Iterator[str]:
    yield (
        f"The story at {PurePath(sample.where).name} has {sample.sentences:,} sentences in "
        f"{sample.entries:,} entries; --entry-start splits it otherwise. The first are:"
    )
    for entry in sample.first_entries:
        rest = f" to {quote(entry.last)}, {entry.sentences:,} sentences"
        yield f"  {quote(entry.first)}{rest * (entry.sentences > 1)}"
    yield ""

"""`relnet data push`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from relnet.data.config import DataConfig
from relnet.data.context_files import locate, parts_of
from relnet.data.files import TaskFiles, file_that_hides_folders, find_tasks, splits_in
from relnet.data.formats import read_records, split_suffix
from relnet.data.records import RecordParser, gather
from relnet.data.splits import SPLITS, parse_stem
from relnet.errors import InputError
from relnet.files.paths import DataPath, data_path
from relnet.tasks import task_list
from trainer.commands.data_check import warn_of_unread_files
from trainer.commands.options import ColumnsOption, FieldsOption, JsonOption, TasksOption
from trainer.output import Results, log

if TYPE_CHECKING:
    from relnet.files.bucket import BucketPath


def push(
    path: Annotated[str, typer.Argument(help="As for train's --data.")],
    destination: Annotated[str, typer.Argument(help="s3://bucket/prefix, to give as --data.")],
    task: TasksOption = "all",
    columns: ColumnsOption = None,
    fields: FieldsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a data set, and copy its splits and stories to S3, in a folder for each task."""
    from relnet.files.bucket import bucket_path

    folder, results = bucket_path(destination), Results(as_json=as_json)
    found = find_tasks(data_path(path), task_list(task), None)
    stories = _push(found, folder, DataConfig(columns=columns, fields=fields), results)
    warn_of_unread_files([path], task, found, stories)
    results.finish()
    arguments = ["--data", str(folder), *(["--columns", columns] if columns else [])]
    arguments += ["--fields", fields] if fields else []
    log(f"next: relnet train {shlex.join(arguments)}")


def _push(
    found: list[TaskFiles], destination: "BucketPath", config: DataConfig, results: Results
) -> set[DataPath]:
    """Nothing is sent unless every file can be read: tonight's run will depend on them.

    Return the files that the records name as their stories.
    """
    if blocker := file_that_hides_folders(destination):
        raise InputError(
            f"{blocker} would hide the folders that push makes beside it; choose another prefix"
        )
    if faults := [fault for files in found for fault in files.faults]:
        raise InputError(faults[0])
    sizes: dict[DataPath, int] = {}
    stories: dict[str, dict[str, DataPath]] = {files.task: {} for files in found}
    for files in found:
        parser = RecordParser.for_data(config)
        for source in (path for paths in files.paths.values() for path in paths):
            examples = gather(read_records(source, parser))
            sizes[source] = len(examples)
            stories[files.task] |= _stories(source, {one.context_file for one in examples} - {""})
    for files in found:
        folder = destination / files.task
        for name, source in sorted(
            stories[files.task].items()
        ):  # Before the records that need them.
            (folder / name).write_bytes(source.read_bytes())
            log(f"{files.task}: copied the story {folder / name}")
        earlier = [(split, folder / path.name) for _, split, path in splits_in(folder)]
        # A new task is found only once it has its training file.
        for split in (split for split in reversed(SPLITS) if split in files.paths):
            paths, targets = files.paths[split], []
            for number, source in enumerate(paths):
                shard = f"-{number:05}-of-{len(paths):05}" if len(paths) > 1 else ""
                # Under .txt, a file's content decides its format.
                target = folder / f"{split}{shard}{split_suffix(source.name)[1] or '.txt'}"
                target.write_bytes(source.read_bytes())
                results.add({"task": files.task, "file": str(target), "questions": sizes[source]})
                targets.append(target)
            for old in (path for kind, path in earlier if kind == split and path not in targets):
                old.unlink()  # Or the task would have two files for one split.
                log(f"{files.task}: replaced {old}")
        for kept in (path for split, path in earlier if split not in files.paths):
            log(f"warning: {files.task}: {kept} is not part of this push, and was left as it is")
    return {path for own in stories.values() for path in own.values()}


def _stories(records: DataPath, names: set[str]) -> dict[str, DataPath]:
    """Return the context files, by their paths from the records' folder."""
    found = {"/".join(parts_of(name)): locate(records.parent, name) for name in names}
    for name in found:
        stem, suffix = split_suffix(name)
        if "/" not in name and suffix and (split := parse_stem(stem)) and not split.prefix:
            raise InputError(f"the story {found[name]} would be taken for a split; rename it")
    return found

"""`relnet data push`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from relnet.data.files import SPLITS, TaskFiles, file_that_hides_folders, splits_in
from relnet.data.formats import SUFFIXES
from relnet.errors import InputError
from trainer.commands.data_check import find_splits
from trainer.commands.options import JsonOption, TasksOption
from trainer.output import Results, log

if TYPE_CHECKING:
    from relnet.data.bucket import BucketPath


def push(
    path: Annotated[str, typer.Argument(help="As for train's --data.")],
    destination: Annotated[str, typer.Argument(help="s3://bucket/prefix, to give as --data.")],
    task: TasksOption = "all",
    as_json: JsonOption = False,
) -> None:
    """Check a data set, and copy its splits to S3, in a folder for each task."""
    from relnet.data.bucket import bucket_path

    folder, results = bucket_path(destination), Results(as_json=as_json)
    _push(find_splits(path, task), folder, results)
    results.finish()
    log(f"next: relnet train --data {shlex.quote(str(folder))}")


def _push(found: list[TaskFiles], destination: "BucketPath", results: Results) -> None:
    """Nothing is sent unless every file can be read: tonight's run will depend on them."""
    if blocker := file_that_hides_folders(destination):
        raise InputError(
            f"{blocker} would hide the folders that push makes beside it; choose another prefix"
        )
    sizes = {(f.task, s): len(f.read(s)) for f in found for s in SPLITS if s in f.paths}
    for files in found:
        folder = destination / files.task
        earlier = [(split, folder / path.name) for _, split, path in splits_in(folder)]
        for split in reversed(SPLITS):  # A new task is found only once it has its training file.
            if source := files.paths.get(split):
                suffix = source.suffix.lower()
                target = folder / f"{split}{suffix if suffix in SUFFIXES else '.txt'}"
                target.write_bytes(source.read_bytes())
                questions = sizes[files.task, split]
                results.add({"task": files.task, "file": str(target), "questions": questions})
                for old in (path for kind, path in earlier if kind == split and path != target):
                    old.unlink()  # Or the task would have two files for one split.
                    log(f"{files.task}: replaced {old}")
        for kept in (path for split, path in earlier if split not in files.paths):
            log(f"warning: {files.task}: {kept} is not part of this push, and was left as it is")

"""`relnet data push`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from relnet.data.files import TaskFiles, file_that_hides_folders, splits_in
from relnet.data.formats import read_records, split_suffix
from relnet.data.records import RecordParser, gather
from relnet.data.splits import SPLITS
from relnet.errors import InputError
from trainer.commands.data_check import find_splits
from trainer.commands.options import ColumnsOption, JsonOption, TasksOption
from trainer.output import Results, log

if TYPE_CHECKING:
    from relnet.data.bucket import BucketPath


def push(
    path: Annotated[str, typer.Argument(help="As for train's --data.")],
    destination: Annotated[str, typer.Argument(help="s3://bucket/prefix, to give as --data.")],
    task: TasksOption = "all",
    columns: ColumnsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a data set, and copy its splits to S3, in a folder for each task."""
    from relnet.data.bucket import bucket_path

    folder, results = bucket_path(destination), Results(as_json=as_json)
    _push(find_splits([path], task), folder, columns, results)
    results.finish()
    arguments = ["--data", str(folder), *(["--columns", columns] if columns else [])]
    log(f"next: relnet train {shlex.join(arguments)}")


def _push(
    found: list[TaskFiles], destination: "BucketPath", columns: str | None, results: Results
) -> None:
    """Nothing is sent unless every file can be read: tonight's run will depend on them."""
    if blocker := file_that_hides_folders(destination):
        raise InputError(
            f"{blocker} would hide the folders that push makes beside it; choose another prefix"
        )
    if faults := [fault for files in found for fault in files.faults]:
        raise InputError(faults[0])
    sources = (path for files in found for paths in files.paths.values() for path in paths)
    sizes = {p: len(gather(read_records(p, RecordParser(columns=columns)))) for p in sources}
    for files in found:
        folder = destination / files.task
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

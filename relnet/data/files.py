"""Finding the tasks under the `--data` paths, and loading their splits."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from relnet.data.config import DataConfig
from relnet.data.corrections import corrected
from relnet.data.examples import Dataset, Example
from relnet.data.fields import parse_fields
from relnet.data.formats import TEXT_SUFFIXES, read_records, split_suffix
from relnet.data.holdout import make_dataset
from relnet.data.records import RecordParser, gather
from relnet.data.splits import SPLIT_NAMES, SPLITS, Split, SplitName, looks_like_split, parse_stem
from relnet.errors import InputError
from relnet.files.paths import DataPath
from relnet.tasks import task_name, task_order

Splits = dict[str, list[Example]]

# Both published layouts: qa1_train.txt and qa1_single-supporting-fact_train.txt.
BABI_FILE = re.compile(r"(qa[0-9]{1,2})_(?:.+_)?(train|valid|test)\.txt(?:\.gz)?", re.IGNORECASE)
_SET_TASK = "qa8"  # bAbI defines its answers as sets. Task 19's lists are paths, in order.


@dataclass(frozen=True)
class TaskFiles:
    task: str
    paths: dict[str, list[DataPath]] = field(default_factory=dict)  # By split.
    faults: list[str] = field(default_factory=list)  # Raised on reading, to spare the other tasks.

    @property
    def has_set_answers(self) -> bool:
        """Only bAbI's own files have: as they are published, or as `data push` names them."""
        return any(all(map(_is_set_task, paths)) for paths in self.paths.values())

    def name(self, split: str) -> str:
        """Name a split's files in a few words."""
        first, *others = self.paths[split]
        return f"{first.name} and {len(others)} more" if others else first.name

    def read(self, split: Split, parser: RecordParser | None = None) -> list[Example]:
        return corrected({split: self._read(split, parser)})[split]

    def _read(self, split: Split, parser: RecordParser | None) -> list[Example]:
        if self.faults:
            raise InputError(self.faults[0])
        parser = parser or RecordParser()
        return [one for path in self.paths[split] for one in gather(read_records(path, parser))]

    def splits(self, parser: RecordParser, given: Splits | None = None) -> Splits:
        """Read each split that is not given, and apply the page's corrections."""
        unread = (split for split in SPLITS if split in self.paths and split not in (given or {}))
        return corrected({split: self._read(split, parser) for split in unread} | (given or {}))

    def load(self, config: DataConfig | None = None, given: Splits | None = None) -> Dataset:
        config, paths = config or DataConfig(), self.paths["train"]
        dataset = make_dataset(
            self.splits(RecordParser.for_data(config), given),
            f"{paths[0].absolute().parent.name}/{self.name('train')}",
            config.unordered_answers or self.has_set_answers,
            ", ".join(map(str, paths)),
            parse_fields(config.fields),
        )
        files = [str(path.resolve()).encode(errors="replace").decode() for path in paths]
        return replace(dataset, files=files, columns=config.columns)


def find_tasks(
    data: DataPath | Sequence[DataPath], tasks: list[str] | None, split: Split | None
) -> list[TaskFiles]:
    """Return the named tasks, or all that have `split`. A single file is taken as that split.

    With no `split`, any will do, and a single file is the split that its name says, or `train`.
    """
    paths = list(data) if isinstance(data, Sequence) else [data]
    if absent := next((path for path in paths if not path.exists()), None):
        raise InputError(f"{absent} does not exist; check the path. `relnet data fetch` gets bAbI")
    every = _tasks_in(paths[0], tasks, split) if len(paths) == 1 else _joined(paths, tasks, split)
    found = {files.task: files for files in every if split in (None, *files.paths)}
    place, kind = " with ".join(map(str, paths)), split or "train"
    if not found:
        raise InputError(f"{place} has no {kind} file; name one like {kind}.csv")
    if missing := [task for task in tasks or () if task not in found]:
        raise InputError(
            f"{place} has no {kind} file for {', '.join(missing)}; it has {', '.join(found)}"
        )
    return [found[task] for task in tasks or sorted(found, key=task_order)]


def _tasks_in(path: DataPath, tasks: list[str] | None, split: Split | None) -> list[TaskFiles]:
    if not path.is_dir():
        return [_single_file(path, tasks, split)]
    if found := [files for files in _scan(path, tasks) if split in (None, *files.paths)]:
        return found
    kind, nested = split or "train", babi_subfolders(path)
    raise InputError(
        f"{path} has no file such as {kind}.jsonl or {kind}.csv, no folder with one, and no "
        f"file named like qa1_{kind}.txt; "
        + (f"try {' or '.join(nested)}" if nested else "rename a file, or give its own path")
    )


def _joined(paths: list[DataPath], tasks: list[str] | None, split: Split | None) -> list[TaskFiles]:
    """A path that holds one task joins the task that is named, or else that of the first path.

    For training, a file is the split that its name says, so that one can be the validation split.
    """
    joined: dict[str, TaskFiles] = {}
    only, seen = tasks if tasks and len(tasks) == 1 else None, set()
    for path in paths:
        found = _tasks_in(path, only, "test" if split == "test" else None)
        if tasks and not any(files.task in tasks for files in found):
            has = ", ".join(files.task for files in found)
            raise InputError(f"{path} has nothing for {', '.join(tasks)}; it has {has}")
        if not tasks and not joined and len(found) == 1:
            only = [found[0].task]
        for files in found:
            whole = joined.setdefault(files.task, TaskFiles(files.task))
            whole.faults.extend(files.faults)
            for kind, file in ((k, file) for k, some in files.paths.items() for file in some):
                if (key := (files.task, kind, str(file.resolve()))) not in seen:
                    seen.add(key)
                    whole.paths.setdefault(kind, []).append(file)
    return list(joined.values())


def babi_subfolders(folder: DataPath) -> list[str]:
    """Return the paths of the folders directly inside `folder` that hold bAbI files."""
    inside = (path for child in _listing(folder, "*") for path in _listing(child, "*"))
    return sorted({str(path.parent) for path in inside if BABI_FILE.fullmatch(path.name)})


def unread_files(found: Iterable[TaskFiles]) -> list[DataPath]:
    """Return the files that lie beside these tasks' splits and look like splits, but are not."""
    read = {path for files in found for paths in files.paths.values() for path in paths}
    folders = {path.parent for path in read}
    beside = (path for folder in sorted(folders, key=str) for path in _listing(folder, "[!.]*"))
    return [path for path in beside if path not in read and looks_like_split(path.name)]


def file_that_hides_folders(folder: DataPath) -> DataPath | None:
    """Return a file that makes `folder` a data set itself, so that its subfolders are not read."""
    babi = (path for path in _listing(folder, "*") if BABI_FILE.fullmatch(path.name))
    own = (path for _, split, path in splits_in(folder) if split == "train")
    return next(babi, None) or next(own, None)


def _listing(folder: DataPath, pattern: str) -> list[DataPath]:
    paths: list[DataPath] = [*folder.iterdir()] if folder.is_dir() else []
    return sorted((path for path in paths if fnmatchcase(path.name, pattern)), key=str)


def _is_set_task(path: DataPath) -> bool:
    if named := BABI_FILE.fullmatch(path.name):
        return task_name(named[1]) == _SET_TASK
    return path.absolute().parent.name == _SET_TASK and path.name.endswith((".txt", ".txt.gz"))


def _scan(folder: DataPath, tasks: list[str] | None) -> list[TaskFiles]:
    """Take bAbI's files, or else the folder's own splits, or else each subfolder's."""
    matches = ((BABI_FILE.fullmatch(path.name), path) for path in _listing(folder, "*"))
    if babi := [(task_name(match[1]), match[2].lower(), path) for match, path in matches if match]:
        return _group(babi)
    own = splits_in(folder)
    inside = [one for path in _listing(folder, "[!.]*") for one in splits_in(path)]
    if inside and not any(split == "train" for _, split, _ in own):
        return _group((_task(path.parent.name, path), split, path) for _, split, path in inside)
    if len({prefix for prefix, _, _ in own}) == 1:
        task = _only_task(folder, tasks, own[0][0] or folder.resolve().name)
        return _group((task, split, path) for _, split, path in own)
    return _group((_task(prefix, path), split, path) for prefix, split, path in own)


def splits_in(folder: DataPath) -> list[tuple[str, Split, DataPath]]:
    """Return each file's prefix and split. Beside a plain train.csv, old_train.csv is none."""
    found = [
        (named.prefix, named.split, path)
        for path in _listing(folder, "[!.~]*")
        if split_suffix(path.name)[1] and not BABI_FILE.fullmatch(path.name)
        if (named := _split_name(path))
    ]
    return [one for one in found if not one[0]] or found


def _split_name(path: DataPath) -> SplitName | None:
    return parse_stem(split_suffix(path.name)[0])


def _group(found: Iterable[tuple[str, str, DataPath]]) -> list[TaskFiles]:
    tasks: dict[str, TaskFiles] = {}
    for task, split, path in found:
        tasks.setdefault(task, TaskFiles(task)).paths.setdefault(split, []).append(path)
    for files in tasks.values():
        for split, paths in files.paths.items():
            # A workbook or a compressed copy often lies beside the text that was made from it.
            paths[:] = list(filter(_is_plain_text, paths)) or paths
            if fault := _ambiguity(paths, f"{files.task}'s {split}"):
                files.faults.append(fault)
    return list(tasks.values())


def _is_plain_text(path: DataPath) -> bool:
    named = _split_name(path)
    is_whole = named is None or not (named.has_version or named.shard)
    return is_whole and path.suffix.lower() in TEXT_SUFFIXES


def _ambiguity(paths: list[DataPath], split: str) -> str | None:
    """A split is one file, or all the shards of one set."""
    shards = [named.shard for named in map(_split_name, paths) if named and named.shard]
    numbers, counts = {number for number, _ in shards}, {count for _, count in shards}
    if len(numbers) == len(paths) and len(counts) == 1:
        if counts == {len(paths)}:
            return None
        return f"{paths[0].parent} has {len(paths)} of {split} {max(counts)} shards; copy them all"
    if len(paths) == 1:
        return None
    return f"{paths[0]} and {paths[-1]} are both {split} file; remove one, or give each with --data"


def _single_file(path: DataPath, tasks: list[str] | None, split: Split | None) -> TaskFiles:
    name, named_split = split_suffix(path.name)[0], None
    if parts := BABI_FILE.fullmatch(path.name):
        name, named_split = parts[1], SPLIT_NAMES[parts[2].lower()]
    elif (named := _split_name(path)) and named.has_version:
        # Its name stays whole, and it may be trained on: test-v2.csv need not be a test split.
        named_split = None if split else named.split
    elif named:
        name, named_split = named.prefix or path.absolute().parent.name, named.split
    if split == "train" and named_split == "test":
        raise InputError(f"{path} is a test split, which is never trained on; name its folder")
    return TaskFiles(_only_task(path, tasks, name), {split or named_split or "train": [path]})


def _only_task(path: DataPath, tasks: list[str] | None, own_name: str) -> str:
    if tasks and len(tasks) > 1:
        raise InputError(f"{path} holds one task, but --task names {len(tasks)}")
    return tasks[0] if tasks else _task(own_name, path)


def _task(name: str, path: DataPath) -> str:
    """Make a task's name of a file's or a folder's: "My Data" gives my-data."""
    try:
        return task_name(re.sub(r"[^\w-]+", "-", name).strip("-"))
    except InputError as error:
        raise InputError(f"{path}: {error}. Rename it, or give it alone with --task") from None

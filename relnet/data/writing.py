"""Writing records to a file that every command can read again, with each long story only once."""

import csv
import hashlib
import io
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from relnet.data.cells import guarded
from relnet.data.examples import Example
from relnet.data.export import PLACE_FIELD, json_lines
from relnet.data.records import split_answer
from relnet.files.whole_files import is_stream, replacing
from relnet.text.story import Story

STORIES_FOLDER = "relnet-stories"  # Beside the records. Each file is named for its content.
LONG_STORY = 16_000  # Characters. A spreadsheet's cell holds about twice as many.
_SEPARATORS = {".csv": ",", ".tsv": "\t"}

Record = Mapping[str, Any]


def write_records(
    path: Path,
    examples: Sequence[Example],
    records: Iterable[Record],
    last: Sequence[str] = (),
    *,
    opening: Callable[[Path], AbstractContextManager[BinaryIO]] = replacing,
) -> None:
    """Write each example's record: as a table if the file's name says so, or else as JSON Lines.

    A table ends with the columns `last`, even if it has no rows.
    """
    separator = _SEPARATORS.get(path.suffix.lower())
    if is_stream(path):
        records = map(naming_its_file, examples, records)
    else:
        records = _with_story_files(path.parent, examples, records, is_table=bool(separator))
    with opening(path) as file:
        if separator:
            _write_table(file, list(map(_cells, records)), separator, last)
        else:
            file.writelines(json_lines(records))


def all_have(path: Path, field: str) -> bool:
    """Say whether a file holds nothing but records with this field, as one that we wrote would."""
    separator = _SEPARATORS.get(path.suffix.lower())
    with suppress(ValueError, RecursionError, csv.Error), path.open("rb") as file:
        if separator:
            header = file.readline().decode("utf-8-sig")
            return not header or field in next(csv.reader([header], delimiter=separator))
        return all(isinstance(one, dict) and field in one for one in map(json.loads, file))
    return False


def naming_its_file(example: Example, record: Record) -> Record:
    """For output that has no folder of its own: name the story's file as the input did."""
    return with_context_file(record, example.context_file) if example.context_file else record


def story_name(story: Story) -> str:
    """Return the path of its copy, from the records' folder."""
    notes, key = story.log.indexes, (story_name, len(story))
    if key not in notes:
        notes[key] = context_name(story.context)
    return str(notes[key])


def context_name(context: str | Sequence[str]) -> str:
    """As `story_name`, for a story that has not been split."""
    return f"{STORIES_FOLDER}/{hashlib.sha256(_as_text(context)).hexdigest()[:16]}.txt"


def _with_story_files(
    folder: Path, examples: Sequence[Example], records: Iterable[Record], *, is_table: bool
) -> Iterator[Record]:
    """Copy a story to a file if it came from one, or is long and shared or too long for a cell.

    It is a copy, so that a log that goes on growing cannot make the labels wrong.
    """
    uses = Counter(map(_identity, examples))
    names: dict[object, str | None] = {}
    for example, record in zip(examples, records, strict=True):
        story, key = example.query.story, _identity(example)
        if key not in names:
            is_long = (is_table or uses[key] > 1) and len(_as_text(story.context)) >= LONG_STORY
            names[key] = keep_story(story, folder) if is_long or example.context_file else None
        yield with_context_file(record, name) if (name := names[key]) else record


def _identity(example: Example) -> object:
    return example.query.story.log, len(example.query.story)


def _as_text(context: str | Sequence[str]) -> bytes:
    """A blank line keeps a list's entries from being read as one wrapped paragraph."""
    return (context if isinstance(context, str) else "\n\n".join(context)).encode()


def keep_story(story: Story, folder: Path) -> str:
    """Write its copy, and return `story_name`."""
    path = folder / (name := story_name(story))
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as file:
        file.write(_as_text(story.context))
    return name


def with_context_file(record: Record, name: str) -> dict[str, Any]:
    renamed = {"context": "context_file", "context_file": "original_context_file"}
    return {renamed.get(field, field): one for field, one in record.items()} | {
        "context_file": name
    }


def _cells(record: Record) -> dict[str, object]:
    """Of the reply, a table has what a person who checks it needs."""
    cells: dict[str, object] = {}
    for name, value in record.items():
        if name == "reply":
            cells |= {"predicted": value["answer"], "score": value["score"]}
            continue
        if name == "answer" and isinstance(value, str):
            value = answer_cell([value])
        if isinstance(value, list | dict):
            value = json.dumps(value, ensure_ascii=False)
        own = f"original_{name}" if name in ("predicted", "score") else name
        cells[own] = value
    return cells


def answer_cell(items: Sequence[str]) -> str:
    """Join the items with commas, or print them as JSON if that would be misread."""
    text = ",".join(items)
    is_plain = split_answer(text) == tuple(items) and not text.startswith(("[", "{", "(", "array("))
    return text if is_plain else json.dumps(list(items), ensure_ascii=False)


def _write_table(
    file: BinaryIO, rows: Sequence[Mapping[str, object]], separator: str, last: Sequence[str]
) -> None:
    first = ["id", "context", "context_file", "question", "answer", "answers", "predicted", "score"]
    found = dict.fromkeys(name for row in rows for name in row) or ["context", "question", "answer"]
    last = [PLACE_FIELD, *last]
    names = [name for name in first if name in found]
    names += [name for name in found if name not in first and name not in last] + last
    write_csv(file, names, ([row.get(name) for name in names] for row in rows), separator)


def write_csv(
    file: BinaryIO, names: Sequence[str], rows: Iterable[Iterable[object]], separator: str
) -> None:
    """No text in it runs as a formula."""
    # Excel needs the byte-order mark to take the file for UTF-8.
    text = io.TextIOWrapper(file, "utf-8-sig", errors="backslashreplace", newline="")
    table = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    table.writerow(map(guarded, names))
    table.writerows((guarded(x) if isinstance(x, str) else x for x in row) for row in rows)
    text.detach()

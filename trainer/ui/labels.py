"""The labels that the page saves: JSON Lines files, which every command reads."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import filelock

from relnet.data.corrections import PAGE_MARK
from relnet.data.examples import LABELLED_BY, REVIEW_FIELDS, Answer, Example, TableAnswer
from relnet.data.export import json_lines, to_record
from relnet.data.records import RecordParser, check_context, is_blank
from relnet.data.writing import (
    LONG_STORY,
    context_name,
    keep_story,
    story_name,
    with_context_file,
)
from relnet.errors import InputError
from relnet.files.whole_files import replacing
from relnet.tasks import task_name
from trainer.ui.cells import as_cell, read_cell

Saved = dict[str, list[Answer]]  # By `key_of`: the answer, and then any others that count.


def key_of(example: Example) -> str:
    return _key(story_name(example.query.story), example.query.question.text)


def relabelled(example: Example, cells: Sequence[str], parser: RecordParser) -> Example:
    """Return it with the answers that a person typed, and so with no word of a model's."""
    answer, *others = dict.fromkeys(parser.answer_or_table(read_cell(x)) for x in cells)
    stale = LABELLED_BY, *REVIEW_FIELDS
    fields = {k: one for k, one in example.fields.items() if k not in stale and not is_blank(one)}
    return dataclasses.replace(example, answer=answer, alternatives=tuple(others), fields=fields)


@dataclasses.dataclass(frozen=True)
class Labels:
    """Holds the latest label of each story and question. Several processes may share the file."""

    path: Path

    @classmethod
    def for_training(cls, folder: Path, task: str) -> Self:
        return cls(folder / f"{task_name(task)}.jsonl")

    @classmethod
    def for_corrections(cls, folder: Path, task: str) -> Self:
        """Its name makes it a test split, which `train` never learns from."""
        return cls(folder / "corrections" / task_name(task) / "test.jsonl")

    def read(self) -> Saved:
        return _saved(self._records())

    def save(
        self, changes: Mapping[str, Example | None], expected: Mapping[str, list[str]]
    ) -> Saved:
        """Make all the changes or none, and return the labels as they then stand.

        None removes a label. `expected` has the cells that some labels must still be, for their
        change to be made.
        """
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self.path.with_name(f".{self.path.name}.lock")):
                before = self._records()
                _check_unchanged(_saved(before), expected)
                records = [(key, record) for key, record in before if key not in changes]
                records += ((key, self._record(one)) for key, one in changes.items() if one)
                with replacing(self.path) as file:
                    file.writelines(json_lines(record for _, record in records))
        except OSError as error:
            raise OSError(f"cannot write {self.path}: {error.strerror}") from None
        return _saved(records)

    def _record(self, example: Example) -> dict[str, Any]:
        record, story = to_record(example) | dict([PAGE_MARK]), example.query.story
        if not example.file:
            del record["read_from"]
        if example.context_file or (not story.log.is_list and len(story.text) >= LONG_STORY):
            return with_context_file(record, keep_story(story, self.path.parent))
        return record

    def _records(self) -> list[tuple[str, dict[str, Any]]]:
        try:
            lines = self.path.read_bytes().splitlines()
            records = [json.loads(line) for line in lines if line.strip()]
            if all(PAGE_MARK in record.items() and _answers(record) for record in records):
                return [(_key_of_record(record), record) for record in records]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except (ValueError, AttributeError, KeyError, TypeError):
            pass
        raise InputError(
            f"{self.path} has lines that relnet ui did not write, so it is left as it is; "
            "move it, or give another folder with --labels"
        )


def _saved(records: Iterable[tuple[str, Mapping[str, Any]]]) -> Saved:
    return {key: _answers(record) for key, record in records}


def _check_unchanged(saved: Saved, expected: Mapping[str, list[str]]) -> None:
    if any(list(map(as_cell, saved.get(key, []))) != cells for key, cells in expected.items()):
        raise InputError("its label has been changed elsewhere; reload the page to see it")


def _key(story: str, question: str) -> str:
    return hashlib.sha256(f"{story}\n{question}".encode()).hexdigest()[:32]


def _key_of_record(record: Mapping[str, Any]) -> str:
    if "context" not in record:
        return _key(record["context_file"], record["question"])
    return _key(context_name(check_context(record["context"])), record["question"])


def _answers(record: Mapping[str, Any]) -> list[Answer]:
    given = [record["answer"]] if "answer" in record else record["answers"]
    return list(map(_answer, given))


def _answer(saved: object) -> Answer:
    items: list[Any] = saved if isinstance(saved, list) else [saved]
    if items and isinstance(items[0], list):
        return TableAnswer.of(tuple(row[0] for row in items), (), items)
    return tuple(map(str, items))

"""The labels that the page saves: a JSON Lines file for each task, which `train` reads."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import filelock

from relnet.data.export import json_lines, to_record
from relnet.data.records import check_context
from relnet.data.writing import keep_story, story_name, with_context_file
from relnet.errors import InputError
from relnet.examples import Example
from relnet.runtime.whole_files import replacing

_MARK = "labelled_in", "relnet ui"  # A field of each record, by which a file is known as ours.

Key = tuple[str | tuple[str, ...], str]


def key_of(example: Example) -> Key:
    """A story that came from a file is known by the name of its copy beside the labels."""
    query = example.query
    return story_name(query.story) if example.context_file else query.context, query.question.text


class Labels:
    """Holds the latest label of each story and question. Several processes may share the file."""

    def __init__(self, folder: Path, task: str) -> None:
        self.path = folder / f"{task}.jsonl"

    def read(self) -> dict[Key, dict[str, Any]]:
        try:
            lines = self.path.read_bytes().splitlines()
            records = [json.loads(line) for line in lines if line.strip()]
            if all(_MARK in record.items() for record in records):
                return {_key(record): record for record in records}
        except FileNotFoundError:
            return {}
        except (ValueError, AttributeError, KeyError, TypeError):
            pass
        raise InputError(
            f"{self.path} has lines that relnet ui did not write, so it is left as it is; "
            "move it, or give another folder with --labels"
        )

    def save(self, example: Example) -> int:
        """Return how many labels there are, once this one is on the disk."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        record = to_record(example) | dict([_MARK])
        if not example.file:
            del record["read_from"]
        if example.context_file:
            record = with_context_file(record, keep_story(example.query.story, self.path.parent))
        with filelock.FileLock(self.path.with_name(f".{self.path.name}.lock")):
            records = self.read() | {key_of(example): record}
            with replacing(self.path) as file:
                file.writelines(json_lines(records.values()))
        return len(records)


def _key(record: Mapping[str, Any]) -> Key:
    context = record["context"] if "context" in record else record["context_file"]
    context = check_context(context)  # Which reads messages as a story does.
    return context if isinstance(context, str) else tuple(context), record["question"]

"""The labels that the page saves: a JSON Lines file for each task, which `train` reads."""

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import filelock

from relnet.data.export import json_lines, to_record
from relnet.errors import InputError
from relnet.examples import Example

_MARK = "labelled_in", "relnet ui"  # A field of each record, by which a file is known as ours.

Key = tuple[str | tuple[str, ...], str]


def key_of(example: Example) -> Key:
    return example.query.context, example.query.question.text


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
        with filelock.FileLock(self.path.with_name(f".{self.path.name}.lock")):
            records = self.read() | {key_of(example): record}
            self._replace(b"".join(json_lines(records.values())))
        return len(records)

    def _replace(self, content: bytes) -> None:
        """In one step, so that a crash leaves the old file or the new one."""
        with tempfile.TemporaryDirectory(prefix=".", dir=self.path.parent) as scratch:
            with (new := Path(scratch, "new")).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            new.replace(self.path)


def _key(record: Mapping[str, Any]) -> Key:
    context = record["context"]
    return context if isinstance(context, str) else tuple(context), record["question"]

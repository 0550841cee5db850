"""Loading a model from Python. Unlike training one, this needs no torch."""

import os
from pathlib import Path

from relnet.answering.predictor import Predictor
from relnet.registry.archive import Archive
from relnet.registry.store import open_store
from relnet.tasks import task_name

Location = str | os.PathLike[str]


def load(store: Location, task: str | int, version: str | None = None) -> Predictor:
    """Load a task's current model, or another version, from a folder or `s3://bucket/prefix`."""
    return Predictor(open_store(os.fspath(store)).load(task_name(str(task)), version))


def load_archive(path: Location) -> Predictor:
    """Load the model in a `.mar` file."""
    return Predictor(Archive.open(Path(path)))

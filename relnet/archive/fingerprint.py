"""Telling whether a run would only repeat one whose model is already stored."""

import functools
import hashlib
import json
from collections.abc import Sequence

from relnet.archive.description import Description
from relnet.archive.learner_hash import learner_hash
from relnet.config import TrainConfig
from relnet.examples import Dataset, Example
from relnet.text.tokeniser import single_spaced


def data_hash(*splits: Sequence[Example]) -> str:
    """Hash examples, however their files were saved."""
    digest, plain = hashlib.sha256(), functools.cache(single_spaced)
    for split in splits:
        for example in split:
            story = [plain(sentence.text) for sentence in example.query.story]
            row: list[object] = [story, plain(example.query.question.text), *example.answers]
            if example.task:
                row.append({example.task: example.unordered})
            digest.update(json.dumps(row).encode())
        digest.update(b"\n")
    return digest.hexdigest()


def run_fingerprint(dataset: Dataset, config: TrainConfig, parent: str | None = None) -> str:
    return _hash(
        data_hash(dataset.train, dataset.valid),
        dataset.unordered_answers,
        dataset.tokeniser.keep_case,
        config.settings(),
        learner_hash(),
        *([parent] if parent else []),
    )


def archive_fingerprint(description: Description) -> str:
    """Return the fingerprint of the run that made this archive."""
    return _hash(
        description.data["sha256"],
        description.unordered_answers,
        description.tokeniser.keep_case,
        description.training["settings"],
        description.training.get("learner", description.relnet_version),
        *([description.parent] if description.parent else []),
    )


def validation_fingerprint(description: Description) -> str:
    """Return a short name for the validation questions and the rule that they were scored by."""
    data = description.data  # Early archives hash only the two splits together.
    rule = description.unordered_answers, description.tokeniser.keep_case
    return _hash(data.get("valid_sha256", data["sha256"]), rule)[:8]


def _hash(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()

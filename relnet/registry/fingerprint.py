"""Telling whether a run would only repeat one whose model is already stored."""

import functools
import hashlib
import json
from collections.abc import Sequence

from relnet.config import TrainConfig
from relnet.data.examples import Dataset, Example, TableAnswer
from relnet.registry.description import Description
from relnet.registry.learner_hash import learner_hash
from relnet.text.story import Log, Story
from relnet.text.tokeniser import single_spaced

# A longer story enters a hash as its own digest, which its questions share. A shorter one enters as
# its text, as in earlier releases, so that their hashes of the same data are equal to ours.
_LONG_STORY = 256


def data_hash(*splits: Sequence[Example]) -> str:
    """Hash examples, however their files were saved."""
    digest, plain = hashlib.sha256(), functools.cache(single_spaced)
    digests: dict[Log, list[int]] = {}  # Of each length of the log, up to the longest met.

    def text_or_digest(story: Story) -> object:
        if len(story) <= _LONG_STORY:
            return [plain(sentence.text) for sentence in story]
        known = digests.setdefault(story.log, [0])
        for sentence in story[len(known) - 1 :]:
            link = f"{known[-1]} {single_spaced(sentence.text)}".encode()
            known.append(int.from_bytes(hashlib.sha256(link).digest()))
        return known[len(story)]

    for split in splits:
        for example in split:
            story, question = example.query.story, example.query.question
            row = [text_or_digest(story), plain(question.text), *example.answers]
            row += [example.answer.rows] if isinstance(example.answer, TableAnswer) else []
            if example.task:
                row.append({example.task: example.unordered})
            digest.update(json.dumps(row).encode())
        digest.update(b"\n")
    return digest.hexdigest()


def choices_hash(dataset: Dataset) -> str | None:
    return _hash(dataset.choices) if dataset.choices else None


def run_fingerprint(dataset: Dataset, config: TrainConfig, parent: str | None = None) -> str:
    return _hash(
        data_hash(dataset.train, dataset.valid),
        dataset.unordered_answers,
        dataset.tokeniser.keep_case,
        config.settings(),
        learner_hash(),
        *filter(None, [parent, dataset.tokeniser.entry_start, [*dataset.fields.items()]]),
        *filter(None, [dataset.rules_sha256, choices_hash(dataset)]),
    )


def archive_fingerprint(description: Description) -> str:
    """Return the fingerprint of the run that made this archive."""
    fields = [*description.fields.items()]
    return _hash(
        description.data["sha256"],
        description.unordered_answers,
        description.tokeniser.keep_case,
        description.training["settings"],
        description.training["learner"],
        *filter(None, [description.parent, description.tokeniser.entry_start, fields]),
        *filter(None, map(description.data.get, ["rules_sha256", "choices_sha256"])),
    )


def validation_fingerprint(description: Description) -> str:
    """Return a short name for the validation questions and the rule that they were scored by."""
    rule = description.unordered_answers, description.tokeniser.keep_case
    return _hash(description.data["valid_sha256"], rule)[:8]


def _hash(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()

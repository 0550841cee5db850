"""Answering questions with a trained model. `evaluate`, `predict` and the server all use this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import safetensors.torch
import torch

from relnet.archive import Archive
from relnet.config import ModelName
from relnet.errors import ArchiveError, quote
from relnet.examples import Answer, Example, Query, answer_key
from relnet.models.paper import PaperModel

_SCORING_BATCH = 256


@dataclass(frozen=True, kw_only=True)
class Prediction:
    task: str
    version: str
    ranked: list[tuple[Answer, float]]  # Likeliest first.
    unknown_words: list[str]
    truncated: bool

    @property
    def items(self) -> Answer:
        return self.ranked[0][0]

    def reply(self, top_k: int = 1) -> dict[str, Any]:
        """The JSON object that the server and `predict --json` give."""
        best = [{"answer": ",".join(items), "score": score} for items, score in self.ranked[:top_k]]
        return {
            "answer": best[0]["answer"],
            "items": list(self.items),
            "score": best[0]["score"],
            "top_k": best,
            "task": self.task,
            "version": self.version,
            "unknown_words": self.unknown_words,
            "truncated": self.truncated,
        }


class Predictor:
    """One archive's model, in float32 on the CPU, wherever it was trained."""

    def __init__(self, archive: Archive) -> None:
        description = archive.description
        self.task, self.version = description.task, description.version
        self._unordered = description.unordered_answers
        if description.model != ModelName.PAPER:
            raise ArchiveError(
                f"{self.task} {self.version} holds a {quote(description.model)} model, "
                "which this release does not have; upgrade relnet"
            )
        try:
            self._model = PaperModel.from_spec(description.spec)
            self._model.net.load_state_dict(safetensors.torch.load(archive.weights))
        except (KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
            raise ArchiveError(f"{self.task} {self.version} is damaged: {error!r}") from None
        self._model.net.eval()

    @torch.inference_mode()
    def predict(self, queries: Sequence[Query], top_k: int = 1) -> list[Prediction]:
        """Answer all the queries with one forward pass."""
        if not queries:
            return []
        window, vocabulary = self._model.window, self._model.vocabulary
        return [
            Prediction(
                task=self.task,
                version=self.version,
                ranked=ranked,
                unknown_words=vocabulary.unknown([*query.story[-window:], query.question]),
                truncated=len(query.story) > window,
            )
            for query, ranked in zip(queries, self._model.rank(queries, top_k), strict=True)
        ]

    def accuracy(self, examples: Sequence[Example]) -> float:
        correct = 0
        for start in range(0, len(examples), _SCORING_BATCH):
            batch = examples[start : start + _SCORING_BATCH]
            predictions = self.predict([example.query for example in batch])
            for example, prediction in zip(batch, predictions, strict=True):
                correct += self._key(prediction.items) == self._key(example.answer)
        return correct / len(examples)

    def _key(self, answer: Answer) -> Answer:
        return answer_key(answer, unordered=self._unordered)

"""Answering questions with a trained model. `evaluate`, `predict` and the server all use this."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError

from relnet.archive import Archive
from relnet.calibration import Calibration
from relnet.errors import ArchiveError, quote
from relnet.evidence import Evidence, select_evidence
from relnet.examples import Answer, Example, Query
from relnet.models.catalogue import MODELS
from relnet.scoring import mark


@dataclass(frozen=True, kw_only=True)
class Prediction:
    task: str
    version: str
    ranked: list[tuple[Answer, float]]  # Likeliest first.
    unknown_words: list[str]
    truncated: bool
    evidence: list[Evidence] | None = None  # Strongest first, if it was asked for.

    @property
    def items(self) -> Answer:
        return self.ranked[0][0]

    def reply(self, top_k: int = 1) -> dict[str, Any]:
        """The JSON object that the server and `predict --json` give."""
        best = [{"answer": ",".join(items), "score": score} for items, score in self.ranked[:top_k]]
        reply = {
            "answer": best[0]["answer"],
            "items": list(self.items),
            "score": best[0]["score"],
            "top_k": best,
            "task": self.task,
            "version": self.version,
            "unknown_words": self.unknown_words,
            "truncated": self.truncated,
        }
        if self.evidence is not None:
            reply["evidence"] = [dataclasses.asdict(evidence) for evidence in self.evidence]
        return reply


class Predictor:
    """One archive's model, in float32 on the CPU, wherever it was trained."""

    def __init__(self, archive: Archive) -> None:
        description = archive.description
        self.task, self.version = description.task, description.version
        self._unordered = description.unordered_answers
        if description.model not in MODELS:
            raise ArchiveError(
                f"{self.task} {self.version} holds a {quote(description.model)} model, "
                "which this release does not have; upgrade relnet"
            )
        try:
            self._calibration = Calibration.from_record(description.calibration)
            self._model = MODELS[description.model].from_spec(description.spec)
            self._model.net.load_state_dict(safetensors.torch.load(archive.weights))
        except (KeyError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
            raise ArchiveError(f"{self.task} {self.version} is damaged: {error!r}") from None
        self._model.net.eval().requires_grad_(False)

    def predict(
        self, queries: Sequence[Query], top_k: int = 1, *, explain: bool = False
    ) -> list[Prediction]:
        """Answer the queries as one batch. Explaining them takes another pass, and its gradient."""
        if not queries:
            return []
        with torch.inference_mode():
            ranking = self._model.rank(queries, top_k, unordered=self._unordered)
            scores = self._calibration.scores(ranking.logits_QA)[:, :top_k].tolist()
        evidence = self._explain(queries) if explain else [None] * len(queries)
        rows = zip(queries, ranking.answers, scores, evidence, strict=True)
        return [self._prediction(*row) for row in rows]

    def accuracy(self, examples: Sequence[Example]) -> float:
        _, correct = mark(self._model, examples, unordered=self._unordered)
        return sum(correct) / len(examples)

    def _explain(self, queries: Sequence[Query]) -> list[list[Evidence]]:
        with torch.inference_mode(False), torch.enable_grad():
            weights = self._model.weigh_sentences(queries)
        return [select_evidence(*pair) for pair in zip(queries, weights, strict=True)]

    def _prediction(
        self,
        query: Query,
        answers: list[Answer],
        scores: list[float],
        evidence: list[Evidence] | None,
    ) -> Prediction:
        vocabulary = self._model.vocabulary
        story, question = self._model.words_read(query)
        trust = self._calibration.trust(story, question, vocabulary)
        return Prediction(
            task=self.task,
            version=self.version,
            ranked=[(answer, scores[place] * trust) for place, answer in enumerate(answers)],
            unknown_words=[w for w in dict.fromkeys(story + question) if w not in vocabulary],
            truncated=len(query.story) > self._model.window,
            evidence=evidence,
        )

"""An answer, and the JSON reply that the server and `predict --json` make of it."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from relnet.examples import Answer
from relnet.inference.evidence import Evidence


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

    @property
    def answer(self) -> str:
        return ",".join(self.items)

    @property
    def score(self) -> float:
        return self.ranked[0][1]

    def reply(self, top_k: int | None = None) -> dict[str, Any]:
        best = [{"answer": ",".join(items), "score": score} for items, score in self.ranked[:top_k]]
        reply = {
            "answer": self.answer,
            "items": list(self.items),
            "score": self.score,
            "top_k": best,
            "task": self.task,
            "version": self.version,
            "unknown_words": self.unknown_words,
            "truncated": self.truncated,
        }
        if self.evidence is not None:
            reply["evidence"] = [dataclasses.asdict(evidence) for evidence in self.evidence]
        return reply

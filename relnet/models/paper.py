"""`--model paper`: a `RelationNet` together with its words and its answers.

Training, archives and `Predictor` use the network only through this class.
Shapes: Q queries, B batch, A answers, K ranked answers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from torch import Tensor, nn
from torch.nn import functional as F

from relnet.examples import Answer, Dataset, Example, Query, answer_key
from relnet.models.encoding import EncodedQueries, Vocabulary, encode
from relnet.models.relation_net import RelationNet
from relnet.text import split_words

# Written into each archive, so that a change of the network's defaults leaves old ones whole.
_SIZES = {
    "story_len": 20,
    "emb_dim": 32,
    "story_hsz": 32,
    "story_layers": 1,
    "question_hsz": 32,
    "question_layers": 1,
}
_UNSEEN_ANSWER = -1


@dataclass(frozen=True)
class EncodedExamples:
    queries: EncodedQueries
    answers_Q: Tensor

    def __len__(self) -> int:
        return len(self.answers_Q)


class PaperModel:
    """Picks one of the whole answers seen in training."""

    def __init__(
        self, vocabulary: Vocabulary, answers: Sequence[Answer], sizes: Mapping[str, int]
    ) -> None:
        self.vocabulary = vocabulary
        self.answers = list(answers)
        self.sizes = dict(sizes)
        self.net = RelationNet(len(vocabulary), len(answers), **sizes)

    @classmethod
    def for_dataset(cls, dataset: Dataset) -> Self:
        """An untrained model that knows the words and answers of the training split."""
        texts: set[str] = set()
        answers: dict[Answer, Answer] = {}
        for example in dataset.train:
            texts.update(example.query.story[-_SIZES["story_len"] :], [example.query.question])
            key = answer_key(example.answer, unordered=dataset.unordered_answers)
            answers.setdefault(key, example.answer)
        words = sorted({word for text in texts for word in split_words(text)})
        return cls(Vocabulary(words), [answers[key] for key in sorted(answers)], _SIZES)

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any]) -> Self:
        answers = [tuple(answer) for answer in spec["answers"]]
        return cls(Vocabulary(spec["vocabulary"]), answers, spec["sizes"])

    def spec(self) -> dict[str, Any]:
        """Everything but the weights, as JSON values."""
        answers = [list(answer) for answer in self.answers]
        return {"sizes": self.sizes, "vocabulary": self.vocabulary.words, "answers": answers}

    @property
    def window(self) -> int:
        """How many of a story's latest sentences it reads."""
        return self.net.story_len

    def hidden_matrices(self) -> list[nn.Parameter]:
        """The weights that map one hidden vector to another: not the first or last layer's."""
        ends = ("emb.weight", "f3.weight")
        return [p for name, p in self.net.named_parameters() if p.dim() == 2 and name not in ends]

    def encode(self, examples: Sequence[Example], *, unordered: bool) -> EncodedExamples:
        classes = {answer_key(a, unordered=unordered): i for i, a in enumerate(self.answers)}
        keys = (answer_key(example.answer, unordered=unordered) for example in examples)
        queries = self._encode([example.query for example in examples])
        answers = [classes.get(key, _UNSEEN_ANSWER) for key in keys]
        return EncodedExamples(queries, queries.questions_Q.new_tensor(answers))

    def grade(self, examples: EncodedExamples, rows_B: Tensor) -> tuple[Tensor, Tensor]:
        """Return each example's loss, and whether its answer is right.

        An answer never seen in training is always wrong, and adds no loss.
        """
        logits_BA = self.net(*examples.queries.batch(rows_B))
        answers_B = examples.answers_Q[rows_B]
        loss_B = F.cross_entropy(
            logits_BA, answers_B, ignore_index=_UNSEEN_ANSWER, reduction="none"
        )
        return loss_B, logits_BA.argmax(dim=1) == answers_B

    def rank(self, queries: Sequence[Query], count: int) -> list[list[tuple[Answer, float]]]:
        """Return each query's likeliest answers with their probabilities, in one forward pass."""
        logits_QA = self.net(*self._encode(queries).batch(slice(None)))
        scores_QK, classes_QK = logits_QA.softmax(dim=1).topk(min(count, len(self.answers)))
        return [
            [(self.answers[index], score) for index, score in zip(classes, scores, strict=True)]
            for classes, scores in zip(classes_QK.tolist(), scores_QK.tolist(), strict=True)
        ]

    def _encode(self, queries: Sequence[Query]) -> EncodedQueries:
        return encode(queries, self.vocabulary, self.window, self.net.emb.weight.device)

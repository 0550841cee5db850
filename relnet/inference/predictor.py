"""Answering questions with a trained model. `evaluate`, `predict` and the server all use this."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from relnet.archive.archive import Archive
from relnet.archive.json_records import NewerFormat, convert
from relnet.columns import ColumnNames
from relnet.compiled.model import compiled_model
from relnet.data.sources import Source, read_source
from relnet.errors import ArchiveError, InputError, quote
from relnet.examples import Answer, Example
from relnet.inference.calibration import Calibration, words_read
from relnet.inference.evaluation import BATCH, evaluate, read
from relnet.inference.evidence import Evidence, select_evidence
from relnet.inference.prediction import Prediction
from relnet.inference.prepared import PreparedStory
from relnet.models.answerer import Answerer, Ranking
from relnet.records import RecordParser
from relnet.text.encoder_files import INSTALL_ADVICE
from relnet.text.query import Query
from relnet.text.selection import Excerpt
from relnet.text.values import is_value

if TYPE_CHECKING:
    import torch

    from relnet.models.model import Model
    from relnet.models.pretrained import Encoder


class Predictor:
    """One archive's model, in float32, wherever it was trained.

    On a CPU the default network runs as machine code, and torch is not imported for it.
    """

    def __init__(self, archive: Archive, device: "torch.device | str" = "cpu") -> None:
        self.archive, self._device, description = archive, device, archive.description
        self.task, self.version = description.task, description.version
        self.metric, name = description.metric, f"{self.task} {self.version}"
        try:
            self._calibration = convert(description.calibration, Calibration)
            self._compiled = compiled_model(archive) if str(device) == "cpu" else None
            if self._compiled:
                self._compiled.encoder = self._encoder()
            _ = self.answerer  # Now, so that the first question does not wait for torch.
        except ImportError:
            raise ArchiveError(f"cannot run {name}: {INSTALL_ADVICE}", "newer_format") from None
        except NewerFormat as error:
            raise ArchiveError(f"cannot run {name}: {error}", "newer_format") from None
        except Exception as error:  # What a wrong value raises depends on where it is used.
            raise ArchiveError(f"{name} is damaged: {error!r}") from None

    @property
    def answerer(self) -> Answerer:
        """Whichever answers: the compiled model if there is one, and otherwise torch's."""
        return self._compiled if self._compiled and self._compiled.is_ready else self.model

    @property
    def is_compiled(self) -> bool:
        return self.answerer is self._compiled

    @property
    def uses_torch(self) -> bool:
        return not self.is_compiled or self.answerer.encoder is not None

    @functools.cached_property
    def model(self) -> "Model":
        """The torch model, which is the reference for the compiled one. It is loaded on use."""
        import safetensors.torch

        from relnet.models.catalogue import MODELS

        description = self.archive.description
        if (kind := MODELS.get(description.model)) is None:
            raise NewerFormat(f"it holds a {quote(description.model)} model; upgrade relnet")
        spec = convert(description.model_spec, kind.spec_type)
        model = kind(spec, description.tokeniser, description.selector)
        model.net.load_state_dict(safetensors.torch.load(self.archive.weights))
        model.net.to(self._device).eval().requires_grad_(False)
        model.encoder = self._encoder()
        return model

    def _encoder(self) -> "Encoder | None":
        if not self.archive.encoder:
            return None
        from relnet.models.pretrained import Encoder

        return Encoder.shared(self.archive.encoder, self._device)

    @classmethod
    def load_and_check(cls, archive: Archive, device: "torch.device | str" = "cpu") -> Self:
        """Load a model that is about to go live, and check that it can answer."""
        predictor = cls(archive, device)
        try:
            if not math.isfinite(predictor.ask("ready", "ready").score):
                raise ValueError("its score is not a number")
        except Exception as error:
            name = f"{predictor.task} {predictor.version}"
            raise ArchiveError(f"{name} cannot answer: {error!r}") from None
        return predictor

    proven = load_and_check  # Its name in the first release.

    def parser(self, *, labelled: bool = False, columns: ColumnNames = None) -> RecordParser:
        """Return a parser that splits text as this model does."""
        return RecordParser(self.answerer.tokeniser, labelled=labelled, columns=columns)

    def ask(
        self,
        context: str | Sequence[str],
        question: str,
        *,
        top_k: int = 1,
        explain: bool = False,
        min_score: float | None = None,
    ) -> Prediction:
        """Answer one question. The context is running text, or a list of sentences."""
        query = self.parser().query(context, question)
        return self.predict([query], top_k, explain=explain)[0].at(min_score)

    def ask_many(
        self,
        records: Source,
        *,
        top_k: int = 1,
        explain: bool = False,
        columns: ColumnNames = None,
        min_score: float | None = None,
    ) -> list[Prediction]:
        """Answer records that each have a `context` and a `question`, in order.

        They are mappings, a data frame or a file's path, or a list of frames and paths.
        """
        examples = read_source(records, "records", self.parser(columns=columns))
        predictions = self.predict_examples(examples, top_k, explain=explain)
        return [one.at(min_score) for one in predictions]

    def prepare(self, context: str | Sequence[str] = ()) -> PreparedStory:
        """Read a story once, so that each question about it costs little however long it is."""
        return PreparedStory(self.answerer, self.answer_excerpts, context)

    def predict_examples(
        self, examples: Sequence[Example], top_k: int = 1, *, explain: bool = False
    ) -> list[Prediction]:
        """Answer checked records, giving each prediction its record's id."""
        predictions = self.predict([example.query for example in examples], top_k, explain=explain)
        return [replace(p, id=one.id) for p, one in zip(predictions, examples, strict=True)]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as a `.mar` archive."""
        Path(path).write_bytes(self.archive.pack())

    @property
    def window(self) -> int:
        """The most sentences of a story that it reads."""
        return self.answerer.selector.window

    @property
    def min_score(self) -> float:
        """The score under which it abstains by default: 0, unless trained to a target precision."""
        return self._calibration.min_score

    def predict(
        self, queries: Sequence[Query], top_k: int = 1, *, explain: bool = False
    ) -> list[Prediction]:
        """Answer checked queries. Explaining them takes several more passes."""
        return self.answer_excerpts(
            [read(self.answerer, query) for query in queries], top_k, explain
        )

    def answer_excerpts(
        self, excerpts: Sequence[Excerpt], top_k: int = 1, explain: bool = False
    ) -> list[Prediction]:
        """Answer queries whose sentences the model's selector has already chosen."""
        if top_k < 1:
            raise InputError(f"top_k must be at least 1, got {top_k}")
        batches = (excerpts[start : start + BATCH] for start in range(0, len(excerpts), BATCH))
        return [one for batch in batches for one in self._predict(batch, top_k, explain)]

    def answer_key(self, answer: Answer) -> Answer:
        """Two answers count as the same, for this model, when their keys are equal."""
        return self.metric.key(answer)

    def accuracy(self, examples: Sequence[Example]) -> float:
        return evaluate(self.answerer, examples, self.metric).accuracy

    def _predict(self, excerpts: Sequence[Excerpt], top_k: int, explain: bool) -> list[Prediction]:
        rankings = self.answerer.rank(excerpts, top_k, unordered=self.metric.unordered)
        evidence = self._explain(excerpts) if explain else [None] * len(excerpts)
        return list(map(self._prediction, excerpts, rankings, evidence))

    def _explain(self, excerpts: Sequence[Excerpt]) -> list[list[Evidence]]:
        return list(map(select_evidence, excerpts, self.answerer.weigh_sentences(excerpts)))

    def _prediction(
        self, excerpt: Excerpt, ranking: Ranking, evidence: list[Evidence] | None
    ) -> Prediction:
        answers, logits, spans = ranking
        scores = self._calibration.scores(logits)
        vocabulary = self.answerer.vocabulary
        unseen = vocabulary.unseen(chain(*words_read(vocabulary, excerpt)))
        factor = self._calibration.factor(vocabulary, excerpt, answers[0], spans)
        return Prediction(
            abstained=scores[0] * factor < self.min_score,
            task=self.task,
            version=self.version,
            ranked=[(answer, scores[place] * factor) for place, answer in enumerate(answers)],
            unknown_words=[word for word in unseen if not is_value(word)],
            truncated=excerpt.is_truncated,
            evidence=evidence,
            spans=spans,
        )

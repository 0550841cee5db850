"""Answering questions with a trained model. `evaluate`, `predict` and the server all use this."""

import functools
import math
from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from relnet.answerer import Candidates, LearntRule, Saved
from relnet.answering import catalogue
from relnet.answering.evidence import select_evidence
from relnet.answering.history import History
from relnet.answering.no_network import RULES_ALONE
from relnet.answering.prediction import Prediction
from relnet.answering.prepared import PreparedStory
from relnet.answering.scores.drift import Usual
from relnet.answering.scores.judge import Judge
from relnet.answering.windows import Bound, narrowed, window_config
from relnet.config import ModelName
from relnet.data.columns import ColumnNames
from relnet.data.examples import Example
from relnet.data.records import RecordParser, check_context
from relnet.data.sources import Source, read_source
from relnet.errors import ArchiveError, InputError, quote
from relnet.files.paths import data_path
from relnet.files.roots import root_at
from relnet.files.whole_files import is_stream, replacing
from relnet.legacy.scores import Calibration
from relnet.logs.config import LogConfig
from relnet.networks.encoder.files import INSTALL_ADVICE
from relnet.registry.archive import Archive
from relnet.registry.json_records import NewerFormat, convert, reading_records
from relnet.text.excerpt import Excerpt
from relnet.text.query import Query

if TYPE_CHECKING:
    import torch


class Predictor:
    """One archive's model, in float32, wherever it was trained."""

    def __init__(self, archive: Archive, device: "torch.device | str" = "cpu") -> None:
        self.archive, described = archive, archive.description
        self.task, self.version, self.metric = described.task, described.version, described.metric
        name = f"{self.task} {self.version}"
        try:
            if described.model not in (*ModelName, RULES_ALONE):
                raise NewerFormat(f"it holds a {quote(described.model)} model; upgrade relnet")
            self._judge = _read_judge(described.calibration)
            saved = Saved(described.tokeniser, described.selector, described.spec, archive.contents)
            with reading_records():
                self.answerer = catalogue.load(described.model, saved, device)
            self.answerer.phrasebook = self._judge.phrasebook(self.answerer)
        except ImportError:
            raise ArchiveError(f"cannot run {name}: {INSTALL_ADVICE}", "newer_format") from None
        except NewerFormat as error:
            raise ArchiveError(f"cannot run {name}: {error}", "newer_format") from None
        except Exception as error:  # What a wrong value raises depends on where it is used.
            raise ArchiveError(f"{name} is damaged: {error!r}") from None

    @property
    def is_compiled(self) -> bool:
        return self.answerer.is_compiled

    @property
    def uses_torch(self) -> bool:
        return self.answerer.uses_torch

    @property
    def rules(self) -> list[LearntRule]:
        return self.answerer.rules()

    @classmethod
    def load_and_check(cls, archive: Archive, device: "torch.device | str" = "cpu") -> Self:
        """Load a model that is about to go live, and check that it can answer."""
        predictor = cls(archive, device)
        try:
            predictor.answerer.warm_up(predictor.parser().story("ready"))  # It checks each rule.
            if not math.isfinite(predictor.ask("ready", "ready").score):
                raise ValueError("its score is not a number")
        except Exception as error:
            name = f"{predictor.task} {predictor.version}"
            raise ArchiveError(f"{name} cannot answer: {error!r}") from None
        return predictor

    @property
    def fields(self) -> dict[str, str]:
        """The question of each field, if it was trained on a table."""
        return self.archive.description.fields

    @property
    def choices(self) -> dict[str, list[str]]:
        """The values of each question that was trained with some."""
        lists = self.answerer.choices.lists if self.answerer.choices else {}
        return {question: list(values) for question, values in lists.items()}

    def parser(
        self, *, labelled: bool = False, columns: ColumnNames = None, tables: bool = False
    ) -> RecordParser:
        """Return a parser that splits text as this model does.

        It reads a table's row as a question for each field, if `labelled` or `tables` is set.
        """
        fields = self.fields if labelled or tables else None
        tokeniser = self.answerer.tokeniser
        return RecordParser(tokeniser, labelled=labelled, columns=columns, fields=fields)

    def ask(
        self,
        context: str | Sequence[str],
        question: str,
        *,
        top_k: int = 1,
        explain: bool = False,
        min_score: float | None = None,
        since: Bound = None,
        until: Bound = None,
        timezone: str | None = None,
    ) -> Prediction:
        """Answer one question. The context is running text, or a list of sentences."""
        if config := window_config(since, until, timezone):
            ask = narrowed(self, check_context(context), config)
            return ask(question, top_k=top_k, explain=explain, min_score=min_score)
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
        since: Bound = None,
        until: Bound = None,
        timezone: str | None = None,
    ) -> list[Prediction]:
        """Answer records that each have a `context` and a `question`, in order.

        They are mappings, a data frame or a file's path, or a list of frames and paths.
        """
        examples = read_source(records, "records", self.parser(columns=columns))
        window = window_config(since, until, timezone)
        predictions = self.predict_examples(examples, top_k, explain=explain, window=window)
        return [one.at(min_score) for one in predictions]

    def prepare(self, context: str | Sequence[str] = ()) -> PreparedStory:
        """Read a story once, so that each question about it costs little however long it is."""
        return PreparedStory(self.answerer, self.answer_excerpts, context)

    def follow(self, path: str | PathLike[str], *, timezone: str | None = None) -> History:
        """Read a log that is still being written: a file, or a folder or S3 prefix of parts."""
        whole, config = data_path(fspath(path)), timezone and LogConfig(timezone=timezone)
        # A link to the newest part beside it keeps its name, since it will lead to another.
        if whole.is_dir() or whole.resolve().parent != whole.parent.resolve():
            whole = whole.resolve()
        history = History(self, root_at(whole.parent), whole.name, config or None)
        history.start()
        return history

    def predict_examples(
        self,
        examples: Sequence[Example],
        top_k: int = 1,
        *,
        explain: bool = False,
        window: LogConfig | None = None,
    ) -> list[Prediction]:
        """Answer checked records, giving each prediction its record's id."""
        if window:
            asker = functools.lru_cache(1)(lambda context: narrowed(self, context, window))
            return [
                asker(x.query.context)(x.query.question.text, top_k=top_k, explain=explain).named(
                    x.id
                )
                for x in examples
            ]
        predictions = self.predict([example.query for example in examples], top_k, explain=explain)
        return [p.named(one.id) for p, one in zip(predictions, examples, strict=True)]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as a `.mar` archive."""
        with replacing(Path(path)) as file:
            file.write(self.archive.pack())

    def export_rules(self, path: str | PathLike[str]) -> None:
        """Write its rules to a new file, in which they can be edited and given to `train`."""
        if not (text := self.answerer.rules_file()):
            raise InputError(f"{self.task} {self.version} has no rules")
        if Path(path).exists() and not is_stream(Path(path)):
            raise InputError(f"{path} exists, and may have been edited; name a new file")
        with replacing(Path(path)) as file:
            file.write(text.encode())

    @property
    def window(self) -> int:
        """The most sentences of a story that it reads."""
        return self.answerer.window

    @property
    def min_score(self) -> float:
        """The score under which it abstains by default: 0, unless trained to a target precision."""
        return self._judge.min_score

    @property
    def usual(self) -> Usual:
        """What its answers to validation were like."""
        return self._judge.usual

    def predict(
        self, queries: Sequence[Query], top_k: int = 1, *, explain: bool = False
    ) -> list[Prediction]:
        """Answer checked queries. Explaining them takes several more passes."""
        return self.answer_excerpts(self.answerer.read(queries), top_k, explain)

    def answer_excerpts(
        self, excerpts: Sequence[Excerpt], top_k: int = 1, explain: bool = False
    ) -> list[Prediction]:
        """Answer queries whose sentences the model has already chosen."""
        if top_k < 1:
            raise InputError(f"top_k must be at least 1, got {top_k}")
        given = self.answerer.answer_all(excerpts, top_k, self.metric.unordered, explain)
        return list(map(self._prediction, excerpts, given))

    def _prediction(self, excerpt: Excerpt, given: Candidates) -> Prediction:
        words = self.answerer.words(excerpt)
        scores, doubts = self._judge.score(self.answerer, excerpt, words, given)
        ruling, evidence = given.ruling, None
        if given.evidence is not None:
            evidence = select_evidence(excerpt, given.evidence, keep_all=ruling is not None)
        return Prediction(
            abstained=excerpt.is_untaught or scores[0] < self.min_score,
            doubts=list(map(str, doubts)),
            task=self.task,
            version=self.version,
            ranked=list(zip(given.answers, scores, strict=True)),
            unknown_words=words.unknown,
            truncated=excerpt.is_truncated,
            evidence=evidence,
            spans=given.spans,
            method="rule" if ruling else "network",
            rule=ruling.text if ruling else None,
            sql=ruling.sql if ruling else None,
            matches=ruling.matches if ruling else None,
            taught=self.answerer.suggestions(excerpt.asked) if excerpt.is_untaught else None,
        )


def _read_judge(recorded: dict[str, Any]) -> Judge | Calibration:
    return convert(recorded, Judge) if "weights" in recorded else convert(recorded, Calibration)

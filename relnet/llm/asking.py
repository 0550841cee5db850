"""Answering any question about a log: by a saved rule, by a task, or by a rule written for it."""

import functools
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from relnet.answering.prediction import TableReply, table_of
from relnet.answering.whole_log import SHOWN_ENTRIES, Entry, Outcome, WholeLog
from relnet.data.records import check_question
from relnet.doubts import Doubt
from relnet.errors import InputError, RuleError, quote, warn_of_log
from relnet.files.parts import LogFile, log_files
from relnet.llm.client import connected, request_body
from relnet.llm.config import LlmConfig
from relnet.llm.outline import Outline
from relnet.llm.rule_writing import RuleWriter, Written, outline_of
from relnet.llm.saved_rules import save_rule, saved_rules
from relnet.logs.config import LogConfig
from relnet.logs.table import Log
from relnet.registry.store import DEFAULT_STORE
from relnet.rules.questions import words_of
from relnet.rules.routing import Route, exact_route
from relnet.rules.rule import Rule
from relnet.rules.running import named
from relnet.rules.verdict import is_beyond
from relnet.rules.wordings import MAX_WORDS
from relnet.text.courtesies import without_courtesies

if TYPE_CHECKING:
    from relnet.answering.held_log import LogPrediction
    from relnet.answering.predictor import Predictor
    from relnet.answering.windows import FixedLog

_MAX_QUESTION = 2_000  # Characters.
_NO_MODEL = (
    "give --llm-url and --llm-model to have a language model write a rule for it, "
    "or find the answer yourself with `patterns` and `query`"
)


@dataclass(frozen=True, kw_only=True)
class LogAnswer:
    source: Literal["file", "task", "language_model"]
    answer: str = ""
    items: list[str] = field(default_factory=list)
    table: TableReply | None = None
    abstained: bool = False  # The log cannot answer it, or the task's score is too low.
    reason: str | None = None  # Why the log cannot, in the language model's words.
    score: float | None = None  # Only a task gives one.
    doubts: list[str] = field(default_factory=list)
    rule: str | None = None  # In words.
    written_by_model: str | None = None
    sql: str | None = None
    values: dict[str, str] = field(default_factory=dict)  # Of the parameters in `sql`.
    matches: int | None = None  # The entries that the rule took.
    entries: list[Entry] = field(default_factory=list)  # A few of those, or the task's evidence.
    saved: bool = False  # This call added the rule to the file.
    requests: int = 0
    tokens: int = 0  # Of prompts and replies, as the endpoint counted them.
    request: dict[str, Any] | None = field(default=None, repr=False)  # That a dry run kept back.

    def reply(self) -> dict[str, Any]:
        """Return it as JSON has it."""
        own = {one.name: getattr(self, one.name) for one in fields(self)}
        return own | {"entries": [one._asdict() for one in self.entries]}


def ask(
    log: Log,
    question: str,
    *,
    task: str | int | None = None,
    store: str | os.PathLike[str] = DEFAULT_STORE,
    save: str | os.PathLike[str] | None = None,
    dry_run: bool = False,
    progress: bool | None = None,
    **options: Any,
) -> LogAnswer:
    """Answer a question about a log: a file or a folder, on disk or S3.

    The options are those of `relnet ask`, such as `llm_url`, `llm_model` and `since`.
    """
    if unknown := options.keys() - {*LogConfig.flags(), *LlmConfig.flags()}:
        raise TypeError(f"ask() got an unexpected keyword argument {min(unknown)!r}")
    log_config, config = LogConfig.from_options(options), LlmConfig.from_options(options)
    predictor = None
    if task is not None:
        from relnet.answering.loading import load

        predictor = load(store, task)
    with _files_of(log) as files:
        asker = Asker(WholeLog(files, log_config, progress), config)
        try:
            return asker.ask(
                question, predictor, None if save is None else Path(save), dry_run=dry_run
            )
        finally:
            for message in asker.log.warnings:
                warn_of_log(message)


class Asker:
    """It keeps what it has worked out about one log."""

    def __init__(self, log: WholeLog, config: LlmConfig) -> None:
        self.log, self._config = log, config
        self._prepared: tuple[Predictor, FixedLog] | None = None

    def ask(
        self,
        question: str,
        predictor: "Predictor | None" = None,
        file: Path | None = None,
        *,
        dry_run: bool = False,
    ) -> LogAnswer:
        _check(question)
        if file and (found := self._by_file(question, saved_rules(file))):
            return found
        untaught = "no saved rule or task answers this question"
        if predictor:
            given = self._for_task(predictor).ask(question, explain=True)
            if not given.is_declined:
                return _of_task(given)
            nearest = ", ".join(map(quote, given.taught or ()))
            untaught = (
                f"{given.task} was not taught this question (the nearest: {nearest or 'none'})"
            )
        if not (self._config.has_model or dry_run):
            raise InputError(f"{untaught}; {_NO_MODEL}")
        writer = self._writer(question)
        if dry_run:
            request = request_body(self._config, writer.prompt)
            return LogAnswer(source="language_model", abstained=True, request=request)
        with connected(self._config) as client:
            route, outcome, reason, is_settled = writer.write(client)
        done: dict[str, Any] = {"requests": writer.requests, "tokens": writer.tokens}
        if route is None or outcome is None:
            model = self._config.llm_model
            return LogAnswer(
                source="language_model",
                abstained=True,
                reason=reason,
                written_by_model=model,
                **done,
            )
        if file and (rule := _saved(file, route.rule, is_settled)):
            route, done["saved"] = route._replace(rule=rule), True
        return _of_rule(route, outcome, source="language_model", **done)

    def write(self, question: str) -> Written:
        """Have the language model write a rule, whether or not a saved one would answer."""
        _check(question)
        with connected(self._config) as client:
            return self._writer(question).write(client)

    def _writer(self, question: str) -> RuleWriter:
        return RuleWriter(self.log, self._outline, without_courtesies(question), self._config)

    @functools.cached_property
    def _outline(self) -> Outline:
        return outline_of(self.log, self._config)

    def _by_file(self, question: str, rules: Sequence[Rule]) -> LogAnswer | None:
        """Return None also where the language model may do better."""
        texts = dict.fromkeys([question, without_courtesies(question)] if rules else [])
        routes = (exact_route(rules, text, self.log.date_order) for text in texts)
        if (route := next(filter(None, routes), None)) is None:
            return None
        try:
            with named(route.rule):
                outcome = self.log.run(route.rule, route.values)
        except RuleError as error:
            if not self._config.has_model:
                raise
            warn_of_log(str(error))
            return None
        # A word that nothing has may be no name at all, but `today` or `everyone`.
        is_odd = not outcome.matches and not all(one.is_value for one in route.values.values())
        if outcome.has_unusual_value or is_beyond(route, outcome.matches):
            return None
        return (
            None if is_odd and self._config.has_model else _of_rule(route, outcome, source="file")
        )

    def _for_task(self, predictor: "Predictor") -> "FixedLog":
        from relnet.answering.windows import FixedLog

        if not (self._prepared and self._prepared[0] is predictor):
            self._prepared = (
                predictor,
                FixedLog.of_files(predictor, self.log.files, self.log.config),
            )
        return self._prepared[1]


@contextmanager
def _files_of(log: Log) -> Iterator[Sequence[LogFile]]:
    """Standard input is copied, since a task and a rule may each read it."""
    if os.fspath(log) != "-":
        yield log_files(log)
        return
    with tempfile.NamedTemporaryFile(prefix="relnet-") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
        copy.flush()
        yield [LogFile("-", Path(copy.name), copy.tell())]


def _check(question: str) -> None:
    if (
        len(check_question(question)) > _MAX_QUESTION
        or not 0 < len(words_of(question)) <= MAX_WORDS
    ):
        raise InputError(
            f"a question needs 1 to {MAX_WORDS} words, and at most {_MAX_QUESTION:,} characters"
        )


def _saved(file: Path, rule: Rule, is_settled: bool) -> Rule | None:
    """The answer has been paid for, so it is given even if its rule cannot be kept."""
    try:
        if not is_settled:
            raise RuleError("it found nothing, and the language model did not confirm that")
        return save_rule(file, rule)
    except (InputError, OSError) as error:
        warn_of_log(f"the rule was not saved: {error}")
        return None


def _of_rule(route: Route, outcome: Outcome, **more: Any) -> LogAnswer:
    doubts = {
        Doubt.UNCHECKED: True,
        Doubt.NO_MATCH: not outcome.matches,
        Doubt.CUT_LIST: outcome.is_cut,
    }
    return LogAnswer(
        answer=",".join(outcome.answer),
        items=list(outcome.answer),
        table=table_of(outcome.answer),
        doubts=[str(doubt) for doubt, holds in doubts.items() if holds],
        rule=route.rule.in_words(),
        written_by_model=route.rule.written_by_model or None,
        sql=route.rule.sql,
        values={name: part.text for name, part in route.values.items()},
        matches=outcome.matches,
        entries=outcome.entries,
        **more,
    )


def _of_task(given: "LogPrediction") -> LogAnswer:
    evidence = sorted((given.evidence or [])[:SHOWN_ENTRIES], key=lambda one: one.index)
    return LogAnswer(
        source="task",
        answer=given.answer,
        items=list(given.items),
        table=given.table,
        abstained=given.abstained,
        score=given.score,
        doubts=given.doubts,
        rule=given.rule,
        sql=given.sql,
        matches=given.matches,
        entries=[Entry(one.sentence, *given.lines[one.index]) for one in evidence],
    )

"""From a request's JSON to checked questions."""

import functools
import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import msgspec

from relnet.answering.prediction import Prediction, Reply
from relnet.answering.predictor import Predictor
from relnet.answering.windows import narrowed, window_config
from relnet.data.examples import RecordId
from relnet.data.records import RecordParser, check_context, check_question
from relnet.errors import InputError, quote
from relnet.files.roots import check_name
from relnet.tasks import task_name
from relnet.text.excerpt import Excerpt
from relnet.text.query import Query
from relnet.text.story import Story
from serving.errors import (
    InvalidField,
    NotReady,
    PredictionFailed,
    RequestError,
    UnknownTask,
    as_request_error,
)
from serving.limits import check_cost, check_excerpt, check_question_count
from serving.schema import Options
from serving.worker.body import ONE_OBJECT, Body, asks_fields, check_alternatives

logger = logging.getLogger(__name__)

Log = str | Callable[[], Callable[..., Prediction]]  # A history's name, or what reads a window.

_EXPECTED = {
    "task": "a task's name",
    "top_k": "a whole number from 1",
    "min_score": "a number from 0 to 1",
    "explain": "true or false",
    "since": "a time or a span, as text",
    "until": "a time or a span, as text",
}
_ANY_PARSER = RecordParser()  # For what needs no model. It is given no text, so it keeps none.


@dataclass(frozen=True)
class Models:
    """It never changes, so a batch is answered by one set of models throughout."""

    predictors: Mapping[str, Predictor] = field(default_factory=dict)
    tasks: Collection[str] = ()  # Those that should be served, loaded or not.


@dataclass(frozen=True, slots=True, eq=False)
class Question:
    task: str
    predictor: Predictor
    excerpt: Excerpt
    top_k: int
    explain: bool
    min_score: float | None
    seconds: float  # An estimate of its cost.


class LogQuestion(NamedTuple):
    """It is about a history, or about a window of the request's own story."""

    task: str
    log: Log
    text: str
    options: Options


@dataclass(slots=True)
class Entry:
    """One JSON object of a request: the body itself, or an element of its array."""

    id: RecordId | None = None
    task: str | None = None  # Only ever a served one, so that it can be a metric's label.
    asked: list[Question | LogQuestion | Reply | RequestError] = field(default_factory=list)
    is_list: bool = False  # It has `questions` or `fields`. Otherwise `asked` holds just one.
    fields: Sequence[str] = ()  # Their names, if it asks for a model's fields.


@dataclass(slots=True)
class Request:
    entries: list[Entry]
    is_array: bool = False
    questions: list[Question] = field(default_factory=list)  # The good ones of every entry.
    seconds: float = 0  # The sum of their estimates.
    asks_logs: bool = False

    def refused(self, error: RequestError) -> "Request":
        """Return a request whose whole reply is this error."""
        if self.is_array or not self.entries:
            return Request([Entry(asked=[error])])
        return Request([Entry(self.entries[0].id, self.entries[0].task, [error])])


class RequestReader:
    """Reads one request. Its entries share a parser, so a story that they repeat is split once."""

    def __init__(
        self,
        models: Models,
        default_task: str | None,
        has_histories: bool = False,
        timezone: str | None = None,
    ) -> None:
        self._timezone = timezone
        self._models, self._parsers = models, dict[str, RecordParser]()
        self._default = next(iter(models.tasks)) if len(models.tasks) == 1 else default_task
        self._request, self._has_histories = Request([]), has_histories

    def read(self, body: Body) -> Request:
        """It never raises: each error takes the place of the part that it is about.

        Choosing sentences and running rules happen here, so their true time counts as work too.
        """
        request, started = self._request, None
        try:
            request.is_array = isinstance(whole := body.json(), list)
            check_question_count(body.count_questions())
            entries = whole if isinstance(whole, list) else [whole]
            for count, _ in enumerate(chain.from_iterable(map(self._read_entry, entries)), start=1):
                started = started or time.thread_time()  # The first has also indexed its story.
                check_question_count(count)  # An entry's fields were counted as one.
                check_cost(request.seconds + time.thread_time() - started, count)
        except RequestError as error:
            return request.refused(error)
        except Exception:  # Raised to TorchServe, it would fail the whole batch.
            logger.exception("a request could not be read")
            return request.refused(PredictionFailed("the server failed; see its log"))
        return request

    def _read_entry(self, given: object) -> Iterator[None]:
        """Add an entry to the request, yielding after each of its questions."""
        self._request.entries.append(entry := Entry())
        try:
            if not isinstance(given, dict):
                raise InvalidField(f"an entry must be {ONE_OBJECT}, got {quote(given)}")
            entry.id = _ANY_PARSER.id_of(list(given), list(given.values()))
            entry.task = task = parse_task(given, self._models.tasks, self._default)
            if (predictor := self._models.predictors.get(task)) is None:
                raise NotReady(f"this server has no model for {task} yet; its log says why")
            if (parser := self._parsers.get(task)) is None:
                parser = self._parsers[task] = predictor.parser()
            check_alternatives(given)
            options, texts = _parse_options(given), given.get("questions")
            if not isinstance(texts, list | None):
                raise InvalidField(f"'questions' must be a list of texts, got {quote(texts)}")
            if texts is None and asks_fields(given):
                if not predictor.fields:
                    raise InvalidField(f"{task} has no fields; train it with --fields")
                entry.fields, texts = list(predictor.fields), list(predictor.fields.values())
            fields = given if texts is None else given | {"question": None}
            if history := self._history_of(given):
                fields = fields | {"context": None}
            places, values = parser.find_fields(list(fields)), list(fields.values())
            if places["context"] == places.get("context_file"):
                raise InvalidField("a server reads no 'context_file'; send its text as 'context'")
            window = window_config(options.since, options.until, self._timezone)
            story: Story | Log
            if history:
                story = history
            elif window:
                context = check_context(values[places["context"]])
                story = functools.cache(functools.partial(narrowed, predictor, context, window))
            else:
                story = parser.story(check_context(values[places["context"]]))
        except (InputError, RequestError) as error:
            entry.asked.append(as_request_error(error))
            return
        entry.is_list = texts is not None
        for text in [values[places["question"]]] if texts is None else texts:
            try:
                entry.asked.append(self._ask(task, story, check_question(text), options))
            except (InputError, RequestError) as error:
                entry.asked.append(as_request_error(error))
            yield

    def _history_of(self, entry: Mapping[str, Any]) -> str | None:
        if entry.get("history") is None:
            return None
        if not self._has_histories:
            raise InvalidField("this server has no --histories; send the story as 'context'")
        return check_name(entry["history"])

    def _ask(
        self, task: str, story: Story | Log, text: str, options: Options
    ) -> Question | LogQuestion:
        request, parser = self._request, self._parsers[task]
        sentence, predictor = parser.sentence(text, "question"), self._models.predictors[task]
        if not isinstance(story, Story):
            request.asks_logs = True
            return LogQuestion(task, story, text, options)
        excerpt = predictor.answerer.excerpt(Query(story, sentence, parser.tokeniser)).compacted()
        check_excerpt(excerpt)
        top_k, explain = options.top_k or 1, bool(options.explain)
        seconds = predictor.answerer.seconds(excerpt, explain=explain)
        question = Question(task, predictor, excerpt, top_k, explain, options.min_score, seconds)
        request.questions.append(question)
        request.seconds += seconds
        return question


def parse_task(body: Mapping[str, Any], served: Collection[str], default: str | None) -> str:
    if not served:
        raise NotReady("this server has no models yet; its log says why")
    given = body.get("task")
    if given is None:
        if default is None:
            raise InvalidField(f"'task' is missing; this server has {', '.join(served)}")
        return default
    if type(given) not in (str, int):
        raise InvalidField(f"'task' must be {_EXPECTED['task']}, got {quote(given)}")
    if given in served:
        return str(given)
    try:
        task = task_name(str(given))
    except InputError:
        task = None
    if task is None or task not in served:
        raise UnknownTask(f"no task {quote(given)}; this server has {', '.join(served)}")
    return task


def _parse_options(entry: Mapping[str, Any]) -> Options:
    given = {name: entry[name] for name in _EXPECTED if name in entry}
    try:
        return msgspec.convert(given, Options)
    except msgspec.ValidationError as error:
        name = next(name for name in given if f"`$.{name}`" in str(error))
        raise InvalidField(
            f"{name!r} must be {_EXPECTED[name]}, got {quote(given[name])}"
        ) from None

"""From a request's JSON to checked questions."""

import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from relnet.answering.predictor import Predictor
from relnet.data.records import RecordParser, check_context, check_question
from relnet.errors import InputError, LimitError, quote
from relnet.examples import RecordId
from relnet.tasks import task_name
from relnet.text.excerpt import Excerpt
from relnet.text.query import Query
from serving.errors import (
    InvalidField,
    NotReady,
    PredictionFailed,
    RequestError,
    TooLarge,
    UnknownTask,
)
from serving.limits import check_cost, check_excerpt, check_question_count
from serving.schema import Options
from serving.worker.body import ONE_OBJECT, Body, listed_questions

logger = logging.getLogger(__name__)

_EXPECTED = {
    "task": "a task's name",
    "top_k": "a whole number from 1",
    "min_score": "a number from 0 to 1",
    "explain": "true or false",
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


@dataclass(slots=True)
class Entry:
    """One JSON object of a request: the body itself, or an element of its array."""

    id: RecordId | None = None
    task: str | None = None  # Only ever a served one, so that it can be a metric's label.
    # A list stands for `questions`.
    asked: Question | RequestError | list[Question | RequestError] = field(default_factory=list)


@dataclass(slots=True)
class Request:
    entries: list[Entry]
    is_array: bool = False
    questions: list[Question] = field(default_factory=list)  # The good ones of every entry.
    seconds: float = 0  # The sum of their estimates.

    def refused(self, error: RequestError) -> "Request":
        """Return a request whose whole reply is this error."""
        if self.is_array or not self.entries:
            return Request([Entry(asked=error)])
        return Request([Entry(self.entries[0].id, self.entries[0].task, error)])


class RequestReader:
    """Reads one request. Its entries share a parser, so a story that they repeat is split once."""

    def __init__(self, models: Models, default_task: str | None) -> None:
        self._models, self._parsers = models, dict[str, RecordParser]()
        self._default = next(iter(models.tasks)) if len(models.tasks) == 1 else default_task
        self._request = Request([])

    def read(self, body: Body) -> Request:
        """It never raises: each error takes the place of the part that it is about."""
        request = self._request
        try:
            request.is_array = isinstance(whole := body.json(), list)
            check_question_count(body.count_questions())
            for given in whole if isinstance(whole, list) else [whole]:
                for question in self._read_entry(given):
                    request.questions.append(question)
                    request.seconds += question.seconds
                    check_cost(request.seconds, len(request.questions))
        except RequestError as error:
            return request.refused(error)
        except Exception:  # Raised to TorchServe, it would fail the whole batch.
            logger.exception("a request could not be read")
            return request.refused(PredictionFailed("the server failed; see its log"))
        return request

    def _read_entry(self, given: object) -> Iterator[Question]:
        """Add an entry to the request, yielding each good question as soon as it is read."""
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
            options, texts = _parse_options(given), listed_questions(given)
            if not isinstance(texts, list | None):
                raise InvalidField(f"'questions' must be a list of texts, got {quote(texts)}")
            fields = given if texts is None else given | {"question": None}
            places, values = parser.find_fields(list(fields)), list(fields.values())
            if places["context"] == places.get("context_file"):
                raise InvalidField("a server reads no 'context_file'; send its text as 'context'")
            story = parser.story(check_context(values[places["context"]]))
        except (InputError, RequestError) as error:
            entry.asked = _as_request_error(error)
            return
        asked: list[Question | RequestError] = []
        for text in [values[places["question"]]] if texts is None else texts:
            try:
                sentence = parser.sentence(check_question(text), "question")
                query = Query(story, sentence, parser.tokeniser)
                asked.append(question := _make_question(task, predictor, query, options))
            except (InputError, RequestError) as error:
                asked.append(_as_request_error(error))
            else:
                yield question
        entry.asked = asked[0] if texts is None else asked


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


def _make_question(task: str, predictor: Predictor, query: Query, options: Options) -> Question:
    check_excerpt(excerpt := predictor.answerer.excerpt(query).compacted())
    explain = bool(options.explain)
    seconds = predictor.answerer.seconds(excerpt, explain=explain)
    top_k = options.top_k or 1
    return Question(task, predictor, excerpt, top_k, explain, options.min_score, seconds)


def _as_request_error(error: InputError | RequestError) -> RequestError:
    """Return a new error, without the traceback that would keep the whole story in memory."""
    if isinstance(error, RequestError):
        return type(error)(str(error))
    return (TooLarge if isinstance(error, LimitError) else InvalidField)(str(error))

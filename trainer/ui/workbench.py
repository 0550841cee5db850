"""What the page can ask for. Each public method takes a request's JSON and returns the reply's."""

import contextlib
import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

from relnet.answering.predictor import Predictor
from relnet.data.examples import Example, TableAnswer, flattened
from relnet.data.records import RecordParser, check_question
from relnet.errors import InputError, RelnetError
from relnet.evaluation.scorecard import Scorecard, score
from relnet.files.paths import DataPath
from relnet.files.text import text_of
from relnet.registry.store import Store
from relnet.release.scored_sets import find_scored_sets
from relnet.tasks import task_name
from relnet.text.query import Query
from relnet.text.story import Story
from trainer.ui import requests
from trainer.ui.cells import read_cell
from trainer.ui.choices import Offers
from trainer.ui.examples import working_examples
from trainer.ui.knowledge import knowledge
from trainer.ui.label_queue import LabelQueue
from trainer.ui.labels import Labels, Saved, key_of, relabelled
from trainer.ui.log.stories import StoryLogs
from trainer.ui.requests import Json, ModelRequest, OfRecords, Source
from trainer.ui.review import overview
from trainer.ui.uploads import Uploads
from trainer.ui.views import record_view

PAGE = 10  # Records at a time.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sources:
    store: Store
    data: Sequence[DataPath]
    to_label: Sequence[DataPath]
    columns: str | None
    labels: Path
    has_log: bool


class Workbench:
    """Call it from one thread at a time. It keeps the last few models, scorecards and stories."""

    def __init__(self, sources: Sources) -> None:
        self._sources, self._uploads, self._story_logs = sources, Uploads(), StoryLogs()
        self._loaded = functools.lru_cache(4)(self._load)
        self._scorecard = functools.lru_cache(4)(self._score)
        self._data = functools.lru_cache(2)(self._read_data)
        self._tested = functools.lru_cache(2)(self._find_tested)
        self._queue = functools.lru_cache(2)(self._read_to_label)
        self._examples = functools.lru_cache(2)(self._find_examples)
        self._offers = functools.lru_cache(2)(Offers)
        self._story = functools.lru_cache(1)(self._split)

    def models(self, _: requests.Nothing) -> Json:
        store, tasks = self._sources.store, dict[str, Json]()
        for record in store.records():
            if record.task not in tasks:
                current = (pointer := store.pointer(record.task)) and pointer.version
                tasks[record.task] = {"current": current, "versions": [], "validation": {}}
            tasks[record.task]["versions"].insert(0, record.version)
            scored = {"accuracy": record.metrics["valid_accuracy"], "data": record.valid_data}
            tasks[record.task]["validation"][record.version] = scored
        return {
            "store": store.location,
            "tasks": [{"name": name, **own} for name, own in tasks.items()],
            "has_log": self._sources.has_log,
            "has_data": bool(self._sources.data),
            "has_to_label": bool(self._sources.to_label),
        }

    def rules(self, asked: ModelRequest) -> Json:
        return knowledge(self._predictor(asked))

    def example(self, asked: requests.NthExample) -> Json:
        if not (found := self._examples(self._predictor(asked))):
            return {"context": "", "upload": "", "question": ""}
        query = found[asked.number % len(found)].query
        return self._uploads.add(query.story.text) | {"question": query.question.text}

    def upload(self, file: bytes) -> Json:
        return self._uploads.add(text_of(file, "the file"))

    def ask(self, asked: requests.Question) -> Json:
        example, saved = self._typed(asked), Saved()
        with contextlib.suppress(InputError, OSError):  # Saving a label will say what is wrong.
            saved = self._labels(asked, "typed").read()
        record = self._view("typed", [self._predictor(asked)], 0, example, saved)
        return {**record["answers"][0], "record": record}

    def review(self, asked: requests.Review) -> Json:
        """Return the groups, and one page of the records that pass the filters."""
        models = self._in_order(asked, asked.against)
        figures, found = overview(asked, [self._scorecard(one, models[-1]) for one in models])
        start = min(asked.start, max(len(found) - 1, 0) // PAGE * PAGE)
        examples, saved = self._data(models[-1]), self._labels(asked, "data").read()
        shown = found[start : start + PAGE]
        records = [self._view("data", models, at, examples[at], saved) for at in shown]
        return figures | {"records": records, "start": start, "total": len(found), "page": PAGE}

    def to_label(self, asked: requests.ToLabel) -> Json:
        predictor, labels = self._predictor(asked), self._labels(asked, "to_label")
        queue, saved = self._queue(predictor), labels.read()
        waiting, total = queue.unlabelled(saved), len(queue.rows)
        start, size = (
            (min(asked.start, max(total - 1, 0)), 1) if asked.only else (asked.start, PAGE)
        )
        if asked.only == "unlabelled" and waiting:
            start = next((number for number in waiting if number >= asked.start), waiting[0])
        records = [
            self._view("to_label", [predictor], at, queue.examples[at], saved)
            for row in queue.rows[start : start + size]
            for at in row
        ]
        progress = {"done": total - len(waiting), "file": str(labels.path)}
        return progress | {"records": records, "start": start, "total": total, "page": size}

    def story(self, asked: requests.StoryListing) -> Json:
        """Return a long story as the Log view would, with the entries that a rule took marked."""
        predictor = self._predictor(asked)
        query = predictor.parser().again(self._record(asked, predictor, asked.place).query)
        return self._story_logs.view(predictor, query, asked.listing)

    def read(self, asked: requests.Cell) -> Json:
        """Return the items that this text would be saved as."""
        answer = RecordParser().answer_or_table(read_cell(asked.text))
        return {"items": flattened(answer), "is_table": isinstance(answer, TableAnswer)}

    def choices(self, asked: requests.Choice) -> Json:
        return self._offers(self._predictor(asked)).search(asked.listed, asked.text)

    def save(self, asked: requests.Save) -> Json:
        """Set or remove labels, and return their records as they now stand."""
        models, labels = self._in_order(asked, asked.against), self._labels(asked, asked.source)
        parser, spelt = models[-1].parser(), self._offers(models[-1]).spelt
        pairs = [(change, self._record(asked, models[-1], change)) for change in asked.changes]
        new = {
            key_of(x): spelt(relabelled(x, c.answers, parser)) if c.answers else None
            for c, x in pairs
        }
        expected = {key_of(x): c.replaces for c, x in pairs if c.replaces is not None}
        saved = labels.save(new, expected)
        records = [self._view(asked.source, models, c.index, x, saved) for c, x in pairs]
        return {"count": len(saved), "file": str(labels.path), "records": records}

    def _view(
        self, source: Source, models: Sequence[Predictor], at: int, example: Example, saved: Saved
    ) -> Json:
        model, own = models[-1], saved.get(key_of(example), [])
        offer = {"choices": self._offers(model).view(example)}
        if source == "data":
            return record_view(at, example, models, own, is_labelled=True, is_scored=True) | offer
        queue = self._queue(model) if source == "to_label" else None
        view = record_view(
            at, example, models, own, is_labelled=bool(queue and at in queue.labelled)
        )
        is_test = (example.query.story, example.query.question.words) in self._tested(model)
        return view | offer | {"field": queue and queue.fields[at], "is_test": is_test}

    def _record(self, asked: OfRecords, predictor: Predictor, place: requests.Place) -> Example:
        """The page may have been open since before a restart with other files."""
        if asked.source == "typed":
            examples = [self._typed(asked)]
        else:
            is_data = asked.source == "data"
            examples = self._data(predictor) if is_data else self._queue(predictor).examples
        if place.index >= len(examples) or place.key not in (None, key_of(examples[place.index])):
            raise InputError("relnet ui now has other records than this page shows; reload it")
        return examples[place.index]

    def _typed(self, asked: requests.Question) -> Example:
        predictor = self._predictor(asked)
        context = self._uploads.text(asked.upload) if asked.upload else asked.context
        story, parser = self._story(predictor, context), predictor.parser()
        question = parser.sentence(check_question(asked.question), "question")
        return Example(Query(story, question, parser.tokeniser), ())

    def _labels(self, asked: ModelRequest, source: Source) -> Labels:
        make = Labels.for_corrections if source == "data" else Labels.for_training
        return make(self._sources.labels, asked.task)

    def _predictor(self, asked: ModelRequest) -> Predictor:
        return self._loaded(asked.task, asked.version)

    def _in_order(self, asked: ModelRequest, other: str) -> list[Predictor]:
        """Return a version and any other, the older first."""
        return [
            self._loaded(asked.task, one) for one in sorted({asked.version, other or asked.version})
        ]

    def _load(self, task: str, version: str) -> Predictor:
        return Predictor(self._sources.store.load(task_name(task), version))

    def _split(self, predictor: Predictor, context: str) -> Story:
        return predictor.parser().query(context, "any").story

    def _score(self, predictor: Predictor, judge: Predictor) -> Scorecard:
        return score(predictor, self._data(judge), judge.metric)

    def _read_data(self, predictor: Predictor) -> list[Example]:
        own = self._sources
        if not own.data:
            return []
        parser = predictor.parser(labelled=True, columns=own.columns)
        found = find_scored_sets(own.data, [predictor.task], own.store, predictor.version)
        return [example for scored in found for example in scored.read(parser)]

    def _find_tested(self, predictor: Predictor) -> set[tuple[Story, tuple[str, ...]]]:
        """Return the story and the question's words of each record of `--data`."""
        with contextlib.suppress(RelnetError):  # The view of the mistakes says what is wrong.
            return {(one.query.story, one.query.question.words) for one in self._data(predictor)}
        return set()

    def _read_to_label(self, predictor: Predictor) -> LabelQueue:
        return LabelQueue(self._sources.to_label, predictor, self._sources.columns)

    def _find_examples(self, predictor: Predictor) -> list[Example]:
        uses_s3 = self._sources.store.location.startswith("s3://")
        return working_examples(predictor, lambda: self._data(predictor), uses_s3=uses_s3)

"""What the page can ask for. Each public method takes a request's JSON and returns the reply's."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from relnet.answering.predictor import Predictor
from relnet.data.formats import read_records
from relnet.data.paths import DataPath
from relnet.data.records import check_question, gather, split_answer
from relnet.errors import InputError
from relnet.evaluation.comparison import Comparison
from relnet.evaluation.scorecard import Outcome, Scorecard, score
from relnet.examples import LABELLED_BY, Example
from relnet.release.scored_sets import find_scored_sets
from relnet.store import Store
from relnet.tasks import task_name
from relnet.text.query import Query
from relnet.text.story import Story
from trainer.ui.examples import working_example
from trainer.ui.labels import Labels, key_of
from trainer.ui.views import answer_view

PAGE = 10  # Records at a time.
_MAX_GROUPS = 100

Json = dict[str, Any]
Index = Annotated[int, msgspec.Meta(ge=0)]


class Nothing(msgspec.Struct):
    pass


class ModelRequest(msgspec.Struct, kw_only=True):
    task: str
    version: str


class Question(ModelRequest, kw_only=True):
    context: str
    question: str


class Page(ModelRequest, kw_only=True):
    start: Index = 0


class Review(Page, kw_only=True):
    against: str = ""  # Another version, which counts as "before".
    by: str = ""  # A field of the records, or else their wording.
    group: str | None = None
    show: Literal["mistakes", "fixed", "broken", "all"] = "mistakes"
    search: str = ""


class Label(ModelRequest, kw_only=True):
    answer: str | None  # None where the story gives no answer.
    source: Literal["data", "to_label", "typed"]
    index: Index = 0
    context: str = ""
    question: str = ""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sources:
    store: Store
    data: Sequence[DataPath]
    to_label: Sequence[DataPath]
    columns: str | None
    labels: Path


class Workbench:
    """Call it from one thread at a time. It keeps the last few models, scorecards and stories."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._predictor = functools.lru_cache(4)(self._load)
        self._scorecard = functools.lru_cache(4)(self._score)
        self._labelled = functools.lru_cache(2)(self._read_data)
        self._unlabelled = functools.lru_cache(2)(self._read_to_label)
        self._story = functools.lru_cache(1)(self._split)

    def models(self, _: Nothing) -> Json:
        store, tasks = self._sources.store, dict[str, Json]()
        for record in store.records():
            if record.task not in tasks:
                pointer = store.pointer(record.task)
                tasks[record.task] = {"current": pointer and pointer.version, "versions": []}
            tasks[record.task]["versions"].insert(0, record.version)
        return {
            "store": store.location,
            "tasks": [{"name": name, **own} for name, own in tasks.items()],
            "has_data": bool(self._sources.data),
            "has_to_label": bool(self._sources.to_label),
        }

    def example(self, asked: ModelRequest) -> Json:
        predictor = self._predictor(asked.task, asked.version)
        found = working_example(predictor, lambda: self._labelled(predictor))
        if found is None:
            return {"context": "", "question": ""}
        return {"context": _as_text(found), "question": found.query.question.text}

    def ask(self, asked: Question) -> Json:
        predictor = self._predictor(asked.task, asked.version)
        story, parser = self._story(predictor, asked.context), predictor.parser()
        question = parser.sentence(check_question(asked.question), "question")
        query = Query(story, question, parser.tokeniser)
        return answer_view(predictor, predictor.answerer.excerpt(query))

    def rules(self, asked: ModelRequest) -> Json:
        learnt = self._predictor(asked.task, asked.version).rules
        return {"rules": [dataclasses.asdict(one) | {"record": one.record} for one in learnt]}

    def review(self, asked: Review) -> Json:
        """Return the groups, and one page of the records that pass the filters."""
        predictor, by = self._predictor(asked.task, asked.version), [asked.by] if asked.by else []
        models = [predictor]
        after = before = self._scorecard(predictor, predictor)
        summary: Json = {"accuracy": after.accuracy, "questions": after.questions}
        groups: Sequence[Any] = after.groups(*by)
        if asked.against:
            models.insert(0, self._predictor(asked.task, asked.against))
            before = self._scorecard(models[0], predictor)
            comparison = Comparison(before, after)
            summary, groups = dataclasses.asdict(comparison.overall), comparison.groups(*by)
        rows = zip(before.outcomes, after.outcomes, after.group_names(*by), strict=True)
        found = [at for at, row in enumerate(rows) if _is_shown(asked, *row)]
        found.sort(key=lambda at: -after.outcomes[at].prediction.score)
        records, saved = [], self._labels(asked).read()
        for at in found[asked.start : asked.start + PAGE]:
            outcomes = [card.outcomes[at] for card in (before, after)][-len(models) :]
            answers = [
                answer_view(model, outcome.excerpt) | {"is_right": outcome.is_right}
                for model, outcome in zip(models, outcomes, strict=True)
            ]
            example = outcomes[-1].example
            label = [",".join(answer) for answer in example.answers]
            records.append(_record(at, example, saved) | {"answers": answers, "label": label})
        return {
            "summary": summary,
            "fields": sorted({name for one in after.outcomes for name in one.example.fields}),
            "groups": list(map(dataclasses.asdict, groups[:_MAX_GROUPS])),
            "group_count": len(groups),
            **{"records": records, "total": len(found), "page": PAGE},
        }

    def to_label(self, asked: Page) -> Json:
        predictor, saved = self._predictor(asked.task, asked.version), self._labels(asked).read()
        examples = self._unlabelled(predictor)
        records = [
            _record(at, one, saved)
            | {"answers": [answer_view(predictor, predictor.answerer.excerpt(one.query))]}
            for at, one in enumerate(examples[asked.start : asked.start + PAGE], asked.start)
        ]
        done = sum(key_of(example) in saved for example in examples)
        return {"records": records, "total": len(examples), "page": PAGE, "done": done}

    def label(self, asked: Label) -> Json:
        predictor = self._predictor(asked.task, asked.version)
        parser = predictor.parser()
        answer = parser.answer([] if asked.answer is None else split_answer(asked.answer) or "")
        if asked.source == "typed":
            example = Example(parser.query(asked.context, asked.question), answer)
        else:
            examples = (self._labelled if asked.source == "data" else self._unlabelled)(predictor)
            if asked.index >= len(examples):
                raise InputError("there is no such record; reload the page")
            old = examples[asked.index]
            own = {name: value for name, value in old.fields.items() if name != LABELLED_BY}
            example = dataclasses.replace(old, answer=answer, alternatives=(), fields=own)
        labels = self._labels(asked)
        return {"count": labels.save(example), "file": str(labels.path), "saved": ",".join(answer)}

    def _labels(self, asked: ModelRequest) -> Labels:
        return Labels(self._sources.labels, task_name(asked.task))

    def _load(self, task: str, version: str) -> Predictor:
        return Predictor(self._sources.store.load(task_name(task), version))

    def _split(self, predictor: Predictor, context: str) -> Story:
        return predictor.parser().query(context, "any").story

    def _score(self, predictor: Predictor, judge: Predictor) -> Scorecard:
        return score(predictor, self._labelled(judge), judge.metric)

    def _read_data(self, predictor: Predictor) -> list[Example]:
        own = self._sources
        parser = predictor.parser(labelled=True, columns=own.columns)
        if not own.data:
            return []
        found = find_scored_sets(own.data, [predictor.task], own.store, predictor.version)
        return [example for scored in found for example in scored.read(parser)]

    def _read_to_label(self, predictor: Predictor) -> list[Example]:
        parser = predictor.parser(columns=self._sources.columns, tables=True)
        return gather(one for path in self._sources.to_label for one in read_records(path, parser))


def _is_shown(asked: Review, before: Outcome, after: Outcome, group: str) -> bool:
    is_of_kind = {
        "mistakes": not after.is_right,
        "fixed": after.is_right and not before.is_right,
        "broken": before.is_right and not after.is_right,
        "all": True,
    }[asked.show]
    if not is_of_kind or asked.group not in (None, group):
        return False
    example, wanted = after.example, asked.search.strip().casefold()
    texts = (example.query.question.text, after.prediction.answer, *example.answer)
    return any(wanted in text.casefold() for text in texts) or any(
        wanted in sentence.text.casefold() for sentence in example.query.story
    )


def _record(index: int, example: Example, saved: dict[Any, Json]) -> Json:
    answer = saved.get(key_of(example), {}).get("answer")
    return {
        "index": index,
        "question": example.query.question.text,
        "place": f"{Path(example.file).name}:{example.line}",
        "saved": ",".join(answer) if isinstance(answer, list) else answer,
    }


def _as_text(example: Example) -> str:
    context = example.query.context
    return context if isinstance(context, str) else "\n".join(context)

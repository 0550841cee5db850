"""Training rules and a network together, and deciding which of them answers what."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

import msgspec

from relnet.answerer import Answerer
from relnet.answering.marking import mark
from relnet.answering.ruled import RuledAnswerer
from relnet.config import TrainConfig
from relnet.data.examples import Dataset
from relnet.networks.fitting import Fitted, Fitting
from relnet.rules.book import Book, Lesson
from relnet.rules.learning.learner import learn
from relnet.rules.wordings import Wording

FitNetwork = Callable[[Dataset, TrainConfig, Fitting], Fitted]

_FEW_LABELS = 500  # Too few to spare a tenth, or for a network to learn what a rule can.
_MIN_COMPARED = 10  # Validation questions, before a tie between the two means anything.


def fit(dataset: Dataset, config: TrainConfig, fitting: Fitting, fit_network: FitNetwork) -> Fitted:
    parent = fitting.parent.book if isinstance(fitting.parent, RuledAnswerer) else None
    if parent and parent.is_network_brief:  # Its weights are no better a start than random ones.
        fitting = replace(fitting, parent=None)
    book = whole = learn(dataset.train, parent, fields=dataset.fields.values())
    if not book.lessons:
        return fit_network(dataset, config, fitting)
    is_few = len(dataset.train) < _FEW_LABELS
    if is_refitted := is_few and bool(dataset.holdouts):
        whole = learn(
            [*dataset.train, *dataset.valid], book, is_refit=True, fields=dataset.fields.values()
        )
    looks_up = all(lesson.looks_up for lesson in whole.lessons)
    is_brief = not (whole.others or config.epochs or fitting.parent) and (is_few or not looks_up)
    if is_brief:
        few = replace(dataset, train=dataset.train[:_FEW_LABELS], valid=dataset.valid[:_FEW_LABELS])
        fitted, dropped = fit_network(few, replace(config, epochs=1), fitting), set[Wording]()
    else:
        fitted = fit_network(dataset, config, fitting)
        dropped = _outdone(RuledAnswerer(fitted.model, book), dataset)

    def in_front(book: Book) -> Answerer:
        book = msgspec.structs.replace(_without(book, dropped), is_network_brief=is_brief)
        return RuledAnswerer(fitted.model, book) if book.lessons else fitted.model

    model = in_front(whole)
    held_out = in_front(book) if is_refitted and model is not fitted.model else None
    return fitted._replace(model=model, is_brief=is_brief, held_out=held_out)


def _outdone(model: RuledAnswerer, dataset: Dataset) -> set[Wording]:
    """Return the wordings that the network answers better, in validation.

    It also wins a tie where a rule only looks something up, since it can follow new phrasing.
    """

    network, ruled = (mark(one, dataset.valid, dataset.metric) for one in (model.reference, model))
    asked = defaultdict[Lesson, list[int]](list)
    for at, example in enumerate(dataset.valid):
        if route := model.route(example.query):
            asked[route.lesson].append(at)
    wordings, first = set[Wording](), network.correct[:_FEW_LABELS]
    is_flawless = len(first) >= _MIN_COMPARED and all(first)
    for lesson, places in asked.items():
        lead = sum(network.correct[at] - ruled.correct[at] for at in places)
        is_proven = is_flawless or len(places) >= _MIN_COMPARED
        if lead > 0 or (lead == 0 and lesson.looks_up and is_proven):
            wordings.update(one.words for one in lesson.wordings)
    return wordings


def _without(book: Book, wordings: Collection[Wording]) -> Book:
    gone = [x for x in book.lessons if any(asked.words in wordings for asked in x.wordings)]
    return msgspec.structs.replace(
        book,
        lessons=tuple(lesson for lesson in book.lessons if lesson not in gone),
        others=(*book.others, *(asked for lesson in gone for asked in lesson.wordings)),
    )

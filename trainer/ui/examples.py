"""Finding a story and a question that a model answers rightly, for the page to open with."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from relnet.answering.predictor import Predictor
from relnet.data import generator
from relnet.data.files import find_tasks
from relnet.errors import RelnetError
from relnet.evaluation.scorecard import score
from relnet.examples import Example

_TRIED = 30  # From each source.
_SENTENCES = 6  # The length of story that shows most at a glance.
_SURE = 0.9


def working_example(predictor: Predictor, given: Callable[[], Sequence[Example]]) -> Example | None:
    """An archive holds no story. Try the page's data, the training data, and built-in stories."""
    for examples in _sources(predictor, given):
        near = sorted(examples, key=lambda one: abs(len(one.query.story) - _SENTENCES))[:_TRIED]
        outcomes = score(predictor, near).outcomes if near else ()
        if good := [one for one in outcomes if one.is_right and one.prediction.score >= _SURE]:
            return max(good, key=lambda one: bool(one.prediction.spans)).example  # One to mark.
    return None


def _sources(
    predictor: Predictor, given: Callable[[], Sequence[Example]]
) -> Iterator[Sequence[Example]]:
    with contextlib.suppress(RelnetError, OSError):  # The page says so where it shows the data.
        yield given()
    with contextlib.suppress(RelnetError, OSError, ValueError):  # It may be on another machine.
        if (source := Path(predictor.archive.description.data["source"])).exists():
            (files,) = find_tasks(source, [predictor.task], "train")
            yield files.read("train", predictor.parser(labelled=True))
    yield generator.generate_orders(train=_TRIED, held_out=0).train
    for task in generator.TASKS:
        yield generator.generate(task, train=_TRIED, held_out=0).train

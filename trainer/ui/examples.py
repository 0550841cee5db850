"""Finding stories and questions that a model answers rightly, for a newcomer to start from."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from relnet.answering.predictor import Predictor
from relnet.data import generator
from relnet.data.examples import Example
from relnet.data.formats import read_records
from relnet.data.records import gather
from relnet.doubts import SURE
from relnet.errors import RelnetError
from relnet.evaluation.scorecard import Outcome, score
from relnet.files.paths import DataPath, data_path

_TRIED = 30  # From each source.
_READ, _FILES = 200, 20  # Records of each training file, and such files.
_SENTENCES = 6  # The length of story that shows most at a glance.


def working_examples(
    predictor: Predictor, given: Callable[[], Sequence[Example]], *, uses_s3: bool
) -> list[Example]:
    """An archive holds no story. Try the training data, the page's data, and built-in stories.

    The training data comes first, so that a label saved for an example gives no test away.
    """
    for read in (lambda: _training_data(predictor, uses_s3), given):
        with contextlib.suppress(RelnetError, OSError, ValueError):  # It may be on another machine.
            if right := _answered_rightly(predictor, read()):
                return [one.example for one in right]
    for examples in _built_in():
        if sure := [
            x for x in _answered_rightly(predictor, examples) if x.prediction.score >= SURE
        ]:
            return [one.example for one in sure]
    return []


def _answered_rightly(predictor: Predictor, examples: Sequence[Example]) -> list[Outcome]:
    """Return the sure ones first, and of those the ones with a span to mark."""
    near = sorted(examples, key=lambda one: abs(len(one.query.story) - _SENTENCES))[:_TRIED]
    right = [one for one in score(predictor, near).outcomes if one.is_right] if near else []
    return sorted(right, key=lambda one: (one.prediction.score < SURE, not one.prediction.spans))


def _training_data(predictor: Predictor, uses_s3: bool) -> list[Example]:
    data = predictor.archive.description.data
    parser, examples = predictor.parser(labelled=True, columns=data.get("columns")), list[Example]()
    # Earlier formats record only a file's name and its folder's.
    nearby = (Path(folder, data["source"]) for folder in ("", "..", "data/babi"))
    paths: list[DataPath] = [*map(data_path, data.get("files", ())[:_FILES])] or [*nearby]
    for path in paths:
        if path.is_file() if isinstance(path, Path) else uses_s3:
            with contextlib.suppress(RelnetError):
                examples += gather(islice(read_records(path, parser), _READ))
    return examples


def _built_in() -> Iterator[Sequence[Example]]:
    yield generator.generate_orders(train=_TRIED, held_out=0).train
    yield generator.generate_logins(train=_TRIED, held_out=0).train
    for task in generator.TASKS:
        yield generator.generate(task, train=_TRIED, held_out=0).train

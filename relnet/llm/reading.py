"""Reading data of which only some is labelled, and grouping its questions by story."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from relnet.data.examples import Example
from relnet.data.field_columns import field_names
from relnet.data.records import Fault, RecordParser, gather
from relnet.data.rows import Row, checked, has_label
from relnet.data.stories import read_stories
from relnet.errors import InputError
from relnet.files.paths import DataPath

_MAX_QUESTIONS = 20  # In a request. Small models lose their place among more.


class Data(NamedTuple):
    examples: list[Example]
    labelled: set[int]  # Places among them.


def read_data(paths: Sequence[DataPath], parser: RecordParser, *, babi: bool = False) -> Data:
    """A table's row is labelled if any cell is filled, but not for a field that its file lacks.

    bAbI's format is refused unless `babi` is set, since its labels are not read.
    """
    labels, is_labelled = parser.with_labels(), []

    def read() -> Iterator[Example | Fault]:
        for row, folder in (story for path in paths for story in read_stories(path, parser)):
            if isinstance(row, Example) and not babi:
                raise InputError(f"{row.file} is in bAbI's format; give records or a table")
            is_given = isinstance(row, Row) and has_label(row, parser)
            for one in checked([row], (labels if is_given else parser).within(folder)):
                is_labelled.append(is_given)
                yield one

    examples = gather(read())
    names = field_names(examples, parser.columns.fields)
    cells = [(one.file, name) for one, name in zip(examples, names, strict=True)]
    filled = {cell for cell, one in zip(cells, examples, strict=True) if one.answer or not cell[1]}
    return Data(
        examples, {at for at, cell in enumerate(cells) if is_labelled[at] and cell in filled}
    )


def by_story(examples: Sequence[Example], places: Sequence[int]) -> list[list[int]]:
    """Return the places of each request's questions. A story is sent once for several."""
    stories = defaultdict[object, list[int]](list)
    for at in places:
        stories[examples[at].query.context].append(at)
    return [
        own[start : start + _MAX_QUESTIONS]
        for own in stories.values()
        for start in range(0, len(own), _MAX_QUESTIONS)
    ]

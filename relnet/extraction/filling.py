"""From stories to the cells of their rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from relnet.answering.prediction import Prediction
from relnet.answering.predictor import Predictor
from relnet.answering.scores.thresholds import check_min_score
from relnet.data.columns import ColumnNames
from relnet.data.examples import Example
from relnet.data.fields import plain_name
from relnet.data.records import Fault, RecordParser
from relnet.data.rows import Read, Row, checked
from relnet.data.writers import Column
from relnet.doubts import SURE
from relnet.errors import InputError
from relnet.files.paths import DataPath

Filled = dict[str, Any]  # A row's cells, by their columns' names.
Story = tuple[Read, DataPath | None]  # A row, and the folder of its file.

CHUNK_ROWS = 256  # They are answered together, and then forgotten.
_SCORE_PLACES = 4


class Filler:
    def __init__(
        self, predictor: Predictor, columns: ColumnNames = None, min_score: float | None = None
    ) -> None:
        if not predictor.fields:
            raise InputError(f"{predictor.task} has no fields; train it on a table, with --fields")
        self.predictor, self.input_names = predictor, columns
        self.min_score = predictor.min_score or SURE
        if min_score is not None:
            self.min_score = check_min_score(min_score)
        self.columns = list[Column]()
        for field in predictor.archive.description.table:
            self.columns.append(Column(field["name"], list if field["is_list"] else str))
            self.columns.append(Column(self.own_name(f"{field['name']}_score"), float))
        self.review, self.error = self.own_name("needs_review"), self.own_name("row_error")
        self.columns += Column(self.review, bool), Column(self.error, str)

    def own_name(self, name: str) -> str:
        """Name a column of ours, which must give way to a field."""
        is_taken = plain_name(name) in map(plain_name, self.predictor.fields)
        return self.own_name(f"relnet_{name}") if is_taken else name

    def parser(self) -> RecordParser:
        """Every row is a table's, even if it has a column named "question"."""
        return RecordParser(
            self.predictor.answerer.tokeniser,
            labelled=False,
            columns=self.input_names,
            fields=self.predictor.fields,
            record_roles=(),
        )

    def fill(self, stories: Iterable[Story]) -> list[tuple[Example | Fault, Filled]]:
        """Return each row's first example or its fault, with its cells."""
        parser, rows = self.parser(), []
        for row, folder in stories:
            if isinstance(row, Example):
                raise InputError(f"{row.file} is in bAbI's format; give a table or a folder")
            rows.append(list(checked([row], parser.within(folder))))
        examples = [one for row in rows for one in row if isinstance(one, Example)]
        given = iter(self.predictor.predict([one.query for one in examples]))
        return [(own[0], self._cells(own, given)) for own in rows]

    def _cells(self, row: Sequence[Example | Fault], given: Iterator[Prediction]) -> Filled:
        cells: Filled = dict.fromkeys(column.name for column in self.columns)
        if isinstance(row[0], Fault):
            return cells | {self.review: True, self.error: str(row[0])}
        own = [next(given).at(self.min_score) for _ in row]
        for one, field, score in zip(own, self.columns[::2], self.columns[1::2], strict=False):
            cells[field.name] = list(one.items) if field.kind is list else one.answer or None
            cells[score.name] = round(one.score, _SCORE_PLACES)
        return cells | {self.review: any(one.abstained for one in own)}


def lacks_id(row: Read, parser: RecordParser) -> bool:
    if not isinstance(row, Row):
        return False
    names: Sequence[object] = parser.columns.with_nested(row.names, row.values)[0]
    return parser.columns.place_of_id(names) is None

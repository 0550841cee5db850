"""The records of `--to-label`, in the order and the groups in which they are shown."""

from collections.abc import Collection, Sequence

from relnet.answering.predictor import Predictor
from relnet.data.field_columns import field_names
from relnet.files.paths import DataPath
from relnet.llm.reading import read_data
from trainer.ui.labels import key_of


class LabelQueue:
    """A row is a record's place among `examples`, or those of all the fields of one story."""

    def __init__(
        self, paths: Sequence[DataPath], predictor: Predictor, columns: str | None
    ) -> None:
        parser = predictor.parser(columns=columns, tables=True)
        self.examples, self.labelled = read_data(paths, parser, babi=True)
        self.fields = field_names(self.examples, predictor.fields)
        self.keys = list(map(key_of, self.examples))
        self.rows = list[list[int]]()
        for at in range(len(self.examples)):
            if self.rows and self._belongs(at, self.rows[-1]):
                self.rows[-1].append(at)
            else:
                self.rows.append([at])

    def unlabelled(self, saved: Collection[str]) -> list[int]:
        """Return the numbers of the rows that lack a label."""
        return [n for n, row in enumerate(self.rows) if any(self.keys[x] not in saved for x in row)]

    def _belongs(self, at: int, row: Sequence[int]) -> bool:
        fields = [self.fields[one] for one in (*row, at)]
        is_same_story = self.examples[at].query.story == self.examples[row[0]].query.story
        return None not in fields and len(set(fields)) == len(fields) and is_same_story

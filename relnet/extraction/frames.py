"""Extraction for data that is in memory: a frame, a list of records, or a batch of Ray Data."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeVar

from relnet.answering.loading import Location, load
from relnet.answering.predictor import Predictor
from relnet.data.columns import ColumnNames
from relnet.data.fields import plain_name
from relnet.data.frames import eager_frame, is_frame
from relnet.data.sources import Source, read_parts
from relnet.errors import InputError, quote
from relnet.extraction.filling import CHUNK_ROWS, Filled, Filler

Item = TypeVar("Item")


def extract(
    predictor: Predictor,
    stories: Source,
    *,
    columns: ColumnNames = None,
    min_score: float | None = None,
) -> Any:
    """Return a copy of a frame, or of a list of records, with the model's fields filled in.

    Each field also gets a column of scores. `needs_review` marks the rows with one under
    `min_score`, and `row_error` says why a row could not be read.
    """
    filler = Filler(predictor, columns, min_score)
    if is_frame(stories):
        return _with_columns(stories, filler)
    is_iterable = isinstance(stories, Iterable) and not isinstance(stories, str | Mapping)
    records: list[Any] = list(stories) if is_iterable else []  # type: ignore[arg-type]
    if not is_iterable or not all(isinstance(one, Mapping) for one in records):
        raise InputError(
            f"stories must be a frame or a list of mappings, got {quote(stories)}; "
            "`extract_file` takes a path"
        )
    replaced = {plain_name(column.name) for column in filler.columns}
    return [
        {name: value for name, value in record.items() if plain_name(name) not in replaced} | cells
        for record, cells in zip(records, _filled(records, filler), strict=True)
    ]


class Extractor:
    """`extract` for Ray Data's `map_batches`, which makes one of these in each worker.

    The version is required, so that a worker which starts after a promotion has the same model.
    """

    def __init__(
        self,
        store: Location,
        task: str,
        version: str,
        *,
        columns: ColumnNames = None,
        min_score: float | None = None,
    ) -> None:
        if not isinstance(version, str):
            raise InputError("give a version, such as relnet.load(store, task).version")
        self._filler = Filler(load(store, task, version), columns, min_score)

    def __call__(self, batch: Any) -> Any:
        """A mapping of arrays, which is Ray's default, or a pandas frame gives a pyarrow table.

        pandas has no type for a column of lists that it can also read back from Parquet.
        """
        if isinstance(batch, Mapping) or eager_frame(batch, "the batch").implementation.is_pandas():
            import pyarrow

            batch = pyarrow.table(dict(batch))
        return _with_columns(batch, self._filler)


def chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    unread = iter(items)
    return iter(lambda: list(islice(unread, CHUNK_ROWS)), [])


def _filled(source: Source, filler: Filler) -> Iterator[Filled]:
    parts = read_parts(source, "stories", filler.parser())
    stories = ((row, folder) for rows, folder in parts for row in rows)
    return (cells for chunk in chunks(stories) for _, cells in filler.fill(chunk))


def _with_columns(native: Any, filler: Filler) -> Any:
    """Each column has one type, whatever its values, so that batches can be joined."""
    import narwhals as nw

    frame = eager_frame(native, "stories")
    rows = list(_filled(frame.to_native(), filler))
    types = {str: nw.String(), float: nw.Float64(), bool: nw.Boolean(), list: nw.List(nw.String())}
    is_pandas = frame.implementation.is_pandas_like()  # It types texts and lists itself.
    replaced = {plain_name(column.name) for column in filler.columns}
    added = [
        nw.new_series(
            name,
            [row[name] for row in rows],
            None if is_pandas and kind in (str, list) else types[kind],
            backend=frame.implementation,
        )
        for name, kind in filler.columns
    ]
    kept = frame.drop([name for name in frame.columns if plain_name(name) in replaced])
    return kept.with_columns(*added).to_native()

"""Extraction from files to a file, a few rows at a time and on several cores."""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice

from tqdm import tqdm

from relnet.answering.loading import Location
from relnet.answering.predictor import Predictor
from relnet.data.columns import ColumnNames
from relnet.data.export import PLACE_FIELD, context_of
from relnet.data.records import Fault
from relnet.data.stories import read_stories
from relnet.data.writers import Column, new_table
from relnet.errors import RelnetError
from relnet.extraction.filling import Filled, Filler, Story, lacks_id
from relnet.extraction.frames import chunks
from relnet.files.paths import data_paths
from relnet.networks.torch_settings import tune_torch_if_loaded
from relnet.registry.archive import Archive
from relnet.runtime.process import follow_parent

_CHUNKS_ALONE = 2  # So few take less time than starting other processes would.
_WAITING_PER_JOB = 3

Chunk = list[tuple[int, Story]]  # With each row's number, from 1.

_filler: Filler  # That of a worker process.


@dataclass(kw_only=True)
class Extraction:
    """What was written. The rows to review include those with errors."""

    rows: int = 0
    to_review: int = 0
    errors: int = 0
    first_error: str | None = None


def extract_file(
    predictor: Predictor,
    data: Location | Sequence[Location],
    out: Location,
    *,
    columns: ColumnNames = None,
    min_score: float | None = None,
    jobs: int = 1,
    progress: bool = False,
) -> Extraction:
    """Write the table of the stories in data files, or in folders of text files, to a new file.

    With several `jobs`, a script must call this under `if __name__ == "__main__"`.
    """
    filler, found, write = Filler(predictor, columns, min_score), Extraction(), new_table(out)
    paths, parser = data_paths(data), filler.parser()
    stories = (story for one in paths for story in read_stories(one, parser))

    def counted(rows: Iterable[Filled]) -> Iterator[Filled]:
        for row in rows:
            found.rows += 1
            found.to_review += row[filler.review]
            found.errors += row[filler.error] is not None
            found.first_error = found.first_error or row[filler.error]
            yield row

    with closing(_in_order(filler, chunks(enumerate(stories, start=1)), jobs)) as filled:
        first = next(filled, [])
        rows = counted(row for chunk in chain([first], filled) for row in chunk)
        seconds = 0.5 if progress and sys.stderr.isatty() else 30  # A log keeps every update.
        shown = tqdm(rows, predictor.task, unit=" rows", disable=not progress, mininterval=seconds)
        with shown:
            write(_columns(filler, first if len(paths) == 1 else []), shown)
    return found


def _columns(filler: Filler, first: Sequence[Filled]) -> list[Column]:
    """Ids are numbers if those of the `first` rows are."""
    name = filler.own_name
    ids = [row[name("id")] for row in first if row[name("id")] is not None]
    kind = int if ids and all(type(one) is int for one in ids) else str
    own = [Column(name("id"), kind), Column(name("context"), str)]
    return [*own, *filler.columns, Column(name(PLACE_FIELD), str)]


def _rows(filler: Filler, chunk: Chunk) -> list[Filled]:
    """A row gets its story too, so that it can be checked, corrected and trained on."""
    names = [filler.own_name(one) for one in ("id", "context", PLACE_FIELD)]
    parser, rows = filler.parser(), []
    lacking = [lacks_id(row, parser) for _, (row, _) in chunk]
    filled = filler.fill(story for _, story in chunk)
    for (number, (row, _)), has_none, (read, cells) in zip(chunk, lacking, filled, strict=True):
        if isinstance(row, Fault):  # Its columns are unknown, so its neighbours' decide.
            has_none = row.id is None and any(lacking)
        story = None if isinstance(read, Fault) else context_of(read)
        own = number if has_none else read.id, story, row.where
        rows.append(dict(zip(names, own, strict=True)) | cells)
    return rows


def _in_order(
    filler: Filler, work: Iterator[Chunk], jobs: int
) -> Generator[list[Filled], None, None]:
    """Only a few chunks are read ahead of the one that is awaited."""
    first = list(islice(work, _CHUNKS_ALONE + 1))
    if jobs == 1 or len(first) <= _CHUNKS_ALONE:
        yield from (_rows(filler, chunk) for chunk in chain(first, work))
        return
    model = filler.predictor.archive, filler.input_names, filler.min_score
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker, model)
    waiting = deque[Future[list[Filled]]]()
    try:
        for chunk in chain(first, work):
            waiting.append(pool.submit(_rows_in_worker, chunk))
            if len(waiting) >= _WAITING_PER_JOB * jobs:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenProcessPool:
        raise RelnetError("a worker process died; if memory ran out, lower --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(archive: Archive, columns: ColumnNames, min_score: float) -> None:
    global _filler
    follow_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent stops it.
    _filler = Filler(Predictor(archive), columns, min_score)
    tune_torch_if_loaded(threads=1)


def _rows_in_worker(chunk: Chunk) -> list[Filled]:
    return _rows(_filler, chunk)

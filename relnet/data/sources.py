"""What Python callers give as data: records, data frames and paths, alone or in a list."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from relnet.data.formats import read_records
from relnet.data.paths import data_path
from relnet.errors import InputError, quote
from relnet.examples import Example
from relnet.records import Fault, RecordParser, gather

# Any stands for a data frame, since no frame library need be installed.
Source: TypeAlias = Iterable[Mapping[str, Any]] | str | os.PathLike[str] | Any


def read_source(source: Source, name: str, parser: RecordParser) -> list[Example]:
    """Errors call the source `name`, and count its records from 0."""
    return gather(_check(source, name, parser))


def _check(source: Any, name: str, parser: RecordParser) -> Iterator[Example | Fault]:
    if isinstance(source, str | os.PathLike):
        yield from read_records(data_path(os.fspath(source)), parser)
    elif isinstance(source, bytes | Mapping) or not isinstance(source, Iterable):
        raise InputError(
            f"{name} must be a list of mappings, a data frame or a path, got {quote(source)}"
        )
    else:
        for index, record in enumerate(source):
            yield parser.check(record, f"{name}[{index}]", line=index)

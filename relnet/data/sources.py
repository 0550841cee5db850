"""What Python callers give as data: records, data frames and paths, alone or in a list."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from relnet.data.formats import read_records
from relnet.data.frames import is_frame, read_frame
from relnet.data.paths import DataPath, data_path
from relnet.data.records import Fault, RecordParser, gather
from relnet.errors import InputError, quote
from relnet.examples import Example

# Any stands for a data frame, since no frame library need be installed.
Source: TypeAlias = Iterable[Mapping[str, Any]] | str | os.PathLike[str] | Any


def read_source(source: Source, name: str, parser: RecordParser) -> list[Example]:
    """Errors call the source `name`, and count its records from 0."""
    return gather(_check(source, name, parser))


def paths_of(source: Source) -> list[DataPath]:
    """Return the source's paths, or none unless it is only paths."""
    listed = source if isinstance(source, list | tuple) else [source]
    paths = [one for one in listed if isinstance(one, str | os.PathLike)]
    return [data_path(os.fspath(path)) for path in paths] if len(paths) == len(listed) else []


def _check(source: Any, name: str, parser: RecordParser) -> Iterator[Example | Fault]:
    if isinstance(source, str | os.PathLike):
        yield from read_records(data_path(os.fspath(source)), parser)
    elif is_frame(source):
        yield from read_frame(source, name, parser)
    elif isinstance(source, bytes | Mapping) or not isinstance(source, Iterable):
        raise InputError(
            f"{name} must be a list of mappings, a data frame or a path, got {quote(source)}"
        )
    else:
        for index, one in enumerate(source):
            if isinstance(one, str | os.PathLike) or (
                not isinstance(one, Mapping) and is_frame(one)
            ):
                yield from _check(one, f"{name}[{index}]", parser)
            else:
                yield parser.check(one, f"{name}[{index}]", name, index)

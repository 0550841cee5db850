"""What Python callers give as data: records, data frames and paths, alone or in a list."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from relnet.data.examples import Example
from relnet.data.formats import read_rows
from relnet.data.frames import is_frame, read_frame
from relnet.data.records import RecordParser, gather
from relnet.data.rows import Read, Row, checked
from relnet.errors import InputError, quote
from relnet.files.paths import DataPath, data_path, data_paths

# Any stands for a data frame, since no frame library need be installed.
Source: TypeAlias = Iterable[Mapping[str, Any]] | str | os.PathLike[str] | Any
Part = tuple[Iterable[Read], DataPath | None]  # Records, and the folder of their file.


def read_source(source: Source, name: str, parser: RecordParser) -> list[Example]:
    """Errors call the source `name`, and count its records from 0."""
    parts = read_parts(source, name, parser)
    return gather(one for rows, folder in parts for one in checked(rows, parser.within(folder)))


def paths_of(source: Source) -> list[DataPath]:
    """Return the source's paths, or none unless it is only paths."""
    listed = source if isinstance(source, list | tuple) else [source]
    paths = [one for one in listed if isinstance(one, str | os.PathLike)]
    return data_paths(paths) if len(paths) == len(listed) else []


def read_parts(source: Any, name: str, parser: RecordParser) -> Iterator[Part]:
    if isinstance(source, str | os.PathLike):
        path = data_path(os.fspath(source))
        yield read_rows(path, parser), path.parent
    elif is_frame(source):
        yield read_frame(source, name, parser), None
    elif isinstance(source, bytes | Mapping) or not isinstance(source, Iterable):
        raise InputError(
            f"{name} must be a list of mappings, a data frame or a path, got {quote(source)}"
        )
    else:
        for index, one in enumerate(source):
            if isinstance(one, str | os.PathLike) or (
                not isinstance(one, Mapping) and is_frame(one)
            ):
                yield from read_parts(one, f"{name}[{index}]", parser)
            else:
                yield [Row.of(one, f"{name}[{index}]", name, index)], None

"""Stories that need no question: the rows of a data file, or the text files of a folder."""

from collections.abc import Iterator

from relnet.data.formats import read_rows
from relnet.data.records import RecordParser
from relnet.data.rows import Read, Row
from relnet.errors import InputError
from relnet.files.paths import DataPath, names_below


def read_stories(path: DataPath, parser: RecordParser) -> Iterator[tuple[Read, DataPath]]:
    """Yield each row with its folder. A text file's `id` is its path within the folder."""
    if not path.is_dir():
        yield from ((row, path.parent) for row in read_rows(path, parser))
        return
    if parser.columns.is_renamed:
        raise InputError(f"{path} is a folder of text files, which have no --columns")
    if not parser.columns.fields:
        raise InputError(
            f"{path} is a folder of text files, which have no questions; "
            "it needs a table's fields, or a model that was trained with --fields"
        )
    if not (names := list(names_below(path))):
        raise InputError(f"{path} has no files")
    for name in names:
        file = str(path / name)
        yield Row(["id", "context_file"], [name, name], file, file, 1), path

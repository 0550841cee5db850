"""The text files that records name with `context_file`. Each is read once."""

import posixpath
from pathlib import Path, PureWindowsPath

from relnet.errors import InputError, quote
from relnet.files.paths import DataPath
from relnet.files.text import read_text


def parts_of(name: str) -> list[str]:
    """Return the folders and the file in a name, which may have been typed on Windows."""
    return posixpath.normpath(name.strip().replace("\\", "/")).split("/")


def locate(folder: DataPath, name: str) -> DataPath:
    """Records may come from anyone, so they must not reach the machine's other files."""
    path, parts = folder, parts_of(name)
    for part in parts:
        path /= part
    is_outside = ".." in parts or "://" in name or bool(PureWindowsPath(name.strip()).anchor)
    try:
        if is_outside or not _stays_within(path, folder):
            raise InputError(
                f"the context_file {quote(name)} is outside the data's folder, {folder}; put it in "
                "or below that folder, and give its path from there"
            )
        is_file = path.is_file() if isinstance(path, Path) else path.exists() and not path.is_dir()
    except (OSError, RuntimeError, ValueError):  # Such as a name that is too long, or a link loop.
        is_file = False
    if not is_file:
        raise InputError(
            f"the context_file {quote(name)} is not a file in {folder}; give its path from the "
            "folder of the records' file"
        )
    return path


def _stays_within(path: DataPath, folder: DataPath) -> bool:
    """On disk, a link could lead out."""
    return not isinstance(path, Path) or path.resolve().is_relative_to(str(folder.resolve()))


class ContextFiles:
    def __init__(self) -> None:
        self._texts: dict[tuple[str, str], str | InputError] = {}
        self.paths: set[DataPath] = set()  # Of those that have been read.

    def text(self, folder: DataPath | None, name: object) -> str:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"'context_file' must be a file's name, got {quote(name)}")
        if folder is None:
            raise InputError(
                "'context_file' is read only from records that are in a file themselves; "
                "give that file's path, or the story's text as 'context'"
            )
        if (key := (str(folder), name)) not in self._texts:
            try:
                self._texts[key] = read_text(path := locate(folder, name))
                self.paths.add(path)
            except InputError as error:
                self._texts[key] = error
        if isinstance(found := self._texts[key], InputError):
            raise type(found)(str(found))
        return found

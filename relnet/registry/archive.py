"""One trained model as a TorchServe `.mar`: JSON and named files, with no pickle and no code."""

import functools
import hashlib
import io
import stat
import weakref
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Self

from relnet.errors import ArchiveError, InputError, Reason, quote
from relnet.files.objects import check_size
from relnet.registry.description import Description
from relnet.registry.json_records import (
    ARCHIVE_FORMAT,
    NewerFormat,
    convert,
    dump_record,
    load_fields,
)
from relnet.registry.mar import write_mar
from relnet.registry.migrations import migrate, migrate_files
from relnet.registry.versions import is_version
from relnet.tasks import is_task_name

_DESCRIPTION = "relnet.json"
_MODEL_CARD = "MODEL_CARD.md"

_in_use: "weakref.WeakValueDictionary[str, File]" = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class File:
    sha256: str
    data: bytes = field(compare=False, repr=False)

    @staticmethod
    def of(data: bytes) -> "File":
        """A process holds one copy, however many archives bring the same large encoder."""
        sha256 = hashlib.sha256(data).hexdigest()
        return _in_use.setdefault(sha256, File(sha256, data))


@dataclass(frozen=True)
class Archive:
    description: Description
    model_card: str = ""
    files: Mapping[str, File] = field(default_factory=dict)  # The model's own, by name.

    @property
    def contents(self) -> dict[str, bytes]:
        return {name: file.data for name, file in self.files.items()}

    @property
    def weights(self) -> bytes:
        """Those of its network, in the safetensors format."""
        return self.files["weights.safetensors"].data

    def with_files(self, contents: Mapping[str, bytes]) -> Self:
        added = {name: File.of(data) for name, data in contents.items()}
        return replace(self, files={**self.files, **added})

    def pack(self) -> bytes:
        names = sorted(self.files)
        members = {
            _DESCRIPTION: dump_record(
                self.description, files={name: self.files[name].sha256 for name in names}
            ),
            _MODEL_CARD: self.model_card.encode(errors="replace"),
            **{name: self.files[name].data for name in names},
        }
        return write_mar(members, version=self.description.version)

    @classmethod
    def unpack(cls, mar: bytes) -> Self:
        """Read a `.mar` in memory; nothing in it reaches the disk."""
        try:
            with zipfile.ZipFile(io.BytesIO(mar)) as zipped:
                _check_members(zipped.infolist())
                members = {member.filename: member for member in zipped.infolist()}

                def read(name: str) -> bytes | None:
                    # With a size, so that a member that understates its own cannot fill the memory.
                    member = members.get(name)
                    return zipped.open(member).read(member.file_size + 1) if member else None

                return cls._assemble(read)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise ArchiveError(f"the archive is damaged: {error}") from None

    @classmethod
    def open(cls, path: Path) -> Self:
        try:
            check_size(str(path), path.stat().st_size)
            return cls.unpack(path.read_bytes())
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read the files that a stock TorchServe has unpacked."""
        inside = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
        return cls._assemble(lambda name: inside[name].read_bytes() if name in inside else None)

    @classmethod
    def _assemble(cls, read: Callable[[str], bytes | None]) -> Self:
        @functools.cache
        def file(name: str) -> File:
            if (data := read(name)) is None:
                raise ArchiveError(f"the archive is damaged: its {quote(name)} is missing")
            return File.of(data)

        described = read(_DESCRIPTION)
        description, hashes, written_as = _read_description(described, lambda x: file(x).sha256)
        if changed := [name for name, sha256 in hashes.items() if file(name).sha256 != sha256]:
            raise ArchiveError(f"the archive is damaged: its {quote(changed[0])} has changed")
        card = (read(_MODEL_CARD) or b"").decode(errors="replace")
        archive = cls(description, card, {name: file(name) for name in hashes})
        try:
            return archive.with_files(migrate_files(archive.contents, written_as))
        except ValueError as error:
            raise ArchiveError(f"the archive is damaged: {error}") from None


def _read_description(
    data: bytes | None, sha256_of: Callable[[str], str]
) -> tuple[Description, dict[str, str], int]:
    """Return it in today's format, with the SHA-256 of each file, and the format that it had."""
    if data is None:
        raise ArchiveError(f"not a relnet archive: it has no {_DESCRIPTION}")
    try:
        values = migrate(written := load_fields(data, ARCHIVE_FORMAT), sha256_of)
        description = Description.parse(values)
        hashes = convert(values.get("files"), dict[str, str])
    except ValueError as error:
        reason: Reason = "newer_format" if isinstance(error, NewerFormat) else "damaged"
        raise ArchiveError(f"cannot read the archive's {_DESCRIPTION}: {error}", reason) from None
    if not (is_task_name(description.task) and is_version(description.version)):
        raise ArchiveError("the archive is damaged: its task or version is not a valid name")
    return description, hashes, written["format"]


def _check_members(members: list[zipfile.ZipInfo]) -> None:
    """A stock TorchServe, or a user, may unpack what is accepted here."""
    check_size("the archive, unpacked,", sum(member.file_size for member in members))
    for member in members:
        path = PureWindowsPath(member.filename)  # It knows both separators, and drives.
        if path.anchor or ".." in path.parts or stat.S_ISLNK(member.external_attr >> 16):
            name = quote(member.filename)
            raise ArchiveError(f"the archive's {name} leads outside its folder", "unsafe_path")
        # Python's other decompressors take no limit.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ArchiveError("the archive is damaged: it is not compressed with deflate")

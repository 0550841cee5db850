"""One trained model as a TorchServe `.mar`: safetensors and JSON, with no pickle and no code."""

import io
import stat
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Self

from relnet.archive.description import Description
from relnet.archive.json_records import NewerFormat, dump_record
from relnet.archive.mar import write_mar
from relnet.errors import ArchiveError, InputError, Reason, quote
from relnet.tasks import is_task_name
from relnet.text.encoder_files import NAMES, EncoderFiles
from relnet.versions import is_version

MAX_BYTES = 256 * 2**20  # Packed or not. A model of bAbI takes half a MiB.
_DESCRIPTION = "relnet.json"
_WEIGHTS = "weights.safetensors"
_MODEL_CARD = "MODEL_CARD.md"
_ENCODER = {f"encoder/{name}": name for name in NAMES}


@dataclass(frozen=True)
class Archive:
    description: Description
    weights: bytes  # In the safetensors format.
    model_card: str = ""
    encoder: EncoderFiles | None = None

    def pack(self) -> bytes:
        members = {
            _DESCRIPTION: dump_record(self.description),
            _WEIGHTS: self.weights,
            _MODEL_CARD: self.model_card.encode(errors="replace"),
        }
        if self.encoder:
            members |= {path: self.encoder.contents[name] for path, name in _ENCODER.items()}
        return write_mar(members, version=self.description.version)

    @classmethod
    def unpack(cls, mar: bytes) -> Self:
        """Read a `.mar` in memory; nothing in it reaches the disk."""
        try:
            with zipfile.ZipFile(io.BytesIO(mar)) as zipped:
                _check_members(zipped.infolist())
                # With a size, so that a member that understates its own cannot fill the memory.
                files = {
                    member.filename: zipped.open(member).read(member.file_size + 1)
                    for member in zipped.infolist()
                    if member.filename in (_DESCRIPTION, _WEIGHTS, _MODEL_CARD, *_ENCODER)
                }
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise ArchiveError(f"the archive is damaged: {error}") from None
        return cls._from_files(files)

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
        names = [name for name in (_DESCRIPTION, _WEIGHTS, *_ENCODER) if (folder / name).exists()]
        return cls._from_files({name: (folder / name).read_bytes() for name in names})

    @classmethod
    def _from_files(cls, files: Mapping[str, bytes]) -> Self:
        if _DESCRIPTION not in files:
            raise ArchiveError(f"not a relnet archive: it has no {_DESCRIPTION}")
        try:
            description = Description.parse(files[_DESCRIPTION])
        except ValueError as error:
            reason: Reason = "newer_format" if isinstance(error, NewerFormat) else "damaged"
            raise ArchiveError(
                f"cannot read the archive's {_DESCRIPTION}: {error}", reason
            ) from None
        if _WEIGHTS not in files:
            raise ArchiveError(f"not a relnet archive: it has no {_WEIGHTS}")
        if not (is_task_name(description.task) and is_version(description.version)):
            raise ArchiveError("the archive is damaged: its task or version is not a valid name")
        card = files.get(_MODEL_CARD, b"").decode(errors="replace")
        encoder = None
        if description.encoder_sha256:
            encoder = EncoderFiles.of({name: files.get(at, b"") for at, name in _ENCODER.items()})
            if encoder.sha256 != description.encoder_sha256:
                raise ArchiveError("the archive is damaged: its encoder is missing or changed")
        return cls(description, files[_WEIGHTS], card, encoder)


def check_size(what: str, size: int) -> None:
    if size > MAX_BYTES:
        raise ArchiveError(f"{what} is {size:,} bytes; the limit is {MAX_BYTES:,}", "too_large")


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

"""One trained model as a TorchServe `.mar`: safetensors and JSON, with no pickle and no code."""

import io
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from relnet.errors import ArchiveError
from relnet.mar import write_mar
from relnet.records import dump_record, load_record

_DESCRIPTION = "relnet.json"
_WEIGHTS = "weights.safetensors"
_MODEL_CARD = "MODEL_CARD.md"


@dataclass(frozen=True, kw_only=True)
class Description:
    task: str
    version: str
    relnet_version: str
    model: str  # The value of `--model`.
    spec: dict[str, Any]  # What that model needs besides weights: sizes, vocabulary, answers.
    unordered_answers: bool
    training: dict[str, Any]  # Settings, seed, hardware and each epoch's results.
    data: dict[str, Any]  # Source, SHA-256 and number of questions.
    metrics: dict[str, Any]
    calibration: dict[str, Any] = field(default_factory=dict)  # Empty for raw probabilities.


@dataclass(frozen=True)
class Archive:
    description: Description
    weights: bytes  # In the safetensors format.

    def pack(self, model_card: str) -> bytes:
        members = {
            _DESCRIPTION: dump_record(self.description),
            _WEIGHTS: self.weights,
            _MODEL_CARD: model_card.encode(errors="replace"),
        }
        return write_mar(members, version=self.description.version)

    @classmethod
    def unpack(cls, mar: bytes) -> Self:
        """Read a `.mar` in memory; nothing in it reaches the disk."""
        try:
            return cls.read(zipfile.Path(zipfile.ZipFile(io.BytesIO(mar))))
        except (zipfile.BadZipFile, zlib.error) as error:
            raise ArchiveError(f"the archive is damaged: {error}") from None

    @classmethod
    def read(cls, folder: Path | zipfile.Path) -> Self:
        """Read an archive's files, such as those that a stock TorchServe has unpacked."""
        for name in (_DESCRIPTION, _WEIGHTS):
            if not (folder / name).exists():
                raise ArchiveError(f"not a relnet archive: it has no {name}")
        try:
            description = load_record(Description, (folder / _DESCRIPTION).read_bytes())
        except ValueError as error:
            raise ArchiveError(f"cannot read the archive's {_DESCRIPTION}: {error}") from None
        return cls(description, (folder / _WEIGHTS).read_bytes())

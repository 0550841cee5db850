"""A pretrained encoder as an archive holds it: JSON and safetensors, with no pickle and no code."""

import hashlib
import json
import os
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

CONFIG, TOKENISER, WEIGHTS = NAMES = ("config.json", "tokenizer.json", "model.safetensors")
RECOMMENDED = "sentence-transformers/all-MiniLM-L6-v2"
INSTALL_ADVICE = "a pretrained encoder needs more packages; run: pip install 'relnet[encoder]'"
ARCHIVE_ROOM = 4 * 2**20  # In an archive, for all but the encoder.
MASKED = -1e4  # Added to an attention score.
_FOLDER = "encoder/"  # In an archive.

_in_use: "weakref.WeakValueDictionary[str, EncoderFiles]" = weakref.WeakValueDictionary()


def import_transformers() -> Any:
    """The hub's client reads these settings as it is imported."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ["USE_HUB_KERNELS"] = "0"  # On a GPU, it may otherwise download code and run it.
    import transformers

    return transformers


@dataclass(frozen=True)
class EncoderFiles:
    sha256: str
    contents: Mapping[str, bytes] = field(compare=False, repr=False)  # By name.

    @staticmethod
    def of(contents: Mapping[str, bytes]) -> "EncoderFiles":
        """A process holds one copy, however many archives bring the same files."""
        digests = (hashlib.sha256(contents[name]).digest() for name in NAMES)
        sha256 = hashlib.sha256(b"".join(digests)).hexdigest()
        return _in_use.setdefault(sha256, EncoderFiles(sha256, contents))

    @staticmethod
    def among(files: Mapping[str, bytes]) -> "EncoderFiles | None":
        """Return the encoder in an archive's files, if they hold one."""
        if _FOLDER + WEIGHTS not in files:
            return None
        return EncoderFiles.of({name: files[_FOLDER + name] for name in NAMES})

    @property
    def config(self) -> dict[str, Any]:
        return dict(json.loads(self.contents[CONFIG]))

    @property
    def in_archive(self) -> dict[str, bytes]:
        return {_FOLDER + name: self.contents[name] for name in NAMES}

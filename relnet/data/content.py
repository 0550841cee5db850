"""A file's bytes, as every format's reader takes them: decompressed, and as lines if text."""

import gzip
import io
import zlib
from dataclasses import dataclass
from functools import cached_property

from relnet.errors import InputError, LimitError

GZIP = b"\x1f\x8b"
# Stories compress 5 to 50 times, and a decompression bomb 1,000 times or more.
MAX_RATIO = 200
FREE_BYTES = 32 * 2**20  # Up to this size, any ratio is harmless.
_SAVING = "save it as UTF-8; in a spreadsheet, choose CSV UTF-8"


@dataclass(frozen=True)
class Content:
    name: str
    data: bytes

    @cached_property
    def lines(self) -> list[str]:
        """Line ends stay as they are, since one may lie within a context."""
        try:
            return io.StringIO(self.data.decode("utf-8-sig"), newline="").readlines()
        except UnicodeDecodeError as error:
            line = len(error.object[: error.start + 1].splitlines())
            raise InputError(f"{self.name}:{line}: not UTF-8 text; {_SAVING}") from None


def stripped(line: str) -> str:
    """Files that were joined end to end have a byte-order mark at each join."""
    return line.lstrip("\ufeff").strip()


def decompress(data: bytes, name: str) -> bytes:
    """Undo gzip, whatever the file's name."""
    if not data.startswith(GZIP):
        return data
    packed, unpacked = io.BytesIO(data), io.BytesIO()
    try:
        with gzip.open(packed) as stream:
            while unpacked.write(stream.read(2**20)):
                check_expansion(name, packed.tell(), unpacked.tell())
    except (OSError, EOFError, zlib.error) as error:
        raise damaged(name, "gzip", error) from None
    return unpacked.getvalue()


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    """Refuse a small file that would fill the memory."""
    if unpacked > max(FREE_BYTES, MAX_RATIO * packed):
        raise LimitError(
            f"{name} expands to over {MAX_RATIO} times its size, as a decompression bomb does; "
            "if it is real data, give it as uncompressed JSON Lines or CSV"
        )


def damaged(name: str, kind: str, error: Exception) -> InputError:
    cause = " ".join(str(error).split())[:200]
    return InputError(
        f"{name} is a damaged or cut-off {kind} file ({cause}); copy or save it again"
    )

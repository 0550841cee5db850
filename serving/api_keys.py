"""The keys of `--api-key-file`. Only their hashes are kept, and no message quotes one."""

import hashlib
import hmac
import logging
from collections.abc import Mapping
from pathlib import Path

from relnet.errors import InputError

logger = logging.getLogger(__name__)


class ApiKeys:
    """While the file is missing or unusable, no key is accepted."""

    def __init__(self, path: Path) -> None:
        self._path, self._digests, self._fault = path, list[bytes](), ""

    def reload(self) -> None:
        try:
            self._digests, self._fault = read_keys(self._path), ""
        except InputError as error:
            if str(error) != self._fault:
                logger.error("refusing every request: %s", error)
            self._digests, self._fault = [], str(error)

    def accept(self, headers: Mapping[str, str]) -> bool:
        """It takes as long whichever key matches, and however much of one."""
        given = next(
            (value for name, value in headers.items() if name.lower() == "authorization"), ""
        )
        scheme, _, key = given.strip().partition(" ")
        digest = _digest(key.strip())
        matches = sum(hmac.compare_digest(digest, known) for known in self._digests)
        return scheme.lower() == "bearer" and matches > 0


def read_keys(path: Path) -> list[bytes]:
    """Return the hash of the key on each line that is neither empty nor a comment."""
    try:
        lines = map(str.strip, path.read_text("utf-8-sig", errors="replace").splitlines())
    except OSError as error:
        raise InputError(f"cannot read --api-key-file {path}: {error.strerror}") from None
    keys = [line for line in lines if line and not line.startswith("#")]
    if not keys or not all(key.isascii() and key.isprintable() for key in keys):
        raise InputError(f"--api-key-file {path} must hold a key on each line, in plain ASCII")
    return list(map(_digest, keys))


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()

"""Version names: a UTC time, so that they sort by age, and a random suffix."""

import re
import secrets
from datetime import UTC, datetime

_VERSION = re.compile(r"[0-9A-Za-z][0-9A-Za-z.-]{0,63}")


def new_version() -> str:
    now = datetime.now(UTC)
    return f"{now:%Y%m%dT%H%M%S}.{now.microsecond // 1000:03}Z-{secrets.token_hex(3)}"


def is_version(text: str) -> bool:
    """Whether `text` is safe to use as a version, in a key or a path."""
    return _VERSION.fullmatch(text) is not None

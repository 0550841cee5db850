"""Version names: a UTC time, so that they sort by age, and a random suffix."""

import re
import secrets
from datetime import UTC, datetime

_VERSION = re.compile(r"[0-9A-Za-z][0-9A-Za-z.-]{0,63}")
_TIME = re.compile(r"\d{8}T\d{6}\.\d{3}Z")


def new_version() -> str:
    now = datetime.now(UTC)
    return f"{now:%Y%m%dT%H%M%S}.{now.microsecond // 1000:03}Z-{secrets.token_hex(3)}"


def is_version(text: str) -> bool:
    """Whether `text` is safe to use as a version, in a key or a path."""
    return _VERSION.fullmatch(text) is not None


def version_time(text: str) -> datetime | None:
    """Return when a version was made, given its name or a key that holds it."""
    found = _TIME.search(text)
    try:
        return datetime.fromisoformat(found[0]) if found else None
    except ValueError:
        return None

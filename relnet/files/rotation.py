"""What the names of a log's parts say: which log each belongs to, and which is older."""

import functools
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from relnet.files.compression import SUFFIXES

_DATE = r"\d{4}-?\d\d(?:[-_T]?\d\d){0,5}(?:[-.]\d+)?"
_EXTENSION = r"(?P<extension>\.[A-Za-z]\w*)"
# Each gives the live file's name, and a number that rises with age or a date.
_ROTATED = [
    re.compile(rf"(?P<stem>.+?)[-._](?P<date>{_DATE}|\d{{10,}})"),
    re.compile(r"(?P<stem>.+)\.(?P<number>\d{1,5})"),
    re.compile(rf"(?P<stem>.+?)[-._](?P<date>{_DATE}){_EXTENSION}"),
    re.compile(rf"(?P<stem>.+)\.(?P<number>\d{{1,5}}){_EXTENSION}"),
]
_VARYING = re.compile(r"[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}|\d+")
_COUNTER = re.compile(r"\d{3}|(?:^|/)\d+(?:[./]|$)")
_DIGITS = re.compile(r"(\d{1,30})")


class Place(NamedTuple):
    """Where a part stands among the others."""

    name: str
    log: str  # The live file's name. A part that has none is a log of its own.
    is_rotated: bool

    @property
    def series(self) -> str:
        """A shipper's objects share this, as a log's rotated parts do."""
        return _series(self.log)

    @property
    def is_numbered(self) -> bool:
        """Its name has a date or a counter, and not just the number of a host or a worker."""
        return _COUNTER.search(self.name) is not None


def arranged(names: Iterable[str], live: str = "") -> list[Place]:
    """Return each log's parts, oldest first. `live` names a live file that may be missing."""
    found = set(names)
    kept = [name for name in found if not _is_copy(name, found)]
    found.add(live)
    ordered = sorted((*_order(name, found), name) for name in kept)
    return [Place(name, log, is_rotated) for _, _, log, is_rotated, name in ordered]


def is_part_of(name: str, live: str) -> bool:
    """Say whether it is that file, or was rotated from it."""
    return name == live or any(log == live for log, *_ in _readings(_plain(name)))


def _is_copy(name: str, others: Collection[str]) -> bool:
    """While a part is being compressed it is there twice, and only the plain one counts."""
    if (whole := name.removesuffix(".tmp")) != name:
        plain = _plain(whole)
        return any(plain + suffix in others for suffix in ("", *SUFFIXES))
    return _plain(name) != name and _plain(name) in others


def _order(name: str, others: Collection[str]) -> tuple[object, object, str, bool]:
    """A number after a name counts back in time even if the live file is missing for now."""
    readings = _readings(plain := _plain(name))
    for log, age, is_suffix in readings:
        if log in others or (is_suffix and "." in log.rpartition("/")[2]):
            is_rotated = log in others
            return _natural(log), age, log if is_rotated else plain, is_rotated
    return _natural(plain), (2,), plain, False


@functools.lru_cache(2**16)
def _readings(name: str) -> list[tuple[str, tuple[object, ...], bool]]:
    """Return each live file that it could have been rotated from, with a key for its age."""
    folder, slash, own = name.rpartition("/")
    found = (one.groupdict() for pattern in _ROTATED if (one := pattern.fullmatch(own)))
    return [
        (
            f"{folder}{slash}{one['stem']}{one.get('extension', '')}",
            (1, -int(one["number"])) if "number" in one else (0, _natural(one["date"])),
            "extension" not in one,
        )
        for one in found
    ]


def _plain(name: str) -> str:
    return name.rpartition(".")[0] if name.endswith(SUFFIXES) else name


@functools.lru_cache(2**16)
def _natural(name: str) -> tuple[str | int, ...]:
    """So 9.log comes before 10.log."""
    return tuple(int(one) if at % 2 else one for at, one in enumerate(_DIGITS.split(name)))


@functools.lru_cache(2**16)
def _series(log: str) -> str:
    return _VARYING.sub("0", log)

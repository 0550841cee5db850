"""The file of questions that `--watch` names, and how an answer becomes numbers."""

import contextlib
import math
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec

from relnet.errors import InputError, quote
from relnet.files.roots import check_name
from relnet.logs.window import parse_bound
from relnet.tasks import task_name
from relnet.text.quantities import number
from relnet.text.units import worth_of

MAX_WATCHES, MAX_KEYS, MAX_KEY_CHARACTERS = 200, 100, 200

# A number, perhaps with a currency or a unit.
_AMOUNT = re.compile(r"(-?)[^\w\s.-]?((?:\d{1,3}(?:[,' ]\d{3})+|\d+)(?:[.,]\d+)?) ?(%|[^\W\d]*)")


class Watch(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_KEY_CHARACTERS)]
    task: str | int
    history: str
    question: Annotated[str, msgspec.Meta(pattern=r"\w")]
    since: str | None = None
    until: str | None = None
    min_score: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None


class _File(msgspec.Struct, forbid_unknown_fields=True):
    watch: Annotated[list[Watch], msgspec.Meta(max_length=MAX_WATCHES)] = []


def parse_watches(data: bytes, path: Path) -> list[Watch]:
    """One with no bytes at all is refused, since that is how a file looks while it is written."""
    try:
        if not data:
            raise ValueError("it is empty")
        given = msgspec.convert(tomllib.loads(data.decode("utf-8-sig")), _File).watch
    except (ValueError, RecursionError) as error:
        keys = "each [[watch]] has name, task, history, question, and perhaps since"
        raise InputError(f"--watch {path}: {error}; {keys}") from None
    found = dict[str, Watch]()
    for one in given:
        try:
            if one.name in found:
                raise InputError("another has its name")
            parse_bound("since", one.since)
            parse_bound("until", one.until)
            checked = {"task": task_name(str(one.task)), "history": check_name(one.history)}
        except InputError as error:
            raise InputError(f"--watch {path}: {quote(one.name)}: {error}") from None
        found[one.name] = msgspec.structs.replace(one, **checked)
    return list(found.values())


def series_of(reply: dict[str, Any]) -> tuple[dict[str, float], int]:
    """Return the value of each key, the largest first, and how many rows are left out."""
    pairs, kept = list(_pairs(reply)), dict[str, float]()
    for key, value in sorted((x for x in pairs if x[1] is not None), key=lambda x: -abs(x[1] or 0)):
        if len(kept) < MAX_KEYS:
            kept.setdefault(key[:MAX_KEY_CHARACTERS].encode(errors="replace").decode(), value or 0)
    return kept, len(pairs) - len(kept)


def _pairs(reply: dict[str, Any]) -> Iterator[tuple[str, float | None]]:
    """A row gives its first cell and its last, and a number itself. Other items are keys for 1."""
    items = reply["items"]
    if table := reply.get("table"):
        yield from zip(items, (_number(row[-1]) for row in table["rows"]), strict=True)
    elif len(items) == 1 and (value := _number(items[0])) is not None:
        yield "", value
    else:
        yield from ((one, 1) for one in dict.fromkeys(items))


def _number(cell: object) -> float | None:
    if cell in ("true", "false"):
        return float(cell == "true")
    if isinstance(cell, str | int | float):
        with contextlib.suppress(ValueError, OverflowError):
            return value if math.isfinite(value := float(cell)) else None
    found = _AMOUNT.fullmatch(cell) if isinstance(cell, str) else None
    if found and (found[3] in ("", "%") or worth_of(found[3])):
        return float(number(found[1] + found[2], "" if "," in found[2] else "."))
    return None

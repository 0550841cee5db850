"""The JSON records in archives and stores, each with a format number.

A dataclass or a TypedDict ignores fields that it does not know. A `msgspec.Struct` that forbids
them holds what changes a model's answers, so an unknown field or choice there means a newer format.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

# A number rises only for a change that an earlier release would misread. They are separate, so
# that a server that cannot run a new archive still reads the store, and serves on.
ARCHIVE_FORMAT = 4
STORE_FORMAT = 1  # Of pointers and version records.

Record = TypeVar("Record")
_UNKNOWN = ("Object contains unknown field", "Invalid enum value")  # msgspec's words.


class NewerFormat(ValueError):
    """The record is whole, but a later release wrote it."""


def dump_record(record: object, **added: object) -> bytes:
    """A record without a format number of its own has the store's."""
    fields = msgspec.to_builtins(record, order="deterministic")  # It sorts sets.
    return json.dumps({"format": STORE_FORMAT, **fields, **added}, indent=1).encode()


def load_fields(data: bytes, newest_format: int) -> dict[str, Any]:
    """Raises ValueError with the cause, as `convert` does."""
    try:
        values = json.loads(data)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(values, dict) or not isinstance(values.get("format"), int):
        raise ValueError("it has no format number")
    if values["format"] > newest_format:
        raise NewerFormat(
            f"it has format {values['format']} and this release reads up to {newest_format}; "
            "upgrade relnet"
        )
    return values


def convert(values: object, kind: type[Record]) -> Record:
    with reading_records():
        return msgspec.convert(values, kind)


@contextmanager
def reading_records() -> Iterator[None]:
    """Turn msgspec's errors within the block into `NewerFormat`, or else a plain `ValueError`."""
    try:
        yield
    except msgspec.ValidationError as error:
        if str(error).startswith(_UNKNOWN):
            raise NewerFormat(f"a later release wrote it ({error}); upgrade relnet") from None
        raise ValueError(str(error)) from None

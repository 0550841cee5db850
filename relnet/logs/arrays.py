"""A log that is one JSON array of objects, as a cloud's console exports it.

The array may be the first member of an object, as in {"Records": [...]}.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec

from relnet.errors import LimitError
from relnet.logs.batches import Batch
from relnet.logs.fields import json_values, time_of

MAX_ARRAY_BYTES = 256 * 2**20  # It is held in memory whole.

_START = re.compile(r'\s*(?:\{\s*"(\w+)"\s*:\s*)?\[\s*\{\s*"')
_BATCH_OBJECTS = 10_000


def is_array(first: Batch) -> bool:
    return _START.match(first.text) is not None


def as_json_lines(blocks: Iterable[Batch], part: str) -> Iterator[Batch]:
    """Yield a line for each object. Text that only starts as an array does is left as it is."""
    unread, held, size = iter(blocks), list[Batch](), 0
    for block in unread:
        if not held and _is_many_arrays(block.text):
            yield from chain([block], unread)
            return
        held.append(block)
        if (size := size + len(block.text)) > MAX_ARRAY_BYTES:
            raise LimitError(
                f"{part} is a JSON array of over {MAX_ARRAY_BYTES // 2**20} MiB; "
                "give it as JSON lines, as jq -c '.[]' writes them"
            )
    data = "\n".join(block.text for block in held).encode()
    if not (objects := _objects(data, held[0])):
        yield from held
        return
    lines, line, at = [], 1, 0
    for one in objects:
        start = data.index(bytes(one), at)
        lines.append(line := line + data.count(b"\n", at, start))
        at = start + len(one)
        line += data.count(b"\n", start, at)
    for first in range(0, len(objects), _BATCH_OBJECTS):
        own = slice(first, first + _BATCH_OBJECTS)
        text = b"\n".join(msgspec.json.format(one, indent=-1) for one in objects[own])
        yield Batch(text.decode(), lines[own])


def _objects(data: bytes, first: Batch) -> list[msgspec.Raw]:
    """An object is only a wrapping if those within it have times."""
    try:
        if not ((start := _START.match(first.text)) and start[1]):
            return msgspec.json.decode(data, type=list[msgspec.Raw])
        array = msgspec.json.decode(data, type=dict[str, msgspec.Raw])[start[1]]
        objects = msgspec.json.decode(array, type=list[msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        return []
    return objects if objects and time_of(json_values(bytes(objects[0]).decode())) else []


def _is_many_arrays(text: str) -> bool:
    return "]\n[" in text or "}\n{" in text

"""A request's bytes and the JSON in them."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

from relnet.data.columns import Columns
from relnet.errors import quote
from relnet.files.compression import GZIP
from serving.errors import InvalidField, NotJson, RequestError

Item = Mapping[str, Any]  # What TorchServe hands over for one request.
Json = dict[str, Any] | list[Any]

ONE_OBJECT = "one JSON object, with 'context' and 'question'"
COLUMNS = Columns()

_QUESTION_BYTES = 256  # A question takes about as long to read as this much of a story.


class Body:
    """It is parsed at most once, whether for its cost or for its questions."""

    __slots__ = ("_item", "_json", "_refusal")

    def __init__(self, item: Item, refusal: RequestError | None = None) -> None:
        self._item, self._refusal = item, refusal
        self._json: Json | None = None

    def json(self) -> Json:
        if self._refusal:
            raise self._refusal
        if self._json is None:
            self._json = _parse(self._item)
        return self._json

    def count_questions(self) -> int:
        """An entry counts as at least one, whatever it holds."""
        entries = given if isinstance(given := self.json(), list) else [given]
        count = len(entries)
        for entry in entries:
            if isinstance(entry, dict) and isinstance(listed := entry.get("questions"), list):
                count += max(len(listed) - 1, 0)
        return count

    def reading_cost(self, most: int) -> int:
        """Estimate the work of reading it, in bytes of story. Past `most`, it is not parsed."""
        if (size := len(self._item.get("body") or b"")) <= most:
            with contextlib.suppress(RequestError):
                return size + _QUESTION_BYTES * self.count_questions()
        return size


def check_alternatives(entry: Mapping[str, Any]) -> None:
    """Refuse an entry with two stories or two ways of asking, as one would have to be ignored."""
    roles = ((COLUMNS.role_of(name) or name, name, value) for name, value in entry.items())
    # A generated client may send the defaults of fields that it does not use.
    given = {role: name for role, name, one in roles if one or (one == [] and role == "questions")}
    for alternatives in (("context", "history"), ("question", "questions", "fields")):
        if len(names := [given[one] for one in alternatives if one in given]) > 1:
            raise InvalidField(f"give only one of {' and '.join(map(quote, names))}")


def asks_fields(entry: Mapping[str, Any]) -> bool:
    if (wanted := entry.get("fields")) is not None and not isinstance(wanted, bool):
        raise InvalidField(f"'fields' must be true, got {quote(wanted)}")
    return bool(wanted)


def _parse(item: Item) -> Json:
    """A stock TorchServe may have parsed it already."""
    if "body" not in item:
        # TorchServe splits a form into fields, and a form is what plain `curl -d` sends.
        raise NotJson("send a JSON body, with the header 'Content-Type: application/json'")
    body = item["body"]
    if isinstance(body, bytes | bytearray) and body.startswith(GZIP):
        raise NotJson("the body is compressed with gzip; send it uncompressed")
    if isinstance(body, bytes | bytearray | str):
        try:
            body = json.loads(body)
        except ValueError as error:
            raise NotJson(f"the body is not JSON: {error}") from None
        except RecursionError:
            raise NotJson("the body is nested too deeply") from None
    if not isinstance(body, dict | list):
        raise InvalidField(f"the body must be {ONE_OBJECT}, or an array of them")
    return body

"""Which key or column of a record holds each field, by default or as `--columns` says."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import compress

from relnet.data.fields import FieldNames, parse_fields, plain_name
from relnet.errors import InputError, quote

ColumnNames = str | Mapping[str, str] | None  # As in "context=body,question=q".
# What a record has that a table's row has not. With none, every row is a table's.
RECORD_ROLES = ("question",)

# The first name wins where a record has both.
_DEFAULTS = {
    "context": ("context", "story", "messages"),
    "context_file": ("context_file",),
    "question": ("question",),
    "answer": ("answer", "label"),
    "answers": ("answers",),
    "is_impossible": ("is_impossible",),
    "id": ("id",),
}
_ROLES = {
    "context": "context",
    "context_file": "context",
    "question": "question",
    "answer": "answer",
    "answers": "answer",
}
_LABELS = ("answer", "answers", "is_impossible")
_NEXT_PAIR = re.compile(r",(?=[^,=]*=)")  # A column's own name may hold a comma.
_ABSENT = object()
_EXAMPLE = "context=body,question=q,answer=label"


class MissingField(InputError):
    """A record lacks a field, perhaps because it has another name there."""


class Columns:
    """With `fields`, a record may also be a table's row: a story, and a cell for each of them."""

    def __init__(
        self,
        names: ColumnNames = None,
        fields: FieldNames = None,
        record_roles: Iterable[str] = RECORD_ROLES,
    ) -> None:
        self._given, self.fields = _parse(names), parse_fields(fields)
        self.record_roles = set(record_roles)
        self._cells = {plain_name(name): name for name in self.fields}
        taken = {name for names in self._given.values() for name in names}
        taken |= self._cells.keys() & {*_DEFAULTS["context"], *_DEFAULTS["id"]}
        self._paths = sorted(name for name in taken if "." in name)
        # Once either kind of answer is named, a column that has a usual name is not the label.
        replaced = {"answer", "answers"} if self._given.keys() & {"answer", "answers"} else set()
        replaced |= {"context"} if "context_file" in self._given else set()
        self._names = {
            field: [name for name in usual if name not in taken and field not in replaced]
            for field, usual in _DEFAULTS.items()
        } | self._given
        self._roles = {name: role for field, role in _ROLES.items() for name in self._names[field]}

    @property
    def is_renamed(self) -> bool:
        return bool(self._given)

    def describe(self) -> str:
        labels = self._names["answer"] or self._names["answers"]
        stories = self._names["context"] or self._names["context_file"]
        cells = ([name] for name in self.fields)
        wanted = (stories, *cells) if self.fields else (stories, self._names["question"], labels)
        return ", ".join(names[0] for names in wanted if names)

    def role_of(self, name: object) -> str | None:
        """Return "context", "question" or "answer", if a key or a heading stands for one."""
        return self._roles.get(plain_name(name))

    def is_record(self, value: Mapping[str, object]) -> bool:
        """Tell a record from an object that holds records."""
        names, _ = self.with_nested(list(value), list(value.values()))
        roles = set(map(self.role_of, names))
        return "question" in roles or (bool(self.fields) and "context" in roles)

    def is_table(self, names: Sequence[object]) -> bool:
        """Records of one question each, such as saved labels, can be read beside a table."""
        if not self.fields:
            return False
        has_all = self._cells.keys() <= set(map(plain_name, names))
        roles = self.record_roles
        return has_all or not (roles and roles <= set(map(self.role_of, names)))

    def find_cells(self, names: Sequence[object], *, needed: int = 0) -> dict[str, int]:
        """Return the place of each of `fields` that is there. So many of them must be."""
        plain = list(map(plain_name, names))
        if twice := next((name for name in self._cells if plain.count(name) > 1), None):
            raise InputError(f"{twice!r} is there twice; remove or rename one")
        places = {name: plain.index(key) for key, name in self._cells.items() if key in plain}
        if len(places) < needed:
            missing = next(name for name in self.fields if name not in places)
            raise InputError(self._describe_missing(missing, names))
        return places

    def has_label(self, names: Sequence[object], is_filled: Sequence[bool]) -> bool:
        own = self._cells if self.is_table(names) else [n for f in _LABELS for n in self._names[f]]
        return any(plain_name(name) in own for name in compress(names, is_filled))

    def with_nested(
        self, names: Sequence[object], values: Sequence[object]
    ) -> tuple[Sequence[object], Sequence[object]]:
        """Add the fields that were named with dots, as `data.text`, unless a key has that name."""
        for path in self._paths:
            value: object = dict(zip(names, values, strict=True))
            if path not in map(plain_name, names):
                for step in path.split("."):
                    value = _within(value, step)
                if value is not _ABSENT:
                    names, values = [*names, path], [*values, value]
        return names, values

    def count_roles(self, names: Sequence[object]) -> int:
        return len(set(map(self.role_of, names)) - {None})

    def find(self, names: Sequence[object], *, labelled: bool) -> dict[str, int]:
        """Return the place in `names` of each field that is wanted and there.

        With a `context_file` and no `context`, both have the place of the first.
        """
        plain, places = list(map(plain_name, names)), dict[str, int]()
        unwanted: tuple[str, ...] = () if labelled else _LABELS
        if self.is_table(names):
            unwanted = "question", *_LABELS
        for field, choices in self._names.items():
            name = next((name for name in choices if name in plain), None)
            if name is None or field in unwanted:
                continue
            is_optional = field in ("id", "is_impossible") or "answer" in places
            is_optional |= field == "context_file" and "context" in places
            if plain.count(name) > 1 and not is_optional:
                raise InputError(f"{name!r} is there twice; remove or rename one")
            places[field] = plain.index(name)
        if "context_file" in places and "context" not in self._given:
            places.setdefault("context", places["context_file"])
        needed = [*sorted(self._given.keys() & {"context_file"}), "context", "question"]
        needed += self._given.keys() & {"id"}
        if labelled and not places.keys() & _LABELS:
            needed.append("answers" if "answers" in self._given else "answer")
        for field in needed:
            if field not in places and field not in unwanted:
                raise MissingField(self._describe_missing(field, names))
        return places

    def place_of_id(self, names: Sequence[object]) -> int | None:
        plain = list(map(plain_name, names))
        return next((plain.index(name) for name in self._names["id"] if name in plain), None)

    def _describe_missing(self, field: str, names: Sequence[object]) -> str:
        found = f"the fields are {', '.join(map(quote, names[:20])) or 'none'}"
        if field in self._given and field not in self.fields:
            return f"{self._given[field][0]!r} is missing, which was named as the {field}; {found}"
        return f"{field!r} is missing; {found}"


def _within(value: object, step: str) -> object:
    """A step is a key, or a place in a list: from 0, or from -1 backwards."""
    if isinstance(value, Mapping):
        return next((one for name, one in value.items() if plain_name(name) == step), _ABSENT)
    listed = value.tolist() if hasattr(value, "tolist") else value
    with suppress(ValueError, IndexError):
        return listed[int(step)] if isinstance(listed, list | tuple) else _ABSENT
    return _ABSENT


def _parse(names: ColumnNames) -> dict[str, list[str]]:
    """A field may be named several times, for files that differ."""
    if isinstance(names, str):
        pairs = [pair.partition("=")[::2] for pair in _NEXT_PAIR.split(names) if pair.strip()]
    elif isinstance(names, Mapping | None):
        pairs = list((names or {}).items())
    else:
        raise InputError(f"columns must be a mapping, or text such as {_EXAMPLE}")
    given: dict[str, list[str]] = {}
    for field, name in pairs:
        if plain_name(field) not in _DEFAULTS or not plain_name(name):
            raise InputError(
                f"columns takes FIELD=NAME, as in {_EXAMPLE}, but got {quote(f'{field}={name}')}; "
                f"the fields are {', '.join(_DEFAULTS)}"
            )
        given.setdefault(plain_name(field), []).append(plain_name(name))
    return given

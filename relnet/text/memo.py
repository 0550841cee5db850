"""Remembering what was worked out for a sentence, since requests often repeat a story's lines."""

from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

# All the memos of a process share one budget, so that it does not grow with the number of models.
_BUDGET_BYTES = 24 * 2**20
_ENTRY_BYTES, _BYTES_PER_CHARACTER = 300, 12  # Roughly.
_MAX_CHARACTERS = 1_000

_in_use: dict[int, dict[str, Any]] = {}
_spent = 0


class Memo(Generic[Value]):
    """Values by their text. When the budget is spent, every memo starts again.

    Threads may share one: a race can only lose an entry, or miscount one.
    """

    def __init__(self) -> None:
        self._values: dict[str, Value] = {}
        self.get = self._values.get

    def put(self, text: str, value: Value) -> Value:
        global _spent
        if len(text) <= _MAX_CHARACTERS:
            if _spent > _BUDGET_BYTES:
                forget_all()
            _spent += _ENTRY_BYTES + _BYTES_PER_CHARACTER * len(text)
            self._values[text] = value
            _in_use[id(self._values)] = self._values
        return value


def forget_all() -> None:
    global _in_use, _spent
    full, _in_use, _spent = _in_use, {}, 0
    for values in list(full.values()):
        values.clear()

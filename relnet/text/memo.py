"""Remembering what was worked out for a sentence or a word, since text repeats both."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

# All the memos of a process share one budget, so that it does not grow with the number of models.
_BUDGET_BYTES = 24 * 2**20
_ENTRY_BYTES, _BYTES_PER_CHARACTER = 300, 12  # Roughly.
_WORDY_CHARACTERS = 2_000  # A sentence has few words, so past this a character costs only itself.
_MAX_CHARACTERS = 2**21
_MAX_WORDS, _MAX_WORD_CHARACTERS = 2**12, 100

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
            _spent += _ENTRY_BYTES + _BYTES_PER_CHARACTER * min(len(text), _WORDY_CHARACTERS)
            _spent += len(text)
            self._values[text] = value
            _in_use[id(self._values)] = self._values
        return value


class WordMemo(dict[str, Value]):
    """A function's values by word. Unlike with `lru_cache`, long words count against the budget."""

    def __init__(self, function: Callable[[str], Value], size: int = _MAX_WORDS) -> None:
        self._function, self._size, self._long = function, size, Memo[Value]()

    def __missing__(self, word: str) -> Value:
        if len(word) > _MAX_WORD_CHARACTERS:
            known = self._long.get(word)
            return self._long.put(word, self._function(word)) if known is None else known
        if len(self) >= self._size:
            self.clear()
        self[word] = value = self._function(word)
        return value


def forget_all() -> None:
    global _in_use, _spent
    full, _in_use, _spent = _in_use, {}, 0
    for values in list(full.values()):
        values.clear()

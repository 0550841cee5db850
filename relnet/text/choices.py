"""The values that a question's answer may have, where they are known beforehand."""

import re
from collections.abc import Mapping, Sequence

from relnet.text.memo import Memo
from relnet.text.tokeniser import Sentence, Tokeniser

Lists = Mapping[str, Sequence[str]]  # By question.

CHOICES_FILE = "choices.json"  # In an archive.
_SLOT = re.compile(r"\{\w+\}")


class Choices:
    """A question may have slots, as in "What is the status of {ticket}?".

    Here and wherever choices are used, `listed` is a question as the lists have it.
    """

    def __init__(self, lists: Lists, tokeniser: Tokeniser) -> None:
        self._tokeniser, merged, firsts = tokeniser, dict[str, list[str]](), dict[object, str]()
        for question, values in lists.items():  # Two spellings of one question share a list.
            first = firsts.setdefault(tuple(map(self._words, _SLOT.split(question))), question)
            merged.setdefault(first, []).extend(values)
        self.lists = lists = merged
        # For each question: its values as the list spells them, by the tokeniser's key.
        self.spellings = {
            question: {tokeniser.key(value): value for value in reversed(values)}
            for question, values in lists.items()
        }
        self.keys = sorted(set().union(*self.spellings.values()))
        parts = {question: list(map(self._words, _SLOT.split(question))) for question in lists}
        self._parts = dict(sorted(parts.items(), key=lambda pair: len(pair[1])))
        self._recent = Memo[str]()

    def __bool__(self) -> bool:
        return bool(self.lists)

    def find(self, question: Sentence) -> str | None:
        """Return the question as the lists have it. Letter case and punctuation do not count."""
        if (found := self._recent.get(question.text)) is None:
            asked = self._words(question.text)
            fitting = (listed for listed, parts in self._parts.items() if _fills(asked, parts))
            found = self._recent.put(question.text, next(fitting, ""))
        return found or None

    def has_slots(self, listed: str) -> bool:
        return len(self._parts[listed]) > 1

    def wording(self, listed: str) -> list[str]:
        """Return the words of one of the lists' questions, without its slots."""
        return "".join(self._parts[listed]).split()

    def spell(self, listed: str, answer: Sequence[str]) -> tuple[str, ...] | None:
        """Return the answer as that question's list spells it, or None if it is not in the list."""
        spellings, keys = self.spellings[listed], list(map(self._tokeniser.key, answer))
        return tuple(map(spellings.__getitem__, keys)) if set(keys) <= spellings.keys() else None

    def _words(self, text: str) -> str:
        return "".join(f" {word.casefold()} " for word in self._tokeniser.tokenise(text).words)


def _fills(asked: str, parts: Sequence[str]) -> bool:
    """Say whether a question has these parts, with at least a word between each two."""
    if len(parts) == 1 or not (asked.startswith(parts[0]) and asked.endswith(parts[-1])):
        return [asked] == parts
    done = len(parts[0])
    for part in parts[1:-1]:
        if (at := asked.find(part, done + 1)) < 0:
            return False
        done = at + len(part)
    return done < len(asked) - len(parts[-1])

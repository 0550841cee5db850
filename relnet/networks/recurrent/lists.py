"""Completing a list of ids, where training shows that an answer is all those of its entry.

A pointer network loses count in a long list, and stops early. It only has to find the first item of
such a list, and the others are those of the same shape.
"""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence

from relnet.data.examples import Answer
from relnet.networks.recurrent.spelling import Item, copied
from relnet.text.excerpt import Excerpt
from relnet.text.parts import shape_of
from relnet.text.tokeniser import Sentence

_MIN_LISTS = 3  # Of two items or more.
_MIN_COMPLETE = 0.9

Token = tuple[int, int]  # A sentence of the excerpt, and a place in it.


def is_listed(excerpt: Excerpt, kinds: Sequence[str], known: Container[str]) -> bool:
    return bool(kinds) and _kind(excerpt.query.question, known) in kinds


def _kind(question: Sentence, known: Container[str]) -> str:
    return " ".join(word for word in question.words if word.isalpha() and word in known)


def learn_complete_lists(
    examples: Iterable[tuple[Excerpt, Answer]], known: Container[str]
) -> list[str]:
    """Return the kinds of question whose answers are such lists."""
    asked, complete, long = Counter[str](), Counter[str](), Counter[str]()
    for excerpt, answer in examples:
        if answer and excerpt.entries and not excerpt.may_lack_facts:
            kind = _kind(excerpt.query.question, known)
            items = list(map(excerpt.query.tokeniser.key, answer))
            is_complete = any(
                set(_alike(excerpt, place, items[0])) == set(items)
                for place, one in enumerate(excerpt.sentences)
                if items[0] in one.words
            )
            asked[kind] += 1
            complete[kind] += is_complete
            long[kind] += is_complete and len(items) > 1
    return sorted(
        kind
        for kind, n in asked.items()
        if long[kind] >= _MIN_LISTS and complete[kind] >= _MIN_COMPLETE * n
    )


def completed(excerpt: Excerpt, items: Sequence[Item]) -> list[Item]:
    if len(items) != 1 or (place := items[0].sentence) is None or not excerpt.entries:
        return list(items)
    tokens = _alike(excerpt, place, excerpt.query.tokeniser.key(items[0].text)).values()
    return [copied(excerpt, sentence, at, at) for sentence, at in tokens] or list(items)


def _alike(excerpt: Excerpt, place: int, word: str) -> dict[str, Token]:
    """Return the first mention of each id that has this one's shape, in this sentence's entry."""
    found: dict[str, Token] = {}
    if shape := shape_of(word):
        for own, token in _words_of_entry(excerpt, excerpt.entries[place]):
            if shape_of(own) == shape and own not in excerpt.query.question.words:
                found.setdefault(own, token)
    return found


def _words_of_entry(excerpt: Excerpt, entry: range) -> Iterator[tuple[str, Token]]:
    for place, sentence in enumerate(excerpt.sentences):
        if excerpt.entries[place] == entry:
            yield from ((word, (place, at)) for at, word in enumerate(sentence.words))

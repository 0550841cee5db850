"""Grouping questions by wording: the words that they share, around blanks that differ."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations

from relnet.rules.blanks import Part, joined
from relnet.rules.pricing import are_alike
from relnet.rules.rule import MAX_WIDTH

Wording = tuple[str, ...]
Span = tuple[int, int]

BLANK = "_"  # No word is a bare underscore.
MAX_BLANKS = 3
_MAX_NAMES = 24  # Runs of a question's words that are tried as blanks.
MAX_PARTS = 60


class Likeness:
    """Compares wordings by their words. A word counts for more, the fewer of `kinds` have it."""

    def __init__(self, kinds: Sequence[Iterable[str]]) -> None:
        counts = Counter(word for words in kinds for word in set(words))
        self._idf = {word: math.log(1 + len(kinds) / count) for word, count in counts.items()}
        self._rarest = math.log(1 + len(kinds))

    def __contains__(self, word: str) -> bool:
        return word in self._idf

    def cosine(self, words: Iterable[str], known: Iterable[str]) -> float:
        own, other = (
            {word: self._idf.get(word, self._rarest) for word in one if word != BLANK}
            for one in (words, known)
        )
        shared = sum(idf for w, idf in other.items() if any(are_alike(w, word) for word in own))
        sizes = sum(own.values()) * sum(other.values())
        return min(1, shared / math.sqrt(sizes)) if sizes else 0


def fill(wording: Wording, parts: Sequence[Part]) -> list[Part] | None:
    """Return what a question has in the wording's blanks, if it has that wording."""
    if BLANK not in wording:
        return [] if wording == tuple(map(_text, parts)) else None
    at = wording.index(BLANK)
    if wording[:at] != tuple(map(_text, parts[:at])):
        return None
    for end in range(at + 1, min(at + MAX_WIDTH, len(parts)) + 1):
        if (rest := fill(wording[at + 1 :], parts[end:])) is not None:
            return [joined(parts[at:end]), *rest]
    return None


def fixed(wording: Wording, blank: int, part: Part) -> Wording:
    """Return the wording with one of its blanks filled in for good."""
    at = [at for at, word in enumerate(wording) if word == BLANK][blank]
    words = (_text(part),) if part.is_value else part.words
    return *wording[:at], *words, *wording[at + 1 :]


def find_wordings(
    questions: Mapping[int, Sequence[Part]], is_quoted: Callable[[int, tuple[str, ...]], bool]
) -> dict[Wording, list[int]]:
    """Return each wording with its questions, the commonest first.

    Every value is a blank. So is a run of words that questions quote from their stories, if it
    differs between questions that are otherwise alike.
    """
    fillers = defaultdict[Wording, dict[int, list[Part]]](dict)
    for at, parts in questions.items():
        if len(parts) <= MAX_PARTS:
            for spans in _choices(parts, partial(is_quoted, at)):
                fillers[_blanked(parts, spans)][at] = [joined(parts[a:b]) for a, b in spans]
    ranked = sorted(
        (wording for wording, own in fillers.items() if _names_vary(list(own.values()))),
        key=lambda wording: (-len(fillers[wording]), wording.count(BLANK), -len(wording)),
    )
    found, taken = dict[Wording, list[int]](), set[int]()
    for wording in ranked:
        left = {at: own for at, own in fillers[wording].items() if at not in taken}
        if left and _names_vary(list(left.values())):
            found[wording] = list(left)
            taken.update(left)
    _adopt_strays(found, questions)
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))


def _choices(
    parts: Sequence[Part], is_quoted: Callable[[tuple[str, ...]], bool]
) -> Iterator[list[Span]]:
    values = [(at, at + 1) for at, part in enumerate(parts) if part.is_value]
    names = list[Span]()
    for start in range(len(parts)):
        for end in range(start + 1, min(start + MAX_WIDTH, len(parts)) + 1):
            if parts[end - 1].is_value or not is_quoted(joined(parts[start:end]).words):
                break
            names.append((start, end))
    names = sorted(names, key=lambda span: span[0] - span[1])[:_MAX_NAMES]
    for count in range(min(2, MAX_BLANKS - len(values)) + 1):
        for chosen in combinations(sorted(names), count):
            if count < 2 or chosen[0][1] < chosen[1][0]:
                yield sorted([*values, *chosen])


def _blanked(parts: Sequence[Part], spans: Sequence[Span]) -> Wording:
    words = list(map(_text, parts))
    for start, end in reversed(spans):
        words[start:end] = [BLANK]
    return tuple(words)


def _names_vary(fillers: Sequence[Sequence[Part]]) -> bool:
    """A word that always starts or ends a blank belongs to the wording."""
    return all(
        all(part.is_value for part in blank)
        or all(len({part.words[end] for part in blank}) > 1 for end in (0, -1))
        for blank in zip(*fillers, strict=True)
    )


def _adopt_strays(found: dict[Wording, list[int]], questions: Mapping[int, Sequence[Part]]) -> None:
    """A name that is not in its story, as when a count is 0, has been taken for wording."""
    hosts = [w for w in found if BLANK in w and len(found[w]) > 1][:100]
    for stray in [w for w in found if len({tuple(questions[at]) for at in found[w]}) == 1]:
        parts = questions[found[stray][0]]
        for host in hosts:
            if host != stray and host in found and (blanks := fill(host, parts)):
                known = [fill(host, questions[at]) or [] for at in found[host]]
                if is_like(
                    blanks,
                    [[(p.kind, len(p.words)) for p in ps] for ps in zip(*known, strict=True)],
                ):
                    found[host] += found.pop(stray)
                    break


def is_like(blanks: Sequence[Part], known: Sequence[Sequence[tuple[str, int]]]) -> bool:
    """Say whether each blank is a value, or else a name that is no longer than known ones."""
    return all(
        blank.is_value or len(blank.words) <= max((n for k, n in own if k == "word"), default=0)
        for blank, own in zip(blanks, known, strict=True)
    )


def _text(part: Part) -> str:
    return " ".join(part.words)

"""Grouping questions by wording: the words that they share, around slots that differ."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations

from relnet.rules.learning.program import SLOT_NAMES
from relnet.rules.questions import Part, Question, Span
from relnet.rules.rule import Slot, Wording
from relnet.rules.wordings import BLANK, MAX_WORDS, Key, blanked, fillings

MAX_SLOTS = len(SLOT_NAMES)

_MAX_NAMES, _MAX_NAME_WORDS = 24, 8  # Runs of a question's words that are tried as slots.


def values_of(key: Key, question: Question) -> list[Part]:
    return min(fillings(key, question), key=lambda own: sum(x.length for x in own), default=[])


def fixed(key: Key, slot: int, value: Part) -> Key:
    """Return the wording with one of its slots filled in for good."""
    at = [at for at, word in enumerate(key) if word == BLANK][slot]
    return *key[:at], *value.words, *key[at + 1 :]


def slots_of(fillers: Sequence[Sequence[Part]]) -> tuple[Slot, ...]:
    """Describe each slot, given what each question has in them all."""
    names = [*SLOT_NAMES, *(f"X{n}" for n in range(len(fillers[0])))]
    return tuple(
        Slot(name, tuple(dict.fromkeys(str(x.kind) for x in own)), max(x.length for x in own))
        for name, own in zip(names, zip(*fillers, strict=True), strict=False)
    )


def wording_of(question: str, values: Sequence[Part], slots: tuple[Slot, ...]) -> Wording:
    """Return a question with its slots' names in place of these values."""
    text = question.translate(str.maketrans("{}", "()"))
    for value, slot in reversed(list(zip(values, slots, strict=True))):
        text = f"{text[: value.span[0]]}{{{slot.name}}}{text[value.span[1] :]}"
    return Wording(text, slots)


def find_wordings(
    questions: Mapping[int, Question], is_quoted: Callable[[int, str], bool]
) -> dict[Key, list[int]]:
    """Return each wording with its questions, the commonest first.

    Every value is a slot. So is a run of words that questions quote from their stories, if it
    differs between questions that are otherwise alike.
    """
    fillers = defaultdict[Key, dict[int, list[Part]]](dict)
    for at, question in questions.items():
        if len(question.words) <= MAX_WORDS:
            for spans in _choices(question, partial(is_quoted, at)):
                own = [question.joined(question.parts[a:b]) for a, b in spans]
                fillers[blanked(question.parts, spans)][at] = own
    ranked = sorted(
        (key for key, own in fillers.items() if _names_vary(list(own.values()))),
        key=lambda key: (-len(fillers[key]), key.count(BLANK), -len(key)),
    )
    found, taken = dict[Key, list[int]](), set[int]()
    for key in ranked:
        left = {at: own for at, own in fillers[key].items() if at not in taken}
        if left and _names_vary(list(left.values())):
            found[key] = list(left)
            taken.update(left)
    _adopt_strays(found, questions)
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))


def _choices(question: Question, is_quoted: Callable[[str], bool]) -> Iterator[list[Span]]:
    parts, names = question.parts, list[Span]()
    values = [(at, at + 1) for at, part in enumerate(parts) if part.is_value]
    for start in range(len(parts)):
        for end in range(start + 1, min(start + _MAX_NAME_WORDS, len(parts)) + 1):
            if parts[end - 1].is_value or not is_quoted(question.joined(parts[start:end]).text):
                break
            names.append((start, end))
    names = sorted(names, key=lambda span: span[0] - span[1])[:_MAX_NAMES]
    for count in range(max(0, min(2, MAX_SLOTS - len(values))) + 1):
        for chosen in combinations(sorted(names), count):
            if count < 2 or chosen[0][1] < chosen[1][0]:
                yield sorted([*values, *chosen])


def _names_vary(fillers: Sequence[Sequence[Part]]) -> bool:
    """A word that always starts or ends a slot belongs to the wording."""
    return all(
        all(part.is_value for part in own)
        or all(len({part.words[end] for part in own}) > 1 for end in (0, -1))
        for own in zip(*fillers, strict=True)
    )


def _adopt_strays(found: dict[Key, list[int]], questions: Mapping[int, Question]) -> None:
    """A name that is not in its story, as when a count is 0, has been taken for wording."""
    hosts = [key for key in found if BLANK in key and len(found[key]) > 1][:100]
    for stray in [key for key in found if len({questions[at].words for at in found[key]}) == 1]:
        for host in hosts:
            if (
                host != stray
                and host in found
                and (own := values_of(host, questions[found[stray][0]]))
            ):
                slots = slots_of([values_of(host, questions[at]) for at in found[host]])
                if all(
                    value.is_value or ("word" in slot.kinds and value.length <= slot.words)
                    for value, slot in zip(own, slots, strict=True)
                ):
                    found[host] += found.pop(stray)
                    break

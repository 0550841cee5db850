"""Wordings that have no rule, and whose labels the network could never learn either."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal

from relnet.answerer import Answerer
from relnet.data.examples import Example, TableAnswer
from relnet.errors import quote
from relnet.rules.questions import Question
from relnet.rules.rule import Rule, RuleSet, Wording, named_apart
from relnet.rules.rules_file import format_rules
from relnet.rules.wordings import BLANK, key_of, match
from relnet.text.quantities import number
from relnet.text.values import Kind, kind_of

Unfitted = dict[Wording, list[Example]]

_MIN_LABELS = 5  # Of a wording, for it to be judged by itself. Rarer ones are judged together.
_MIN_CLASS = 3  # Labels with one number, from which short stories can teach it as a class.
_SHOWN = 5  # Wordings.


def find_unfitted(
    examples: Sequence[Example], rule_set: RuleSet, window: int, network: Callable[[], Answerer]
) -> Unfitted:
    """Return the wordings of these examples, the commonest first, that only a rule could answer.

    Those are the ones whose labels are mostly tables, numbers that were worked out, or in a part of
    a long story that is not read. The untrained `network` is made only if it is needed.
    """
    counts, network = Counter(one.answer for one in examples), functools.cache(network)

    def is_long(example: Example) -> bool:
        return bool(example.answer) and len(example.query.story) > window

    def may_be_worked_out(example: Example) -> bool:
        answer = example.answer
        if isinstance(answer, TableAnswer):
            return True
        is_class = counts[answer] >= _MIN_CLASS and not is_long(example)
        return not is_class and any(_number(example, item) is not None for item in answer)

    def is_suspect(example: Example) -> bool:
        return is_long(example) or may_be_worked_out(example)

    def beyond(own: Sequence[Example], test: Callable[[Example], bool]) -> list[Example]:
        """Return those that pass the test and that the network cannot give, if they are most."""
        if 2 * len(found := list(filter(test, own))) > len(own):
            found = [one for one in found if _is_beyond(network(), one)]
        return found if 2 * len(found) > len(own) else []

    if not any(map(is_suspect, examples)):
        return {}
    groups = _by_wording(examples, rule_set)
    rare = {key: own for key, own in groups.items() if len(own) < _MIN_LABELS}
    found = {key: own for key, own in groups.items() if key not in rare and beyond(own, is_suspect)}
    # A few labels may be unread by chance, so rare wordings are judged only by their numbers.
    lost = set(map(id, beyond([one for own in rare.values() for one in own], may_be_worked_out)))
    found |= {key: own for key, own in rare.items() if lost.issuperset(map(id, own))}
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))


def describe_unfitted(unfitted: Unfitted) -> str:
    """Return a warning that ends in a rules file, for the user to edit."""
    wordings, labels = list(unfitted)[:_SHOWN], [x for own in unfitted.values() for x in own]
    others = len(unfitted) - 1
    rest = f" or {others:,} other wording{'s' * (others > 1)}" if others else ""
    return (
        f"no rule fits {quote(wordings[0].text)}{rest}, and the network cannot work out such "
        f"answers or read a whole long log for them ({len(labels):,} labels, such as "
        f"{labels[0].where}). To write a rule, save this as rules.toml and edit its SQL, which "
        "`relnet query` can try. Then run `relnet train --rules rules.toml` with the same --data:"
        f"\n\n{format_rules(list(named_apart(list(map(_draft, wordings)))))}"
    )


def _by_wording(examples: Sequence[Example], rule_set: RuleSet) -> Unfitted:
    known = sorted(rule_set.others, key=lambda one: len(one.slots) - len(key_of(one)))

    @functools.cache
    def wording(text: str) -> Wording:
        question = Question(text, rule_set.date_order)
        own = Wording(text.translate(str.maketrans("{}", "()")))
        return next((one for one in known if match(one, question) is not None), own)

    groups = defaultdict(list)
    for example in examples:
        groups[wording(example.query.question.text)].append(example)
    return groups


def _is_beyond(network: Answerer, example: Example) -> bool:
    if isinstance(example.answer, TableAnswer):
        return True
    query, read = example.query, network.select(example.query).sentences
    for item in example.answer:
        if any(sentence.find(query.tokeniser.tokenise(item).words) for sentence in read):
            continue
        if (value := _number(example, item)) is None:
            if query.spells(item):  # Any other text is a class, or is misspelt.
                return True
        elif len(query.story) > network.window or not any(
            _value(word) == value for sentence in read for word in sentence.words
        ):  # A number that a short story spells another way was not worked out.
            return True
    return False


def _number(example: Example, item: str) -> Decimal | None:
    """Return the number that an item starts with, as 3 in "3 MB"."""
    words = example.query.tokeniser.tokenise(item).words
    return _value(words[0]) if words else None


def _value(word: str) -> Decimal | None:
    return number(word, ".") if kind_of(word) in (Kind.NUMBER, Kind.AMOUNT) else None


def _draft(wording: Wording) -> Rule:
    name = "_".join([word for word in key_of(wording) if word != BLANK][:4])
    where = " AND ".join(f"has(text, ${slot.name})" for slot in wording.slots)
    hint = "This counts the entries that pass `where`. For another answer, add a `select` of them, "
    hint += 'such as select = "SELECT max(time) FROM taken".'
    return Rule(name[:60] or "rule", (wording,), where or "true", description=hint)

"""What can be seen of an answer, without its label, that bears on whether it is right."""

import math
from collections.abc import Collection, Sequence
from enum import StrEnum

from relnet.answerer import Answerer, Candidates, Words
from relnet.data.examples import Answer
from relnet.text.excerpt import Excerpt
from relnet.text.tokeniser import Sentence, Tokeniser
from relnet.text.values import kind_of

_MAX_MARGIN = 12.0  # Past it, more says nothing.


class Signal(StrEnum):
    """Besides these, each `Doubt` is a signal of 0 or 1."""

    # Of an answer.
    NETWORK = "network"
    MARGIN = "margin"  # The network's log-odds.
    EMPTY = "empty"
    NEW_WORDS_DECIDE = "new_words_decide"  # Without the sentences in new words, it would differ.
    RULE = "rule"
    RULE_MARGIN = "rule_margin"  # The log-odds from a rule's labels and rivals.
    # Of a question in new words.
    RESTATED = "touching"  # It has a taught wording's words. Archives know it by this name.
    NEAREST = "nearest"  # An encoder found the wording that is most like it.
    NONE = "none"
    LIKENESS = "likeness"
    LEAD = "lead"
    READINGS_DIFFER = "readings_differ"  # The nearest wording gets another answer.


def shares(logits: Sequence[float]) -> list[float]:
    top = max(logits)
    odds = [math.exp(logit - top) for logit in logits]
    total = sum(odds)
    return [one / total for one in odds]


def margin(probability: float, most: float = _MAX_MARGIN) -> float:
    least = math.exp(-most)
    return math.log(max(probability, least) / max(1 - probability, least))


def type_of(answer: Answer, tokeniser: Tokeniser) -> str:
    """Tell a date from a count, for one. Any answer with a plain word in it is of words."""
    kinds = {kind_of(word) for item in answer for word in tokeniser.tokenise(item).words}
    return "word" if "word" in kinds else " ".join(sorted(kinds))


def is_unrelated(words: Words, common: Collection[str] | None) -> bool:
    """Say whether the question has no known word, or only common ones of its story's.

    `common` is None for a task whose questions need not share a word with their stories.
    """
    if common is not None and set(words.question).difference(common).isdisjoint(words.story):
        return True
    return not words.knows_question


def differs(model: Answerer, other: Excerpt, given: Candidates) -> bool:
    """Say whether a second reading gives another answer."""
    return set(model.answer([other], 1, unordered=False)[0].answers[0]) != set(given.answers[0])


def differs_without(
    model: Answerer, excerpt: Excerpt, given: Candidates, sentences: Collection[Sentence]
) -> bool:
    kept = [at for at, sentence in enumerate(excerpt.sentences) if sentence not in sentences]
    return not kept or differs(model, excerpt.only(kept), given)


def may_depend_on_unread(
    model: Answerer,
    excerpt: Excerpt,
    given: Candidates,
    oldest_share: float = 0.25,
    checks_order: bool = True,
) -> bool:
    """The sentences about the subject that are left out are its oldest.

    So they cannot change one item that is copied from a recent sentence, but they can change a
    count, a list, a yes or no, or an answer from the oldest share of those read. They can also
    change an answer such as the highest price, which is told by staying the same when read
    backwards.
    """
    if not excerpt.may_lack_facts or len(given.answers[0]) != 1 or not given.spans:
        return excerpt.may_lack_facts
    story, span = excerpt.query.story, given.spans[0]
    oldest = excerpt.indices[: int(oldest_share * len(excerpt.indices))]
    if any(story.span(at, 0, len(story[at].text)).holds(span) for at in oldest):
        return True
    if not checks_order:
        return False
    return model.answer([excerpt.backwards()], 1, unordered=False)[0].spans == given.spans

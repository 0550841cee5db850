"""Questions about stories, their answers, and the limits that both must keep to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from relnet.errors import InputError, LimitError, quote
from relnet.text import fold, has_words, single_spaced, split_sentences, split_words

MAX_SENTENCES = 2_000  # In a story. bAbI's longest test story has 228.
MAX_WORDS = 200  # In a sentence, a question or an answer.

Answer = tuple[str, ...]  # One item, or the items of a list answer.


@dataclass(frozen=True, slots=True)
class Query:
    story: tuple[str, ...]  # Sentences, oldest first.
    question: str
    # Each sentence's place in the user's list, if entries without words were dropped from it.
    places: tuple[int, ...] | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Example:
    query: Query
    answer: Answer  # Empty where only the question was wanted.
    line: int = field(default=0, compare=False)  # In its file, from 1.


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """One task's examples."""

    source: str  # Where they came from, for the model card.
    train: Sequence[Example]
    valid: Sequence[Example]
    test: Sequence[Example] = ()
    unordered_answers: bool = False  # List answers are sets.
    keep_case: bool = False  # `A` and `a` are different words, and different answers.

    def answer_key(self, answer: Answer) -> Answer:
        return answer_key(answer, unordered=self.unordered_answers, keep_case=self.keep_case)


def make_query(context: str | Sequence[str], question: str) -> Query:
    """Check what a user asks. The context is running text or a list of sentences."""
    given = split_sentences(context) if isinstance(context, str) else context
    places = tuple(place for place, sentence in enumerate(given) if has_words(sentence))
    story = tuple(given[place] for place in places)
    if not story:
        raise InputError("the context has no words; give at least one sentence")
    check_story_length(len(story))
    for sentence in story:
        check_words(sentence, "sentence")
    check_words(question, "question")
    return Query(story, question, places if len(story) < len(given) else None)


def make_answer(items: Sequence[str]) -> Answer:
    answer = tuple(map(single_spaced, items))
    if not answer or not all(answer):
        raise InputError("the answer is empty" + (" in part" if any(answer) else ""))
    # An item such as "+" has no words, but still takes a step to write.
    if (words := sum(len(split_words(item)) or 1 for item in answer)) > MAX_WORDS:
        raise LimitError(f"the answer has {words} words; the limit is {MAX_WORDS}")
    return answer


def check_story_length(sentences: int) -> None:
    if sentences > MAX_SENTENCES:
        raise LimitError(f"the story has {sentences} sentences; the limit is {MAX_SENTENCES}")


def check_words(text: str, role: str) -> None:
    if not has_words(text):
        raise InputError(f"the {role} has no words")
    # A word and its gap take two characters, so most texts need no counting.
    if len(text) > 2 * MAX_WORDS and (words := len(split_words(text))) > MAX_WORDS:
        raise LimitError(f"the {role} {quote(text)} has {words} words; the limit is {MAX_WORDS}")


def answer_key(answer: Answer, *, unordered: bool, keep_case: bool = False) -> Answer:
    """Two answers count as the same when their keys are equal."""
    items = tuple(fold(item, keep_case) for item in answer)
    return tuple(sorted(items)) if unordered else items

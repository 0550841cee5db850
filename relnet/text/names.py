"""What is a name? Choosing sentences, routes, pronouns, renaming and scores all ask this module.

A *name* fills a blank in the questions, or is copied by answers, or is a proper noun. A word that
training seldom or never had is taken for one too, by whoever meets it. A *subject* is a word that
questions pick out of their stories: mostly a name, but also a verb such as "insured", and not the
kitchen of "Is Mary in the kitchen?". None of this needs a list of words.
"""

import functools
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain

from relnet.text.blanks import Template, find_blanks
from relnet.text.cases import Case, frequent
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Sentence
from relnet.text.values import NAMING_KINDS, Kind, is_value, shapes

NEARLY_ALWAYS = 0.95
VALUE_TERMS = frozenset(f"<{kind}>" for kind in Kind)
NAMING_TERMS = frozenset(f"<{kind}>" for kind in NAMING_KINDS)
# A word in more of the sentences or of the questions than this is part of their wording.
_MAX_SENTENCE_SHARE, _MAX_QUESTION_SHARE = 0.8, 0.9
_MAX_TOPIC_SHARE = 0.5  # Of the sentences.
_APOSTROPHES = ("'", "\u2019")

Terms = frozenset[str]  # Of one text: the stem of each word, and the kind of each value.


class Names:
    """What training's cases show. `word in names` says whether a word is a name that they have."""

    def __init__(self, cases: Sequence[Case]) -> None:
        words = [{word for one in (*c.story, c.question) for word in one.words} for c in cases]
        self.stemmer = Stemmer.learn(words)
        self._stem = functools.cache(self.stemmer.stem)
        self.terms = functools.cache(self._terms)
        self.stories = [list(map(self.terms, case.story)) for case in cases]
        in_stories = [Terms().union(*story) for story in self.stories]
        questions = [self.terms(case.question) for case in cases]
        answers = [Terms(map(self._stem, case.answer_words)) for case in cases]
        self.frequent = frequent(list(map(Terms.union, questions, in_stories)))
        holding = Counter(chain.from_iterable(chain.from_iterable(self.stories)))
        sentences = sum(map(len, self.stories))
        self.shares = {term: count / sentences for term, count in holding.items()}

        common = {term for term, share in self.shares.items() if share > _MAX_SENTENCE_SHARE}
        common -= NAMING_TERMS
        asked = Counter(chain.from_iterable(questions))
        fixed = {term for term, count in asked.items() if count > _MAX_QUESTION_SHARE * len(cases)}
        self.subjects = _always_found(questions, in_stories) - common - (fixed - VALUE_TERMS)
        # What the questions are about: of two subjects, the ticket and not the person.
        rare = {term for term in self.subjects if self.shares[term] <= _MAX_TOPIC_SHARE}
        self.topics = _most_asked(questions, rare | (self.subjects & NAMING_TERMS))
        self.answers = set().union(*answers) - VALUE_TERMS
        self.bridges = _bridges(self.stories, questions, answers, self.topics)
        self._proper = self._proper_nouns(cases)
        copied = self.answers & _always_found(answers, in_stories)
        templates = find_blanks(cases, self._stem).values()
        self._all = (self._fill_blanks(templates) | copied | self._proper) - common
        with_blanks = sum(one.uses for one in templates if tuple(one.keys) != one.question.words)
        self.fill_most_questions = 2 * with_blanks > len(cases)

    def __contains__(self, word: str) -> bool:
        return self._stem(word) in self._all

    def is_subject(self, word: str) -> bool:
        return self._stem(word) in self.subjects

    def is_proper(self, word: str) -> bool:
        return self._stem(word) in self._proper

    def is_wording(self, word: str) -> bool:
        """Say whether it is a frequent word that is no name."""
        return self._stem(word) in self.frequent and word not in self

    def marks(self, text: Sentence) -> list[bool]:
        """Say which tokens may be part of a person's name: rare words, and names with a capital.

        A word such as "left" fills a blank in some questions, but is no name in "Mary left".
        """
        lower = [not is_capital for _, is_capital in capitals(text)] or [False] * len(text.words)
        return [
            not self.is_wording(word) and not (at and lower[at] and word in self)
            for at, word in enumerate(text.words)
        ]

    def _terms(self, text: Sentence) -> Terms:
        return Terms(map(self._stem, shapes(text)))

    def _proper_nouns(self, cases: Sequence[Case]) -> set[str]:
        """Return the terms that always have a capital, unless that may be only for coming first."""
        texts = {text for case in cases for text in (*case.story, case.question)}
        within = {word for one in texts for word, is_capital in [*capitals(one)][1:] if is_capital}
        named = {*map(self._stem, within), *self.answers, *self.bridges}
        return named.intersection(map(self._stem, always_capitalised(texts))) - VALUE_TERMS

    def _fill_blanks(self, templates: Iterable[Template]) -> set[str]:
        """Return the terms that fill a blank more often than not, when a question has them."""
        lead: Counter[str] = Counter()
        for form in templates:
            for at, shape in enumerate(shapes(form.question)):
                lead[self._stem(shape)] += form.uses if form.is_blank(at) else -form.uses
        return set(+lead)


def _always_found(texts: Sequence[Terms], stories: Sequence[Terms]) -> set[str]:
    """Return the terms that are nearly always in the story of a text that has them."""
    found = Counter(chain.from_iterable(map(Terms.intersection, texts, stories)))
    met = Counter(chain.from_iterable(texts))
    return {term for term, count in met.items() if found[term] >= NEARLY_ALWAYS * count}


def _most_asked(questions: Sequence[Terms], subjects: set[str]) -> set[str]:
    times = Counter(chain.from_iterable(questions))
    named = (sorted(asked & subjects) for asked in questions)
    return {max(terms, key=times.__getitem__) for terms in named if terms}


def _bridges(
    stories: Sequence[Sequence[Terms]],
    questions: Sequence[Terms],
    answers: Sequence[Terms],
    topics: set[str],
) -> set[str]:
    """Find the words that mostly lead on to the answer, from the topic's last sentence."""
    cases: Counter[str] = Counter()
    hits: Counter[str] = Counter()
    for story, asked, answer in zip(stories, questions, answers, strict=True):
        answering = [one for one in story if answer and answer <= one]
        topic = asked & topics
        about = [one for one in story if not one.isdisjoint(topic)]
        if answering and about and not answer <= about[-1]:
            cases.update(about[-1])
            hits.update(about[-1] & Terms().union(*answering))
    return {term for term, count in cases.items() if 2 * hits[term] > count} - VALUE_TERMS


def always_capitalised(texts: Iterable[Sentence]) -> set[str]:
    """Return the words that always have a capital, in texts that are not all capitals."""
    cases = {
        (word, one.text[start].isupper())
        for one in texts
        if not one.text.isupper()
        for word, start in zip(one.words, one.starts, strict=True)
    }
    return {word for word, is_capital in cases if is_capital and (word, False) not in cases}


def capitals(text: Sentence) -> Iterator[tuple[str, bool]]:
    """Yield each word and whether it has a capital, unless the whole text is in one case."""
    if text.has_case:
        yield from zip(text.words, (text.text[at].isupper() for at in text.starts), strict=True)


# Stored models answer with the next two, on words that they do not know. Their rules never change.


def may_be_one_name(sentence: Sentence, first: int, last: int) -> bool:
    """It may unless it starts or ends in lower case, so in a script without case it always may."""
    if sentence.text.isupper():  # A heading, in which every word looks like a name.
        return False
    return not any(sentence.text[sentence.starts[at]].islower() for at in (first, last))


def edge_of_name(sentence: Sentence, edge: int, step: int, known: Container[str]) -> int:
    """Move outwards from a token, to the end of the new name with capitals that it is part of."""

    def is_part(at: int) -> bool:
        word, is_capital = sentence.words[at], sentence.text[sentence.starts[at]].isupper()
        return is_capital and word not in known and not is_value(word)

    if sentence.text.isupper() or not is_part(edge):
        return edge
    while 0 <= (at := edge + step) < len(sentence.words) and is_part(at):
        gap = sentence.text[sentence.ends[min(at, edge)] : sentence.starts[max(at, edge)]]
        if not (gap.isspace() or gap in _APOSTROPHES):
            break
        edge = at
    return edge

"""Which shared words lead from one sentence to another, as learnt from training's examples."""

import functools
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, pairwise
from typing import NamedTuple, Self

import msgspec

from relnet.text.names import frequent, shapes
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Sentence
from relnet.text.values import Kind

_ENTITY, _WORDING = 1.0, 0.25  # The weights of a person, thing or place, and of any other word.
_MAX_SENTENCE_SHARE = 0.5  # A word in more of the sentences leads nowhere, unless it is an id.
_NAMING = {f"<{Kind.ID}>", f"<{Kind.ADDRESS}>"}
_VALUES = {f"<{kind}>" for kind in Kind}
_NEARLY_ALWAYS = 0.95
_MIN_CASES = 8
_MIN_ANTECEDENT_GAP = 0.15


class Case(NamedTuple):
    """A training example without its background."""

    story: Sequence[Sentence]
    question: Sentence
    answer: Sequence[str]  # The words of all its items.


class Links(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    stemmer: Stemmer
    # By stem, or by kind of value. Any other word is rare or new, and so taken for a name.
    weights: dict[str, float]
    pronouns: frozenset[str]  # Words that show that a sentence needs the one before it.
    usual_length: int  # Of training's stories, at most, in sentences.

    @classmethod
    def learn(cls, cases: Sequence[Case]) -> Self:
        stemmer = Stemmer.learn(
            [{word for one in (*c.story, c.question) for word in one.words} for c in cases]
        )
        stem = functools.cache(stemmer.stem)
        terms = functools.cache(lambda sentence: frozenset(map(stem, shapes(sentence))))
        stories = [[terms(sentence) for sentence in case.story] for case in cases]
        questions = [terms(case.question) for case in cases]
        answers = [frozenset(map(stem, case.answer)) for case in cases]
        known = frequent([q.union(*story) for story, q in zip(stories, questions, strict=True)])
        holding = Counter(term for story in stories for one in story for term in one)
        most = _MAX_SENTENCE_SHARE * sum(map(len, stories))
        everywhere = {term for term, count in holding.items() if count > most} - _NAMING

        subjects = find_subjects(stories, questions) - everywhere
        topics = _topics(questions, subjects)
        entities = subjects | _bridges(stories, questions, answers, topics)
        entities |= (set().union(*answers) - _VALUES) | _NAMING
        weights = {term: _ENTITY if term in entities else _WORDING for term in sorted(known)}
        weights |= dict.fromkeys(sorted((_VALUES - entities) | everywhere), 0.0)
        pronouns = frozenset(_pronouns(stories, topics) & known - entities)
        return cls(
            stemmer=stemmer,
            weights=weights,
            pronouns=pronouns,
            usual_length=max(map(len, stories)),
        )

    def keys(self, sentence: Sentence) -> dict[str, float]:
        """Return the weight of each word that leads somewhere, and of each two-word name."""
        stems, terms = self._stems(sentence)
        weighed = [(s, self.weights.get(t, _ENTITY)) for s, t in zip(stems, terms, strict=True)]
        keys = {stem: weight for stem, weight in weighed if weight}
        for (first, weight), (second, next_weight) in pairwise(weighed):
            if weight == next_weight == _ENTITY:
                keys[f"{first} {second}"] = _ENTITY
        return keys

    def needs_previous(self, sentence: Sentence) -> bool:
        return bool(self.pronouns) and not self.pronouns.isdisjoint(self._stems(sentence)[0])

    def _stems(self, sentence: Sentence) -> tuple[Sequence[str], list[str]]:
        """Return the stems, and the same with each value's kind in its place."""
        if not self.stemmer:
            return sentence.words, shapes(sentence)
        stems = list(map(self.stemmer.stem, sentence.words))
        pairs = zip(stems, shapes(sentence), strict=True)
        return stems, [shape if shape in _VALUES else stem for stem, shape in pairs]


Terms = frozenset[str]
Stories = Sequence[Sequence[Terms]]


def _nearly_always(hits: Counter[str], cases: Counter[str]) -> set[str]:
    return {term for term, count in cases.items() if hits[term] >= _NEARLY_ALWAYS * count}


def find_subjects(stories: Stories, questions: Sequence[Terms]) -> set[str]:
    """What questions ask about is in the story whenever it is in the question."""
    pairs = zip(stories, questions, strict=True)
    found = Counter(term for story, asked in pairs for term in asked & frozenset().union(*story))
    return _nearly_always(found, Counter(term for asked in questions for term in asked))


def _topics(questions: Sequence[Terms], subjects: set[str]) -> set[str]:
    """Of each question's subjects, keep the one most often asked about: the ticket, not a name."""
    times = Counter(term for asked in questions for term in asked)
    named = (sorted(asked & subjects) for asked in questions)
    return {max(terms, key=times.__getitem__) for terms in named if terms}


def _bridges(
    stories: Stories, questions: Sequence[Terms], answers: Sequence[Terms], subjects: set[str]
) -> set[str]:
    """Find the words that mostly lead on to the answer, from the subject's last sentence."""
    cases: Counter[str] = Counter()
    hits: Counter[str] = Counter()
    for story, asked, answer in zip(stories, questions, answers, strict=True):
        answering = [one for one in story if answer and answer <= one]
        about = [one for one in story if not one.isdisjoint(asked & subjects)]
        if answering and about and not answer <= about[-1]:
            cases.update(about[-1])
            hits.update(about[-1] & frozenset().union(*answering))
    return {term for term, count in cases.items() if 2 * hits[term] > count} - _VALUES


def _pronouns(stories: Stories, subjects: Collection[str]) -> set[str]:
    """Find the words whose sentences never start a story, name nothing that is asked about, and
    follow sentences of a particular kind. Chatter follows any."""
    cases: Counter[str] = Counter()
    without_subject: Counter[str] = Counter()
    for one in (one for story in stories for one in story):
        cases.update(one)
        if one.isdisjoint(subjects):
            without_subject.update(one)
    firsts = Counter(term for story in stories for term in story[0])
    first_share = len(stories) / sum(map(len, stories))
    return {
        term
        for term in _nearly_always(without_subject, cases)
        if (expected := cases[term] * first_share) >= _MIN_CASES and firsts[term] <= expected / 10
        if _antecedent_gap(stories, term) >= _MIN_ANTECEDENT_GAP
    }


def _antecedent_gap(stories: Stories, term: str) -> float:
    """Return how far the sentences before this word differ from others, in any one word's share."""
    before: dict[bool, list[Terms]] = {True: [], False: []}
    for previous, one in (pair for story in stories for pair in pairwise(story)):
        before[term in one].append(previous)
    own, others = (Counter(chain(*before[has])) for has in (True, False))
    sizes = max(1, len(before[True])), max(1, len(before[False]))
    return max((abs(own[t] / sizes[0] - others[t] / sizes[1]) for t in own | others), default=0)

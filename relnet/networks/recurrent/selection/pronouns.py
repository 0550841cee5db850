"""Which sentences refer back to the one before, as learnt from training.

A sentence with a cue word, such as "she" or "it", is always chosen together with the one before.
Where answers show that its opening stands for that one's subject, "Then she left" is also read as
"Ada left". A network learns what a pronoun means only for the verbs and questions that it met it
with. With the name put back, all that it knows about that name holds for this sentence too.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse, pairwise
from typing import Self

import msgspec

from relnet.text.cases import Case
from relnet.text.names import NAMING_TERMS, NEARLY_ALWAYS, Names, Terms
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Sentence

Opening = tuple[str, ...]

_MAX_OPENING, _MAX_SUBJECT = 4, 12  # In words. Stored models rely on the second.
_MIN_CASES = 8
# By which the sentences before a cue must differ from others, in the share that has some one word.
_MIN_ANTECEDENT_GAP = 0.15


@dataclass(frozen=True, slots=True)
class Resolved(Sentence):
    """A sentence that starts with an earlier one's subject, in place of its own opening."""

    back: int  # How many sentences earlier the subject stands.
    borrowed: int  # The subject's words.
    dropped: int  # The opening's words.

    def origin(self, token: int) -> tuple[int, int]:
        """Return how many sentences earlier a token stands in the story, and its place there."""
        if token < self.borrowed:
            return self.back, token
        return 0, token - self.borrowed + self.dropped


class Pronouns(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # Each stands for the subject of the sentence before.
    openings: frozenset[Opening] = frozenset()
    verbs: frozenset[str] = frozenset()  # The words that follow a subject, of any part of speech.
    cues: frozenset[str] = frozenset()  # By stem.

    @classmethod
    def learn(cls, cases: Sequence[Case], names: Names) -> Self | None:
        if not (cues := _cues(names)):
            return None
        distinct = {sentence for case in cases for sentence in case.story}
        verbs = _verbs(distinct, names)
        heads = {one: _head(one, verbs) for one in distinct}
        candidates = {
            head
            for head in set(heads.values())
            if len(head) <= _MAX_OPENING and all(map(names.is_wording, head))
            if not cues.isdisjoint(names.stemmer.stems(head))
        }
        openings = candidates & _answer_for_subject(cases, heads, names) if candidates else ()
        return cls(frozenset(openings), verbs if openings else frozenset(), cues)

    def merged(self, other: "Pronouns | None") -> "Pronouns":
        other = other or Pronouns()
        openings, verbs = self.openings | other.openings, self.verbs | other.verbs
        return Pronouns(openings, verbs, self.cues | other.cues)

    def refers_back(self, sentence: Sentence, stemmer: Stemmer) -> bool:
        has_cue = not self.cues.isdisjoint(stemmer.stems(sentence.words))
        return has_cue or _head(sentence, self.verbs) in self.openings

    def resolve(self, sentences: Sequence[Sentence], indices: Sequence[int]) -> list[Sentence]:
        """Return the sentences at these places of a story. Only the very next one can borrow."""
        read: list[Sentence] = []
        subject: Opening = ()
        for place, index in enumerate(indices):
            head = _head(sentence := sentences[index], self.verbs)
            if head not in self.openings:
                subject = head
            elif subject and index == indices[place - 1] + 1:
                sentence = _with_subject(sentence, len(head), read[-1], len(subject))
            else:
                subject = ()
            read.append(sentence)
        return read


def _head(sentence: Sentence, verbs: frozenset[str]) -> Opening:
    """Return the words before the first verb: a subject, or what stands for one."""
    for at, word in enumerate(sentence.words[: _MAX_SUBJECT + 1]):
        if word in verbs:
            return sentence.words[:at]
    return ()


def _cues(names: Names) -> frozenset[str]:
    """Find the words whose sentences never start a story, and name no topic of the questions.

    They must also follow sentences of a particular kind. Small talk can follow any kind of
    sentence, so it is not taken for a pronoun.
    """
    stories, cases, without_topic = names.stories, Counter[str](), Counter[str]()
    for one, times in Counter(chain.from_iterable(stories)).items():
        cases.update(counts := dict.fromkeys(one, times))
        if one.isdisjoint(names.topics):
            without_topic.update(counts)
    firsts = Counter(term for story in stories for term in story[0])
    first_share = len(stories) / sum(map(len, stories))
    pairs = Counter(pair for story in stories for pair in pairwise(story))
    before_any = _shares((previous, times) for (previous, _), times in pairs.items())

    def follows_a_kind(term: str) -> bool:
        own = _shares((previous, times) for (previous, one), times in pairs.items() if term in one)
        rest = 1 - names.shares[term]
        return any(
            abs(own[t] - share) >= _MIN_ANTECEDENT_GAP * rest for t, share in before_any.items()
        )

    return frozenset(
        term
        for term in names.frequent - names.subjects - names.bridges - names.answers - NAMING_TERMS
        if without_topic[term] >= NEARLY_ALWAYS * cases[term]
        if (expected := cases[term] * first_share) >= _MIN_CASES and firsts[term] <= expected / 10
        if follows_a_kind(term)
    )


def _shares(sentences: Iterable[tuple[Terms, int]]) -> defaultdict[str, float]:
    """Return the share of these sentences that has each term. Each comes with its count."""
    counts, total = Counter[str](), 0
    for terms, times in sentences:
        counts.update(dict.fromkeys(terms, times))
        total += times
    return defaultdict(float, {term: count / total for term, count in counts.items()})


def _answer_for_subject(
    cases: Sequence[Case], heads: Mapping[Sentence, Opening], names: Names
) -> set[Opening]:
    """Return the openings whose sentences answer questions about the subject before them."""
    met, answered = Counter[Opening](), Counter[Opening]()
    for case in cases:
        asked = set(filterfalse(names.is_wording, case.question.words))
        about = [at for at, one in enumerate(case.story) if not asked.isdisjoint(heads[one])]
        if case.answer and about and about[-1] + 1 < len(case.story):
            following = case.story[about[-1] + 1]
            met[heads[following]] += 1
            answered[heads[following]] += set(case.answer_words) <= set(following.words)
    return {o for o, n in met.items() if n >= _MIN_CASES and answered[o] >= NEARLY_ALWAYS * n}


def _verbs(sentences: set[Sentence], names: Names) -> frozenset[str]:
    """Find the words that follow a leading name, except those that join another to it."""
    seconds: list[tuple[str, str | None]] = []  # With the word after a second name, if any.
    for one in sentences:
        words = [*one.words, None, None]
        is_name = [*names.marks(one), False, False]
        first_end = is_name.index(False)
        if first_end and (word := words[first_end]):
            second_end = is_name.index(False, first_end + 1)
            seconds.append((word, words[second_end] if second_end > first_end + 1 else None))
    counts = Counter(word for word, _ in seconds)
    joins = Counter(word for word, after in seconds if after in counts)
    return frozenset(word for word, count in counts.items() if 2 * joins[word] < count)


def _with_subject(sentence: Sentence, dropped: int, previous: Sentence, borrowed: int) -> Resolved:
    cut, start = previous.starts[borrowed], sentence.starts[dropped]
    shift = cut - start
    return Resolved(
        text=previous.text[:cut] + sentence.text[start:],
        words=previous.words[:borrowed] + sentence.words[dropped:],
        starts=(*previous.starts[:borrowed], *(at + shift for at in sentence.starts[dropped:])),
        ends=(*previous.ends[:borrowed], *(at + shift for at in sentence.ends[dropped:])),
        back=previous.back + 1 if isinstance(previous, Resolved) else 1,
        borrowed=borrowed,
        dropped=dropped,
    )

"""Reading "Then she left" as "Ada left", with the openings that do so learnt from training.

A network learns what a pronoun means only for the verbs and questions that it met it with. With the
name put back, all that it knows about that name's other sentences holds for this one too.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import msgspec

from relnet.models.recurrent.selection.links import Case, find_subjects
from relnet.text.names import frequent
from relnet.text.tokeniser import Sentence

Opening = tuple[str, ...]

_MAX_OPENING, _MAX_SUBJECT = 4, 12  # In words.
_MIN_CASES = 8
_NEARLY_ALWAYS = 0.95
_MAX_NAME_SHARE = 0.5  # Of the sentences.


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
    openings: frozenset[Opening]  # Each stands for the subject of the sentence before.
    verbs: frozenset[str]  # The words that follow a subject, whatever their part of speech.

    @classmethod
    def learn(cls, cases: Sequence[Case]) -> Self | None:
        """Keep the openings whose sentences answer questions about the subject before them."""
        distinct = {sentence for case in cases for sentence in case.story}
        wording = _wording(cases, distinct)
        verbs = _verbs(distinct, wording)
        heads = {one: _head(one, verbs) for one in distinct}
        candidates = {
            one: head
            for one, head in heads.items()
            if 0 < len(head) <= _MAX_OPENING and wording.issuperset(head)
        }
        if not candidates:
            return None
        met, answered = Counter[Opening](), Counter[Opening]()
        for story, question, answer in cases:
            asked = set(question.words) - wording
            about = [at for at, one in enumerate(story) if not asked.isdisjoint(heads[one])]
            if not (answer and about and about[-1] + 1 < len(story)):
                continue
            following = story[about[-1] + 1]
            if opening := candidates.get(following):
                met[opening] += 1
                answered[opening] += set(answer) <= set(following.words)
        openings = frozenset(
            opening
            for opening, count in met.items()
            if count >= _MIN_CASES and answered[opening] >= _NEARLY_ALWAYS * count
        )
        return cls(openings, verbs) if openings else None

    def merged(self, other: "Pronouns | None") -> "Pronouns":
        if other is None:
            return self
        return Pronouns(self.openings | other.openings, self.verbs | other.verbs)

    def opens(self, sentence: Sentence) -> bool:
        return _head(sentence, self.verbs) in self.openings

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


def _wording(cases: Sequence[Case], distinct: set[Sentence]) -> set[str]:
    """Return the frequent words that are not names. A name is in the story that it is asked of."""
    words = {one: frozenset(one.words) for one in distinct}
    stories = [[words[one] for one in case.story] for case in cases]
    questions = [frozenset(case.question.words) for case in cases]
    holding = Counter(word for story in stories for one in story for word in one)
    most = _MAX_NAME_SHARE * sum(map(len, stories))
    names = {word for word in find_subjects(stories, questions) if holding[word] <= most}
    names &= {  # A verb can be asked about too, but it is never first and has no capital.
        word
        for one in distinct
        for at, word in enumerate(one.words)
        if at == 0 or not one.text[one.starts[at]].islower()
    }
    return frequent([q.union(*story) for story, q in zip(stories, questions, strict=True)]) - names


def _verbs(sentences: set[Sentence], wording: set[str]) -> frozenset[str]:
    """Find the words that follow a leading name, except those that join another to it."""
    seconds: list[tuple[str, str | None]] = []  # With the word after a second name, if any.
    for one in sentences:
        words = [*one.words, None, None]
        is_name = [word is not None and word not in wording for word in words]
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

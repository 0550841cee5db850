"""Finding the blanks of questions, as in "Who had <id> before <name>?"

A value is known by its form. A name is a phrase from the stories that stands where several others
do, so this needs neither a word list nor letter case.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from relnet.text.cases import Case
from relnet.text.tokeniser import Sentence, single_spaced
from relnet.text.values import shapes

_NAME = "<name>"
_LONGEST_NAME = 6  # In tokens.
_MAX_NAMES = 4  # In a question.
_COMMON_SHARE = 0.9
# How many phrases must share a place for it to be a name's. A question is about something, so its
# first name needs the fewest. Later ones could be verbs, as in "Who opened INC-7?", and need more,
# unless they follow a word that other names do, such as "the".
_MIN_FIRST, _MIN_CAPITALISED, _MIN_LATER = 3, 4, 6
_MIN_USES = 5  # A capitalised phrase that is used less often is a name wherever it stands.

Phrase = tuple[str, ...]
Place = tuple[Phrase, Phrase]  # The two words or masks before a phrase, and the one after it.


@dataclass
class Template:
    question: Sentence
    uses: int
    keys: list[str] = field(init=False)  # For each token, its word or its mask.
    is_capital: list[bool] = field(init=False)

    def __post_init__(self) -> None:
        text, self.keys = self.question.text, shapes(self.question)
        has_case = text != text.upper()
        self.is_capital = [
            has_case and at > 0 and text[start].isupper() and not self.is_blank(at)
            for at, start in enumerate(self.question.starts)
        ]

    @property
    def key(self) -> Phrase:
        """Two questions have the same wording if these are equal."""
        return _joined(self.keys)

    def is_blank(self, at: int) -> bool:
        return self.keys[at] != self.question.words[at]

    def mask(self, tokens: slice) -> None:
        self.keys[tokens] = [_NAME] * len(self.keys[tokens])

    def phrases(self) -> Iterator[slice]:
        """Yield each run of words that is short enough for a name, and has no blank in it."""
        for first in range(len(self.keys)):
            for last in range(first, min(first + _LONGEST_NAME, len(self.keys))):
                if self.is_blank(last):
                    break
                yield slice(first, last + 1)

    def capitalised(self) -> Iterator[slice]:
        """Yield each run of words that have a capital, and are not yet a blank."""

        def is_open(at: int) -> bool:
            return self.is_capital[at] and not self.is_blank(at)

        for is_run, run in groupby(range(len(self.keys)), is_open):
            if is_run:
                tokens = list(run)
                yield slice(tokens[0], tokens[-1] + 1)

    def before_names(self) -> Iterator[str]:
        return (word for word, after in pairwise(self.key) if after == _NAME)

    def place(self, tokens: slice) -> Place:
        """Return the surroundings of these tokens, in which another name could stand as well."""
        return _joined(self.keys[: tokens.start])[-2:], tuple(self.keys[tokens.stop :][:1])

    def text(self, words: int | None = None) -> str:
        """Return the question with its masks, or only its first few words and masks."""
        question, parts, done = self.question, list[str](), 0
        for at, (start, end) in enumerate(zip(question.starts, question.ends, strict=True)):
            if not (at and self.keys[at] == self.keys[at - 1] == _NAME):
                if len(parts) == words:
                    return single_spaced("".join(parts)) + " \N{HORIZONTAL ELLIPSIS}"
                shown = self.keys[at] if self.is_blank(at) else question.text[start:end]
                parts.append(question.text[done:start] + shown)
            done = end
        return single_spaced("".join(parts) + question.text[done:])


def find_blanks(
    cases: Sequence[Case], stem: Callable[[str], str] = str
) -> dict[Sentence, Template]:
    """Return each distinct question with its blanks."""
    uses = Counter(case.question for case in cases)
    templates = {question: Template(question, count) for question, count in uses.items()}
    _mask_names(list(templates.values()), _quoted(cases, templates, stem))
    return templates


def _quoted(
    cases: Sequence[Case], templates: dict[Sentence, Template], stem: Callable[[str], str]
) -> set[Phrase]:
    """Return the phrases that some question shares with its own story, and that may be names."""
    spaced = functools.cache(lambda words: f" {' '.join(map(stem, words))} ")
    phrases = {text: [text.words[at] for at in one.phrases()] for text, one in templates.items()}
    found: set[Phrase] = set()
    stories: Counter[str] = Counter()
    for case in cases:
        story = "\n".join([spaced(sentence.words) for sentence in case.story])
        found.update([p for p in phrases[case.question] if p not in found and spaced(p) in story])
        stories.update(set(story.split()))
    # A word that nearly every story has is no part of a name: "football to Fred" is two names.
    common = {word for word, count in stories.items() if count >= _COMMON_SHARE * len(cases)}
    return {one for one in found if len(one) == 1 or common.isdisjoint(map(stem, one))}


def _mask_names(templates: Sequence[Template], quoted: set[Phrase]) -> None:
    """Mask one name of each question at a time, since a mask is part of the next name's place."""
    known = quoted | {t.question.words[run] for t in templates for run in t.capitalised()}
    fillers: dict[Place, set[Phrase]] = defaultdict(set)
    for _ in range(_MAX_NAMES):
        candidates = [[s for s in t.phrases() if t.question.words[s] in known] for t in templates]
        for template, phrases in zip(templates, candidates, strict=True):
            for tokens in phrases:
                fillers[template.place(tokens)].add(template.question.words[tokens])
        leading = {word for template in templates for word in template.before_names()}
        for template, phrases in zip(templates, candidates, strict=True):
            if likeliest := _likeliest_name(template, phrases, fillers, leading):
                template.mask(likeliest)
    runs = [(template, run) for template in templates for run in template.capitalised()]
    uses: Counter[Phrase] = Counter()
    for template, run in runs:
        uses[template.question.words[run]] += template.uses
    for template, run in runs:
        if uses[template.question.words[run]] < _MIN_USES:
            template.mask(run)


def _likeliest_name(
    template: Template, phrases: list[slice], fillers: dict[Place, set[Phrase]], leading: set[str]
) -> slice | None:
    has_subject = any(template.is_capital) or tuple(template.keys) != template.question.words
    best, likeliest = (0, 0), None
    for tokens in phrases:
        others = len(fillers[template.place(tokens)])
        is_capitalised = template.is_capital[tokens.start] and template.is_capital[tokens.stop - 1]
        may_be_verb = has_subject and leading.isdisjoint(template.place(tokens)[0][-1:])
        least = _MIN_CAPITALISED if is_capitalised else _MIN_LATER if may_be_verb else _MIN_FIRST
        if others >= least and (rank := (others, tokens.start - tokens.stop)) > best:
            best, likeliest = rank, tokens
    return likeliest


def _joined(keys: Sequence[str]) -> Phrase:
    """A name of several tokens counts as one."""
    return tuple(key for at, key in enumerate(keys) if not (at and key == keys[at - 1] == _NAME))

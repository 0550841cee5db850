"""Grouping questions by their wording, such as "Who had <id> before <name>?"

A value is known by its form. A name is a phrase from the stories that stands where several others
do, so this needs neither a word list nor letter case. Only the given questions are consulted: a
model's own list of words would hide the new wordings, which are those that it gets wrong.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from relnet.text.excerpt import Excerpt
from relnet.text.names import shapes
from relnet.text.tokeniser import Sentence, single_spaced

OTHER_WORDINGS = "(other wordings)"
_NAME = "<name>"
_LONGEST_NAME = 6  # In tokens.
_MAX_NAMES = 4  # In a question.
_COMMON_SHARE = 0.9
# How many phrases must share a place for it to be a name's. A question is about something, so its
# first name needs the fewest. Later ones could be verbs, as in "Who opened INC-7?", and need more.
_MIN_FIRST, _MIN_CAPITALISED, _MIN_LATER = 3, 4, 6
_MIN_USES = 5  # A capitalised phrase that is used less often is a name wherever it stands.
# Free text has as many wordings as questions. Past this many, the rare ones are pooled.
_MAX_GROUPS, _MIN_GROUP, _OPENING_WORDS = 30, 5, 2

Phrase = tuple[str, ...]
Place = tuple[Phrase, Phrase]  # The two words or masks before a phrase, and the one after it.


@dataclass
class _Template:
    question: Sentence
    uses: int
    keys: list[str] = field(init=False)  # For each token, its word or its mask.
    is_capital: list[bool] = field(init=False)

    def __post_init__(self) -> None:
        text, self.keys = self.question.text, shapes(self.question)
        has_case = text != text.upper()
        self.is_capital = [
            has_case and at > 0 and text[start].isupper() and not self.is_masked(at)
            for at, start in enumerate(self.question.starts)
        ]

    def is_masked(self, at: int) -> bool:
        return self.keys[at] != self.question.words[at]

    def mask(self, tokens: slice) -> None:
        self.keys[tokens] = [_NAME] * len(self.keys[tokens])

    def phrases(self) -> Iterator[slice]:
        for first in range(len(self.keys)):
            for last in range(first, min(first + _LONGEST_NAME, len(self.keys))):
                if self.is_masked(last):
                    break
                yield slice(first, last + 1)

    def capitalised(self) -> Iterator[slice]:
        places = range(len(self.keys))
        for is_run, run in groupby(places, lambda at: self.is_capital[at] > self.is_masked(at)):
            if is_run:
                tokens = list(run)
                yield slice(tokens[0], tokens[-1] + 1)

    def place(self, tokens: slice) -> Place:
        return _joined(self.keys[: tokens.start])[-2:], tuple(self.keys[tokens.stop :][:1])

    def text(self, words: int | None = None) -> str:
        """Return the question with its masks, or only its first few words and masks."""
        question, parts, done = self.question, list[str](), 0
        for at, (start, end) in enumerate(zip(question.starts, question.ends, strict=True)):
            if not (at and self.keys[at] == self.keys[at - 1] == _NAME):
                if len(parts) == words:
                    return single_spaced("".join(parts)) + " \N{HORIZONTAL ELLIPSIS}"
                shown = self.keys[at] if self.is_masked(at) else question.text[start:end]
                parts.append(question.text[done:start] + shown)
            done = end
        return single_spaced("".join(parts) + question.text[done:])


def question_templates(excerpts: Sequence[Excerpt]) -> list[str]:
    """Return each question's wording. Letter case and punctuation do not tell two apart."""
    uses = Counter(excerpt.query.question for excerpt in excerpts)
    templates = {question: _Template(question, count) for question, count in uses.items()}
    _mask_names(list(templates.values()), _quoted(excerpts, templates))
    names: dict[Phrase, str] = {}
    for one in templates.values():
        names.setdefault(_joined(one.keys), one.text())
    return [names[_joined(templates[excerpt.query.question].keys)] for excerpt in excerpts]


def wording_groups(excerpts: Sequence[Excerpt]) -> list[str]:
    """As `question_templates`, but of many wordings the rare ones go by their first words."""
    groups = question_templates(excerpts)
    if len(sizes := Counter(groups)) <= _MAX_GROUPS:
        return groups
    openings: dict[Phrase, str] = {}
    for at, excerpt in enumerate(excerpts):
        if sizes[groups[at]] < _MIN_GROUP:
            bare = _Template(excerpt.query.question, 1)
            opening = tuple(bare.keys[:_OPENING_WORDS])
            groups[at] = openings.setdefault(opening, bare.text(_OPENING_WORDS))
    sizes = Counter(groups)
    return [group if sizes[group] >= _MIN_GROUP else OTHER_WORDINGS for group in groups]


def _quoted(excerpts: Sequence[Excerpt], templates: dict[Sentence, _Template]) -> set[Phrase]:
    """Return the phrases that some question shares with its own story, and that may be names."""
    found: set[Phrase] = set()
    stories: Counter[str] = Counter()
    for excerpt in excerpts:
        question = excerpt.query.question
        story = "\n".join(f" {' '.join(sentence.words)} " for sentence in excerpt.sentences)
        phrases = (question.words[tokens] for tokens in templates[question].phrases())
        found.update([one for one in phrases if one not in found and f" {' '.join(one)} " in story])
        stories.update(set(story.split()))
    # "Football to Fred" is two names, and a word that nearly every story has shows where they part.
    common = {word for word, count in stories.items() if count >= _COMMON_SHARE * len(excerpts)}
    return {phrase for phrase in found if len(phrase) == 1 or common.isdisjoint(phrase)}


def _mask_names(templates: Sequence[_Template], quoted: set[Phrase]) -> None:
    """Mask one name of each question at a time, since a mask is part of the next name's place."""
    known = quoted | {t.question.words[run] for t in templates for run in t.capitalised()}
    fillers: dict[Place, set[Phrase]] = defaultdict(set)
    for _ in range(_MAX_NAMES):
        candidates = [[s for s in t.phrases() if t.question.words[s] in known] for t in templates]
        for template, phrases in zip(templates, candidates, strict=True):
            for tokens in phrases:
                fillers[template.place(tokens)].add(template.question.words[tokens])
        for template, phrases in zip(templates, candidates, strict=True):
            if likeliest := _likeliest_name(template, phrases, fillers):
                template.mask(likeliest)
    runs = [(template, run) for template in templates for run in template.capitalised()]
    uses: Counter[Phrase] = Counter()
    for template, run in runs:
        uses[template.question.words[run]] += template.uses
    for template, run in runs:
        if uses[template.question.words[run]] < _MIN_USES:
            template.mask(run)


def _likeliest_name(
    template: _Template, phrases: list[slice], fillers: dict[Place, set[Phrase]]
) -> slice | None:
    has_subject = any(template.is_capital) or tuple(template.keys) != template.question.words
    best, likeliest = (0, 0), None
    for tokens in phrases:
        others = len(fillers[template.place(tokens)])
        is_capitalised = template.is_capital[tokens.start] and template.is_capital[tokens.stop - 1]
        least = _MIN_CAPITALISED if is_capitalised else _MIN_LATER if has_subject else _MIN_FIRST
        if others >= least and (rank := (others, tokens.start - tokens.stop)) > best:
            best, likeliest = rank, tokens
    return likeliest


def _joined(keys: Sequence[str]) -> Phrase:
    """A name of several tokens counts as one."""
    return tuple(key for at, key in enumerate(keys) if not (at and key == keys[at - 1] == _NAME))

"""Reading each mention of a value as the value itself, so that the network can copy it.

The mention's first token takes the value as its word, and a mark says how sure that match is. Which
mention answers the question, and how far to trust each mark, is left for the network to learn.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import msgspec

from relnet.networks.encoder.pretrained import Encoder
from relnet.networks.recurrent.mentions.finding import MARKS, Finder, Match, Usage
from relnet.networks.recurrent.mentions.inflections import ending
from relnet.networks.recurrent.mentions.meanings import MEANINGS_FILE, Meanings
from relnet.networks.recurrent.mentions.tracker import (
    Cues,
    Source,
    Tracked,
    Tracker,
    Turn,
    turns_of,
)
from relnet.networks.recurrent.selection.pronouns import Resolved
from relnet.text.choices import CHOICES_FILE, Choices
from relnet.text.excerpt import Excerpt
from relnet.text.story import Story
from relnet.text.tokeniser import Mention, Sentence, Tokeniser

_FURTHER = "\N{HORIZONTAL ELLIPSIS}"  # The word of a mention's other tokens.
_MAX_SCANNED = 1_000  # Sentences of a long story.


class LinkerSpec(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    inflections: dict[str, str] = {}  # The label of each form.
    endings: list[str] = []  # Each has a mark of its own, but the last of too many share one.
    usage: Usage = Usage()
    tracker: Tracker = Tracker()


class Linker:
    def __init__(
        self,
        tokeniser: Tokeniser,
        choices: Choices,
        spec: LinkerSpec,
        meanings: Meanings | None = None,
    ) -> None:
        self.choices, self.spec, self.meanings, self._tokeniser = choices, spec, meanings, tokeniser
        marks = {one: min(Match.INFLECTED + at, MARKS - 1) for at, one in enumerate(spec.endings)}
        self._endings = {
            form: marks[ending(form, tokeniser.key(label))]
            for form, label in spec.inflections.items()
        }
        self._finder = Finder(choices.keys, spec.usage)

    def __bool__(self) -> bool:
        return bool(self.choices or self.spec.inflections)

    @classmethod
    def load(
        cls, tokeniser: Tokeniser, spec: LinkerSpec | None, files: Mapping[str, bytes]
    ) -> "Linker":
        lists = msgspec.json.decode(files.get(CHOICES_FILE, b"{}"), type=dict[str, list[str]])
        choices, saved = Choices(lists, tokeniser), files.get(MEANINGS_FILE)
        meanings = Meanings.load(choices, saved) if saved else None
        return cls(tokeniser, choices, spec or LinkerSpec(), meanings)

    def files(self) -> dict[str, bytes]:
        lists = {CHOICES_FILE: msgspec.json.encode(self.choices.lists)} if self.choices else {}
        return lists | ({MEANINGS_FILE: self.meanings.save()} if self.meanings else {})

    def listed(self, excerpt: Excerpt) -> str | None:
        """Return the question as the lists have it. One in new words takes its nearest's list."""
        if not self.choices:
            return None
        question = excerpt.query.question
        taught = excerpt.rewording.taught if excerpt.rewording else question
        return self.choices.find(question) or self.choices.find(taught)

    def mentioning(self, question: Sentence, story: Story) -> Iterator[int]:
        """Yield the latest sentences that spell one of the question's choices, the newest first.

        A question with a slot is about one subject of many, and its words find its sentences.
        """
        listed = self.choices.find(question)
        if listed and not self.choices.has_slots(listed):
            for at in range(len(story))[: -_MAX_SCANNED - 1 : -1]:
                firm = [one for one in self._finder.spelt(story[at]) if one.mark != Match.LOOSE]
                if self._of_list(firm, listed):
                    yield at

    def link(self, excerpts: Sequence[Excerpt], encoder: Encoder | None) -> Sequence[Excerpt]:
        if not self:
            return excerpts
        lists = list(map(self.listed, excerpts))
        asked = (one for one, listed in zip(excerpts, lists, strict=True) if listed)
        found = self._mentions([text for one in asked for text in one.sentences], encoder)
        linked: dict[tuple[Sentence, str | None], Sentence] = {}

        def read(text: Sentence, listed: str | None) -> Sentence:
            if (text, listed) not in linked:
                own = self._of_list(found[text], listed) if listed else self._inflected(text)
                linked[text, listed] = _with_mentions(text, own)
            return linked[text, listed]

        return [
            replace(
                one,
                query=replace(one.query, question=read(one.query.question, None)),
                resolved=[read(text, listed) for text in one.sentences],
            )
            for one, listed in zip(excerpts, lists, strict=True)
        ]

    def track(self, excerpt: Excerpt, linked: Excerpt, encoder: Encoder | None) -> Tracked | None:
        if (cues := self.spec.tracker.cues.get(self.listed(excerpt) or "")) is None:
            return None
        turns = self.turns(excerpt, linked, encoder)
        return self.spec.tracker.track(self.candidates(excerpt, cues, turns))

    def turns(self, excerpt: Excerpt, linked: Excerpt, encoder: Encoder | None) -> list[Turn]:
        if not (self.meanings and encoder and (listed := self.listed(excerpt))):
            return turns_of(excerpt, linked)
        vectors = encoder.vectors(excerpt.sentences)
        return turns_of(excerpt, linked, self.meanings.aboutness(listed, vectors))

    def candidates(self, excerpt: Excerpt, cues: Cues, turns: Sequence[Turn]) -> list[Source]:
        listed = self.listed(excerpt)
        assert listed
        subject = set(excerpt.as_taught().query.question.words) - set(self.choices.wording(listed))
        own = cues.candidates(listed, subject, turns)  # A parent's cues may outlive a choice.
        return [one for one in own if one.key in self.choices.spellings[listed]]

    def _mentions(
        self, texts: Sequence[Sentence], encoder: Encoder | None
    ) -> dict[Sentence, list[Mention]]:
        found = {text: self._finder.spelt(text) for text in texts}
        if self.meanings and encoder:
            for text, vectors_WE in zip(found, encoder.vectors(list(found)), strict=True):
                cosines_WC = self.meanings.cosines(vectors_WE)
                found[text] = self._finder.with_meant(text, cosines_WC, self.meanings.keys)
        return found

    def _of_list(self, found: Sequence[Mention], listed: str) -> list[Mention]:
        spellings = self.choices.spellings[listed]
        return [one._replace(spelling=spellings[one.key]) for one in found if one.key in spellings]

    def _inflected(self, text: Sentence) -> list[Mention]:
        return [
            Mention(at, at + 1, self._tokeniser.key(label), self._endings[word], label)
            for at, word in enumerate(text.words)
            if (label := self.spec.inflections.get(word))
        ]


def _with_mentions(text: Sentence, mentions: Sequence[Mention]) -> Sentence:
    if not mentions:
        return text
    words = list(text.words)
    for first, stop, key, *_ in mentions:
        words[first:stop] = [key, *[_FURTHER] * (stop - first - 1)]
    kind = Resolved if isinstance(text, Resolved) else Sentence
    own: dict[str, Any] = {field.name: getattr(text, field.name) for field in fields(kind)}
    own.update(words=tuple(words), mentions=tuple(mentions))
    return kind(**own)

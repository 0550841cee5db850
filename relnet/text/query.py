"""A story and a question about it, split into sentences and tokens, and the limits on both."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise, repeat
from typing import Any, NamedTuple

from relnet.errors import InputError, LimitError, quote
from relnet.text.lines import BLANK, INDENTED
from relnet.text.markup import Edits
from relnet.text.memo import Memo
from relnet.text.story import Log, Placed, Source, Story
from relnet.text.tokeniser import Sentence, Tokeniser
from relnet.text.turns import Turn

MAX_SENTENCES = 2_000_000  # In a story.
MAX_WORDS = 200  # In a question or an item of an answer. A longer sentence is read in parts.
MAX_ITEMS = 1_000  # In an answer.
_MAX_SHARED = 50_000  # Sentences that a splitter stores only once.
_LONG_TEXT, _LONG_LINE = 2**22, 1_000  # In characters.
_RECENT: defaultdict[Tokeniser, Memo[Sentence]] = defaultdict(Memo)  # Of earlier requests too.


@dataclass(frozen=True, slots=True)
class Query:
    story: Story
    question: Sentence
    tokeniser: Tokeniser

    @property
    def context(self) -> str | tuple[str, ...]:
        """As the user gave it, so that a model with another tokeniser can split it its own way."""
        return self.story.context

    def spells(self, text: str) -> bool:
        """Say whether one of the story's sentences has these words in a row."""
        words = self.tokeniser.tokenise(text).words
        return bool(words) and next(self.story.holding(words), None) is not None


class QuerySplitter:
    """Makes queries. A sentence that it has met before is split and stored only once."""

    def __init__(self, tokeniser: Tokeniser) -> None:
        self.tokeniser, self._recent = tokeniser, _RECENT[tokeniser]
        self._sentences: dict[str, Sentence] = {}
        self._items: dict[str, _Pieces] = {}
        self._texts: dict[str, Story | str] = {}
        self._notes: dict[object, Any] = {}
        self._last_list = Story(Log(is_list=True))

    def split(self, context: str | Sequence[str], question: str) -> Query:
        """The context is running text or a list of sentences."""
        return Query(self.story(context), self.sentence(question, "question"), self.tokeniser)

    def again(self, query: Query) -> Query:
        """Return a query as this tokeniser splits it."""
        if query.tokeniser == self.tokeniser:
            return query
        return self.split(query.context, query.question.text)

    def story(self, context: str | Sequence[str]) -> Story:
        """Many questions on one story, or on one that grows between them, share its memory."""
        if isinstance(context, str):
            story = self._running_text(context)
        else:
            story, so_far = self._last_list, self._last_list.log.parts
            is_alike = so_far and context and type(so_far[0]) is type(context[0])
            if not is_alike or list(context[: len(so_far)]) != so_far:
                story, so_far = self.new_story(is_list=True), []
            story = self._last_list = self.extend(story, context[len(so_far) :])
        if not story:
            raise InputError("the context has no words; give at least one sentence")
        return story

    def _running_text(self, text: str) -> Story:
        """A refusal is remembered too, or each question about the text would split it again."""
        if text not in self._texts:
            try:
                self._texts[text] = self.extend(self.new_story(is_list=False), [text])
            except LimitError as error:
                self._texts[text] = str(error)
        if isinstance(story := self._texts[text], str):
            raise LimitError(story)
        return story

    def stand_in(self, text: str) -> Story:
        """Return running text that is split only on use. It is never without a word."""
        text = text if any(map(str.isalnum, text)) else "none"
        story = self.new_story(is_list=False)
        return story.put_off([text], lambda: self._pieces(text, is_item=False).placed(count(), 0))

    def new_story(self, *, is_list: bool) -> Story:
        return Story(Log(is_list, self._notes))

    def extend(self, story: Story, parts: Sequence[str]) -> Story:
        """Add a list's items, or lines to running text. If one is refused, none is added."""
        log, placed = story.log, list[Placed]()
        if not log.is_list:
            text = "\n".join(parts)
            if not log.parts and _is_long_log(text):  # A rule can answer without its sentences.
                return story.put_off(
                    parts, lambda: self._pieces(text, is_item=False).placed(count(), 0)
                )
            pieces = self._pieces(text, is_item=False)
            check_story_length(len(story) + len(pieces.sentences))
            blank = BLANK * any(not last.rpartition("\n")[2].strip() for last in log.parts[-1:])
            return story.extended(parts, pieces.placed(count(len(story)), log.characters, blank))
        check_story_length(len(story) + sum(map(bool, parts)))
        is_after_blank = bool(log.parts) and not log.parts[-1].strip()
        for place, item in enumerate(parts, start=len(log.parts)):
            if item not in self._items:
                self._items[item] = self._pieces(item, is_item=True)
            offset = -item.role_length if isinstance(item, Turn) else 0
            placed += self._items[item].placed(repeat(place), offset, BLANK * is_after_blank)
            is_after_blank = not item.strip()
        check_story_length(len(story) + len(placed))
        return story.extended(parts, placed)

    def _pieces(self, original: str, *, is_item: bool) -> "_Pieces":
        tokeniser = self.tokeniser
        text = tokeniser.without_markup(original)
        found = (tokeniser.find_in_item if is_item else tokeniser.find_sentences)(text.text)
        check_story_length(len(found.starts))
        _, sentences, starts, leads = pieces = _Pieces(text.steps, [], array("q"), [])
        whole, is_long = text.text, len(found.starts) >= _MAX_SHARED
        is_ascii, lazily = whole.isascii(), tokeniser.lazily
        for start, end, lead in zip(*found, strict=True):
            if is_long and end - start <= MAX_WORDS and (is_ascii or whole[start:end].isascii()):
                sentences.append(lazily(whole, start, end))
                starts.append(start)
                leads.append(lead)
                continue
            for at, sentence in self._in_parts(whole[start:end]):
                sentences.append(sentence)
                starts.append(start + at)
                leads.append(INDENTED if at else lead)  # A long sentence's later parts.
        return pieces

    def _in_parts(self, text: str) -> list[tuple[int, Sentence]]:
        """Return a sentence, or if it is too long its parts, with where each starts."""
        if len(self._sentences) >= _MAX_SHARED and len(text) <= MAX_WORDS and text.isascii():
            return [(0, self._sentences.get(text) or self.tokeniser.lazily(text, 0, len(text)))]
        whole = self._tokenised(text)
        if len(whole.words) <= MAX_WORDS:
            return [(0, whole)] if whole.words else []
        self._sentences.pop(text, None)
        cuts = [0, *self.tokeniser.cuts(whole), len(text)]
        return [(a, self._tokenised(text[a:b].rstrip())) for a, b in pairwise(cuts)]

    def _tokenised(self, text: str) -> Sentence:
        if (sentence := self._sentences.get(text)) is None:
            if len(self._sentences) >= _MAX_SHARED:  # So many differ that few will recur.
                return self.tokeniser.tokenise(text)
            sentence = self._recent.get(text) or self._recent.put(
                text, self.tokeniser.tokenise(text)
            )
            self._sentences[text] = sentence
        return sentence

    def sentence(self, text: str, role: str = "sentence") -> Sentence:
        """Return a text that must be read whole, such as a question."""
        sentence = self._tokenised(self.tokeniser.without_markup(text).text)
        if not sentence.words:
            raise InputError(f"the {role} has no words")
        if len(sentence.words) > MAX_WORDS:  # Quoting is slow.
            check_length(len(sentence.words), f"the {role} {quote(text)}")
        return sentence


class _Pieces(NamedTuple):
    """The sentences of one text, each with where it starts in the plain text, and its lead."""

    steps: Sequence[Edits]
    sentences: list[Sentence]
    starts: "array[int]"
    leads: list[str]

    def placed(self, places: Iterable[int], offset: int, blank: str = "") -> Iterator[Placed]:
        source = Source(self.steps, offset) if self.steps else None
        starts, leads = self.starts if source else map(offset.__add__, self.starts), self.leads
        if blank and leads and leads[0]:
            leads = [blank + leads[0].removeprefix(BLANK), *leads[1:]]
        return zip(self.sentences, places, starts, leads, repeat(source), strict=False)


def _is_long_log(text: str) -> bool:
    """Say whether it is long, in short lines with words, and not plainly past the limit."""
    lines = text.count("\n") if len(text) > _LONG_TEXT else 0
    has_words = any(map(str.isalnum, text[:_LONG_LINE]))
    return len(text) < _LONG_LINE * lines and lines <= MAX_SENTENCES and has_words


def check_story_length(sentences: int) -> None:
    if sentences > MAX_SENTENCES:
        raise LimitError(f"the story has {sentences:,} sentences; the limit is {MAX_SENTENCES:,}")


def check_length(words: int, what: str) -> None:
    if words > MAX_WORDS:
        raise LimitError(f"{what} has {words} words; the limit is {MAX_WORDS}")

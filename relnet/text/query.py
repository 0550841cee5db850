"""A story and a question about it, split into sentences and tokens, and the limits on both."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from relnet.errors import InputError, LimitError, quote
from relnet.text.memo import Memo
from relnet.text.story import Log, Placed, Story
from relnet.text.tokeniser import Sentence, Tokeniser
from relnet.text.version1 import has_words

MAX_SENTENCES = 2_000_000  # In a story.
MAX_WORDS = 200  # In a sentence, a question or an answer.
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


class QuerySplitter:
    """Makes queries. A sentence that it has met before is split and stored only once."""

    def __init__(self, tokeniser: Tokeniser) -> None:
        self.tokeniser, self._recent = tokeniser, _RECENT[tokeniser]
        self._sentences: dict[str, Sentence] = {}
        self._entries: dict[str, list[tuple[int, Sentence]]] = {}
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
            story, so_far = self._last_list, self._last_list.log.entries
            if not so_far or list(context[: len(so_far)]) != so_far:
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

    def new_story(self, *, is_list: bool) -> Story:
        return Story(Log(is_list, self._notes))

    def extend(self, story: Story, entries: Sequence[str]) -> Story:
        """Add a list's entries, or lines to running text. If one is refused, none is added."""
        log, placed = story.log, list[Placed]()
        if log.is_list:
            check_story_length(len(story) + sum(map(bool, entries)))
            for place, entry in enumerate(entries, start=len(log.entries)):
                for start, sentence in self._entry(entry):
                    placed.append(Placed(sentence, place, start))
            check_story_length(len(story) + len(placed))
        else:
            spans = self.tokeniser.sentence_spans(text := "\n".join(entries))
            check_story_length(len(story) + len(spans))
            for place, (start, end) in enumerate(spans, start=len(story)):
                placed.append(Placed(self.sentence(text[start:end]), place, log.characters + start))
        return story.extended(entries, placed)

    def _entry(self, text: str) -> list[tuple[int, Sentence]]:
        if text not in self._entries:
            if self.tokeniser.version == 1:  # It takes each entry as one sentence.
                spans = [(0, len(text))] if has_words(text) else []
            else:
                spans = self.tokeniser.sentence_spans(text)
            self._entries[text] = [(start, self.sentence(text[start:end])) for start, end in spans]
        return self._entries[text]

    def sentence(self, text: str, role: str = "sentence") -> Sentence:
        if text not in self._sentences:
            sentence = self._recent.get(text) or self._recent.put(
                text, self.tokeniser.tokenise(text)
            )
            if not sentence.words:
                raise InputError(f"the {role} has no words")
            if len(sentence.words) > MAX_WORDS:  # Quoting is slow.
                check_length(len(sentence.words), f"the {role} {quote(text)}")
            self._sentences[text] = sentence
        return self._sentences[text]


def check_story_length(sentences: int) -> None:
    if sentences > MAX_SENTENCES:
        raise LimitError(f"the story has {sentences:,} sentences; the limit is {MAX_SENTENCES:,}")


def check_length(words: int, what: str) -> None:
    if words > MAX_WORDS:
        raise LimitError(f"{what} has {words} words; the limit is {MAX_WORDS}")

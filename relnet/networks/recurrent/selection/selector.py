"""Choosing the sentences of a story that a model reads."""

import hashlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, compress, islice
from typing import Annotated, Literal

import msgspec

from relnet.networks.recurrent.selection.background import Background
from relnet.networks.recurrent.selection.hopping import Hopper
from relnet.networks.recurrent.selection.indexing import Indexer, Notes
from relnet.networks.recurrent.selection.leads import without_fields, without_label
from relnet.networks.recurrent.selection.links import Links
from relnet.networks.recurrent.selection.pronouns import Pronouns, Resolved
from relnet.networks.recurrent.selection.recutting import Recutter
from relnet.networks.recurrent.selection.roles import with_roles
from relnet.text.entries import Entries
from relnet.text.excerpt import Excerpt
from relnet.text.index import Found, Keys, SearchWeights, StoryIndex
from relnet.text.lines import JSON, LABEL, TIME
from relnet.text.order import oldest_first
from relnet.text.parts import shape_of
from relnet.text.query import Query
from relnet.text.relevance import is_id, rank
from relnet.text.story import Story
from relnet.text.tokeniser import Sentence


class Layout(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What training's stories showed of their entries. Earlier models know nothing of entries."""

    by_time: bool = False  # Their times run one way, so a story is read oldest first.
    has_bodies: bool = False  # Entries run over several lines.
    has_labels: bool = False  # Entries start with a label, such as a speaker's name.
    has_roles: bool = False  # The network is told each sentence's role.
    recutter: Recutter = Recutter()
    answer_shapes: tuple[str, ...] = ()  # Of the ids that answers often are.


class Selector(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, dict=True):
    """An archive records this, so that its model always reads what it did in training.

    "search" follows shared words from sentence to sentence. "rank" takes only those that share
    words with the question, which is better wherever they are enough. "hop" goes one step further.
    """

    method: Literal["latest", "search", "rank", "hop"] = "latest"
    window: Annotated[int, msgspec.Meta(ge=1, le=1_024)]  # The most sentences to read.
    links: Links | None = None
    background: Background | None = None
    pronouns: Pronouns | None = None
    search: SearchWeights = SearchWeights()
    layout: Layout | None = None
    dead_ends: frozenset[str] | None = None  # See `hopping`.

    def __post_init__(self) -> None:
        if (self.method == "latest") != (self.links is None):
            raise ValueError("every method but latest needs links, and that has none")

    def select(
        self,
        query: Query,
        *,
        as_if_long: bool = False,
        wanted: Callable[[Sentence, Story], Iterable[int]] | None = None,
    ) -> Excerpt:
        """`as_if_long` chooses even from a story that could be read whole.

        Of a long story, up to half the window goes to the sentences that are `wanted`.
        """
        if query.story.log.is_excerpt:
            return Excerpt(query, range(len(query.story)))
        query = self.in_order(query)
        story, (indices, is_complete) = query.story, self._choose(query, as_if_long)
        if wanted and len(story) > self.window:
            indices = self._with_wanted(indices, wanted(query.question, story), story)
        if self.pronouns and self.pronouns.openings:
            read = self.pronouns.resolve(story.log.sentences, indices)
        else:
            read = list(map(story.log.sentences.__getitem__, indices))
        if self.layout is None:
            return Excerpt(query, indices, not is_complete, resolved=read)
        entries = Entries.of(story)
        own = [entries.around(at, len(story)) for at in indices]
        is_first = [at == entry[0] for at, entry in zip(indices, own, strict=True)]
        cut = self._without_leads(read, is_first, entries.header, query.question)
        cut = self.layout.recutter.recut(cut, query.question, query.tokeniser)
        read = [
            old if isinstance(old, Resolved) else new for old, new in zip(read, cut, strict=True)
        ]
        if self.layout.has_roles:
            read = self._with_roles(read, own, query.question)
        return Excerpt(query, indices, not is_complete, resolved=read, entries=own)

    def in_order(self, query: Query) -> Query:
        story = self._in_order(query.story)
        return query if story is query.story else replace(query, story=story)

    def prepare(self, story: Story) -> None:
        if self.links and story:
            self.index(self._in_order(story))

    def index(self, story: Story) -> StoryIndex:
        """Return the story's index, having added any sentences that are new."""
        log, bodies = story.log, self._foreign_bodies(story)
        if (key := (self._identity, bodies)) not in log.indexes:
            notes = log.sentence_notes.setdefault(self._identity, Notes())
            parts = self.background, self.links, self.pronouns
            log.indexes[key] = Indexer(log.sentences, notes, parts, bodies)
        indexer: Indexer = log.indexes[key]
        return indexer.index(len(story))

    def can_find(self, words: Sequence[str], story: Story) -> bool:
        """Say whether a sentence that can be chosen has this run of words."""
        places = story.holding(words)
        if self.background is not None and len(story) > self.window:
            index = self.index(story)
            if index.indices and index.indices[0] < len(story):
                places = filter(index.has, places)
        return next(places, None) is not None

    def _in_order(self, story: Story) -> Story:
        if self.layout and self.layout.by_time:
            return oldest_first(story)
        return story

    def _foreign_bodies(self, story: Story) -> Entries | None:
        """Return its entries if they have later lines, such as traces, and training's had not."""
        if self.layout is None or self.layout.has_bodies or self.background is None:
            return None
        entries = Entries.of(story)
        return entries if entries.has_bodies(len(story)) else None

    def _choose(self, query: Query, as_if_long: bool) -> Found:
        story, length = query.story, len(query.story)
        is_short = length <= self.window and not as_if_long
        if self.links is None or (is_short and not self._foreign_bodies(story)):
            return Found(range(length)[-self.window :], is_complete=True)
        index, keys = self.index(story), self.links.keys(query.question)
        usual = max(self.links.usual_length, self.search.min_usual)
        rows = bisect_left(index.indices, length)
        around = partial(Entries.of(story).around, length=length) if self.layout else None
        if is_short or (rows <= min(usual, self.window) and not as_if_long):
            found = Found(index.indices[:rows].tolist(), is_complete=True)
        elif self.method == "rank" and around:
            wanted = partial(self._has_answer_shape, story)
            found = rank(index, keys, length, (usual, self.window), self.search, around, wanted)
        elif self.method == "hop":
            hopper = Hopper(
                index, rows, self.links, self.dead_ends or frozenset(), self.search, around
            )
            found = hopper.choose(keys, usual, self.window)
        else:
            found = index.search(
                keys, rows, (usual, self.window), self.search, self.links.weight, around
            )
        if not found.indices:
            most = min(self.links.usual_length, self.window)
            latest = index.indices[:rows][-most:].tolist() if self.method == "rank" else []
            return Found(latest or range(length)[-most:], is_complete=False)
        return (
            self._with_skipped(found, story, index, keys) if self._foreign_bodies(story) else found
        )

    def _with_wanted(
        self, found: Sequence[int], wanted: Iterable[int], story: Story
    ) -> Sequence[int]:
        """Each comes with its entry's first sentence, which says who is speaking."""
        entries = Entries.of(story)
        pairs = ((entries.around(at, len(story))[0], at) for at in wanted)
        if not (first := list(dict.fromkeys(chain(*islice(pairs, self.window // 4))))):
            return found
        return sorted(list(dict.fromkeys([*first, *reversed(found)]))[: self.window])

    def _with_skipped(self, found: Found, story: Story, index: StoryIndex, keys: Keys) -> Found:
        """A line that names the question's id is read, however unlike training's lines it is."""
        mentions = (story.holding([key]) for key in keys if is_id(key))
        skipped = sorted({at for at in chain(*mentions) if not index.has(at)}, reverse=True)
        room = self.window - len(found.indices)
        is_complete = found.is_complete and len(skipped) <= room
        return Found(sorted([*found.indices, *skipped[:room]]), is_complete)

    def _has_answer_shape(self, story: Story, at: int) -> bool:
        assert self.layout
        shapes, recutter = self.layout.answer_shapes, self.layout.recutter
        values = (word for word in story[at].words if shapes and not word.isalpha())
        return any(shape_of(word) in shapes or any(recutter.shaped_parts(word)) for word in values)

    def _without_leads(
        self, read: list[Sentence], is_first: list[bool], header: str | None, question: Sentence
    ) -> list[Sentence]:
        links, firsts = self.links, list(compress(read, is_first))
        assert links
        assert self.layout
        if header == LABEL and not self.layout.has_labels:
            firsts = list(map(without_label, firsts))
        elif header in (TIME, JSON):
            firsts = without_fields(firsts, lambda w: w not in question.words and links.is_new(w))
        changed = iter(firsts)
        return [next(changed) if first else one for one, first in zip(read, is_first, strict=True)]

    def _with_roles(
        self, read: list[Sentence], entries: list[range], question: Sentence
    ) -> list[Sentence]:
        links, pronouns = self.links, self.pronouns
        assert links
        refer_back = [bool(pronouns and pronouns.refers_back(one, links.stemmer)) for one in read]
        return with_roles(
            read, entries, links.keys(question), list(map(links.keys, read)), refer_back
        )

    @cached_property
    def _identity(self) -> bytes:
        """Selectors that differ only in how they search share their indexes."""
        links = self.links and (self.links.stemmer, self.links.weights)
        parts = msgspec.json.encode((self.background, links, self.pronouns), order="deterministic")
        return hashlib.sha256(parts).digest()

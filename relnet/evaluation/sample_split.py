"""How one story of a data set was split into entries, for a person to check."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from relnet.data.examples import Example
from relnet.text.entries import Entries

_STORIES, _ENTRIES = 100, 3


@dataclass(frozen=True, kw_only=True)
class SampleEntry:
    sentences: int
    first: str
    last: str


@dataclass(frozen=True, kw_only=True)
class SampleSplit:
    where: str
    sentences: int
    entries: int
    first_entries: list[SampleEntry]


def sample_split(examples: Sequence[Example]) -> SampleSplit:
    """Take a story of the usual length, from among the first."""
    ranked = sorted(examples[:_STORIES], key=lambda example: len(example.query.story))
    story = (example := ranked[len(ranked) // 2]).query.story
    spans = list(Entries.of(story).spans(len(story)))
    return SampleSplit(
        where=example.where,
        sentences=len(story),
        entries=len(spans),
        first_entries=[
            SampleEntry(sentences=len(span), first=story[span[0]].text, last=story[span[-1]].text)
            for span in islice(spans, _ENTRIES)
        ],
    )

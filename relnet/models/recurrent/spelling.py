"""From the symbols of an answer to its text, and to where in the story that stands."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from relnet.models.recurrent.selection.pronouns import Resolved
from relnet.models.recurrent.symbols import Symbols
from relnet.text.characters import as_seen
from relnet.text.excerpt import Excerpt
from relnet.text.names import edge_of_name
from relnet.text.story import Span
from relnet.text.tokeniser import single_spaced


class Item(NamedTuple):
    text: str
    span: Span | None = None


def spell(
    symbols: Symbols,
    excerpt: Excerpt,
    ids: Sequence[int],
    sources: Sequence[int],
    *,
    complete_names: bool,
) -> list[Item]:
    """A class is spelt as training spelt it, and a copied item as the story does.

    A model that only ever learnt to copy one token needs `complete_names` to give "New York".
    """
    items = []
    for run, item in zip(symbols.runs(ids), symbols.items(ids), strict=True):
        name = symbols.classes.get(item[0]) if len(item) == 1 else None
        if symbols.tokeniser.version == 1:
            copied = _by_search(symbols, excerpt, item)
        elif (last := sources[run[-1]]) >= 0:
            copied = _by_position(symbols, excerpt, last, len(run), complete_names)
        else:
            copied = Item("")
        items.append(copied if name in (None, copied.text) else Item(str(name)))
    return items


def _by_position(
    symbols: Symbols, excerpt: Excerpt, last: int, length: int, complete_names: bool
) -> Item:
    """`last` counts tokens as the network does: through the sentences read, newest first."""
    sentences, place = excerpt.sentences, -1
    while last >= len(sentences[place].words):
        last -= len(sentences[place].words)
        place -= 1
    index, read = excerpt.indices[place], sentences[place]
    if isinstance(read, Resolved):  # A borrowed name is copied from where it stands.
        back, last = read.origin(last)
        index -= back
    sentence, first = excerpt.query.story[index], max(0, last - length + 1)
    if complete_names:
        first, last = (edge_of_name(sentence, last, step, symbols.vocabulary) for step in (-1, 1))
    start, end = sentence.starts[first], sentence.ends[last]
    if end < len(sentence.text) and unicodedata.category(sentence.text[end]) == "Pe":
        kinds = list(map(unicodedata.category, sentence.text[start : end + 1]))
        end += kinds.count("Ps") == kinds.count("Pe")  # "Acme (UK)"
    return Item(as_seen(sentence.text[start:end]), excerpt.query.story.span(index, start, end))


def _by_search(symbols: Symbols, excerpt: Excerpt, item: Sequence[int]) -> Item:
    """Models of the first tokeniser give words without a place, so take their latest one."""
    folded = " ".join(map(symbols.word, item))
    words = symbols.tokeniser.tokenise(folded).words
    for index in reversed(excerpt.indices):
        if found := (sentence := excerpt.query.story[index]).find(words):
            text = single_spaced(sentence.text[slice(*found)])
            return Item(text, excerpt.query.story.span(index, *found))
    if len(item) == 1:
        return Item(folded)
    parts = (symbols.classes.get(one) or _by_search(symbols, excerpt, [one]).text for one in item)
    return Item(" ".join(parts))

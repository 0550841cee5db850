"""From the symbols of an answer to its text, and to where in the story that stands."""

import unicodedata
from collections.abc import Container, Sequence
from typing import NamedTuple

from relnet.networks.recurrent.selection.pronouns import Resolved
from relnet.networks.recurrent.spec import RecurrentSpec
from relnet.networks.recurrent.symbols import Symbols
from relnet.text.characters import as_seen
from relnet.text.excerpt import Excerpt
from relnet.text.names import edge_of_name
from relnet.text.story import Span
from relnet.text.tokeniser import Sentence


class Item(NamedTuple):
    text: str
    span: Span | None = None
    sentence: int | None = None  # Its place in the excerpt.


def spell(
    symbols: Symbols,
    excerpt: Excerpt,
    ids: Sequence[int],
    sources: Sequence[int],
    *,
    spec: RecurrentSpec,
) -> list[Item]:
    """A class is spelt as training spelt it, and a copied item as the story does.

    For a model that only ever learnt to copy one token, a name such as "New York" is completed.
    """
    items = []
    for run, item in zip(symbols.runs(ids), symbols.items(ids), strict=True):
        name = symbols.classes.get(item[0]) if len(item) == 1 else None
        if found := symbols.tokeniser.search(symbols, excerpt, item):
            own = Item(*found)
        elif (last := sources[run[-1]]) >= 0:
            own = _by_position(symbols, excerpt, last, len(run), spec)
        else:
            own = Item("")
        items.append(own if name in (None, own.text) else Item(str(name)))
    return items


def copied(
    excerpt: Excerpt, place: int, first: int, last: int, abbreviations: Container[str] = ()
) -> Item:
    """Return a run of tokens of one of the sentences read."""
    index, sentence, at = _origin(excerpt, place, last)
    start, end = sentence.starts[max(0, first + at - last)], sentence.ends[at]
    if end < len(sentence.text) and unicodedata.category(sentence.text[end]) == "Pe":
        kinds = list(map(unicodedata.category, sentence.text[start : end + 1]))
        end += kinds.count("Ps") == kinds.count("Pe")  # "Acme (UK)"
    end += sentence.words[at] in abbreviations and sentence.text.startswith(".", end)
    span = excerpt.query.story.span(index, start, end)
    return Item(as_seen(sentence.text[start:end]), span, place)


def _origin(excerpt: Excerpt, place: int, token: int) -> tuple[int, Sentence, int]:
    """Return where a token stands in the story. A pronoun's name is in an earlier sentence."""
    index, read = excerpt.indices[place], excerpt.sentences[place]
    if not isinstance(read, Resolved):
        return index, read, token
    back, at = read.origin(token)
    return index - back, excerpt.query.story[index - back], at


def _by_position(
    symbols: Symbols, excerpt: Excerpt, last: int, length: int, spec: RecurrentSpec
) -> Item:
    """`last` counts tokens as the network does: through the sentences read, newest first."""
    sentences = excerpt.sentences
    place = len(sentences) - 1
    while last >= len(sentences[place].words):
        last -= len(sentences[place].words)
        place -= 1
    first = last - length + 1
    for one in sentences[place].mentions if length == 1 else ():
        if one.first == first:
            return copied(excerpt, place, first, one.stop - 1)._replace(text=one.spelling)
    if spec.max_symbols == 1:
        first, last = (edge_of_name(sentences[place], last, s, symbols.vocabulary) for s in (-1, 1))
    return copied(excerpt, place, first, last, spec.abbreviations)

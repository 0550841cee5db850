"""Setting stories aside for validation, where the user has not."""

import functools
import hashlib
from collections.abc import Iterable

from relnet.errors import InputError
from relnet.examples import Example
from relnet.text import version1
from relnet.text.query import Query
from relnet.text.tokeniser import Tokeniser

_ONE_IN = 10


class TooFewStories(InputError):
    """One side of the split would be empty."""


def hold_out(
    stories: Iterable[list[Example]], source: str = "the data"
) -> tuple[list[Example], list[Example]]:
    """Split whole stories by a hash of their words, so that none changes side as data grows."""
    train: list[Example] = []
    valid: list[Example] = []
    tokenise = Tokeniser(version=1).tokenise
    words = functools.lru_cache(2**16)(lambda entry: " ".join(tokenise(entry).words))
    for story in stories:
        text = "\n".join(filter(None, map(words, _entries(story[-1].query))))
        digest = int.from_bytes(hashlib.sha256(text.encode()).digest())
        (valid if digest % _ONE_IN == 0 else train).extend(story)
    if not train or not valid:
        raise TooFewStories(
            f"{source} has too few different stories to set a tenth aside for validation; "
            "add stories, or a validation split"
        )
    return train, valid


def _entries(query: Query) -> Iterable[str]:
    """Always by the first tokeniser. Otherwise an upgrade would move stories that the current
    model was trained on into validation, and the gate would favour it."""
    if isinstance(context := query.context, str):
        return (context[start:end] for start, end in version1.sentence_spans(context))
    return context

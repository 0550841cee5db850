"""Setting stories aside for validation, where the user has not."""

import hashlib
from collections.abc import Iterable

from relnet.errors import InputError
from relnet.examples import Example
from relnet.text.version1 import fold

_ONE_IN = 10


class TooFewStories(InputError):
    """One side of the split would be empty."""


def hold_out(
    stories: Iterable[list[Example]], source: str = "the data"
) -> tuple[list[Example], list[Example]]:
    """Split whole stories by a hash of their words, so that none changes side as data grows."""
    train: list[Example] = []
    valid: list[Example] = []
    for story in stories:
        text = "\n".join(fold(" ".join(sentence.words)) for sentence in story[-1].query.story)
        digest = int.from_bytes(hashlib.sha256(text.encode()).digest())
        (valid if digest % _ONE_IN == 0 else train).extend(story)
    if not train or not valid:
        raise TooFewStories(
            f"{source} has too few different stories to set a tenth aside for validation; "
            "add stories, or a validation split"
        )
    return train, valid

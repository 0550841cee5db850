"""A label from the page takes the place of any other for the same story and question."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from relnet.data.examples import Example

PAGE_MARK = "labelled_in", "relnet ui"  # A field of each record that the page saves.


def corrected(splits: Mapping[str, Sequence[Example]]) -> dict[str, list[Example]]:
    """A correction moves to the split of what it corrects, so a test record is never trained on.

    One that is given as test data corrects only test data.
    """
    result = {name: list(examples) for name, examples in splits.items()}
    for name in result:
        _correct(result, name, [name] if name == "test" else list(result))
    return result


def _correct(splits: dict[str, list[Example]], source: str, targets: Sequence[str]) -> None:
    saved = [one for one in splits[source] if _is_from_page(one)]
    questions = {one.query.question.words for one in saved}
    text_key = functools.lru_cache(2**8)(lambda text: hash(tuple(text.split())))

    def key(example: Example) -> object:
        """The page may have saved a list of lines as one text."""
        return example.query.question.words, text_key(example.query.story.text)

    latest, used = {key(one): one for one in saved}, set[int]()
    for examples in (splits[name] for name in targets):
        for at, old in enumerate(examples):
            is_candidate = old.query.question.words in questions and not _is_from_page(old)
            if is_candidate and (new := latest.get(key(old))):
                examples[at] = replace(new, query=old.query, continues_story=old.continues_story)
                used.add(id(new))
    splits[source] = [one for one in splits[source] if id(one) not in used] or splits[source]


def _is_from_page(example: Example) -> bool:
    return PAGE_MARK in example.fields.items()

"""Labels that stories have only with an ending, as "kitchen" is in "kitchenissa".

A network cannot copy such a label, and learns little where it must guess among classes instead. So
each form is read as the label itself, with a mark for its ending.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence

from relnet.data.examples import Answer
from relnet.text.excerpt import Excerpt
from relnet.text.likeness import WordIndex
from relnet.text.names import NEARLY_ALWAYS
from relnet.text.tokeniser import Tokeniser

_MIN_CASES = 5


def learn_inflections(
    examples: Iterable[tuple[Excerpt, Answer]], classes: Sequence[str], tokeniser: Tokeniser
) -> dict[str, str]:
    """Return the label of each form, for those classes that nearly always have one to copy."""
    labels = {key: one for one in classes if " " not in (key := tokeniser.key(one))}
    stories = defaultdict[str, list[set[str]]](list)
    for excerpt, answer in examples:
        for key in labels.keys() & map(tokeniser.key, answer):
            stories[key].append({word for one in excerpt.sentences for word in one.words})
    near, inflections = WordIndex(labels).near, dict[str, str]()
    for key, own in sorted(stories.items()):
        likest = ((word, near(word)[:1]) for word in sorted(set().union(*own)))
        forms = [word for word, found in likest if found and found[0][1] == key]
        covered = sum(not words.isdisjoint(forms) for words in own)
        if covered >= max(_MIN_CASES, NEARLY_ALWAYS * len(own)) > sum(key in x for x in own):
            inflections |= {word: labels[key] for word in forms if word != key}
    return inflections


def ending(form: str, label: str) -> str:
    return form[len(os.path.commonprefix([form, label])) :]  # noqa: RUF071 (these are words)

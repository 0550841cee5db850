"""Labels that stories have only with an ending, as "kitchen" is in "kitchenissa".

A network cannot copy such a label, and learns little where it must guess among classes instead. So
each form is read as the label itself, with a mark for its ending.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence

from relnet.data.examples import Answer
from relnet.text.excerpt import Excerpt
from relnet.text.likeness import WordIndex
from relnet.text.names import NEARLY_ALWAYS
from relnet.text.tokeniser import Tokeniser

_MIN_CASES = 5
_MIN_SHARE = 0.2  # Of all labels. A few are learnt as well as classes.
_MAX_SPELT = 0.6  # The share of a label's stories that have it as it is. With more, it is copied.
_MIN_PRECISION = 0.5  # Of that of the label's most telling form.


def learn_inflections(
    examples: Sequence[tuple[Excerpt, Answer]], classes: Sequence[str], tokeniser: Tokeniser
) -> dict[str, str]:
    """Return the label of each form, for those classes that nearly always have one to copy."""
    labels = {key: one for one in classes if " " not in (key := tokeniser.key(one))}
    stories, holding = defaultdict[str, list[set[str]]](list), Counter[str]()
    for excerpt, answer in examples if labels else ():
        holding.update(words := {word for one in excerpt.sentences for word in one.words})
        for key in labels.keys() & map(tokeniser.key, answer):
            stories[key].append(words)
    near, inflections = WordIndex(labels).near, dict[str, str]()
    for key, own in sorted(stories.items()):
        counts = Counter(word for words in own for word in words)
        if counts[key] > _MAX_SPELT * len(own):
            continue
        alike = [word for word in sorted(counts) if key in [one for _, one in near(word)[:1]]]
        # A word that only looks like the label, as "modern" does "moderate", seldom comes with it.
        least = _MIN_PRECISION * max((counts[word] / holding[word] for word in alike), default=0)
        forms = [word for word in alike if counts[word] >= least * holding[word]]
        if sum(not one.isdisjoint(forms) for one in own) >= max(
            _MIN_CASES, NEARLY_ALWAYS * len(own)
        ):
            inflections |= {word: labels[key] for word in forms if word != key}
    helped = sum(len(stories[tokeniser.key(label)]) for label in set(inflections.values()))
    return inflections if helped >= _MIN_SHARE * len(examples) else {}


def ending(form: str, label: str) -> str:
    return form[len(os.path.commonprefix([form, label])) :]  # noqa: RUF071 (these are words)

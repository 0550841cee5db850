"""Stories of free text that are each asked the same few questions, as if to fill in a form.

Such a question names nothing in its story, so shared words do not show which sentence answers it.
And since its answers are of one sort, a few labelled stories can be made into many.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from relnet.data.examples import Example
from relnet.networks.recurrent.renaming import Name, Replacer
from relnet.text.names import Names
from relnet.text.prose import is_prose
from relnet.text.values import is_value

_MIN_LABELS = 5  # Of a question, on average.
_ENOUGH_EXAMPLES, _MAX_COPIES = 1_500, 5
_SWAPPED_SHARE = 0.7


def labels_per_field(examples: Sequence[Example], names: Names) -> float:
    """Return how many labels a question has on average, or 0 unless the questions are fields."""
    labels = len(examples) / len({example.query.question.words for example in examples})
    are_fields = labels >= _MIN_LABELS and not names.fill_most_questions
    return labels if are_fields and is_prose(one.query.story for one in examples) else 0


def swapped_copies(examples: Sequence[Example], seed: int) -> Iterator[Example]:
    """Copy the examples, with some of a field's values replaced by others of the same field.

    Otherwise a model of twenty chats learns that the one about Italian food is the cheap one.
    Bare numbers are left alone, since a label may depend on which is the largest.
    """
    tokeniser, chance = examples[0].query.tokeniser, random.Random(seed)
    values = defaultdict[Name, dict[Name, str]](dict)
    for example in examples:
        for item in example.answer:
            words = tokeniser.tokenise(item).words
            is_copied = any(sentence.find(words) for sentence in example.query.story)
            if is_copied and not all(map(is_value, words)):
                values[example.query.question.words][words] = item
    replacers = {field: Replacer(set(own), tokeniser) for field, own in values.items()}
    for example in [*examples] * min(_MAX_COPIES, _ENOUGH_EXAMPLES // len(examples)):
        if replacer := replacers.get(field := example.query.question.words):
            others = list(values[field].values())
            present = [one for one in replacer.pieces(example.query.story) if one in values[field]]
            swapped = (one for one in present if chance.random() < _SWAPPED_SHARE)
            example = replacer(example, {one: chance.choice(others) for one in swapped})
        yield example

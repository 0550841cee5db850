"""Setting a tenth of the data aside for validation, where the user has not.

A group of examples goes to one side by a hash of its words, so that it stays there as the data
grows. Otherwise the current model would have been trained on tonight's validation questions, and
the gate would favour it. For the same reason, words are always found by the first tokeniser.
"""

import functools
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, pairwise

from relnet.data.examples import Dataset, Example, Holdout
from relnet.data.fields import Fields
from relnet.errors import InputError
from relnet.legacy import version1
from relnet.text.story import Log, Story

_ONE_IN, _ONE_IN_PEOPLE = 10, 2
_MIN_GROUPS = 10  # With fewer, one group is too much to give up, and too little to judge by.
# An opening that more of the stories share than this, such as a greeting, does not tell them apart.
_MAX_SHARE, _MAX_COUNT = 0.03, 3
_MAX_EXTENDING_SHARE = 1 / 3  # The same, for an opening that is a whole story too.

TOO_FEW = (
    "has too few different stories or questions to set a tenth aside for validation; add some, or "
    "a validation split"
)
NOTES = {
    Holdout.PEOPLE: "a model made most of the labels, so half of the stories that people labelled "
    "are set aside for validation",
    Holdout.QUESTIONS: "there are few different stories, so validation is on held-out questions "
    "about the stories of training, and does not show how well the model reads a new one",
    Holdout.TEXTS: "stories that extend one another may be in both training and validation, which "
    "flatters the model; a validation file of other stories would not",
}

Sides = tuple[list[Example], list[Example]]  # Training, and validation.


class TooFewStories(InputError):
    """One side of the split would be empty."""

    dataset: Dataset  # With no validation.


def make_dataset(
    splits: Mapping[str, Sequence[Example]],
    source: str,
    unordered: bool,
    name: str = "the data",
    fields: Fields | None = None,
) -> Dataset:
    """Set validation aside, unless the splits have it. Errors call the data `name`."""
    train, test = splits["train"], splits.get("test", ())
    dataset = Dataset(source=source, train=train, valid=(), test=test, unordered_answers=unordered)
    dataset = replace(dataset, fields=fields or {})
    if "valid" in splits:
        return replace(dataset, valid=splits["valid"])
    ways = [Holdout.STORIES, Holdout.QUESTIONS, Holdout.TEXTS]
    if 2 * sum(one.is_model_labelled for one in train) > len(train):
        ways.insert(0, Holdout.PEOPLE)
    for holdout in ways:
        if all(sides := hold_out(train, holdout)):
            return replace(
                dataset, train=sides[0], valid=sides[1], holdouts={"": holdout}, unsplit=train
            )
    error = TooFewStories(f"{name} {TOO_FEW}")
    error.dataset = dataset
    raise error


def split_as(dataset: Dataset, holdouts: Mapping[str, str]) -> Dataset:
    """Return the data as it is split for a stored model, which records `holdouts`.

    Where that is how it is split already, return the very same object.
    """
    for task, own in dataset.holdouts.items():
        wanted = holdouts.get(task)
        if wanted == own or wanted not in list(Holdout):
            continue
        holdout = Holdout(wanted)
        train, valid = hold_out([one for one in dataset.unsplit if one.task == task], holdout)
        if train and valid:
            dataset = replace(
                dataset,
                train=[*(one for one in dataset.train if one.task != task), *train],
                valid=[*(one for one in dataset.valid if one.task != task), *valid],
                holdouts={**dataset.holdouts, task: holdout},
            )
    return dataset


def hold_out(examples: Sequence[Example], holdout: Holdout) -> Sides:
    """Validation is empty if the examples are too few to be split in this way."""
    keys = _whole_texts(examples) if holdout == Holdout.TEXTS else _openings(examples)
    if holdout == Holdout.QUESTIONS:
        keys = [
            f"{key}\n{_words(e.query.question.text)}" for key, e in zip(keys, examples, strict=True)
        ]
    one_in, eligible = _ONE_IN, set(keys)
    if holdout == Holdout.PEOPLE:
        by_people = (not example.is_model_labelled for example in examples)
        one_in, eligible = _ONE_IN_PEOPLE, set(compress(keys, by_people))
    digests = {key: int.from_bytes(hashlib.sha256(key.encode()).digest()) for key in eligible}
    chosen = {key for key, digest in digests.items() if digest % one_in == 0}
    if holdout != Holdout.TEXTS:
        ranked = sorted(digests, key=lambda key: (digests[key] % one_in, digests[key]))
        chosen = (chosen or {ranked[0]}) if len(digests) >= _MIN_GROUPS else set()
    sides: Sides = [], []
    for key, example in zip(keys, examples, strict=True):
        sides[key in chosen].append(example)
    # A model's labels would measure only agreement with it. They cannot be trained on either,
    # since their stories are validation's.
    own = [example for example in sides[True] if not example.is_model_labelled]
    is_enough = holdout == Holdout.PEOPLE or 2 * len(own) >= len(sides[True])
    return (sides[False], own) if is_enough else sides


@functools.lru_cache(2**16)
def _words(text: str) -> str:
    return " ".join(version1.fold(text[start:end]) for start, end in version1.word_spans(text))


def _sentences(text: str) -> Iterator[str]:
    return (_words(text[start:end]) for start, end in version1.find_sentences(text))


def _whole_texts(examples: Sequence[Example]) -> list[str]:
    """The questions of one story in bAbI's format go with the last of them."""

    @functools.cache
    def key(story: Story) -> str:
        context = story.context
        sentences = _sentences(context) if isinstance(context, str) else map(_words, context)
        return "\n".join(filter(None, sentences))

    keys: list[str] = []
    is_continued = False
    for example in reversed(examples):
        keys.append(keys[-1] if is_continued else key(example.query.story))
        is_continued = example.continues_story
    return keys[::-1]


def _openings(examples: Sequence[Example]) -> list[str]:
    """Name each story by its first sentence, which stays the same however the story grows.

    Where too many stories start alike, the next sentence is added, and so on.
    """
    texts: dict[Log, str] = {}
    for log in (example.query.story.log for example in examples):
        texts[log] = texts.get(log) or "\n".join(log.parts)
    in_order = sorted(set(texts.values()))
    # The states of one growing story count once: a text is followed by any that extend it.
    longest = {text for text, later in pairwise([*in_order, ""]) if not later.startswith(text)}

    def is_crowded(group: Iterable[str], share: float) -> bool:
        return sum(text in longest for text in group) > max(_MAX_COUNT, share * len(longest))

    unread = {text: _sentences(text) for text in in_order}
    openings: dict[str, str] = {}
    waiting = [("", in_order)]
    while waiting:
        opening, group = waiting.pop()
        by_next: dict[str | None, list[str]] = defaultdict(list)
        if not opening or is_crowded(group, _MAX_SHARE):
            for text in group:
                by_next[next(unread[text], None)].append(text)
        if opening and None in by_next and not is_crowded(group, _MAX_EXTENDING_SHARE):
            by_next.clear()
        openings |= dict.fromkeys(by_next.pop(None, ()) if by_next else group, opening)
        waiting += ((_longer(opening, sentence), own) for sentence, own in by_next.items())
    return [openings[texts[example.query.story.log]] for example in examples]


def _longer(opening: str, sentence: str | None) -> str:
    """As a digest, so that the name stays short where long logs differ only at their ends."""
    return hashlib.sha256(f"{opening}\n{sentence}".encode()).hexdigest()

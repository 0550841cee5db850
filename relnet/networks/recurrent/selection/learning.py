"""Learning how to choose sentences, by counting in the training data."""

import random
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

from msgspec.structs import replace

from relnet.networks.recurrent.selection.background import Background
from relnet.networks.recurrent.selection.hopping import learn_dead_ends
from relnet.networks.recurrent.selection.links import Links
from relnet.networks.recurrent.selection.pronouns import Pronouns
from relnet.networks.recurrent.selection.recutting import Recutter
from relnet.networks.recurrent.selection.selector import Layout, Selector
from relnet.text.cases import Case
from relnet.text.entries import Entries
from relnet.text.lines import LABEL
from relnet.text.names import Names
from relnet.text.order import time_steps
from relnet.text.parts import shape_of
from relnet.text.query import Query
from relnet.text.tokeniser import Sentence
from relnet.text.values import shapes

# These bound the time of learning. Recurring forms show in fewer examples than names do.
_MAX_EXAMPLES, _MAX_FORM_EXAMPLES, _MAX_TRIALS, _MAX_SENTENCES = 20_000, 2_000, 400, 400_000
_PASSAGE = 400  # The most sentences of one story that an example is learnt from.
_MIN_SHARE = 0.1  # Of the stories, for something to be usual in them.
_MAX_SHAPES, _MIN_SHAPE_ANSWERS = 15, 5
_USUAL_LENGTHS = (3, 6, 12, 24)  # Tried in turn, where training's stories are too long to go by.
_MIN_COPIED = 0.3  # The share of answers that must be in their stories, to judge a method by them.
# The share of those answers that a simpler method may miss. A long story holds some by chance.
_LOSS_IF_SHORT, _LOSS_IF_LONG = 0.01, 0.05

Labelled = tuple[Query, Sequence[str]]  # With the items of its answer.


def learn_selector(examples: Sequence[Labelled], window: int) -> tuple[Selector, Names]:
    """The names that this finds are of use to the rest of the model too."""
    sample = _sample(examples, _MAX_FORM_EXAMPLES, lambda query: len(query.story))
    layout = _layout(examples) if examples[0][0].tokeniser.reads_structure else None
    background = None
    if not (layout and layout.has_bodies):  # A body is free text, and still part of the task.
        background = Background.learn([query for query, _ in sample], window)
    plain = Selector(window=window, background=background, layout=layout)
    sample = _sample(examples, _MAX_EXAMPLES, lambda query: min(len(query.story), _PASSAGE))
    cases = [Case.of(_passage(plain, plain.in_order(q)), q, items) for q, items in sample]
    names = Names(cases)
    links, pronouns = Links.learn(names), Pronouns.learn(cases, names)
    selector = replace(plain, method="search", links=links, pronouns=pronouns)
    if layout is None:
        return selector, names
    some = cases[:_MAX_FORM_EXAMPLES]
    layout = replace(layout, recutter=Recutter.learn(some), answer_shapes=_answer_shapes(some))
    selector = replace(selector, layout=layout, dead_ends=learn_dead_ends(some, links))
    return _simplest(selector, sample[:_MAX_TRIALS]), names


def _layout(examples: Sequence[Labelled]) -> Layout:
    stories = [query.story for query, _ in _sample(examples, _MAX_TRIALS, lambda query: 1)]
    steps = [one for story in stories if any(one := time_steps(story))]
    entries = [(Entries.of(story), len(story)) for story in stories]
    has_bodies = fmean(own.has_bodies(length) for own, length in entries) >= _MIN_SHARE
    return Layout(
        by_time=sum(3 * min(one) > max(one) for one in steps) <= _MIN_SHARE * len(steps),
        has_bodies=has_bodies,
        has_labels=any(own.header == LABEL for own, _ in entries),
        has_roles=has_bodies,
    )


def _answer_shapes(cases: Sequence[Case]) -> tuple[str, ...]:
    """Return the shapes, such as `cve-0-0`, that many different answers have."""
    answers = defaultdict(set)
    for word in (word for case in cases for word in case.answer_words):
        if (shape := shape_of(word)) and shape[0].isalpha():
            answers[shape].add(word)
    counts = Counter({shape: len(answers[shape]) for shape in sorted(answers)})
    return tuple(s for s, count in counts.most_common(_MAX_SHAPES) if count >= _MIN_SHAPE_ANSWERS)


def _simplest(searching: Selector, examples: Sequence[Labelled]) -> Selector:
    """Rank or hop in place of searching, and read fewer sentences, if that finds the answers.

    Whatever else is read can only mislead: another ticket's owner is taken for this one's.
    """
    assert searching.links
    assert searching.layout
    labelled = [
        (query, tuple(query.tokeniser.tokenise(item).words for item in items))
        for query, items in examples
        if items
    ]
    # An answer that some stories lack is a class, and any other story has it only by chance.
    classes = {answer for query, answer in labelled if not _is_in(searching, query, answer)}
    wanted = [(query, answer) for query, answer in labelled if answer not in classes]

    def found(selector: Selector, as_if_long: bool = True) -> int:
        read = (selector.select(query, as_if_long=as_if_long).sentences for query, _ in wanted)
        return sum(
            all(any(one.find(words) for one in sentences) for words in answer)
            for sentences, (_, answer) in zip(read, wanted, strict=True)
        )

    stem = searching.links.stemmer.stem
    asked = {stem(shape) for query, _ in examples for shape in shapes(query.question)}
    is_long = fmean(len(query.story) > searching.window for query, _ in examples) > 0.5
    links = searching.links.with_all_of(asked) if is_long else searching.links
    ranking = replace(searching, method="rank", links=links)
    searched, ranked = found(searching, as_if_long=False), found(ranking)
    enough = (1 - (_LOSS_IF_LONG if is_long else _LOSS_IF_SHORT)) * max(searched, ranked)
    if ranked < max(enough, _MIN_COPIED * len(examples)):
        if searching.dead_ends is None:
            return searching
        # Where all stories are short, the trained network will show whether two hops are enough.
        hopping = replace(searching, method="hop")
        if all(len(query.story) <= searching.window for query, _ in examples):
            return hopping
        return hopping if (1 - _LOSS_IF_LONG) * found(hopping, False) > searched else searching
    ranking = replace(ranking, layout=replace(searching.layout, has_roles=True))
    if not is_long:
        return ranking
    for usual in _USUAL_LENGTHS:
        search = replace(ranking.search, min_usual=0)
        fewer = replace(ranking, links=replace(links, usual_length=usual), search=search)
        if found(fewer) >= enough:
            return fewer
    return ranking


def _is_in(selector: Selector, query: Query, answer: Sequence[Sequence[str]]) -> bool:
    if all(any(True for _ in query.story.holding(words)) for words in answer):
        return True
    read = selector.select(query).sentences  # Which have the parts of tokens too.
    return all(any(one.find(words) for one in read) for words in answer)


def _passage(selector: Selector, query: Query) -> Sequence[Sentence]:
    """Return the sentences that can be chosen, or if they are many, those around the latest
    mention of the question's rarest value or word."""
    story = query.story
    places: Sequence[int] = range(len(story))
    if selector.background is not None and len(story) > selector.window:
        indices = selector.index(story).indices
        places = indices[: bisect_left(indices, len(story))] or places
    if len(places) > _PASSAGE:
        mentions = {
            word: found for word in query.question.words if (found := story.mentions([word]))
        }
        rarest = min(mentions, key=lambda word: (word.isalpha(), len(mentions[word])), default="")
        middle = bisect_left(places, mentions.get(rarest, places)[-1])
        places = places[: max(_PASSAGE, middle + _PASSAGE // 2)][-_PASSAGE:]
    return list(map(story.log.sentences.__getitem__, places))


def _sample(
    examples: Sequence[Labelled], most: int, size: Callable[[Query], int]
) -> list[Labelled]:
    sentences = sum(size(query) for query, _ in examples)
    count = min(len(examples), most, len(examples) * _MAX_SENTENCES // sentences + 1)
    return random.Random(0).sample(examples, count)

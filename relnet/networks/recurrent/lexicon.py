"""What the model learns about words by counting, from the training text alone."""

import math
import random
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from relnet.data.examples import Answer
from relnet.networks.recurrent.features import TOKEN_FEATURES, FeatureSpec
from relnet.networks.recurrent.routes import Routes
from relnet.networks.recurrent.selection.selector import Selector
from relnet.text.excerpt import Excerpt
from relnet.text.quantities import Magnitude, learn_decimal_mark
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Tokeniser
from relnet.text.values import Kind, dates_are_day_first, is_value, kind_of
from relnet.text.vocabulary import UNKNOWN, Vocabulary

# An item that can nearly always be copied gets no class. With one, the model learns to guess
# among the classes and not to look, and stays at chance on bAbI's task 16.
_MIN_COPY_RATE = 0.99
# A word in more of the sentences than this is not matched: it says nothing, at great cost.
_MAX_DOCUMENT_FREQUENCY = 0.9
# A word needs this many stories for a vector of its own, or fewer in small data. With a vector, a
# rare name or id lets the model memorise its stories, and looks unlike the new ones met later.
_MIN_STORIES = 15
_MIN_PASSAGES = 2  # Each part that is read of a long story counts as a story.
_MIN_VALUE_SHARE = 0.05  # Of the stories. Times and dates recur by chance, and mean nothing by it.
# A kind with no more distinct values is a set of codes, like priorities, and counts as words.
_MAX_CODES = 20
_ORDERED = (Kind.NUMBER, Kind.DATE, Kind.TIME, Kind.VERSION)
_MIN_COMPARED_SHARE = 0.02  # Of the examples, that must have two values of a kind.
_MIN_ROUTE_SHARE = 0.1  # That must have a route of several sentences.
_SAMPLE = 1_000  # Examples in which those two are counted.
_MAX_ABBREVIATION = 4  # In characters.


def choose_words(
    excerpts: Sequence[Excerpt], choices: Iterable[str] = ()
) -> tuple[list[str], list[str]]:
    """Return the words that get a vector, and the other words, but not the other values.

    A choice gets none, so that what is learnt of one holds for those that no label had.
    """
    passages: dict[tuple[int, object], set[str]] = defaultdict(set)
    for excerpt in excerpts:
        key = hash(excerpt.query.story), excerpt.is_truncated and tuple(excerpt.indices)
        passages[key].update(*(text.words for text in excerpt.texts))
    counts = Counter(word for words in passages.values() for word in words)
    stories = len({story for story, _ in passages})
    least = min(_MIN_STORIES, math.sqrt(stories) / 2.5)
    if len(passages) > stories:  # Or each word of one log would have a vector.
        least = max(least, _MIN_PASSAGES)
    least_value = max(least, _MIN_VALUE_SHARE * len(passages))
    distinct = Counter(map(kind_of, filter(is_value, counts)))
    open_ended = {kind for kind, count in distinct.items() if count > _MAX_CODES}
    needed = dict.fromkeys(open_ended, least_value)
    kept = {word for word, count in counts.items() if count >= needed.get(kind_of(word), least)}
    kept.difference_update(choices)
    return sorted(kept), sorted(word for word in counts.keys() - kept if not is_value(word))


def choose_features(
    excerpts: Sequence[Excerpt],
    wording: Iterable[str] = (),
    shapes: Sequence[str] = (),
    *,
    has_mentions: bool = False,
) -> FeatureSpec:
    """`wording` holds the frequent words that no route may pass through."""
    examples = [{word for text in excerpt.texts for word in text.words} for excerpt in excerpts]
    values = set(filter(is_value, set().union(*examples)))
    stemmer = Stemmer.learn(examples)
    routes = _useful_routes(excerpts, wording, stemmer)
    is_useful = {
        "suffix": bool(stemmer.suffixes),
        "route": bool(routes),
        "role": any(excerpt.sentences[0].role for excerpt in excerpts),
        "shape": bool(shapes),
        "mention": has_mentions,
    }
    spec = FeatureSpec(
        names=[name for name in TOKEN_FEATURES if is_useful.get(name, True)],
        stemmer=stemmer,
        compared=list(_ORDERED),
        day_first=dates_are_day_first(values),
        unmatched=_shared_kinds(excerpts, values),
        routes=routes,
        shapes=list(shapes),
        decimal_mark=learn_decimal_mark(values)
        if excerpts[0].query.tokeniser.reads_structure
        else None,
    )
    sample = random.Random(0).sample(excerpts, min(len(excerpts), _SAMPLE)) if values else []
    twice = Counter(kind for one in sample for kind in _worth_comparing(one, spec))
    spec.compared = [kind for kind in _ORDERED if twice[kind] > _MIN_COMPARED_SHARE * len(sample)]
    return spec


def find_abbreviations(items: Iterable[str], tokeniser: Tokeniser) -> list[str]:
    """Return the words that end answers only with a stop."""
    lasts = [(tokeniser.key(item).rpartition(" ")[2], item.endswith(".")) for item in items]
    stopped = {word for word, has_stop in lasts if has_stop and len(word) <= _MAX_ABBREVIATION}
    return sorted(stopped - {word for word, has_stop in lasts if not has_stop})


def _useful_routes(
    excerpts: Sequence[Excerpt], wording: Iterable[str], stemmer: Stemmer
) -> Routes | None:
    """The search takes time in every answer, so data that has few routes does without it."""
    routes = Routes(frozenset(map(stemmer.stem, wording)))
    sample = random.Random(0).sample(excerpts, min(len(excerpts), _SAMPLE))
    chains = sum(len(routes.find(excerpt.texts, stemmer)) > 1 for excerpt in sample)
    return routes if chains >= _MIN_ROUTE_SHARE * len(sample) else None


def _worth_comparing(excerpt: Excerpt, spec: FeatureSpec) -> Iterator[Kind]:
    """Yield the kinds of which an example has two values, unless they only rise line by line.

    A log's times say no more than its order does. A model that leant on them would fail on a log
    that runs past midnight.
    """
    sizes: dict[Kind, list[Magnitude]] = defaultdict(list)
    for text in excerpt.texts:
        for _, (kind, size, _) in sorted(spec.quantities(text).items()):
            sizes[kind].append(size)
    asked = {one.kind for one in spec.quantities(excerpt.query.question).values()}
    for kind, seen in sizes.items():
        if len(set(seen)) > 1 and (kind in asked or seen != sorted(seen)):
            yield kind


def _shared_kinds(excerpts: Sequence[Excerpt], values: set[str]) -> list[Kind]:
    """Find the kinds of value that are like the date on each line of a log, and never asked for."""
    shares: dict[Kind, list[float]] = defaultdict(list)
    asked: set[Kind] = set()
    for excerpt in excerpts:
        asked.update(map(kind_of, values.intersection(excerpt.query.question.words)))
        if len(sentences := excerpt.sentences) > 2:
            counts = Counter(word for one in sentences for word in values.intersection(one.words))
            for word, count in counts.items():
                shares[kind_of(word)] += [count / len(sentences)] * count
    shared = (k for k, seen in shares.items() if statistics.fmean(seen) > _MAX_DOCUMENT_FREQUENCY)
    return sorted(set(shared) - asked)


def count_words(excerpts: Iterable[Excerpt]) -> tuple[Counter[str], int]:
    """Return how many sentences and questions hold each word, and how many there are."""
    texts = Counter(text.words for excerpt in excerpts for text in excerpt.texts)
    holding: Counter[str] = Counter()
    for words, times in texts.items():
        holding.update(dict.fromkeys(words, times))
    return holding, texts.total()


def match_weights(vocabulary: Vocabulary, holding: Counter[str], texts: int) -> list[float]:
    """Return each id's inverse document frequency over the mean. Unknown words get the median."""
    shares = [holding[word] / texts for word in vocabulary.words]
    idfs = [-math.log(share) if share <= _MAX_DOCUMENT_FREQUENCY else 0.0 for share in shares]
    mean = statistics.fmean(idfs or [0]) or 1.0
    weights = [idf / mean for idf in idfs]
    return [statistics.median(weights or [0]) or 1.0] * (UNKNOWN + 1) + weights


def find_classes(
    examples: Iterable[tuple[Excerpt, Answer]], tokeniser: Tokeniser, selector: Selector
) -> list[str]:
    """Return the answers' items that cannot be left to copying, as training first spelt them."""
    spellings: dict[str, str] = {}
    cases: Counter[str] = Counter()
    copies: Counter[str] = Counter()
    for excerpt, answer in examples:
        for item in answer:
            key = tokeniser.key(item)
            spellings.setdefault(key, item)
            cases[key] += 1
            # Past the window too: a class would not find what the model cannot read, and would
            # stop it copying what it can.
            words = tokeniser.tokenise(item).words
            is_read = any(one.find(words) or key in one.words for one in excerpt.sentences)
            copies[key] += is_read or selector.can_find(words, excerpt.query.story)
    return [spellings[key] for key in sorted(cases) if copies[key] < _MIN_COPY_RATE * cases[key]]

"""The answer to a question that has choices, from the tracker and the recurrent network."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from relnet.answerer import Candidates
from relnet.data.examples import Answer
from relnet.networks.recurrent.mentions.tracker import Source, Tracked
from relnet.networks.recurrent.spelling import copied
from relnet.text.choices import Choices
from relnet.text.excerpt import Excerpt
from relnet.text.story import Span

_FLOOR = 1e-3  # Neither of the two can rule an answer out alone.
_LEAST = 1e-30

Chances = dict[Answer, float]


def network_chances(given: Candidates, choices: Choices, listed: str) -> Chances:
    """Return the probability of each of its answers that the list allows, as that spells it."""
    chances = defaultdict[Answer, float](float)
    for answer, logit in zip(given.answers, given.logits, strict=False):
        if (spelt := choices.spell(listed, answer)) is not None:
            chances[tuple(dict.fromkeys(spelt))] += math.exp(logit)
    return chances or {(): 0}


def tracker_chances(tracked: Tracked, spellings: Mapping[str, str]) -> Chances:
    return {(spellings[key],) if key else (): one for key, one in tracked.chances.items()}


def weighed(tracker: Chances, network: Chances, share: float) -> Chances:
    """Return their weighted geometric mean. The tracker has `share` of the weight."""
    means = {
        one: (tracker.get(one, 0) + _FLOOR) ** share * (network.get(one, 0) + _FLOOR) ** (1 - share)
        for one in {**tracker, **network}
    }
    total = sum(means.values()) + _FLOOR  # The rest of the list has that.
    return {one: mean / total for one, mean in means.items()}


def choose(
    linked: Excerpt,
    given: Candidates,
    tracked: Tracked | None,
    choices: Choices,
    listed: str,
    share: float,
) -> Candidates:
    """`given` holds the network's whole beam. Without the tracker, it is only filtered."""
    chances = network_chances(given, choices, listed)
    if tracked:
        chances = weighed(tracker_chances(tracked, choices.spellings[listed]), chances, share)
    ranked = sorted(chances, key=lambda one: -chances[one])[: len(given.logits) - 1]
    own = [*map(chances.__getitem__, ranked)]
    logits = [math.log(max(one, _LEAST)) for one in (*own, 1 - sum(own))]
    logits += [-math.inf] * (len(given.logits) - len(logits))
    spans = given.spans if ranked[0] == choices.spell(listed, given.answers[0]) else []
    evidence = given.evidence
    if tracked:
        spellings = choices.spellings[listed]
        sources = [(n, one) for n, one in tracked.sources if (spellings[one.key],) == ranked[0]]
        if sources:
            spans = _spans(linked, max(sources, key=lambda pair: pair[0])[1])
        if evidence is not None:
            evidence = _with_sources(linked, evidence, sources, share)
    return Candidates(ranked, logits, spans, evidence)


def _places(linked: Excerpt, source: Source) -> list[tuple[int, int, int]]:
    """Return the sentence of its mention, with the first and the last token, if it has one."""
    start, sentences = 0, linked.sentences
    mention = source.mention or next((x for x in source.turn.mentions if x.key == source.key), None)
    for at in source.turn.places:
        if mention and mention.first < start + len(sentences[at].words):
            return [(at, mention.first - start, mention.stop - 1 - start)]
        start += len(sentences[at].words)
    return []


def _spans(linked: Excerpt, source: Source) -> list[Span]:
    return [span for one in _places(linked, source) if (span := copied(linked, *one).span)]


def _with_sources(
    linked: Excerpt,
    newest_first: Sequence[float],
    sources: Sequence[tuple[float, Source]],
    share: float,
) -> list[float]:
    weights = [(1 - share) * one for one in newest_first] if sources else list(newest_first)
    for chance, one in sources:
        places = [at for at, *_ in _places(linked, one)] or one.turn.places
        for at in places:
            weights[-1 - at] += 2 * share * chance / len(places)  # The network's add up to 2.
    return weights

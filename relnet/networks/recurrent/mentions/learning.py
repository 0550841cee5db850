"""Making a model's `Linker` from the training split, and weighing its tracker by validation."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from relnet.data.examples import Answer
from relnet.networks.encoder.pretrained import Encoder
from relnet.networks.recurrent.mentions.choosing import Chances, weighed
from relnet.networks.recurrent.mentions.finding import Usage
from relnet.networks.recurrent.mentions.inflections import ending, learn_inflections
from relnet.networks.recurrent.mentions.linking import Linker, LinkerSpec
from relnet.networks.recurrent.mentions.meanings import Meanings
from relnet.networks.recurrent.mentions.tracker import Tracker, Turn
from relnet.networks.recurrent.mentions.tracker_fitting import (
    fit_weights,
    learn_cues,
    learn_speakers,
)
from relnet.networks.recurrent.mentions.usage import Labelled, changes_of, learn_usage
from relnet.text.choices import Choices
from relnet.text.excerpt import Excerpt
from relnet.text.tokeniser import Sentence

_MAX_TRACKED = 10_000  # Examples, from which the tracker is fitted.
_MAX_LISTS = 0.1  # The share of a question's labels that may be lists. It gives none itself.
_FEW_LABELS = 3_000  # Up to this many, the tracker alone is expected to do best.
_SHARE_DEVIATION, _SHARE_STEPS = 0.05, 20
# In nats: what any other share costs at most. The tracker suits only tasks where the latest mention
# counts, and a few labels can show that a task is not one.
_MAX_SURPRISE = 8
_WRONG_LABEL = 0.05  # The likelihood that any label has, so that no single one decides.


def learn_linker(
    labelled: Sequence[tuple[Excerpt, Answer]],
    choices: Choices,
    classes: Sequence[str],
    encoder: Encoder | None,
    parent: LinkerSpec | None = None,
) -> Linker:
    """`classes` are the answers' items that cannot be copied as the stories spell them.

    What a parent knew is kept, unless these labels say otherwise.
    """
    tokeniser, chosen, others = labelled[0][0].query.tokeniser, list[Labelled](), []
    for excerpt, answer in labelled:
        if listed := choices.find(excerpt.query.question):
            chosen.append(Labelled(excerpt, listed, frozenset(map(tokeniser.key, answer))))
        else:
            others.append((excerpt, answer))
    parent = parent or LinkerSpec()
    inflections = parent.inflections | learn_inflections(others, classes, tokeniser)
    endings = sorted({ending(form, tokeniser.key(label)) for form, label in inflections.items()})
    spec = LinkerSpec(inflections=inflections, endings=[*dict.fromkeys(parent.endings + endings)])
    if not choices:
        return Linker(tokeniser, choices, spec)
    texts = (text for excerpt, _ in labelled for text in excerpt.sentences)
    meanings = Meanings.learn(choices, encoder, tokeniser, texts) if encoder else None

    @functools.lru_cache(256)
    def cosines(text: Sentence) -> np.ndarray:
        assert meanings
        assert encoder
        return meanings.cosines(encoder.vectors([text])[0])

    meant = (cosines, meanings.keys) if meanings else None
    usage, implied = learn_usage(changes_of(chosen), choices.keys, meant)
    spec.usage = Usage(parent.usage.aliases | usage.aliases, parent.usage.guesses | usage.guesses)
    linker = Linker(tokeniser, choices, spec, meanings)
    own, old = _fit_tracker(linker, chosen[-_MAX_TRACKED:], implied, encoder), parent.tracker
    asked = {one.listed for one in chosen}
    cues = {x: one for x, one in old.cues.items() if x in choices.lists and x not in asked}
    spec.tracker = replace(
        own if own.cues else old, cues=cues | own.cues, weights=old.weights | own.weights
    )
    return linker


def _fit_tracker(
    linker: Linker, chosen: Sequence[Labelled], implied: Sequence[str], encoder: Encoder | None
) -> Tracker:
    labels = Counter(one.listed for one in chosen)
    several = Counter(one.listed for one in chosen if len(one.keys) > 1)
    single = [
        x for x in chosen if len(x.keys) < 2 and several[x.listed] <= _MAX_LISTS * labels[x.listed]
    ]
    if not single:
        return Tracker()
    excerpts, by_question = [one.excerpt for one in single], defaultdict[str, list[Turn]](list)
    linked = linker.link(excerpts, encoder)
    turns = [linker.turns(*pair, encoder) for pair in zip(excerpts, linked, strict=True)]
    for one, own in zip(single, turns, strict=True):
        by_question[one.listed] += own
    cues = learn_cues(linker.choices, by_question, implied)
    examples = [
        (linker.candidates(one.excerpt, cues[one.listed], own), "".join(one.keys))
        for one, own in zip(single, turns, strict=True)
    ]
    return Tracker(
        cues=cues,
        weights=fit_weights(examples),
        speakers=learn_speakers(one for own in turns for one in own),
        share=min(1, _FEW_LABELS / len(single)),
    )


def likeliest_share(prior: float, answered: Sequence[tuple[Chances, Chances, Answer]]) -> float:
    """Return the likeliest share, given the tracker's and the network's chances for each label."""

    def log_posterior(share: float) -> float:
        chances = (weighed(a, b, share).get(label, 0) for a, b, label in answered)
        likelihood = sum(math.log(one + _WRONG_LABEL) for one in chances)
        return likelihood - min(((share - prior) / _SHARE_DEVIATION) ** 2 / 2, _MAX_SURPRISE)

    return max((step / _SHARE_STEPS for step in range(_SHARE_STEPS + 1)), key=log_posterior)

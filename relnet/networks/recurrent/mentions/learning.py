"""Making a model's `Linker` from the training split, and weighing its tracker by validation."""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from relnet.data.examples import Answer
from relnet.networks.encoder.pretrained import Encoder
from relnet.networks.recurrent.mentions.choosing import Chances, weighed
from relnet.networks.recurrent.mentions.inflections import learn_inflections
from relnet.networks.recurrent.mentions.linking import Linker, LinkerSpec
from relnet.networks.recurrent.mentions.meanings import Meanings
from relnet.networks.recurrent.mentions.tracker import Tracker, Turn
from relnet.networks.recurrent.mentions.tracker_fitting import fit_weights, learn_cues
from relnet.networks.recurrent.mentions.usage import Labelled, changes_of, learn_usage
from relnet.text.choices import Choices
from relnet.text.excerpt import Excerpt
from relnet.text.tokeniser import Sentence

_MAX_TRACKED = 10_000  # Examples, from which the tracker is fitted.
_FEW_LABELS = 3_000  # Up to this many, the tracker alone is expected to do best.
_SHARE_DEVIATION, _SHARE_STEPS = 0.05, 20
# In nats: what any other share costs at most. The tracker suits only tasks where the latest mention
# counts, and a few labels can show that a task is not one.
_MAX_SURPRISE = 5


def learn_linker(
    labelled: Sequence[tuple[Excerpt, Answer]],
    choices: Choices,
    classes: Sequence[str],
    encoder: Encoder | None,
) -> Linker:
    """`classes` are the answers' items that cannot be copied as the stories spell them."""
    tokeniser, listed, others = labelled[0][0].query.tokeniser, list[Labelled](), []
    for excerpt, answer in labelled:
        if question := choices.find(excerpt.query.question):
            listed.append(Labelled(excerpt, question, frozenset(map(tokeniser.key, answer))))
        else:
            others.append((excerpt, answer))
    spec = LinkerSpec(inflections=learn_inflections(others, classes, tokeniser))
    if not listed:
        return Linker(tokeniser, choices, spec)
    texts = (text for one in listed for text in one.excerpt.sentences)
    meanings = Meanings.learn(choices, encoder, tokeniser, texts) if encoder else None

    @functools.lru_cache(256)
    def cosines(text: Sentence) -> np.ndarray:
        assert meanings
        assert encoder
        return meanings.cosines(encoder.vectors([text])[0])

    meant = (cosines, meanings.keys) if meanings else None
    usage, implied = learn_usage(changes_of(listed), choices.keys, meant)
    linker = Linker(tokeniser, choices, replace(spec, usage=usage), meanings)
    _fit_tracker(linker, listed[-_MAX_TRACKED:], implied, encoder)
    return linker


def _fit_tracker(
    linker: Linker, listed: Sequence[Labelled], implied: Sequence[str], encoder: Encoder | None
) -> None:
    several = {one.listed for one in listed if len(one.keys) > 1}
    if not (single := [one for one in listed if one.listed not in several]):
        return
    excerpts, by_question = [one.excerpt for one in single], defaultdict[str, list[Turn]](list)
    linked = linker.link(excerpts, encoder)
    turns = [linker.turns(*pair, encoder) for pair in zip(excerpts, linked, strict=True)]
    for one, own in zip(single, turns, strict=True):
        by_question[one.listed] += own
    tracker = Tracker(cues=learn_cues(linker.choices, by_question, implied))
    linker.spec.tracker = tracker
    examples = [
        (linker.candidates(one.excerpt, own), "".join(one.keys))
        for one, own in zip(single, turns, strict=True)
    ]
    share = min(1, _FEW_LABELS / len(single))
    linker.spec.tracker = replace(tracker, weights=fit_weights(examples), share=share)


def weigh_tracker(prior: float, answered: Sequence[tuple[Chances, Chances, Answer]]) -> float:
    """Return the likeliest share, given the tracker's and the network's chances for each label."""

    def log_posterior(share: float) -> float:
        chances = (weighed(a, b, share).get(label, 0) for a, b, label in answered)
        likelihood = sum(math.log(one + 1e-3) for one in chances)
        return likelihood - min(((share - prior) / _SHARE_DEVIATION) ** 2 / 2, _MAX_SURPRISE)

    return max((step / _SHARE_STEPS for step in range(_SHARE_STEPS + 1)), key=log_posterior)

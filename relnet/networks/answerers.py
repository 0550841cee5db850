"""What the two networks share as answerers: a vocabulary, a file of weights, and their cost."""

from collections.abc import Mapping
from itertools import chain
from typing import TYPE_CHECKING

from relnet.answerer import Candidates, Words
from relnet.text.excerpt import Excerpt
from relnet.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from torch import device, nn

WEIGHTS = "weights.safetensors"

# The recurrent network's times on one core, in seconds.
_QUESTION, _PAIR, _WORD = 1e-4, 5e-7, 3e-6
_MATCH = 5e-8  # For each word and sentence, since a word may be in every one.
_CHARACTER = 1e-7  # A word may be as long as a request.
_EXPLAIN_PASSES = 12


def words_read(vocabulary: Vocabulary, excerpt: Excerpt) -> Words:
    story = list(chain.from_iterable(map(vocabulary.words_of, excerpt.sentences)))
    question = vocabulary.words_of(excerpt.query.question)
    unseen = vocabulary.unseen(chain(story, question))
    return Words(story, question, unseen, any(word in vocabulary for word in question))


def with_evidence(ranked: list[Candidates], weights: list[list[float]]) -> list[Candidates]:
    return [one._replace(evidence=own) for one, own in zip(ranked, weights, strict=True)]


def network_seconds(excerpt: Excerpt, explain: bool) -> float:
    texts = excerpt.texts
    nodes, words = len(texts), sum(len(text.words) for text in texts)
    one_pass = _QUESTION + _PAIR * nodes**2 + (_WORD + _MATCH * nodes) * words
    reading = _CHARACTER * sum(len(text.text) for text in texts)
    return reading + one_pass * (_EXPLAIN_PASSES if explain else 1)


def weight_files(net: "nn.Module") -> dict[str, bytes]:
    import safetensors.torch

    return {WEIGHTS: safetensors.torch.save(net.state_dict())}


def load_weights(net: "nn.Module", files: Mapping[str, bytes], to: "device | str") -> None:
    """Leave the network ready to answer."""
    import safetensors.torch

    net.load_state_dict(safetensors.torch.load(files[WEIGHTS]))
    net.to(to).eval().requires_grad_(False)

"""How near the kernel comes to the processor's limit."""

from collections.abc import Sequence
from functools import partial

import torch

from benchmarks.step_speed import matmul_peak
from benchmarks.timing import seconds
from relnet.answering.predictor import Predictor
from relnet.networks.hardware import Hardware
from relnet.networks.recurrent.compiled.layout import PAIR_WIDTH, WIDTH
from relnet.networks.recurrent.constants import POOLS
from relnet.text.excerpt import Excerpt


def operations(excerpt: Excerpt, steps: int) -> int:
    """Count the floating-point operations of an answer's matrix products, up to the decoder."""
    nodes, tokens = len(excerpt.texts), sum(len(text.words) for text in excerpt.texts)
    of_token = 3 * WIDTH * WIDTH // 2 + WIDTH * WIDTH  # The GRU's state, and a key.
    of_step = WIDTH * PAIR_WIDTH * (2 + POOLS) + 6 * WIDTH * WIDTH
    of_node = 4 * WIDTH * WIDTH + WIDTH * PAIR_WIDTH + steps * of_step
    of_pair = 2 * PAIR_WIDTH * PAIR_WIDTH + steps * (1 + 2 * POOLS) * PAIR_WIDTH
    return 2 * (tokens * of_token + nodes * of_node + nodes * nodes * of_pair)


def describe_limit(asked: Sequence[tuple[Predictor, Excerpt]], seconds_from_text: float) -> str:
    """The limit is the best rate of a large matrix product, on one thread."""
    peak = matmul_peak(Hardware(torch.device("cpu"), torch.float32))
    steps = (model.archive.description.spec["sizes"]["steps"] for model, _ in asked)
    least = sum(map(operations, (one for _, one in asked), steps)) / len(asked) / peak
    ranks = (partial(model.answerer.answer, [one], 1, unordered=False) for model, one in asked)
    network = sum(map(seconds, ranks)) / len(asked)
    return (
        f"At this core's peak of {peak / 1e9:.0f} GFLOP/s, an answer's arithmetic would take "
        f"{least * 1e6:.0f} µs. From tokens to a ranked answer takes {network * 1e6:.0f} µs, which "
        f"is {least / network:.0%} of that limit, and from text it is "
        f"{least / seconds_from_text:.0%}."
    )

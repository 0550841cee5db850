"""Fitting a `Tracker`: its cues by counting, and its weights by L-BFGS from their priors.

Shapes: Q examples, C candidates of one, F features, P pairs of a candidate and one of its features.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import torch
from torch import Tensor

from relnet.networks.recurrent.mentions.finding import Match
from relnet.networks.recurrent.mentions.tracker import (
    MOST_LIKELY,
    STEM,
    Cues,
    Source,
    Turn,
    prior_of,
)
from relnet.text.choices import Choices
from relnet.text.names import NEARLY_ALWAYS

_MAX_IMPLIED = 8  # Of one list.
_MAX_SPEAKERS = 4
_BESIDE = 3  # Words on either side of a mention.
_USUAL_SHARE = 0.4  # A word shows no topic unless more of its mentions than this are of one list.
_WRONG_LABEL = 0.003  # The likelihood that any label has, so that one wrong label bends little.
_STEPS = 100


def learn_cues(
    choices: Choices, turns: Mapping[str, Iterable[Turn]], implied: Sequence[str]
) -> dict[str, Cues]:
    """`turns` are by question. `implied` has the choices that labels give without a mention."""
    beside = defaultdict[str, Counter[str]](Counter)
    for listed, own in turns.items():
        for words, mentions in {(tuple(one.words), tuple(one.mentions)) for one in own}:
            for first, stop, *_ in (
                x for x in mentions if x.mark <= Match.CLOSE and x.key not in implied
            ):
                around = (*words[max(0, first - _BESIDE) : first], *words[stop : stop + _BESIDE])
                beside[listed].update({word[:STEM] for word in around})
    total = sum(beside.values(), Counter[str]())
    asked = {listed: {word[:STEM] for word in choices.wording(listed)} for listed in turns}
    common = set.intersection(*asked.values()) if len(asked) > 1 else set()

    def cues(listed: str) -> Cues:
        own = [key for key in implied if key in choices.spellings[listed]][:_MAX_IMPLIED]
        shares = {stem: times / (total[stem] + 2) for stem, times in sorted(beside[listed].items())}
        return Cues(
            implied=tuple(own),
            shared=frozenset(
                x for x in own if sum(x in one for one in choices.spellings.values()) > 1
            ),
            asked=frozenset(asked[listed] - common),
            topic={
                x: round(2 * (n - _USUAL_SHARE), 3) for x, n in shares.items() if n > _USUAL_SHARE
            },
        )

    return {listed: cues(listed) for listed in turns}


def learn_speakers(turns: Iterable[Turn]) -> frozenset[str]:
    counts = Counter(one.words[0] for one in turns)
    usual = dict(counts.most_common(_MAX_SPEAKERS))
    return frozenset(usual if sum(usual.values()) >= NEARLY_ALWAYS * counts.total() else ())


def fit_weights(examples: Collection[tuple[Sequence[Source], str]]) -> dict[str, float]:
    """Each example has its candidates, and its label's key, which is empty for none."""
    width, numbers, pairs, values = max(len(own) for own, _ in examples), dict[str, int](), [], []
    is_real_QC, is_right_QC = torch.zeros(2, len(examples), width, dtype=torch.bool)
    for row, (candidates, label) in enumerate(examples):
        is_real_QC[row, : len(candidates)] = True
        is_right_QC[row, [at for at, one in enumerate(candidates) if one.key == label]] = True
        for at, one in enumerate(candidates):
            for name, value in sorted(one.features.items()):
                if value:
                    pairs.append((row * width + at, numbers.setdefault(name, len(numbers))))
                    values.append(float(value))
    if not pairs:
        return {}
    (place_P, feature_P), value_P = torch.tensor(pairs).T.contiguous(), torch.tensor(values)
    is_none_Q = torch.tensor([not label for _, label in examples])
    means_F, deviations_F = torch.tensor(list(map(prior_of, numbers)), dtype=torch.float32).T
    standard_F = torch.zeros(len(numbers), requires_grad=True)
    optimiser = torch.optim.LBFGS([standard_F], max_iter=_STEPS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        terms_P = (means_F + deviations_F * standard_F).index_select(0, feature_P) * value_P
        log_odds = torch.zeros(is_real_QC.numel()).index_add(0, place_P, terms_P)
        sets_QC = log_odds.view_as(is_real_QC).sigmoid().clamp(max=MOST_LIKELY) * is_real_QC
        passes_QC = (-sets_QC).log1p()
        counts_QC = sets_QC * (passes_QC.sum(1, keepdim=True) - passes_QC.cumsum(1)).exp()
        likelihood_Q = (counts_QC * is_right_QC).sum(1) + is_none_Q * passes_QC.sum(1).exp()
        total: Tensor = standard_F.square().sum() / 2 - (likelihood_Q + _WRONG_LABEL).log().sum()
        total.backward()
        return total

    optimiser.step(loss)
    weights = (means_F + deviations_F * standard_F).tolist()
    return {name: round(weight, 3) for name, weight in zip(numbers, weights, strict=True)}

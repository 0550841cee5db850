"""Growing a trained model, so that training can go on with new words, answers and features.

What the parent knew is kept, even if the new data lacks it. Rows of weights are moved by what they
stand for, since a word's or a class's id changes when others are added.
"""

from collections.abc import Hashable, Sequence

import torch
from msgspec.structs import replace
from torch import Tensor

from relnet.networks.recurrent.constants import VALUES_PER_KIND
from relnet.networks.recurrent.features import MAX_SUFFIXES, TOKEN_FEATURES, FeatureSpec
from relnet.networks.recurrent.net import RecurrentRelationNet
from relnet.networks.recurrent.routes import Routes
from relnet.networks.recurrent.spec import RecurrentSpec
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Tokeniser
from relnet.text.vocabulary import UNKNOWN

# A new row of these starts at zero, so that it changes no answer until it has been trained. A new
# word starts at random, as in a fresh model: from zero, a short run could not tell two words apart.
_ZERO_AT_FIRST = ("reader.features.weight", "compare.weight")


def merge_specs(parent: RecurrentSpec, fresh: RecurrentSpec, tokeniser: Tokeniser) -> RecurrentSpec:
    """Return a spec with the parent's sizes, and all that either of the two knows."""
    assert parent.features
    assert fresh.features
    words = {*parent.vocabulary, *fresh.vocabulary}
    classes = {tokeniser.key(item): item for item in (*fresh.classes, *parent.classes)}
    allow_empty = parent.sizes.allow_empty or fresh.sizes.allow_empty
    return replace(
        parent,
        sizes=replace(parent.sizes, allow_empty=allow_empty),
        vocabulary=sorted(words),
        classes=[classes[key] for key in sorted(classes)],
        max_symbols=max(parent.max_symbols, fresh.max_symbols),
        rare_words=sorted({*parent.rare_words, *fresh.rare_words} - words),
        features=_merge_features(parent.features, fresh.features),
        complete_lists=fresh.complete_lists,
        tuned_encoder=fresh.tuned_encoder,
        linker=fresh.linker,
        abbreviations=sorted({*parent.abbreviations, *fresh.abbreviations}),
    )


def _merge_features(parent: FeatureSpec, fresh: FeatureSpec) -> FeatureSpec:
    def longest_first(*affixes: str) -> tuple[str, ...]:
        return tuple(sorted(set(affixes), key=lambda affix: (-len(affix), affix)))

    old, new = parent.stemmer, fresh.stemmer
    return replace(
        parent,
        names=[name for name in TOKEN_FEATURES if name in parent.names or name in fresh.names],
        stemmer=Stemmer(
            longest_first(*old.suffixes, *new.suffixes),
            longest_first(*old.prefixes, *new.prefixes),
            new.irregular | old.irregular,
        ),
        compared=list(dict.fromkeys([*parent.compared, *fresh.compared])),
        day_first=parent.day_first and fresh.day_first,  # It is true unless dates show otherwise.
        unmatched=[kind for kind in parent.unmatched if kind in fresh.unmatched],
        routes=_merge_routes(parent.routes, fresh.routes),
        shapes=list(dict.fromkeys([*parent.shapes, *fresh.shapes])),
        decimal_mark=parent.decimal_mark or fresh.decimal_mark,
    )


def _merge_routes(parent: Routes | None, fresh: Routes | None) -> Routes | None:
    return Routes(parent.wording | fresh.wording) if parent and fresh else parent or fresh


@torch.no_grad()
def copy_weights(
    source: RecurrentRelationNet,
    source_spec: RecurrentSpec,
    target: RecurrentRelationNet,
    target_spec: RecurrentSpec,
    tokeniser: Tokeniser,
) -> None:
    """Give `target`, whose spec holds all of the other's, every weight that `source` has."""
    old_rows, new_rows = _row_labels(source_spec, tokeniser), _row_labels(target_spec, tokeniser)
    old_weights = source.state_dict()
    for name, weights in target.state_dict().items():
        if name in _ZERO_AT_FIRST:
            weights.zero_()
        if name not in old_weights:
            continue
        if name in new_rows:
            copy_rows(old_weights[name], old_rows[name], weights, new_rows[name])
        else:
            weights.copy_(old_weights[name])


def copy_rows(
    source: Tensor, source_rows: Sequence[Hashable], target: Tensor, target_rows: Sequence[Hashable]
) -> None:
    """Copy each row to the one with the same label, if there is one."""
    places = {label: row for row, label in enumerate(target_rows)}
    shared = [row for row, label in enumerate(source_rows) if label in places]
    target[[places[source_rows[row]] for row in shared]] = source[shared]


def word_rows(spec: RecurrentSpec) -> list[Hashable]:
    return [*range(UNKNOWN + 1), *spec.vocabulary]


def _row_labels(spec: RecurrentSpec, tokeniser: Tokeniser) -> dict[str, Sequence[Hashable]]:
    """Say what each row stands for, in the weights whose rows depend on the data."""
    assert spec.features
    classes = [0, 1, *map(tokeniser.key, spec.classes)]  # After the end and the separator.
    suffixes = dict(enumerate(spec.features.stemmer.suffixes[-MAX_SUFFIXES:], start=1))
    return {
        "match_weights_V": word_rows(spec),
        "reader.words.weight": word_rows(spec),
        "reader.features.weight": [
            (name, suffixes.get(category, category) if name == "suffix" else category)
            for name in spec.features.names
            for category in range(TOKEN_FEATURES[name].size)
        ],
        "compare.weight": [
            (kind, pair) for kind in spec.features.compared for pair in range(VALUES_PER_KIND**2)
        ],
        "decoder.classes.weight": classes,
        "decoder.classes.bias": classes,
        "decoder.class_vectors.weight": classes,
    }

"""What an archive records of a recurrent model, besides its weights."""

from typing import Annotated

import msgspec

from relnet.answerer import Size
from relnet.networks.recurrent.features import FeatureSpec
from relnet.networks.recurrent.mentions.linking import LinkerSpec


class Sizes(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The network's arguments. A new one's default must give the network of earlier archives."""

    width: Size = 64
    pair_width: Size = 32
    question_slots: Size = 24
    steps: Size
    follow_matches: bool = False
    copy_spans: bool = False
    allow_empty: bool = False
    encoder_width: Annotated[int, msgspec.Meta(ge=0, le=4_096)] = 0
    follow_paths: bool = False


class RecurrentSpec(msgspec.Struct, forbid_unknown_fields=True):
    sizes: Sizes
    vocabulary: list[str]
    classes: list[str]
    max_symbols: Annotated[int, msgspec.Meta(ge=1)]
    rare_words: list[str] = []
    features: FeatureSpec | None = None
    complete_lists: list[str] = []  # Kinds of question: see `lists`.
    abbreviations: list[str] = []  # Words with which answers end, stop and all, as "45 kr." does.
    quantised_encoder: bool = False  # On a CPU, its products are of 8-bit numbers.
    tuned_encoder: bool = False
    linker: LinkerSpec | None = None

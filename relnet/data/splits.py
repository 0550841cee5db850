"""The splits of a data set, and the names that files and sheets give them."""

import re
from typing import Literal, NamedTuple

Split = Literal["train", "valid", "test"]
SPLITS: tuple[Split, ...] = ("train", "valid", "test")
SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    "test": "test",
}

_ANY_NAME = "|".join(SPLIT_NAMES)
_MENTION = re.compile(rf"(?<![a-z])(?:{_ANY_NAME})", re.IGNORECASE)
# train, parcels_train, SQuAD's train-v1.1, or Hugging Face's train-00000-of-00002.
_STEM = re.compile(
    rf"(?:(?P<prefix>.+)[_.-])?(?P<split>{_ANY_NAME})"
    r"(?:(?P<version>[_-]v\d+(?:\.\d+)*)|-(?P<shard>\d{1,9})-of-(?P<shards>\d{1,9})(?:-[0-9a-f]+)?)?"
)


class SplitName(NamedTuple):
    prefix: str
    split: Split
    has_version: bool
    shard: tuple[int, int] | None  # Its number, and how many there are.


def parse_stem(stem: str) -> SplitName | None:
    if (found := _STEM.fullmatch(stem.lower())) is None:
        return None
    shard = (int(found["shard"]), int(found["shards"])) if found["shard"] else None
    return SplitName(
        found["prefix"] or "", SPLIT_NAMES[found["split"]], bool(found["version"]), shard
    )


def split_of_title(title: str) -> Split | None:
    """Return the split that a sheet's title, such as "Training data", names."""
    words = (word.removesuffix("ing") for word in re.findall("[a-z]+", title.lower()))
    return next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), None)


def looks_like_split(name: str) -> bool:
    return _MENTION.search(name) is not None

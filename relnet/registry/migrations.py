"""Bringing an earlier archive's records up to today's format, once, as it is opened.

The stored archive stays as it was written. Each step writes down what the releases of its format
kept in their code, so the values here never change.
"""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

from relnet.answerer import RULES_FILE
from relnet.legacy.tokenisers import EARLIER_TOKENISERS
from relnet.registry.json_records import ARCHIVE_FORMAT, convert
from relnet.text.tokeniser import Tokeniser

Json = dict[str, Any]
Sha256Of = Callable[[str], str]  # Of one of the archive's files, by its name.

_ENCODER = ("encoder/config.json", "encoder/tokenizer.json", "encoder/model.safetensors")
_SEARCH = {
    "decay": 0.9,
    "hop": 0.6,
    "min_worth": 0.12,
    "commoner": 4,
    "min_rarity": 0.3,
    "max_chain": 3,
    "min_usual": 6,
    "scanned": 500,
}
_BACKGROUND = {"margin": 3, "longest_name": 5, "numbered_names": False}


def migrate(values: Json, sha256_of: Sha256Of) -> Json:
    """Raises ValueError if the values are not those of their format."""
    try:
        for number in range(values["format"], ARCHIVE_FORMAT):
            values = _STEPS[number](values, sha256_of) | {"format": number + 1}
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"it is not of format {values['format']} ({error!r})") from None
    return values


def migrate_files(files: Mapping[str, bytes], written_as: int) -> dict[str, bytes]:
    """Return those that differ in today's format. Before format 4, rules were not SQL."""
    if written_as >= 4 or RULES_FILE not in files:
        return {}
    from relnet.legacy.rules import translate

    try:
        return {RULES_FILE: translate(files[RULES_FILE])}
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise ValueError(f"its rules are not of format {written_as} ({error!r})") from None


def read_tokeniser(recorded: object) -> Tokeniser:
    """A migrated archive keeps its tokeniser, since its weights know no other tokens."""
    version = convert(recorded, dict[str, bool | int | str | None]).get("version")
    return convert(recorded, EARLIER_TOKENISERS.get(version, Tokeniser))


def _from_format_1(values: Json, sha256_of: Sha256Of) -> Json:
    """Format 1 keeps its text settings in `spec`, and hashes its splits only together."""
    spec = dict(values["spec"].items())
    keep_case, window = spec.pop("keep_case", False), spec.pop("window", None)
    return values | {
        "spec": spec,
        "tokeniser": {"version": 1, "keep_case": keep_case},
        "selector": {"method": "latest", "window": window or spec["sizes"]["story_len"]},
        "data": {"valid_sha256": values["data"]["sha256"]} | values["data"],
        "training": {"learner": values["relnet_version"]} | values["training"],
    }


def _from_format_2(values: Json, sha256_of: Sha256Of) -> Json:
    """Format 2 lists no files, and has one way to search a story and to set validation aside."""
    selector = {name: value for name, value in values["selector"].items() if value is not None}
    if "links" in selector:
        links = selector["links"] = dict(selector["links"].items())
        selector["pronouns"] = selector.get("pronouns", {}) | {"cues": links.pop("pronouns")}
        selector["search"] = _SEARCH
    if "background" in selector:
        selector["background"] = selector["background"] | _BACKGROUND
    holdouts = dict.fromkeys(values["metrics"].get("tasks", [""]), "texts")
    return values | {
        "selector": selector,
        "data": {"holdouts": holdouts} | values["data"],
        "files": values.get("files") or _listed_files(values.get("encoder_sha256"), sha256_of),
    }


def _listed_files(encoder_sha256: str | None, sha256_of: Sha256Of) -> dict[str, str]:
    encoder = {name: sha256_of(name) for name in _ENCODER if encoder_sha256}
    together = hashlib.sha256(bytes.fromhex("".join(encoder.values()))).hexdigest()
    if encoder and together != encoder_sha256:
        raise ValueError("the archive's encoder has changed")
    return {"weights.safetensors": sha256_of("weights.safetensors"), **encoder}


def _from_format_3(values: Json, sha256_of: Sha256Of) -> Json:
    """Only its rules differ, which `migrate_files` translates."""
    return values


_STEPS = {1: _from_format_1, 2: _from_format_2, 3: _from_format_3}

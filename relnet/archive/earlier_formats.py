"""What only the archives of formats 1 and 2 need. Their models must answer as they always have.

Those releases kept some settings in their code. The values here are theirs, and never change.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

from relnet.archive.json_records import convert

_WEIGHTS = "weights.safetensors"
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
_BACKGROUND = {"margin": 3, "longest_name": 5}
_FACTORS = {
    "foreign": 0.25,
    "unread": 0.25,
    "no_subject": 0.25,
    "new_question": 0.4,
    "new_sentence": 0.7,
    "oldest_share": 0.25,
}

Json = dict[str, Any]


def file_names(encoder_sha256: str | None) -> list[str]:
    """These formats have no list of their files."""
    return [_WEIGHTS, *(_ENCODER if encoder_sha256 else ())]


def encoder_hash(sha256s: Mapping[str, str]) -> str:
    """Return the one hash that they have, given the hash of each file."""
    return hashlib.sha256(b"".join(bytes.fromhex(sha256s[name]) for name in _ENCODER)).hexdigest()


def text_settings_of_format_1(spec: Json) -> Json:
    """Format 1 keeps these in `spec`."""
    window = spec.get("window") or convert(spec.get("sizes"), Json).get("story_len")
    return {
        "tokeniser": {"version": 1, "keep_case": spec.get("keep_case", False)},
        "selector": {"method": "latest", "window": window},
    }


def upgraded_spec(spec: Json, format: int) -> Json:
    moved = ("keep_case", "window") if format == 1 else ()
    return {name: value for name, value in spec.items() if name not in moved}


def upgraded_selector(selector: Json) -> Json:
    upgraded = {name: value for name, value in selector.items() if value is not None}
    if "links" in upgraded:
        links = upgraded["links"] = dict(upgraded["links"])
        upgraded["pronouns"] = upgraded.get("pronouns", {}) | {"cues": links.pop("pronouns")}
        upgraded["search"] = _SEARCH
    if "background" in upgraded:
        upgraded["background"] = upgraded["background"] | _BACKGROUND
    return upgraded


def upgraded_calibration(calibration: Json) -> Json:
    return calibration | {"factors": _FACTORS}

"""Syslog's folds: one line that stands for several equal events."""

import re

from relnet.logs.batches import Batch
from relnet.logs.sql import literal

_SIGN = " message repeated "
# A fold follows the program's tag at once, so that a user's name in a message cannot forge one.
_HEAD = r"^(?:[^:\n]|:\S)*?(?:: +| |^)"
_INLINE = r"message repeated \d{1,9} times?: \["
_BARE = r"(?:--- )?(?:last|previous) message repeated \d{1,9} (?:more )?times?(?: ---)?\.?$"
_IS_BARE = re.compile(_HEAD + _BARE)
_LOOK_BACK = 1_000  # Entries, for the previous message of the same host.


def repeats_sql(text: str) -> str:
    fold = f"regexp_extract({text}, {literal(f'{_HEAD}(?:{_INLINE}|{_BARE})')})"
    count = rf"try_cast(regexp_extract({fold}, 'repeated (\d+) ', 1) AS INTEGER)"
    return f"coalesce(CASE WHEN contains({text}, {literal(_SIGN.lstrip())}) THEN {count} END, 1)"


def may_have_folds(text: str) -> bool:
    return _SIGN.lstrip() in text


def unfold(batch: Batch, before: Batch | None) -> None:
    """Give a bare fold the text of the entry that it repeats, which may be in the batch before."""
    if not _has_bare_fold(batch.text):
        return
    earlier = before.given.get("shown") or before.text.split("\n") if before else []
    shown = earlier[-_LOOK_BACK:] + batch.text.split("\n")
    for at in range(len(shown) - len(batch), len(shown)):
        if at and _SIGN in shown[at] and _IS_BARE.match(shown[at]):
            # In a log of several hosts, the word after the time is the host.
            host = re.search(r"\d:\d\d\S* (\S+ )(?=.*message repeated)", shown[at])
            candidates = range(at - 1, max(at - _LOOK_BACK, 0) - 1, -1)
            own = (n for n in candidates if not host or f" {host[1]}" in shown[n][: host.end() + 4])
            shown[at] = shown[next(own, at - 1)]
    batch.given["shown"] = shown[-len(batch) :]


def _has_bare_fold(text: str) -> bool:
    at = 0
    while (at := text.find(_SIGN, at + 1)) > 0:
        if text.endswith(("last", "previous"), 0, at):
            return True
    return False

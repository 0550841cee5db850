"""Signs that a server's answers are unlike validation's."""

from collections.abc import Sequence
from statistics import fmean

import msgspec

from relnet.doubts import SURE

LOW_SCORE = 0.5  # Below it, an answer is more likely wrong than right.
DRIFT_SIGNALS = ("unknown_words", "truncated", "low_score", "unsure")
_USUAL_SHARE = 0.95

Seen = tuple[int, bool, float]  # An answer's unknown words, whether it was truncated, its score.


class Usual(msgspec.Struct, frozen=True, kw_only=True):
    """What validation's answers were like."""

    unknown_words: int = 0  # Nearly none had more, so no more than this is normal.
    shares: dict[str, float] = {}  # Of those with each signal.

    @classmethod
    def learn(cls, answers: Sequence[Seen]) -> "Usual":
        counts = sorted(unknown for unknown, _, _ in answers)
        bare = cls(unknown_words=counts[int(_USUAL_SHARE * len(counts))])
        found = [bare.signals(*one) for one in answers]
        shares = {name: round(fmean(name in one for one in found), 4) for name in DRIFT_SIGNALS}
        return cls(unknown_words=bare.unknown_words, shares=shares)

    def signals(self, unknown_words: int, is_truncated: bool, score: float) -> list[str]:
        shown = unknown_words > self.unknown_words, is_truncated, score < LOW_SCORE, score < SURE
        return [name for name, applies in zip(DRIFT_SIGNALS, shown, strict=True) if applies]

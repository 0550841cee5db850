"""The groups of a model's mistakes, and the records that pass the page's filters."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from relnet.errors import InputError
from relnet.evaluation.comparison import Comparison
from relnet.evaluation.scorecard import Outcome, Scorecard
from trainer.ui.requests import Json, Review

_MAX_GROUPS = 100


def overview(asked: Review, cards: Sequence[Scorecard]) -> tuple[Json, list[int]]:
    """Return the figures of one scorecard or an older and a newer, and the records to show.

    An address may be older than the data, so a field or a group that is not there is dropped.
    """
    before, after = cards[0], cards[-1]
    by = [asked.by] if asked.by else []
    try:
        names = after.group_names(*by)
    except InputError:
        by, names = [], after.group_names()
    group = asked.group if asked.group in names else None
    if len(cards) == 1:
        summary: Json = {"accuracy": after.accuracy, "questions": after.questions}
        groups: Sequence[Any] = after.groups(*by)
    else:
        comparison = Comparison(before, after)
        summary, groups = dataclasses.asdict(comparison.overall), comparison.groups(*by)
    rows = enumerate(zip(before.outcomes, after.outcomes, names, strict=True))
    found = [
        at for at, (old, new, own) in rows if group in (None, own) and _passes(asked, old, new)
    ]
    figures = {
        "versions": [card.version for card in cards],
        "summary": summary,
        "fields": sorted({name for one in after.outcomes for name in one.example.fields} | {*by}),
        "by": "".join(by),
        "group": group,
        "groups": list(map(dataclasses.asdict, groups[:_MAX_GROUPS])),
        "group_count": len(groups),
    }
    return figures, sorted(found, key=lambda at: -after.outcomes[at].prediction.score)


def _passes(asked: Review, before: Outcome, after: Outcome) -> bool:
    is_of_kind = {
        "mistakes": not after.is_right,
        "fixed": after.is_right and not before.is_right,
        "broken": before.is_right and not after.is_right,
        "all": True,
    }[asked.show]
    example, wanted = after.example, asked.search.strip().casefold()
    texts = (example.query.question.text, after.prediction.answer, *example.answer)
    return is_of_kind and (
        any(wanted in text.casefold() for text in texts)
        or (asked.in_stories and wanted in example.query.story.text.casefold())
    )

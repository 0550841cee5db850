"""A rule's answer to one question, and how far it can be trusted."""

from typing import NamedTuple

from relnet.examples import Answer
from relnet.models.rules.describing import describe
from relnet.models.rules.index import Index
from relnet.models.rules.routing import Route
from relnet.models.rules.running import MAX_ITEMS, Result, is_absent, run

_SUREST = 0.99
_DRIFTED, _ABSENT_AS_BEFORE, _CUT = 0.25, 0.75, 0.25  # What is left of the score.
_UNKNOWN_NAME, _SKIPPED = 0.75, 0.5


class Verdict(NamedTuple):
    result: Result
    text: str  # The rule in words, with any reason to doubt it.
    scores: dict[Answer, float]  # The rule's own answer, and then those of its rivals.
    has_drifted: bool  # Every training story had entries of its form, and this one has none.


def apply(route: Route, index: Index) -> Verdict:
    lesson, blanks = route.lesson, route.blanks
    result = run(lesson.rule, index, index.entries, blanks)
    is_whole = index.recent == index.entries
    votes = {(result if is_whole else run(lesson.rule, index, index.recent, blanks)).answer: 1.0}
    for rival in lesson.rivals:
        # Rivals are often near copies of each other, so only the likeliest speaks for an answer.
        votes.setdefault(run(rival.rule, index, index.recent, blanks).answer, rival.weight)
    score = _SUREST * lesson.trust * route.sureness / result.ties
    score *= (lesson.fitted + 2) / (lesson.labels + 2)
    notes = [] if route.is_known_wording else ["The question's wording is new."]
    if route.is_known_wording and route.sureness < 1:
        notes.append("A value in the question is unlike those of training.")
    names = [blank.text for blank in blanks if not blank.is_value]
    lacks_form = not len(result.entries) and is_absent(lesson.rule, index, index.entries)
    has_drifted = lacks_form and not lesson.is_sometimes_absent
    if lacks_form:
        score *= _DRIFTED if has_drifted else _ABSENT_AS_BEFORE
        notes.append("No entry has this form, so the format may have changed.")
    elif not len(result.entries) and not lesson.is_sometimes_empty and names:
        score *= _UNKNOWN_NAME  # It may be a word of the question, and no name at all.
        notes.append(f'No entry matches "{names[0]}".')
    if result.skipped and not (lesson.sometimes_skips or lacks_form):
        score *= _SKIPPED
        notes.append(f"The value could not be read in {result.skipped:,} of the entries.")
    if len(votes) > 1:
        notes.append("Another rule fits the labels too, and gives another answer.")
    if result.ties > 1:
        notes.append(f"{result.ties:,} answers tie.")
    if result.is_cut:
        score *= _CUT
        notes.append(f"The list is cut at {MAX_ITEMS:,} items.")
    text = " ".join([describe(lesson.rule, [blank.text for blank in blanks]), *notes])
    known = votes if is_whole else {result.answer: 1.0}
    scores = {answer: score * vote / sum(votes.values()) for answer, vote in known.items()}
    return Verdict(result, text, scores, has_drifted)

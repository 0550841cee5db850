"""A rule's answer to one question, and how far it can be trusted."""

from typing import NamedTuple

from relnet.data.examples import Answer
from relnet.doubts import Doubt
from relnet.rules.describing import describe
from relnet.rules.index import Index
from relnet.rules.routing import Route
from relnet.rules.running import Result, is_absent, run
from relnet.text.query import MAX_ITEMS

_SUREST = 0.99


class Verdict(NamedTuple):
    result: Result
    text: str  # The rule in words, with any reason to doubt it.
    scores: dict[Answer, float]  # The rule's own answer, and then those of its rivals.
    doubts: list[Doubt]


def apply(route: Route, index: Index) -> Verdict:
    lesson, blanks = route.lesson, route.blanks
    result = run(lesson.rule, index, index.entries, blanks)
    is_whole = index.recent == index.entries
    votes = {(result if is_whole else run(lesson.rule, index, index.recent, blanks)).answer: 1.0}
    for rival in lesson.rivals:
        # Rivals are often near copies of each other, so only the likeliest speaks for an answer.
        votes.setdefault(run(rival.rule, index, index.recent, blanks).answer, rival.weight)
    score = _SUREST * lesson.trust / result.ties
    score *= (lesson.fitted + 2) / (lesson.labels + 2)
    doubts, notes = list(route.doubts), list[str]()

    def doubt(reason: Doubt, note: str) -> None:
        doubts.append(reason)
        notes.append(note)

    if Doubt.NEW_QUESTION_WORDING in doubts:
        notes.append("The question's wording is new.")
    if Doubt.UNUSUAL_VALUE in doubts:
        notes.append("A value in the question is unlike those of training.")
    names = [blank.text for blank in blanks if not blank.is_value]
    lacks_form = not len(result.entries) and is_absent(lesson.rule, index, index.entries)
    if lacks_form:
        reason = Doubt.NO_MATCH if lesson.is_sometimes_absent else Doubt.CHANGED_FORMAT
        doubt(reason, "No entry has this form, so the format may have changed.")
    elif not len(result.entries) and not lesson.is_sometimes_empty and names:
        # It may be a word of the question, and no name at all.
        doubt(Doubt.NO_MATCH, f'No entry matches "{names[0]}".')
    if result.skipped and not (lesson.sometimes_skips or lacks_form):
        note = f"The value could not be read in {result.skipped:,} of the entries."
        doubt(Doubt.UNREAD_VALUES, note)
    if len(votes) > 1:
        doubt(Doubt.CLOSE_CALL, "Another rule fits the labels too, and gives another answer.")
    if result.ties > 1:
        doubt(Doubt.CLOSE_CALL, f"{result.ties:,} answers tie.")
    if result.is_cut:
        doubt(Doubt.CUT_LIST, f"The list is cut at {MAX_ITEMS:,} items.")
    text = " ".join([describe(lesson.rule, [blank.text for blank in blanks]), *notes])
    known = votes if is_whole else {result.answer: 1.0}
    scores = {answer: score * vote / sum(votes.values()) for answer, vote in known.items()}
    return Verdict(result, text, scores, doubts)

"""How far a rule's answer to one question can be trusted."""

from collections.abc import Callable
from datetime import timedelta

from relnet.answerer import Ruling
from relnet.data.examples import Answer
from relnet.doubts import Doubt
from relnet.rules.routing import Fit, Route
from relnet.rules.running import Odd, Result, is_familiar, near_misses, of_other_shapes
from relnet.rules.slots import is_name
from relnet.text.query import MAX_ITEMS
from relnet.text.values import Kind

_SUREST = 0.99
_MAX_SHOWN = 300  # Characters of an odd entry.


def judge(
    route: Route, result: Result, has_form: Callable[[], bool]
) -> tuple[list[Answer], Ruling]:
    """Return the rule's own answer and then its rivals', with their scores and any doubts."""
    rule, votes = route.rule, {result.compared: 1.0}
    for rival, answer in zip(rule.rivals, result.rivals, strict=True):
        # Rivals are often near copies of each other, so only the likeliest speaks for an answer.
        votes.setdefault(answer, rival.weight)
    score = _SUREST * rule.trust / result.ties * (rule.fitted + 2) / (rule.labels + 2)
    notes = dict[Doubt, str]()
    if route.fit not in (Fit.TAUGHT, Fit.OTHER_VALUE):
        notes[Doubt.NEW_QUESTION_WORDING] = "The question's wording is new."
    is_other = route.fit == Fit.OTHER_VALUE or (not result.matches and _has_id_for_word(route))
    if is_other or result.has_unusual_value:
        notes[Doubt.UNUSUAL_VALUE] = "A value in the question is unlike those of training."
    if not rule.labels:
        notes[Doubt.UNCHECKED] = "It is unchecked, since no label has tested it."
    names = [value.text for value in route.values.values() if not value.is_value]
    # With no value to look for, a rule that takes nothing has found no entry of its form.
    if rule.probes.form and result.matches == result.unread and not (route.values and has_form()):
        if rule.looks_up or result.unread or not is_familiar(rule, result.entries):
            reason = Doubt.NO_MATCH if rule.is_sometimes_absent else Doubt.CHANGED_FORMAT
            notes[reason] = "No entry has this form, so the format may have changed."
    elif result.unread:
        note = f"The value could not be read in {result.unread:,} of the entries."
        notes[Doubt.UNREAD_VALUES] = note
    elif not result.matches and (near := near_misses(rule, result.entries, route.values)):
        notes[Doubt.ODD_ENTRIES] = _shown(near, "the question's value only as a part of theirs")
    elif not (result.matches or rule.is_sometimes_empty or rule.is_written) and names:
        # It may be a word of the question, and no name at all.
        notes[Doubt.NO_MATCH] = f'No entry matches "{names[0]}".'
    elif rule.written_by_model and not (result.matches or rule.labels):
        notes[Doubt.NO_MATCH] = "It took no entry."
    if odd := of_other_shapes(rule, result.entries, route.values):
        notes[Doubt.ODD_ENTRIES] = _shown(odd, "a shape that the rule was not checked on")
    if len(votes) > 1:
        notes[Doubt.CLOSE_CALL] = "Another rule fits the labels too, and gives another answer."
    if result.ties > 1:
        notes[Doubt.CLOSE_CALL] = f"{result.ties:,} answers tie."
    if result.is_cut:
        notes[Doubt.CUT_LIST] = f"The answer is cut at {MAX_ITEMS:,} items."
    words = rule.in_words({name: value.text for name, value in route.values.items()})
    known = votes if result.compared is result.answer else {result.answer: 1.0}
    scores = [score * vote / sum(votes.values()) for vote in known.values()]
    text = " ".join(filter(None, [words, _range(route), *notes.values()]))
    return list(known), Ruling(text, rule.sql, result.matches, scores, list(notes))


def is_beyond(route: Route, matches: int) -> bool:
    """Say whether the question is not one that its rule was made for."""
    if route.rule.written_by_model and not matches:  # As `4xx` does in place of `404`.
        slots = route.rule.wordings[0].slots
        if any(one.kinds and route.values[one.name].kind not in one.kinds for one in slots):
            return True
    if route.fit == Fit.OTHER_VALUE:
        is_found = matches > 0 and all(map(is_name, route.values.values()))
        return not is_found or "number(" in route.rule.where
    return route.fit == Fit.NEAREST


def _has_id_for_word(route: Route) -> bool:
    """It may be a name with a digit, but where nothing has it, is likelier another id."""
    slots = (one for one in route.rule.wordings[0].slots if one.kinds == (Kind.WORD,))
    return any(route.values[one.name].kind == Kind.ID for one in slots if one.name in route.values)


def _range(route: Route) -> str:
    """Spell out a range of times, whose ends each stand for a whole second, minute or day."""
    ends = [one.time for one in route.values.values() if one.time]
    if len(ends) != 2 or "between_times(" not in route.rule.sql or "has_" in route.rule.sql:
        return ""
    first, last = ends[0].written, ends[1].written + timedelta(microseconds=ends[1].length - 1)
    has_date = ends[0].has_date or ends[1].has_date
    shown = (f"{one:{'%m-%d ' * has_date}%H:%M:%S}" for one in (first, last))
    wraps = f", round {'New Year' if has_date else 'midnight'}"
    is_wrapped = first > last and not ends[0].has_year
    return f"The range is {' to '.join(shown)}, with both ends{wraps * is_wrapped}."


def _shown(odd: Odd, what: str) -> str:
    line, text = odd.example.line, odd.example.text.partition("\n")[0][:_MAX_SHOWN]
    return f"Entries with {what}: {odd.number:,}, such as line {line:,}: `{text}`."

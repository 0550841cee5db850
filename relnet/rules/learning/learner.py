"""Learning a book of rules from labelled questions.

Each wording gets a search. Wordings that one rule explains are pooled. A rule is kept if it saves
more bits than it takes, which a rule that fits by chance seldom does.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from relnet.data.examples import Example
from relnet.rules.book import Asked, Book, Lesson, Rival
from relnet.rules.learning.corpus import Corpus
from relnet.rules.learning.groups import MAX_LABELS, PRIOR_BITS, Group
from relnet.rules.learning.labels import Label
from relnet.rules.learning.pooling import MAX_WORDINGS, pool
from relnet.rules.learning.search import FEW_LABELS, Search
from relnet.rules.wordings import BLANK, MAX_BLANKS, Wording, fill, find_wordings, fixed, is_like

_FEW_FILLERS = 3  # A blank with no more may be a part of the wording.
_WRONG_SHARE, _DEVIATIONS = 0.1, 2.3  # Of labels; and how far past that chance may take one rule.
_MAX_OTHERS = 500


def learn(
    examples: Sequence[Example],
    parent: Book | None = None,
    *,
    is_refit: bool = False,
    fields: Collection[str] = (),
) -> Book:
    """A parent's rule stays, with no new search, unless these examples speak against it.

    In a refit, the parent has seen nearly all of them. `fields` are a table's questions, which
    name nothing in their stories, even if those have their words.
    """
    corpus = Corpus(examples, parent.lexer if parent else None)
    search, parent = Search(corpus.table), parent or Book()
    groups, kept, left = list[Group](), list[Lesson](), set(range(len(corpus.examples)))
    for lesson in parent.lessons:
        members = _members(corpus, lesson.wordings, left)
        group = _group(corpus, members)
        if len(group.labels) < lesson.labels:  # So the parent's own data is not all here.
            taught, is_upheld = _taught(lesson, group, search)
            kept.append(taught)
        else:
            group = Group(group.by_wording, search.rank(lesson.rules, group.sample, group.pricing))
            best = (
                search.fit(group.fits[0].rule, group.labels, group.pricing) if group.fits else None
            )
            is_upheld = best is not None and len(best.wrong) <= lesson.labels - lesson.fitted
            groups += [group] * is_upheld
        if is_upheld:
            left.difference_update(*members.values())

    def is_name(at: int, words: tuple[str, ...]) -> bool:
        return corpus.examples[at].query.question.text not in fields and corpus.is_quoted(at, words)

    wordings = find_wordings({at: corpus.questions[at] for at in sorted(left)}, is_name)
    failed = {asked.words for asked in parent.others if is_refit}
    for rank, (wording, own) in enumerate(wordings.items()):
        may_differ = wording not in failed or FEW_LABELS <= len(own) <= MAX_LABELS
        groups += _explain(corpus, search, wording, own, rank < MAX_WORDINGS and may_differ)
    lessons, others = _judge(pool(groups, search), search)
    lessons += _besides([lesson for lesson in kept if _fits_enough(lesson)], lessons)
    ruled = {asked.words for lesson in lessons for asked in lesson.wordings}
    unruled = {one.words: one for one in [*parent.others, *others] if one.words not in ruled}
    return Book(corpus.lexer, tuple(lessons), tuple(unruled.values())[:_MAX_OTHERS])


def _group(corpus: Corpus, members: Mapping[Wording, Sequence[int]]) -> Group:
    def label(wording: Wording, at: int) -> Label:
        blanks = fill(wording, corpus.questions[at]) or []
        return Label.of(corpus.examples[at], corpus.table, corpus.entries[at], blanks)

    return Group({wording: [label(wording, at) for at in own] for wording, own in members.items()})


def _explain(
    corpus: Corpus, search: Search, wording: Wording, members: Sequence[int], is_tried: bool
) -> list[Group]:
    """Search for a wording's rule. If it has none, take a blank with few fillers for wording."""
    whole = _group(corpus, {wording: members})
    if not is_tried or not search.can_afford(len(members)):
        return [whole]
    if wording.count(BLANK) <= MAX_BLANKS:
        whole = whole.searched(search)
    blanks = zip(*(label.blanks for label in whole.labels), strict=True)
    fillers = [len({part.words for part in own}) for own in blanks]
    is_settled = whole.saving > 0 and not whole.fits[0].wrong
    if is_settled or not fillers or min(fillers) > min(_FEW_FILLERS, (len(members) + 1) // 2):
        return [whole]
    blank, finer = fillers.index(min(fillers)), dict[Wording, list[int]]()
    for at, label in zip(members, whole.labels, strict=True):
        finer.setdefault(fixed(wording, blank, label.blanks[blank]), []).append(at)
    parts = [g for own, ats in finer.items() for g in _explain(corpus, search, own, ats, is_tried)]
    return parts if sum(max(0, g.saving) for g in parts) > max(0, whole.saving) else [whole]


def _judge(groups: Sequence[Group], search: Search) -> tuple[list[Lesson], list[Asked]]:
    """Return the rules that are worth keeping, and the wordings that have none."""
    sure = sum(len(group.labels) for group in groups if group.is_sure)
    prior = PRIOR_BITS * sure / max(1, sum(len(group.labels) for group in groups))
    lessons, others = list[Lesson](), list[Asked]()
    for group in groups:
        saving = group.saving + prior
        if saving > 0 and _fits_enough(lesson := group.lesson(search, saving)):
            lessons.append(lesson)
        else:
            others += group.asked()
    return lessons, others


def _fits_enough(lesson: Lesson) -> bool:
    """Wrong labels explain only so many misses. A rule with more is a rough guess."""
    expected = _WRONG_SHARE * lesson.labels
    deviation = math.sqrt(expected * (1 - _WRONG_SHARE))
    return lesson.labels - lesson.fitted <= expected + _DEVIATIONS * deviation


def _members(
    corpus: Corpus, wordings: Sequence[Asked], among: Iterable[int]
) -> dict[Wording, list[int]]:
    members: dict[Wording, list[int]] = {}
    for at in sorted(among):
        for asked in wordings:
            blanks = fill(asked.words, corpus.questions[at])
            if blanks is not None and is_like(blanks, asked.blanks):
                members.setdefault(asked.words, []).append(at)
                break
    return members


def _taught(lesson: Lesson, group: Group, search: Search) -> tuple[Lesson, bool]:
    """Let a few more labels choose among a lesson's rules, and say whether one fits them all."""
    lexer, labels = search.table.lexer, group.labels
    rivals = [Rival(lesson.rule, 1), *lesson.rivals]
    fitted = [
        sum(x.is_given_by(search.run(rival.rule, x).answer, lexer) for x in labels)
        for rival in rivals
    ]
    best, *rest = (rival for rival, n in zip(rivals, fitted, strict=True) if n == max(fitted))
    taught = replace(
        lesson,
        rule=best.rule,
        rivals=tuple(Rival(rival.rule, rival.weight / best.weight) for rival in rest),
        labels=lesson.labels + len(labels),
        fitted=lesson.fitted + max(fitted),
    )
    return taught, max(fitted) == len(labels)


def _besides(earlier: Sequence[Lesson], lessons: Sequence[Lesson]) -> list[Lesson]:
    """Return the earlier lessons, without the wordings that have a new one."""
    ruled = {asked.words for lesson in lessons for asked in lesson.wordings}
    kept = (
        replace(lesson, wordings=tuple(one for one in lesson.wordings if one.words not in ruled))
        for lesson in earlier
    )
    return [lesson for lesson in kept if lesson.wordings]

"""Learning rules from labelled questions.

Each wording gets a search. Wordings that one rule explains are pooled. A rule is kept if it saves
more bits than it takes, which a rule that fits by chance seldom does.
"""

import math
from collections.abc import Collection, Sequence
from functools import cached_property

from relnet.data.examples import ExactMatch, Example, TableAnswer
from relnet.rules.learning.corpus import Corpus
from relnet.rules.learning.groups import MAX_LABELS, PRIOR_BITS, Group
from relnet.rules.learning.labels import Label
from relnet.rules.learning.pooling import MAX_WORDINGS, pool
from relnet.rules.learning.search import FEW_LABELS, Search
from relnet.rules.learning.wordings import MAX_SLOTS, find_wordings, fixed, values_of
from relnet.rules.questions import Question, words_of
from relnet.rules.rule import Rule, RuleSet, Wording
from relnet.rules.wordings import BLANK, Key, match
from relnet.text.quantities import DecimalMark, learn_decimal_mark

_FEW_FILLERS = 3  # A slot with no more may be a part of the wording.
_WRONG_SHARE, _DEVIATIONS = 0.1, 2.3  # Of labels; and how far past that chance may take one rule.
MAX_OTHERS = 500


class Learner:
    """`fields` are a table's questions, which name nothing in their stories."""

    def __init__(
        self, examples: Sequence[Example], metric: ExactMatch, fields: Collection[str] = ()
    ) -> None:
        learnable = [one for one in examples if not isinstance(one.answer, TableAnswer)]
        self._corpus = corpus = Corpus(learnable, metric.tokeniser.entry_start)
        self._search, self._metric, self._fields = Search(corpus), metric, fields
        self._questions = [
            Question(x.query.question.text, corpus.date_order) for x in corpus.examples
        ]
        self._ruled, self._failed = list[Group](), set[Key]()
        self._labels: dict[tuple[Key, int], Label] = {}

    def learn(self, held_out: Collection[Example] = ()) -> RuleSet:
        """Learn from all but these. A later call keeps each rule that new labels uphold."""
        hidden, search = set(map(id, held_out)), self._search
        left = [at for at, one in enumerate(self._corpus.examples) if id(one) not in hidden]
        groups = []
        for earlier in self._ruled:
            members = self._members(earlier, left)
            if (group := self._upheld(earlier, members)) is not None:
                groups.append(group)
                left = [at for at in left if not any(at in own for own in members.values())]
        wordings = find_wordings({at: self._questions[at] for at in left}, self._is_name)
        for rank, (key, own) in enumerate(wordings.items()):
            may_differ = key not in self._failed or FEW_LABELS <= len(own) <= MAX_LABELS
            groups += self._explain(key, own, is_tried=rank < MAX_WORDINGS and may_differ)
        rules, others = self._judge(pool(groups, search))
        return RuleSet(tuple(rules), tuple(others[:MAX_OTHERS]), date_order=self._corpus.date_order)

    def _is_name(self, at: int, text: str) -> bool:
        return self._questions[at].text not in self._fields and self._corpus.passages[at].has(text)

    @cached_property
    def _mark(self) -> DecimalMark:
        """Where nothing shows it, a label of 1.250 is more likely a decimal than a thousand."""
        answers = [
            word for one in self._corpus.examples for item in one.answer for word in words_of(item)
        ]
        texts = self._corpus.texts[:: 1 + len(self._corpus.texts) // 300]
        told = (word for text in texts for word in words_of(text[:1000]))
        return learn_decimal_mark(answers) or learn_decimal_mark(told) or "."

    def _group(self, members: dict[Key, list[int]]) -> Group:
        def label(key: Key, at: int) -> Label:
            if (key, at) not in self._labels:
                values, corpus = values_of(key, self._questions[at]), self._corpus
                self._labels[key, at] = Label.of(
                    corpus.examples[at], corpus.passages[at], values, self._mark
                )
            return self._labels[key, at]

        return Group({key: [label(key, at) for at in own] for key, own in members.items()})

    def _members(self, group: Group, among: Sequence[int]) -> dict[Key, list[int]]:
        members: dict[Key, list[int]] = {}
        for at in among:
            for key, wording in zip(group.by_wording, group.wordings, strict=True):
                if match(wording, self._questions[at]) is not None:
                    members.setdefault(key, []).append(at)
                    break
        return members

    def _upheld(self, earlier: Group, members: dict[Key, list[int]]) -> Group | None:
        group, search = self._group(members), self._search
        if not group.labels:
            return None
        fits = search.rank([fit.program for fit in earlier.fits], group.sample, group.costs)
        misses = [
            len(search.fit(own[0].program, one.labels, one.costs).wrong) if own else math.inf
            for own, one in ((fits, group), (earlier.fits, earlier))
        ]
        return Group(group.by_wording, fits) if misses[0] <= misses[1] else None

    def _explain(self, key: Key, members: list[int], *, is_tried: bool) -> list[Group]:
        """Search for a wording's rule. If it has none, take a slot with few fillers for wording."""
        whole = self._group({key: members})
        if not is_tried or not self._search.can_afford(len(members)):
            return [whole]
        if key.count(BLANK) <= MAX_SLOTS:
            whole = whole.searched(self._search)
        slots = zip(*(label.values for label in whole.labels), strict=True)
        fillers = [len({part.words for part in own}) for own in slots]
        is_settled = whole.saving > 0 and not whole.fits[0].wrong
        for one in whole.fits[0].program.conditions if is_settled else ():
            # A value that never changes is above or below many a field by chance.
            is_settled &= one.comparisons == ("=",) or fillers[one.slots[0]] > 1
        if is_settled or not fillers or min(fillers) > min(_FEW_FILLERS, (len(members) + 1) // 2):
            return [whole]
        slot, finer = fillers.index(min(fillers)), dict[Key, list[int]]()
        for at, label in zip(members, whole.labels, strict=True):
            finer.setdefault(fixed(key, slot, label.values[slot]), []).append(at)
        parts = [
            g for own, ats in finer.items() for g in self._explain(own, ats, is_tried=is_tried)
        ]
        return parts if sum(max(0, g.saving) for g in parts) > max(0, whole.saving) else [whole]

    def _judge(self, groups: Sequence[Group]) -> tuple[list[Rule], list[Wording]]:
        """Return the rules that are worth keeping, and the wordings that have none."""
        sure = sum(len(group.labels) for group in groups if group.is_sure)
        prior = PRIOR_BITS * sure / max(1, sum(len(group.labels) for group in groups))
        rules, others, self._ruled = list[Rule](), list[Wording](), []
        for group in groups:
            saving = group.saving + prior
            group = group.refined(self._search) if saving > 0 and group.fits else group
            fits = group.finalists(self._search) if saving > 0 and group.fits else []
            if fits and fits_enough(len(group.labels), len(fits[0].wrong)):
                rule = group.rule(fits, self._search, self._metric, saving)
                if rule.fitted and fits_enough(rule.labels, rule.labels - rule.fitted):
                    rules.append(rule)
                    self._ruled.append(group)
                    continue
            others += group.wordings
            self._failed.update(group.by_wording)
        return rules, others


def fits_enough(labels: int, misses: int) -> bool:
    """Wrong labels explain only so many misses. A rule with more is a rough guess."""
    expected = _WRONG_SHARE * labels
    return misses <= expected + _DEVIATIONS * math.sqrt(expected * (1 - _WRONG_SHARE))

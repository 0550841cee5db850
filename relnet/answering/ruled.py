"""Rules in front of a network, which gets the questions that have none."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from relnet.answerer import RULES_FILE, Answerer, Candidates, LearntRule, Obstacle, Saved, Words
from relnet.data.examples import Answer
from relnet.doubts import Doubt
from relnet.errors import RuleError
from relnet.rules import evidence, running
from relnet.rules.paraphrases import latest_text
from relnet.rules.questions import Part
from relnet.rules.routing import Fit, Route, Router
from relnet.rules.rule import Rule, RuleSet
from relnet.rules.rules_file import format_rules
from relnet.rules.verdict import is_beyond, judge
from relnet.text.excerpt import Excerpt
from relnet.text.query import Query
from relnet.text.story import Story
from relnet.text.tokeniser import Sentence

# A story that only stands in for a table has this note: a function that gives, for a result and its
# rule, a story of the entries that are the evidence, and the result as it points into that.
STAGE = "stage"

_REPLY_SECONDS = 1e-4
_MAX_GUESSED_FROM = 5_000  # Sentences.
_NETWORK_LIMITS = {
    "none": "It has no network, so it answers no other question.",
    "brief": "Its network was hardly trained, so it declines a question with no rule.",
}


class _Shown(Sequence[int]):
    """The sentences of the evidence. They are found on use, since that splits a long story."""

    def __init__(self, find: Callable[[], dict[int, float]]) -> None:
        self._find = find

    @functools.cached_property
    def weights(self) -> dict[int, float]:
        return dict(sorted(self._find().items()))

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, at: Any) -> Any:
        return list(self.weights)[at]


@dataclass(frozen=True, slots=True, kw_only=True)
class Answered(Excerpt):
    """A rule answers as it reads, so its excerpt is only the evidence."""

    candidates: Candidates
    shown: _Shown

    @property
    def is_truncated(self) -> bool:
        return False


class RuledAnswerer(Answerer):
    def __init__(self, network: Answerer, rule_set: RuleSet) -> None:
        self.rule_set, self.network = rule_set, network
        self._router = Router(rule_set, network.encoder)
        self.tokeniser, self.window = network.tokeniser, network.window
        self.encoder, self._entry_start = network.encoder, network.tokeniser.entry_start
        self.choices = network.choices
        self.is_network_used = rule_set.network in ("whole", "rest")

    @classmethod
    def load(cls, network: Answerer, saved: Saved) -> "RuledAnswerer":
        return cls(network, msgspec.json.decode(saved.files[RULES_FILE], type=RuleSet))

    def index(self, story: Story) -> None:
        running.keep_up(story, self._entry_start)
        if self.is_network_used:
            self.network.index(story)

    def warm_up(self, story: Story) -> None:
        running.warm_up(self.rule_set.rules, story, self._entry_start)

    def route(self, query: Query) -> Route | None:
        text, story = query.question.text, query.story
        return self._router.route(text, story, functools.partial(self._finds, story))

    def suggestions(self, question: Sentence) -> list[str]:
        return self._router.suggestions(question.text)

    def has_rule(self, query: Query) -> bool:
        return self.route(query) is not None

    def is_taught(self, query: Query) -> bool:
        return self._router.exact(query.question.text)[0]

    def select(self, query: Query) -> Excerpt:
        return self.select_all([query])[0]

    def select_all(self, queries: Sequence[Query]) -> list[Excerpt]:
        """One question about many stories is run on them together."""
        routes, alike = list(map(self.route, queries)), defaultdict[object, list[int]](list)
        for at, route in enumerate(routes):
            alike[route and (route.rule, *route.values.items())].append(at)
        excerpts = {at: self._unruled(queries[at]) for at in alike.pop(None, ())}
        for places in alike.values():
            first, stories = routes[places[0]], [queries[at].story for at in places]
            assert first
            results = running.run_all(first.rule, stories, self._entry_start, first.values)
            for at, result in zip(places, results, strict=True):
                excerpts[at] = self._answered(queries[at], routes[at] or first, result)
        return [excerpts[at] for at in range(len(queries))]

    def answer(
        self, excerpts: Sequence[Excerpt], count: int, *, unordered: bool, explain: bool = False
    ) -> list[Candidates]:
        left = [one for one in excerpts if not isinstance(one, Answered)]
        given = self.network.answer_all(left, count, unordered, explain)
        return [
            _first(x, count, explain) if isinstance(x, Answered) else next(given) for x in excerpts
        ]

    def words(self, excerpt: Excerpt) -> Words:
        if isinstance(excerpt, Answered):
            return Words((), excerpt.query.question.words, [], knows_question=True)
        return self.network.words(excerpt)

    def seconds(self, excerpt: Excerpt, *, explain: bool) -> float:
        if isinstance(excerpt, Answered):
            return _REPLY_SECONDS
        return self.network.seconds(excerpt, explain=explain)

    def obstacle(self, excerpt: Excerpt, answer: Answer) -> Obstacle | None:
        return None if isinstance(excerpt, Answered) else self.network.obstacle(excerpt, answer)

    def limits(self) -> list[str]:
        own = "A rule reads every entry, but only knows entries of the forms that it was made for."
        if not self.is_network_used:
            return [own, _NETWORK_LIMITS[self.rule_set.network]]
        return [own, "The network answers questions with no rule.", *self.network.limits()]

    def classes(self) -> Sequence[str]:
        return self.network.classes()

    def rules(self) -> list[LearntRule]:
        return [rule.present() for rule in self.rule_set.rules]

    def rules_file(self) -> str:
        return format_rules(self.rule_set.rules)

    def save(self) -> Saved:
        saved = self.network.save()
        return saved._replace(files={**saved.files, RULES_FILE: msgspec.json.encode(self.rule_set)})

    @property
    def reference(self) -> Answerer:
        return self.network.reference

    @property
    def is_compiled(self) -> bool:
        return self.network.is_compiled

    @property
    def uses_torch(self) -> bool:
        return self.network.uses_torch

    def _answered(self, query: Query, route: Route, result: running.Result) -> Excerpt:
        story, rule = query.story, route.rule
        has_form = functools.partial(running.has_form, rule, story, self._entry_start)
        answers, ruling = judge(route, result, has_form)
        is_untaught = is_beyond(route, result.matches) or result.has_unusual_value
        if route.fit == Fit.NEAREST and self._reads_freely:
            if not result.matches:
                return self.network.select(query)
            is_untaught = not result.sources  # More words mostly describe an entry to look up.
        may_read = rule.quotes and self.rule_set.network == "whole"
        if may_read and Doubt.CHANGED_FORMAT in ruling.doubts:
            # The network may still find the answer, in other words.
            return replace(self.network.select(query), is_untaught=is_untaught)
        if stage := story.notes.get(STAGE):
            story, result = stage(result, rule)
            query = replace(query, story=story)
        copied = evidence.quotes(story, result, is_written=rule.is_written) if rule.quotes else []
        shown = _Shown(functools.partial(evidence.weights, story, result, copied))
        candidates = Candidates(answers, (), [one.span for one in copied], ruling=ruling)
        return Answered(query, shown, is_untaught=is_untaught, candidates=candidates, shown=shown)

    @property
    def _reads_freely(self) -> bool:
        return self.is_network_used and self.phrasebook is not None and self.phrasebook.is_free

    def _finds(self, story: Story, rule: Rule, values: dict[str, Part]) -> bool:
        """Say whether a rule takes some entry, with the values of a question in new words."""
        names = [one.text.lower() for one in values.values() if not one.is_value]
        latest = latest_text(story) if names else ""
        try:
            is_there = all(name in latest for name in names)
            return is_there and running.takes_any(
                rule, story, self._entry_start, values, rule.where
            )
        except RuleError:
            return False

    def _unruled(self, query: Query) -> Excerpt:
        """A guess of a network that was hardly trained is not worth indexing a long story for."""
        if self.is_network_used:
            return self.network.select(query)
        if self.rule_set.network == "none" or len(query.story) <= _MAX_GUESSED_FROM:
            return replace(self.network.select(query), is_untaught=True)
        latest = query.story.only(range(len(query.story))[-self.window :])
        excerpt = self.network.select(replace(query, story=latest))
        return replace(excerpt, is_compacted=True, may_lack_facts=True, is_untaught=True)


def _first(answered: Answered, count: int, explain: bool) -> Candidates:
    weights = list(answered.shown.weights.values())[::-1] if explain else None
    return answered.candidates._replace(
        answers=answered.candidates.answers[:count], evidence=weights
    )

"""Collecting the wordings of training's questions, for a phrasebook."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from relnet.answerer import Answerer
from relnet.answering.marking import mark
from relnet.answering.phrasebook import Key, Phrasebook, Phrasing, Phrasings
from relnet.answering.ruled import RuledAnswerer
from relnet.answering.scores.signals import type_of
from relnet.data.examples import ExactMatch, Example
from relnet.text.names import Names
from relnet.text.values import is_value
from relnet.text.wording import Wording

_MAX_KNOWN = 300
_MAX_GROUPED = 30  # Wordings. Comparing them takes the square of this.
# Nothing is matched to the nearest wording unless those cover this share of the questions. In
# free text, the nearest is another question.
_MIN_COVERED, _MIN_USES = 0.9, 2
_MIN_TYPED = 10  # Labels, for a wording's answers to show their types.
_MIN_ONCE, _FREE_SHARE = 10, 0.03
_PROBES, _MIN_AGREEMENT = 8, 0.75


def learn_phrasings(
    model: Answerer, examples: Sequence[Example], wording: Wording, names: Names, metric: ExactMatch
) -> Phrasings:
    words = {word for example in examples for word in example.query.question.words}
    fillers = frozenset(word for word in words if word in names and not is_value(word))
    book = Phrasebook(wording, Phrasings(fillers=fillers), model.tokeniser)
    uses = defaultdict[Key, list[Example]](list)
    for example in examples:
        uses[book.cut(example.query.question).phrasing.key].append(example)
    commonest = sorted(uses.values(), key=len, reverse=True)[:_MAX_KNOWN]
    usual = [own for own in commonest[:_MAX_GROUPED] if len(own) >= _MIN_USES]
    is_closed = model.encoder and sum(map(len, usual)) >= _MIN_COVERED * len(examples)

    def agrees(own: Sequence[Example], other: Phrasing) -> bool:
        """Say whether these examples are still answered rightly in the other wording."""
        probes = []
        for example in [one for one in own if one.answer][:_PROBES]:
            phrasing, blanks = book.cut(example.query.question)
            if phrasing.kinds == other.kinds:
                question = model.tokeniser.tokenise(other.filled(blanks))
                probes.append(replace(example, query=replace(example.query, question=question)))
        return bool(probes) and mark(model, probes, metric).accuracy >= _MIN_AGREEMENT

    known = list[Phrasing]()
    for at, own in enumerate(commonest):
        group = None
        if is_closed and at < len(usual):
            firsts = (one for number, one in enumerate(known) if one.group == number)
            group = next((one.group for one in firsts if agrees(own, one)), at)
        types = {type_of(answer, model.tokeniser) for one in own for answer in one.answers}
        typed = frozenset(types if len(own) >= _MIN_TYPED else ())
        phrasing = book.cut(own[0].query.question).phrasing
        known.append(structs.replace(phrasing, group=group, answer_types=typed))
    # By Good and Turing, the share of wordings that are used once is the chance of a new one.
    counts = Counter[Key]()
    for key, own in uses.items():
        route = model.route(own[0].query) if isinstance(model, RuledAnswerer) else None
        values = {word for one in route.values.values() for word in one.words} if route else ()
        counts[tuple(word for word in key if word not in values and (word or not route))] += len(
            own
        )
    is_free = list(counts.values()).count(1) >= max(_MIN_ONCE, _FREE_SHARE * len(examples))
    return Phrasings(known=tuple(known), fillers=fillers, is_free=is_free)

"""The search screens programs on arrays. DuckDB, which runs the rule that is kept, must agree."""

import functools
import random

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from relnet.logs.sql import literal
from relnet.rules.learning import writing
from relnet.rules.learning.corpus import Corpus
from relnet.rules.learning.labels import Label
from relnet.rules.learning.program import (
    ENTRY_TIME,
    Condition,
    Field,
    Form,
    Predicate,
    Program,
    Style,
)
from relnet.rules.learning.screening import Selection
from relnet.rules.learning.search import Search
from relnet.rules.questions import Question
from relnet.rules.running import run
from tests.helpers.rules import examples


def has(word):
    return Predicate(f"has(text, {literal(word)})", word)


def field(regex, *, size="", is_many=False):
    extract = "regexp_extract_all" if is_many else "regexp_extract"
    return Field(f"{extract}(text, '{regex}', 1)", regex, size=size, is_many=is_many)


USER, JOB = field(r"by (\S+)"), field(r"(job-\d+)")
SIZE, TOOK = field(r"size (\S+)", size="number({})"), field(r"took (\S+)", size="quantity({})")
PORTS = field(r":(\d{4})", size="number({})", is_many=True)
TIMED, OPEN = replace(JOB, end=has("closed")), replace(JOB, end=has("closed"), is_open=True)
VALUES = Question("Ada 400 10:03").parts
CONDITIONS = [
    Condition((0,)),
    Condition((0,), field=USER),
    Condition((1,), (">",), SIZE),
    Condition((1,), ("<=",), PORTS),
    Condition((1,), (">=",), TOOK, "quantity({}, unit := 0.001)"),
    Condition((2,), (">",), ENTRY_TIME),
]
OUTCOMES = [
    Program("count"),
    Program("count", field=PORTS),
    Program("count", field=OPEN),
    Program("duration", field=ENTRY_TIME),
    Program("duration", field=SIZE),
    *(Program("distinct", field=one) for one in (USER, PORTS)),
    *(
        Program(how, field=x)
        for how in ("sum", "mean", "least", "greatest")
        for x in (SIZE, TOOK, PORTS, TIMED)
    ),
    *(
        Program("percentile", field=SIZE, rank=r, interpolates=i)
        for r in (0.5, 0.9)
        for i in (False, True)
    ),
    *(
        Program("share", base=b, is_share_of_asked=a)
        for b in (None, has("opened"))
        for a in (False, True)
    ),
    *(Program(how, field=x) for how in ("first", "last", "list") for x in (USER, PORTS, OPEN)),
    *(Program("commonest", field=USER, by=by, rank=n) for by in (None, SIZE) for n in (1, 3)),
    *(
        Program(how, field=x, by=by)
        for how in ("least", "greatest")
        for x, by in ((USER, SIZE), (PORTS, PORTS), (TIMED, TIMED))
    ),
]
FORMS = [
    Form(),
    Form((has("opened"),)),
    Form((has("opened"), has("failed")), is_either=True),
    Form(lacks=(has("closed"),)),
]


@functools.cache
def story(seed):
    rng, lines = random.Random(seed), []
    for minute in range(30):
        size = rng.choice(["-", rng.randrange(900), f"{rng.randrange(900)}.5"])
        ports = " ".join(f":{rng.choice([80, 300, 443, 8080]):04}" for _ in range(rng.randrange(3)))
        user, verb = (
            rng.choice(["ada", "Ada", "bo", "cy"]),
            rng.choice(["opened", "closed", "failed"]),
        )
        took = rng.choice([f"{rng.randrange(900)}ms", f"{rng.randrange(3)}s"])
        text = f"job-{rng.randrange(6)} {verb} by {user} size {size} took {took} {ports} ."
        text = f"message repeated 3 times: [ {text}]" if rng.random() < 0.15 else text
        lines.append(f"2026-03-12T10:{minute:02}:00+02:00 gate app: {text}")
    (example,) = examples([{"context": "\n".join(lines), "question": "So?", "answer": "0"}])
    return example, Search(Corpus([example], None))


@settings(max_examples=150, deadline=None)
@given(
    st.integers(0, 3),
    st.sampled_from(OUTCOMES),
    st.sampled_from(FORMS),
    st.lists(st.sampled_from(CONDITIONS), max_size=2, unique=True),
    st.sampled_from(["each", "none", "once"]),
)
def test_screening_agrees_with_duckdbs_answer_and_with_no_other(
    seed, outcome, form, conditions, folds
):
    example, search = story(seed)
    program = replace(outcome, form=form, conditions=tuple(conditions), folds=folds)
    program = replace(program, style=Style(places=4))
    rule, corpus = writing.rule(program, (), ()), search.corpus
    answer = run(rule, example.query.story, None, dict(zip("ABC", VALUES, strict=False))).answer

    def tried(items):
        own = type(example)(example.query, items)
        label = Label.of(own, corpus.passages[0], VALUES, ".")
        entries = search.taken(Form(), program.conditions, label)
        selection = Selection(corpus, label, entries, corpus.passing(form)[entries][None])
        return selection.tried(program), selection.may_give(program)

    (has_rows,), (agrees,), _ = (first := tried(answer))[0]
    if not has_rows:
        assert answer in ((), ("0",))
        return
    other = (*answer, "size") if program.quotes else (f"{float(answer[0]) + 1:.4f}",)
    assert agrees
    assert first[1]
    assert not tried(other)[0].agrees[0]

"""Whole models, on text as tools write it."""

import json
import random

import pytest

import relnet
from benchmarks import messy
from benchmarks.forms import FORMS, events
from benchmarks.look_alikes import LOOK_ALIKES
from relnet.data.records import RecordParser
from relnet.text.markup import plain
from tests.helpers import support
from tests.helpers.support import ENTRIES_STORE, FEATURES_STORE
from trainer.ui.views import answer_view

RECORDS = messy.familiar()[:60]


def like(name, count=300, seed=0):
    rng = random.Random(seed)
    return [LOOK_ALIKES[name](rng) for _ in range(count)]


@pytest.fixture(scope="module")
def incidents():
    return relnet.load(ENTRIES_STORE, "incidents")


@pytest.mark.parametrize("name", messy.FILES["incidents"])
def test_a_model_of_clean_logs_answers_messy_ones(incidents, name):
    assert relnet.evaluate(incidents, messy.MESSY / f"{name}.jsonl.gz").accuracy == 1


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_log_gives_its_answers_with_spans_in_the_original(incidents, form):
    records = [one | {"context": FORMS[form](events(one["context"]))} for one in RECORDS]

    given = incidents.ask_many(records)

    assert sum(p.answer == r["answer"] for p, r in zip(given, records, strict=True)) >= 58
    copied = [(p.answer, r["context"], p.spans) for p, r in zip(given, records, strict=True)]
    for answer, context, spans in copied:
        assert [plain(context[one.start : one.end]).text for one in spans] in ([answer], [])
    assert sum(bool(spans) for *_, spans in copied) > 30


def test_the_page_marks_an_answer_in_a_line_that_had_markup(incidents):
    query = incidents.parser().query(
        "[2026-05-09 09:55] \x1b[1mINC-7\x1b[0m assigned to **Tom Silva**!",
        "Current owner of INC-7?",
    )

    (line,) = answer_view(incidents, query)["lines"]

    assert line["parts"] == ["[2026-05-09 09:55] INC-7 assigned to ", "Tom Silva", "!"]


def test_a_ticket_that_nobody_took_gets_no_other_tickets_owner(incidents):
    asked = [r for r in messy.in_one_long_log(RECORDS) if r["answer"] == "unassigned"][:30]

    assert relnet.evaluate(incidents, asked).accuracy == 1


def test_a_later_line_in_new_words_is_read_if_it_names_the_questions_id(incidents):
    log = "[2026-05-09 09:55] INC-7 assigned to Leila Khan\n  at pool.take(Pool.java:9)\n"
    log += "  hook says that ownership of INC-7 has since moved elsewhere"

    given = incidents.ask(log, "Current owner of INC-7?", explain=True)

    assert (sorted(one.index for one in given.evidence), given.score < 0.9) == ([0, 2], True)


def test_an_earlier_archive_keeps_its_own_way_of_splitting():
    with pytest.raises(relnet.InputError, match="the limit is 200"):
        relnet.load(FEATURES_STORE, "incidents").ask("word " * 201, "Who?")


def test_an_id_is_found_in_a_files_name_in_an_entry_of_a_long_changelog():
    records = like("id-in-file-name", count=12, seed=1)
    log = "\n".join(one["context"] for one in records)

    given = relnet.load(ENTRIES_STORE, "fixes").ask_many([r | {"context": log} for r in records])

    assert [(one.answer, one.truncated) for one in given] == [(r["answer"], True) for r in records]


@pytest.mark.parametrize(("count", "is_sure"), [(2, True), (25, True), (60, False)])
def test_a_list_is_complete_or_else_scores_low(count, is_sure):
    cves = [f"CVE-2023-{1000 + number}" for number in range(count)]
    body = "".join(f"  * Mend a leak ({cve}).\n" for cve in cves)
    entry = f"foo (1.2-1) unstable; urgency=medium\n\n{body}\n -- Ada Lane <dev@example.org>"
    entry += "  Sun, 01 Mar 2026 10:00:00 +0000"

    given = relnet.load(ENTRIES_STORE, "lists").ask(entry, "Which CVEs does it fix?")

    assert (list(given.items) == cves, given.score > 0.5) == (is_sure, is_sure)


@pytest.mark.slow
def test_the_highest_of_many_prices_scores_low_if_only_some_were_read():
    rng = random.Random(0)

    def record(prices):
        lines = [f"The price was ${price}." for price in prices]
        return {
            "context": lines,
            "question": "What was the highest price?",
            "answer": f"${max(prices)}",
        }

    model = relnet.train(
        [record(rng.sample(range(10, 999), rng.randint(2, 6))) for _ in range(300)], no_rules=True
    )
    short, long = model.ask_many([record([5, 90, 20]), record([999, *range(100, 200)])])

    assert (short.answer, short.score > 0.9) == ("$90", True)
    assert (long.truncated, long.score < 0.5) == (True, True)


@pytest.mark.parametrize(
    ("line", "part"),
    [
        ("{} sent /srv/{}/a.txt", "{}"),
        ("{} added 0001-{}-fix.diff", "CVE-2023-{}"),
        ("{} paid {}", "{} kr."),
    ],
)
@pytest.mark.slow
def test_training_shows_which_parts_and_marks_answers_have(line, part):
    def record(number):
        user, answer = ("ada", "bo", "cy")[number % 3], part.format(1000 + number)
        return {
            "context": line.format(user, answer),
            "question": f"What of {user}?",
            "answer": answer,
        }

    model = relnet.train(list(map(record, range(60))), epochs=12)

    assert model.ask_many([record(77)])[0].answer == record(77)["answer"]


def test_entry_start_is_shown_stored_and_inherited(tmp_path):
    records = [
        {"context": f"job {n}\nok\njob x\nbad", "question": "How?", "answer": "ok"}
        for n in range(30)
    ]
    (tmp_path / "jobs.jsonl").write_text("\n".join(map(json.dumps, records)))

    shown = support.relnet("data", "check", tmp_path / "jobs.jsonl", "--entry-start", "job x")
    parent = relnet.train(records, entry_start="job x", epochs=1)
    child = relnet.train(records, start_from=parent, epochs=1)

    assert "4 sentences in 3 entries" in shown.stdout
    assert "'job x' to 'bad', 2 sentences" in shown.stdout
    assert child.parser().tokeniser.entry_start == "job x" != RecordParser().tokeniser.entry_start
    with pytest.raises(relnet.InputError, match="leave out --entry-start"):
        relnet.train(records, start_from=parent, entry_start="ok", epochs=1)


@pytest.mark.slow
@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_records_like_a_messy_file_teach_its_answer(name):
    assert relnet.evaluate(relnet.train(like(name)), messy.MESSY / f"{name}.jsonl.gz").accuracy == 1


@pytest.mark.slow
def test_a_task_whose_yes_or_no_needs_a_second_hop_goes_on_searching():
    rng, people = random.Random(0), ["Ada", "Bo", "Cy", "Di"]

    def record(number):
        rooms = dict(
            zip(rng.sample(people, 2), rng.sample(["hall", "attic", "yard"], 2), strict=True)
        )
        lit = dict(zip(rooms.values(), rng.sample(["on", "off"], 2), strict=True))
        story = [f"{who} is in the {room}." for who, room in rooms.items()]
        story += [f"The lamp of the {room} is {state}." for room, state in lit.items()]
        who = rng.choice([*rooms])
        asked = [
            (f"Where is {who}?", rooms[who]),
            (f"Can {who} see?", str(lit[rooms[who]] == "on")),
        ]
        return {"context": story} | dict(
            zip(("question", "answer"), asked[number % 2], strict=True)
        )

    records = list(map(record, range(700)))

    both, copied = (relnet.train(own, no_rules=True) for own in (records, records[::2]))

    assert [one.answerer.selector.method for one in (both, copied)] == ["search", "rank"]

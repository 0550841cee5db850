"""Written rules, from their file to a served version."""

import json

import pytest

import relnet
from benchmarks import made_up_logs
from relnet.registry.store import DEFAULT_STORE
from tests.helpers import support
from tests.helpers.rules import rule_text

pytestmark = pytest.mark.filterwarnings("ignore::relnet.TrainingWarning")

WEB = made_up_logs.records("web", 10, 0, lines=40)
COUNTS, SUMS = ([one for one in WEB if one["kind"] == kind] for kind in ("count", "sum"))
ASKED = "How many requests came from {ip}?"
RIGHT, WRONG = "starts_with(text, $ip || ' ')", "starts_with(text, $ip || ' ') AND line > 9"
BY_METHOD = r"""SELECT regexp_extract(text, '"(\w+)', 1) AS method, count(*) AS n
    FROM taken GROUP BY 1 ORDER BY 1"""
LOG = '10:00:01 "GET /"\n10:00:02 "PUT /"\n10:00:03 "GET /"'


@pytest.fixture
def train(tmp_path):
    def run(text, records=None, **options):
        (file := tmp_path / "rules.toml").write_text(text)
        return relnet.train(records, rules=file, task="web", store=tmp_path / "store", **options)

    return run


def test_a_rule_with_no_labels_answers_and_says_that_it_is_unchecked(tmp_path):
    (tmp_path / "rules.toml").write_text(rule_text(select=BY_METHOD, question="By method?"))
    labels = [[["GET", 2], ["PUT", 1.0]], {"rows": [["GET", 2], ["PUT", 2]]}]
    records = [{"context": LOG, "question": "By method?", "answer": one} for one in labels]
    (tmp_path / "test.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in records))

    def run(*arguments):
        return support.relnet(*arguments, "--task", "web", cwd=tmp_path)

    trained = run("train", "--rules", "rules.toml")
    shown = run("predict", "--context", LOG, "--question", "by method")
    scored = run("evaluate", "--data", "test.jsonl", "--json", "--report", "report.html")
    model = relnet.load(tmp_path / DEFAULT_STORE, "web")
    reply = model.ask(LOG, "By method?", explain=True).reply()

    assert "the rule 'one' is unchecked" in trained.stderr
    assert [line.split() for line in shown.stdout.splitlines()[2:]] == [["GET", "2"], ["PUT", "1"]]
    assert support.json_lines(scored)[0]["accuracy"] == 0.5
    assert reply["table"] == {"columns": ["method", "n"], "rows": [["GET", 2], ["PUT", 1]]}
    assert (reply["items"], reply["doubts"], reply["matches"]) == (["GET", "PUT"], ["unchecked"], 3)
    assert (len(reply["evidence"]), reply["sql"].endswith(BY_METHOD)) == (3, True)
    assert list(model.archive.files) == ["rules.json"]
    assert model.ask(LOG, "Who came by 10.0.0.1?").score == 0


@pytest.mark.parametrize("count", [2, 10])
def test_labels_test_a_rule_and_the_gate_refuses_a_worse_one(train, count):
    model = train(rule_text(RIGHT, question=ASKED), COUNTS[:count])

    assert model.rules[0].record == f"fits {count} of {count} labels"
    assert (model.ask_many(COUNTS)[0].score > 0.9, model.uses_torch) == (True, False)
    with pytest.raises(relnet.ModelRefused, match="below the 100"):
        train(rule_text(WRONG, question=ASKED), COUNTS[:count])
    with pytest.raises(relnet.ModelRefused, match="no labels"):
        train(rule_text("line > 0 AND text = $ip", question=ASKED), min_accuracy=0.5)
    assert train(rule_text(RIGHT, question=ASKED), COUNTS[:count]).version == model.version


@pytest.mark.slow
def test_an_edited_rule_wins_over_what_is_learnt_also_later(train, tmp_path):
    store, asked = tmp_path / "store", [COUNTS[0], SUMS[0]]
    relnet.train([*COUNTS, *SUMS], task="web", store=store)
    support.relnet("rules", "--task", "web", "--store", store, "--export", tmp_path / "out.toml")
    support.relnet(
        "rules", "--task", "web", "--store", store, "--export", tmp_path / "out.toml", status=2
    )
    rules = (tmp_path / "out.toml").read_text().split("\n\n")
    edited = "\n\n".join(f"{x}\nselect = 'SELECT 7'" if "requests" in x else x for x in rules)
    expected = ["7", *SUMS[0]["answer"]]

    added = train(edited)
    taught = relnet.train(
        [*COUNTS, *SUMS], task="web", store=store, start_from="current", tolerance=1
    )

    assert [one.answer for one in added.ask_many(asked)] == expected
    assert [one.doubts for one in added.ask_many(asked)] == [["unchecked"], []]
    assert [one.answer for one in taught.ask_many(asked)] == expected
    again = train(edited, [*COUNTS, *SUMS], tolerance=1)
    assert again.ask("10:00:01 up", SUMS[0]["question"]).doubts == ["changed_format"]
    assert sorted((one.is_written, one.fitted > 5) for one in taught.rules) == [
        (False, True),
        (True, False),
    ]


def test_labels_of_other_questions_are_learnt_beside_a_written_rule(train):
    model = train(rule_text(RIGHT, question=ASKED), [*COUNTS, *SUMS])

    assert [(one.is_written, one.fitted) for one in model.rules] == [(True, 10), (False, 10)]
    assert model.archive.description.data["valid"] >= len(COUNTS)
    with pytest.raises(relnet.ModelRefused):
        train(rule_text(WRONG, question=ASKED), [*COUNTS, *SUMS])


def test_a_written_rules_answer_has_its_span(train):
    model = train(
        rule_text("contains(text, 'PUT')", r"SELECT regexp_extract(text, '[A-Z]+') FROM taken")
    )

    (span,) = model.ask(LOG, "What about it?").spans

    assert (span.index, LOG[span.start : span.end]) == (1, "PUT")

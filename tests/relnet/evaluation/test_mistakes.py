"""Finding mistakes, comparing versions and picking records, in Python and by command."""

import dataclasses
import datetime
import json
import math
from itertools import islice, product

import pandas
import pytest

import relnet as api
from relnet.data.records import RecordParser
from relnet.data.sources import read_source
from relnet.evaluation.comparison import mcnemar
from relnet.evaluation.picking import by_worth
from relnet.networks.recurrent.selection.selector import Selector
from relnet.registry.store import open_store
from relnet.registry.versions import new_version
from relnet.text.wording import OTHER_WORDINGS, question_templates, wording_groups
from tests.helpers.support import FORMAT_1_STORE, RECURRENT_STORE, ROOT, STORY, json_lines, relnet
from trainer.commands.pick import pick

INCIDENTS = ROOT / "benchmarks/data/logs/incidents/test.jsonl.gz"
RECORDS = [
    {"id": 1, "context": STORY, "question": "Where is Ada?", "answer": "library", "Team": "a"},
    {"id": 2, "context": STORY, "question": "Where is Bruno?", "answer": "harbour", "Team": "a"},
    {"id": 3, "context": STORY, "question": "where is Ada", "answer": "moon", "Team": 7},
    {"id": 4, "context": [STORY], "question": "Is it 12 or 4?", "answers": ["nil", ["x", "z"]]},
]


@pytest.fixture(scope="module")
def predictor():
    return api.load(RECURRENT_STORE, "demo-where")


@pytest.fixture
def data(tmp_path):
    (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
    return tmp_path / "test.jsonl"


def excerpts(pairs):
    parser, selector = RecordParser(), Selector(method="latest", window=40)
    return [selector.select(parser.query(story, question)) for story, question in pairs]


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_the_incidents_have_the_wordings_that_they_were_made_from(case):
    queries = [one.query for one in read_source(INCIDENTS, "", RecordParser())]

    found = set(wording_groups(excerpts((case(q.context), case(q.question.text)) for q in queries)))

    assert len(found) == 15
    assert {"who did <name> get <id> from?", "who had <id> before <name>?"} < {
        *map(str.lower, found)
    }


def test_names_are_masked_in_a_script_without_case_or_spaces():
    names = ["田中", "佐藤", "山本太郎", "鈴木"]
    story = "".join(f"{name}は台所に行きました。" for name in names)
    pairs = [(f"{name}は台所に行きました。", f"{name}はどこですか") for name in names]

    assert set(question_templates(excerpts(pairs))) == {"<name>はどこですか"}
    assert question_templates(excerpts([(story, "誰が台所にいますか")])) == ["誰が台所にいますか"]


def test_verbs_and_steady_capitalised_nouns_are_not_names():
    story = "Ada opened T-1. Bo closed T-1. Cy reopened T-1. Der Preis und der Status von T-1."
    asked = [f"Who {verb} T-1?" for verb in ("opened", "closed", "reopened")]
    asked += ["Was ist der Preis von T-1?", "Was ist der Status von T-1?"]

    found = question_templates(excerpts((story, question) for question in asked * 5))

    assert found[:5] == [question.replace("T-1", "<id>") for question in asked]


def test_rare_wordings_of_free_text_go_by_their_first_words():
    words = ["".join(letters) for letters in product("abcdef", repeat=2)]
    asked = [f"How many {word} came?" for word in words] + ["Why?"] + ["Who left?"] * 5

    found = wording_groups(excerpts(("Ada left.", question) for question in asked))

    assert found == ["How many …"] * 36 + [OTHER_WORDINGS] + ["Who left?"] * 5


def test_accuracy_is_given_by_wording_and_by_field_worst_first(predictor):
    scorecard = api.evaluate(predictor, RECORDS)

    def groups(*by):
        return [(one.name, one.accuracy, one.questions) for one in scorecard.groups(*by)]

    assert (scorecard.accuracy, scorecard.questions) == (0.5, 4)
    assert groups() == [("Is it <number> or <number>?", 0, 1), ("Where is <name>?", 2 / 3, 3)]
    assert groups("team") == [("(missing)", 0, 1), ("7", 0, 1), ("a", 1, 2)]
    assert groups("team", "answer")[-1] == ("a, library", 1, 1)
    assert [one.prediction.id for one in scorecard.mistakes] == [3, 4]
    with pytest.raises(api.InputError, match=r"no record has the field 'kind'.*'team'"):
        scorecard.groups("kind")
    with pytest.raises(api.InputError, match="empty"):
        api.evaluate(predictor, [])


def test_a_folder_stands_for_its_test_split(predictor, data):
    assert api.evaluate(predictor, data.parent).accuracy == 0.5


def test_an_exported_mistake_is_plain_json_and_loses_no_field(predictor):
    own = {"answer": "draft", "reply": "thanks", "day": datetime.date(2026, 1, 2), "cost": math.nan}
    frame = pandas.DataFrame([{"body": STORY, "question": "Where is Ada?", "gold": "moon", **own}])

    (mistake,) = api.evaluate(predictor, frame, columns="context=body,answer=gold").mistakes
    record = json.loads(json.dumps(mistake.record(), allow_nan=False))

    assert (record["context"], record["answer"]) == (STORY, "moon")
    assert (record["original_answer"], record["original_reply"]) == ("draft", "thanks")
    assert (record["day"], record["cost"]) == ("2026-01-02", None)
    assert record["reply"]["answer"] == "library"


@pytest.mark.slow
def test_evaluate_groups_and_exports_mistakes_but_never_overwrites_data(data, tmp_path):
    out, before = tmp_path / "new/mistakes.jsonl", data.read_text()
    options = ["evaluate", "--data", data, "--task", "demo-where", "--store", RECURRENT_STORE]

    (row,) = json_lines(relnet(*options, "--by", "Team", "--mistakes", out, "--json"))
    shown = relnet(*options, "--mistakes", out).stdout
    relnet(*options, "--mistakes", data, status=2)

    assert (row["by"]["a"]["accuracy"], row["by"]["a"]["questions"]) == (1, 2)
    assert shown.index("Is it <number> or <number>?") < shown.index("Where is <name>?")
    first = json.loads(out.read_text().splitlines()[0])
    assert (first["id"], first["Team"], first["reply"]["answer"]) == (3, 7, "library")
    assert first["read_from"] == f"{data}:3"
    assert read_source(out, "", RecordParser()) == read_source(RECORDS[2:], "", RecordParser())
    assert data.read_text() == before


@pytest.mark.parametrize(("fixed", "broken"), [(0, 0), (5, 0), (6, 0), (3, 12), (700, 640)])
def test_the_p_value_is_that_of_the_exact_binomial_test(fixed, broken):
    tail = sum(math.comb(fixed + broken, heads) for heads in range(min(fixed, broken) + 1))

    assert mcnemar(fixed, broken) == pytest.approx(min(1, 2 * tail / 2 ** (fixed + broken)))


@pytest.mark.slow
def test_compare_counts_what_was_fixed_and_broken_and_list_tells_validation_sets_apart(
    predictor, trained_store, tmp_path
):
    old = api.load(FORMAT_1_STORE, "demo-where")
    data = {**predictor.archive.description.data, "valid_sha256": "abcdef" * 10}
    later = dataclasses.replace(predictor.archive.description, version=new_version(), data=data)
    if later.version < old.version:  # The stored one was made under another clock.
        later = dataclasses.replace(later, version=f"2999{later.version[4:]}")
    open_store(str(trained_store)).add(dataclasses.replace(predictor.archive, description=later))
    # Only the recurrent model can copy a new word. Its answer to the last is the wrong label.
    copied = {"context": "Ada walked to the zoo.", "question": "Where is Ada?", "answer": "zoo"}
    guessed = old.ask(copied["context"], copied["question"]).answer
    records = [RECORDS[0], *[copied] * 9, {**copied, "answer": guessed, "Team": "b"}]
    (file := tmp_path / "week.json").write_text(json.dumps(records))
    store = ["--task", "demo-where", "--store", trained_store]
    options = ["compare", "--data", file, *store]
    backwards = ["--version", later.version, "--version", "current"]

    (row,) = json_lines(relnet(*options, "--by", "team", "--json"))
    shown = relnet(*options, *backwards).stdout
    listed = relnet("list", *store)

    assert (row["before_version"], row["after_version"]) == (old.version, later.version)
    assert (row["before_accuracy"], row["after_accuracy"]) == (2 / 11, 10 / 11)
    assert (row["fixed"], row["broken"], row["significant"]) == (9, 1, True)
    assert [(name, one["fixed"], one["broken"]) for name, one in row["by"].items()] == [
        ("b", 0, 1),
        ("(missing)", 9, 0),
        ("a", 0, 0),
    ]
    assert "1 fixed, 9 broken.\nThat is worse, by more than chance (p = 0.021)." in shown
    assert not api.compare(old, predictor, records[:5]).overall.significant
    current, other = listed.stdout.splitlines()[-2:]
    assert ("(" in current, "%)" in other) == (False, True)
    assert "relnet compare" in listed.stderr


def test_compare_needs_two_versions(data):
    options = ["compare", "--data", data, "--task", "demo-where", "--store", RECURRENT_STORE]

    assert "two versions" in relnet(*options, status=2).stderr


def test_doubt_comes_first_until_a_wording_has_been_picked_often():
    doubts = [0.1, 0.9, 0.9, 0.9, 0.9, 0.6]
    features = [[frozenset([wording])] for wording in "abbbbc"]

    assert list(islice(by_worth(doubts, features), 4)) == [1, 2, 5, 3]


def test_pick_writes_unsure_records_once_each_for_someone_to_label(predictor, tmp_path):
    sure = {"context": STORY, "question": "Where is Ada?"}
    unsure = {"id": "x", "context": STORY, "question": "Hvor er hun på?", "team": "a"}
    (pool := tmp_path / "pool.json").write_text(json.dumps([sure, unsure, unsure]))
    options = ["pick", "--data", pool, "--task", "demo-where", "--store", RECURRENT_STORE]

    (record,) = json_lines(relnet(*options, "--count", 1))
    relnet(*options, "--out", pool, status=2)

    assert record.items() >= (unsure | {"answer": None}).items()
    assert [one.index for one in api.pick(predictor, pool)] == [1, 0]
    with pytest.raises(api.InputError, match="count"):
        api.pick(predictor, pool, 0)


def test_pick_keeps_an_out_that_appears_while_it_runs(tmp_path, monkeypatch):
    (pool := tmp_path / "pool.json").write_text(
        json.dumps([{"context": STORY, "question": "Who?"}])
    )
    out, load = tmp_path / "picked.jsonl", api.load
    monkeypatch.setattr(api, "load", lambda *given: out.write_text("mine") and load(*given))

    with pytest.raises(api.InputError, match="appeared meanwhile"):
        pick([str(pool)], "demo-where", out=out, store=str(RECURRENT_STORE))

    assert out.read_text() == "mine"
    assert json.loads((tmp_path / "picked-2.jsonl").read_text())["question"] == "Who?"


def test_python_checks_data_as_the_command_does(data):
    found = api.check_data(RECORDS[:3], test=data, window=2)

    assert (found.sizes["train"].questions, found.sizes["test"].past_window) == (3, 4)
    assert found.contradictory_questions == 1
    assert found.overlaps["test"].in_training == 0.75
    assert ("test", "absent") in [(one.split, one.reason) for one in found.unreachable]
    assert list(api.check_data(data).sizes) == ["test"]

"""Reading, training on and scoring a table with a row for each story."""

import json

import openpyxl
import pandas
import pytest

import relnet
from relnet.data.examples import LABELLED_BY, Holdout
from relnet.data.fields import parse_fields
from relnet.data.holdout import make_dataset
from relnet.data.records import RecordParser
from relnet.data.sources import read_source
from relnet.llm.reading import read_data
from serving.worker.answering import answer
from serving.worker.response import respond
from tests.helpers.support import FORMAT_3_STORE, json_lines, read_request
from tests.helpers.support import relnet as command
from tests.helpers.tables import FIELDS, TABLE_STORE, rows, typed, write_csv

ROWS = rows(12, seed=1)


def read(source, fields=FIELDS, **options):
    examples = read_source(source, "records", RecordParser(fields=fields, **options))
    return [(one.query.context, one.query.question.text, one.answer) for one in examples]


def expected(given):
    return [
        (row["context"], question, tuple(filter(None, items)))
        for row in given
        for question, items in [
            ("total", [row["total"]]),
            ("Who signed it?", [row["signer"]]),
            ("orders", row["orders"].split(",")),
        ]
    ]


@pytest.fixture(scope="module")
def model():
    return relnet.load(TABLE_STORE, "invoices")


@pytest.mark.parametrize(
    ("given", "fields"),
    [
        ("total, who=Who signed it?", {"total": "total", "who": "Who signed it?"}),
        (
            "who=Who, if anyone, signed?, total,",
            {"who": "Who, if anyone, signed?", "total": "total"},
        ),
        ("a=The sum, b=The date,c", {"a": "The sum", "b": "The date", "c": "c"}),
        (["a,b", "c=Is x=1?"], {"a,b": "a,b", "c": "Is x=1?"}),
        ({"total": None}, {"total": "total"}),
    ],
)
def test_a_field_is_a_name_with_perhaps_a_question(given, fields):
    assert parse_fields(given) == fields


@pytest.mark.parametrize("given", ["a,A", "a=Who?,b=who?", "=Who?", "a=?", 7])
def test_fields_that_cannot_be_told_apart_or_asked_are_refused(given):
    with pytest.raises(relnet.InputError, match="fields"):
        parse_fields(given)


def test_every_format_gives_the_same_questions(tmp_path):
    records = list(map(typed, ROWS))
    sparse = [{name: value for name, value in one.items() if value} for one in records]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, sparse)))
    (tmp_path / "a.json").write_text(json.dumps({"data": records}, indent=2))
    pandas.DataFrame(records).to_parquet(tmp_path / "a.parquet")
    book = openpyxl.Workbook()
    for row in [["Invoices"], [], ["Story", "TOTAL", "signer ", "orders"], *map(dict.values, ROWS)]:
        book.active.append(list(row))
    book.save(tmp_path / "a.xlsx")
    write_csv(tmp_path / "a.csv", ROWS, delimiter=";")

    for source in [records, pandas.DataFrame(records), *tmp_path.iterdir()]:
        assert read(source) == expected(ROWS), source


def test_records_of_one_question_are_read_beside_a_table():
    saved = {"context": "Signed by Ada.", "question": "Who signed it?", "answer": "Ada"}

    assert read([typed(ROWS[0]), saved])[3:] == [("Signed by Ada.", "Who signed it?", ("Ada",))]


def test_a_field_may_have_the_name_of_a_records_own():
    row = {"body": "Ticket T-1 is a bug.", "id": "T-1", "label": "bug", "question": "other"}

    assert [one[1:] for one in read([row], "id,label", columns="context=body")] == [
        ("id", ("T-1",)),
        ("label", ("bug",)),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("context,total,signer\nA b.,1,c", "'orders' is missing; the fields are 'context'"),
        ("text,total,signer,orders\nA b.,1,c,d", "names the columns context, total, signer"),
        ("context,total,signer,orders\nA, b.,1,c,", "a.csv:2: the header has 4 cells"),
        ("context,total,total,signer,orders\nA b.,1,1,c,d", "'total' is there twice"),
        ('context,total,signer,orders\nA b.,1,c,"[1, x]"', "a.csv:2: in 'orders', .* printed list"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)

    with pytest.raises(relnet.InputError, match=message):
        read(tmp_path / "a.csv")


@pytest.mark.slow
def test_the_commands_train_on_a_table_and_report_each_field_and_whole_rows(tmp_path):
    (data := tmp_path / "bills").mkdir()
    test = rows(20, seed=2)
    test[0]["total"] = test[0]["signer"] = test[1]["total"] = "wrong"
    write_csv(data / "train.csv", rows(30))
    write_csv(data / "test.csv", test)
    common = ["--data", data, "--store", tmp_path / "store"]

    (checked,) = json_lines(command("data", "check", data, "--fields", FIELDS, "--json"))
    command("train", *common, "--fields", FIELDS)
    (scored,) = json_lines(command("evaluate", *common, "--json"))

    assert list(checked["fields"]) == ["total", "signer", "orders"]
    assert checked["fields"]["total"]["filled"] == 1 > checked["fields"]["signer"]["filled"]
    assert scored["rows_right"] == 18 / 20
    mistakes = {name: field["mistakes"] for name, field in scored["fields"].items()}
    assert mistakes == {"total": 2, "signer": 1, "orders": 0}


@pytest.mark.slow
def test_names_that_the_stories_hold_get_a_rule_each_and_a_long_list_is_learnt():
    def row(number, count):
        ids = [f"PO-{number * 1_000 + at}" for at in range(count)]
        story = f"colour: c{number}x size: {number + 7}\n" + "\n".join(f"Has {x}." for x in ids)
        fields = {"colour": f"c{number}x", "size": str(number + 7), "has": ids}
        return {"context": story} | fields

    records = [row(number, 300 if number == 20 else number % 4) for number in range(10, 30)]
    trained = relnet.train(records, fields=["colour", "size", "has"])

    assert len(trained.rules) == 3
    assert relnet.evaluate(trained, [row(77, 250), row(78, 0)]).rows_right == 1


def test_the_evidence_of_a_sum_has_the_sentence_that_its_value_stands_in(model):
    story = "Invoice INV-1 from Acme.\nNet amount: $4.00.\nTotal with tax: $4.80.\nThank you."

    given = model.ask(story, "total", explain=True)

    assert "Add up" in given.rule
    assert sorted(one.index for one in given.evidence) == [0, 2]


def test_a_folder_of_text_files_is_refused_once_where_there_are_no_fields(tmp_path):
    (tmp_path / "a.txt").write_text("Invoice INV-1 from Acme.")

    with pytest.raises(relnet.InputError, match="folder of text files, which have no questions"):
        read_data([tmp_path], RecordParser())


def test_rows_that_nobody_filled_in_are_warned_of():
    blank = [{"context": row["context"], "total": None} for row in rows(20, seed=3)]

    found = relnet.check_data([*map(typed, ROWS), *blank], fields=f"{FIELDS},date")

    assert any("no row has a value for 'date'" in one for one in found.warnings)
    assert any("20 of 32 rows" in one for one in found.warnings)


@pytest.mark.parametrize(("by_people", "holdout"), [(30, Holdout.PEOPLE), (0, Holdout.STORIES)])
def test_validation_takes_peoples_labels_and_says_when_it_has_none(by_people, holdout):
    records = list(map(typed, rows(200)))
    records[by_people:] = [one | {LABELLED_BY: "some-model"} for one in records[by_people:]]
    examples = read_source(records, "records", RecordParser(fields=FIELDS))

    dataset = make_dataset({"train": examples}, "", False)
    warnings = relnet.check_data(records, fields=FIELDS).warnings

    assert dataset.holdouts == {"": holdout}
    assert {one.is_model_labelled for one in dataset.valid} == {not by_people}
    assert len(dataset.valid) >= 30
    assert {x.query.story for x in dataset.valid}.isdisjoint(x.query.story for x in dataset.train)
    assert any("only a model's labels" in one for one in warnings) == (not by_people)


def test_the_most_doubtful_labels_are_the_wrong_ones(model, tmp_path):
    given = rows(20, seed=4)
    given[3]["total"], given[11]["signer"] = given[4]["total"], "Nobody Known"
    path, options = write_csv(tmp_path / "a.csv", given), ["--doubtful", "--count", 2]

    done = command("pick", "--task", "invoices", "--store", TABLE_STORE, "--data", path, *options)

    assert {one["answer"] for one in json_lines(done)} == {given[4]["total"], "Nobody Known"}
    assert {one.index for one in relnet.doubtful_labels(model, path)[:2]} == {9, 34}


def served(body, predictor):
    request = read_request(body, predictor)
    response = respond(request, answer(request.questions))
    return response.status, json.loads(response.body)


def test_a_request_for_fields_gets_a_reply_for_each(model):
    story = ROWS[0]["context"]

    status, reply = served({"id": 7, "context": story, "fields": True}, model)

    assert (status, list(reply), reply["id"]) == (200, ["id", "fields"], 7)
    assert reply["fields"] == {
        name: model.ask(story, question).reply() for name, question in model.fields.items()
    }
    assert list(reply["fields"]) == ["total", "signer", "orders"]
    assert served({"context": story, "question": "total", "fields": True}, model)[0] == 422


@pytest.mark.slow
def test_a_request_for_fields_that_cannot_be_met_is_refused(model):
    asked = {"context": "Signed by Ada.", "fields": True}

    assert served(asked | {"fields": ["total"]}, model)[0] == 422
    assert served([asked] * 400, model)[0] == 413
    assert "has no fields" in served(asked, relnet.load(FORMAT_3_STORE, "orders"))[1]["message"]

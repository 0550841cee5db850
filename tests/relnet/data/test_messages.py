"""Chats as lists of messages, and fields within nested records."""

import json

import pandas as pd
import pytest

import relnet
from relnet.data.export import to_record
from relnet.data.formats import parse_records
from relnet.data.records import RecordParser, gather
from tests.helpers.support import ENTRIES_STORE, read_request

MESSAGES = [
    {"role": "user", "content": "INC-7 assigned to Leila Khan"},
    {"role": "assistant", "content": None, "tool_calls": []},
    {"role": "user", "content": [{"type": "image"}, {"text": "**INC-7** assigned to Tom Silva"}]},
]
QUESTION = {"question": "Current owner of INC-7?"}


@pytest.fixture(scope="module")
def model():
    return relnet.load(ENTRIES_STORE, "incidents")


@pytest.mark.parametrize("field", ["messages", "context"])
def test_every_way_in_gives_a_span_within_the_messages_content(model, field, tmp_path):
    record = {field: MESSAGES} | QUESTION
    (tmp_path / "a.jsonl").write_text(json.dumps(record))
    pd.DataFrame([record]).to_csv(tmp_path / "a.csv", index=False)
    (asked,) = read_request(record, model).questions

    given = [model.ask_many(one)[0] for one in ([record], *sorted(tmp_path.iterdir()))]
    given += [model.ask(MESSAGES, QUESTION["question"]), *model.answer_excerpts([asked.excerpt])]

    for one in given:
        assert (one.answer, one.reply()["spans"]) == (
            "Tom Silva",
            [{"index": 2, "start": 22, "end": 31}],
        )


def test_messages_are_written_out_as_messages_again():
    example = RecordParser(labelled=False).record({"messages": MESSAGES} | QUESTION)

    record = to_record(example, labelled=False)

    assert record["context"][0] == MESSAGES[0]
    assert RecordParser(labelled=False).record(record).query == example.query


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([{"from": "ada", "text": "Hi"}], "needs a 'role' and a 'content'"),
        ([{"role": "user", "content": 7}], "must be text or a list of parts"),
        ([{"role": "user", "content": "Hi"}, "Hello"], "list of sentences or of messages"),
        ([{"role": "user", "content": ""}], "has no words"),
    ],
)
def test_a_bad_message_is_explained(model, messages, cause):
    with pytest.raises(relnet.InputError, match=cause):
        model.ask(messages, "Who?")


def test_nested_fields_are_named_with_dots():
    record = {"data": {"Text": "Ada left.", "q": "Who?"}, "notes": [{"a": "Bo"}, {"a": "Ada"}]}
    columns = "context=data.text,question=data.q,answer=notes.-1.a"

    def read(columns):
        text = json.dumps([record]).encode()
        return gather(parse_records(text, "a.json", RecordParser(columns=columns)))

    (example,) = read(columns)

    assert (example.query.context, example.answer) == ("Ada left.", ("Ada",))
    with pytest.raises(relnet.InputError, match=r"'data\.body' is missing"):
        read(columns.replace("data.text", "data.body"))

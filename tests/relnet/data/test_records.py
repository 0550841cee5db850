"""What a record's fields mean, which is the same in files, in Python and over HTTP."""

import json

import pytest

import relnet
from relnet.data.records import RecordParser
from relnet.errors import InputError
from serving.errors import InvalidField
from tests.helpers.files import as_csv, read
from tests.helpers.support import RECURRENT_STORE, read_request

ASKED = {"context": "Ada went to the loading dock.", "question": "Where is Ada?"}
DOCK, EITHER = (("dock",),), (("loading dock",), ("dock",))
SPANS = [{"text": text, "answer_start": 16} for text in ("loading dock", "dock", "loading dock")]


@pytest.fixture(scope="module")
def over_http():
    predictor = relnet.load(RECURRENT_STORE, "demo-where")
    return lambda body: read_request(body, predictor).entries[0]


@pytest.mark.parametrize(
    ("label", "answers"),
    [
        ({"answer": []}, ((),)),
        ({"answers": []}, ((),)),
        ({"answers": {"text": [], "answer_start": []}}, ((),)),
        ({"is_impossible": True}, ((),)),
        ({"is_impossible": True, "answer": "", "answers": SPANS}, ((),)),
        ({"answers": ["loading dock", "dock"]}, EITHER),
        ({"answers": SPANS, "is_impossible": False}, EITHER),
        ({"answers": {"text": ["loading dock", "dock"], "answer_start": [16, 24]}}, EITHER),
        ({"answers": [["map", "key"], "both"]}, (("map", "key"), ("both",))),
        ({"answers": "dock", "answer": None}, DOCK),
        ({"answers": ["hall", "dock"], "label": "dock"}, DOCK),
        ({"answer": SPANS[1:2]}, DOCK),
    ],
)
def test_every_way_to_give_answers_reads_alike_in_python_json_and_csv(label, answers):
    record = ASKED | label

    examples = [RecordParser().record(record), *read(json.dumps(record)), *read(as_csv([record]))]

    assert [example.answers for example in examples] == [answers] * 3


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        ({"answer": ""}, "answer is empty"),
        ({"answers": ""}, "answer is empty"),
        ({"answers": [""]}, "answer is empty"),
        ({"answer": "", "is_impossible": False}, "answer is empty"),
        ({"answer": SPANS}, "several spans"),
        ({"answers": [{"start": 16}]}, "an object with 'text'"),
    ],
)
def test_a_missing_or_unclear_label_is_not_taken_for_no_answer(label, cause):
    for data in (json.dumps(ASKED | label), as_csv([ASKED | label])):
        with pytest.raises(InputError, match=cause):
            read(data)


@pytest.mark.parametrize(
    ("given", "kept"),
    [(7, 7), (0, 0), (2.5, 2.5), ("007", "007"), (2**70, 2**70), (None, None), ({"a": 1}, None)],
)
def test_an_id_keeps_its_type_everywhere(over_http, given, kept):
    record, parser = ASKED | {"id": given}, RecordParser(labelled=False)

    ids = [
        parser.record(record).id,
        read(json.dumps(record), labelled=False)[0].id,
        over_http(record).id,
    ]

    assert [(type(one), one) for one in ids] == [(type(kept), kept)] * 3


@pytest.mark.parametrize(
    ("numbers", "texts"),
    [
        ({"context": ["Ada left.", 2024]}, (("Ada left.", "2024"), ASKED["question"])),
        ({"context": 2024}, ("2024", ASKED["question"])),
        ({"question": 2.5}, (ASKED["context"], "2.5")),
    ],
)
def test_a_number_is_text_in_a_file_but_refused_in_python_and_over_http(over_http, numbers, texts):
    record, (field,) = ASKED | numbers, numbers

    query = read(json.dumps(record), labelled=False)[0].query

    assert (query.context, query.question.text) == texts
    with pytest.raises(InputError, match=f"'{field}' must be text"):
        RecordParser(labelled=False).record(record)
    with pytest.raises(InvalidField, match=f"'{field}' must be text"):
        raise over_http(record).asked[0]


def test_other_fields_are_kept_with_their_types():
    (example,) = read(json.dumps(ASKED | {"answer": "dock", "id": 1, "kind": "where", "hops": 2}))

    assert example.fields == {"kind": "where", "hops": 2}


@pytest.mark.parametrize(
    "columns",
    [
        "context=Body, text,question=context, answers=gold,id=ticket",
        {"context": "body, text", "question": "Context", "answers": "gold", "id": "ticket"},
        "context=absent,context=body, text,question=context,answers=gold,id=ticket",
    ],
)
def test_named_columns_take_the_place_of_the_usual_ones(columns):
    record = {"Body, text": "Ada left.", "context": "Who?", "gold": ["Ada", "she"]}
    record |= {"label": "spam", "id": "1", "ticket": "INC-1"}

    for data in (json.dumps(record), as_csv([record])):
        (example,) = read(data, columns=columns)

        assert (example.query.context, example.query.question.text) == ("Ada left.", "Who?")
        assert (example.answers, example.id) == ((("Ada",), ("she",)), "INC-1")
        assert example.fields == {"label": "spam", "id": "1"}


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ("answer=glod", "'glod' is missing, which was named as the answer; .*'answer'"),
        ("id=ticket", "'ticket' is missing"),
        ("body=context", "takes FIELD=NAME.*the fields are context, .*question"),
        ("context", "takes FIELD=NAME"),
    ],
)
def test_a_slip_in_the_columns_is_refused(columns, cause):
    with pytest.raises(InputError, match=cause):
        read(as_csv([ASKED | {"answer": "dock"}]), columns=columns)

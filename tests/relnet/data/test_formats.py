"""One sample, as JSON Lines, CSV and bAbI text, saved in the ways that people save files."""

import csv
import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relnet.data.examples import Example
from relnet.data.formats import parse_records
from relnet.data.records import RecordParser, gather
from relnet.errors import InputError
from relnet.registry.fingerprint import data_hash
from tests.helpers.support import make_query

ROWS = [
    [
        "Dr. Lee sent 3.5 kg; it was late. It is at the loading dock.",
        "Where is it?",
        "loading dock",
    ],
    ['Zoë packed a 12" ruler, and tape.', "What is packed?", "ruler,tape"],
    ["Bay 7 holds 1,000 crates.", "Which bay is full?", "7"],
]
HEADER = ["context", "question", "answer"]
EXAMPLES = [
    Example(
        make_query(
            ("Dr. Lee sent 3.5 kg; it was late.", "It is at the loading dock."), "Where is it?"
        ),
        ("loading dock",),
    ),
    Example(make_query((ROWS[1][0],), "What is packed?"), ("ruler", "tape")),
    Example(make_query((ROWS[2][0],), "Which bay is full?"), ("7",)),
]


def table(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def json_lines(names=HEADER, context=lambda e: " ".join(e.query.context), **more):
    answers = ["loading dock", ["ruler", "tape"], 7]
    records = (
        dict(zip(names, (context(e), e.query.question.text, answer), strict=True)) | more
        for e, answer in zip(EXAMPLES, answers, strict=True)
    )
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def babi():
    texts = ([*e.query.context, f"{e.query.question.text}\t{','.join(e.answer)}"] for e in EXAMPLES)
    return "".join(f"{n} {line}\n" for lines in texts for n, line in enumerate(lines, 1))


def read(text, name, **options):
    data = text if isinstance(text, bytes) else text.encode()
    return gather(parse_records(data, name, RecordParser(**options)))


SAMPLES = {"a.csv": table(), "a.jsonl": json_lines(), "a.txt": babi()}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    "save",
    [
        pytest.param(str, id="clean"),
        pytest.param(lambda text: "\ufeff" + text, id="byte-order mark"),
        pytest.param(lambda text: text.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(lambda text: text.replace("\n", "\r"), id="CR"),
        pytest.param(lambda text: "\n" + text.replace("\n", "\n \n\n"), id="blank lines"),
        pytest.param(lambda text: re.sub(r"\b \b", "\xa0 ", text), id="odd spaces"),
        pytest.param(str.rstrip, id="no last line end"),
    ],
)
def test_every_format_gives_the_same_records_however_it_is_saved(name, save):
    text = save(SAMPLES[name])

    assert (
        data_hash(read(text, name))
        == data_hash(read(text, "standard input"))
        == data_hash(EXAMPLES)
    )


@pytest.mark.parametrize(
    "text",
    [
        *(pytest.param(table(delimiter=one), id=repr(one)) for one in ";\t|"),
        pytest.param(table(quoting=csv.QUOTE_ALL), id="all quoted"),
        pytest.param(table(quoting=csv.QUOTE_ALL).replace('","', '", "'), id="spaced"),
        pytest.param(table([[" STORY", "Question ", "Label"], *ROWS]), id="other names"),
        pytest.param(table([row[::-1] for row in [HEADER, *ROWS]]), id="other order"),
        pytest.param(
            table([["", *HEADER, "label"], *(["1", *row, "x"] for row in ROWS)]), id="more columns"
        ),
        pytest.param(table([[*HEADER, "note"], *ROWS]), id="unused cells left off"),
        pytest.param(table([HEADER, *([*row, "", ""] for row in ROWS)]), id="trailing commas"),
        pytest.param('Our "question, answer" set\n,,\n' + table(), id="title"),
        pytest.param("1 March export\n" + table(delimiter="\t"), id="numbered title"),
        pytest.param("Columns: id, story, question, answer\n\n" + table(), id="title of columns"),
        pytest.param(table([[*HEADER, "Notes\n(optional)"], *ROWS]), id="wrapped heading"),
        pytest.param(table([[*HEADER, ""], *([*r, "x"] for r in ROWS)]), id="unnamed column"),
        pytest.param(
            table([HEADER, ROWS[0]]) + "\ufeff" + table([["Story", *HEADER[1:]], *ROWS[1:]]),
            id="joined files with marks",
        ),
        pytest.param("sep=;\n" + table(delimiter=";"), id="Excel's hint"),
        pytest.param(table([HEADER, ROWS[0], ["", "", ""], HEADER, *ROWS[1:]]), id="joined files"),
        pytest.param(table([HEADER, [ROWS[0][0].replace(" It", "\nIt"), *ROWS[0][1:]], *ROWS[1:]])),
    ],
)
def test_tables_read_the_same_from_any_spreadsheet(text):
    assert read(text, "a.csv") == read(text, "a.txt") == EXAMPLES


@pytest.mark.parametrize(
    "text",
    [
        json_lines(["Story", "QUESTION", "label"]),
        json_lines(context=lambda example: [f" {one}" for one in (*example.query.context, "")]),
        json_lines(id=3, label={"by": None}),
    ],
)
def test_json_fields_may_be_named_and_typed_in_other_ways(text):
    assert data_hash(read(text, "a.jsonl")) == data_hash(EXAMPLES)


@pytest.mark.parametrize(
    ("answer", "items"),
    [("2.50", ("2.50",)), ("true", ("true",)), ('[1, "b"]', ("1", "b")), ('"a,b"', ("a,b",))],
)
def test_a_json_answer_stays_as_it_was_typed(answer, items):
    (example,) = read(f'{{"context": "A\u2028b", "question": "c", "answer": {answer}}}', "a.jsonl")

    assert example.answer == items


@pytest.mark.parametrize(
    "text",
    [
        table([row[:2] for row in [HEADER, *ROWS]]),
        table([HEADER, *([*row[:2], ""] for row in ROWS)]),
        json_lines(answer=None),
        re.sub(r"\t.*", "", babi()),
        *SAMPLES.values(),
    ],
)
def test_questions_to_be_answered_need_no_answer(text):
    assert read(text, "-", labelled=False) == [Example(e.query, ()) for e in EXAMPLES]


GOOD = '{"context": "a", "question": "b", "answer": "c"}\n'


@pytest.mark.parametrize(
    ("name", "text", "line", "cause"),
    [
        ("a.csv", "\na,b,c\n", 2, "expected a header"),
        ("a.csv", "Title\ncontext,question\n", 2, "'answer' is missing"),
        ("a.csv", "context,question,answer,Answer\n", 1, "'answer' is there twice"),
        ("a.csv", 'context,question,answer\n"a\nb",c,d\na,b,c,d\n', 4, "row has 4.*in quotes"),
        ("a.csv", "context,question,answer,note\nFirst, Ada left.,Who?,Ada,\n", 2, "row has 5"),
        ("a.csv", "context,question,answer\nTotal\n", 2, "header has 3"),
        ("a.csv", 'context,question,answer\na,b,c\n"a,b,c\na,b,c\n', 3, "never closed"),
        ("a.csv", "context,question,answer\na,b, \n", 2, "answer is empty"),
        ("a.csv", "context,question,answer\n,b,c\n", 2, "context has no words"),
        ("a.csv", "context,question,answer\nZoë,b,c\n".encode("cp1252"), 2, "not UTF-8"),
        ("a.csv", b"context,question,answer\ra,b,c\r\xeb,b,c", 3, "not UTF-8"),
        ("a.csv", "context,question,answer,note\nSo, Ada left.,Who?,Ada\n", 2, "too far right"),
        ("a.csv", "context,question,answer\na,b,c\nquestion,context,answer\n", 3, "second header"),
        ("a.csv", "context,question,answer\na,b,['c' 'd']\n", 2, "printed list"),
        ("a.txt", "id,text,query,answer\n1,a,b,c\n", 1, "expected a header"),
        ("a.csv", table().encode("utf-16"), 1, "not UTF-8"),
        ("a.jsonl", GOOD + GOOD[:-3], 2, "not JSON at column"),
        ("a.jsonl", f"[\n{GOOD}{GOOD}]", 3, "Expecting ','"),
        ("a.jsonl", GOOD + "[" * 100_000, 2, "nested too deeply"),
        ("a.jsonl", GOOD + '"text"', 2, "expected an object"),
        ("a.jsonl", GOOD.replace("question", "query"), 1, "'question' is missing"),
        ("a.jsonl", GOOD.replace("}", ', "answer": "d"}'), 1, "same key twice"),
        ("a.jsonl", GOOD.replace('"a"', '[["a"]]'), 1, "'context' must be text"),
        ("a.jsonl", GOOD.replace('"b"', "null"), 1, "'question' must be text"),
        *(
            ("a.jsonl", GOOD.replace('"c"', answer), 1, "the answer (must be|is empty)")
            for answer in ("null", "NaN", '["a", ""]', "{}", "[[[1]]]")
        ),
        ("a.jsonl", GOOD.replace('"c"', json.dumps(["+"] * 1001)), 1, "the limit is 1,000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_read_is_reported_by_file_and_line(name, text, line, cause):
    with pytest.raises(InputError, match=f"^{name}:{line}: .*{cause}"):
        read(text, name)


def test_the_first_ten_faults_are_reported_together():
    with pytest.raises(InputError) as raised:
        read((GOOD + "{}\n") * 50, "a.jsonl")

    assert re.findall(r"a\.jsonl:(\d+)", str(raised.value)) == [str(n) for n in range(2, 21, 2)]


@pytest.mark.parametrize("text", ["", "\n \n", "context,question,answer\n,,\n"])
def test_a_file_without_records_is_refused(text):
    with pytest.raises(InputError, match="holds no questions"):
        read(text, "a.csv")


def test_a_cell_may_be_as_long_as_a_story():
    (example,) = read(table([HEADER, [("word " * 99 + "end. ") * 500, "b", "c"]]), "a.csv")

    assert len(example.query.story) == 500


@given(st.sampled_from(list(SAMPLES)), st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(name, data):
    text = SAMPLES[name]
    at = data.draw(st.integers(0, len(text)))
    damaged = text[:at] + data.draw(st.text('",;\t\n\r\0[{1', max_size=3)) + text[at + 1 :]

    try:
        outcome = all(example.answer for example in read(damaged, name))
    except InputError as error:
        outcome = str(error).startswith(name)

    assert outcome


@given(st.sampled_from(list(SAMPLES)), st.binary(max_size=60))
def test_any_bytes_are_read_or_refused_by_name(name, data):
    try:
        outcome = bool(read(data, name))
    except InputError as error:
        outcome = str(error).startswith(name)

    assert outcome


_WORD = st.text("abzé水7", min_size=1, max_size=5).map("w{}".format)
_PHRASE = st.builds(str.join, st.sampled_from([" ", ", ", '" ', "; "]), st.lists(_WORD, min_size=1))


@given(st.lists(st.tuples(_PHRASE, _PHRASE, _WORD), min_size=1), st.sampled_from(",;\t"))
def test_records_come_back_as_they_were_written(rows, delimiter):
    examples = [
        Example(make_query((story,), question), (answer,)) for story, question, answer in rows
    ]
    lines = "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in rows)

    assert read(table([HEADER, *rows], delimiter=delimiter), "a.csv") == examples
    assert read(lines, "a.jsonl") == examples
    assert read("".join("1 {}\n2 {}\t{}\n".format(*row) for row in rows), "a.txt") == examples

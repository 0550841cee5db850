"""The same records in every format, and what each format does with files that are not plain."""

import bz2
import datetime
import gzip
import io
import json
import lzma
import pickle
import subprocess
import sys
import zipfile
from decimal import Decimal

import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relnet.data.examples import ExactMatch
from relnet.data.number_format import show
from relnet.data.records import Fault
from relnet.errors import InputError
from relnet.text.tokeniser import Tokeniser
from tests.helpers.files import (
    WRITERS,
    as_csv,
    as_json_lines,
    as_parquet,
    as_rows,
    check,
    read,
    xls,
    xlsx,
)
from tests.helpers.support import INPUTS

RECORDS = [
    {"id": "a", "context": 'Zoë took a 12" ruler, and tape.', "question": "Who?", "answer": "Zoë"},
    {"id": "b", "context": "Ada left.\nBo paid $4.50.", "question": "How much?", "answer": "$4.50"},
    {"id": "c", "context": "Bay 7 is full.", "question": "Which bay?", "answer": "7"},
]
HEADER, *ROWS = as_rows(RECORDS)
NULLS = pyarrow.nulls(10**6)
GOOD = json.dumps(RECORDS[2])


def awkward(name):
    return gzip.decompress((INPUTS / "files" / f"{name}.gz").read_bytes())


def records_of(examples):
    rows = ((e.id, e.query.context, e.query.question.text, *e.answer) for e in examples)
    return [dict(zip(HEADER, row, strict=True)) for row in rows]


def outcomes(data, name="standard input"):
    return [one.where if isinstance(one, Fault) else one.answer for one in check(data, name)]


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return file.getvalue()


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_records_by_name_by_content_and_compressed(suffix):
    data = WRITERS[suffix](RECORDS)
    renamed = WRITERS[suffix]([dict(zip("nbqg", row, strict=True)) for row in ROWS])

    assert records_of(read(data, f"a{suffix}")) == records_of(read(data)) == RECORDS
    assert records_of(read(gzip.compress(data), f"a{suffix.upper()}.GZ")) == RECORDS
    assert records_of(read(gzip.compress(data))) == RECORDS
    assert records_of(read(renamed, columns="id=n,context=b,question=q,answer=g")) == RECORDS


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_bad_record_keeps_its_place_and_its_id(suffix):
    data = WRITERS[suffix]([RECORDS[0], RECORDS[1] | {"question": ""}, RECORDS[2]])

    first, fault, last = check(data, f"a{suffix}")

    assert records_of([first, last]) == RECORDS[::2]
    assert (fault.id, str(fault.error)) == ("b", "the question has no words")
    lines = {".jsonl": ":2", ".json": ":8", ".ndjson": ":1: data[1]", ".parquet": ": row 2"}
    lines |= {".csv": ":3", ".tsv": ":3", ".xlsx": "[Sheet]:3", ".xls": "[Sheet]:3"}
    assert fault.where == f"a{suffix}{lines[suffix]}"


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv", ".tsv", ".parquet"])
@settings(max_examples=30)
@given(st.lists(st.text(' \r\n\t\ufeff\u2028\xa0,";é', max_size=4), min_size=3, max_size=3))
def test_a_context_is_kept_exactly_so_that_offsets_hold(suffix, gaps):
    context = "{}Ada left.{}Bo came.{}".format(*gaps)
    record = {"context": context, "question": "Who?", "answer": "Bo"}

    examples = read(WRITERS[suffix]([record, record]), f"a{suffix}")

    assert [example.query.context for example in examples] == [context, context]


@pytest.mark.parametrize("suffix", WRITERS)
@settings(max_examples=30)
@given(st.data())
def test_a_damaged_file_of_any_format_is_read_or_refused_by_name(suffix, data):
    whole = WRITERS[suffix](RECORDS)
    if data.draw(st.booleans()):
        whole = gzip.compress(whole)
    at = int(data.draw(st.floats(0, 1)) * len(whole))
    rest = data.draw(st.sampled_from([b"", whole[at + 1 :]]))

    try:
        outcome = bool(read(whole[:at] + data.draw(st.binary(max_size=2)) + rest, f"a{suffix}"))
    except InputError as error:
        outcome = str(error).startswith(f"a{suffix}")

    assert outcome


@pytest.mark.parametrize("indent", [None, 1])
def test_squad_gives_each_question_its_paragraph_and_title(indent):
    spans = [{"text": "the dock", "answer_start": 12}, {"text": "dock", "answer_start": 16}]
    asked = [
        {"id": "q1", "question": "Where is Ada?", "answers": spans},
        {"id": "q2", "question": "Where is Bo?", "answers": [], "is_impossible": True},
    ]
    paragraphs = [{"context": "Ada went to the dock.", "qas": asked}, {"context": "Hm", "qas": []}]
    squad = {
        "version": "v2.0",
        "label": "export",
        "data": [{"title": "Ada", "paragraphs": paragraphs}],
    }

    first, second = read(json.dumps(squad, indent=indent), "dev-v2.0.json")
    del asked[1]["question"]

    assert (first.id, first.answers) == ("q1", (("the dock",), ("dock",)))
    assert (second.id, second.answers, second.fields["title"]) == ("q2", ((),), "Ada")
    assert first.query.context == second.query.context == "Ada went to the dock."
    assert outcomes(json.dumps(squad), "a")[1] == "a:1: data[0].paragraphs[0].qas[1]"


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        "".join(json.dumps(one, indent=2) for one in RECORDS),
        "\ufeff[\r\n" + ",\r\n".join(map(json.dumps, RECORDS)) + ",\r\n]\r\n",
        json.dumps(RECORDS[:1], indent=1) + "\ufeff" + json.dumps(RECORDS[1:], indent=1),
        json.dumps({"label": "export", "results": RECORDS}, indent=1),
        json.dumps({row[0]: dict(zip(HEADER[1:], row[1:], strict=True)) for row in ROWS}),
    ],
    ids=["array", "indented objects", "last comma", "joined", "wrapped", "keyed by id"],
)
def test_json_may_hold_its_records_in_other_ways(text):
    assert records_of(read(text, "a.json")) == RECORDS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{GOOD[:-5]}\n{GOOD}\n", ["a:1", ("7",)]),
        (f'[\n{GOOD},\n{GOOD[:-1]}, "id": 1}},\nnull,\n{GOOD}]', [("7",), "a:3", "a:4", ("7",)]),
        ("1 Ada left.\n2 Who?\t\t1\n3 Who?\tAda\n", ["a:2", ("Ada",)]),
        ('context,question,answer\n"Ada left.,Who?,Ada\nBo left.,Who?,Bo\n', ["a:2", ("Bo",)]),
        ('context,question,answer\n"Ada" left.,Who?,Ada\nBo left.,Who?,Bo\n', ["a:2", ("Bo",)]),
    ],
)
def test_reading_goes_on_after_a_line_that_cannot_be_parsed(text, expected):
    assert outcomes(text, "a") == expected


def test_reading_stops_where_the_next_record_cannot_be_found():
    with pytest.raises(InputError, match=r"^a.json:\d+: .*cut off"):
        check(WRITERS[".json"](RECORDS)[:-9], "a.json")
    for above in ("// An export", "```json"):
        with pytest.raises(InputError, match=r"^a.json:1: not JSON at column 1"):
            check(f"{above}\n{json.dumps(RECORDS, indent=1)}", "a.json")
    with pytest.raises(InputError, match=r"^a.csv:2: .*never closed"):
        check('context,question,answer\n"Ada left.\nBo left.,Who?,Bo\n', "a.csv")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("open-quote.tsv", ["open-quote.tsv:2", ("cellar",), ("office",), ("garden",)]),
        ("span-cell.csv", [("cellar",)]),
        ("dict-cell.csv", [("cellar",)]),
        ("number-list-cell.csv", ["number-list-cell.csv:2", ("4", "9"), ()]),
        ("stray-question-mark.txt", [("wolf",)]),
    ],
)
def test_awkward_files_are_read_rightly_or_refused_by_line(name, expected):
    assert outcomes(awkward(name), name) == expected


def test_a_labels_full_stop_does_not_make_a_right_answer_wrong():
    (example,) = read(awkward("label-full-stop.jsonl"))

    assert example.answer == ("cellar.",)
    assert ExactMatch(Tokeniser(), unordered=False).is_correct(("cellar",), example)


def test_stray_quotes_are_told_from_a_context_of_several_lines():
    swallowed = awkward("open-quote.tsv").decode().replace("\t", ",")
    contexts = ["Ada, Bo, Cy left.\nDi came.", "1,000 or 2,000 left\nDi came", "a,b,c\nDi came."]
    records = [{"context": one, "question": "Who came?", "answer": "Di"} for one in contexts]

    assert outcomes(swallowed, "a.csv") == ["a.csv:2", ("cellar",), ("office",), ("garden",)]
    assert [example.query.context for example in read(as_csv(records))] == contexts


@pytest.mark.parametrize(
    ("cell", "answer"),
    [
        ("['map', \"O'Neil\"]", ("map", "O'Neil")),
        ("('map', 'key')", ("map", "key")),
        ("[2.50, 3]", ("2.50", "3")),
        ("[REDACTED]", ("[REDACTED]",)),
        ("[09:14]", ("[09:14]",)),
        ("[0, 1)", ("[0, 1)",)),
        ("['map' 'key']", None),
        ("[map, key]", None),
        ("{'map', 'key'}", None),
        ("[np.str_('map')]", None),
        ("array(['map'], dtype=object)", None),
        ("{'text': array(['map'], dtype=object)}", None),
        (",", None),
    ],
)
def test_a_printed_value_is_read_or_refused_but_never_taken_for_text(cell, answer):
    record = {"context": "[09:14] Ada left.", "question": "What?", "answer": cell}

    assert outcomes(as_csv([record])) == [answer or "standard input:2"]


def test_a_printed_list_of_sentences_is_a_list():
    (example,) = read(as_csv([RECORDS[0] | {"context": ["Ada left", "Bo came"]}]))

    assert example.query.context == ("Ada left", "Bo came")


@pytest.mark.parametrize("workbook", [xlsx, xls])
def test_a_workbook_gives_every_visible_sheet_of_records(workbook):
    data = workbook(
        Notes=[["Ask Ada about any question."]],
        March=[["March export"], [], [None, *HEADER], [], [None, *ROWS[0], None, "checked"]],
        Old=[HEADER, ROWS[0]],
        Empty=[],
        Devices=[HEADER, ROWS[1], [" ", ""], HEADER, [*ROWS[2][:3], 7.0]],
        hidden=["Old"],
    )

    examples = read(data, "a")

    assert records_of(examples) == RECORDS
    assert [f"{e.file}:{e.line}" for e in examples] == [
        "a[March]:5",
        "a[Devices]:2",
        "a[Devices]:5",
    ]


@pytest.mark.parametrize("workbook", [xlsx, xls])
def test_cells_are_read_as_they_are_shown(workbook):
    day = datetime.date(2024, 3, 30)
    shown = {"7": 7.0, "$4.50": (4.5, '"$"0.00'), "30/03/2024": (day, "dd/mm/yyyy"), "TRUE": True}
    rows = [[number, *ROWS[0][1:3], cell] for number, cell in enumerate(shown.values())]

    examples = read(workbook(Sheet=[HEADER, *rows]))

    assert [(e.id, *e.answer) for e in examples] == list(enumerate(shown))


MOMENT = datetime.datetime(2024, 3, 5, 14, 7)


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (1e15, "General", "1000000000000000"),
        (-7, "@", "-7"),
        (0.155, "0.0%", "15.5%"),
        (2.5, "0", "3"),
        (0.5, "#.0#", ".5"),
        (42, "00000", "00042"),
        (5550123, "000-0000", "555-0123"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (-4.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($4.50)"),
        (3.5, '0.0" kg"', "3.5 kg"),
        (1500, "0.00E+00", "1500"),
        (MOMENT, "d mmm yy h:mm AM/PM", "5 Mar 24 2:07 PM"),
        (MOMENT, "YYYY-MM-DD HH:MM:SS", "2024-03-05 14:07:00"),
        (MOMENT, "[$-409]mmmm\\ d\\,\\ yyyy;@", "March 5, 2024"),
        (MOMENT, "m/d/yy h:mm", "2024-03-05 14:07"),
        (MOMENT.replace(hour=0, minute=0), "mm-dd-yy", "2024-03-05"),
        (datetime.time(9, 5), "h:mm", "9:05"),
        (MOMENT, "[$-407]dddd\\, d. mmmm yyyy", "Dienstag, 5. März 2024"),
        (MOMENT, "[$-fr-FR]d mmmm yyyy", "5 mars 2024"),
        (MOMENT, "[$-415]d mmmm", "5 marca"),
        (MOMENT, "[$-415]mmmm yyyy", "marzec 2024"),
        (MOMENT, "[$-1010409]d mmmm", "5 March"),
        (MOMENT, 'yyyy"年"m"月"d"日"', "2024年3月5日"),
    ],
)
def test_a_number_format_is_applied(value, code, text):
    assert show(value, code) == text


@pytest.mark.parametrize("workbook", [xlsx, xls])
def test_a_duration_is_read_as_it_is_shown(workbook, caplog):
    shown = {
        "[mm]:ss": "1805:07",
        "[hh]:mm": "30:05",
        "[h]:mm:ss": "30:05:07",
        "[s].0": "108307.0",
        '[h]" h "mm" min"': "30 h 05 min",
    }
    rows = [[*ROWS[0][:3], (108_307 / 86_400, code)] for code in shown]
    rows.append([*ROWS[0][:3], (1 / 24, "[hh]:mm")])

    examples = read(workbook(Sheet=[HEADER, *rows]))

    assert [one.answer[0] for one in examples] == [*shown.values(), "01:00"]
    assert not caplog.text


@pytest.mark.parametrize("workbook", [xlsx, xls])
@pytest.mark.parametrize("code", [31, 57, 58, '[$-411]ggge"年"m"月"d"日"', "[$-FC19]d mmmm yyyy"])
def test_a_date_whose_look_is_not_known_is_read_as_iso_with_a_warning(workbook, code, caplog):
    date = 45_356, code

    (unused,) = read(workbook(Sheet=[[*HEADER, "day"], [*ROWS[0], date]]), "a")
    assert not caplog.text
    (used,) = read(workbook(Sheet=[HEADER, [*ROWS[0][:3], date]]), "a")

    assert unused.fields["day"] == used.answer[0] == "2024-03-05"
    assert "a[Sheet]:2: a cell is read as 2024-03-05" in caplog.text


def test_nanoseconds_in_parquet_need_no_pandas(tmp_path):
    duration = pyarrow.duration("ns")
    columns = {
        "took": pyarrow.array([1], duration),
        "at": pyarrow.array([1], pyarrow.time64("ns")),
        "laps": pyarrow.array([[1]], pyarrow.list_(duration)),
        "trace": pyarrow.array([{"a": 1}], pyarrow.struct({"a": pyarrow.timestamp("ns")})),
        "steps": pyarrow.array([[("a", 1)]], pyarrow.map_(pyarrow.string(), duration)),
    }
    table = pyarrow.table({name: [value] for name, value in RECORDS[0].items()} | columns)
    (path := tmp_path / "a.parquet").write_bytes(as_parquet(table))
    (tmp_path / "pandas.py").write_text("raise ImportError")
    code = f"import relnet; print(relnet.check_data({str(path)!r}))"

    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)

    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("sheets", "cause"),
    [
        (
            {"Training": [HEADER, *ROWS], "Test": [HEADER, *ROWS]},
            "'Training', 'Test'.*own workbook",
        ),
        ({"S": [["Export"], ["body", "q"]]}, r"a\[S\]:2: expected a header.*'body'.*--columns"),
        ({"S": [HEADER, [*ROWS[0][:3], "#N/A"]]}, r"a\[S\]:2: .*error #N/A"),
        ({"S": [HEADER, ROWS[0][:3]]}, r"a\[S\]:2: the answer is empty"),
        ({"S": []}, "holds no questions"),
    ],
)
def test_a_workbook_that_would_be_misread_is_refused(sheets, cause):
    with pytest.raises(InputError, match=cause):
        read(xlsx(**sheets), "a")


@pytest.mark.parametrize(
    ("column", "answers"),
    [
        (pyarrow.array([7.0, 0.1], pyarrow.float32()), [("7",), ("0.1",)]),
        ([Decimal("4.50")], [("4.50",)]),
        ([datetime.datetime(2024, 3, 30)], [("2024-03-30",)]),
        (pyarrow.array([10**9 + 1], pyarrow.timestamp("ns")), [("1970-01-01 00:00:01",)]),
        ([["map", "key"], []], [("map", "key"), ()]),
        ([{"text": ["dock"], "answer_start": [4]}], [("dock",)]),
        (pyarrow.array(["a,b", None]).dictionary_encode(), [("a,b",), "a: row 2"]),
    ],
)
def test_parquet_columns_may_have_any_usual_type(column, answers):
    asked = {name: [RECORDS[0][name]] * len(column) for name in ("context", "question")}

    assert outcomes(as_parquet(pyarrow.table(asked | {"answer": column})), "a") == answers


def test_without_pyarrow_the_extra_is_named(monkeypatch):
    data = as_parquet(RECORDS)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)

    with pytest.raises(InputError, match=r"relnet\[parquet\]"):
        read(data)


def test_no_heavy_reader_is_imported_until_a_file_needs_it():
    heavy = {"pyarrow", "openpyxl", "xlrd", "narwhals", "pandas"}
    code = (
        f"import sys, trainer.cli, relnet.data.sources; sys.exit(bool({heavy} & set(sys.modules)))"
    )

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b"%PDF-1.7\n1 0 obj\n", "a PDF document"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "a Word document"),
        (zipped({"train.csv": as_csv(RECORDS)}), "a zip archive"),
        (pickle.dumps(RECORDS), "a Python pickle"),
        (gzip.compress(pickle.dumps(RECORDS)), "a Python pickle"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", r"an image \(png\)"),
        (bz2.compress(as_csv(RECORDS))[:-9], "a damaged or cut-off compressed file"),
        (gzip.compress(lzma.compress(as_csv(RECORDS)), mtime=0), "a xz archive"),
        (b"<!DOCTYPE html><title>Sign in</title>", "an HTML or XML document"),
        (gzip.compress(as_csv(RECORDS))[:-9], "a damaged or cut-off compressed file"),
        (as_parquet(RECORDS)[:-9], "a damaged or cut-off Parquet file"),
        (xlsx(Sheet=ROWS)[:-99], "a damaged or cut-off Excel file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_named_for_what_it_is(data, kind):
    with pytest.raises(InputError, match=f"^a.csv is {kind}"):
        read(data, "a.csv")


def test_text_that_starts_like_a_signature_is_still_text():
    assert records_of(read(b"BMW export\n" + as_csv(RECORDS))) == RECORDS


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: gzip.compress(b"\n" * 2**22) * 5_000, id="gzip of 20 GB"),
        pytest.param(lambda: zipped({"xl/workbook.xml": b" " * 2**26}), id="xlsx"),
        pytest.param(lambda: xls(S=[["word " * 6_000] * 20] * 100), id="shared text"),
        pytest.param(lambda: as_parquet([RECORDS[0] | {"id": "a" * 2**16}] * 999), id="dictionary"),
        pytest.param(lambda: as_parquet(pyarrow.table(dict.fromkeys(HEADER, NULLS))), id="rows"),
    ],
)
def test_a_small_file_that_would_fill_the_memory_is_refused(make):
    with pytest.raises(InputError, match="decompression bomb"):
        read(make())


def test_a_column_of_categories_is_not_taken_for_a_bomb():
    notes = pyarrow.array([f"{number:0600}" for number in range(2_000)]).dictionary_encode()
    table = pyarrow.Table.from_pylist(RECORDS[:1] * len(notes)).append_column("note", notes)

    assert len(read(as_parquet(table, compression="zstd"))) == 2_000


def test_gzip_files_may_be_joined_end_to_end():
    data = b"".join(gzip.compress(as_json_lines([one])) for one in RECORDS)

    assert records_of(read(data)) == RECORDS

"""The column `fields`: JSON, logfmt, and delimited logs."""

import csv
import io
import json
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import relnet


def test_json_is_read_by_its_paths_in_any_order(select):
    log = [
        '{"request": {"size": 1}, "response": {"size": 20}}',
        '{"response": {"size": 30}, "request": {"size": null}}',
        "panic: no JSON",
        '{"request": {"size": 3',
    ]

    assert select("fields->>'$.request.size', fields->>'$.response.size'", log) == [
        ("1", "20"),
        (None, "30"),
        (None, None),
    ]


def test_json_may_follow_a_head_or_run_over_several_lines(select):
    record = {"time": "2024-03-17T10:00:00Z", "user": {"name": "Zoë"}}

    assert select("fields", [f"2024-03-17 10:00:00 INFO {json.dumps(record)}"]) == [record]
    assert select("fields, hour(time)", [json.dumps(record, indent=2)] * 2) == [(record, 10)] * 2


@pytest.mark.parametrize(("indent", "lines"), [(None, [1, 1, 1]), (2, [2, 6, 10])])
def test_a_log_may_be_one_json_array(select, indent, lines):
    records = [{"time": f"2024-03-17T10:00:0{n}Z", "msg": "up"} for n in range(3)]

    found = select("line, second(time), fields", json.dumps(records, indent=indent))

    assert found == list(zip(lines, range(3), records, strict=True))


def test_an_object_that_only_wraps_timed_ones_goes(select):
    records = [{"eventTime": f"2024-03-17T10:00:0{n}Z"} for n in range(3)]
    event = {"errors": [{"code": 7}], "time": "2024-03-17T10:00:00Z"}

    assert select("fields", json.dumps({"Records": records})) == records
    assert select("fields", json.dumps(event)) == [event]


@pytest.mark.parametrize(
    ("message", "fields"),
    [
        ("relay=x[1]:25, delay=0.5; f=g(1)", {"relay": "x[1]:25", "delay": "0.5", "f": "g(1)"}),
        ("Order(id=5, total=3) [req=abc]", {"id": "5", "total": "3", "req": "abc"}),
        ("msg='op res=failed'", {"msg": "'op", "res": "failed"}),
    ],
)
def test_the_marks_around_a_pair_are_no_part_of_it(select, message, fields):
    assert select("fields", [f"2024-03-17 10:00:00 INFO {message}"]) == [fields]


def test_logfmt_is_read_with_its_quoting(select):
    line = r'level=info msg="skipped \"it\": level=error" url=/a?b=c empty= path="C:\dir" level=x'

    assert select("fields, fields->>'level'", [line]) == [
        (
            {"level": "info", "msg": 'skipped "it": level=error', "url": "/a?b=c", "empty": ""}
            | {"path": r"C:\dir"},
            "info",
        )
    ]


def test_pairs_within_a_plain_line_are_fields_but_those_of_an_address_are_not(select):
    log = [
        "Mar 17 10:00:00 gate a: failure; rhost=192.0.2.7  user=root",
        "Mar 17 10:00:01 gate a: GET /a?b=c",
    ]

    assert select("fields", log) == [{"rhost": "192.0.2.7", "user": "root"}, None]


@settings(max_examples=10)
@given(st.lists(st.text('a =\\"é\t{}', max_size=8), min_size=2, max_size=4))
def test_any_logfmt_value_comes_back(tmp_path_factory, values):
    record = {f"k{n}": value for n, value in enumerate(values)}
    path = tmp_path_factory.mktemp("log") / "a.log"
    path.write_text(" ".join(f"{key}={json.dumps(value)}" for key, value in record.items()))

    assert relnet.query(path, "SELECT fields FROM entries").rows == [(record,)]


ROWS = [
    ["user", "note", "bytes", "time"],
    *([f"u{n}", 'a 5" disk,\nand; more', "", f"2024-03-17 10:00:{n:02}"] for n in range(0, 40, 2)),
    ["ada", "fine", "813", "2024-03-17 10:00:59"],
]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("title", ["", "Export of logins\n\n"])
def test_a_delimited_log_is_read_by_its_header(select, separator, title):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(
        [*ROWS[:9], [""] * 4, ROWS[0], *ROWS[9:]]
    )

    found = select("fields, time", title + text.getvalue())

    assert found == [
        ({k: v or None for k, v in zip(ROWS[0], row, strict=True)}, datetime.fromisoformat(row[3]))
        for row in ROWS[1:]
    ]


def test_a_header_may_be_a_comment(select):
    log = [
        "#Version: 1.0",
        "#Fields: date time c-ip sc-status",
        "2024-03-17 10:00:07 192.0.2.7 200",
    ]

    assert select("line, second(time), fields->>'sc-status'", [*log, *log]) == [
        (3, 7, "200"),
        (6, 7, "200"),
    ]


@pytest.mark.parametrize(
    ("header", "separator", "names"),
    [
        ("a,time,b,c,5xx,latency [ms]", ",", ["a", "time", *"bc", "5xx", "latency [ms]"]),
        ("a,time,b,c,d,d", ",", ["a", "time", *"bcd", "d_2"]),
        ("a,time,b,c,d", ",", ["a", "time", *"bcd", "column6"]),
        ("#Fields: a time b c d e", "\t", ["a", "time", *"bcde"]),
        ("a time b c d e", " ", ["a", "time", *"bcde"]),
    ],
)
def test_headers_as_tools_write_them(select, header, separator, names):
    cells = ["x", "1710669600", "1", "2", "3", "4"]

    assert (
        select("fields, hour(time)", [header, *[separator.join(cells)] * 3])
        == [(dict(zip(names, cells, strict=True)), 10)] * 3
    )


def test_a_later_header_may_have_other_columns(select):
    log = ["#Fields: ip status", "192.0.2.7 200", "#Fields: status ip", "500 192.0.2.7"]

    assert select("fields->>'status'", log) == ["200", "500"]


@pytest.mark.parametrize("title", ["Welcome, friend", "    return f(a, b)"])
@pytest.mark.parametrize("rest", [",123 started", " INFO got 5, ok"])
def test_a_line_with_a_comma_above_a_log_is_no_header(select, title, rest):
    log = [title, *[f"2024-03-17 10:00:00{rest}"] * 5]

    assert select("text, fields", log) == [(line, None) for line in log]


def test_the_last_lines_of_a_short_text_are_no_table(select):
    log = [
        "app (1.2) stable",
        "  * Mend it.",
        "  Found by Ada, see below",
        " -- Bo  Thu, 11 Jul 2019",
    ]

    assert select("text", log) == ["\n".join(log)]


def test_a_row_with_a_cell_too_many_has_no_fields(select):
    log = [
        "id,user,status",
        *(f"{n},ada,200" for n in range(5)),
        "5,Lane, Ada,200",
        '6,"bo,500',
        "7,chen,404",
    ]

    with pytest.warns(relnet.LogWarning, match=r"a\.log:7: 1 of the rows have more cells"):
        assert select("fields->>'status'", log)[4:] == ["200", None, None, "404"]


def test_lines_with_commas_but_no_header_are_all_entries(select):
    log = ["INFO,started", "INFO,stopped", "WARN,slow", "INFO,started"]

    assert select("text, fields", log) == [(line, None) for line in log]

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

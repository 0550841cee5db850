"""Running a user's SQL: what it may reach, and what comes back."""

import csv
import json
from datetime import date, datetime

import openpyxl
import pyarrow.parquet
import pytest

import relnet
from relnet.files.paths import data_path
from relnet.logs.database import columns_read, connect

LINES = ["2024-03-17 10:00:00 user=ada n=1", "2024-03-17 10:00:01 user==cmd|' n=2"]


@pytest.fixture
def log(tmp_path):
    (tmp_path / "a.log").write_text("\n".join(LINES))
    return tmp_path / "a.log"


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT level FROM entries", '"level" not found'),
        ("SELEC 1", "syntax error"),
        ("SELECT text::INT FROM entries", "Could not convert"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("", "one SELECT"),
        ("DROP TABLE raw", "one SELECT"),
        ("SET enable_external_access = true", "one SELECT"),
        ("COPY entries TO '{log}.csv'", "one SELECT"),
        ("FROM read_text('{log}')", "disabled by configuration"),
        ("FROM LINES", "does not exist"),
    ],
)
def test_a_bad_query_gets_duckdbs_message_and_the_columns(log, sql, cause):
    with pytest.raises(relnet.InputError, match=rf"(?s){cause}.*entries\(position BIGINT, part"):
        relnet.query(log, sql.format(log=log))


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        ("SELECT 1 FROM entries WHERE fields->>'a' = 'pattern' AND line > 1", "fields line"),
        ("WITH e AS (SELECT * FROM entries) SELECT max(time) FROM e", "time"),
        ("SELECT count(*) FROM entries a JOIN entries b USING (pattern)", "pattern"),
        ("SELECT e.part FROM entries e ORDER BY e.repeats LIMIT 1", "part repeats"),
        ("SELECT (SELECT max(#5) FROM query_table('entries'))", "stamp"),
    ],
)
def test_only_the_columns_that_a_query_needs_are_worked_out(sql, columns):
    with connect(256) as db:
        assert columns_read(db, sql) - {"position"} == set(columns.split())


def test_a_whole_row_has_every_column(log):
    (row,) = relnet.query(log, "SELECT e FROM entries e LIMIT 1").rows[0]

    assert None not in row.values()
    assert (row["part"], row["pattern"]) == ("a.log", "user=ada n=<*>")


def test_columns_with_one_name_both_come_back(log):
    found = relnet.query(log, "SELECT line, time < now() AS line, 3 AS line_1 FROM entries LIMIT 1")

    assert found.records() == [{"line": 1, "line_2": True, "line_1": 3}]


SQL = """
    SELECT fields->>'user' AS user, line, time, time::DATE AS day, time - min(time) OVER () AS gap,
        1.5 AS share, fields, 'nan'::DOUBLE AS odd
    FROM entries ORDER BY line DESC LIMIT 1
"""
WHEN, FIELDS = datetime(2024, 3, 17, 10, 0, 1), {"user": "=cmd|'", "n": "2"}


def test_a_result_can_be_written_in_each_format_and_text_stays_text(log, tmp_path):
    for suffix in ("csv", "xlsx", "parquet", "jsonl"):
        relnet.query(log, SQL, out=tmp_path / f"out.{suffix}")

    _, row = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert row == ["'=cmd|'", "2", str(WHEN), "2024-03-17", "1.0", "1.5", json.dumps(FIELDS), ""]
    _, cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(one.value, one.data_type) for one in cells[:3]] == [
        ("=cmd|'", "s"),
        (2, "n"),
        (WHEN, "d"),
    ]
    (typed,) = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist()
    assert [*typed.values()] == [
        "=cmd|'",
        2,
        WHEN,
        date(2024, 3, 17),
        1,
        1.5,
        json.dumps(FIELDS),
        None,
    ]
    record = json.loads((tmp_path / "out.jsonl").read_text())
    assert (record["time"], record["fields"], record["odd"]) == (str(WHEN), FIELDS, None)


def test_no_file_is_overwritten_or_left_half_written(log, tmp_path):
    (tmp_path / "old.csv").write_text("mine")
    late = "SELECT CASE WHEN range < 900_000 THEN 1 ELSE error('late') END FROM range(1_000_000)"

    with pytest.raises(relnet.InputError, match="would overwrite"):
        relnet.query(log, "SELECT 1", out=tmp_path / "old.csv")
    with pytest.raises(relnet.InputError, match="late"):
        relnet.query(log, late, out=tmp_path / "new.csv")

    assert {path.name for path in tmp_path.iterdir()} == {"a.log", "old.csv"}


def test_a_log_may_be_on_s3(bucket):
    for name, line in zip("ba", LINES, strict=True):
        data_path(f"{bucket}/logs/app/{name}.log").write_bytes(line.encode())

    assert relnet.query(f"{bucket}/logs", "SELECT part FROM entries").rows == [
        ("app/b.log",),
        ("app/a.log",),
    ]
    assert relnet.query(f"{bucket}/logs/app/a.log", "SELECT text FROM entries").rows == [
        (LINES[1],)
    ]
    with pytest.raises(relnet.InputError, match="does not exist"):
        relnet.query(f"{bucket}/none", "SELECT 1")

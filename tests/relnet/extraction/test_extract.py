"""Filling in a table for new stories."""

import csv
import gzip
import json
import os
import re
import subprocess
import sys
import tracemalloc

import openpyxl
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest

import relnet
from benchmarks.ray_cluster import BOOTSTRAP_CONFIG, local_cluster, on_two_nodes
from relnet.data.formats import read_rows
from relnet.data.records import RecordParser
from relnet.data.writers import Column, new_table
from relnet.files.paths import data_path
from tests.helpers import bookings
from tests.helpers.support import FORMAT_3_STORE, ROOT, json_lines
from tests.helpers.support import relnet as command
from tests.helpers.tables import FIELDS, TABLE_STORE, rows, typed, write_csv

ROWS = [{"id": f"doc-{at}"} | row for at, row in enumerate(rows(20, seed=5))]
NAMES = ["id", "context", "total", "signer", "orders"]


@pytest.fixture(scope="module")
def model():
    return relnet.load(TABLE_STORE, "invoices")


def extracted(model, data, out, **options):
    relnet.extract_file(model, data, out, **options)
    return list(map(json.loads, out.read_text().splitlines()))


def only(records, names=NAMES):
    return [{name: record[name] for name in names} for record in records]


def test_it_keeps_ids_and_order_and_gives_scores(model, tmp_path):
    stories = write_csv(tmp_path / "new.csv", ROWS, ["id", "context"])

    found = extracted(model, stories, tmp_path / "out.jsonl")

    assert only(found) == list(map(typed, ROWS))
    assert list(found[0]) == [
        *("id", "context", "total", "total_score", "signer", "signer_score"),
        *("orders", "orders_score", "needs_review", "row_error", "read_from"),
    ]
    assert all(row["total_score"] >= 0.9 for row in found)
    assert not all(row["needs_review"] for row in found)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "jsonl"])
def test_each_format_can_be_read_back_as_labels(model, tmp_path, suffix):
    odd = {"id": "=1+1", "context": "=cmd|\x07 _x0041_ é\nTotal with tax: $1,200.50."}
    stories, out = write_csv(tmp_path / "new.csv", [*ROWS, odd]), tmp_path / f"out.{suffix}"

    relnet.extract_file(model, stories, out)

    scorecard = relnet.evaluate(model, out)
    last = scorecard.outcomes[-3].example
    assert (scorecard.rows_right, scorecard.questions) == (1, 63)
    assert (last.id, last.query.context, last.answer) == (*odd.values(), ("$1,200.50",))
    if suffix == "xlsx":
        assert "f" not in {c.data_type for row in openpyxl.load_workbook(out).active for c in row}
    if suffix == "csv":
        assert list(csv.reader(out.read_text().splitlines(True)))[-1][0] == "'=1+1"


def test_a_bad_row_gets_an_error_in_its_place(model, tmp_path):
    lines = [ROWS[0], {"id": "blank", "context": " "}, "{not json", {"id": 9}, ROWS[1]]
    text = "\n".join(one if isinstance(one, str) else json.dumps(one) for one in lines)
    (stories := tmp_path / "new.jsonl.gz").write_bytes(gzip.compress(text.encode()))

    found = extracted(model, stories, tmp_path / "out.jsonl")

    assert [row["id"] for row in found] == ["doc-0", "blank", None, 9, "doc-1"]
    assert [row["total"] for row in found] == [ROWS[0]["total"], None, None, None, ROWS[1]["total"]]
    for line, cause in [(2, "no words"), (3, "not JSON"), (4, "'context' is missing")]:
        row = found[line - 1]
        assert row["needs_review"]
        assert f"new.jsonl.gz:{line}: " in row["row_error"]
        assert cause in row["row_error"]


def test_rows_without_ids_are_numbered_and_a_column_of_questions_is_ignored(model, tmp_path):
    given = [{"Body": row["context"], "question": "Why?"} for row in ROWS[:3]]
    stories = write_csv(tmp_path / "new.csv", given)

    found = extracted(model, stories, tmp_path / "out.jsonl", columns="context=body", min_score=1)

    assert [(row["id"], row["needs_review"]) for row in found] == [(1, True), (2, True), (3, True)]
    assert only(found, NAMES[1:]) == only(map(typed, ROWS[:3]), NAMES[1:])


@pytest.mark.parametrize("place", ["disk", "s3"])
def test_a_folder_gives_a_row_for_each_file(model, tmp_path, place, request):
    folder = tmp_path / "in"
    if place == "s3":
        folder = data_path(f"{request.getfixturevalue('bucket')}/in")
    else:
        (folder / "b").mkdir(parents=True)
    files = {"a.txt": ROWS[0]["context"].encode(), ".hidden": b"x", "c.txt": b"\xff\xfe"}
    for name, data in (files | {"b/2.gz": gzip.compress(ROWS[1]["context"].encode())}).items():
        (folder / name).write_bytes(data)

    found = extracted(model, str(folder), tmp_path / "out.jsonl")

    assert [row["id"] for row in found] == ["a.txt", "b/2.gz", "c.txt"]
    assert [row["total"] for row in found] == [ROWS[0]["total"], ROWS[1]["total"], None]
    assert "not UTF-8" in found[2]["row_error"]


@pytest.mark.parametrize("title", ["", "Story\n\n"])
def test_no_row_is_lost_to_a_cell_like_a_heading_or_to_stray_quotes(model, tmp_path, title):
    lines = ["0,First.,Bug", "1,Second.,Story", '2,"Third.,Task', "3,Fourth.,Bug", '4,Pipe 5",Bug']
    (stories := tmp_path / "new.csv").write_text("\n".join([f"{title},context,type", *lines]))

    found = extracted(model, stories, tmp_path / "out.jsonl")

    assert [(row["id"], row["context"]) for row in found] == list(
        enumerate(["First.", "Second.", None, "Fourth.", 'Pipe 5"'], start=1)
    )


def test_a_table_of_files_and_rows_can_be_trained_on_unless_a_cell_was_too_long(model, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.txt").write_text(ROWS[0]["context"])
    data = [write_csv(tmp_path / "new.csv", rows(70), ["context"]), folder]
    relnet.extract_file(model, data, tmp_path / "out.parquet")
    (folder / "b.txt").write_text("Thank you.\n" * 4_000)
    relnet.extract_file(model, folder, tmp_path / "out.xlsx")

    assert relnet.evaluate(model, tmp_path / "out.parquet").questions == 3 * 71
    with pytest.raises(relnet.InputError, match=r":3: a cell shows the error"):
        relnet.evaluate(model, tmp_path / "out.xlsx")


def test_the_command_on_two_cores_writes_what_one_does(model, tmp_path):
    stories = write_csv(tmp_path / "new.csv", [*rows(400, seed=6), {"context": "?"}], ["context"])
    options = ["--store", TABLE_STORE, "--data", stories, "--out", tmp_path / "two.csv"]

    done = command("extract", "--task", "invoices", *options, "--jobs", 2, "--json")
    relnet.extract_file(model, stories, tmp_path / "one.csv")

    assert (tmp_path / "two.csv").read_bytes() == (tmp_path / "one.csv").read_bytes()
    assert [(row["rows"], row["errors"]) for row in json_lines(done)] == [(401, 1)]
    assert "401 rows" in done.stderr


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_file_is_read_without_being_held(tmp_path, suffix):
    frame, path = (
        pandas.DataFrame({"context": [f"{n} " * 600 for n in range(4_000)]}),
        tmp_path / f"a.{suffix}",
    )
    writers = {"csv": frame.to_csv, "parquet": frame.to_parquet}
    writers.get(suffix, lambda path: frame.to_json(path, orient="records", lines=True))(path)

    tracemalloc.start()
    count = sum(1 for _ in read_rows(path, RecordParser(labelled=False, fields=FIELDS)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert count == len(frame)
    assert peak < frame["context"].str.len().sum() / 4


def test_a_refusal_or_a_late_failure_leaves_no_file_and_spares_an_old_one(model, tmp_path):
    good, broken = write_csv(tmp_path / "new.csv", ROWS), tmp_path / "cut.json"
    broken.write_text(json.dumps(ROWS * 5, indent=1)[:-20])
    for predictor, data, out, cause in [
        (model, good, good, "would overwrite"),
        (model, good, tmp_path / "out.doc", "must end in"),
        (model, broken, tmp_path / "out.xlsx", "cut.json"),
        (relnet.load(FORMAT_3_STORE, "orders"), good, tmp_path / "out.csv", "has no fields"),
    ]:
        with pytest.raises(relnet.InputError, match=cause):
            relnet.extract_file(predictor, data, out)

    assert set(tmp_path.iterdir()) == {good, broken}


def test_a_field_with_choices_is_filled_as_its_list_spells_it(tmp_path):
    given = [("italiana", "cavour"), ("messicana", "mazini")]  # No label has Messicano.
    stories = write_csv(tmp_path / "new.csv", [{"context": bookings.story(*x)} for x in given])

    found = extracted(bookings.model(), stories, tmp_path / "out.jsonl")

    cells = [(row["cucina"], row["via"]) for row in found]
    assert cells == [("Italiano", "Cavour"), ("Messicano", "Mazzini")]


def test_an_out_that_appears_during_the_run_is_kept_and_so_is_the_table(tmp_path):
    write = new_table(out := tmp_path / "out.jsonl")

    def rows_meanwhile():
        out.write_text("mine")
        yield {"a": "b"}

    with pytest.raises(relnet.InputError, match=r"appeared meanwhile.*out-2\.jsonl"):
        write([Column("a", str)], rows_meanwhile())

    found = {one.name: one.read_text() for one in tmp_path.iterdir()}
    assert found == {"out.jsonl": "mine", "out-2.jsonl": '{"a": "b"}\n'}


def test_a_workbook_on_a_full_disk_gives_an_error_and_no_traceback(tmp_path):
    # By the number of rows, the workbook, the sheet's end or one of its rows is the first to fail.
    script = """if True:
        import resource
        from relnet.data.writers import Column, new_table
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, 2_000))
        for count in (1, 30, 3_000):
            try:
                new_table("out.xlsx")([Column("a", str)], [{"a": "text " * 20}] * count)
            except OSError as error:
                print(error.strerror)
    """

    command = [sys.executable, "-Bc", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert (done.stdout, done.stderr) == ("File too large\n" * 3, "")
    assert list(tmp_path.iterdir()) == []


def test_a_story_with_windows_line_ends_has_plain_ones_in_a_workbook(model, tmp_path):
    (stories := tmp_path / "a.jsonl").write_text(json.dumps({"context": "One.\r\nTwo.\rThree."}))

    relnet.extract_file(model, stories, tmp_path / "out.xlsx")

    assert pandas.read_excel(tmp_path / "out.xlsx")["context"][0] == "One.\nTwo.\nThree."


@pytest.mark.parametrize("library", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
def test_a_frame_comes_back_with_its_own_columns_and_the_fields(model, library):
    stories = [row["context"] for row in ROWS]
    frame = library({"id": list(range(21)), "context": [*stories, None], "Total": [0] * 21})

    filled = relnet.extract(model, frame)

    *found, bad = pyarrow.table(filled).to_pylist()
    assert type(filled) is type(frame)
    assert only(found, NAMES[1:]) == only(map(typed, ROWS), NAMES[1:])
    assert (bad["id"], bad["needs_review"], "Total" in bad) == (20, True, False)


def test_records_come_back_as_records_and_a_frame_keeps_its_index(model):
    frame = pandas.DataFrame(only(ROWS[:2], ["context"]), index=["z", "a"])

    assert only(relnet.extract(model, only(ROWS, NAMES[:2]))) == list(map(typed, ROWS))
    assert relnet.extract(model, frame).loc["a", "total"] == ROWS[1]["total"]


def test_batches_have_one_schema_whatever_their_rows(model):
    extractor = relnet.Extractor(TABLE_STORE, "invoices", model.version)

    good, bad = (extractor({"context": [story]}) for story in (ROWS[0]["context"], " "))

    assert good.schema == bad.schema
    assert good["total"].to_pylist() == [ROWS[0]["total"]]
    with pytest.raises(relnet.InputError, match="give a version"):
        relnet.Extractor(TABLE_STORE, "invoices", None)


def test_the_parquet_files_of_pandas_batches_can_be_read_together(model, tmp_path):
    extractor = relnet.Extractor(TABLE_STORE, "invoices", model.version)

    for number, story in enumerate([" ", ROWS[0]["context"]]):
        batch = extractor(pandas.DataFrame({"context": [story]}))
        pyarrow.parquet.write_table(batch, tmp_path / f"{number}.parquet")

    bad, good = pyarrow.parquet.read_table(tmp_path).to_pylist()
    assert (bad["orders"], good["orders"]) == (None, typed(ROWS[0])["orders"])
    assert pandas.read_parquet(tmp_path)["total"][1] == ROWS[0]["total"]


def ray_example():
    """Return the commands that start Ray, and the program."""
    section = (ROOT / "docs/tables.md").read_text().partition("## On many machines")[2]
    return re.findall(r"(?ms)^```\w+\n(.*?)^```", section)


def test_the_ray_example_writes_what_keeps_ray_from_metadata_addresses_first(tmp_path):
    start, program = ray_example()
    stand_in = 'ray() { cat ~/ray_bootstrap_config.yaml; echo "$RAY_USAGE_STATS_ENABLED"; }'

    command, env = ["bash", "-ec", f"{stand_in}\n{start}"], os.environ | {"HOME": str(tmp_path)}
    shown = subprocess.check_output(command, env=env, text=True)

    assert shown == f"{BOOTSTRAP_CONFIG}0\n"
    assert program.index('ray.init("auto")') < program.index("ray.data.read")  # It starts no Ray.


@pytest.mark.slow
def test_the_ray_example_runs(tmp_path):
    stories = pyarrow.Table.from_pylist(only(ROWS, NAMES[:2]))
    (tmp_path / "stories").mkdir()
    pyarrow.parquet.write_table(stories, tmp_path / "stories/a.parquet")
    (tmp_path / "models").symlink_to(TABLE_STORE)
    program = ray_example()[1].replace("s3://my-bucket", str(tmp_path))

    with local_cluster() as cluster:
        env = os.environ | {"RAY_ADDRESS": cluster.address}
        subprocess.run([sys.executable, "-c", program], env=env, check=True, timeout=300)

    found = only(pyarrow.parquet.read_table(tmp_path / "table").to_pylist())
    assert {one["id"]: one for one in found} == {one["id"]: typed(one) for one in ROWS}


@pytest.mark.slow
def test_ray_gives_the_same_table_though_a_node_is_killed(model, bucket, tmp_path):
    stories = [{"id": at, "context": row["context"]} for at, row in enumerate(rows(3_000))]
    table = pyarrow.Table.from_pylist(stories)

    found = on_two_nodes(model, table, bucket)

    assert found.sort_by("id").to_pylist() == relnet.extract(model, table).to_pylist()

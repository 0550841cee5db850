"""The files that `--mistakes` and `pick` write: whole, small, and readable again."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

from relnet.data.export import to_record
from relnet.data.formats import read_records
from relnet.data.records import RecordParser, gather
from relnet.data.writing import STORIES_FOLDER, write_records
from tests.helpers.support import RECURRENT_STORE, STORY, json_lines, relnet
from trainer.ui.labels import Labels, key_of

MODEL = ("--store", RECURRENT_STORE, "--task", "demo-where")
LOG = "Chen walked to the museum.\r\n" * 1_000 + STORY
QUESTIONS = [f"Where is Ada {number}?" for number in range(20)]


def read(path, **options):
    return gather(read_records(path, RecordParser(**options)))


@pytest.fixture(params=["file", "nested"])
def data(request, tmp_path):
    """Twenty wrong labels about one long story, which the input has once."""
    asked = [{"question": question, "answer": "moon"} for question in QUESTIONS]
    records = [{"context": LOG, "qas": asked}]
    if request.param == "file":
        (tmp_path / "day.log").write_bytes(LOG.encode())
        records = [{"context_file": "day.log", **one} for one in asked]
    (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, records)))
    return tmp_path / "test.jsonl"


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
@pytest.mark.slow
def test_a_story_is_written_once_and_found_again(data, suffix):
    out = data.parent / "out"
    for _ in range(2):  # The second run may replace the first's file.
        relnet("evaluate", "--data", data, *MODEL, "--mistakes", out / f"wrong.{suffix}")
    relnet("pick", "--data", data, *MODEL, "--out", out / f"picked.{suffix}")

    assert sum(path.stat().st_size for path in out.rglob("*.*")) < 2 * len(LOG)
    for name in ("wrong", "picked"):
        examples = read(out / f"{name}.{suffix}", labelled=name == "wrong")
        assert {one.query.context for one in examples} == {LOG}
        assert sorted(one.query.question.text for one in examples) == sorted(QUESTIONS)


def test_standard_output_names_the_story_as_the_input_did(tmp_path):
    (tmp_path / "day.log").write_text(LOG)
    (path := tmp_path / "new.jsonl").write_text('{"context_file": "day.log", "question": "Who?"}')

    (picked,) = json_lines(relnet("pick", "--data", path, *MODEL))

    assert (picked["context_file"], "context" in picked) == ("day.log", False)


def test_the_pages_labels_keep_one_copy_of_a_storys_file(tmp_path):
    (tmp_path / "day.log").write_text(STORY)
    records = [{"context_file": "day.log", "question": q, "answer": "x"} for q in QUESTIONS[:2]]
    (path := tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, records)))
    labels, examples = Labels.for_training(tmp_path / "labels", "where"), read(path)

    assert [len(labels.save({key_of(one): one}, {})) for one in examples * 2] == [1, 2, 2, 2]

    assert set(labels.read()) == set(map(key_of, examples))
    assert read(labels.path) == examples
    assert len(list((tmp_path / "labels" / STORIES_FOLDER).iterdir())) == 1


def test_of_two_pages_that_save_one_label_at_once_the_second_is_refused(tmp_path):
    record = {"context": STORY, "question": QUESTIONS[0], "answer": "x"}
    (path := tmp_path / "new.jsonl").write_text(json.dumps(record))
    labels, (example,) = Labels.for_training(tmp_path, "where"), read(path)
    key = key_of(example)

    with ThreadPoolExecutor(2) as pages:
        with FileLock(tmp_path / ".where.jsonl.lock"):  # As a third page that is saving would.
            changes = ({key: replace(example, answer=(answer,))} for answer in "ab")
            saves = [pages.submit(labels.save, one, {key: []}) for one in changes]
            assert not wait(saves, timeout=0.3).done
        made, refused = sorted(saves, key=lambda save: save.exception() is not None)

    assert labels.read() == made.result()
    assert "changed elsewhere" in str(refused.exception())


texts = st.tuples(
    st.sampled_from(["", "=", "+", "-", "@", "'=", " =", "\t", "[", '"']),
    st.sampled_from(["1+1", "Zo\u00eb", "a,b", "1,000", 'say "no"', "x;y", "1,2]"]),
).map("".join)


@given(
    context=texts | st.lists(texts, min_size=1, max_size=3),
    question=texts,
    answers=st.lists(st.lists(texts, max_size=2), min_size=1, max_size=2),
    note=texts,
    suffix=st.sampled_from(["csv", "tsv"]),
)
def test_a_table_runs_no_formula_and_reads_back_the_same(
    tmp_path_factory, context, question, answers, note, suffix
):
    given = {"context": context, "question": question, "answers": answers, "=note": note}
    example, path = RecordParser().record(given), tmp_path_factory.mktemp("t") / f"out.{suffix}"

    write_records(path, [example], [to_record(example, reply={"answer": note, "score": 0.5})])

    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file, delimiter="," if suffix == "csv" else "\t"))
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)
    (again,) = read(path)
    assert (again, again.query.context) == (example, example.query.context)
    assert (again.fields["=note"], again.fields["predicted"]) == (note, note)


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_a_failed_write_leaves_the_old_file(tmp_path, suffix):
    example = RecordParser().record({"context": STORY, "question": "Who?", "answer": "Ada"})
    (path := tmp_path / f"out.{suffix}").write_text("old")

    def records():
        yield to_record(example)
        raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        write_records(path, [example] * 2, records())

    assert ([*tmp_path.iterdir()], path.read_text()) == ([path], "old")


def test_mistakes_never_replace_a_table_that_someone_else_wrote(data):
    (mine := data.with_name("mine.csv")).write_text("context,question,answer\n")

    done = relnet("evaluate", "--data", data, *MODEL, "--mistakes", mine, status=2)

    assert "would overwrite" in done.stderr

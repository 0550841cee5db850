"""Records that name their story's file, and the work on a story that its questions share."""

import gzip
import json
import os

import pandas
import pytest

import relnet as api
from relnet.data.formats import read_records
from relnet.data.records import RecordParser, gather
from relnet.files.paths import data_path
from relnet.text.story import Story
from relnet.text.tokeniser import Tokeniser
from tests.helpers.support import RECURRENT_STORE, STORY, json_lines, read_request, relnet

ASKED = {"question": "Where is Ada?", "answer": "library"}
MODEL = ("--store", RECURRENT_STORE, "--task", "demo-where")


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def read(path, **options):
    return gather(read_records(path, RecordParser(**options)))


@pytest.fixture
def folder(tmp_path):
    (logs := tmp_path / "data" / "logs").mkdir(parents=True)
    (logs / "day.log").write_text(STORY)
    (logs / "day.log.gz").write_bytes(gzip.compress(STORY.encode("utf-8-sig")))
    (tmp_path / "secret.log").write_text("The code is 1234.")
    return logs.parent


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx", "parquet"])
def test_every_format_may_name_files_beside_records_with_their_own_story(folder, suffix):
    names = ["logs/day.log", "./logs/day.log.gz", "logs\\day.log"]
    records = [{"context": None, "context_file": name, **ASKED} for name in names]
    frame = pandas.DataFrame([*records, {"context": STORY, "context_file": "gone.log", **ASKED}])
    path = folder / f"train.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{suffix}".replace("xlsx", "excel"))(path, index=False)

    examples = read(path)

    assert [example.query.context for example in examples] == [STORY] * 4
    assert len({id(example.query.story) for example in examples}) == 1
    assert [one.fields for one in examples] == [{}] * 3 + [{"context_file": "gone.log"}]


def test_the_field_may_have_another_name(folder):
    path = write(folder / "a.jsonl", [{"Log": "logs/day.log", "context": "A note.", **ASKED}])

    (example,) = read(path, columns="context_file=log")

    assert (example.query.context, example.fields) == (STORY, {"context": "A note."})


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone.log", "is not a file in"),
        ("logs", "is not a file in"),
        ("pipe", "is not a file in"),
        ("a\0b", "is not a file in"),
        ("x" * 5_000, "is not a file in"),
        ("../secret.log", "outside the data's folder"),
        ("logs/../../secret.log", "outside the data's folder"),
        ("..\\secret.log", "outside the data's folder"),
        ("{secret}", "outside the data's folder"),
        ("link.log", "outside the data's folder"),
        ("http://127.0.0.1:1/day.log", "outside the data's folder"),
        ("wide.log", r"wide\.log is UTF-16"),
        ("", "must be a file's name"),
        (None, "must be a file's name"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_file_that_is_missing_or_elsewhere_is_refused_by_line(folder, name, cause):
    secret = folder.parent / "secret.log"
    (folder / "link.log").symlink_to(secret)
    (folder / "wide.log").write_text("Ada left.\n", "utf-16")
    os.mkfifo(folder / "pipe")
    names = ["logs/day.log", name and name.replace("{secret}", str(secret))]
    path = write(folder / "a.jsonl", [{"context_file": one, **ASKED} for one in names])

    with pytest.raises(api.InputError, match=rf"a\.jsonl:2: .*{cause}"):
        read(path)


def test_records_that_are_in_no_file_and_requests_read_none(folder, monkeypatch):
    monkeypatch.chdir(folder)
    model, record = (
        api.load(RECURRENT_STORE, "demo-where"),
        {"context_file": "logs/day.log", **ASKED},
    )

    with pytest.raises(api.InputError, match="only from records that are in a file"):
        model.ask_many([record])
    assert "reads no 'context_file'" in str(read_request(record, model).entries[0].asked[0])


def test_predict_asks_about_a_file_or_standard_input(folder):
    asked = ("predict", *MODEL, "--question", "Where is Ada?", "--json", "--context-file")
    piped = json.dumps({"context_file": "logs/day.log", **ASKED})

    (of_file,) = json_lines(relnet(*asked, folder / "logs/day.log.gz"))

    assert STORY[of_file["spans"][0]["start"] : of_file["spans"][0]["end"]] == "library"
    assert json_lines(relnet(*asked, "-", stdin=STORY)) == [of_file]
    assert json_lines(relnet("predict", *MODEL, "--json", stdin=piped, cwd=folder)) == [of_file]
    assert "cannot read" in relnet(*asked, folder / "gone.log", status=2).stderr
    assert "not both" in relnet(*asked, "-", "--context", STORY, status=2).stderr


def test_push_copies_the_stories_and_they_are_read_from_the_bucket(folder, bucket):
    (folder / "train-1.log").write_text(STORY)
    records = [{"context_file": name, **ASKED} for name in ("logs/day.log.gz", "train-1.log")]
    write(folder / "train.jsonl", records)

    assert "warning" not in relnet("data", "push", folder, f"{bucket}/sets").stderr

    pushed = data_path(f"{bucket}/sets/data/train.jsonl")
    assert read(pushed) == read(folder / "train.jsonl")
    for name, cause in [("gone.log", "is not a file"), ("../data/train-1.log/../..", "outside")]:
        pushed.write_bytes(json.dumps({"context_file": name, **ASKED}).encode())
        with pytest.raises(api.InputError, match=f"train.jsonl:1: .*{cause}"):
            read(data_path(str(pushed)))


def one_log(folder, questions):
    log = [f"[09:00] Parcel P-{number} went to bay {number % 7}" for number in range(500)]
    (folder / "train.log").write_text("\n".join(log))
    records = [
        {"context_file": "train.log", "question": f"Where is P-{n}?", "answer": f"bay {n % 7}"}
        for n in range(questions)
    ]
    return write(folder / "train.jsonl", records)


@pytest.mark.slow
def test_one_log_with_many_questions_is_checked_and_trained_on_and_both_say_how(tmp_path):
    one_log(tmp_path, 40)
    model = ("--store", tmp_path / "store", "--task", "bays")

    checked = relnet("data", "check", tmp_path, "--task", "all")
    trained = relnet("train", "--data", tmp_path, "--epochs", 1, *model)

    assert "validation is on held-out questions" in checked.stdout
    assert "is not read" not in checked.stderr
    assert "validation is on held-out questions" in trained.stderr
    assert "a tenth of the questions" in api.load(tmp_path / "store", "bays").archive.model_card


def test_more_questions_do_not_make_a_story_be_split_or_walked_more_often(tmp_path, monkeypatch):
    monkeypatch.setattr("relnet.networks.recurrent.selection.learning._MAX_SENTENCES", 2_000)
    calls = []
    for owner, name in [(Story, "__iter__"), (Tokeniser, "find_sentences")]:

        def counted(*arguments, method=getattr(owner, name)):  # noqa: B008 (one for each turn)
            calls.append(method)
            return method(*arguments)

        monkeypatch.setattr(owner, name, counted)

    def count(questions):
        calls.clear()
        path = one_log(tmp_path, questions)
        api.check_data(path)
        model = api.train(path, epochs=1)
        api.evaluate(model, path)
        api.pick(model, path)
        return len(calls)

    assert count(60) == count(20)

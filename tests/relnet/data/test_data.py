import re

import pytest

from relnet.data.config import DataConfig
from relnet.data.examples import Example
from relnet.data.files import find_tasks, unread_files
from relnet.data.formats import read_records
from relnet.data.generator import TASKS, generate, generate_orders
from relnet.data.records import RecordParser, split_answer
from relnet.errors import InputError
from tests.helpers.support import by_story, make_query, write_babi

SAMPLE = """\
1 Ada walked home.
2 Where is Ada? \thome\t1
3 Ada took the map and the key.
4 What has Ada?\tmap,key\t3
5 Ada left.
1 Chen is out.
2 Is Chen in?\tno\t1
"""
STORIES = [
    [
        Example(make_query(("Ada walked home.",), "Where is Ada?"), ("home",)),
        Example(
            make_query(("Ada walked home.", "Ada took the map and the key."), "What has Ada?"),
            ("map", "key"),
        ),
    ],
    [Example(make_query(("Chen is out.",), "Is Chen in?"), ("no",))],
]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "qa1_train.txt"


def test_a_question_sees_only_the_statements_before_it_in_its_story(file):
    file.write_text(SAMPLE)

    assert by_story(read_records(file, RecordParser())) == STORIES


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("\ufeff" + SAMPLE, id="byte-order mark"),
        pytest.param(SAMPLE.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(SAMPLE.replace("\n", "\r"), id="CR"),
        pytest.param(SAMPLE.replace("\n", "\n \n"), id="blank lines"),
        pytest.param(SAMPLE.replace("\n", "\t\t \n  "), id="padded lines"),
        pytest.param(SAMPLE.rstrip(), id="no last line end"),
        pytest.param(re.sub(r"\t\d\n", "\n", SAMPLE), id="no supporting facts"),
    ],
)
def test_files_as_people_save_them_read_the_same(file, text):
    file.write_bytes(text.encode())

    assert by_story(read_records(file, RecordParser())) == STORIES


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (b"My stories\n1 Ada left.\n", 1, "expected a number"),
        (b"2 Ada left.\n", 1, "numbered 2; expected 1"),
        (b"1 Ada left.\n\n3 Who?\tAda\n", 3, "numbered 3; expected 2"),
        (b"1 Ada left.\n2\n", 2, "expected a number"),
        (b"1 Ada left.\n2 ...\n", 2, "statement has no words"),
        (b"1 Ada left.\n2 Who?    Ada    1\n", 2, "no tab"),
        (b"1 Ada left.\n2 Who?\t\t1\n", 2, "answer is empty"),
        (b"1 Ada left.\n2 Who?\tAda\tChen\n", 2, "expected line numbers"),
        (b"1 Who?\tAda\n", 1, "before any statement"),
        (b"1 Ada left.\n2 Ren\xe9 came.\n", 2, "not UTF-8"),
        (b"1 " + b"word " * 201, 1, "the limit is 200"),
    ],
)
def test_a_malformed_line_is_reported_with_its_file_and_line(file, content, line, cause):
    file.write_bytes(content)

    with pytest.raises(InputError, match=f"^{re.escape(str(file))}:{line}: .*{cause}"):
        by_story(read_records(file, RecordParser()))


def test_an_endless_story_is_refused_at_the_limit(file, monkeypatch):
    monkeypatch.setattr("relnet.text.query.MAX_SENTENCES", 50)
    file.write_text("".join(f"{n} Ada left.\n" for n in range(1, 100)))

    with pytest.raises(InputError, match=r":51: .*the limit is"):
        by_story(read_records(file, RecordParser()))


@pytest.mark.parametrize("text", ["", "1 Ada left.\n"])
def test_a_file_needs_a_question(file, text):
    file.write_text(text)

    with pytest.raises(InputError, match="holds no questions"):
        by_story(read_records(file, RecordParser()))


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("n,e", ("n", "e")),
        ("1,000", ("1,000",)),
        ("Paris, France", ("Paris, France",)),
        ("bay 1,dock,2", ("bay 1", "dock", "2")),
    ],
)
def test_list_answers_split_at_bare_commas(text, items):
    assert split_answer(text) == items


def test_both_layouts_are_found(small_data):
    first, second = (files.load() for files in find_tasks(small_data, None, "train"))

    assert (len(first.train), len(first.valid), len(first.test)) == (128, 32, 32)
    assert len(second.train) + len(second.valid) == 128
    assert 0 < len(second.valid) < 26


def test_only_task_8_has_unordered_answers(tmp_path):
    for name in ("qa8_train", "qa8_valid", "QA19_Train", "qa19_valid"):
        (tmp_path / f"{name}.txt").write_text(SAMPLE)

    found = find_tasks(tmp_path, None, "train")

    assert {f.task: f.load().unordered_answers for f in found} == {"qa8": True, "qa19": False}
    assert find_tasks(tmp_path / "qa8_train.txt", ["bags"], "train")[0].has_set_answers
    assert found[1].load(DataConfig(unordered_answers=True)).unordered_answers


@pytest.mark.parametrize(
    ("name", "as_sets"),
    [
        ("mine.txt", False),
        ("8/train.txt", False),
        ("qa8/train.csv", False),
        ("qa8/train.txt", True),
    ],
)
def test_a_task_that_is_only_named_8_keeps_its_order(tmp_path, name, as_sets):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()

    assert find_tasks(tmp_path / name, ["qa8"], "train")[0].has_set_answers == as_sets


def test_a_single_file_is_one_task(tmp_path, small_data):
    path = tmp_path / "mine.txt"
    write_babi(path, generate("demo-who", train=100, held_out=0).train)

    assert find_tasks(small_data / "qa1_test.txt", None, "test")[0].task == "qa1"
    assert find_tasks(path, ["mine"], "train")[0].load().test == ()
    with pytest.raises(InputError, match="never trained on"):
        find_tasks(small_data / "qa1_test.txt", ["mine"], "train")
    with pytest.raises(InputError, match="holds one task, but --task names 2"):
        find_tasks(path, ["one", "two"], "train")
    with pytest.raises(InputError, match="give it alone with --task"):
        find_tasks(path.rename(tmp_path / "2024 stories.txt"), None, "train")


@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("My Parcels (1).CSV", "my-parcels-1"),
        ("parcels_train.jsonl", "parcels"),
        ("depots/train.csv", "depots"),
    ],
)
def test_a_single_file_gives_its_task_a_name(tmp_path, name, task):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.touch()

    assert [(f.task, f.paths) for f in find_tasks(path, None, "train")] == [
        (task, {"train": [path]})
    ]


def test_a_folder_of_splits_is_one_task_and_a_folder_of_those_is_several(tmp_path):
    names = ["a/train.csv", "a/Validation.JSONL", "a/notes.txt", "B/train.txt", "B/test.tsv"]
    for name in [*names, ".old/train.csv", "test.txt", "pictures/train.png", "a/old/train.csv"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def splits(path, tasks, split):
        return {files.task: set(files.paths) for files in find_tasks(path, tasks, split)}

    assert splits(tmp_path, None, "train") == {"a": {"train", "valid"}, "b": {"train", "test"}}
    assert splits(tmp_path, None, "test") == {"b": {"train", "test"}}
    assert splits(tmp_path / "a", None, "train") == {"a": {"train", "valid"}}
    assert splits(tmp_path / "a", ["mine"], "train") == {"mine": {"train", "valid"}}
    (tmp_path / "a/train.jsonl").touch()
    ambiguous, other = find_tasks(tmp_path, None, "train")
    with pytest.raises(InputError, match="are both a's train file"):
        ambiguous.load()
    assert not other.faults


def test_a_folder_of_babi_folders_is_not_taken_for_a_folder_of_tasks(tmp_path):
    (tmp_path / "en").mkdir()
    (tmp_path / "en/qa1_train.txt").touch()

    with pytest.raises(InputError, match=f"try {re.escape(str(tmp_path))}/en$"):
        find_tasks(tmp_path, None, "train")


def test_files_may_carry_their_tasks_name_and_those_left_out_are_listed(tmp_path):
    for name in ("a_train.csv", "a-test.csv", "b_train.jsonl", "b_valid.ods", "latest.txt"):
        (tmp_path / name).touch()

    found = find_tasks(tmp_path, None, None)
    (tmp_path / "train.csv").touch()

    assert {f.task: set(f.paths) for f in found} == {"a": {"train", "test"}, "b": {"train"}}
    assert [path.name for path in unread_files(found)] == ["b_valid.ods", "train.csv"]
    assert find_tasks(tmp_path, ["mine"], None)[0].paths == {"train": [tmp_path / "train.csv"]}


def test_missing_or_ambiguous_data_is_explained(tmp_path, file):
    file.write_text(SAMPLE)

    with pytest.raises(InputError, match="relnet data fetch"):
        find_tasks(tmp_path / "nowhere", None, "train")
    with pytest.raises(InputError, match="no train file for qa2; it has qa1"):
        find_tasks(tmp_path, ["qa1", "qa2"], "train")
    with pytest.raises(InputError, match="too few different stories"):
        find_tasks(tmp_path, None, "train")[0].load()
    (tmp_path / "en").mkdir()
    (tmp_path / "en/qa1_test.txt").touch()
    with pytest.raises(InputError, match=f"try {re.escape(str(tmp_path))}/en$"):
        find_tasks(tmp_path, None, "test")
    (tmp_path / "qa1_copy_train.txt").touch()
    with pytest.raises(InputError, match="are both qa1's train file"):
        find_tasks(tmp_path, None, "train")[0].load()


@pytest.mark.parametrize("task", TASKS)
def test_generated_answers_follow_the_latest_mention(task):
    dataset = generate(task, train=300, held_out=50)
    examples = [*dataset.train, *dataset.valid, *dataset.test]

    assert dataset == generate(task, train=300, held_out=50)
    assert len({example.query.story for example in examples}) == 400
    for example in examples:
        subject = example.query.question.text.removesuffix("?").split()[-1]
        latest = [sentence for sentence in example.query.context if subject in sentence][-1]
        assert example.answer[0] in latest


def test_a_generated_orders_answer_is_in_the_latest_line_of_its_kind():
    for example in generate_orders(train=300, held_out=0).train:
        question = example.query.question.text
        (order,) = (word.rstrip("?") for word in question.split() if "ORD-" in word)
        lines = (line for line in example.query.context if ("$" in line) == ("cost" in question))
        assert example.answer[0] in [line for line in lines if order in line][-1]


def test_the_real_tasks_are_read_whole(babi):
    found = find_tasks(babi, None, "test")
    tests = {files.task: files.read("test") for files in found}

    assert list(tests) == [f"qa{number}" for number in range(1, 21)]
    assert {len(examples) for examples in tests.values()} == {1_000}
    assert max(len(example.query.story) for example in tests["qa3"]) == 228
    assert {len(example.answer) for example in tests["qa19"]} == {2}

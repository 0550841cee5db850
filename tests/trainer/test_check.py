import pytest

from tests.helpers.support import json_lines, relnet

FILES = {
    "train.csv": """context,question,answer
Ada left.,Who left?,Ada
Bo left. Ada came. Bo came.,Who is in?,"Ada,Bo"
Cy left. Ada left.,Who left?,ADA

ada left,who left,Bo
""",
    "valid.csv": "context,question,answer\nDi left.,Who left?,Di\n",
    "test.csv": """context,question,answer
Bo left. Ada came. Bo came.,Who is in?,"Bo,Ada"
Di left.,Who left?,Di
Ada came.,Who came?,Ada
Ada left.,Who is out?,Ada
""",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "doors").mkdir()
    for name, text in FILES.items():
        (tmp_path / "doors" / name).write_text(text)
    return tmp_path


def test_it_counts_sizes_answers_overlap_and_contradictions(folder):
    (found,) = json_lines(relnet("data", "check", folder, "--window", 2, "--json"))

    assert found["sizes"]["train"] == {
        "questions": 4,
        "stories": 3,
        "median_sentences": 1.5,
        "most_sentences": 3,
        "past_window": 1,
    }
    assert found["commonest_answers"] == {"Ada": 0.5, "Ada,Bo": 0.25, "Bo": 0.25}
    assert found["overlaps"] == {
        "valid": {"in_training": 0, "new_answers": 1, "majority_baseline": 0},
        "test": {"in_training": 0.5, "new_answers": 0.5, "majority_baseline": 0.5},
    }
    assert found["contradictory_questions"] == 2


def test_it_compares_as_the_training_options_would(folder):
    options = ["--keep-case", "--unordered-answers", "--json"]

    (found,) = json_lines(relnet("data", "check", folder, *options))

    assert (found["contradictory_questions"], found["distinct_answers"]) == (0, 4)


def test_it_points_to_contradictions_and_goes_on_past_a_task_that_cannot_be_read(folder):
    (folder / "broken").mkdir()
    (folder / "broken/train.jsonl").write_text("{}")

    done = relnet("data", "check", folder, status=2)

    assert "'Who left?': 'Ada' at train.csv:2, 'Bo' at train.csv:6" in done.stdout
    assert "train.jsonl:1: 'context' is missing" in done.stderr


@pytest.mark.parametrize("split", ["valid", "test", "train"])
def test_one_small_file_is_described(folder, split):
    path = (folder / "doors/valid.csv").rename(folder / f"mine_{split}.csv")

    done = relnet("data", "check", path)

    assert f"\n  {split} " in done.stdout
    assert "Majority baseline: 100.0%" in done.stdout
    assert ("too few different stories" in done.stderr) == (split == "train")


@pytest.mark.slow
def test_it_finds_that_most_of_task_4s_test_questions_are_in_training(babi):
    (found,) = json_lines(relnet("data", "check", babi, "--task", 4, "--json"))

    assert found["overlaps"]["test"]["in_training"] == pytest.approx(0.74, abs=0.005)

import json

import pytest

from tests.helpers.support import RECURRENT_STORE, STORY, json_lines, relnet

PREDICT = ["predict", "--store", RECURRENT_STORE, "--task", "demo-where"]
QUESTIONS = ["Where is Bruno?", "Where is Ada now?", "Where is Bruno?"]
ANSWERS = ["harbour", "library", "harbour"]


def test_a_file_gets_one_answer_a_line_in_order(tmp_path):
    rows = "".join(f"{question};{STORY}\r\n\r\n" for question in QUESTIONS)
    (tmp_path / "asked.csv").write_text(f"Question;Story\r\n{rows}", encoding="utf-8-sig")

    done = relnet(*PREDICT, "--data", tmp_path / "asked.csv")

    assert done.stdout.splitlines() == ANSWERS
    assert "1 of 3 records have words never seen" in done.stderr


def test_standard_input_gets_the_http_replies():
    lines = "".join(json.dumps({"context": STORY, "question": one}) + "\n" for one in QUESTIONS)

    replies = json_lines(relnet(*PREDICT, "--json", "--explain", "--top-k", 2, stdin=lines))

    assert [reply["answer"] for reply in replies] == ANSWERS
    assert all(len(reply["top_k"]) == 2 and reply["evidence"] for reply in replies)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--data", "-"], "standard input:3: the question has no words"),
        (["--context", STORY], "give both --context and --question"),
        (["--explain"], "need --json"),
    ],
)
def test_a_fault_anywhere_gives_no_answers(options, cause):
    stdin = f"context,question\n{STORY},Where is Ada?\n{STORY},\n"

    done = relnet(*PREDICT, *options, stdin=stdin, status=2)

    assert cause in done.stderr
    assert done.stdout == ""

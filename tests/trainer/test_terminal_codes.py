"""Users' text reaches the terminal without its control characters."""

import json

from tests.helpers.support import RECURRENT_STORE, relnet
from trainer.output import log, print_row, printable

CLEAR, SHOWN = "\x1b[2J", "\\x1b[2J"


def test_controls_are_escaped_and_other_text_is_kept():
    assert printable("a\x07\x9b\r\n\u202e") == r"a\x07\x9b\r\n\u202e"
    assert printable("é\t東京 می\u200cروم") == "é\t東京 می\u200cروم"


def test_logs_and_tables_are_escaped(capsys):
    log(f"one{CLEAR}\ntwo")
    print_row({"task": "a", "value": CLEAR}, as_json=False)

    printed = capsys.readouterr()
    assert printed.err == f"one{SHOWN}\ntwo\n"
    assert SHOWN in printed.out


def test_an_explained_story_is_escaped():
    story = ["--context", f"Ada walked{CLEAR} to the market.", "--question", "Where is Ada?"]

    done = relnet(
        "predict", "--store", RECURRENT_STORE, "--task", "demo-where", *story, "--explain"
    )

    assert f"Ada walked{SHOWN} to the market." in done.stdout
    assert "\x1b" not in done.stdout + done.stderr


def test_the_answers_in_a_data_check_are_escaped(tmp_path):
    records = (
        {"context": f"Box{n} is red.", "question": f"Box{n}?", "answer": f"red{CLEAR}"}
        for n in range(30)
    )
    (data := tmp_path / "boxes.jsonl").write_text("\n".join(map(json.dumps, records)))

    done = relnet("data", "check", data)

    assert SHOWN in done.stdout
    assert "\x1b" not in done.stdout + done.stderr

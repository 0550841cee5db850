"""The docs' examples, run as they are written."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import pytest

import relnet
from examples.nearest_colour import Flat, Relational, train_and_test
from relnet.data.formats import parse_records
from relnet.data.records import RecordParser
from scripts.reference import reference
from serving.supervisor.network import free_ports
from tests.helpers.language_model import FAILED_LOGINS, completion, endpoint, in_turn, right_answers
from tests.helpers.support import ROOT, by_story, program


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(blocks(page, "python"))

    assert "assert " in code
    exec(compile(code, page.name, "exec"), {})


def test_the_reference_is_what_the_code_gives():
    assert (ROOT / "docs/reference.md").read_text() == reference(), "run `make reference`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in titles]


def test_the_three_formats_show_the_same_records():
    texts = [blocks(ROOT / "docs/data.md", language)[0] for language in ("jsonl", "csv", "babi")]

    first, second, third = (
        by_story(parse_records(text.encode(), "example", RecordParser())) for text in texts
    )

    assert first == second == third


@pytest.mark.slow
def test_the_relation_layer_beats_an_mlp_of_its_size():
    (weights, accuracy), (mlp_weights, mlp_accuracy) = map(train_and_test, (Relational, Flat))

    assert weights <= mlp_weights < 1.05 * weights
    assert accuracy > max(0.9, mlp_accuracy + 0.2)


def run_shell(script, folder):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    command, env = ["bash", "-ec", script], os.environ | {"PATH": path}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=True)


def test_the_readme_goes_from_a_raw_log_to_its_patterns_and_a_top_five():
    done = run_shell(blocks(readme := ROOT / "README.md", "sh")[1], ROOT)

    assert (done.stdout, done.stderr) == (blocks(readme, "text")[0], "")


def test_the_page_on_asking_shows_what_is_printed(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    first, later = blocks(page := ROOT / "docs/ask.md", "sh")

    with endpoint(in_turn(FAILED_LOGINS)) as server:
        monkeypatch.setenv("RELNET_LLM_URL", server.url)
        monkeypatch.setenv("RELNET_LLM_MODEL", "NAME")
        done = run_shell(f"exec 2>&1\n{first.splitlines()[-1]}\n{later}", tmp_path)

    assert all(one in done.stdout for one in blocks(page, "text")[0].split("  ...\n"))
    assert ("\n22\n" in done.stdout, len(server.requests)) == (True, 1)


def test_the_page_on_logs_shows_what_works(tmp_path):
    text, log = (ROOT / "docs/logs.md").read_text(), tmp_path / "a.log"
    recipes = re.findall(r"`([^`]*(?:\(|>)[^`]*)`", text.split("| To get")[1].split("\n\n")[0])
    stamps = re.findall(r"`(.*?)`", text.split("| Spelling")[1].split("| A date or")[0])

    assert len(recipes) == 7
    for recipe in recipes:
        assert relnet.query(ROOT / "examples/auth.log", f"SELECT {recipe} FROM entries").rows
    for stamp in stamps:
        log.write_text(f"{stamp} up")
        order = {"12": "dmy", "3/": "mdy"}.get(stamp[:2], "ymd")
        found = relnet.query(
            log, "SELECT strftime(time, '%m-%d %M') FROM entries", date_order=order
        )
        assert found.rows == [("03-12 15",)], stamp


def test_each_rule_of_the_cookbook_gives_the_answer_that_it_shows(tmp_path):
    page, file = ROOT / "docs/cookbook.md", tmp_path / "rules.toml"
    file.write_text("\n".join([*blocks(page, "toml"), *blocks(ROOT / "docs/rules.md", "toml")]))
    with pytest.warns(relnet.TrainingWarning, match="unchecked"):
        model, (log,) = relnet.train(rules=file), blocks(page, "log")

    shown = blocks(page, "answer")
    assert len(model.rules) == len(shown) + 1
    for question, answer in map(str.splitlines, shown):
        given = model.ask(log, question)
        assert (json.dumps(given.table["rows"]) if given.table else given.answer) == answer


def test_the_readmes_job_gives_the_answer_that_it_shows(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")

    done = run_shell(blocks(readme := ROOT / "README.md", "sh")[2], tmp_path)

    answer, rule = blocks(readme, "text")[1].splitlines()
    assert answer in done.stdout.splitlines()
    assert rule in done.stderr
    assert (tmp_path / "data/logins/train.csv").read_text().startswith(blocks(readme, "csv")[0])
    log = (tmp_path / "data/logins/today.log").read_text()
    assert len(re.findall(r"Failed .* 192\.0\.2\.7 ", log)) == int(answer.split()[0])


def run_tutorial(steps, tmp_path):
    """Run the commands of some of its numbered steps, and return what they print."""
    for folder in ("examples", "benchmarks"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    port, ops_port, other = map(str, free_ports(3))
    sections = (ROOT / "docs/tutorial.md").read_text().split("\n## ")[steps]
    (page := tmp_path / "steps.md").write_text("\n".join(sections))
    script = "".join(blocks(page, "sh"))
    script = script.replace(":8080", f":{port}").replace(":9090", f":{ops_port}")
    script = script.replace(":9092", f":{other}")
    env = os.environ | {"RELNET_LISTEN_PORT": port, "RELNET_OPS_LISTEN_PORT": ops_port}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"

    command = ["bash", "-euc", f"{script}wait"]
    with (
        (tmp_path / "shown").open("w") as output,
        subprocess.Popen(
            command, stdout=output, cwd=tmp_path, env=env, start_new_session=True
        ) as shell,
    ):
        try:
            assert shell.wait(600) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)
    return (tmp_path / "shown").read_text()


@pytest.mark.slow
def test_the_tutorial_goes_from_csv_to_an_http_answer(tmp_path):
    shown = run_tutorial(slice(1, 6), tmp_path)

    reply = json.loads(shown[shown.index('{"answer"') :])
    assert reply["answer"] == "loading dock"
    assert reply["spans"] == [{"index": 1, "start": 56, "end": 68}]
    assert re.search(r"^\$12,500\.00 \(", shown, re.MULTILINE)
    assert re.search(r"^[> ].{7}Dr\. Lee signed for BOX-17\.$", shown, re.MULTILINE)
    assert "Majority baseline: valid 6.7%, test 7.0%" in shown
    assert "Most confident mistakes" in (tmp_path / "data/parcels.html").read_text()
    rows = csv.DictReader((tmp_path / "data/parcels/test.csv").read_text().splitlines())
    answers = (tmp_path / "data/answers.txt").read_text().splitlines()
    assert sum(row["answer"] == one for row, one in zip(rows, answers, strict=True)) >= 297


@pytest.mark.slow
def test_the_tutorial_finds_mistakes_teaches_and_shows_the_gain(tmp_path):
    shown = run_tutorial(slice(6, 8), tmp_path)

    before, after = map(float, re.search(r"from ([\d.]+)% to ([\d.]+)% of 1,000", shown).groups())
    assert after > before + 10
    assert "That is better, by more than chance" in shown
    assert re.search(r"^\s*familiar\s.*(9[7-9]|100)\.\d%", shown, re.MULTILINE)
    mistakes, picked = (
        (tmp_path / f"data/{name}.jsonl").read_text().splitlines()
        for name in ("mistakes", "to-label")
    )
    assert (len(mistakes), len(picked)) == (round(1_000 - 10 * before), 100)


@pytest.mark.slow
def test_the_tutorial_counts_as_grep_does(tmp_path):
    shown = run_tutorial(slice(8, 9), tmp_path)

    *_, answer, count = shown.splitlines()
    assert int(count) > 50
    assert answer.startswith(f"{count} (0.9")
    assert blocks(ROOT / "docs/tutorial.md", "text")[-1].splitlines()[1] in shown


@pytest.mark.slow
def test_the_tutorial_goes_from_unlabelled_text_to_a_served_table(tmp_path, monkeypatch):
    def respond(prompt):
        answers = right_answers(prompt)
        if zlib.crc32(prompt.encode()) % 10 == 0:
            answers |= {"total": re.findall(r"Net amount: (\S+)\.", prompt), "orders": "Unknown"}
        return completion(json.dumps(answers))

    with endpoint(respond) as server:
        monkeypatch.setenv("LLM_URL", server.url)
        monkeypatch.setenv("LLM_MODEL", "stand-in")
        monkeypatch.setenv("RELNET_LLM_KEY", "dummy-key")
        shown = run_tutorial(slice(9, 10), tmp_path)

    served = json.loads(shown[shown.index('{"fields"') :])["fields"]
    assert [one["answer"] for one in served.values()] == ["$12.00", "Noor Aziz", "PO-70001"]
    assert "not_in_story" in shown
    rows = list(
        csv.DictReader((tmp_path / "data/invoices.csv").read_text("utf-8-sig").splitlines())
    )
    assert len(rows) == 200
    for row in rows:
        story = (tmp_path / "data/invoices/new" / row["id"]).read_text()
        right = right_answers(f'{story}\nQuestions:\n"total"\n"signer"\n"orders"')
        assert {name: row[name] for name in right} == {k: ",".join(v) for k, v in right.items()}


@pytest.mark.slow
def test_the_tutorial_goes_from_a_raw_log_to_a_served_rule_and_an_alert(tmp_path, monkeypatch):
    with endpoint(in_turn(FAILED_LOGINS)) as server:
        monkeypatch.setenv("LLM_URL", server.url)
        monkeypatch.setenv("LLM_MODEL", "stand-in")
        monkeypatch.setenv("PATH", str(Path(program("prometheus")).parent), prepend=os.pathsep)
        shown = run_tutorial(slice(10, 12), tmp_path)

    reply, _ = json.JSONDecoder().raw_decode(shown, shown.index('{"answer"'))
    assert re.search(r'"alertname":"Attack".*"state":"firing"', shown)
    assert (reply["answer"], reply["matches"], reply["doubts"]) == ("22", 22, ["unchecked"])

"""Labels from a language model: against a stand-in for its faults, and a tiny real one."""

import itertools
import json
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

import relnet
from relnet.data.examples import LABELLED_BY
from relnet.data.records import RecordParser
from relnet.data.sources import read_source
from serving.supervisor.network import free_ports
from tests.helpers.language_model import answer_rightly, completion, endpoint, right_answers
from tests.helpers.support import json_lines, running, status_of
from tests.helpers.support import relnet as command
from tests.helpers.tables import FIELDS, rows, write_csv

ROWS = rows(16, seed=7)
LABELLED = 6


@pytest.fixture(autouse=True)
def no_keys(monkeypatch, tmp_path):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    with endpoint() as state:
        yield state


@pytest.fixture
def table(tmp_path):
    blank = [{"context": row["context"]} for row in ROWS[LABELLED:]]
    return write_csv(tmp_path / "in.csv", [*ROWS[:LABELLED], *blank])


def label(server, data, out="out.jsonl", fields=FIELDS, **options):
    return relnet.label(data, out, fields=fields, llm_url=server.url, llm_model="m", **options)


def records(name):
    return list(map(json.loads, Path(name).read_text().splitlines()))


def write_records(*given):
    Path("in.jsonl").write_text("\n".join(map(json.dumps, given)))
    return "in.jsonl"


@pytest.mark.parametrize("out", ["out.jsonl", "out.csv"])
def test_it_writes_what_train_reads_with_the_model_of_each_label(server, table, tmp_path, out):
    done = label(server, table, out)

    parser = RecordParser(fields=FIELDS)
    found = read_source(out, "", parser)
    assert found == read_source(write_csv(tmp_path / "all.csv", ROWS), "", parser)
    assert [one.fields.get(LABELLED_BY) or None for one in found] == [None] * 18 + ["m"] * 30
    assert (done.labelled, done.set_aside, done.review_file) == (30, {}, None)
    assert (done.requests, len(server.requests), done.tokens) == (13, 13, 13 * 510)


def test_the_stories_that_are_kept_back_are_not_shown_and_give_its_agreement(server, table):
    server.respond = lambda prompt: completion(json.dumps(right_answers(prompt) | {"total": 1}))

    done = label(server, table)

    shown = {one["content"] for request in server.requests for one in request["messages"][1:-1:2]}
    asked = {request["messages"][-1]["content"] for request in server.requests}
    assert (len(shown), shown & asked) == (3, set())
    assert (done.kept_back, done.agreement) == (9, pytest.approx(2 / 3))
    assert records("out.jsonl")[0]["answer"] == ROWS[0]["total"]


def test_what_a_file_does_not_fill_is_asked_and_not_taken_for_no_answer(server, tmp_path):
    part = write_csv(tmp_path / "part.csv", ROWS[:4], ["context", "total"])
    whole = write_csv(tmp_path / "whole.csv", ROWS[4:12])
    empty = {"context": ROWS[12]["context"], "total": None, "orders": []}
    own_column = {"context": ROWS[13]["context"], "question": "Can I pay late?"}

    assert label(server, [part, whole, write_records(empty, own_column)]).labelled == 2 * 4 + 3 * 2


def test_one_misspelt_label_does_not_make_every_label_a_class(server, tmp_path):
    given = [row | {"signer": "Mis Spelt"} if at == 0 else row for at, row in enumerate(ROWS)]
    table = write_csv(tmp_path / "in.csv", [*given, {"context": "Nobody signed."}])
    name = next(row["signer"] for row in ROWS[1:] if row["signer"])
    server.respond = lambda one: completion(
        json.dumps(right_answers(one) | {"Who signed it?": name})
    )

    assert label(server, table, kept_back=0).set_aside == {"not_in_story": 1}


def test_files_that_appear_during_the_run_are_kept_and_so_are_the_labels(server, table):
    def respond(prompt):
        for name in ("out.jsonl", "out-review.jsonl"):
            Path(name).write_text("mine")
        return completion(json.dumps(right_answers(prompt) | {"Who signed it?": "Nobody Known"}))

    server.respond = respond

    with pytest.raises(relnet.InputError, match=r"out-review-2\.jsonl.*out-2\.jsonl"):
        label(server, table)

    assert Path("out.jsonl").read_text() == Path("out-review.jsonl").read_text() == "mine"
    assert (len(records("out-2.jsonl")), len(records("out-review-2.jsonl"))) == (38, 10)


def test_an_out_with_no_name_is_refused(server, table):
    with pytest.raises(relnet.InputError, match="must be a file"):
        label(server, table, ".")


BAD_REPLIES = {
    "empty": completion(""),
    "cut": completion(
        '{"total": null, "Who signed it?": null, "orders": []}', finish_reason="length"
    ),
    "malformed": completion("Sure! Here you go."),
    "nested": completion('{"total": ' + "[" * 50_000),
    "filtered": completion(None, finish_reason="content_filter"),
    "no message": (200, {"choices": [{}]}),
    "no credit": (400, {"error": {"message": "Your credit balance is too low"}}),
    "no quota": (400, {"error": "Monthly token quota exceeded"}),
    "broken": (500, {"error": {"message": "context deadline exceeded"}}),
}


@pytest.mark.parametrize("fault", BAD_REPLIES)
def test_an_endpoint_that_answers_nothing_fails_the_run_and_is_asked_again_once_mended(
    server, table, fault
):
    server.respond = lambda _: BAD_REPLIES[fault]
    with pytest.raises(relnet.RelnetError):
        label(server, table, llm_retries=0)
    server.respond = answer_rightly

    done = label(server, table)

    assert (done.cached, done.labelled) == (0, 30)


@pytest.mark.parametrize(
    ("fault", "reason"),
    {"cut": "malformed", "filtered": "refused", "no credit": "refused", "broken": "failed"}.items(),
)
@pytest.mark.parametrize("bad", [[6], [6, 7, 8, 9], [15]], ids=str)
def test_stories_that_always_fail_are_set_aside_and_the_rest_is_written(
    server, table, fault, reason, bad
):
    server.respond = lambda prompt: (
        BAD_REPLIES[fault]
        if any(ROWS[x]["context"] in prompt for x in bad)
        else answer_rightly(prompt)
    )
    first = label(server, table, llm_retries=0)
    server.respond = answer_rightly

    again = label(server, table, "again.jsonl")

    assert (first.labelled, first.set_aside) == (30 - 3 * len(bad), {reason: 3 * len(bad)})
    assert (again.labelled, again.requests) == (30, len(bad))


@pytest.mark.parametrize(
    ("answered", "fault"), [(5, "no credit"), (12, "no credit"), (5, "no quota"), (5, "empty")]
)
def test_an_endpoint_that_stops_answering_midway_stops_the_run(server, table, answered, fault):
    count = itertools.count()
    server.respond = lambda x: answer_rightly(x) if next(count) < answered else BAD_REPLIES[fault]

    with pytest.raises(relnet.InputError, match="same command again"):
        label(server, table, concurrency=1)
    assert not Path("out.jsonl").exists()
    assert label(server, table, dry_run=True).cached == answered


def test_a_bad_reply_in_an_earlier_releases_cache_is_asked_again(server, table):
    label(server, table)
    first, second, *_ = Path("relnet-llm-cache").rglob("*.json")
    first.write_text('["", null]')
    second.write_text('["the endpoint read only 64 tokens of it", "too_long"]')

    assert label(server, table, "again.jsonl").requests == 2


def test_the_command_fails_if_nothing_was_labelled(server):
    server.respond = lambda _: completion("")
    data = write_records({"context": "A cat sat.", "question": "What sat?"})
    options = ["--out", "out.jsonl", "--llm-url", server.url, "--llm-model", "m"]

    assert "nothing was labelled" in command("label", "--data", data, *options, status=1).stderr


@pytest.mark.parametrize("url", ["127.0.0.1:1", "http://127.0.0.1:PORT/v1", "http:///v1"])
def test_a_mistyped_address_is_refused(table, url):
    with pytest.raises(relnet.InputError, match="must be an address"):
        relnet.label(table, "out.jsonl", llm_url=url, llm_model="m")


@pytest.mark.parametrize(
    ("reply", "answer", "reason"),
    [
        ('{"What is it?": "red fox"}', "red fox", None),
        ('Say {"a": 1}?\n```json\n{"what is it": ["fox", "den"]}\n```', ["fox", "den"], None),
        ("{x} " * 80 + '{"What is it?": "fox"}', "fox", None),
        ('{"What is it?": ' + "[" * 900 + "]" * 900 + "}", None, "malformed"),
        ('{"What is it?": 2.50}', "2.50", None),
        ('{"What is it?": null}', [], None),
        ('{"What is it?": "ANIMAL"}', "animal", None),
        ('{"What is it?": "plant"}', "plant", None),
        ('{"What is it?": "wolf"}', None, "not_in_story"),
        ('{"What is it?": ["fox", "ox"]}', None, "not_in_story"),
        ('{"What is it?": {"a": "fox"}}', None, "malformed"),
        ('{"Another?": "fox"}', None, "malformed"),
        ('{"What is it?": "red', None, "malformed"),
        (None, None, "malformed"),
    ],
    ids=lambda one: str(one)[:40],
)
def test_an_answer_must_be_in_the_story_or_a_class_or_a_number(server, reply, answer, reason):
    data = write_records(
        {"context": "A cat sat.", "question": "What is it?", "answer": "animal"},
        {"context": "The red fox left its den.", "question": "What is it?"},
    )
    server.respond = lambda _: completion(reply)

    done = label(server, data, fields=None, classes=["plant"])

    assert [one["answer"] for one in records("out.jsonl")[1:]] == [answer] * (not reason)
    assert done.set_aside == Counter([reason] if reason else [])
    if reason:
        (doubted,) = records(done.review_file)
        assert (doubted["answer"], doubted["set_aside"]) == (None, reason)


def test_a_dry_run_shows_a_prompt_and_the_cost_and_sends_nothing(server, table, tmp_path):
    options = ["--data", table, "--out", "out.jsonl", "--fields", FIELDS]
    elsewhere = {"OPENAI_BASE_URL": server.url}

    shown = command("label", *options, "--dry-run", "--llm-url", server.url).stdout
    refused = command("label", *options, "--llm-model", "m", status=2, env=elsewhere).stderr

    assert ROWS[LABELLED]["context"] in shown
    assert "30 questions have no label. That takes 13 requests, with about" in shown
    assert "give --llm-url" in refused
    assert (server.requests, list(tmp_path.iterdir())) == ([], [table])


def test_a_run_that_fails_resumes_and_pays_for_nothing_twice(server, table):
    answered, count = [], itertools.count()

    def respond(prompt):
        if 5 <= next(count) < 1_000:
            return 503, {"error": {"message": "down"}}
        answered.append(prompt)
        return answer_rightly(prompt)

    server.respond = respond
    with pytest.raises(relnet.RelnetError, match=r"503.*run the same command again"):
        label(server, table, llm_retries=1)
    assert not Path("out.jsonl").exists()
    count = itertools.count(1_000)
    done = label(server, table)

    assert (done.cached, done.requests, done.labelled) == (5, 8, 30)
    assert len(answered) == len(set(answered)) == 13


@pytest.mark.parametrize("fault", ["429", "timeout"])
def test_a_passing_fault_is_retried_within_the_bound_on_concurrency(server, table, fault):
    tries = Counter()

    def respond(prompt):
        tries[prompt] += 1
        if tries[prompt] == 1 and ROWS[-1]["context"] in prompt:
            time.sleep(3 * (fault == "timeout"))
            return 429, {"error": {"message": "slow down"}}
        time.sleep(0.05)
        return answer_rightly(prompt)

    server.respond = respond
    done = label(server, table, concurrency=2, llm_timeout=1)

    assert (done.labelled, max(tries.values())) == (30, 2)
    assert server.most_active in (2, 2 + (fault == "timeout"))  # It still holds the abandoned one.


@pytest.mark.parametrize("body", [b"<html>", b"{}", b'{"choices": []}', b"[]"])
def test_a_reply_that_is_no_completion_is_an_error_and_is_not_cached(server, table, body):
    server.respond = lambda _: (200, body)

    with pytest.raises(relnet.RelnetError, match="not a chat completion"):
        label(server, table)
    assert label(server, table, dry_run=True).cached == 0


def test_a_story_that_is_too_long_is_reported_however_that_shows(server):
    stories = {"refused": 100, "cut": 100, "unsent": 9_000, "fine": 5}
    data = write_records(
        *({"context": f"{k} " * n, "question": "total"} for k, n in stories.items())
    )
    error = {"error": {"message": "This model's maximum context length is 64 tokens"}}
    server.respond = lambda prompt: (
        (400, error) if "refused" in prompt else completion('{"total": null}', prompt_tokens=64)
    )

    done = label(server, data, fields=None)

    assert (done.labelled, done.set_aside, len(server.requests)) == (1, {"too_long": 3}, 3)


def test_options_that_the_endpoint_refuses_stop_the_run(server, table):
    server.respond = lambda _: (400, {"error": {"message": "temperature is not supported"}})

    with pytest.raises(relnet.InputError, match=r"temperature.*--llm-options"):
        label(server, table)


def test_the_key_comes_from_the_environment_and_is_never_shown_or_stored(server, table, tmp_path):
    options = ["--data", table, "--out", "out.csv", "--fields", FIELDS, "--json"]
    options += ["--llm-url", server.url, "--llm-model", "m"]
    key = {"RELNET_LLM_KEY": "dummy-key-123"}
    server.respond = lambda _: (401, {"error": {"message": "dummy-key-123 is wrong"}})
    refused = command("label", *options, env=key, status=2)
    server.respond = answer_rightly
    done = command("label", *options, env=key)

    assert server.keys == {"Bearer dummy-key-123"}
    assert json_lines(done)[0]["labelled"] == 30
    written = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert "dummy-key" not in "".join([refused.stderr, done.stderr, done.stdout, *written])


@pytest.mark.slow
def test_a_tiny_instruction_model_on_a_real_server_gives_labels(tmp_path):
    name, (port,) = "HuggingFaceTB/SmolLM2-135M-Instruct", free_ports(1)
    serve = [Path(sys.executable).with_name("transformers"), "serve", name, "--port", port]
    blank = [{"context": row["context"]} for row in ROWS[LABELLED:][:4]]
    table = write_csv(tmp_path / "in.csv", [*ROWS[:LABELLED], *blank])
    options = {"llm_url": f"http://127.0.0.1:{port}/v1", "llm_model": name, "concurrency": 1}

    with running(
        [*serve, "--host", "127.0.0.1", "--device", "cpu", "--dtype", "float32"],
        lambda: status_of(port, "/health") == 200,
    ):
        limits = {"temperature": 0, "max_tokens": 80}
        done = relnet.label(table, "out.jsonl", fields=FIELDS, llm_options=limits, **options)

    print(done)
    assert done.labelled + sum(done.set_aside.values()) == done.questions == 12
    assert done.labelled > 0
    assert 0.5 < done.tokens / done.estimated_tokens < 2
    proposed = read_source("out.jsonl", "", RecordParser())[3 * LABELLED :]
    assert {one.fields[LABELLED_BY] for one in proposed} == {name}

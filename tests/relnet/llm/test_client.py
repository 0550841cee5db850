"""The one client of `ask` and `label`, against the ways in which endpoints differ and fail."""

import json
import signal
import subprocess
import threading
import time

import pytest

import relnet
from benchmarks.waiting import wait_for
from relnet.llm.client import connected, key_for
from relnet.llm.config import LlmConfig
from relnet.llm.replies import Reason, read_completion
from relnet.llm.tokens import count_tokens, fewest_tokens, shortened
from tests.helpers.language_model import completion, endpoint
from tests.helpers.support import RELNET, ROOT

HELLO = [{"role": "user", "content": "Hello"}]


def send(url, **options):
    with connected(LlmConfig(llm_url=url, llm_model="m", llm_retries=0, **options)) as client:
        return client.send(HELLO).result()


@pytest.mark.parametrize(
    ("url", "key"),
    {
        "https://api.openai.com/v1": "dummy-openai",
        "https://eu.api.openai.com/v1": "dummy-openai",
        "http://api.openai.com/v1": "",
        "https://api.openai.com.example.com/v1": "",
        "https://notapi.openai.com/v1": "",
        "https://api.openai.com@example.com/v1": "",
    }.items(),
)
def test_openais_key_is_only_for_openai(monkeypatch, url, key):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-openai")

    assert key_for(url) == key


def test_nothing_from_openais_variables_reaches_another_endpoint(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "dummy-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: dummy-openai\nX-Key: dummy-openai")

    with endpoint(lambda _: completion("Hi")) as server:
        assert send(server.url).text == "Hi"

    assert "dummy-openai" not in str(server.heads)


@pytest.mark.parametrize("end", ["", "/", "/chat/completions"])
def test_azures_address_keeps_its_query(monkeypatch, end):
    monkeypatch.setenv("RELNET_LLM_KEY", "dummy-key")
    with endpoint(lambda _: completion("Hi")) as server:
        send(f"{server.url}/deployments/m{end}?api-version=2024-10-21")

    ((path, headers),) = server.heads
    assert path == "/v1/deployments/m/chat/completions?api-version=2024-10-21"
    assert headers["api-key"] == "dummy-key"


@pytest.mark.parametrize(
    ("message", "text", "reason"),
    [
        (
            {"content": [{"type": "thinking", "thinking": []}, {"type": "text", "text": "a"}]},
            "a",
            None,
        ),
        ({"content": '<think>{"x": 1}</think>\na'}, "a", None),
        ({"content": 'Perhaps {"x": 1}.</think>a'}, "a", None),
        ({"content": '{"tag": "</think>"}'}, '{"tag": "</think>"}', None),
        ({"content": '<think>{"x": 1}'}, "the reply is empty", Reason.MALFORMED),
        ({"content": None, "refusal": "No."}, "the model refused: No.", Reason.REFUSED),
    ],
)
def test_the_answer_is_told_from_thoughts_and_refusals(message, text, reason):
    body = json.dumps({"choices": [{"message": message}]}).encode()

    assert read_completion(body, HELLO)[:2] == (text, reason)


@pytest.mark.parametrize(
    ("read", "is_cut"), [(2_050, True), (4_096, True), (900, True), (4_900, False)]
)
def test_a_prompt_that_was_cut_in_silence_gives_no_answer(read, is_cut):
    log = "Mar 12 09:15:02 gate sshd[3399]: Failed password for ada from 203.0.113.5\n" * 130
    prompt = [{"role": "user", "content": log}, *HELLO]
    assert fewest_tokens(prompt) < 4_096

    reply = read_completion(json.dumps(completion("a", read)[1]).encode(), prompt)

    assert reply.reason == (Reason.TOO_LONG if is_cut else None)


@pytest.mark.parametrize("status", [200, 400, 500])
def test_deep_nesting_is_a_failure_like_any_other(status):
    with endpoint(lambda _: (status, b'{"a":' * 100_000)) as server:
        assert send(server.url).reason in (Reason.FAILED, Reason.REFUSED)
    with pytest.raises(relnet.InputError, match="JSON object"):
        LlmConfig(llm_options="[" * 100_000)


def test_a_reply_that_drips_meets_the_timeout():
    def drops():
        for _ in range(600):
            time.sleep(0.05)
            yield b" "

    with endpoint(lambda _: (200, drops())) as server:
        assert "within --llm-timeout" in send(server.url, llm_timeout=0.5).text


@pytest.mark.parametrize(("command", "number"), [("ask", signal.SIGINT), ("label", signal.SIGTERM)])
def test_a_signal_does_not_wait_for_an_endpoint_that_hangs(tmp_path, command, number):
    (tmp_path / "in.jsonl").write_text('{"context": "A cat sat.", "question": "What sat?"}')
    arguments = {
        "ask": [ROOT / "examples/auth.log", "Who failed?"],
        "label": ["--data", "in.jsonl", "--out", "out.jsonl"],
    }[command]
    released = threading.Event()

    with endpoint(lambda _: released.wait(100) and completion("")) as server:
        options = ["--llm-url", server.url, "--llm-model", "m"]
        with subprocess.Popen(
            [*RELNET, command, *arguments, *options], cwd=tmp_path, stderr=subprocess.PIPE
        ) as process:
            try:
                wait_for(lambda: server.requests)
                process.send_signal(number)
                _, said = process.communicate(timeout=20)
            finally:
                released.set()

    assert (process.returncode, b"Traceback" in said) == (128 + number, False)


def test_a_shortened_text_keeps_to_its_tokens():
    assert count_tokens(shortened("10.0.0.1 failed " * 100, 50)) == 51
    assert shortened("It failed", 50) == "It failed"

"""`relnet mcp`, driven by the official client."""

import os
import shutil
import signal
import subprocess
import threading

import anyio
import pytest
from mcp import Client, StdioServerParameters

import relnet
from relnet.llm.config import LlmConfig
from relnet.logs.config import LogConfig
from tests.helpers.language_model import FAILED_LOGINS, completion, endpoint, in_turn
from tests.helpers.support import RELNET, ROOT, wait_for
from trainer.agents.open_logs import OpenLogs
from trainer.agents.server import MAX_CELL, MAX_ROWS, make_server

QUESTION = "How many failed logins came from 192.0.2.7?"
COUNT = "SELECT count(*) FROM entries"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "logs/parts").mkdir(parents=True)
    shutil.copy(ROOT / "examples/auth.log", tmp_path / "logs")
    return tmp_path / "logs"


@pytest.fixture
def logs(folder):
    return OpenLogs(str(folder), str(folder.parent / "store"), LogConfig(), LlmConfig())


def call(logs, tool, **arguments):
    async def run():
        async with Client(make_server(logs)) as client:
            return await client.call_tool(tool, arguments)

    result = anyio.run(run)
    return result.content[0].text if result.is_error else result.structured_content


def test_an_agent_lists_patterns_queries_and_asks_over_standard_input(folder, tmp_path):
    async def run(url):
        arguments = ["mcp", "--logs", str(folder), "--store", str(tmp_path / "store")]
        arguments += ["--llm-url", url, "--llm-model", "m"]
        started = StdioServerParameters(
            command=RELNET[0], args=[*RELNET[1:], *arguments], env=dict(os.environ)
        )
        async with Client(started) as client:
            tools = (await client.list_tools()).tools
            results = [
                await client.call_tool("patterns", {"log": "auth.log"}),
                await client.call_tool("query", {"log": "auth.log", "sql": COUNT}),
                await client.call_tool("ask", {"log": "auth.log", "question": QUESTION}),
                await client.call_tool(
                    "ask", {"log": "auth.log", "question": QUESTION, "task": "t"}
                ),
            ]
        return tools, [one.structured_content for one in results]

    with endpoint(in_turn(FAILED_LOGINS)) as server:
        rules = tmp_path / "rules.toml"
        relnet.ask(folder, QUESTION, save=rules, llm_url=server.url, llm_model="m")
        relnet.train(rules=rules, task="t", store=tmp_path / "store")
        tools, (patterns, count, by_model, by_task) = anyio.run(run, server.url)

    assert {x.name for x in tools if x.annotations.read_only_hint} == {"patterns", "query", "ask"}
    assert sum(one["count"] for one in patterns["patterns"]) == count["rows"][0][0] == 226
    assert (by_model["answer"], by_model["source"]) == ("96", "language_model")
    assert (by_task["answer"], by_task["source"], len(server.requests)) == ("96", "task", 2)


def test_a_log_stays_loaded_until_it_changes(logs, folder):
    first = logs.get("auth.log")
    assert call(logs, "query", log="auth.log", sql=COUNT)["rows"] == [[226]]
    assert logs.get("auth.log") is first

    with (folder / "auth.log").open("a") as file:
        file.write("2026-03-12T10:00:00Z gate sshd[1]: Bye\n")

    assert call(logs, "query", log="auth.log", sql=COUNT)["rows"] == [[227]]


def test_a_result_says_when_it_is_cut(logs):
    def query(sql):
        return call(logs, "query", log="auth.log", sql=sql)

    many, long = query("SELECT line FROM entries"), query("SELECT string_agg(text) FROM entries")

    assert (len(many["rows"]), len(long["rows"][0][0])) == (MAX_ROWS, MAX_CELL)
    assert f"first {MAX_ROWS} rows" in many["cut"]
    assert "cut at" in long["cut"]
    assert "cut" not in query(f"SELECT line FROM entries LIMIT {MAX_ROWS};")


@pytest.mark.parametrize(
    "log", ["../own.log", "link.log", "parts", "-", ".hidden", "shown", "absolute"]
)
def test_nothing_outside_the_folder_is_read(logs, folder, log):
    (own := folder.parent / "own.log").write_text("2026-03-12 09:00:00 private\n")
    shutil.copy(own, folder / ".hidden")
    shutil.copy(folder / "auth.log", folder / "parts")
    (folder / "shown").symlink_to(".hidden")
    for link in ("link.log", "parts/link.log"):
        (folder / link).symlink_to(own)

    assert "--logs" in call(logs, "patterns", log=str(own) if log == "absolute" else log)


@pytest.mark.parametrize("sql", ["DROP VIEW entries", "FROM read_text('auth.log')", "SELECT nope"])
def test_a_query_that_is_refused_says_why_and_leaves_the_log_whole(logs, sql):
    assert isinstance(said := call(logs, "query", log="auth.log", sql=sql), str)
    assert any(one in said for one in ("one SELECT", "reads only", "nope"))
    assert call(logs, "query", log="auth.log", sql=COUNT)["rows"] == [[226]]


def test_with_no_language_model_ask_points_to_the_other_tools(logs):
    assert "`patterns` and `query`" in call(logs, "ask", log="auth.log", question=QUESTION)


def test_what_reading_a_log_assumed_is_said_with_each_result(logs, folder):
    (folder / "spark.log").write_text("17/06/09 20:10:40 up\n17/06/09 20:10:41 down\n")

    for _ in range(2):
        assert "--date-order" in call(logs, "query", log="spark.log", sql=COUNT)["warnings"][0]


def test_logs_may_be_on_s3(bucket, tmp_path):
    import boto3

    key = {"Bucket": bucket.removeprefix("s3://"), "Key": "logs/app/1.log"}
    boto3.Session().client("s3").put_object(**key, Body=(ROOT / "examples/auth.log").read_bytes())
    logs = OpenLogs(f"{bucket}/logs", str(tmp_path), LogConfig(), LlmConfig())

    assert call(logs, "query", log="app", sql=COUNT)["rows"] == [[226]]


def test_it_stops_at_sigterm_while_it_waits_for_input(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*RELNET, "mcp", "--logs", folder], **pipes) as process:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        process.stdin.flush()
        assert process.stdout.readline()
        process.send_signal(signal.SIGTERM)

        assert process.wait(20) == 128 + signal.SIGTERM


def test_a_language_model_that_hangs_holds_up_no_query(folder):
    released = threading.Event()
    with endpoint(lambda _: released.wait(100) and completion(FAILED_LOGINS)) as server:
        llm = LlmConfig(llm_url=server.url, llm_model="m")
        logs = OpenLogs(str(folder), "store", LogConfig(), llm)

        async def run():
            async with Client(make_server(logs)) as client, anyio.create_task_group() as tasks:
                tasks.start_soon(client.call_tool, "ask", {"log": "auth.log", "question": QUESTION})
                await anyio.to_thread.run_sync(wait_for, lambda: server.requests)
                found = await client.call_tool("query", {"log": "auth.log", "sql": COUNT})
                waiting = server.active
                released.set()
            return found.structured_content["rows"], waiting

        assert anyio.run(run) == ([[226]], 1)

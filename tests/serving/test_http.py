"""The HTTP interface of one real server."""

import contextlib
import gzip
import http.client
import json
import socket
import struct
from pathlib import Path

import jsonschema
import openapi_spec_validator
import psutil
import pytest

from benchmarks.served_answers import ask_all, metric
from relnet.registry.store import open_store
from relnet.text.query import MAX_WORDS
from serving.config import LOOPBACK, MAX_BODY_KIB
from serving.limits import MAX_QUESTIONS
from serving.protocol import PROBE_HEADER
from serving.supervisor.network import PREDICTION_PATH, call
from tests.helpers.support import FORMAT_1_STORE, STORY, WHERE, WHO, Server, status_of

JSON = {"Content-Type": "application/json"}
MANY = {"task": "demo-where", "context": STORY, "questions": ["Where is Ada?", "Where is Bruno?"]}
VERSIONS = {r.task: r.version for r in open_store(str(FORMAT_1_STORE)).records()}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(FORMAT_1_STORE, tmp_path_factory.mktemp("server") / "log") as server:
        processes = server.wait_until_ready().children()
        yield server
        assert server.children() == processes, "a request restarted the worker"
    assert "Traceback" not in server.log.read_text()
    assert "\tat " not in server.log.read_text()  # A Java stack.


def post(server, body, headers=JSON):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    with contextlib.closing(http.client.HTTPConnection(LOOPBACK, server.port)) as connection:
        connection.request("POST", PREDICTION_PATH, body, headers)
        response = connection.getresponse()
        return response, response.read()


@pytest.fixture(scope="module")
def description(server):
    return json.loads(call(LOOPBACK, server.ops_port, "/openapi.json")[1])


def validator(description, message):
    """For a request's or a response's JSON. It also refuses fields that are not described."""
    schemas = {
        name: schema | {"additionalProperties": False}
        for name, schema in description["components"]["schemas"].items()
    }
    schema = message["content"]["application/json"]["schema"]
    return jsonschema.Draft202012Validator(schema | {"components": {"schemas": schemas}})


def check_described(description, status, reply):
    responses = description["paths"][PREDICTION_PATH]["post"]["responses"]
    validator(description, responses[str(status)]).validate(reply)
    assert status == 200 or reply["type"] in responses[str(status)]["description"]


def test_the_reply_has_the_documented_form(server):
    response, body = post(server, WHERE)
    reply = json.loads(body)

    assert (response.status, response.getheader("Content-Type")) == (200, "application/json")
    assert 0.5 < reply["score"] <= 1
    assert reply == {
        "answer": "library",
        "items": ["library"],
        "spans": [],  # The paper's model chooses among classes, and copies nothing.
        "score": reply["score"],
        "abstained": False,
        "doubts": [],
        "top_k": [{"answer": "library", "score": reply["score"]}],
        "task": "demo-where",
        "version": VERSIONS["demo-where"],
        "unknown_words": [],
        "truncated": False,
        "method": "network",
    }


def test_an_answer_under_min_score_is_marked_and_counted(server):
    before = server.metric("relnet_abstentions_total", task="demo-where")

    sure, unsure = (server.ask(WHERE | {"min_score": least})[1] for least in (0.1, 1))

    assert (sure["abstained"], unsure["abstained"], unsure["answer"]) == (False, True, "library")
    assert server.metric("relnet_abstentions_total", task="demo-where") == before + 1


def test_a_list_of_sentences_gives_the_same_reply_as_text(server):
    assert server.ask(WHO | {"context": STORY.split(". ")}) == server.ask(WHO)


def test_top_k_ranks_no_more_answers_than_the_model_has(server):
    scores = [ranked["score"] for ranked in server.ask(WHERE | {"top_k": 10**30})[1]["top_k"]]

    assert len(scores) == 5
    assert scores == sorted(scores, reverse=True)
    assert sum(scores) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    "content_type", [None, "text/plain", "Application/JSON", "application/json; charset=utf-8"]
)
def test_json_is_read_whatever_its_content_type(server, content_type):
    body = b"\xef\xbb\xbf" + json.dumps(WHERE).encode()

    _, reply = post(server, body, {"Content-Type": content_type} if content_type else {})

    assert json.loads(reply)["answer"] == "library"


def test_a_story_at_the_limits_is_answered(server):
    context = ["é " * MAX_WORDS] * 20 + ["Ada walked to the market."] * 20_000

    status, reply = server.ask(WHERE | {"context": context, "question": "é " * MAX_WORDS})

    assert (status, reply["truncated"], reply["unknown_words"]) == (200, True, ["é"])


@pytest.mark.parametrize(
    ("body", "status", "kind", "cause"),
    [
        (b"", 400, "NotJson", "not JSON"),
        (b'{"task": ', 400, "NotJson", "not JSON"),
        (b'{"task": "\xff"}', 400, "NotJson", "not JSON"),
        pytest.param(b"[" * 100_000, 400, "NotJson", "nested", id="deep"),
        pytest.param(gzip.compress(b"{}"), 400, "NotJson", "send it uncompressed", id="gzip"),
        (None, 422, "InvalidField", "one JSON object"),
        ([WHERE] * (MAX_QUESTIONS + 1), 413, "TooLarge", "1,001 questions; the limit is 1,000"),
        ([MANY | {"questions": ["a"] * 600}] * 2, 413, "TooLarge", "1,200 questions"),
        (MANY | {"Question": "Who?"}, 422, "InvalidField", "one of 'Question' and 'questions'"),
        (MANY | {"fields": True}, 422, "InvalidField", "only one of 'questions' and 'fields'"),
        (MANY | {"questions": "Who?"}, 422, "InvalidField", "'questions' must be a list"),
        (MANY | {"context": ""}, 422, "InvalidField", "context has no words"),
        (WHERE | {"task": None}, 422, "InvalidField", "'task' is missing"),
        (WHERE | {"task": ["qa1"]}, 422, "InvalidField", "'task' must be"),
        (WHERE | {"task": 7}, 404, "UnknownTask", "demo-where, demo-who"),
        (WHERE | {"task": "\ud800\né"}, 404, "UnknownTask", "no task"),
        ({"task": "demo-who", "question": "Who?"}, 422, "InvalidField", "'context' is missing"),
        (WHERE | {"context": ["Ada left.", 1]}, 422, "InvalidField", "'context' must be"),
        (WHERE | {"context": ""}, 422, "InvalidField", "context has no words"),
        (WHERE | {"question": float("nan")}, 422, "InvalidField", "'question' must be"),
        (WHERE | {"question": "Who \ud800?"}, 422, "InvalidField", "lone surrogate, '\\ud800'"),
        (WHERE | {"context": ["Ada left.", "\udfff"]}, 422, "InvalidField", "lone surrogate"),
        (WHERE | {"top_k": 0}, 422, "InvalidField", "'top_k' must be"),
        (WHERE | {"explain": "yes"}, 422, "InvalidField", "'explain' must be"),
        (WHERE | {"top_k": True}, 422, "InvalidField", "'top_k' must be"),
        (WHERE | {"context": "a " * 5_000}, 413, "TooLarge", "5000 words"),
        (WHERE | {"min_score": 2}, 422, "InvalidField", "'min_score' must be"),
        (WHERE | {"min_score": "high"}, 422, "InvalidField", "'min_score' must be"),
        (WHERE | {"question": "a " * (MAX_WORDS + 1)}, 413, "TooLarge", "201 words"),
    ],
)
def test_a_bad_request_gets_its_status_and_cause(server, description, body, status, kind, cause):
    response, text = post(server, body)
    reply = json.loads(text)

    assert (response.status, reply["code"], reply["type"]) == (status, status, kind)
    assert cause in reply["message"]
    check_described(description, status, reply)


def test_an_array_gets_each_entrys_own_reply_in_order(server):
    entries = [WHO | {"id": "a"}, WHERE | {"id": 2, "task": "x"}, MANY, WHERE | {"top_k": 0}, WHERE]
    before = server.metric("relnet_requests_total")

    status, replies = server.ask([*entries, 7])

    assert server.metric("relnet_requests_total") == before + 7
    assert status == 200
    assert rounded(replies[:-1]) == rounded([server.ask(entry)[1] for entry in entries])
    assert (replies[0]["id"], replies[0]["answer"]) == ("a", "Bruno")
    assert (replies[1]["id"], replies[1]["code"], replies[1]["type"]) == (2, 404, "UnknownTask")
    assert "an entry must be one JSON object" in replies[-1]["message"]


def test_questions_about_one_story_are_answered_in_order_and_fail_alone(server):
    questions, options = ["Where is Bruno?", 7, "Where is Ada?", ""], {"top_k": 2, "explain": True}

    status, reply = server.ask(MANY | options | {"id": 5, "questions": questions})

    alone = [server.ask(WHERE | options | {"question": one})[1] for one in questions]
    assert (status, rounded(reply)) == (200, {"id": 5, "answers": rounded(alone)})
    assert [one.get("answer") or one["code"] for one in alone] == ["harbour", 422, "library", 422]


def rounded(replies):
    """A score's last digits depend on its batch."""
    return json.loads(json.dumps(replies), parse_float=lambda text: round(float(text), 3))


def test_no_questions_get_no_answers_and_unused_fields_may_be_sent_empty(server):
    assert server.ask([]) == (200, [])
    assert server.ask(MANY | {"questions": []}) == (200, {"answers": []})
    assert server.ask(WHERE | {"questions": None, "fields": False, "history": None}) == server.ask(
        WHERE
    )


def test_as_many_questions_as_the_limit_allows_are_answered(server):
    entries = [(WHERE, WHO)[n % 2] | {"id": n} for n in range(MAX_QUESTIONS)]

    replies = server.ask(entries)[1]

    assert [reply["id"] for reply in replies] == list(range(MAX_QUESTIONS))
    assert [reply["answer"] for reply in replies] == ["library", "Bruno"] * (MAX_QUESTIONS // 2)


def test_too_much_work_and_too_long_a_reply_are_refused_whole(server):
    many = MANY | {"id": 1, "questions": ["Where is Ada?"] * 200, "explain": True}

    work = server.ask(many | {"context": ["Ada walked " * 100] * 20})
    length = server.ask(many | {"context": ["Ada " + "é" * 20_000]})

    for (status, reply), cause in ((work, "10 s of work"), (length, "over 6 MiB")):
        assert (status, reply["id"], reply["type"]) == (413, 1, "TooLarge")
        assert cause in reply["message"]


def test_the_description_is_openapi_and_holds_the_operations_ports_replies(server, description):
    openapi_spec_validator.validate(description)
    paths = {path: one for path, one in description["paths"].items() if "get" in one}

    assert description["servers"][0]["variables"]["port"]["default"] == str(server.port)
    assert len(paths) == 5
    for path, described in paths.items():
        port = int(described["servers"][0]["variables"]["port"]["default"])
        status, text = call(LOOPBACK, port, path)
        response = described["get"]["responses"][str(status)]
        if path != "/metrics":
            validator(description, response).validate(json.loads(text))


@pytest.mark.parametrize("body", [WHERE, MANY, WHO | {"context": STORY.split(". ")}])
def test_the_server_accepts_the_requests_that_are_described(server, description, body):
    request = validator(description, description["paths"][PREDICTION_PATH]["post"]["requestBody"])
    good = [{"id": 1.5}, {"id": "a"}, {"top_k": 3, "explain": True}, {"min_score": 1}]
    good += [dict.fromkeys(("id", "top_k", "min_score", "explain"))]
    bad = [{"top_k": 0}, {"top_k": 1.5}, {"min_score": -1}, {"explain": 1}, {"context": 7}]

    for change in good + bad:
        status, reply = server.ask(body | change)
        assert request.is_valid(body | change) == (status == 200) == (change in good)
        check_described(description, status, reply)
    assert request.is_valid([body | change for change in good])
    check_described(description, *server.ask([body | change for change in good + bad]))


def test_plain_curl_is_told_about_the_header(server):
    response, text = post(server, WHERE, {"Content-Type": "application/x-www-form-urlencoded"})

    assert response.status == 400
    assert b"Content-Type: application/json" in text


def test_a_form_that_torchserve_cannot_decode_gets_its_500(server):
    form = {"Content-Type": "application/x-www-form-urlencoded"}

    assert post(server, WHERE | {"question": "100% sure & true?"}, form)[0].status == 500


@pytest.mark.parametrize(
    "name", ["explain", "body", "ts_request_sequence_id", "x-request-id-prefix", "Accept"]
)
@pytest.mark.parametrize("value", [b"True", b"\xff\xfe", b""])
def test_headers_that_mean_something_to_torchserve_change_nothing(server, name, value):
    _, reply = post(server, WHERE, JSON | {name: value})

    assert json.loads(reply)["answer"] == "library"


def test_signs_of_drift_are_counted(server):
    def counts():
        signals = ("unknown_words", "truncated", "low_score")
        return [server.metric("relnet_drift_total", task="demo-who", signal=s) for s in signals]

    before = counts()
    server.ask(WHO)
    server.ask(WHO | {"context": STORY + " Zoe left."})
    server.ask(WHO | {"context": "Ada drove to the library. " * 20 + STORY})
    assert server.ask(WHO | {"context": "a b", "question": "c"})[1]["score"] < 0.5

    assert [now - then for now, then in zip(counts(), before, strict=True)] == [2, 1, 1]


def test_the_frontends_counts_hold_clients_requests_and_none_of_our_own(server):
    def counts():
        statuses = ("2xx", "4xx", "5xx")
        return [server.metric("relnet_frontend_requests_total", status=s) for s in statuses]

    before, waited = counts(), server.metric("relnet_frontend_queue_seconds_total")
    for body in (WHERE, WHO, {}):
        server.ask(body)
    assert call(LOOPBACK, server.port, "/predictions/never-a-label", WHERE)[0] == 404

    assert [now - then for now, then in zip(counts(), before, strict=True)] == [2, 2, 0]
    assert server.metric("relnet_frontend_queue_seconds_total") > waited
    assert b"never-a-label" not in call(LOOPBACK, server.ops_port, "/metrics")[1]


def test_a_scrape_that_gives_up_does_no_harm(server):
    for _ in range(5):
        with socket.create_connection((LOOPBACK, server.ops_port)) as scrape:
            scrape.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            scrape.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")

    assert status_of(server.ops_port, "/metrics") == 200
    assert "Traceback" not in server.log.read_text()


def test_the_body_limit_is_exact(server):
    body = json.dumps(WHERE).encode().ljust(1024 * MAX_BODY_KIB)

    assert post(server, body)[0].status == 200
    assert post(server, b"", JSON | {"Content-Length": 1024 * MAX_BODY_KIB + 1})[0].status == 413


def test_good_and_bad_requests_share_batches_and_are_all_counted(server):
    def counts():
        requests = [("demo-where", "200"), ("demo-who", "422"), ("_none", "404")]
        return [
            *(
                metric(server.ops_port, "relnet_requests_total", task=t, status=s)
                for t, s in requests
            ),
            metric(server.ops_port, "relnet_request_duration_seconds_count"),
            metric(server.ops_port, "relnet_batch_size_sum"),
            metric(server.ops_port, "relnet_batch_size_count"),
        ]

    before = counts()
    bodies = [WHERE, WHO | {"question": ""}, WHO | {"task": "never-a-label"}] * 64

    replies = ask_all(server.port, bodies, clients=24)

    *totals, batches = (now - then for now, then in zip(counts(), before, strict=True))
    assert [reply.get("answer") or reply["code"] for reply in replies] == ["library", 422, 404] * 64
    assert totals == [64, 64, 64, 192, 192]
    assert batches < 192
    assert b"never-a-label" not in call(LOOPBACK, server.ops_port, "/metrics")[1]


def test_a_client_cannot_pass_for_a_probe(server):
    before = metric(server.ops_port, "relnet_requests_total")

    post(server, WHERE, JSON | {PROBE_HEADER: "1"})

    assert metric(server.ops_port, "relnet_requests_total") == before + 1


def test_the_operations_port_names_the_loaded_versions(server):
    _, tasks = call(LOOPBACK, server.ops_port, "/tasks")

    assert {row["task"]: row["version"] for row in json.loads(tasks)["tasks"]} == VERSIONS
    for task, version in VERSIONS.items():
        assert metric(server.ops_port, "relnet_model_info", task=task, version=version) == 1
    assert [status_of(server.ops_port, path) for path in ("/livez", "/other")] == [200, 404]


def test_every_port_is_on_loopback_and_torchserve_is_set_as_intended(server):
    processes = [psutil.Process(server.process.pid), *server.children()]
    listening = [
        connection.laddr
        for process in processes
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    java = server.children()[0]
    with Path(java.cwd(), "config.properties").open() as file:
        settings = dict(line.strip().split("=") for line in file)
    management = Path(settings["management_address"].removeprefix("unix:"))

    (model,) = json.loads(call(management, 0, "/models/relnet")[1])

    reachable = {one.port for one in listening if _accepts(one)}
    metrics = int(settings["metrics_address"].rpartition(":")[2])
    assert reachable == {server.port, server.ops_port, metrics}
    assert all(one.ip.removeprefix("::ffff:").startswith("127.") for one in listening)
    assert management.parents[1].stat().st_mode & 0o077 == 0
    assert (model["batchSize"], model["maxBatchDelay"], len(model["workers"])) == (64, 1, 1)
    assert call(management, 0, "/models?url=relnet.mar", {})[0] == 405
    assert not [name for name in java.environ() if name.startswith("AWS_")]
    assert not [m for m in processes[0].memory_maps() if "libtorch" in m.path]


def _accepts(address):
    with socket.socket() as connection:
        return connection.connect_ex((address.ip.removeprefix("::ffff:"), address.port)) == 0


@pytest.mark.parametrize("body", [None, {}])
def test_no_route_of_torchserve_stops_the_answers(server, body):
    routes = [
        "/models/relnet?customized=true",
        "/models/relnet?min_worker=0",
        "/explanations/relnet",
    ]
    routes += ["/v1/models/relnet:predict", "/v2/models/relnet/infer", "/models/relnet/invoke"]

    for route in [*routes, "/invocations", f"{PREDICTION_PATH}?customized=true"]:
        for port in (server.port, server.ops_port):
            assert call(LOOPBACK, port, route, body, {"describe": "True"})[0] >= 400

    assert server.ask(WHERE)[0] == 200

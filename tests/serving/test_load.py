"""A real server with more work than it can do, and one that is told to stop."""

import contextlib
import http.client
import json
import signal
import subprocess
import time

import pytest

from benchmarks.clients import asking
from serving.config import LOOPBACK, MAX_BODY_KIB, QUEUE_SIZE
from serving.supervisor.network import PREDICTION_PATH
from tests.helpers.support import FORMAT_1_STORE, WHERE, Server, frozen, wait_for

pytestmark = pytest.mark.slow

PATIENT = ["--hang-seconds", 120]  # For a worker that is frozen on purpose.


def test_a_full_queue_of_the_largest_bodies_gets_503s_at_once_and_the_server_stays_ready(tmp_path):
    body = json.dumps(WHERE).encode().ljust(1024 * MAX_BODY_KIB)

    def send():
        connection = http.client.HTTPConnection(LOOPBACK, server.port, timeout=60)
        connection.request("POST", PREDICTION_PATH, body)
        return connection

    def status(connection):
        with contextlib.closing(connection):
            return connection.getresponse().status

    with Server(FORMAT_1_STORE, tmp_path / "log", "--batch-size", 1, *PATIENT) as server:
        java, worker = server.wait_until_ready().children()
        with frozen(worker):
            waiting = [send() for _ in range(QUEUE_SIZE + 1)]
            wait_for(lambda: server.metric("relnet_frontend_queue_depth") == QUEUE_SIZE)
            refused = [status(send()) for _ in range(1_000)]  # 1 GB, were they kept.

            assert set(refused) == {503}
            assert server.is_ready()
            counted = server.metric("relnet_frontend_requests_total", status="5xx")
            # The heap may take 1.2 GB. What Java holds besides varies from run to run, to 0.4 GB.
            assert java.memory_info().rss < 1_800e6

        unanswered = [one for one in map(status, waiting) if one != 200]
        assert unanswered in ([], [503])  # The server's own check may have come just before them.
        assert counted == len(refused) + len(unanswered)
        assert server.children() == [java, worker]
        assert server.metric("relnet_frontend_queue_seconds_total") > 1
    assert len(server.log.read_text().splitlines()) < 20


def test_after_sigterm_it_is_unready_but_answers_all_that_is_sent_in_the_drain(tmp_path):
    with Server(FORMAT_1_STORE, tmp_path / "log", "--drain-seconds", 4) as server:
        with asking(server.wait_until_ready().port, [WHERE], clients=16) as replies:
            server.process.terminate()
            wait_for(lambda: not server.is_ready())
            unready = time.monotonic()
            wait_for(lambda: replies and replies[-1].sent > unready + 1.5)

        assert server.process.wait(30) == 0
    assert {reply.status for reply in replies} == {200}


def test_the_drain_waits_for_a_batch_that_is_filling_and_for_a_slow_worker(tmp_path):
    with Server(FORMAT_1_STORE, tmp_path / "log", "--batch-delay-ms", 1_000, *PATIENT) as server:
        _, worker = server.wait_until_ready().children()
        connection = http.client.HTTPConnection(LOOPBACK, server.port, timeout=60)
        with frozen(worker):
            connection.request("POST", PREDICTION_PATH, json.dumps(WHERE))
            server.process.terminate()
            server.wait_for_log("draining")
            with pytest.raises(subprocess.TimeoutExpired):
                server.process.wait(7)  # Longer than Java takes to stop.

        with contextlib.closing(connection):
            assert connection.getresponse().status == 200
        assert server.process.wait(30) == 0


def test_clients_that_never_leave_cannot_hold_the_server_past_its_deadline(tmp_path):
    with (
        Server(FORMAT_1_STORE, tmp_path / "log") as server,
        asking(server.wait_until_ready().port, [WHERE], clients=4),
    ):
        server.process.terminate()

        assert server.process.wait(30) == 0


def test_ctrl_c_cuts_a_drain_short(tmp_path):
    with Server(FORMAT_1_STORE, tmp_path / "log", "--drain-seconds", 600) as server:
        server.wait_until_ready().process.terminate()
        server.wait_for_log("draining")

        server.process.send_signal(signal.SIGINT)

        assert server.process.wait(30) == 0

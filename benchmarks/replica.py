"""What one replica gives and takes under more and more load, for sizing a fleet.

    python -m benchmarks.replica --data data/babi/10k

A replica is a server with one worker, as in infra/. --store is as `benchmarks.speed` leaves it.
"""

import http.client
import json
import statistics
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import psutil
import typer

from benchmarks.markdown import table
from benchmarks.served_answers import request_body, shuffled_tests
from benchmarks.servers import Server, our_server
from benchmarks.timing import machine
from benchmarks.training_runs import STORE
from benchmarks.wrk import Bodies, check_installed, wrk
from serving.config import LOOPBACK, MAX_BODY_KIB, QUEUE_SIZE
from serving.supervisor.network import PREDICTION_PATH

_CONNECTIONS = (1, 16, 64, 256)


def _cpu_seconds(server: Server) -> float:
    top = psutil.Process(server.pid)
    return float(sum(sum(one.cpu_times()[:2]) for one in (top, *top.children(recursive=True))))


def _load(server: Server, bodies: Bodies, connections: int, seconds: int) -> list[float]:
    """Return the rate, two latencies, the cores in use and the megabytes."""
    used, started = _cpu_seconds(server), time.monotonic()
    load = wrk(server.port, bodies, connections, seconds)
    cores = (_cpu_seconds(server) - used) / (time.monotonic() - started)
    return [load.rate, load.median_ms, load.p99_ms, cores, sum(server.pss_by_process()) / 1e6]


def _flooded(server: Server, bodies: Bodies) -> float:
    """Return the most megabytes while it works off a full queue of the largest requests."""
    longest = " ".join(["word"] * 199 + ["end."])
    body = json.dumps({**bodies[0], "context": [longest] * (1024 * MAX_BODY_KIB // 1_010)})
    sizes = []
    with ExitStack() as stack:
        waiting = []
        for _ in range(2 * QUEUE_SIZE):
            connection = http.client.HTTPConnection(LOOPBACK, server.port, timeout=300)
            waiting.append(stack.enter_context(closing(connection)))
            connection.request("POST", PREDICTION_PATH, body)
        for number, connection in enumerate(waiting):
            if (status := connection.getresponse().status) not in (200, 503):
                raise SystemExit(f"a request of the flood got {status}")
            if number % 32 == 0:
                sizes.append(sum(server.pss_by_process()))
    return max(sizes) / 1e6


def main(
    data: Annotated[Path, typer.Option()], store: Path = STORE, rounds: int = 3, duration: int = 3
) -> None:
    check_installed()
    print(f"## One replica\n\n{machine()}\n", flush=True)
    mixed = [request_body(task, example) for task, example in shuffled_tests(data)]
    loads = {"Task 1": [body for body in mixed if body["task"] == "qa1"], "All tasks": mixed}
    found: dict[tuple[str, int], list[list[float]]] = {
        (name, connections): [] for name in loads for connections in _CONNECTIONS
    }
    started = time.monotonic()
    with our_server(store, "--workers", "1") as server:
        ready = time.monotonic() - started
        wrk(server.port, mixed, 64, duration)  # Java compiles as it runs.
        for _ in range(rounds):
            for (name, connections), figures in found.items():
                figures.append(_load(server, loads[name], connections, duration))
        flooded = _flooded(server, mixed)

    forms = (",.0f", ".0f", ".0f", ".2f", ".0f")
    rows = (
        [
            name,
            str(connections),
            *map(format, map(statistics.median, zip(*figures, strict=True)), forms),
        ]
        for (name, connections), figures in found.items()
    )
    header = ["Answers a second", "Median, ms", "99th percentile, ms", "Cores", "Memory, MB"]
    print(table(["Load", "Connections", *header], rows), end="\n\n")
    print(
        f"Ready after {ready:.0f} s. With a full queue of the largest bodies: {flooded:.0f} MB.\n"
    )


if __name__ == "__main__":
    typer.run(main)

"""Ask a running server every test question, from many clients at once, and check the outcome.

    relnet serve --store STORE &
    python -m benchmarks.served_answers --data data/babi/10k --task 1,4,6 --store STORE

It exits 1 unless every answer is the one that `evaluate`'s `Predictor` gives, and `/metrics` has
counted every request, in batches larger than one.
"""

import http.client
import json
import random
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer
from prometheus_client.parser import text_string_to_metric_families

from relnet.answering.predictor import Predictor
from relnet.data.examples import Example
from relnet.data.files import find_tasks
from relnet.registry.store import DEFAULT_STORE, open_store
from relnet.tasks import task_list
from serving.config import LOOPBACK, ServeConfig
from serving.supervisor.network import PREDICTION_PATH, call


def shuffled_tests(data: Path) -> list[tuple[str, Example]]:
    found = find_tasks(data, None, "test")
    tests = [(files.task, example) for files in found for example in files.read("test")]
    random.Random(0).shuffle(tests)
    return tests


def request_body(task: str, example: Example) -> dict[str, Any]:
    """As running text, so that the server has to find the sentences itself."""
    query = example.query
    return {"task": task, "context": " ".join(query.context), "question": query.question.text}


def ask_all(port: int, bodies: Sequence[Mapping[str, Any]], clients: int) -> list[dict[str, Any]]:
    """Return the replies in order. Each client keeps one connection and takes its share."""
    replies: list[dict[str, Any]] = [{} for _ in bodies]

    def client(first: int) -> None:
        with closing(http.client.HTTPConnection(LOOPBACK, port, timeout=60)) as connection:
            for index in range(first, len(bodies), clients):
                body = json.dumps(bodies[index]).encode()
                headers = {"Content-Type": "application/json"}
                connection.request("POST", PREDICTION_PATH, body, headers)
                replies[index] = json.loads(connection.getresponse().read())

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    return replies


def metric(ops_port: int, name: str, **labels: str) -> float:
    """Sum the samples of this name that have these labels."""
    _, text = call(LOOPBACK, ops_port, "/metrics")
    return sum(
        sample.value
        for family in text_string_to_metric_families(text.decode())
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


def main(
    data: Annotated[Path, typer.Option()],
    task: str = "all",
    store: str = DEFAULT_STORE,
    port: int = ServeConfig.port,
    ops_port: int = ServeConfig.ops_port,
    clients: int = 32,
) -> None:
    bodies, expected = [], []
    for files in find_tasks(data, task_list(task), "test"):
        examples = files.read("test")
        predictor = Predictor(open_store(store).load(files.task))
        bodies += [request_body(files.task, example) for example in examples]
        expected += [p.reply()["answer"] for p in predictor.predict([e.query for e in examples])]

    def counts() -> tuple[float, float]:
        answered = metric(ops_port, "relnet_requests_total", status="200")
        return answered, metric(ops_port, "relnet_batch_size_count")

    before, started = counts(), time.perf_counter()
    replies = ask_all(port, bodies, clients)
    seconds = time.perf_counter() - started
    counted, batches = (now - then for now, then in zip(counts(), before, strict=True))

    same = sum(r.get("answer") == answer for r, answer in zip(replies, expected, strict=True))
    print(f"{len(bodies)} questions from {clients} clients in {seconds:.1f} s")
    print(f"{same} answers equal Predictor's")
    print(f"/metrics counted {counted:.0f} answers in {batches:.0f} batches")
    if not same == counted == len(bodies) > batches:
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)

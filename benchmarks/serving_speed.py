"""Load `relnet serve` with wrk, beside `Predictor` in-process and a stock TorchServe.

    python -m benchmarks.serving_speed --data data/babi/10k

--store holds a model of each task, as the training benchmark leaves it. The requests are the test
questions, shuffled, with their stories as running text. A shared machine's speed drifts, so the
loads take turns, and each figure is a median over the rounds. It exits 1 if a target is missed.
"""

import operator
import random
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

import relnet
from benchmarks.markdown import Target, conclude, table
from benchmarks.served_answers import metric, request_body
from benchmarks.servers import Server, our_server, stock_server
from benchmarks.timing import machine, seconds
from benchmarks.training_speed import STORE
from benchmarks.wrk import Load, check_installed, wrk
from relnet.config import PaperConfig
from relnet.data.files import find_tasks
from relnet.examples import Dataset, Example
from relnet.inference.predictor import Predictor
from relnet.models.paper.model import PaperModel
from relnet.runtime.process import tune_process
from relnet.text.query import Query

_CONNECTIONS = 64
_PAUSE_SECONDS = 0.0015  # About as long as a worker idles between one client's requests.
Bodies = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Round:
    load: Load
    batch: float  # The mean size.


def shuffled_tests(data: Path) -> list[tuple[str, Example]]:
    found = find_tasks(data, None, "test")
    tests = [(files.task, example) for files in found for example in files.read("test")]
    random.Random(0).shuffle(tests)
    return tests


class Loads:
    """Each load's rounds, by the name of its row."""

    def __init__(self, duration: int) -> None:
        self.rounds: dict[str, list[Round]] = {}
        self._duration, self._random = duration, random.Random(0)

    def served(
        self, name: str, server: Server | int, bodies: Bodies, connections: int = _CONNECTIONS
    ) -> list[Round]:
        port = server if isinstance(server, int) else server.port
        if name not in self.rounds:
            wrk(port, bodies, connections, self._duration)  # Java compiles as it runs.
        before = _batches(server)
        load = wrk(port, self._random.sample(bodies, len(bodies)), connections, self._duration)
        requests, batches = (now - then for now, then in zip(_batches(server), before, strict=True))
        return self._keep(name, Round(load, requests / batches if batches else 1))

    def in_process(
        self, name: str, predictor: Predictor, queries: Sequence[Query], size: int, pause: float = 0
    ) -> list[Round]:
        times, end = [], time.monotonic() + self._duration
        while time.monotonic() < end:
            if pause:
                time.sleep(pause)
            times.append(seconds(partial(predictor.predict, self._random.sample(queries, size))))
        cuts = statistics.quantiles(times, n=100)
        load = Load(size / (statistics.fmean(times) + pause), cuts[49] * 1e3, cuts[98] * 1e3)
        return self._keep(name, Round(load, size))

    def table(self) -> str:
        columns = {
            "Answers a second": ("load.rate", ",.0f"),
            "Median, ms": ("load.median_ms", ".1f"),
            "99th percentile, ms": ("load.p99_ms", ".1f"),
            "Mean batch": ("batch", ".0f"),
        }
        rows = (
            [name, *(format(_median(rounds, field), form) for field, form in columns.values())]
            for name, rounds in self.rounds.items()
        )
        return table(["", *columns], rows)

    def _keep(self, name: str, latest: Round) -> list[Round]:
        self.rounds.setdefault(name, []).append(latest)
        return self.rounds[name]


def _batches(server: Server | int) -> list[float]:
    names = ("relnet_batch_size_sum", "relnet_batch_size_count")
    return [0 if isinstance(server, int) else metric(server.ops_port, name) for name in names]


def _median(rounds: list[Round], field: str) -> float:
    return statistics.median(map(float, map(operator.attrgetter(field), rounds)))


def _paired(compare: Callable[[Load, Load], float], ours: list[Round], other: list[Round]) -> float:
    return statistics.median(compare(a.load, b.load) for a, b in zip(ours, other, strict=True))


def main(
    data: Annotated[Path, typer.Option()],
    store: Path = STORE,
    rounds: Annotated[int, typer.Option(min=1)] = 7,
    duration: Annotated[int, typer.Option(min=1, help="Seconds of each load in a round.")] = 3,
) -> None:
    check_installed()
    tune_process(threads=1)  # As in a worker.
    print(f"## Serving\n\n{machine()}\n", flush=True)
    tests, loads = shuffled_tests(data), Loads(duration)
    mixed = [request_body(task, example) for task, example in tests]
    first = [body for body in mixed if body["task"] == "qa1"]
    queries = [example.query for task, example in tests if task == "qa1"]
    local = partial(loads.in_process, predictor=relnet.load(store, "qa1"), queries=queries)
    everything = Dataset(source="tests", train=[example for _, example in tests], valid=())
    spec = msgspec.to_builtins(PaperModel.for_dataset(everything, PaperConfig()).spec)

    with ExitStack() as stack:
        one = stack.enter_context(our_server(store, "--workers", "1"))
        for bodies in (mixed, first):
            wrk(one.port, bodies, _CONNECTIONS, rounds * duration)
        memory = [round(size / 1e6) for size in one.pss_by_process()]  # While it is alone.
        default = stack.enter_context(our_server(store))
        unbatched = stack.enter_context(our_server(store, "--workers", "1", "--batch-size", "1"))
        stock = stack.enter_context(stock_server(spec))
        for _ in range(rounds):
            loads.served("All tasks, one worker", one, mixed)
            together = loads.served("All tasks", default, mixed)
            loop_together = loads.served("All tasks, literal loop", stock, mixed)
            loop_alone = loads.served("Task 1, literal loop", stock, first)
            alone = loads.served("Task 1", default, first)
            off = loads.served("Task 1, one worker, `--batch-size 1`", unbatched, first)
            on = loads.served("Task 1, one worker", one, first)
            bulk = local("Task 1, in-process", size=round(on[-1].batch))
            single = loads.served("One connection", default, first, 1)
            call = local("One call, in-process", size=1)
            local("One call, in-process, after a pause", size=1, pause=_PAUSE_SECONDS)

    print(loads.table(), end="\n\n")
    times = partial(_paired, lambda ours, other: ours.rate / other.rate)
    delay = _paired(lambda ours, other: ours.median_ms - other.median_ms, single, call)
    pss = "Memory (PSS) with one worker: supervisor {}, Java {}, worker {}".format(*memory)
    conclude(
        [
            Target("Task 1, one worker, of the in-process rate", times(on, bulk), 0.6, "{:.0%}"),
            Target("Task 1, one worker, times its rate without batching", times(on, off), 4),
            Target("All tasks, times the literal loop", times(together, loop_together), 10),
            Target("Task 1, times the literal loop", times(alone, loop_alone), 25),
            Target("One connection, over in-process", delay, 2, "{:.2f} ms", is_ceiling=True),
            Target(pss, sum(memory), 700, "{:.0f} MB", is_ceiling=True),
        ]
    )


if __name__ == "__main__":
    typer.run(main)

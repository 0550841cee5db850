"""Time training, answering in-process, and serving.

    python -m benchmarks.speed --data data/babi/10k

It trains all 20 tasks, and then answers with those models. The requests are the test questions,
shuffled, with their stories as running text. A shared machine's speed drifts, so each figure is a
median over the rounds. It exits 1 if a target is missed.
"""

import functools
import json
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

import relnet
from benchmarks.arithmetic import describe_limit
from benchmarks.markdown import Target, conclude, table
from benchmarks.served_answers import request_body, shuffled_tests
from benchmarks.servers import our_server
from benchmarks.timing import machine
from benchmarks.training_runs import STORE, TrainingRun, train_all
from benchmarks.wrk import Bodies, check_installed, wrk
from relnet.networks.torch_settings import tune_process
from relnet.text.memo import forget_all

_CONNECTIONS = _ARRAY = 64
_ASKED, _EXPLAINED = 400, 60  # In a round.
_STARTS = 3

TRAIN, ERROR = "`train --task all`, s", "Mean test error, %"
ASK, COLD, EXPLAIN = (
    "One question, ms",
    "The same, with no sentence met before, ms",
    "`explain`, ms",
)
MIXED, FIRST = "20 tasks mixed, answers a second", "Task 1, answers a second"
ARRAYS, LOCAL = "Arrays of 64, one worker, answers a second", "Median call of task 1, ms"
LATENCY, MEMORY, READY = "One connection, median ms", "Memory with one worker, MB", "Until ready, s"

Figures = dict[str, list[float]]  # Each round's.
Load = Callable[[str], relnet.Predictor]


def trained(store: Path, data: Path, *, reuse: bool) -> TrainingRun:
    saved = store.with_name("training.json")
    if not (reuse and saved.exists()):
        saved.write_text(json.dumps(vars(train_all(data, "all", store, "--device", "cpu"))))
    return TrainingRun(**json.loads(saved.read_text()))


def answer_ms(load: Load, bodies: Bodies, *, forget: bool = False) -> list[float]:
    """Time `Predictor.ask` on each. With `forget`, no sentence has been met before."""
    times = []
    for body in bodies:
        ask = load(body["task"]).ask
        if forget:
            forget_all()
        started = time.perf_counter()
        ask(body["context"], body["question"], explain=body.get("explain", False))
        times.append(1e3 * (time.perf_counter() - started))
    return times


def measure_start(store: Path, figures: Figures, mixed: Bodies, *, loaded: bool) -> None:
    """With no other server running, since processes would share memory."""
    started = time.perf_counter()
    with our_server(store, "--workers", "1") as server:
        figures[READY].append(time.perf_counter() - started)
        if loaded:
            wrk(server.port, mixed, _CONNECTIONS, 10)
            figures[MEMORY].append(sum(server.pss_by_process()) / 1e6)


def measure_answering(
    store: Path, load: Load, figures: Figures, mixed: Bodies, rounds: int, seconds: int
) -> None:
    mixed, others = mixed[: len(mixed) // 2], mixed[len(mixed) // 2 :]
    with our_server(store) as server, our_server(store, "--workers", "1") as single:
        for number in range(-1, rounds):  # The first is a warm-up: Java compiles as it runs.
            bodies = random.Random(number).sample(mixed, len(mixed))
            first = [body for body in bodies if body["task"] == "qa1"]
            explained = [{**body, "explain": True} for body in bodies[:_EXPLAINED]]
            arrays = [bodies[at : at + _ARRAY] for at in range(0, len(bodies) - _ARRAY, _ARRAY)]
            answer_ms(load, others)  # So that it remembers the sentences of other questions.
            measured = {
                ASK: statistics.fmean(answer_ms(load, bodies[:_ASKED])),
                EXPLAIN: statistics.fmean(answer_ms(load, explained)),
                LOCAL: statistics.median(answer_ms(load, first[:_EXPLAINED])),
                COLD: statistics.fmean(answer_ms(load, bodies[:_ASKED], forget=True)),
                MIXED: wrk(server.port, bodies, _CONNECTIONS, seconds).rate,
                FIRST: wrk(server.port, first, _CONNECTIONS, seconds).rate,
                LATENCY: wrk(server.port, first, 1, seconds).median_ms,
                ARRAYS: _ARRAY * wrk(single.port, arrays, 4, seconds).rate,
            }
            for name, value in measured.items() if number >= 0 else ():
                figures[name].append(value)


def targets(medians: dict[str, float]) -> list[Target]:
    arrays, added = medians[ARRAYS] * medians[ASK] / 1e3, medians[LATENCY] - medians[LOCAL]
    return [
        Target("Served in arrays: share of the in-process rate", arrays, 0.7, "{:.0%}"),
        Target("One connection: ms over the in-process call", added, 2, "{:.2f}", is_ceiling=True),
    ]


def main(
    data: Annotated[Path, typer.Option()],
    store: Path = STORE,
    rounds: Annotated[int, typer.Option(min=1)] = 5,
    duration: Annotated[int, typer.Option(min=1, help="Seconds of each load in a round.")] = 2,
    reuse: Annotated[bool, typer.Option(help="Keep the models of --store, and times.")] = False,
) -> None:
    check_installed()
    tune_process(threads=1)
    print(f"## Speed\n\n{machine()}\n", flush=True)
    run = trained(store, data, reuse=reuse)
    load = functools.cache(functools.partial(relnet.load, store))
    figures: Figures = defaultdict(list, {TRAIN: [run.seconds], ERROR: [100 * run.error]})
    tests = shuffled_tests(data)
    mixed = [request_body(task, example) for task, example in tests]
    for number in range(_STARTS):
        measure_start(store, figures, mixed, loaded=number == 0)
    measure_answering(store, load, figures, mixed, rounds, duration)

    medians = {name: statistics.median(values) for name, values in figures.items()}
    rows = ([name, f"{x:,.0f}" if x >= 100 else f"{x:.3g}"] for name, x in medians.items())
    print(table(["", "Measured"], rows, "---"), end="\n\n")
    header = ["Task", *(str(row["task"]).removeprefix("qa") for row in run.rows)]
    print(table(header, [["Seconds", *(f"{row['seconds']:.0f}" for row in run.rows)]]))
    asked = [(load(task), load(task).answerer.select(one.query)) for task, one in tests]
    print(f"\n{describe_limit(asked, medians[ASK] / 1e3)}\n")
    conclude([*targets(medians), *run.accuracy_targets()])


if __name__ == "__main__":
    typer.run(main)

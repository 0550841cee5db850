"""Time today's code beside the first release's: training, answering in-process, and serving.

    python -m benchmarks.speed --data data/babi/10k

Each trains all 20 tasks, and then answers with its own models. The requests are the test questions,
shuffled, with their stories as running text. A shared machine's speed drifts, so the two take
turns, and each figure is a median over the rounds. It exits 1 if a target is missed.
"""

import json
import random
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import relnet
from benchmarks.arithmetic import describe_limit
from benchmarks.markdown import Target, conclude, table
from benchmarks.releases import FIRST_RELEASE, OUT, Release, first_release, today
from benchmarks.served_answers import request_body, shuffled_tests
from benchmarks.servers import Server, our_server
from benchmarks.timing import machine
from benchmarks.training_runs import TrainingRun, train_all
from benchmarks.wrk import Bodies, check_installed, wrk
from relnet.runtime.process import tune_process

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
Ask = Callable[..., list[float]]


def trained(release: Release, data: Path, *, reuse: bool) -> TrainingRun:
    saved = release.out / "training.json"
    if not (reuse and saved.exists()):
        run = train_all(data.absolute(), "all", release.store, "--device", "cpu", **release.where)
        saved.write_text(json.dumps(vars(run)))
    return TrainingRun(**json.loads(saved.read_text()))


@contextmanager
def asker(release: Release) -> Iterator[Ask]:
    """Yield a function that has a process of this release answer, and returns the times."""
    script = Path(__file__).with_name("in_process.py")
    where = release.where
    where["env"]["OMP_NUM_THREADS"] = "1"  # As in a worker.
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-P", script, release.store], **pipes, **where) as child:

        def ask(bodies: Bodies, *, forget: bool = False) -> list[float]:
            assert child.stdout
            print(json.dumps({"bodies": bodies, "forget": forget}), file=child.stdin, flush=True)
            return [1e3 * one for one in json.loads(child.stdout.readline())]

        yield ask


def measure_start(release: Release, figures: Figures, mixed: Bodies, *, loaded: bool) -> None:
    """With no other server running, since processes would share memory."""
    started = time.perf_counter()
    with our_server(release.store, "--workers", "1", **release.where) as server:
        figures[READY].append(time.perf_counter() - started)
        if loaded:
            wrk(server.port, mixed, _CONNECTIONS, 10)
            figures[MEMORY].append(sum(server.pss_by_process()) / 1e6)


def measure_round(figures: Figures, ask: Ask, server: Server, mixed: Bodies, seconds: int) -> None:
    first = [body for body in mixed if body["task"] == "qa1"]
    figures[ASK].append(statistics.fmean(ask(mixed[:_ASKED])))
    explained = [{**body, "explain": True} for body in mixed[:_EXPLAINED]]
    figures[EXPLAIN].append(statistics.fmean(ask(explained)))
    figures[MIXED].append(wrk(server.port, mixed, _CONNECTIONS, seconds).rate)
    figures[FIRST].append(wrk(server.port, first, _CONNECTIONS, seconds).rate)
    figures[LOCAL].append(statistics.median(ask(first[:_EXPLAINED])))
    figures[LATENCY].append(wrk(server.port, first, 1, seconds).median_ms)


def measure_answering(
    releases: Sequence[Release], both: Sequence[Figures], mixed: Bodies, rounds: int, seconds: int
) -> None:
    with ExitStack() as stack:
        asks = [stack.enter_context(asker(release)) for release in releases]
        forgetful = stack.enter_context(asker(releases[-1]))
        # Today's code remembers recent sentences. It first meets those of other questions.
        asks[-1](mixed[len(mixed) // 2 :])
        mixed = mixed[: len(mixed) // 2]
        servers = [stack.enter_context(our_server(one.store, **one.where)) for one in releases]
        single = stack.enter_context(our_server(releases[-1].store, "--workers", "1"))
        for number in range(-1, rounds):  # The first is a warm-up: Java compiles as it runs.
            bodies = random.Random(number).sample(mixed, len(mixed))
            kept = both if number >= 0 else [defaultdict(list) for _ in both]
            for figures, ask, server in zip(kept, asks, servers, strict=True):
                measure_round(figures, ask, server, bodies, seconds)
            kept[-1][COLD].append(statistics.fmean(forgetful(bodies[:_ASKED], forget=True)))
            arrays = [bodies[at : at + _ARRAY] for at in range(0, len(bodies) - _ARRAY, _ARRAY)]
            kept[-1][ARRAYS].append(_ARRAY * wrk(single.port, arrays, 4, seconds).rate)


def targets(old: Figures, new: Figures) -> list[Target]:
    def paired(combine: Callable[[float, float], float], *rounds: list[float]) -> float:
        return statistics.median(map(combine, *rounds))

    def times(above: list[float], below: list[float]) -> float:
        return paired(lambda one, other: one / other, above, below)

    def at_most(name: str, measured: float, limit: float) -> Target:
        return Target(name, measured, limit, "{:.2f}", is_ceiling=True)

    arrays = paired(lambda rate, ms: rate * ms / 1e3, new[ARRAYS], new[ASK])
    added = paired(lambda served, local: served - local, new[LATENCY], new[LOCAL])
    return [
        Target("One question, in-process: times as fast", times(old[ASK], new[ASK]), 12),
        Target("Served, 20 tasks mixed: times the rate", times(new[MIXED], old[MIXED]), 7),
        Target("Served, task 1: times the rate", times(new[FIRST], old[FIRST]), 3),
        Target("Served in arrays: share of the in-process rate", arrays, 0.7, "{:.0%}"),
        at_most("One connection: share of the latency", times(new[LATENCY], old[LATENCY]), 0.25),
        at_most("One connection: ms over the in-process call", added, 2),
        Target("`explain`: times as fast", times(old[EXPLAIN], new[EXPLAIN]), 5),
        Target("`train --task all`: times as fast", times(old[TRAIN], new[TRAIN]), 1.5, "{:.2f}"),
        at_most("Share of the memory", times(new[MEMORY], old[MEMORY]), 1),
        at_most("Share of the time until ready", times(new[READY], old[READY]), 1),
    ]


def _median(figures: Figures, name: str) -> str:
    if name not in figures:
        return ""
    value = statistics.median(figures[name])
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main(
    data: Annotated[Path, typer.Option()],
    out: Path = OUT,
    rounds: Annotated[int, typer.Option(min=1)] = 5,
    duration: Annotated[int, typer.Option(min=1, help="Seconds of each load in a round.")] = 2,
    reuse: Annotated[bool, typer.Option(help="Keep the models and times in --out.")] = False,
    alone: Annotated[bool, typer.Option(help="Leave out the first release.")] = False,
) -> None:
    check_installed()
    tune_process(threads=1)
    print(f"## Speed\n\n{machine()}\n", flush=True)
    releases = [today(out)] if alone else [first_release(out), today(out)]
    runs = [trained(release, data, reuse=reuse) for release in releases]
    both: list[Figures] = [
        defaultdict(list, {TRAIN: [run.seconds], ERROR: [100 * run.error]}) for run in runs
    ]
    tests = shuffled_tests(data)
    mixed = [request_body(task, example) for task, example in tests]
    for number in range(_STARTS):
        for release, figures in zip(releases, both, strict=True):
            measure_start(release, figures, mixed, loaded=number == 0)
    measure_answering(releases, both, mixed, rounds, duration)

    names = (TRAIN, ERROR, ASK, COLD, EXPLAIN, MIXED, FIRST, ARRAYS, LATENCY, LOCAL, MEMORY, READY)
    rows = ([name, *(_median(figures, name) for figures in both)] for name in names)
    print(table(["", *[FIRST_RELEASE, "Today"][-len(releases) :]], rows, "---"), end="\n\n")
    header = ["Task", *(str(row["task"]).removeprefix("qa") for row in runs[-1].rows)]
    print(table(header, [["Seconds", *(f"{row['seconds']:.0f}" for row in runs[-1].rows)]]))
    models = {task: relnet.load(releases[-1].store, task) for task in dict(tests)}
    asked = [(models[task], models[task].answerer.select(one.query)) for task, one in tests]
    print(f"\n{describe_limit(asked, statistics.median(both[-1][ASK]) / 1e3)}\n")
    conclude([*([] if alone else targets(*both)), *runs[-1].accuracy_targets()])


if __name__ == "__main__":
    typer.run(main)

"""Answer from stories of up to ten million tokens, and print the tables of docs/results.md.

    python -m benchmarks.long_stories --babi data/babi/10k --prose FOLDER

FOLDER holds four novels as .txt files. The first and the last by name are the filler of training,
where it has any, and the other two then that of the test.

It uses seed 0's models from `make accuracy` and `make text`, and trains any that are missing. Each
figure is saved as it comes and not measured again, so the command can be stopped and repeated.
After a change to relnet, remove the --out folder. It exits 1 if a target is missed.
"""

import argparse
import functools
import json
import multiprocessing
import random
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

import relnet
from benchmarks import measures
from benchmarks.haystacks import Prose, bury, other_events
from benchmarks.markdown import Target, conclude, table
from benchmarks.text import DATA
from relnet.data.examples import Dataset, Example
from relnet.data.files import find_tasks
from relnet.data.sources import read_source
from relnet.networks.torch_settings import tune_process
from relnet.registry.store import open_store
from relnet.runtime.resource_limits import allowed_cores

_PROSE_TASKS, _EVENT_TASKS = (1, 2, 3, 4, 5), (1, 2, 3, 5, 6, 8)
_LENGTHS = {"4k": 4_000, "128k": 128_000, "1M": 10**6, "10M": 10**7}
_PROSE_TARGETS = {"4k": 99, "128k": 99, "1M": 98, "10M": 97}
_CHANNEL_TARGETS = {"incidents-100-lines": 97, "incidents-1500-lines": 95}
_QUESTIONS, _FEWER_QUESTIONS = 200, 50  # The second from a million tokens up.
_EVENTS = 10_000


@dataclass(frozen=True)
class Bench:
    babi: Path
    novels: Sequence[Path]
    babi_store: Path
    text_store: Path
    out: Path

    def in_prose(self, task: int, length: str) -> float:
        prose, tokens = Prose(self.novels), _LENGTHS[length]
        return self._accuracy(self._clean(task), task, functools.partial(prose.run, tokens), tokens)

    def trained_buried(self, task: int) -> float:
        data, rng = self._dataset(task), random.Random(task)
        prose = Prose([self.novels[0], self.novels[-1]])

        def records(examples: Sequence[Example]) -> Iterator[dict[str, Any]]:
            for one in examples:
                story = bury(one, prose.run(_LENGTHS["4k"], rng), rng)
                yield {"context": story, "question": one.query.question.text, "answer": one.answer}

        train, valid = list(records(data.train)), list(records(data.valid))
        model = relnet.train(
            train, valid=valid, task=f"qa{task}", store=self.out / "buried", no_rules=True
        )
        others, tokens = Prose(self.novels[1:-1]), _LENGTHS["128k"]
        return self._accuracy(model, task, functools.partial(others.run, tokens), tokens)

    def among_events(self, task: int) -> float:
        events = other_events(self._dataset(task).train, _EVENTS, random.Random(task))
        return self._accuracy(self._clean(task), task, lambda rng: events, tokens=_EVENTS)

    def channel(self, name: str) -> float:
        model = _stored(self.text_store, "incidents", DATA / "logs/incidents")
        path = DATA / f"extra/{name}.jsonl.gz"
        return 100 * measures.accuracy(model, read_source(path, name, model.parser(labelled=True)))

    def cost(self, length: str) -> dict[str, float]:
        """Answer once from running text in which no sentence repeats, and then ask on."""
        model, rng, example = self._clean(2), random.Random(0), self._dataset(2).test[0]
        filler = Prose(self.novels).run(_LENGTHS[length], rng)
        text = " ".join(bury(example, [f"{n} {one}" for n, one in enumerate(filler)], rng))
        question = example.query.question.text
        model.ask(example.query.context, question)
        before, started = psutil.Process().memory_info().rss, time.process_time()
        story = model.prepare(text)
        story.ask(question)
        seconds = time.process_time() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        return {"sentences": len(story), "seconds": seconds, "mib": (peak - before) / 2**20}

    def further_question(self) -> dict[str, float]:
        """Time questions on a story of task 2: its first 40 sentences, and all of it buried."""
        model, rng, data = self._clean(2), random.Random(0), self._dataset(2)
        example = max(data.test, key=lambda one: len(one.query.story))
        fillers = {"prose": Prose(self.novels).run(_LENGTHS["1M"], rng)}
        fillers["events"] = other_events(data.train, 150_000, rng)  # About a million tokens.
        stories = {name: model.prepare(bury(example, one, rng)) for name, one in fillers.items()}
        stories["short"] = model.prepare(example.query.context[:40])
        times: dict[str, list[float]] = {name: [] for name in stories}
        for one in data.test[:_QUESTIONS]:
            for name, story in stories.items():
                started = time.process_time()
                story.ask(one.query.question.text)
                times[name].append(1000 * (time.process_time() - started))
        return {name: statistics.median(each) for name, each in times.items()}

    def _accuracy(
        self,
        model: relnet.Predictor,
        task: int,
        filler: Callable[[random.Random], list[str]],
        tokens: int,
    ) -> float:
        """The shortest stories are given as running text, and the others as lists."""
        rng, parser, right = random.Random(task), model.parser(), []
        count = _QUESTIONS if tokens < _LENGTHS["1M"] else _FEWER_QUESTIONS
        for example in rng.sample(self._dataset(task).test, count):
            story = bury(example, filler(rng), rng)
            context = " ".join(story) if tokens == _LENGTHS["4k"] else story
            (given,) = model.predict([parser.query(context, example.query.question.text)])
            right.append(model.metric.is_correct(given.items, example))
        return 100 * statistics.fmean(right)

    def _dataset(self, task: int) -> Dataset:
        return find_tasks(self.babi, [f"qa{task}"], "train")[0].load()

    def _clean(self, task: int) -> relnet.Predictor:
        return _stored(self.babi_store, f"qa{task}", self.babi)

    def measure(self, name: str, *arguments: object) -> Any:
        path = self.out / f"{'-'.join([name, *map(str, arguments)])}.json"
        if not path.exists():
            tune_process(threads=1)
            path.write_text(json.dumps(getattr(self, name)(*arguments)))
            print(path.stem, path.read_text(), file=sys.stderr, flush=True)
        return json.loads(path.read_text())


def _stored(store: Path, task: str, data: Path) -> relnet.Predictor:
    if store.exists() and open_store(str(store)).pointer(task):
        return relnet.load(store, task)
    return relnet.train(data, task=task, store=store, no_rules=True)


def report(results: dict[tuple[Any, ...], Any]) -> None:
    def row(title: str, figures: dict[int, float], target: float) -> list[str]:
        targets.append(Target(title, mean := statistics.fmean(figures.values()), target))
        cells = (f"{figures[task]:g}" if task in figures else "" for task in tasks)
        return [title, *cells, f"{mean:.1f}"]

    targets: list[Target] = []
    tasks = sorted({*_PROSE_TASKS, *_EVENT_TASKS})
    rows = [
        row(f"In prose, {n}", {t: results["in_prose", t, n] for t in _PROSE_TASKS}, target)
        for n, target in _PROSE_TARGETS.items()
    ]
    buried = {task: results["trained_buried", task] for task in _PROSE_TASKS}
    rows.append(row("In prose, 128k, trained in 4k of other novels", buried, 97))
    among = {task: results["among_events", task] for task in _EVENT_TASKS}
    rows.append(row(f"Among {_EVENTS:,} other events", among, 98))
    print(table(["Task", *map(str, tasks), "Mean"], rows), end="\n\n")

    targets += [Target(name, results["channel", name], t) for name, t in _CHANNEL_TARGETS.items()]
    costs, further = {n: results["cost", n] for n in ("1M", "10M")}, results["further_question",]
    rows = [
        [length, f"{cost['sentences']:,}", f"{cost['seconds']:.1f}", f"{cost['mib']:.0f}"]
        for length, cost in costs.items()
    ]
    print(table(["Tokens", "Sentences", "Seconds", "MiB"], rows), end="\n\n")
    print(table(["Story", "Milliseconds"], ([n, f"{ms:.1f}"] for n, ms in further.items())), "\n")
    for title, key in (("time", "seconds"), ("memory", "mib")):
        ratio = costs["10M"][key] / costs["1M"][key]
        targets.append(Target(f"Ten times the story: {title}", ratio, 12, is_ceiling=True))
    ratio = max(further["prose"], further["events"]) / further["short"]
    conclude([*targets, Target("A further question, over 40 sentences", ratio, 3, is_ceiling=True)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--babi", type=Path, required=True)
    parser.add_argument("--prose", type=Path, required=True)
    parser.add_argument("--babi-store", type=Path, default=Path("data/accuracy/10k-seed0"))
    parser.add_argument("--text-store", type=Path, default=Path("data/text/seed0"))
    parser.add_argument("--out", type=Path, default=Path("data/long-stories"))
    parser.add_argument("--jobs", type=int, default=allowed_cores())
    args = parser.parse_args()
    if len(novels := sorted(args.prose.glob("*.txt"))) < 3:
        parser.error(f"{args.prose} must hold at least three novels as .txt files")

    args.out.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.babi, novels, args.babi_store, args.text_store, args.out)
    cells: list[tuple[Any, ...]] = [("channel", name) for name in _CHANNEL_TARGETS]
    cells += [("trained_buried", task) for task in _PROSE_TASKS]
    cells += [("among_events", task) for task in _EVENT_TASKS]
    cells += [("in_prose", task, length) for length in _LENGTHS for task in _PROSE_TASKS]
    cells += [("cost", "1M"), ("cost", "10M"), ("further_question",)]
    # A new process for each, so that one's peak memory is not another's.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(args.jobs, context, max_tasks_per_child=1) as pool:
        futures = {cell: pool.submit(bench.measure, *cell) for cell in cells}
        results = {cell: future.result() for cell, future in futures.items()}
    report(results)


if __name__ == "__main__":
    main()

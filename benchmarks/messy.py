"""Ask about text as tools write it, and print the tables.

    python -m benchmarks.messy --babi data/babi/10k --woz FOLDER

It asks the incidents models of `make text` about that log in other forms, and about tickets that
nobody took in a log of 10,000 lines. It then asks each file of benchmarks/data/inputs/messy, of a
model that suits it. Without --babi or --woz, the files for those models are left out. Models and
figures are saved under --out, and not made again. It exits 1 if a target is missed.
"""

import argparse
import gzip
import json
import random
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import relnet
from benchmarks.forms import FORMS, events
from benchmarks.look_alikes import LOOK_ALIKES, Record
from benchmarks.markdown import Target, conclude, table
from benchmarks.parallel import run_all
from benchmarks.text import DATA
from relnet.networks.torch_settings import tune_process
from relnet.registry.store import open_store
from relnet.runtime.resource_limits import allowed_cores

MESSY = DATA / "inputs/messy"
FILES = {
    "incidents": ("ansi", "json-escapes", "long-line", "newest-first", "stack-trace"),
    "qa1": ("markup", "speaker-prefix"),
    "woz": ("messages", "quoted-reply"),
}
_RECORDS, _LOG_LINES = 400, 10_000
UNASSIGNED = "Tickets never assigned, in 10,000 lines"


@dataclass(frozen=True)
class Run:
    task: str
    seed: int
    data: Path | None  # None for records like the file's own.
    store: Path
    result: Path


def familiar() -> list[Record]:
    lines = gzip.decompress((DATA / "logs/incidents/test.jsonl.gz").read_bytes()).splitlines()
    return [record for record in map(json.loads, lines) if record["slice"] == "familiar"]


def in_one_long_log(records: list[Record]) -> list[Record]:
    """Join copies of the records' logs, each with tickets of its own."""
    lines, asked, numbers = list[str](), [], iter(range(100_000, 999_999))
    while len(lines) < _LOG_LINES:
        for record in records:
            new = {old: f"INC-{next(numbers)}" for old in re.findall(r"INC-\d+", record["context"])}
            context, question = (
                re.sub(r"INC-\d+", lambda old, new=new: new[old[0]], record[field])  # type: ignore[misc]
                for field in ("context", "question")
            )
            lines += context.splitlines()
            asked.append(record | {"question": question})
    log = "\n".join(lines)
    return [record | {"context": log} for record in asked]


def execute(run: Run) -> dict[str, Any]:
    tune_process(threads=1)
    rng = random.Random(0)
    if not (run.store.exists() and open_store(str(run.store)).pointer(run.task)):
        data = run.data or [LOOK_ALIKES[run.task](rng) for _ in range(_RECORDS)]
        relnet.train(data, task=run.task, store=run.store, seed=run.seed, device="cpu")
    model = relnet.load(run.store, run.task)
    sets: dict[str, Any] = {
        file.name.removesuffix(".gz"): file
        for name in FILES.get(run.task, [run.task])
        for file in sorted(MESSY.glob(f"{name}.*"))
    }
    if run.task == "incidents":
        records = familiar()
        for name, form in FORMS.items():
            sets[name] = [one | {"context": form(events(one["context"]))} for one in records]
        sets[UNASSIGNED] = [r for r in in_one_long_log(records) if r["answer"] == "unassigned"]
    row = {name: 100 * relnet.evaluate(model, own).accuracy for name, own in sets.items()}
    run.result.write_text(json.dumps(row))
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--babi", type=Path)
    parser.add_argument("--woz", type=Path, help="Chats about food, to train on.")
    parser.add_argument("--models", type=Path, default=Path("data/text"))
    parser.add_argument("--out", type=Path, default=Path("data/messy"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=allowed_cores())
    args = parser.parse_args()

    given = {"incidents": DATA / "logs/incidents", "qa1": args.babi, "woz": args.woz}
    tasks = {task: data for task, data in given.items() if data} | dict.fromkeys(LOOK_ALIKES)
    args.out.mkdir(parents=True, exist_ok=True)
    runs = [
        Run(task, seed, data, folder / f"seed{seed}", args.out / f"{task}-seed{seed}.json")
        for seed in range(args.seeds)
        for task, data in tasks.items()
        for folder in [args.models if task == "incidents" else args.out]
    ]
    run_all(execute, [run for run in runs if not run.result.exists()], args.jobs)
    figures: dict[str, list[float]] = {}
    for run in runs:
        for name, figure in json.loads(run.result.read_text()).items():
            figures.setdefault(name, []).append(figure)
    rows = ([name, ", ".join(f"{one:g}" for one in own)] for name, own in figures.items())
    print(table(["Asked", "Percent right, by seed"], rows, "---"), end="\n\n")
    least = dict.fromkeys(FORMS, fmean(figures["clean"]) - 2) | {UNASSIGNED: 98}
    conclude([Target(name, fmean(own), least.get(name, 100)) for name, own in figures.items()])


if __name__ == "__main__":
    main()

"""Teach the incidents model a second week's records: all, or 100 picked or drawn at random.

    python -m benchmarks.teaching [--models data/text]

The parents are the incidents models of `benchmarks.text`, and any that `--models` lacks are trained
first. Runs are saved and resumed as there. It exits 1 if a target is missed.
"""

import argparse
import json
import random
import statistics
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import relnet
from benchmarks.markdown import Target, table
from benchmarks.text import DATA, Run, execute, plan
from relnet.data.export import json_lines, to_record
from relnet.data.sources import read_source
from relnet.registry.store import open_store

TASK, WEEK_2 = "incidents", DATA / "extra" / "incidents-week2.jsonl.gz"
PARENT, FRESH, TAUGHT = "Parent, on the first week", "Afresh, on both", "`--from`, on both"
PICKED, RANDOM = "`--from`, with 100 picked", "`--from`, with 100 at random"
_COUNT = 100

Row = dict[str, Any]


def runs_of_seed(parent: Run, out: Path) -> dict[str, Row]:
    """Every run has the parent as its store's current version, so the gate costs each the same."""
    rows = {PARENT: _saved(parent)}
    archive = open_store(str(parent.folder)).load(TASK, version := rows[PARENT]["version"])
    picked, drawn = _choose(relnet.Predictor(archive), parent.seed, out)
    for name, folder, added, start_from in (
        (TAUGHT, "taught", WEEK_2, version),
        (FRESH, "fresh", WEEK_2, None),
        (PICKED, "picked", picked, version),
        (RANDOM, "random", drawn, version),
    ):
        own = {"start_from": start_from}
        run = replace(parent, out=out / folder, data=[DATA / "logs" / TASK, added], options=own)
        if not (store := open_store(str(run.folder))).find_record(TASK, version):
            store.promote(store.add(archive))
        rows[name] = _saved(run)
    return rows


def _choose(parent: relnet.Predictor, seed: int, out: Path) -> list[Path]:
    """Write a file of the records that `pick` takes, blind to labels, and one of random ones."""
    examples = read_source(WEEK_2, WEEK_2.name, parent.parser(labelled=True))
    picked = [examples[one.index] for one in relnet.pick(parent, WEEK_2, _COUNT)]
    chosen = {"picked": picked, "random": random.Random(seed).sample(examples, _COUNT)}
    out.mkdir(parents=True, exist_ok=True)
    paths = [out / f"{name}-{seed}.jsonl" for name in chosen]
    for path, some in zip(paths, chosen.values(), strict=True):
        path.write_bytes(b"".join(json_lines(map(to_record, some))))
    return paths


def _saved(run: Run) -> Row:
    if not run.result.exists():
        print(json.dumps(execute(run)), file=sys.stderr, flush=True)
    row: Row = json.loads(run.result.read_text())
    return row


def _accuracy(row: Row, part: str | None = None) -> float:
    parts = [row["parts"][part]] if part else row["parts"].values()
    return 100 * statistics.fmean([p["accuracy"] for p in parts], [p["questions"] for p in parts])


def report(seeds: Sequence[Mapping[str, Row]]) -> tuple[str, bool]:
    """Return the tables, and whether the targets are met."""

    def accuracy(name: str, part: str | None = None) -> float:
        return statistics.fmean(_accuracy(rows[name], part) for rows in seeds)

    def seconds(name: str) -> float:
        return statistics.fmean(rows[name]["seconds"] for rows in seeds)

    parts = list(seeds[0][PARENT]["parts"])
    header = ["Run", "Test accuracy, %", "By seed", *parts, "Processor seconds"]
    lines = (
        [
            name,
            f"{accuracy(name):.1f}",
            ", ".join(f"{_accuracy(rows[name]):.1f}" for rows in seeds),
            *(f"{accuracy(name, part):.1f}" for part in parts),
            f"{seconds(name):.0f}",
        ]
        for name in (PARENT, FRESH, TAUGHT, PICKED, RANDOM)
    )
    lead, share = round(accuracy(TAUGHT) - accuracy(FRESH), 6), seconds(TAUGHT) / seconds(FRESH)
    targets = [
        Target("Points ahead of a fresh run", lead, -1),
        Target("Share of its time", share, 1 / 3, "{:.2f}", is_ceiling=True),
        Target("Points that picking adds", accuracy(PICKED) - accuracy(RANDOM), 0.1),
    ]
    verdicts = table(["", "Measured", "Target", "Met"], map(Target.row, targets), "---")
    return f"{table(header, lines, '---')}\n\n{verdicts}", all(one.met for one in targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, default=Path("data/text"))
    parser.add_argument("--out", type=Path, default=Path("data/teaching"))
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()

    plans = (plan(seed, args.models, None, None) for seed in range(args.seeds))
    parents = (run for runs in plans for run in runs if run.name == TASK)
    tables, all_met = report([runs_of_seed(parent, args.out) for parent in parents])
    print(tables)
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()

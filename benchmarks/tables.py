"""How exact `extract` is on a table, how it grows with the rows, and whether Ray gives the same.

    python -m benchmarks.tables FOLDER [--rows 100000] [--only accuracy scale ray]

The folder holds train.csv and test.csv, whose columns besides `context` are the fields. For more
rows, the test stories are repeated with other digits, so that no cache has met them.
"""

import argparse
import csv
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

import psutil
import pyarrow

import relnet
from benchmarks.markdown import Target, conclude
from benchmarks.minio import Minio
from benchmarks.ray_cluster import on_two_nodes

_TASK, _SEEDS, _RAY_ROWS = "table", 3, 5_000


def stories(folder: Path, count: int) -> Iterator[str]:
    with (folder / "test.csv").open(newline="", encoding="utf-8") as file:
        texts = [row["context"] for row in csv.DictReader(file)]
    chance = random.Random(0)
    for text in islice(cycle(texts), count):
        yield re.sub(r"[1-9]\b", lambda _: chance.choice("123456789"), text)


def train(folder: Path, store: Path, seed: int) -> relnet.Predictor:
    with (folder / "train.csv").open(newline="", encoding="utf-8") as file:
        fields = [name for name in next(csv.reader(file)) if name != "context"]
    return relnet.train(folder, task=_TASK, store=store, fields=fields, seed=seed, tolerance=1)


def accuracy(folder: Path, scratch: Path) -> Iterator[Target]:
    models = (train(folder, scratch / f"seed{seed}", seed) for seed in range(_SEEDS))
    cards = [relnet.evaluate(model, folder / "test.csv") for model in models]
    for card in cards:
        print(card.rows_right, {one.name: one.accuracy for one in card.fields}, flush=True)
    yield Target("Rows wholly right", fmean(x.rows_right or 0 for x in cards), 0.95, "{:.1%}")


def timed_extraction(folder: Path, scratch: Path, count: int) -> tuple[float, float]:
    """Return the seconds of the whole command, and the peak MiB of all its processes together."""
    data, out = scratch / f"{count}.csv", scratch / f"{count}-out.csv"
    with data.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "context")])
        csv.writer(file).writerows(enumerate(stories(folder, count)))
    command = [sys.executable, "-m", "trainer", "extract", "--task", _TASK]
    command += ["--store", str(scratch / "seed0"), "--data", str(data), "--out", str(out)]
    started, peak = time.monotonic(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(one.memory_info().rss for one in family))
            time.sleep(0.2)
    if not out.exists():
        sys.exit("extract failed")
    seconds, mib = time.monotonic() - started, peak / 2**20
    print(f"{count:,} rows: {seconds:.1f} s, {mib:.0f} MiB", flush=True)
    return seconds, mib


def scale(folder: Path, scratch: Path, rows: int) -> Iterator[Target]:
    few, many = (timed_extraction(folder, scratch, count) for count in (rows // 10, rows))
    yield Target("Ten times the rows: times the time", many[0] / few[0], 11, is_ceiling=True)
    yield Target("Ten times the rows: times the memory", many[1] / few[1], 1.2, is_ceiling=True)


def on_ray(folder: Path, scratch: Path, model: relnet.Predictor) -> Iterator[Target]:
    table = pyarrow.table({"id": range(_RAY_ROWS), "context": list(stories(folder, _RAY_ROWS))})
    with Minio(scratch / "minio") as minio:
        found = on_two_nodes(model, table, minio.become_the_store()).sort_by("id").to_pylist()
    expected = relnet.extract(model, table).to_pylist()
    differing = abs(len(found) - len(expected)) + sum(map(dict.__ne__, found, expected))
    yield Target("Rows that differ on Ray", differing, 0, "{}", is_ceiling=True)


def main() -> None:
    parts = ["accuracy", "scale", "ray"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    csv.field_size_limit(2**30)

    with tempfile.TemporaryDirectory() as name:
        model = train(args.folder, (scratch := Path(name)) / "seed0", 0)
        runs = {
            "accuracy": accuracy(args.folder, scratch),
            "scale": scale(args.folder, scratch, args.rows),
            "ray": on_ray(args.folder, scratch, model),
        }
        conclude([target for part in args.only for target in runs[part]])


if __name__ == "__main__":
    main()

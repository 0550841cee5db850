"""How the time and memory of reading and encoding grow, from 10,000 records to 100,000.

    python -m benchmarks.reading

Each format and size is measured in new processes, from the file to the tensors that training takes.
No two records share a story, and one in 10,000 has 2,000 sentences of 200 words. It exits 1 if ten
times the records take more than twelve times the time or the memory.
"""

import csv
import json
import multiprocessing
import random
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from relnet.config import RecurrentConfig
from relnet.data.files import find_tasks
from relnet.networks.recurrent.model import RecurrentModel
from relnet.text.query import MAX_WORDS
from relnet.text.tokeniser import Tokeniser

SIZES = (10_000, 100_000)
RUNS = 3
TARGET = 12
_LONG = 2_000


def _records(count: int) -> Iterator[tuple[list[str], str, str]]:
    rng = random.Random(0)
    for index in range(count):
        moves = [(rng.randrange(5_000), rng.randrange(500)) for _ in range(rng.randint(2, 10))]
        story = [f"Parcel {parcel} went to bay {bay}." for parcel, bay in moves]
        if index % 10_000 == 0:
            story = ["Then " * (MAX_WORDS - 1) + "nothing."] * (_LONG - len(story)) + story
        yield story, f"Where is parcel {moves[-1][0]}?", f"bay {moves[-1][1]}"


def write(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        if path.suffix == ".csv":
            table.writerow(("context", "question", "answer"))
        for story, question, answer in _records(count):
            if path.suffix == ".csv":
                table.writerow((" ".join(story), question, answer))
            elif path.suffix == ".jsonl":
                print(
                    json.dumps({"context": story, "question": question, "answer": answer}),
                    file=file,
                )
            else:
                lines = enumerate([*story, f"{question}\t{answer}"], start=1)
                file.writelines(f"{number} {line}\n" for number, line in lines)


def measure(path: Path) -> tuple[float, float]:
    """Return the seconds of processor time, and the megabytes by which the peak memory rose."""
    Tokeniser().tokenise("Compile the tokeniser first, so that no fixed cost flatters the ratio.")
    before, started = psutil.Process().memory_info().rss, time.process_time()
    dataset = find_tasks(path, None, "train")[0].load()
    model = RecurrentModel.for_dataset(dataset, RecurrentConfig())
    encoded = [model.encode(split, dataset.metric) for split in (dataset.train, dataset.valid)]
    assert sum(map(len, encoded)) in SIZES
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return time.process_time() - started, (peak - before) / 1e6


def main() -> None:
    print("| Format | Seconds, 10,000 | 100,000 | Ratio | MB, 10,000 | 100,000 | Ratio |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    ratios = []
    processes = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with tempfile.TemporaryDirectory() as folder, processes:
        for suffix in ("jsonl", "csv", "txt"):
            paths = [Path(folder, f"records{size}.{suffix}") for size in SIZES]
            for path, size in zip(paths, SIZES, strict=True):
                write(path, size)
            runs = processes.map(measure, paths * RUNS, chunksize=1)
            cells = []
            for figures in zip(*runs, strict=True):
                small, large = min(figures[::2]), min(figures[1::2])
                ratios.append(large / small)
                cells += [f"{small:.1f}", f"{large:.1f}", f"{ratios[-1]:.1f}"]
            print(f"| {suffix} | {' | '.join(cells)} |", flush=True)
    raise SystemExit(max(ratios) > TARGET)


if __name__ == "__main__":
    main()

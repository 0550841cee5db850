"""What a list of 50,000 choices costs an answer, on chats not met before.

    python -m benchmarks.long_lists FOLDER [--encoder NAME]

The folder holds `few.jsonl.gz`, `test.jsonl.gz` and `choices.json`. The longest list is filled up
with made-up values of one to three words. Each test chat is asked one question, at its last turn.
"""

import argparse
import gzip
import json
import random
import statistics
import time
from pathlib import Path
from typing import Any

import relnet
from benchmarks.markdown import table
from relnet.networks.torch_settings import tune_process

_VALUES = 50_000
_SYLLABLES = [first + second for first in "bcdfghklmnprstvw" for second in "aeiou"]


def made_up(count: int) -> list[str]:
    draw = random.Random(0)

    def word() -> str:
        return "".join(draw.choices(_SYLLABLES, k=draw.randint(3, 5)))

    return [" ".join(word() for _ in range(draw.randint(1, 3))) for _ in range(count)]


def measure(model: relnet.Predictor, records: list[dict[str, Any]]) -> list[str]:
    times, right = [], []
    for record in records:
        started = time.process_time()
        given = model.ask(record["context"], record["question"])
        times.append(time.process_time() - started)
        right.append(given.answer == (record["answer"] or ""))
    return [f"{1000 * statistics.median(times):.2f}", f"{100 * statistics.fmean(right):.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encoder")
    args = parser.parse_args()
    lists = json.loads((args.folder / "choices.json").read_text())
    asked = max(lists, key=lambda question: len(lists[question]))
    padded = lists | {asked: [*lists[asked], *made_up(_VALUES - len(lists[asked]))]}
    lines = map(
        json.loads, gzip.decompress((args.folder / "test.jsonl.gz").read_bytes()).splitlines()
    )
    records = list({one["chat"]: one for one in lines if one["question"] == asked}.values())

    tune_process(threads=1)
    rows = []
    for name, choices in ("None", None), (f"{len(lists[asked])}", lists), (f"{_VALUES:,}", padded):
        data = args.folder / "few.jsonl.gz"
        model = relnet.train(data, choices=choices, encoder=args.encoder, epochs=3, device="cpu")
        rows.append([name, *measure(model, records)])
    print(table(["Values", "Median ms", "Right after three epochs"], rows))


if __name__ == "__main__":
    main()

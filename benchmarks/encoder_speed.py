"""The time of an answer with an encoder, on stories not met before.

    python -m benchmarks.encoder_speed [--chats FILE]

A model is trained briefly, and answers one question about each of 100 stories on one core.
They are the made-up incident logs, and with `--chats` the whole chats of that file.
"""

import argparse
import gzip
import json
import statistics
import time
from pathlib import Path
from typing import Any

import relnet
from benchmarks.markdown import table
from benchmarks.text import DATA
from relnet.networks.encoder.files import RECOMMENDED
from relnet.networks.torch_settings import tune_process

_STORIES = 100


def _records(path: Path) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Return some to train on, and others to ask. A chat's last record has all of its text."""
    lines = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    records = list({one.get("chat", at): one for at, one in enumerate(lines)}.values())
    return records[_STORIES : _STORIES + 30], records[:_STORIES]


def median_ms(train: list[dict[str, Any]], test: list[dict[str, Any]], tune: Any) -> float:
    model, times = relnet.train(train, encoder=RECOMMENDED, tune=tune, epochs=1, device="cpu"), []
    for record in test:
        started = time.process_time()
        model.ask(record["context"], record["question"])
        times.append(time.process_time() - started)
    return 1000 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chats", type=Path)
    chats = parser.parse_args().chats
    files = {"Incidents": DATA / "logs/incidents/train.jsonl.gz"} | (
        {"Chats": chats} if chats else {}
    )

    tune_process(threads=1)
    rows = (
        [name, *(f"{median_ms(*_records(path), tune):.1f}" for tune in ("none", "top"))]
        for name, path in files.items()
    )
    print(table(["Stories", "Median ms, frozen", "Tuned"], rows))


if __name__ == "__main__":
    main()

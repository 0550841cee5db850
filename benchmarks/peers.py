"""What a user might pick instead of relnet: a small transformer, fine-tuned on the same records.

    python -m benchmarks.peers [FOLDER ...] [--model NAME]

A folder holds one task's splits, and by default that is the incidents. The peer is scored on the
whole test split, by `slice` if its records have one. Each result is saved as it comes.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from benchmarks.fine_tuning import fine_tune
from benchmarks.markdown import table
from benchmarks.text import DATA
from relnet.data.config import DataConfig
from relnet.data.files import find_tasks
from relnet.files.paths import data_path
from relnet.networks.encoder.files import RECOMMENDED
from relnet.networks.torch_settings import tune_process

_MAX_VALID = 500


def measure(folder: Path, model: str) -> dict[str, float]:
    (files,) = find_tasks([data_path(str(folder))], [folder.name], "train")
    data, started = files.load(DataConfig()), time.process_time()
    valid = random.Random(0).sample(data.valid, min(len(data.valid), _MAX_VALID))
    peer = fine_tune(model, data.train, valid, data.metric.is_correct)
    trained, parts, turns = time.process_time(), defaultdict(list), defaultdict(list)
    for example in data.test:
        is_right, fields = data.metric.is_correct(peer.answer(example), example), example.fields
        parts[fields.get("slice", "test")].append(is_right)
        if "turn" in fields:
            turns[fields["chat"], fields["turn"]].append(is_right)
    if turns:
        parts["turns with every answer right"] = list(map(all, turns.values()))
    return {name: 100 * fmean(own) for name, own in parts.items()} | {
        "ms an answer": 1_000 * (time.process_time() - trained) / len(data.test),
        "seconds to train": trained - started,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", default=[DATA / "logs/incidents"])
    parser.add_argument("--model", default=RECOMMENDED, help="Give another one another --out.")
    parser.add_argument("--out", type=Path, default=Path("data/peers"))
    args = parser.parse_args()
    tune_process(threads=1)

    args.out.mkdir(parents=True, exist_ok=True)
    rows = []
    for folder in args.folders:
        if not (saved := args.out / f"{folder.name}.json").exists():
            saved.write_text(json.dumps(measure(folder, args.model)))
        figures = json.loads(saved.read_text())
        rows += [[folder.name, name, f"{value:.1f}"] for name, value in figures.items()]
    print(table(["Data", "Part", "Measured"], rows, "---"))


if __name__ == "__main__":
    main()

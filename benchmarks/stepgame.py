"""StepGame (Shi, Zhang and Lipani, 2022), through the ordinary commands.

    python -m benchmarks.stepgame --data FOLDER [--seed N]

FOLDER holds `clean/qaK_{train,valid}.json` for 1 to 5 hops, and `noise/qaK_valid.json` for 1 to 10,
gzipped or not. The clean files train and validate; the noisy ones are only scored. It exits 1 if a
target is missed.
"""

import gzip
import json
import statistics
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

TRAINED_HOPS, TESTED_HOPS = range(1, 6), range(1, 11)


def convert(sources: Iterable[Path], target: Path) -> None:
    """Write StepGame's objects, which map an id to a record, as one file of JSON Lines."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("w", encoding="utf-8") as lines:
        for path in sources:
            packed = path.with_suffix(".json.gz")
            data = gzip.decompress(packed.read_bytes()) if packed.exists() else path.read_bytes()
            lines.writelines(f"{json.dumps(record)}\n" for record in json.loads(data).values())


def write_splits(data: Path, out: Path) -> None:
    for split in ("train", "valid"):
        convert((data / f"clean/qa{k}_{split}.json" for k in TRAINED_HOPS), out / f"{split}.jsonl")


def _relnet(*arguments: object) -> Any:
    command = [sys.executable, "-m", "trainer", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main(
    data: Annotated[Path, typer.Option()],
    out: Path = Path("data/stepgame-runs"),
    seed: int = 0,
) -> None:
    out /= f"seed{seed}"
    write_splits(data, out)
    model = ("--task", "stepgame", "--store", out / "store")
    trained = _relnet("train", "--data", out, *model, "--keep-case", "--no-rules", "--seed", seed)
    scores = {}
    for hops in TESTED_HOPS:
        test = out / f"noise{hops}.jsonl"
        convert([data / f"noise/qa{hops}_valid.json"], test)
        scores[hops] = _relnet("evaluate", "--data", test, *model)["accuracy"]
    mean = statistics.fmean(scores[hops] for hops in TRAINED_HOPS)
    print("| Seed |", " | ".join(map(str, scores)), "| Mean, 1 to 5 | Validation | Seconds |")
    cells = (f"{100 * score:.1f}" for score in (*scores.values(), mean, trained["valid_accuracy"]))
    print(f"| {seed} |", " | ".join(cells), f"| {trained['seconds']:.0f} |")
    if scores[1] < 0.975 or mean < 0.96 or scores[10] < 0.85:
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)

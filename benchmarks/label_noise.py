"""What wrong labels cost, and how many of them `pick --doubtful` finds.

    python -m benchmarks.label_noise FOLDER [--only woz-random ...]

The folder holds train, valid and test files of chats. A tenth of the labels of the first two are
made wrong. At random, each gets another label of its question. By a consistent mistake, the
labeller never gives some values, and says instead that there is no answer. Runs are saved as in
`text`, and the seed also chooses the wrong labels.
"""

import argparse
import gzip
import json
import random
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import relnet
from benchmarks.markdown import table
from benchmarks.text import Run, add_run_options, report, results
from relnet.files.whole_files import replacing

Records = list[dict[str, Any]]


def at_random(records: Records, chance: random.Random) -> Records:
    labels, changed = defaultdict(list), [dict(one) for one in records]
    for record in records:
        labels[record["question"]].append(record["answer"])
    for record in chance.sample(changed, len(changed) // 10):
        right = record["answer"]
        while record["answer"] == right:
            record["answer"] = chance.choice(labels[record["question"]])
        record["is_wrong"] = True
    return changed


def consistently(records: Records, chance: random.Random) -> Records:
    def key(record: dict[str, Any]) -> tuple[str, str]:
        return record["question"], str(record["answer"])

    counts = Counter(key(one) for one in records if one["answer"])
    missed, left = set(), len(records) // 10
    for value in chance.sample(sorted(counts), len(counts)):
        if counts[value] <= left:
            missed.add(value)
            left -= counts[value]
    return [
        one | {"answer": [], "is_wrong": True} if key(one) in missed else one for one in records
    ]


def plan(folder: Path, seed: int, out: Path) -> list[Run]:
    test, splits = folder / "test.jsonl.gz", ("train", "valid")
    records = [
        json.loads(line) | {"split": split}
        for split in splits
        for line in gzip.decompress((folder / f"{split}.jsonl.gz").read_bytes()).splitlines()
    ]
    runs = [Run(f"{folder.name}-clean", seed, out, folder, [test])]
    for kind, spoil in (("random", at_random), ("consistent", consistently)):
        (data := out / "data" / f"{kind}-{seed}").mkdir(parents=True, exist_ok=True)
        spoilt = spoil(records, random.Random(seed))
        for split in splits:
            lines = (f"{json.dumps(one)}\n" for one in spoilt if one["split"] == split)
            with replacing(data / f"{split}.jsonl") as file:  # Another run may be reading it.
                file.write("".join(lines).encode())
        runs.append(Run(f"{folder.name}-{kind}", seed, out, data, [test]))
    return runs


def share_found(run: Run) -> float:
    """Of training's wrong labels, the share among the tenth that its model doubts most."""
    assert isinstance(run.data, Path)
    if not (saved := run.result.with_suffix(".found")).exists():
        path = run.data / "train.jsonl"
        listed = relnet.doubtful_labels(relnet.load(run.folder, run.name), path)
        wrong = sum("is_wrong" in json.loads(line) for line in path.read_text().splitlines())
        saved.write_text(str(sum("is_wrong" in one.example.fields for one in listed) / wrong))
    return float(saved.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    add_run_options(parser, Path("data/label-noise"))
    args = parser.parse_args()

    runs = [run for seed in range(args.seeds) for run in plan(args.folder, seed, args.out)]
    tables, found = report(results(runs, parser), targets={})[0], defaultdict(list)
    for run in runs:
        if run.result.exists() and run.data != args.folder:
            found[run.name].append(100 * share_found(run))
    rows = ([n, f"{fmean(x):.1f}", ", ".join(f"{s:.1f}" for s in x)] for n, x in found.items())
    print(tables, table(["Data", "Wrong labels found, %", "By seed"], rows, "---"), sep="\n\n")


if __name__ == "__main__":
    main()

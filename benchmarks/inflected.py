"""bAbI at 1k with a case ending on each room of the stories and questions, and none on the labels.

    python -m benchmarks.inflected FOLDER [--only qa3 ...]

The folder holds the published files, such as `qa3_three-supporting-facts_train.txt`. The endings
are Finnish ones. Runs are saved as in `text`.
"""

import argparse
import re
from pathlib import Path

from benchmarks.text import Run, add_run_options, report, results

_ENDINGS = {"to": "lle", "in": "ssa", "before": "sta"}
_ROOM = re.compile(rf"\b({'|'.join(_ENDINGS)}) the \w+")
_TASKS = ("qa3", "qa9")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    add_run_options(parser, Path("data/inflected"))
    args = parser.parse_args()

    (folder := args.out / "stories").mkdir(parents=True, exist_ok=True)
    for task in _TASKS:
        for split in ("train", "test"):
            if not (found := sorted(args.folder.glob(f"{task}_*{split}.txt"))):
                parser.error(f"{args.folder} has no {split} file for {task}")
            text = _ROOM.sub(lambda room: room[0] + _ENDINGS[room[1]], found[0].read_text())
            (folder / f"{task}_{split}.txt").write_text(text)
    runs = [
        Run(task, seed, args.out, folder, [folder / f"{task}_test.txt"], options={"no_rules": True})
        for seed in range(args.seeds)
        for task in _TASKS
    ]
    print(report(results(runs, parser), targets={})[0])


if __name__ == "__main__":
    main()

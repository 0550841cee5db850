"""Train with each of training's heuristics switched off, and print what that costs.

    python -m benchmarks.heuristics --data-10k data/babi/10k --data-1k data/babi/1k \\
        --chats FOLDER --stepgame FOLDER [--only replay ...]

The folders are those of `real_text` and `stepgame`. Only the network is trained. Each run takes
one core. Its figures are saved as it ends and are not made again, so the command can be stopped
and repeated. After a change to relnet, remove the --out folder.
"""

import argparse
import json
import math
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from benchmarks.joint import few_questions
from benchmarks.markdown import table
from benchmarks.parallel import run_all
from benchmarks.stepgame import write_splits
from benchmarks.text import DATA
from relnet.answering.catalogue import fit
from relnet.config import DeviceName, HardwareConfig, Precision, TrainConfig
from relnet.data.config import DataConfig
from relnet.data.examples import Dataset
from relnet.data.files import find_tasks
from relnet.data.joint import JointFiles
from relnet.networks.fitting import Fitting
from relnet.networks.hardware import choose_hardware
from relnet.networks.torch_settings import tune_process
from relnet.release.scores import Scores
from relnet.runtime.resource_limits import allowed_cores

_FEW_CUSTODY = 90, 10  # Questions for training, and for validation.
_CHATS = "chats-buses", "chats-hotels", "chats-restaurants", "chats-woz"


@dataclass(frozen=True)
class Heuristic:
    off: Mapping[str, object]  # Values that switch it off, by name in `networks.training`.
    data: tuple[str, ...]  # Where it acts, as `load` names them.
    seeds: int = 3


HEURISTICS = {
    "replay": Heuristic({"replay._FIRST_ROUND": math.inf}, ("stepgame", "joint"), seeds=1),
    "solved": Heuristic({"schedule._SOLVED_ERROR": 0}, ("10k-qa1", "10k-qa7", "10k-qa19"), seeds=1),
    "nearly-solved": Heuristic({"schedule._NEARLY_SOLVED": math.inf}, ("1k-qa17", "1k-qa18")),
    "small-batches": Heuristic({"learner._MIN_BATCHES": 1}, _CHATS),
    "overfitted": Heuristic(
        {"schedule._OVERFIT_RATIO": math.inf}, ("chats-hotels", "chats-woz", "250-qa17")
    ),
    "stretch": Heuristic({"learner._MAX_STRETCH": 1}, ("250-qa2", "250-qa17")),
    "last-epoch": Heuristic(
        {"schedule.Stopping.kept": lambda stopping: stopping.best}, ("custody", "250-qa17")
    ),
}


def load(name: str, args: argparse.Namespace) -> Dataset:
    def read(*paths: Path, task: str = name, config: DataConfig | None = None) -> Dataset:
        return find_tasks(paths, [task], "train")[0].load(config)

    match name.split("-"):
        case ["10k", task]:
            return read(args.data_10k, task=task)
        case ["1k", task]:
            return read(args.data_1k, task=task)
        case ["250", task]:
            return few_questions(read(args.data_1k, task=task))
        case ["joint"]:
            return JointFiles(name, find_tasks(args.data_1k, None, "train")).load()
        case ["chats", service]:
            whole = read(args.chats / service)
            return replace(read(args.chats / service / "few.jsonl.gz"), test=whole.test)
        case ["custody"]:
            whole, (train, valid) = read(DATA / "logs" / name), _FEW_CUSTODY
            return replace(whole, train=whole.train[:train], valid=whole.valid[:valid])
    return read(args.out / name, config=DataConfig(keep_case=True))


@dataclass(frozen=True)
class Run:
    data: str
    seed: int
    without: str | None

    def result(self, out: Path) -> Path:
        return out / f"{self.data}-seed{self.seed}-without-{self.without or 'none'}.json"


def execute(job: tuple[Run, argparse.Namespace]) -> dict[str, object]:
    run, args = job
    tune_process(threads=1)
    dataset, config = load(run.data, args), TrainConfig(seed=run.seed, no_rules=True)
    wanted = HardwareConfig(device=DeviceName.CPU, precision=Precision.FLOAT32)
    started = time.process_time()
    with ExitStack() as patches:
        for name, value in HEURISTICS[run.without].off.items() if run.without else ():
            patches.enter_context(patch(f"relnet.networks.training.{name}", value))
        model = fit(dataset, config, Fitting(choose_hardware(wanted, config.model))).model
    row = vars(run) | {"seconds": time.process_time() - started}
    row["accuracy"] = Scores.measure(model, dataset.test or dataset.valid, dataset.metric).overall
    run.result(args.out).write_text(json.dumps(row))
    return row


def cell(runs: list[Run], out: Path) -> str:
    rows = [json.loads(run.result(out).read_text()) for run in runs]
    accuracy, seconds = (fmean(row[name] for row in rows) for name in ("accuracy", "seconds"))
    return f"{accuracy:.1%} in {seconds:.0f} s"


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    for folder in ("--data-10k", "--data-1k", "--chats", "--stepgame"):
        parser.add_argument(folder, type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=HEURISTICS, default=list(HEURISTICS))
    parser.add_argument("--out", type=Path, default=Path("data/heuristics"))
    parser.add_argument("--jobs", type=int, default=allowed_cores())
    args = parser.parse_args()

    write_splits(args.stepgame, args.out / "stepgame")
    cells = {
        (name, data): [
            [Run(data, seed, without) for seed in range(HEURISTICS[name].seeds)]
            for without in (None, name)
        ]
        for name in args.only
        for data in HEURISTICS[name].data
    }
    runs = dict.fromkeys(run for pair in cells.values() for own in pair for run in own)
    run_all(execute, [(run, args) for run in runs if not run.result(args.out).exists()], args.jobs)
    rows = ([*names, *(cell(own, args.out) for own in pair)] for names, pair in cells.items())
    print(table(["Heuristic", "Data", "With it", "Without"], rows, "---"))


if __name__ == "__main__":
    main()

"""Train one model on all 20 bAbI tasks, and a model each on very little data. Print the tables.

    python -m benchmarks.joint --data-10k data/babi/10k --data-1k data/babi/1k [--dyna-babi FOLDER]

The kinds of run, which --only chooses among:

    10k, 1k   one model for all tasks. With --dyna-babi, the 10k model also answers its files
    250       a model for each task, from 225 questions of the 1k data, and 25 for validation
    paper     the paper's model on all the 10k tasks, seed 0, for as many epochs as --paper-minutes

Each run takes one core. Its figures are saved as it ends, beside its model in the store
OUT/KIND-seedN, and are not made again, so the command can be stopped and repeated. After a change
to relnet, remove the --out folder.
"""

import argparse
import contextlib
import json
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks import measures
from benchmarks.markdown import table
from benchmarks.parallel import run_all
from relnet.answering.catalogue import fit
from relnet.answering.predictor import Predictor
from relnet.config import DeviceName, HardwareConfig, PaperConfig, Precision, TrainConfig
from relnet.data.examples import Dataset
from relnet.data.files import find_tasks
from relnet.data.joint import JointFiles, of_task
from relnet.data.sources import read_source
from relnet.networks.fitting import Fitting
from relnet.networks.hardware import Hardware, choose_hardware
from relnet.networks.torch_settings import tune_process
from relnet.networks.training.loop import Progress
from relnet.registry.store import open_store
from relnet.release.gate import Gate
from relnet.release.pipeline import Pipeline
from relnet.runtime.resource_limits import allowed_cores
from relnet.tasks import task_list, task_order
from trainer.output import log
from trainer.progress import TrainingProgress

KINDS = ("10k", "1k", "250", "paper")
_JOINT = "babi"
_FEW_TRAIN, _FEW_VALID = 225, 25
_TIMED_UPDATES = 100
_PASS = 0.95


@dataclass(frozen=True)
class Run:
    kind: str
    seed: int
    name: str  # Of the stored model.
    args: argparse.Namespace

    @property
    def folder(self) -> Path:
        """A store, which also holds each run's figures."""
        return Path(self.args.out, f"{self.kind}-seed{self.seed}")

    @property
    def result(self) -> Path:
        return self.folder / f"{self.name}.json"

    def dataset(self) -> Dataset:
        data = self.args.data_10k if self.kind in ("10k", "paper") else self.args.data_1k
        if self.kind != "250":
            return JointFiles(self.name, find_tasks(data, self.args.task, "train")).load()
        return few_questions(find_tasks(data, [self.name], "train")[0].load())


def few_questions(whole: Dataset) -> Dataset:
    return replace(whole, train=whole.train[:_FEW_TRAIN], valid=whole.valid[:_FEW_VALID])


def plan(args: argparse.Namespace) -> list[Run]:
    runs = []
    for kind in args.only:
        names = [_JOINT]
        if kind == "250":
            names = [files.task for files in find_tasks(args.data_1k, args.task, "train")]
        seeds = range(1 if kind == "paper" else args.seeds)
        runs += [Run(kind, seed, name, args) for seed in seeds for name in names]
    return sorted(runs, key=lambda run: run.seed)


def execute(run: Run) -> dict[str, Any]:
    tune_process(threads=1)
    dataset, config = (
        run.dataset(),
        TrainConfig(seed=run.seed, epochs=run.args.epochs, no_rules=True),
    )
    if run.kind == "paper":
        config = replace(config, model=PaperConfig())
    wanted = HardwareConfig(
        device=run.args.device, precision=Precision.FLOAT32, cuda_graphs=run.args.cuda_graphs
    )
    hardware = choose_hardware(wanted, config.model)
    if run.kind == "paper" and not config.epochs:
        config = replace(config, epochs=_paper_epochs(run, dataset, config, hardware))
    # With this tolerance, a model left in the store by an earlier run never keeps its place.
    pipeline, started = Pipeline(config, hardware, Gate(tolerance=1)), time.process_time()
    progress = TrainingProgress(f"{run.folder.name} {run.name}", alone=False)
    archive = pipeline.run(run.name, dataset, open_store(str(run.folder)), progress, log).archive

    description = archive.description
    row: dict[str, Any] = {"kind": run.kind, "seed": run.seed}
    row["tasks"] = description.task_metrics or {run.name: description.metrics}
    row["epochs"] = len(description.training["epochs"])
    row["processor_seconds"] = round(time.process_time() - started, 1)
    run.result.write_text(json.dumps(row))
    return row


class _Timer(Progress):
    """Ends a run once it knows what an epoch takes."""

    class Done(Exception):
        pass

    def on_update(self, done: int, of_epoch: int) -> None:
        if done == 1:
            self._started = time.process_time()
        elif done > _TIMED_UPDATES or done == of_epoch:
            self.epoch_seconds = (time.process_time() - self._started) / (done - 1) * of_epoch
            raise self.Done


def _paper_epochs(run: Run, dataset: Dataset, config: TrainConfig, hardware: Hardware) -> int:
    """The rate must fall to zero by the end, so the epochs are fixed before the run starts."""
    saved = run.folder / "epochs.txt"  # So that a repeated command makes the same run.
    if not saved.exists():
        timer = _Timer()
        with contextlib.suppress(_Timer.Done):
            fit(dataset, config, Fitting(hardware, timer))
        run.folder.mkdir(parents=True, exist_ok=True)
        saved.write_text(str(max(1, round(60 * run.args.paper_minutes / timer.epoch_seconds))))
    return int(saved.read_text())


def score_dyna_babi(run: Run, folder: Path) -> None:
    """Add to a finished run's figures. These files give lists in any order."""
    row = json.loads(run.result.read_text())
    if "dyna_babi" not in row:
        model, row["dyna_babi"] = Predictor(open_store(str(run.folder)).load(run.name)), {}
        for file in sorted(folder.glob("*.jsonl")):
            examples = read_source(file, file.name, model.parser(labelled=True))
            row["dyna_babi"][file.stem] = measures.accuracy(
                model, of_task(examples, "", unordered=True)
            )
        run.result.write_text(json.dumps(row))


def tables(rows: Sequence[dict[str, Any]]) -> str:
    scores: dict[tuple[str, int], dict[str, float]] = defaultdict(dict)
    seconds: dict[tuple[str, int], float] = defaultdict(float)
    for row in sorted(rows, key=lambda row: (KINDS.index(row["kind"]), row["seed"])):
        key = row["kind"], row["seed"]
        scores[key] |= {task: own["test_accuracy"] for task, own in row["tasks"].items()}
        seconds[key] += row["processor_seconds"]
    summary = [
        [
            *map(str, key),
            f"{sum(score >= _PASS for score in own.values())} of {len(own)}",
            f"{1 - fmean(own.values()):.2%}",
            f"{min(own.values()):.1%} ({min(own, key=own.__getitem__)})",
            f"{seconds[key] / 60:.1f}",
        ]
        for key, own in scores.items()
    ]
    kinds = list(dict.fromkeys(kind for kind, _ in scores))

    def by_seed(kind: str, task: str) -> str:
        found = (own[task] for key, own in scores.items() if key[0] == kind and task in own)
        return ", ".join(f"{100 * score:.1f}".removesuffix(".0") for score in found)

    tasks = sorted({task for own in scores.values() for task in own}, key=task_order)
    parts = [
        table(["Run", "Seed", "Passed", "Mean error", "Worst task", "Processor minutes"], summary),
        table(["Task", *kinds], ([t, *(by_seed(kind, t) for kind in kinds)] for t in tasks)),
    ]
    if dyna := [
        [name, str(row["seed"]), f"{score:.1%}"]
        for row in rows
        for name, score in row.get("dyna_babi", {}).items()
    ]:
        parts.append(table(["Dyna-bAbI", "Seed", "The 10k model"], sorted(dyna)))
    return "\n\n".join(parts)


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("--data-10k", type=Path, required=True)
    parser.add_argument("--data-1k", type=Path, required=True)
    parser.add_argument("--dyna-babi", type=Path, help="A folder of .jsonl files.")
    parser.add_argument("--only", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--paper-minutes", type=float, default=60, help="Of processor time.")
    parser.add_argument("--out", type=Path, default=Path("data/joint"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=allowed_cores())
    parser.add_argument("--device", type=DeviceName, default=DeviceName.CPU)
    parser.add_argument("--cuda-graphs", action="store_true")
    parser.add_argument("--task", type=task_list, help="For a trial: some tasks, such as 15,19.")
    parser.add_argument("--epochs", type=int, help="For a trial: the most epochs.")
    args = parser.parse_args()
    if args.dyna_babi and not any(args.dyna_babi.glob("*.jsonl")):
        parser.error(f"{args.dyna_babi} has no .jsonl file")

    runs = plan(args)
    run_all(execute, [run for run in runs if not run.result.exists()], args.jobs)
    tune_process(threads=1)
    for run in runs:
        if run.kind == "10k" and args.dyna_babi:
            score_dyna_babi(run, args.dyna_babi)
    print(tables([json.loads(run.result.read_text()) for run in runs]))


if __name__ == "__main__":
    main()

"""Train and score every run behind docs/results.md, and print its tables.

    python -m benchmarks.accuracy --data-10k data/babi/10k --data-1k data/babi/1k

Each run takes one core. Its model and its figures are saved as it ends, and are not made again,
so the command can be stopped and repeated. After a change to relnet, remove the --out folder.
"""

import argparse
import json
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import measures
from benchmarks.accuracy_tables import EVIDENCE_TOP, LETTER_TASKS, TASKS, tables
from benchmarks.measures import evidence_recall, supporting_facts
from benchmarks.parallel import run_all
from benchmarks.rewrites import in_other_letters, renamed
from relnet.answering.catalogue import fit
from relnet.answering.predictor import Predictor
from relnet.config import DeviceName, HardwareConfig, PaperConfig, Precision, TrainConfig
from relnet.data.files import find_tasks
from relnet.networks.fitting import Fitting
from relnet.networks.hardware import choose_hardware
from relnet.networks.torch_settings import tune_process
from relnet.registry.store import open_store
from relnet.release.packing import make_archive
from relnet.runtime.resource_limits import allowed_cores

_PAPER_EPOCHS = 4


@dataclass(frozen=True)
class Run:
    kind: str  # 10k, 1k, letters or paper.
    seed: int
    task: str
    data: Path
    out: Path

    @property
    def folder(self) -> Path:
        """A store, which also holds each task's figures."""
        return self.out / f"{self.kind}-seed{self.seed}"

    @property
    def result(self) -> Path:
        return self.folder / f"{self.task}.json"


def plan(data_10k: Path, data_1k: Path, seeds: int, out: Path) -> list[Run]:
    runs = [
        Run(kind, seed, task, data, out)
        for seed in range(seeds)
        for kind, data in (("1k", data_1k), ("10k", data_10k))
        for task in TASKS
    ]
    runs += [Run("letters", 0, task, data_10k, out) for task in LETTER_TASKS]
    return runs + [Run("paper", 0, task, data_10k, out) for task in TASKS]


def execute(run: Run, device: DeviceName) -> dict[str, Any]:
    tune_process(threads=1)
    started = time.monotonic()
    (files,) = find_tasks(run.data, [run.task], "train")
    dataset = in_other_letters(files.load()) if run.kind == "letters" else files.load()
    config = TrainConfig(seed=run.seed, no_rules=True)
    if run.kind == "paper":
        config = TrainConfig(
            model=PaperConfig(), seed=run.seed, epochs=_PAPER_EPOCHS, no_rules=True
        )
    hardware = choose_hardware(
        HardwareConfig(device=device, precision=Precision.FLOAT32), config.model
    )
    archive = make_archive(
        run.task, fit(dataset, config, Fitting(hardware)), dataset, config, hardware
    )
    store = open_store(str(run.folder))
    store.promote(store.add(archive))

    row = {"kind": run.kind, "seed": run.seed, "task": run.task, **archive.description.metrics}
    row["seconds"] = round(time.monotonic() - started, 1)
    if run.kind in ("1k", "10k"):
        predictor, test = Predictor(archive), dataset.test
        row["renamed"] = measures.accuracy(predictor, renamed(run.task, test))
        if run.task in EVIDENCE_TOP:
            facts = supporting_facts(files.paths["test"][0])
            row["evidence"] = evidence_recall(predictor, test, facts, EVIDENCE_TOP[run.task])
    run.result.write_text(json.dumps(row))
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-10k", type=Path, required=True)
    parser.add_argument("--data-1k", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("data/accuracy"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=allowed_cores())
    parser.add_argument("--device", type=DeviceName, default=DeviceName.CPU)
    parser.add_argument("--no-paper", action="store_true", help="Leave out the paper's model.")
    args = parser.parse_args()

    runs = plan(args.data_10k, args.data_1k, args.seeds, args.out)
    runs = [run for run in runs if not (args.no_paper and run.kind == "paper")]
    run_all(
        partial(execute, device=args.device),
        [run for run in runs if not run.result.exists()],
        args.jobs,
    )
    print(tables([json.loads(run.result.read_text()) for run in runs]))


if __name__ == "__main__":
    main()

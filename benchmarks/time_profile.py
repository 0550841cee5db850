"""Show where the time goes in an update of each model, and in answering.

    python -m benchmarks.time_profile --data data/babi/10k

The named functions get a clock each, on one thread. torch's own profiler costs more than most of
the operations that it would time. --store is as `benchmarks.speed` leaves it.
"""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from unittest.mock import patch

import torch
import typer

import relnet
from benchmarks.markdown import table
from benchmarks.served_answers import request_body
from benchmarks.timing import machine, seconds
from benchmarks.training_runs import STORE
from relnet.answering.catalogue import untrained
from relnet.answering.predictor import Predictor
from relnet.config import DeviceName, HardwareConfig, ModelName, TrainConfig
from relnet.data.examples import Dataset
from relnet.data.files import find_tasks
from relnet.data.records import RecordParser
from relnet.networks.hardware import choose_hardware
from relnet.networks.recurrent.compiled.learning import CompiledLoss, compiled_loss
from relnet.networks.recurrent.compiled.machine_code import Kernel
from relnet.networks.recurrent.compiled.model import CompiledModel
from relnet.networks.recurrent.model import RecurrentModel
from relnet.networks.recurrent.selection.selector import Selector
from relnet.networks.torch_settings import tune_process
from relnet.networks.training.muon import Muon
from relnet.networks.training.network import Network
from relnet.networks.training.optimiser import Optimiser
from relnet.networks.training.updates import Updates
from relnet.text.tokeniser import Tokeniser

# A part's time leaves out that of the other parts that it calls.
Parts = Mapping[str, Sequence[tuple[Any, str]]]
_UPDATE: Parts = {
    "The kernel, forward and backward": [(Kernel, "learn")],
    "Batching, and laying out the weights": [(CompiledLoss, "__call__")],
    "Forward in torch": [(Updates, "run")],
    "Backward in torch": [(torch.autograd, "grad")],
    "Muon": [(Muon, "step")],
    "Clipping and AdamW": [(Optimiser, "step")],
}
_ANSWER: Parts = {
    "Finding sentences": [(Tokeniser, "find_sentences")],
    "Tokens, and checking the request": [(RecordParser, "query")],
    "Choosing sentences": [(Selector, "select")],
    "The kernel": [(Kernel, "answer")],
    "Ids, and spelling the answer": [(CompiledModel, "rank")],
    "Scores and the reply": [(Predictor, "ask")],
}


def profile(parts: Parts, run: Callable[[Any], object], batches: Sequence[Any]) -> list[str]:
    """Return the mean milliseconds of a batch, and then each part's share."""
    spent: Counter[str] = Counter()

    def clocked(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            started = time.perf_counter_ns() - spent.total()
            result = function(*args, **kwargs)
            spent[name] += time.perf_counter_ns() - spent.total() - started
            return result

        return call

    for warming in batches[:5]:
        run(warming)
    with ExitStack() as stack:
        for name, functions in parts.items():
            for owner, attribute in functions:
                function = clocked(name, getattr(owner, attribute))
                stack.enter_context(patch.object(owner, attribute, function))
        total = sum(seconds(partial(run, batch)) for batch in batches)
    shares = (f"{spent[name] / 1e9 / total:.0%}" if name in spent else "" for name in parts)
    return [f"{total / len(batches) * 1e3:.3g}", *shares]


def profile_updates(dataset: Dataset, name: ModelName, batches: int) -> list[str]:
    torch.manual_seed(0)
    config = TrainConfig.from_options({"model": name})
    model = untrained(dataset, config)
    assert isinstance(model, Network)
    examples = model.encode(dataset.train, dataset.metric)
    hardware = choose_hardware(HardwareConfig(device=DeviceName.CPU), config.model)
    fast_loss = compiled_loss(model) if isinstance(model, RecurrentModel) else None
    updates = Updates(model, examples, config, hardware, fast_loss)
    drawn = model.batches(examples, config.batch_size, torch.Generator())[:batches]
    return profile(_UPDATE, lambda rows: updates.run(rows, 0.1, stochastic=True), drawn)


def profile_answers(predictor: Predictor, dataset: Dataset) -> list[str]:
    bodies = [request_body("", example) for example in dataset.test]
    return profile(_ANSWER, lambda body: predictor.ask(body["context"], body["question"]), bodies)


def _show(parts: Parts, columns: Mapping[str, list[str]]) -> None:
    rows = zip(["**Milliseconds**", *parts], *columns.values(), strict=True)
    print(table(["", *columns], rows), end="\n\n", flush=True)


def main(
    data: Annotated[Path, typer.Option()],
    store: Path = STORE,
    batches: Annotated[int, typer.Option(min=1)] = 20,
) -> None:
    tune_process(threads=1)
    print(f"## Profile\n\n{machine()}\n", flush=True)
    datasets = {files.task: files.load() for files in find_tasks(data, ["qa1", "qa3"], "train")}
    updates = {
        f"{name}, {task}": profile_updates(dataset, name, batches)
        for name in ModelName
        for task, dataset in datasets.items()
    }
    _show(_UPDATE, updates)
    _show(_ANSWER, {t: profile_answers(relnet.load(store, t), one) for t, one in datasets.items()})


if __name__ == "__main__":
    typer.run(main)

"""From a finished training run to a scored archive."""

import dataclasses

import msgspec
import safetensors.torch

import relnet
from relnet.archive.archive import Archive
from relnet.archive.description import Description
from relnet.archive.fingerprint import data_hash, learner_hash
from relnet.archive.model_card import model_card
from relnet.config import TrainConfig
from relnet.examples import Dataset
from relnet.inference.calibration import calibrate
from relnet.inference.diagnosis import diagnose, find_unreachable, measure_selection
from relnet.inference.evaluation import evaluate
from relnet.runtime.hardware import Hardware
from relnet.training.loop import Trained
from relnet.versions import new_version


def make_archive(
    task: str, trained: Trained, dataset: Dataset, config: TrainConfig, hardware: Hardware
) -> Archive:
    """The accuracies are measured in float32 on the CPU, the way that the model is served."""
    model = trained.model
    model.net.eval()
    validation = evaluate(model, dataset.valid, dataset.metric)
    test = evaluate(model, dataset.test, dataset.metric).accuracy if dataset.test else None
    splits = {"train": dataset.train, "valid": dataset.valid}
    unreachable = find_unreachable(model, splits)
    description = Description(
        task=task,
        version=new_version(),
        relnet_version=relnet.__version__,
        tokeniser=model.tokeniser,
        selector=model.selector,
        model=config.model.name,
        spec=msgspec.to_builtins(model.spec),
        unordered_answers=dataset.unordered_answers,
        training={
            "settings": config.settings(),
            "learner": learner_hash(),
            "hardware": str(hardware),
            "best_epoch": trained.best.number,
            "epochs": [dataclasses.asdict(epoch) for epoch in trained.epochs],
        },
        data={
            "source": dataset.source,
            "sha256": data_hash(dataset.train, dataset.valid),
            "valid_sha256": data_hash(dataset.valid),
            "train": len(dataset.train),
            "valid": len(dataset.valid),
            "test": len(dataset.test),
        },
        metrics={"valid_accuracy": validation.accuracy, "test_accuracy": test},
        calibration=dataclasses.asdict(calibrate(model.vocabulary, validation)),
        selection=measure_selection(model, splits, unreachable),
        warnings=diagnose(model, dataset, validation.accuracy, unreachable),
    )
    weights = safetensors.torch.save(model.net.state_dict())
    return Archive(description, weights, model_card(description, model.limits()))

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
from relnet.inference.calibration import calibrate, fit_min_score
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
    warnings = diagnose(model, dataset, validation.accuracy, unreachable)
    calibration = calibrate(model, dataset.train, validation)
    if (precision := config.target_precision) is not None:
        least = fit_min_score(calibration, model.vocabulary, validation, precision)
        calibration = dataclasses.replace(calibration, min_score=1.0 if least is None else least)
        if least is None:
            warnings.append(
                f"at no score are its validation answers right {precision:.1%} of the time, so it "
                "abstains unless a request gives min_score; lower --target-precision, or add data"
            )
    files = model.encoder.files if model.encoder else None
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
        calibration=msgspec.to_builtins(calibration, order="deterministic"),
        selection=measure_selection(model, splits, unreachable),
        warnings=warnings,
        encoder_sha256=files.sha256 if files else None,
    )
    weights = safetensors.torch.save(model.net.state_dict())
    return Archive(description, weights, model_card(description, model.limits()), files)

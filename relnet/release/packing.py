"""From a finished training run to a scored archive."""

import dataclasses
from collections.abc import Iterator, Mapping
from statistics import fmean

import msgspec

import relnet
from relnet.answerer import Answerer
from relnet.config import TrainConfig
from relnet.data.examples import Dataset, excluding
from relnet.data.field_columns import field_names
from relnet.data.joint import parts_of
from relnet.evaluation.diagnosis import (
    diagnose,
    find_unreachable,
    measure_selection,
    unbeaten_baseline,
)
from relnet.evaluation.doubtful_data import (
    contradictions,
    doubts_of_rules,
    encoder_advice,
    leaked_tests,
    misread_lists,
    model_labels,
    unclear_decimals,
    unfilled_table,
)
from relnet.networks.encoder.files import EncoderFiles
from relnet.networks.fitting import Fitted
from relnet.networks.hardware import Hardware
from relnet.registry.archive import Archive
from relnet.registry.description import DataRecord, Description, FieldRecord, Metrics
from relnet.registry.fingerprint import choices_hash, data_hash
from relnet.registry.learner_hash import learner_hash
from relnet.registry.model_card import model_card
from relnet.registry.versions import new_version
from relnet.release.judging import judge_model
from relnet.release.parent import warnings_about
from relnet.release.scores import Scores
from relnet.tasks import task_order


def make_archive(
    task: str,
    trained: Fitted,
    dataset: Dataset,
    config: TrainConfig,
    hardware: Hardware,
    parent: Description | None = None,
) -> Archive:
    """The accuracies are measured in float32 on the CPU, the way that the model is served."""
    model = trained.model
    judge, validation, about_scores = judge_model(trained, dataset, config.target_precision)
    scores = Scores.of(dataset.valid, validation.correct)
    # Labels that only a rule could give have their own warning, and are not to be blamed.
    train, valid = (excluding(own, trained.unfitted) for own in (dataset.train, dataset.valid))
    splits = {
        name: [one for one in split if not model.has_rule(one.query)]
        for name, split in (("train", train), ("valid", valid))
    }
    unreachable = find_unreachable(model, splits)
    warnings = [*trained.warnings, *contradictions(dataset), *doubts_of_rules(model.rules())]
    if not trained.is_brief:
        warnings += map(str, unreachable)
        marks = dict(zip(map(id, dataset.valid), validation.correct, strict=True))
        rest = dataclasses.replace(dataset, train=train, valid=valid)
        warnings += _diagnoses(model, rest, marks, bool(unreachable))
        warnings += () if config.model.encoder else encoder_advice(dataset.train)
    warnings += [*misread_lists(dataset.train), *unclear_decimals(dataset.train)]
    warnings += [*unfilled_table(dataset), *model_labels(dataset.valid), *leaked_tests(dataset)]
    if parent:
        warnings += warnings_about(parent, config, dataset)
    # Rules that were fitted again have been tried on every label, which says more than a few do.
    fitted = sum(rule.fitted for rule in model.rules()) if trained.held_out else 0
    is_fitted = 2 * fitted > len(dataset.train) + len(dataset.valid)
    saved = model.save()
    encoder = EncoderFiles.among(saved.files)
    description = Description(
        task=task,
        version=new_version(),
        relnet_version=relnet.__version__,
        tokeniser=model.tokeniser,
        selector=saved.selector,
        model=config.model.name,
        spec=saved.spec,
        unordered_answers=dataset.unordered_answers,
        training={
            "settings": config.settings(),
            "learner": learner_hash(),
            "hardware": str(hardware),
            "best_epoch": trained.best.number,
            "epochs": [dataclasses.asdict(epoch) for epoch in trained.epochs],
        },
        data={**data_record(dataset), "refitted": trained.held_out is not None},
        metrics=measure(model, dataset, scores),
        calibration=msgspec.to_builtins(judge, order="deterministic"),
        unbeaten_baseline=None if is_fitted else unbeaten_baseline(dataset, validation.correct),
        selection=measure_selection(model, splits, unreachable),
        table=_table(dataset),
        warnings=[*warnings, *about_scores],
        parent=parent.version if parent else None,
        encoder_sha256=encoder.sha256 if encoder else None,
    )
    card = model_card(description, model.limits(), model.rules())
    return Archive(description, card).with_files(saved.files)


def data_record(dataset: Dataset) -> DataRecord:
    record = DataRecord(
        source=dataset.source,
        files=list(dataset.files),
        columns=dict(names) if isinstance(names := dataset.columns, Mapping) else names,
        sha256=data_hash(dataset.train, dataset.valid),
        valid_sha256=data_hash(dataset.valid),
        holdouts={task: holdout.value for task, holdout in dataset.holdouts.items()},
        train=len(dataset.train),
        valid=len(dataset.valid),
        test=len(dataset.test),
    )
    if dataset.rules_sha256:
        record["rules_sha256"] = dataset.rules_sha256
    if sha256 := choices_hash(dataset):
        record["choices_sha256"] = sha256
    return record


def _table(dataset: Dataset) -> list[FieldRecord]:
    lists = [one for one in (*dataset.train, *dataset.valid) if len(one.answer) > 1]
    found = set(field_names(lists, dataset.fields))
    return [
        FieldRecord(name=name, question=question, is_list=name in found)
        for name, question in dataset.fields.items()
    ]


def measure(model: Answerer, dataset: Dataset, valid: Scores) -> Metrics:
    """Score the test split, and record that beside the validation scores."""
    test = Scores.measure(model, dataset.test, dataset.metric) if dataset.test else None
    metrics = Metrics(valid_accuracy=valid.overall, test_accuracy=test.overall if test else None)
    for task, part in parts_of(dataset).items():
        metrics.setdefault("tasks", {})[task] = {
            "valid_accuracy": valid.by_task[task],
            "test_accuracy": test.by_task.get(task) if test else None,
            "train": len(part.train),
            "valid": len(part.valid),
            "test": len(part.test),
            "unordered_answers": part.unordered_answers,
        }
    return metrics


def _diagnoses(
    model: Answerer, dataset: Dataset, marks: Mapping[int, bool], has_unreachable: bool
) -> Iterator[str]:
    """`marks` are by an example's id. A joint model may be at chance on only one of its tasks."""
    for task in sorted({one.task for one in dataset.valid}, key=task_order):
        train, valid = (
            [x for x in own if x.task == task] for own in (dataset.train, dataset.valid)
        )
        if train:
            as_sets = dataset.unordered_answers or valid[0].unordered
            part = dataclasses.replace(dataset, train=train, valid=valid, unordered_answers=as_sets)
            accuracy = fmean(marks[id(one)] for one in valid)
            for warning in diagnose(model, part, accuracy, has_unreachable and not task):
                yield f"on {task}, {warning}" if task else warning

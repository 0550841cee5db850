"""Written rules in a run: testing them on its labels, and a version that needs no training."""

import contextlib
import hashlib
from collections.abc import Sequence
from dataclasses import replace

import msgspec

import relnet
from relnet.answerer import RULES_FILE
from relnet.answering.no_network import RULES_ALONE, NoNetwork
from relnet.answering.predictor import Predictor
from relnet.answering.ruled import RuledAnswerer
from relnet.answering.scores.judge import Judge
from relnet.config import TrainConfig
from relnet.data.config import DataConfig
from relnet.data.examples import Dataset
from relnet.data.records import RecordParser
from relnet.errors import InputError, RelnetError
from relnet.evaluation.doubtful_data import contradictions, doubts_of_rules
from relnet.files.paths import DataPath
from relnet.files.text import read_text
from relnet.registry.archive import Archive
from relnet.registry.description import Description, Metrics
from relnet.registry.learner_hash import learner_hash
from relnet.registry.model_card import model_card
from relnet.registry.store import Store
from relnet.registry.versions import new_version
from relnet.release.packing import data_record, measure
from relnet.release.scores import Scores
from relnet.rules.learning.inheriting import checked, overlaid, tests_of
from relnet.rules.rule import Rule, RuleSet
from relnet.rules.rules_file import format_rules, parse_rules


def read_rules(path: DataPath) -> tuple[Rule, ...]:
    return parse_rules(read_text(path), str(path))


def no_labels(config: DataConfig) -> Dataset:
    tokeniser = RecordParser.for_data(config).tokeniser
    return Dataset(source="no labels", train=(), valid=(), default_tokeniser=tokeniser)


def rule_set_of(archive: Archive | None) -> RuleSet:
    model = Predictor(archive).answerer if archive else None
    return model.rule_set if isinstance(model, RuledAnswerer) else RuleSet()


def restored(written: Sequence[Rule], earlier: RuleSet) -> list[Rule]:
    """A rule that is as it was exported keeps its record, and all that the learner added."""
    same = {_essence(rule): rule for rule in earlier.rules}
    return [same.get(_essence(rule), rule) for rule in written]


def try_written(
    written: Sequence[Rule], dataset: Dataset, parent: RuleSet
) -> tuple[list[Rule], Dataset]:
    """Return them with their records, and the data with their labels as validation.

    Nothing is learnt from those, so the gate can judge by them all.
    """
    every, rules, taken = [*dataset.train, *dataset.valid], list[Rule](), set[int]()
    for rule in written:
        tests = tests_of(rule, every, dataset.metric, parent.date_order) if every else []
        taken.update(id(one.example) for one in tests)
        rules.append(checked(rule, tests))
    train = [one for one in dataset.train if id(one) not in taken]
    moved = [one for one in dataset.train if id(one) in taken]
    digest = hashlib.sha256(format_rules(written).encode()).hexdigest()
    dataset = replace(dataset, train=train, valid=[*dataset.valid, *moved], rules_sha256=digest)
    return rules, dataset if train else replace(dataset, holdouts={})


def without_training(
    task: str,
    written: Sequence[Rule],
    dataset: Dataset,
    config: TrainConfig,
    parent: Archive | None,
    *,
    adds: bool,
) -> Archive:
    """The parent's network and learnt rules stay, and if it `adds`, its written rules too."""
    if config.target_precision is not None:
        raise InputError("--target-precision needs labels to train on, and the rules take them all")
    if parent and "weights" not in parent.description.calibration:
        raise InputError(f"{parent.description.version} is too old to take rules; use another task")
    earlier, base = rule_set_of(parent), Predictor(parent).answerer if parent else None
    network = (
        base.network if isinstance(base, RuledAnswerer) else base or NoNetwork(dataset.tokeniser)
    )
    rules = overlaid(written, [rule for rule in earlier.rules if adds or not rule.is_written])
    role = earlier.network if parent else "none"
    model = RuledAnswerer(network, msgspec.structs.replace(earlier, rules=rules, network=role))
    saved, metrics = model.save(), Metrics(valid_accuracy=None, test_accuracy=None)
    if dataset.valid:
        metrics = measure(model, dataset, Scores.measure(model, dataset.valid, dataset.metric))
    data = data_record(dataset)
    description = (
        parent.description
        if parent
        else Description(
            task=task,
            version="",
            relnet_version="",
            tokeniser=saved.tokeniser,
            selector=saved.selector,
            model=RULES_ALONE,
            spec=saved.spec,
            unordered_answers=dataset.unordered_answers,
            training={
                "settings": config.settings(),
                "learner": learner_hash(),
                "hardware": "",
                "best_epoch": 0,
                "epochs": [],
            },
            data=data,
            metrics=metrics,
            calibration=msgspec.to_builtins(Judge()),
        )
    )
    description = replace(
        description,
        task=task,
        version=new_version(),
        relnet_version=relnet.__version__,
        data={**data, "holdouts": description.data["holdouts"]},
        metrics=metrics,
        unbeaten_baseline=None,
        parent=parent.description.version if parent else None,
        warnings=[*contradictions(dataset), *doubts_of_rules(model.rules())],
    )
    card = model_card(description, model.limits(), model.rules())
    return Archive(description, card, parent.files if parent else {}).with_files(saved.files)


def current_archive(store: Store | None, task: str) -> Archive | None:
    """Return None where it cannot be read, which the gate will say."""
    with contextlib.suppress(RelnetError):
        if store and store.pointer(task):
            return store.load(task)
    return None


def current_rules(archive: Archive | None) -> RuleSet:
    with contextlib.suppress(ValueError):
        if archive and (data := archive.contents.get(RULES_FILE)):
            return msgspec.json.decode(data, type=RuleSet)
    return RuleSet()


def _essence(rule: Rule) -> tuple[object, ...]:
    """Return what its export has."""
    wordings = [
        (one.text, *((x.words, x.kinds if rule.is_written else ()) for x in one.slots))
        for one in rule.wordings
    ]
    return rule.name, rule.where, rule.select, rule.written_by_model, *wordings

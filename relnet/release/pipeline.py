"""The one way from data to a stored version. `relnet.train` and `relnet train` both call it."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from relnet.answering.catalogue import fit
from relnet.answering.no_network import RULES_ALONE
from relnet.answering.predictor import Predictor
from relnet.config import TrainConfig
from relnet.data.config import DataConfig
from relnet.data.examples import Dataset
from relnet.data.files import TaskFiles, find_tasks
from relnet.data.holdout import NOTES, TooFewStories, split_as
from relnet.data.joint import JointFiles, find_parts
from relnet.errors import ArchiveError, InputError
from relnet.files.paths import DataPath
from relnet.intervals import interval
from relnet.networks.encoder.files import EncoderFiles
from relnet.networks.encoder.hub import fetch_encoder
from relnet.networks.fitting import Fitting
from relnet.networks.hardware import Hardware
from relnet.networks.training.checkpoint import Checkpoints
from relnet.networks.training.loop import Diverged, Progress
from relnet.registry.archive import Archive
from relnet.registry.choices import choices_of
from relnet.registry.description import Description, describe_selection
from relnet.registry.fingerprint import archive_fingerprint, run_fingerprint
from relnet.registry.model_card import model_card
from relnet.registry.store import Store, VersionRecord
from relnet.release.checkpoints import StoredCheckpoints
from relnet.release.choices import apply_choices
from relnet.release.gate import Gate, ParentConfig, StoreConfig
from relnet.release.packing import make_archive, measure
from relnet.release.parent import CURRENT, inherit, load_parent, split_for
from relnet.release.promotion import Verdict, release, upload
from relnet.release.scores import Scores
from relnet.release.written_rules import (
    current_archive,
    current_rules,
    restored,
    rule_set_of,
    try_written,
    without_training,
)
from relnet.rules.learning.inheriting import overlaid
from relnet.rules.rule import Rule, RuleSet
from relnet.text.choices import Lists

_KEEP = "give --{} or --from to keep them"


@dataclass(frozen=True)
class Outcome:
    archive: Archive
    verdict: Verdict
    skipped: bool = False  # The store already had this model.

    def summary(self, seconds: float) -> tuple[dict[str, Any], Verdict]:
        """Return the row that a command prints, and the verdict."""
        description = self.archive.description
        row: dict[str, Any] = {"task": description.task, "version": description.version}
        row |= description.metrics
        counts = {"valid": description.data["valid"], "test": description.data["test"]}
        for split, count in counts.items():
            row[f"{split}_questions"] = count
            row[f"{split}_interval"] = interval(row[f"{split}_accuracy"], count) if count else None
        row |= {"seconds": round(seconds, 1), "promoted": self.verdict.is_current}
        parent = {"parent": description.parent} if description.parent else {}
        return row | {"skipped": self.skipped} | parent, self.verdict


@dataclass(frozen=True)
class Pipeline:
    config: TrainConfig
    hardware: Hardware
    gate: Gate = field(default_factory=Gate)
    storing: StoreConfig = field(default_factory=StoreConfig)
    publish_with: Sequence[str] = ()  # More arguments for the command that publishes a kept model.
    parent: ParentConfig = field(default_factory=ParentConfig)
    written: Sequence[Rule] = ()
    choices: Lists = field(default_factory=dict)

    def data(self, load: Callable[[], Dataset]) -> Dataset:
        """Labels that only test written rules may be too few to split."""
        try:
            return load()
        except TooFewStories as error:
            if not self.written or try_written(self.written, error.dataset, RuleSet())[1].train:
                raise
            return error.dataset

    def run(
        self,
        task: str,
        dataset: Dataset,
        store: Store | None,
        progress: Progress | None = None,
        log: Callable[[str], None] = lambda line: None,
        parent: Archive | None = None,
    ) -> Outcome:
        """Train, store and put to the gate. A run that the store already has is not repeated, and
        one that was cut off goes on. `parent` is for a model to start from that is not stored."""
        if self.parent.start_from is not None:
            parent = load_parent(store, task, self.parent.start_from)
        started_from, earlier = parent.description if parent else None, rule_set_of(parent)
        if started_from:  # Its weights must not have been trained on the validation questions.
            dataset = split_as(split_for(started_from, dataset), started_from.data["holdouts"])
            dataset = replace(dataset, fields=dataset.fields or started_from.fields)
        stored = parent or current_archive(store, task)
        current = earlier if parent else current_rules(stored)
        inherited = [one for one in earlier.rules if one.is_written]
        written = list(overlaid(restored(self.written, current), inherited))
        if not written and any(one.is_written for one in current.rules):
            remedy = _KEEP.format("rules")
            log(f"warning: {task}: this leaves out the current version's written rules; {remedy}")
        if written:
            written, dataset = try_written(written, dataset, earlier)
        warnings = list[str]()
        if self.choices or (dataset.train and choices_of(parent)):
            dataset, warnings = apply_choices(
                dataset, self.choices, choices_of(parent), self.config, written
            )
        elif dataset.train and choices_of(stored):
            warnings.append(
                f"this leaves out the current version's choices; {_KEEP.format('choices')}"
            )
        for warning in warnings:
            log(f"warning: {task}: {warning}")
        if not dataset.train:
            return self._without_training(task, written, dataset, store, parent, log)
        has_network = parent and parent.description.model != RULES_ALONE
        config = self._settings(task, dataset, store, parent if has_network else None)
        for note in sorted({NOTES[one] for one in dataset.holdouts.values() if one in NOTES}):
            log(f"{task}: {note}")
        fingerprint = run_fingerprint(
            dataset, config, started_from.version if started_from else None
        )
        checkpoints = None
        if store:
            seconds = self.storing.checkpoint_seconds
            checkpoints = StoredCheckpoints(store, task, fingerprint, seconds, log)
            repeated = self._repeated(fingerprint, dataset, config, started_from)
            if not self.storing.force and (found := _find(store, task, repeated)):
                log(f"{task}: {found.version} has the same data and settings; --force trains again")
                checkpoints.clear()
                archive = _retested(store.load(task, found.version), dataset)
                return Outcome(archive, release(store, found, self.gate, dataset), skipped=True)
        origin = f", from {started_from.version}" if started_from else ""
        log(f"{task}: training on {len(dataset.train):,} questions{origin} ({self.hardware})")
        encoder = EncoderFiles.among(parent.contents) if parent else None
        if self.config.model.encoder and not has_network:
            encoder = fetch_encoder(self.config.model.encoder)[1]
        fitting = Fitting(
            self.hardware,
            progress or Progress(),
            checkpoints or Checkpoints(),
            Predictor(parent).answerer if parent else None,
            encoder,
            lambda warning: log(f"warning: {task}: {warning}"),
        )
        try:
            trained = fit(dataset, config, fitting, written)
        except Diverged:
            if checkpoints:  # Or a run at another precision would go on from these weights.
                checkpoints.clear()
            raise
        if rules := sum(not rule.is_written for rule in trained.model.rules()):
            log(f"{task}: learnt {rules} rule{'s' * (rules > 1)}; `relnet rules` shows them")
        if trained.is_brief:
            why = "only rules can answer" if trained.unfitted else "rules cover every question"
            log(f"{task}: {why}, so the network's one epoch does not count")
        else:
            log(f"{task}: kept epoch {trained.best.number} of {len(trained.epochs)}")
        trained = trained._replace(warnings=[*warnings, *trained.warnings])
        archive = make_archive(task, trained, dataset, config, self.hardware, started_from)
        if (selection := archive.description.selection) and selection["long_stories"]:
            log(f"{task}: {describe_selection(selection)}")
        if store is None or checkpoints is None:
            return Outcome(archive, Verdict(False, "there is no store"))
        arguments = [*self.publish_with, *self.gate.arguments()]
        record = upload(store, archive, self.storing.keep_in, arguments)
        checkpoints.clear()
        scores = Scores.recorded(archive.description.metrics)
        return Outcome(archive, release(store, record, self.gate, dataset, scores))

    def _without_training(
        self,
        task: str,
        written: Sequence[Rule],
        dataset: Dataset,
        store: Store | None,
        parent: Archive | None,
        log: Callable[[str], None],
    ) -> Outcome:
        """With no labels at all, the rules join the current version, so that it loses nothing."""
        adds = parent is not None
        if store and not (parent or dataset.valid) and store.pointer(task):
            parent = store.load(task)
        archive = without_training(task, written, dataset, self.config, parent, adds=adds)
        origin = f", beside what {parent.description.version} has learnt" if parent else ""
        log(f"{task}: took {len(written)} written rule{'s' * (len(written) > 1)}{origin}")
        if store is None:
            return Outcome(archive, Verdict(False, "there is no store"))
        labelled = dataset if dataset.valid else None
        found = _find(store, task, {archive_fingerprint(archive.description)})
        if parent and parent.files == archive.files:
            found = store.find_record(task, parent.description.version)
        if found and not self.storing.force:
            log(f"{task}: {found.version} has the same rules and labels; --force stores them again")
            verdict = release(store, found, self.gate, labelled)
            return Outcome(store.load(task, found.version), verdict, skipped=True)
        arguments = [*self.publish_with, *self.gate.arguments()]
        record = upload(store, archive, self.storing.keep_in, arguments)
        return Outcome(archive, release(store, record, self.gate, labelled))

    def _settings(
        self, task: str, dataset: Dataset, store: Store | None, parent: Archive | None
    ) -> TrainConfig:
        """Return them as the fingerprint and the archive get them, with an encoder's revision.

        The hub is not asked for that if the run would repeat the task's latest.
        """
        if parent:
            return inherit(parent.description, self.config, self.parent, dataset)
        if not (asked := self.config.model.encoder):
            return self.config

        def pinned(name: str) -> TrainConfig:
            return replace(self.config, model=replace(self.config.model, encoder=name))

        if store and not self.storing.force and (records := store.records([task])):
            with contextlib.suppress(ArchiveError):
                latest = store.load(task, records[-1].version).description
                name = latest.training["settings"].get("encoder") or ""
                is_asked = asked in (name, name.partition("@")[0])
                if is_asked and run_fingerprint(dataset, pinned(name)) == records[-1].fingerprint:
                    return pinned(name)
        return pinned(fetch_encoder(asked)[0])

    def _repeated(
        self, fingerprint: str, dataset: Dataset, config: TrainConfig, parent: Description | None
    ) -> set[str]:
        """Return the fingerprints of the runs that this one would repeat.

        After `--from current`, the current version is that run's own model. A retried or nightly
        job must not teach it the same data again.
        """
        if self.parent.start_from == CURRENT and parent and parent.parent:
            earlier = run_fingerprint(dataset, config, parent.parent)
            if earlier == archive_fingerprint(parent):
                return {fingerprint, earlier}
        return {fingerprint}


def _find(store: Store, task: str, fingerprints: set[str]) -> VersionRecord | None:
    """Of the whole versions that this run would repeat, prefer the current, then the newest."""
    pointer = store.pointer(task)
    same = [r.version for r in reversed(store.records([task])) if r.fingerprint in fingerprints]
    if pointer and pointer.version in same:
        same.insert(0, pointer.version)
    return store.fallback(task, same)


def publish_file(
    file: Path,
    task: str | None,
    data: Sequence[DataPath],
    store: Store,
    gate: Gate,
    columns: str | None = None,
) -> Outcome:
    """Store an archive, perhaps as another task, and put it to the gate."""
    try:
        predictor = Predictor.load_and_check(Archive.open(file))
    except ArchiveError as error:
        raise InputError(f"{file}: {error}") from None
    description = replace(predictor.archive.description, task=task or predictor.task)
    card = model_card(description, predictor.answerer.limits(), predictor.rules)
    archive, dataset = replace(predictor.archive, description=description, model_card=card), None
    if data:
        files: TaskFiles | JointFiles
        if tasks := list(description.task_metrics):
            files = JointFiles(description.task, find_parts(data, tasks, "train"))
        else:
            (files,) = find_tasks(data, [description.task], "train")
        options: dict[str, Any] = {"columns": columns, "fields": description.fields}
        options |= {"keep_case": description.tokeniser.keep_case}
        options |= {"unordered_answers": description.unordered_answers}
        dataset = files.load(DataConfig.from_options(options))
    return Outcome(archive, release(store, store.add(archive), gate, dataset))


def _retested(archive: Archive, dataset: Dataset) -> Archive:
    """The test split is not in the fingerprint, so it may have changed since training."""
    valid, data = Scores.recorded(archive.description.metrics), archive.description.data.copy()
    metrics = measure(Predictor(archive).answerer, dataset, valid)
    data["test"] = len(dataset.test)
    return replace(archive, description=replace(archive.description, metrics=metrics, data=data))

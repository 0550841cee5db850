"""From a trained model to a live one: store it, and promote it if it is good enough."""

import contextlib
import os
import shlex
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from relnet.answering.predictor import Predictor
from relnet.data.examples import Dataset
from relnet.data.holdout import split_as
from relnet.errors import ArchiveError, InputError, ModelRefused, RelnetError, RuleError, StoreError
from relnet.intervals import FEW_QUESTIONS, interval
from relnet.registry.archive import Archive
from relnet.registry.description import Description
from relnet.registry.fingerprint import archive_fingerprint
from relnet.registry.pointer import Pointer
from relnet.registry.store import Store, UnreadableRecord, VersionRecord
from relnet.release.gate import Gate
from relnet.release.scores import Scores


@dataclass(frozen=True)
class Verdict:
    is_current: bool
    why: str  # A sentence for the log.
    is_refusal: bool = False

    def check(self) -> None:
        if self.is_refusal:
            raise ModelRefused(self.why)


def upload(store: Store, archive: Archive, keep_in: Path, publish_with: list[str]) -> VersionRecord:
    """Store a model. If that fails, keep it on disk, and say how to publish it with these flags."""
    try:
        return store.add(archive)
    except RelnetError as error:
        try:
            path = _keep(archive, keep_in)
        except OSError:  # A container's working folder is often read-only.
            path = _keep(archive, Path(tempfile.mkdtemp(prefix="relnet-unpublished-")))
        command = ["relnet", "publish", str(path), "--store", store.location, *publish_with]
        advice = f"The model is kept on disk. To publish it, run: {shlex.join(command)}"
        raise StoreError(f"{error}\n{advice}") from None


def _keep(archive: Archive, folder: Path) -> Path:
    description = archive.description
    folder.mkdir(parents=True, exist_ok=True)
    path = folder.absolute() / f"{description.task}-{description.version}.mar"
    with path.open("wb") as file:
        file.write(archive.pack())
        os.fsync(file)
    return path


def release(
    store: Store,
    record: VersionRecord,
    gate: Gate,
    dataset: Dataset | None,
    scores: Scores | None = None,
) -> Verdict:
    """Promote a stored version, unless the gate or a hold says otherwise.

    Both models are scored on the dataset's validation split, unless `scores` already gives the
    new one's. Without a dataset, their recorded scores serve, if those are of the same questions.
    """
    candidate = Predictor.load_and_check(store.load(record.task, record.version))
    scores = scores or _scores(candidate, dataset)
    verdict = Verdict(True, f"{record.version} is now current")

    def allow(pointer: Pointer | None) -> bool:
        # Called again if another run moves the pointer first, to compare with that run's model.
        nonlocal verdict
        objection = _objection(store, pointer, candidate, scores, gate, dataset)
        verdict = objection or verdict
        return objection is None

    store.promote(record, allow)
    return verdict


def _objection(
    store: Store,
    pointer: Pointer | None,
    candidate: Predictor,
    scores: Scores,
    gate: Gate,
    dataset: Dataset | None,
) -> Verdict | None:
    task, version = candidate.task, candidate.version
    by_hand = f"`relnet promote --task {task} --version {version}` makes it current"

    def stored(cause: str, *, is_refusal: bool = False) -> Verdict:
        return Verdict(False, f"{version} is stored, not promoted: {cause}. {by_hand}", is_refusal)

    if pointer and pointer.version == version:
        return Verdict(True, f"{version} is already current")
    if pointer and pointer.has_replaced(version):
        return stored("it was current before, and was replaced")
    if pointer and (duplicate := _deleted_duplicate(store, pointer, candidate)):
        return stored(f"it repeats {duplicate}, which was rolled back")
    questions = candidate.archive.description.data["valid"]
    is_unchecked = not questions and dataset is None
    if is_unchecked and gate.min_accuracy:
        return stored("it has no labels, so give --data to show its accuracy", is_refusal=True)
    if cause := scores.below(gate.min_accuracy) or scores.unproven(
        gate.min_accuracy, questions or 1
    ):
        return stored(cause, is_refusal=True)
    if gate.no_promote:
        return stored("promotion is turned off")
    if pointer and pointer.held:
        return stored(f"a rollback holds {task} at {pointer.version}")
    if is_unchecked:
        return None
    guessing = _guessing(candidate.archive.description, scores)
    if pointer is None:
        return stored(guessing, is_refusal=True) if guessing else None
    rivals = {}
    if rival := _live_model(store, task, pointer):
        if dataset is None and not _share_validation(candidate, rival):
            cause = f"{rival.version} was scored on other data, so give --data to compare the two"
            return stored(cause, is_refusal=True)
        with contextlib.suppress(RuleError):  # A rule that fails must not keep its mend out.
            rivals[rival.version] = _scores(rival, dataset)
    # Servers may still hold a current version whose archive has broken since they loaded it.
    if not (rival and rival.version == pointer.version) and (
        lost := store.find_record(task, pointer.version)
    ):
        rivals[lost.version] = Scores.recorded(lost.metrics)
    behind = (scores.behind(to_beat, other, gate.tolerance) for other, to_beat in rivals.items())
    causes = [*filter(None, [*behind, guessing])][:1]
    if rival and (cause := scores.unproven(_least_shown(rival) - gate.tolerance, questions or 1)):
        causes.append(f"{cause}, as {rival.version} is")
    return stored("; ".join(causes), is_refusal=True) if causes else None


def _guessing(description: Description, scores: Scores) -> str | None:
    """Written rules and earlier archives record no baseline, but 0% beats none."""
    if (baseline := description.unbeaten_baseline) is not None:
        return (
            f"its validation accuracy of {description.metrics['valid_accuracy']:.2%} is no better "
            f"than the {baseline:.2%} of always giving training's commonest answer"
        )
    is_wrong = not (scores.overall or description.data.get("refitted"))
    return "it gets no validation question right" if is_wrong else None


def _least_shown(model: Predictor) -> float:
    """Return the accuracy that its own validation proved, or 0 if that was too small to."""
    description = model.archive.description
    if (questions := description.data["valid"]) < FEW_QUESTIONS:
        return 0
    return interval(description.metrics["valid_accuracy"] or 0, questions)[0]


def _deleted_duplicate(store: Store, pointer: Pointer, candidate: Predictor) -> str | None:
    """Once a version that was rolled back is deleted, the next run trains it all over again."""
    fingerprint = archive_fingerprint(candidate.archive.description)
    duplicates = [
        str(e.get("replaced")) for e in pointer.history if e.get("fingerprint") == fingerprint
    ]
    current = store.find_record(candidate.task, pointer.version) if duplicates else None
    if current and current.fingerprint == fingerprint:
        return None
    return next(
        (duplicate for duplicate in duplicates if not store.find_record(candidate.task, duplicate)),
        None,
    )


def _live_model(store: Store, task: str, pointer: Pointer) -> Predictor | None:
    """Return what servers answer with: the current version or, if that is broken, an earlier."""
    for version in (pointer.version, *pointer.previous):
        with contextlib.suppress(InputError, UnreadableRecord):
            try:
                known = pointer if version == pointer.version else store.record(task, version)
                return Predictor.load_and_check(
                    Archive.unpack(store.fetch(task, version, known.sha256))
                )
            except ArchiveError as error:
                if error.reason == "newer_format":  # It may be good, and newer servers serve it.
                    raise ArchiveError(f"cannot compare with {version}: {error}") from None
    return None


def _scores(predictor: Predictor, dataset: Dataset | None) -> Scores:
    """Score a model on the part of today's data that its own way of splitting sets aside.

    A joint model keeps its recorded score on each task that the data lacks.
    """
    recorded = Scores.recorded(predictor.archive.description.metrics)
    if dataset is None:
        return recorded
    # By the data's rules of case and order, and not each model's own.
    data = predictor.archive.description.data
    holdouts = data["holdouts"]
    valid = split_as(dataset, holdouts).valid
    measured = Scores.measure(predictor.answerer, valid, dataset.metric)
    is_split_alike = all(holdouts.get(t) == own for t, own in dataset.holdouts.items())
    if data["valid"] and (not is_split_alike or (data.get("refitted") and dataset.holdouts)):
        measured = measured.split_otherwise(recorded, valid)
    return replace(measured, by_task={**recorded.by_task, **measured.by_task})


def _share_validation(first: Predictor, second: Predictor) -> bool:
    one, other = first.archive.description, second.archive.description
    rules = {(d.unordered_answers, d.tokeniser.keep_case) for d in (one, other)}
    hashes = {one.data["sha256"], one.data["valid_sha256"]}
    is_same_data = bool(hashes & {other.data["sha256"], other.data["valid_sha256"]})
    return len(rules) == 1 and is_same_data

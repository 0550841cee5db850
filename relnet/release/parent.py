"""The model that `train --from` starts from, and what the new run takes over from it."""

from dataclasses import replace

from relnet.config import ModelName, RecurrentConfig, TrainConfig, Tuning
from relnet.data.examples import Dataset
from relnet.errors import InputError
from relnet.networks.encoder.hub import fetch_encoder
from relnet.registry.archive import Archive
from relnet.registry.description import Description
from relnet.registry.store import Store
from relnet.release.gate import ParentConfig
from relnet.text.query import QuerySplitter

CURRENT = "current"
_AFRESH = "train without --from"
_NOT_INHERITED = ("attention_noise", "no_rules", "target_precision", "unordered_answers")


def load_parent(store: Store | None, task: str, start_from: str) -> Archive:
    if store is None:
        raise InputError("start_from names a version, so give the store that holds it")
    if start_from == CURRENT and store.pointer(task) is None:
        others = ", ".join(store.tasks()) or "no models"
        raise InputError(
            f"the store {store.location} has no current version of {task} to start from (it has "
            f"{others}); check --store and --task, or {_AFRESH}"
        )
    return store.load(task, None if start_from == CURRENT else start_from)


def split_for(parent: Description, dataset: Dataset) -> Dataset:
    """Return the data as the parent splits text, since its weights know no other tokens."""
    own, given = parent.tokeniser, dataset.tokeniser
    if own == given or own.keep_case != given.keep_case or given.entry_start is not None:
        return dataset
    again = QuerySplitter(own).again
    splits = {
        name: [replace(one, query=again(one.query)) for one in getattr(dataset, name)]
        for name in ("train", "valid", "test", "unsplit")
    }
    return replace(dataset, **splits)  # type: ignore[arg-type]


def inherit(
    parent: Description, config: TrainConfig, given: ParentConfig, dataset: Dataset
) -> TrainConfig:
    """Return the config with the parent's network in it, or say why the run cannot start there."""

    def refusal(cause: str, remedy: str = "") -> InputError:
        return InputError(f"cannot start from {parent.version}: {cause}; {remedy}{_AFRESH}")

    settings = parent.training["settings"]
    if not parent.tokeniser.can_be_taught:
        raise refusal("an earlier release trained it, and split its text in another way")
    if parent.model != ModelName.RECURRENT:
        raise refusal(f"it is a {parent.model} model, which cannot take new words or answers")
    if not isinstance(config.model, RecurrentConfig):
        raise refusal(f"it is a {parent.model} model", f"give --model {parent.model}, or ")
    if parent.tokeniser.keep_case and not dataset.tokeniser.keep_case:
        raise refusal("it keeps letter case", "give --keep-case, or ")
    if dataset.tokeniser.keep_case and not parent.tokeniser.keep_case:
        raise refusal("it ignores letter case", "leave out --keep-case, or ")
    if dataset.tokeniser.entry_start != parent.tokeniser.entry_start:
        raise refusal("it finds entries in another way", "leave out --entry-start, or ")
    if given.steps not in (None, steps := settings["steps"]):
        raise refusal(f"it has {steps} steps, not {given.steps}", "leave out --steps, or ")
    encoder = settings.get("encoder")
    if (asked := config.model.encoder) not in (None, encoder) and not (
        encoder and asked and fetch_encoder(asked)[1].sha256 == parent.encoder_sha256
    ):
        cause = f"its encoder is {encoder}" if encoder else "it has no encoder"
        raise refusal(cause, "leave out --encoder, or ")
    window = given.window or parent.window
    if parent.spec.get("tuned_encoder") and config.model.tune == Tuning.NONE:
        raise refusal("its encoder is tuned", "leave out --tune none, or ")
    return replace(config, model=replace(config.model, steps=steps, window=window, encoder=encoder))


def warnings_about(parent: Description, config: TrainConfig, dataset: Dataset) -> list[str]:
    """Say what the new model may lose that its parent had."""
    warnings = []
    if len(dataset.train) < parent.data["train"]:
        warnings.append(
            f"it was trained on {len(dataset.train):,} questions and its parent on "
            f"{parent.data['train']:,}, so it may have forgotten some, which validation would not "
            "show; give the earlier data as well as the new"
        )
    before = {**parent.training["settings"], "unordered_answers": parent.unordered_answers}
    now = {**config.settings(), "unordered_answers": dataset.unordered_answers}
    dropped = (name for name in _NOT_INHERITED if before.get(name) and not now[name])
    if flags := [f"--{name.replace('_', '-')}" for name in dropped]:
        warnings.append(f"its parent was trained with {' and '.join(flags)}, and it was not")
    return warnings

"""The choices of a run: those that it is given, or else those of the model that it starts from."""

import json
from collections.abc import Sequence

from relnet.config import ModelName, TrainConfig
from relnet.data.choices import with_choices
from relnet.data.examples import Dataset
from relnet.errors import InputError, quote
from relnet.registry.archive import Archive
from relnet.rules.rule import Rule
from relnet.text.choices import CHOICES_FILE, Choices, Lists


def choices_of(archive: Archive | None) -> Lists:
    return dict(json.loads(archive.contents.get(CHOICES_FILE, b"{}"))) if archive else {}


def apply_choices(
    dataset: Dataset, lists: Lists, config: TrainConfig, written: Sequence[Rule]
) -> tuple[Dataset, list[str]]:
    """As `with_choices`, once it is clear that the network can use them."""
    if config.model.name != ModelName.RECURRENT:
        raise InputError(f"the {config.model.name} model takes no choices; leave out --model")
    choices, tokenise = Choices(lists, dataset.tokeniser), dataset.tokeniser.tokenise
    for rule in written:
        if listed := next(
            filter(None, (choices.find(tokenise(x.text)) for x in rule.wordings)), ""
        ):
            raise InputError(f"{quote(listed)} has both choices and the rule {rule.name}; keep one")
    if not dataset.train:
        raise InputError("choices need labels to train on; give --data")
    return with_choices(dataset, lists)

"""Giving a run its choices."""

from collections.abc import Sequence

from relnet.config import ModelName, TrainConfig
from relnet.data.choices import by_question, with_choices
from relnet.data.examples import Dataset
from relnet.errors import InputError, quote
from relnet.rules.rule import Rule
from relnet.text.choices import Choices, Lists


def apply_choices(
    dataset: Dataset, lists: Lists, inherited: Lists, config: TrainConfig, written: Sequence[Rule]
) -> tuple[Dataset, list[str]]:
    """As `with_choices`, once it is clear that the network can use them."""
    if config.model.name != ModelName.RECURRENT:
        raise InputError(f"the {config.model.name} model takes no choices; leave out --model")
    every = {**inherited, **by_question(lists, dataset.fields)}
    choices, tokenise = Choices(every, dataset.tokeniser), dataset.tokeniser.tokenise
    for rule in written:
        if listed := next(
            filter(None, (choices.find(tokenise(x.text)) for x in rule.wordings)), ""
        ):
            raise InputError(f"{quote(listed)} has both choices and the rule {rule.name}; keep one")
    if not dataset.train:
        raise InputError("choices need labels to train on; give --data")
    return with_choices(dataset, lists, inherited)

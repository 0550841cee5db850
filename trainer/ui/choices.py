"""A model's choices, as the page offers them. A long list stays here, and the page searches it."""

import functools
from dataclasses import replace

from relnet.answering.predictor import Predictor
from relnet.data.examples import Example
from relnet.data.value_list import ValueList
from relnet.errors import InputError, quote
from relnet.text.choices import Choices
from relnet.text.excerpt import Excerpt
from trainer.ui.cells import as_cell, read_cell
from trainer.ui.requests import Json

_SHOWN_WHOLE = 30  # Values.
_FOUND = 10  # Of a longer list.


class Offers:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor, tokeniser = predictor, predictor.answerer.tokeniser
        self._choices = choices = predictor.answerer.choices or Choices({}, tokeniser)
        self._values = functools.cache(lambda listed: ValueList(choices.lists[listed], tokeniser))

    def view(self, example: Example) -> Json | None:
        """Return a short list whole, and of a long one what the story may mention."""
        if not (found := self._find(example)):
            return None
        listed, excerpt = found
        values = self._values(listed)
        is_long = len(values.values) > _SHOWN_WHOLE
        offered = values.mentioned(excerpt.sentences, _FOUND) if is_long else values.values
        return {
            "version": self._predictor.version,
            "listed": listed,
            "count": len(values.values),
            "is_long": is_long,
            "offered": [{"value": one, "cell": as_cell((one,))} for one in offered],
        }

    def search(self, listed: str, cell: str) -> Json:
        """Return a cell's items that are not in the list, and what its last item may stand for."""
        if listed not in self._choices.lists:
            raise InputError(f"{quote(listed)} has no choices in this version")
        values, items = self._values(listed), self._predictor.parser().answer(read_cell(cell))
        found = values.search(items[-1], _FOUND) if items else []
        return {
            "outside": values.outside(items),
            "offered": [{"value": one, "cell": as_cell((*items[:-1], one))} for one in found],
        }

    def spelt(self, example: Example) -> Example:
        """Return it with its labels as its list spells them, if it has one."""
        if not (found := self._find(example)):
            return example
        answer, *others = dict.fromkeys(map(self._values(found[0]).spell, example.answers))
        return replace(example, answer=answer, alternatives=tuple(others))

    def _find(self, example: Example) -> tuple[str, Excerpt] | None:
        """A question in new words has the list of the one that the model takes it for."""
        if not self._choices:
            return None
        excerpt = self._predictor.answerer.excerpt(example.query)
        listed = self._choices.find(example.query.question)
        if not listed and excerpt.rewording and not excerpt.is_untaught:
            listed = self._choices.find(excerpt.rewording.taught)
        return (listed, excerpt) if listed else None

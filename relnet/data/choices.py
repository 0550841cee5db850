"""Reading the lists of `--choices`, and holding a task's labels to them."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace

from relnet.data.examples import Dataset, Example
from relnet.data.fields import Fields, plain_name
from relnet.errors import InputError, quote
from relnet.files.paths import data_path
from relnet.files.text import read_text
from relnet.text.choices import Choices, Lists

MAX_VALUES, _MAX_CHARACTERS = 200_000, 200  # Of all lists together, and of one value.
_SHAPE = 'a list of values for each question or field, as in {"Which city?": ["Oslo", "Rome"]}'
_SHOWN = 5  # Labels that a warning names.

GivenChoices = str | os.PathLike[str] | Mapping[str, Iterable[str | int | float]]


def read_choices(given: GivenChoices | None) -> Lists:
    """They are a mapping, or the path of a JSON file that holds one."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return _checked([(name, _as_list(values)) for name, values in given.items()], "choices")
    path = data_path(os.fspath(given))
    try:
        # Numbers keep their spelling, and a question that is given twice keeps both its lists.
        read = json.loads(read_text(path), parse_int=str, parse_float=str, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}); it must hold {_SHAPE}") from None
    return _checked(read if isinstance(read, tuple) else (), str(path))


def _as_list(values: object) -> object:
    """Take any collection, such as a data frame's column. A set's order must not vary."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        return values
    return sorted(values, key=str) if isinstance(values, Set) else list(values)


def _checked(pairs: Sequence[tuple[object, object]], where: str) -> Lists:
    lists: dict[str, list[str]] = {}
    for name, values in pairs or [("", None)]:
        if not isinstance(values, list):
            raise InputError(f"{where} must hold {_SHAPE}")
        own = lists.setdefault(str(name).strip(), [])
        for value in values:
            if isinstance(value, bool) or not isinstance(value, str | int | float):
                raise InputError(
                    f"{where}: the values of {quote(name)} must be text, not {quote(value)}"
                )
            if len(text := " ".join(str(value).split())) > _MAX_CHARACTERS:
                raise InputError(f"{where}: {quote(text)} is over {_MAX_CHARACTERS} characters")
            own += [text] if text else []
        if not own:
            raise InputError(f"{where}: {quote(name)} has no values; list some, or leave it out")
    if (count := sum(map(len, lists.values()))) > MAX_VALUES:
        raise InputError(f"{where} has {count:,} values, and the limit is {MAX_VALUES:,}")
    return {name: list(dict.fromkeys(values)) for name, values in lists.items()}


def by_question(lists: Lists, fields: Fields) -> Lists:
    """Put each field's question in place of its name."""
    questions = {plain_name(name): question for name, question in fields.items()}
    return {questions.get(plain_name(name), name): values for name, values in lists.items()}


def check_asked(choices: Choices, examples: Sequence[Example]) -> None:
    if choices and not any(choices.find(one.query.question) for one in examples):
        first = quote(examples[0].query.question.text)
        raise InputError(f"the choices name no question or field of the data, such as {first}")


def with_choices(dataset: Dataset, lists: Lists, inherited: Lists) -> tuple[Dataset, list[str]]:
    """Return the data with the lists of the questions that it asks, and what to warn of.

    The `inherited` lists are kept too, unless `lists` has the same question.

    A training label that is not in its list is left out, since it could never be the answer.
    """
    given = Choices(by_question(lists, dataset.fields), dataset.tokeniser)
    asked = {given.find(one.query.question) for one in dataset.train}
    replaced = {one: given.find(dataset.tokeniser.tokenise(one)) for one in inherited}
    asked.update(replaced.values())
    if not any(replaced.values()):
        check_asked(given, dataset.train)
    warnings = []
    if unasked := [quote(one) for one in given.lists if one not in asked]:
        warnings.append(f"no training label asks {', '.join(unasked)}, so its choices are not kept")
    kept = {question: values for question, values in inherited.items() if not replaced[question]}
    kept |= {question: values for question, values in given.lists.items() if question in asked}
    choices = Choices(kept, dataset.tokeniser)
    train, outside = list[Example](), list[Example]()
    for example in dataset.train:
        train += own if (own := list(_within(example, choices))[:1]) else ()
        outside += () if own else [example]
    outside += (x for x in (*dataset.valid, *dataset.test) if not any(_within(x, choices)))
    if outside:
        shown = "; ".join(f"{x.where}: {quote(', '.join(x.answer))}" for x in outside[:_SHOWN])
        more = f"; and {len(outside) - _SHOWN:,} more" if len(outside) > _SHOWN else ""
        fault = f"these labels are not among their question's choices: {shown}{more}"
        if not train:
            raise InputError(fault)
        warnings.append(f"{fault}. They are not trained on, and count as mistakes in scoring")
    return replace(dataset, train=train, choices=kept), warnings


def _within(example: Example, choices: Choices) -> Iterator[Example]:
    """Yield the example with each of its acceptable answers that its list allows, if it has one."""
    if (listed := choices.find(example.query.question)) is None:
        yield example
        return
    for answer in example.answers:
        if choices.spell(listed, answer) is not None:
            yield (
                replace(example, answer=answer, alternatives=())
                if example.alternatives
                else example
            )

"""bAbI in other words: with names that training never saw, or in another script."""

import dataclasses
import re
from collections.abc import Callable, Sequence

from relnet.data.examples import Dataset, Example
from relnet.data.records import RecordParser

PEOPLE = {
    "antoine": "Thandiwe",
    "bernhard": "Ngozi",
    "bill": "Oluwaseun",
    "brian": "Priya",
    "daniel": "Xiomara",
    "emily": "Kwame",
    "fred": "Ingrid",
    "gertrude": "Mateo",
    "greg": "Yuki",
    "jason": "Farida",
    "jeff": "Siobhan",
    "jessica": "Dmitri",
    "john": "Aarav",
    "julie": "Tariq",
    "julius": "Leilani",
    "lily": "Bogdan",
    "mary": "Zainab",
    "sandra": "Hiroshi",
    "sumit": "Astrid",
    "winona": "Emeka",
    "yann": "Noor",
}
_THINGS = {
    "apple": "lantern",
    "football": "compass",
    "milk": "violin",
    "bathroom": "cellar",
    "bedroom": "attic",
    "garden": "harbour",
    "hallway": "library",
    "kitchen": "workshop",
    "office": "stable",
}
_TASKS_WITH_NEW_THINGS = {"qa1", "qa2", "qa3", "qa6", "qa7", "qa8"}
# Each letter becomes a Devanagari consonant with a vowel sign, which is a combining mark.
_LETTERS = {ord("a") + n: chr(0x915 + 7 * n % 26) + "\u093f" for n in range(26)} | {ord("."): "।"}


def renamed(task: str, examples: Sequence[Example]) -> list[Example]:
    names = PEOPLE | (_THINGS if task in _TASKS_WITH_NEW_THINGS else {})
    return _rewrite(
        examples, lambda text: re.sub(r"\w+", lambda m: names.get(m[0].lower(), m[0]), text)
    )


def in_other_letters(dataset: Dataset) -> Dataset:
    train, valid, test = (
        _rewrite(split, lambda text: text.lower().translate(_LETTERS))
        for split in (dataset.train, dataset.valid, dataset.test)
    )
    return dataclasses.replace(dataset, train=train, valid=valid, test=test)


def _rewrite(examples: Sequence[Example], change: Callable[[str], str]) -> list[Example]:
    parser = RecordParser()
    return [
        Example(
            parser.query(
                [change(sentence.text) for sentence in example.query.story],
                change(example.query.question.text),
            ),
            tuple(map(change, example.answer)),
        )
        for example in examples
    ]

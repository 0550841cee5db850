"""Made-up stories about couriers, for the demo and the tests. They are not bAbI."""

import random

from relnet.examples import Dataset, Example
from relnet.records import RecordParser

_COURIERS = ("Ada", "Bruno", "Chen", "Dara")
_PLACES = ("harbour", "library", "market", "station", "museum")
_VERBS = ("walked", "cycled", "drove", "hurried")

_Moves = list[tuple[str, str]]  # Who went where, oldest first.


def _ask_where(rng: random.Random, moves: _Moves) -> tuple[str, str]:
    courier, place = rng.choice(list(dict(moves).items()))
    return f"Where is {courier}?", place


def _ask_who(rng: random.Random, moves: _Moves) -> tuple[str, str]:
    place, courier = rng.choice(list({place: courier for courier, place in moves}.items()))
    return f"Who last went to the {place}?", courier


TASKS = {"demo-where": _ask_where, "demo-who": _ask_who}


def generate(task: str, *, train: int, held_out: int, seed: int = 0) -> Dataset:
    """Make one of `TASKS`, with `held_out` validation and test questions each.

    No story occurs twice, so the test stories are all new to the model.
    """
    rng, parser = random.Random(f"{task} {seed}"), RecordParser()
    examples: dict[tuple[str, ...], Example] = {}
    while len(examples) < train + 2 * held_out:
        moves = [(rng.choice(_COURIERS), rng.choice(_PLACES)) for _ in range(rng.randint(1, 4))]
        story = tuple(f"{who} {rng.choice(_VERBS)} to the {where}." for who, where in moves)
        question, answer = TASKS[task](rng, moves)
        examples.setdefault(story, Example(parser.split(story, question), (answer,)))
    shuffled = rng.sample(list(examples.values()), len(examples))
    return Dataset(
        source="built-in generated stories, not bAbI",
        train=shuffled[:train],
        valid=shuffled[train : train + held_out],
        test=shuffled[train + held_out :],
    )

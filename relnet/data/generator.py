"""Made-up stories of couriers, orders and logins, for the demo and tests. They are not bAbI."""

import random
from collections.abc import Callable

from relnet.data.examples import Dataset, Example
from relnet.data.records import RecordParser

_COURIERS = ("Ada", "Bruno", "Chen", "Dara")
_PLACES = ("harbour", "library", "market", "station", "museum")
_VERBS = ("walked", "cycled", "drove", "hurried")
_SURNAMES = ("Okafor", "Silva", "Novak", "Ito", "Haddad", "Berg")
_HANDOVERS = ("{courier} picked up {order}", "{order} was handed to {courier}")
_CHARGES = ("{order} was quoted at {amount}", "New price for {order}: {amount}")

_Moves = list[tuple[str, str]]  # Who went where, oldest first.
_Record = tuple[tuple[str, ...], str, str]  # A story, a question and its answer.


def _ask_where(rng: random.Random, moves: _Moves) -> tuple[str, str]:
    courier, place = rng.choice(list(dict(moves).items()))
    return f"Where is {courier}?", place


def _ask_who(rng: random.Random, moves: _Moves) -> tuple[str, str]:
    place, courier = rng.choice(list({place: courier for courier, place in moves}.items()))
    return f"Who last went to the {place}?", courier


TASKS = {"demo-where": _ask_where, "demo-who": _ask_who}


def generate(task: str, *, train: int, held_out: int, seed: int = 0) -> Dataset:
    """Make one of `TASKS`, with `held_out` validation and test questions each."""

    def make(rng: random.Random) -> _Record:
        moves = [(rng.choice(_COURIERS), rng.choice(_PLACES)) for _ in range(rng.randint(1, 4))]
        story = tuple(f"{who} {rng.choice(_VERBS)} to the {where}." for who, where in moves)
        return story, *TASKS[task](rng, moves)

    return _dataset(make, random.Random(f"{task} {seed}"), train, held_out)


def generate_orders(*, train: int, held_out: int, seed: int = 0) -> Dataset:
    """Make logs of orders, whose ids, times and amounts hardly ever recur."""
    return _dataset(_order_log, random.Random(seed), train, held_out)


def generate_logins(*, train: int, held_out: int, seed: int = 0) -> Dataset:
    """Make logs of logins, with a question that counts."""
    return _dataset(_login_log, random.Random(seed), train, held_out)


def _login_log(rng: random.Random) -> _Record:
    addresses = [f"10.0.{rng.randrange(256)}.{rng.randrange(256)}" for _ in range(3)]
    log, failures = [], 0
    for minute in sorted(rng.sample(range(8 * 60, 18 * 60), rng.randint(20, 60))):
        user, address = rng.choice(_COURIERS).lower(), rng.choice(addresses)
        outcome = rng.choice(("Failed", "Accepted"))
        log.append(f"[{minute // 60:02}:{minute % 60:02}] {outcome} login: {user} from {address}")
        failures += outcome == "Failed" and address == addresses[0]
    return tuple(log), f"How many logins failed from {addresses[0]}?", str(failures)


def _order_log(rng: random.Random) -> _Record:
    orders = [f"ORD-{number}" for number in rng.sample(range(10_000, 100_000), 2)]
    log, answers = [], {}
    for minute in sorted(rng.sample(range(8 * 60, 18 * 60), rng.randint(2, 6))):
        order = rng.choice(orders)
        if rng.random() < 0.5:
            courier = f"{rng.choice(_COURIERS)} {rng.choice(_SURNAMES)}"
            event = rng.choice(_HANDOVERS).format(order=order, courier=courier)
            answers[f"Who has {order}?"] = courier
        else:
            amount = f"${rng.randint(100, 300_000) / 100:,.2f}"
            event = rng.choice(_CHARGES).format(order=order, amount=amount)
            answers[f"What does {order} cost?"] = amount
        log.append(f"[{minute // 60:02}:{minute % 60:02}] {event}")
    return tuple(log), *rng.choice(list(answers.items()))


def _dataset(
    make: Callable[[random.Random], _Record], rng: random.Random, train: int, held_out: int
) -> Dataset:
    """No story occurs twice, so the test stories are all new to the model."""
    parser = RecordParser()
    examples: dict[tuple[str, ...], Example] = {}
    while len(examples) < train + 2 * held_out:
        story, question, answer = make(rng)
        examples.setdefault(story, Example(parser.split(story, question), (answer,)))
    shuffled = rng.sample(list(examples.values()), len(examples))
    return Dataset(
        source="built-in generated stories, not bAbI",
        train=shuffled[:train],
        valid=shuffled[train : train + held_out],
        test=shuffled[train + held_out :],
    )

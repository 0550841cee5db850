"""Questions of two hops about a long made-up log, for a model that was trained on short ones.

    python -m benchmarks.two_hops [--seeds 3]

People hand things over and move house, and a question asks for the address of whoever holds a
thing. Training's logs have about ten lines. Runs are saved as in `text`.
"""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.text import Run, add_run_options, report, results

_FIRST = """Ruth Omar Ines Kofi Lena Ravi Mei Tomas Ada Yusuf Nora Piet Sana Hugo Zofia Amir Elsa
    Juan Tara Ivan""".split()  # noqa: SIM905
_LAST = """Bianchi Okafor Novak Haddad Silva Larsen Mehta Dubois Tanaka Weber Moreau Khan Lopez
    Berg Costa""".split()  # noqa: SIM905
_STREETS = """Mill Harbour Station Orchard Castle Bridge Chapel Market Forest
    Quarry""".split()  # noqa: SIM905
_TAKES = ("{person} signed out {thing}.", "{thing} was issued to {person}.")
_HANDS = ("{giver} handed {thing} to {person}.", "{person} took {thing} over from {giver}.")
_MOVES = ("{person} moved to {address}.", "The new address of {person} is {address}.")
_CHATTER = ("{person} asked about the rota.", "{thing} passed its inspection.")
_TRAIN, _SHORT_TESTS, _LONG_LOGS, _ASKED_OF_EACH = 1_000, 200, 4, 50

Record = dict[str, str]


def records(
    draw: random.Random, lines: int, size: int, questions: int, *, numbered: bool = False
) -> Iterator[Record]:
    """Yield questions about one log of `size` people and as many things.

    A `numbered` name is like Ruth83 Bianchi83. Other people share first names and surnames.
    """
    pairs = draw.sample([(first, last) for first in _FIRST for last in _LAST], size)
    marks = map(str, draw.sample(range(1, 200), size)) if numbered else [""] * size
    people = [f"{first}{n} {last}{n}" for (first, last), n in zip(pairs, marks, strict=True)]
    things = [f"KIT-{number}" for number in draw.sample(range(1_000, 10_000), size)]
    holders, addresses, log = dict[str, str](), dict[str, str](), list[str]()
    while len(log) < lines or addresses.keys().isdisjoint(holders.values()):
        person, thing, chance = draw.choice(people), draw.choice(things), draw.random()
        giver, address = holders.get(thing), f"{draw.randint(1, 99)} {draw.choice(_STREETS)} Road"
        forms = _CHATTER
        if chance < 0.4:
            forms, addresses[person] = _MOVES, address
        elif chance < 0.85 and giver != person:
            forms, holders[thing] = _HANDS if giver else _TAKES, person
        log.append(
            draw.choice(forms).format(person=person, thing=thing, giver=giver, address=address)
        )
    known = [thing for thing, person in holders.items() if person in addresses]
    for thing in draw.sample(known, min(questions, len(known))):
        question = f"What is the address of whoever holds {thing}?"
        yield {"context": "\n".join(log), "question": question, "answer": addresses[holders[thing]]}


def write(folder: Path) -> list[Path]:
    """Write `train.jsonl`, and return the files of test questions beside it."""
    draw = random.Random(0)

    def saved(name: str, logs: int, *sizes: int, numbered: bool = False) -> Path:
        made = (one for _ in range(logs) for one in records(draw, *sizes, numbered=numbered))
        (path := folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(x)}\n" for x in made))
        return path

    folder.mkdir(parents=True, exist_ok=True)
    saved("train", _TRAIN, 10, 3, 1)
    long = _LONG_LOGS, 1_500, 150, _ASKED_OF_EACH
    return [
        saved("10 lines", _SHORT_TESTS, 10, 3, 1),
        saved("1,500 lines", *long),
        saved("1,500 lines, numbered names", *long, numbered=True),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_run_options(parser, Path("data/two-hops"))
    args = parser.parse_args()
    tests = write(folder := args.out / "logs")
    runs = [Run("holders", n, args.out, folder / "train.jsonl", tests) for n in range(args.seeds)]
    print(report(results(runs, parser), targets={})[0])


if __name__ == "__main__":
    main()

"""Write the tutorial's data: made-up logs of parcels, with questions about them.

python examples/parcels.py FOLDER
"""

import csv
import random
import sys
from pathlib import Path

PLACES = ("loading dock", "north depot", "south depot", "cold store", "customs shed", "airport")
PEOPLE = ("Dr. Lee", "Mrs. Osei", "Mr. Ito", "Ana Silva", "Tomas", "Priya")
MOVES = ("{} arrived at the {}.", "{} was sent to the {}.", "A van took {} to the {}.")


def make_record(rng: random.Random) -> tuple[str, str, str]:
    parcels = [f"PCL-{number}" for number in rng.sample(range(10_000, 100_000), 3)]
    log, answers = [], {}
    for _ in range(rng.randint(3, 8)):
        parcel, chance = rng.choice(parcels), rng.random()
        if chance < 0.5:
            place = answers[f"Where is {parcel}?"] = rng.choice(PLACES)
            log.append(rng.choice(MOVES).format(parcel, place))
        elif chance < 0.75:
            person = answers[f"Who last signed for {parcel}?"] = rng.choice(PEOPLE)
            log.append(f"{person} signed for {parcel}.")
        else:
            amount = f"${rng.randint(100, 300_000) / 100:,.2f}"
            answers[f"What is {parcel} worth?"] = amount
            log.append(f"{parcel} was insured for {amount}.")
    return " ".join(log), *rng.choice(list(answers.items()))


def main(folder: Path) -> None:
    rng = random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    for split, size in (("train", 1_500), ("test", 300)):
        with (folder / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(("context", "question", "answer"))
            writer.writerows(make_record(rng) for _ in range(size))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "parcels"))

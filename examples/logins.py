"""Write made-up logs of logins, and thirty labelled questions about them, for the tutorial.

python examples/logins.py data/logins
"""

import csv
import random
import sys
from pathlib import Path
from typing import NamedTuple

USERS = ["root", "admin", "deploy", "git", "backup", "mika", "noor", "postgres"]


class Login(NamedTuple):
    user: str
    address: str
    failed: bool
    ms: int


def write_log(path: Path, lines: int, addresses: list[str], rng: random.Random) -> list[Login]:
    logins = [
        Login(rng.choice(USERS), rng.choice(addresses), rng.random() < 0.4, rng.randint(5, 9_000))
        for _ in range(lines)
    ]
    with path.open("w", encoding="utf-8") as file:
        for second, (user, address, failed, ms) in enumerate(logins):
            time = f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
            outcome = "Failed" if failed else "Accepted"
            file.write(f"{time} gate: {outcome} login for {user} from {address} in {ms} ms\n")
    return logins


def main(folder: Path) -> None:
    rng, rows = random.Random(0), [("context_file", "question", "answer")]
    folder.mkdir(parents=True, exist_ok=True)
    for day in range(1, 6):
        name, addresses = f"day-{day}.log", [f"10.0.{day}.{n}" for n in rng.sample(range(255), 6)]
        logins = write_log(folder / name, 80, addresses, rng)
        for address, user in zip(addresses, rng.sample(USERS, 2), strict=False):
            tried = [one.user for one in logins if one.address == address and one.failed]
            slowest = max(one.ms for one in logins if one.user == user)
            rows += [
                (name, f"How many failed logins came from {address}?", str(len(tried))),
                (name, f"Which users failed from {address}?", ",".join(dict.fromkeys(tried))),
                (name, f"How long did the slowest login of {user} take?", f"{slowest} ms"),
            ]
    with (folder / "train.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    write_log(folder / "today.log", 50_000, [f"192.0.2.{n}" for n in range(200)], rng)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

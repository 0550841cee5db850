"""Write made-up invoices: a folder with no labels, a small labelled table, and some new ones.

python examples/invoices.py data/invoices
"""

import csv
import random
import sys
from pathlib import Path

FIELDS = ("total", "signer", "orders")
_FIRMS = ["Alder & Sons", "Brightwater Ltd", "Corvid Freight", "Dunmore Paper", "Eastgate Tools"]
_FIRST_NAMES = ["Ada", "Bruno", "Chen", "Dara", "Emil", "Farah", "Goran", "Hana", "Ivo", "Jun"]
_LAST_NAMES = ["Osei", "Lindqvist", "Moreau", "Tanaka", "Novak", "Haddad", "Okafor", "Silva"]
_NOTES = ["Payment is due in 30 days.", "Thank you for your custom.", "Delivered to the side gate."]


def invoice(rng: random.Random) -> dict[str, str]:
    """Return its text as `context`, with each field. Some have no signer, or no order."""
    net, orders = rng.randint(20, 900), rng.sample(range(10_000, 99_999), rng.randint(0, 3))
    total, named = f"${net * 1.2:,.2f}", [f"PO-{number}" for number in orders]
    signer = f"{rng.choice(_FIRST_NAMES)} {rng.choice(_LAST_NAMES)}" * (rng.random() < 0.8)
    lines = [f"Invoice INV-{rng.randint(1_000, 9_999)} from {rng.choice(_FIRMS)}."]
    lines += [f"Covers order {one}." for one in named]
    lines += [f"Net amount: ${net:.2f}.", f"Total with tax: {total}.", rng.choice(_NOTES)]
    lines += [f"Signed by {signer}."] * bool(signer)
    return {
        "context": "\n".join(lines),
        "total": total,
        "signer": signer,
        "orders": ",".join(named),
    }


def main(folder: Path) -> None:
    rng = random.Random(0)
    for name, count in (("unlabelled", 80), ("new", 200)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            (folder / name / f"{number:03}.txt").write_text(invoice(rng)["context"] + "\n")
    with (folder / "labelled.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, ["context", *FIELDS])
        table.writeheader()
        table.writerows(invoice(rng) for _ in range(24))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

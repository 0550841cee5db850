"""Made-up invoices as a table."""

import csv
import random

from examples.invoices import invoice
from tests.helpers.support import FORMAT_3_STORE

FIELDS = "total,signer=Who signed it?,orders"
# Never to be rewritten. Its task, invoices, was trained on `rows(60)` with these fields. Its
# weights are rounded to 1/8.
TABLE_STORE = FORMAT_3_STORE.with_name("format-3-table")


def rows(count, seed=0):
    rng = random.Random(seed)
    return [invoice(rng) for _ in range(count)]


def typed(row):
    """As JSON would have it."""
    orders = row["orders"].split(",") if row["orders"] else []
    return row | {"signer": row["signer"] or None, "orders": orders}


def write_csv(path, records, names=None, **options):
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, names or list(records[0]), extrasaction="ignore", **options)
        table.writeheader()
        table.writerows(records)
    return path

"""The units of durations and of sizes."""

import functools
from decimal import Decimal

from relnet.text.characters import fold

_CAPITALS = ("K", "M", "G", "T")


def worth_of(unit: str) -> Decimal | None:
    """Return it in seconds or in bytes. One capital is a size, as `du` prints it."""
    return all_units().get(fold(f"{unit}ib" if unit in _CAPITALS else unit))


def measure_of(unit: str) -> str:
    """Say what a known unit measures."""
    is_size = unit in _CAPITALS or fold(unit).endswith(("b", "byte", "bytes"))
    return "size" if is_size else "duration"


@functools.cache
def all_units() -> dict[str, Decimal]:
    """Return the worth of each, by its name in lower case."""
    from humanfriendly import disk_size_units, time_units  # On use, since it loads slowly.

    worths = dict.fromkeys(("b", "byte", "bytes"), Decimal(1))
    for sizes in disk_size_units:
        for size in sizes:
            names = size.symbol.lower(), size.name, f"{size.name}s"
            worths |= dict.fromkeys(names, Decimal(size.divider))
    for time in time_units:
        spellings = time["singular"], time["plural"], *time["abbreviations"]
        worths |= dict.fromkeys(spellings, Decimal(str(time["divider"])))
    return worths | {"\u03bcs": worths["us"]}

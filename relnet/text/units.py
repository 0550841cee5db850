"""The units of durations and of sizes."""

import functools
from decimal import Decimal


@functools.cache
def units() -> dict[str, Decimal]:
    """Return each folded name's worth in seconds or in bytes."""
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

"""The ways to read a field as a number, and to put it in the unit of a question or a label."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

from msgspec.structs import replace

from relnet.rules.learning import expressions
from relnet.rules.learning.program import Field
from relnet.text.quantities import is_ambiguous, learn_decimal_mark
from relnet.text.units import worth_of

_AMOUNT = expressions.in_python(expressions.AMOUNT + r"(?:[eE][-+]?\d+)?")
_QUANTITY = expressions.in_python(f"{expressions.SIZE}|{expressions.DURATION}")
_TIME, _UNIT = re.compile(expressions.TIME), re.compile(r"[^\W\d]+(?=\s*$)")
_OF_TIMES = ("s", "min", "ms", "h")


def sized(field: Field, values: Sequence[str]) -> Iterator[Field]:
    """Yield it with each `size` that suits most of these values of it."""

    def are_most(pattern: re.Pattern[str]) -> bool:
        return 2 * sum(pattern.fullmatch(one.strip()) is not None for one in values) > len(values)

    if are_most(_TIME):
        yield replace(field, size="epoch(time_in({}))", time="time_in({})", bits=field.bits + 0.5)
        return
    is_quantity = are_most(_QUANTITY)
    numbers = [one[0] for value in values if (one := _AMOUNT.search(value))]
    is_address = 2 * sum(one.count(".") == 3 and "," not in one for one in numbers) > len(numbers)
    if not (is_quantity or are_most(_AMOUNT)) or is_address:
        return
    mark = learn_decimal_mark(numbers)
    points = [mark] if mark else [".", ","] if any(map(is_ambiguous, numbers)) else ["."]
    has_kilo = is_quantity and any(worth(one) != worth(one, 1024) for one in units_of(values))
    for (at, point), kilo in product(enumerate(points), (1000, 1024)[: 1 + has_kilo]):
        options = ", point := ','" * (point == ",") + ", kilo := 1024" * (kilo == 1024)
        size = f"{'quantity' if is_quantity else 'number'}({{}}{options})"
        words = field.words + " (1 KB = 1,024 B)" * (kilo == 1024)
        yield replace(field, size=size, words=words, bits=field.bits + 0.5 * (at + (kilo == 1024)))


def units_of(values: Sequence[str]) -> list[str]:
    """Return one spelling of each, the commonest first."""
    found = Counter(one[0] for value in values if (one := _UNIT.search(value)) and worth_of(one[0]))
    return list({worth(unit): unit for unit, _ in found.most_common()[::-1]}.values())[::-1]


def worth(unit: str, kilo: int = 1000) -> float:
    """Return it in seconds or bytes, or 1 for what is no unit."""
    plain = float(worth_of(unit) or 1) if unit else 1
    return {1000.0**power: float(kilo**power) for power in range(1, 6)}.get(plain, plain)


def divisors(field: Field, values: Sequence[str], unit: str) -> list[float]:
    """Return what its sizes may be divided by, to be in this unit, which may be none."""
    kilo, has_unit = 1024 if "kilo :=" in field.size else 1000, bool(unit and worth_of(unit))
    if field.time or field.end:
        found = [worth(one) for one in ([unit] if has_unit else _OF_TIMES)]
    elif field.size.startswith("quantity"):
        found = [worth(one, kilo) for one in ([unit] if has_unit else [*units_of(values), ""])]
    elif has_unit:  # The field is in that unit, or in seconds or bytes, or in milliseconds.
        found = [1, worth(unit), worth(unit, 1024), worth(unit) * 1000]
    else:
        found = [1]
    return list(dict.fromkeys(found))


def asked_sizes(field: Field, values: Sequence[str], asked: Sequence[str]) -> list[str]:
    """Return the ways to give a question's number the unit of the field's sizes."""
    options = field.size.partition("{}")[2].removesuffix(")")
    unit = next(iter(units_of(asked)), "")
    own = divisors(field, values, unit)
    if field.size.startswith("quantity"):
        return [f"quantity({{}}{options}{f', unit := {x:.15g}' * (x != 1)})" for x in own]
    if not unit:
        return [f"number({{}}{options})"]
    found = []
    for divisor in own:
        kilo = 1024 if divisor == worth(unit, 1024) != worth(unit) else 1000
        given = options + f", unit := {worth(unit, kilo):.15g}" * (worth(unit) != 1)
        size, each = (
            f"quantity({{}}{given}{', kilo := 1024' * (kilo > 1000)})",
            worth(unit, kilo) / divisor,
        )
        found.append(size if each == 1 else f"round({size} / {each:.15g}, 9)")
    return found

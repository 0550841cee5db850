"""The names of months, for logs that are written in their machine's language."""

import functools

# The `calendar` module would give the names of this process's locale.
_NAMES = "January February March April May June July August September October November December"
SHORT = [name[:3] for name in _NAMES.split()]
# Each name comes before its abbreviations, as a regular expression needs them.
ENGLISH = {name: n for n, name in enumerate(_NAMES.lower().split(), start=1)} | {"sept": 9}
ENGLISH |= {name.lower(): n for n, name in enumerate(SHORT, start=1)}
_LANGUAGES = "de fr es it pt nl sv da nb pl cs hu ro tr ru uk el id"


def number(name: str) -> int:
    """Return 1 to 12, or 0 if it names no month."""
    return ENGLISH.get(name.lower()) or _others().get(name.lower(), 0)


@functools.cache
def _others() -> dict[str, int]:
    """A name that means different months in two languages means none."""
    from babel.dates import get_month_names

    found: dict[str, int] = {}
    for language in _LANGUAGES.split():
        for width in ("abbreviated", "wide"):
            for month, name in get_month_names(width, locale=language).items():
                for spelt in {name.lower().rstrip("."), name.lower()[:3]}:
                    found[spelt] = month if found.get(spelt, month) == month else 0
    return found

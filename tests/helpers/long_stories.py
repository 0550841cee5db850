"""Events and filler for stories that are longer than a window."""

PEOPLE = ["Ada", "Bruno", "Chen", "Dara"]


PLACES = ["harbour", "library", "market", "station", "museum"]


THINGS = ["lamp", "kite", "drum"]


SYLLABLES = [a + b for a in "bdgklmnrst" for b in "aeiou"]


def word(rng):
    return "".join(rng.choices(SYLLABLES, k=3))


def prose(rng, count):
    """Sentences without recurring forms, half of them about the task's own people and things."""
    known = [*PEOPLE, *THINGS, *PLACES, *(word(rng) for _ in range(12))]
    return [
        f"{rng.choice(known).title()} {' '.join(word(rng) for _ in range(6))} the {word(rng)}."
        for _ in range(count)
    ]


def events(rng, count):
    """In the task's own words, but about other people."""
    return [f"{word(rng).title()} walked to the {rng.choice(PLACES)}." for _ in range(count)]

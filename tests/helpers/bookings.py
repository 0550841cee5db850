"""Made-up requests for a table, whose stories inflect the values that their labels have."""

import functools
import random
from itertools import product

import relnet

FIELDS = "cucina=Quale cucina?,via"
_CUISINES = {"Italiano": "italiana", "Indiano": "indiana", "Greco": "greca", "Turco": "turca"}
_STREETS = ["Garibaldi", "Mazzini", "Cavour", "Verdi"]
_OTHER_STREETS = [
    "".join(one).title() for one in product("bdflnprs", "aeiou", "kxz", "aeiou", "kxz")
]
CHOICES = {
    "cucina": [*_CUISINES, "Messicano"],
    "via": [*_STREETS, *_OTHER_STREETS, "Forlì, centro", "<b>Dante</b>"],
}


def story(cuisine, street):
    return f"Buonasera.\nVorrei cucina {cuisine} stasera.\nAbito in via {street} da poco."


def rows(count):
    rng = random.Random(0)
    drawn = [(rng.choice(list(_CUISINES)), rng.choice(_STREETS)) for _ in range(count)]
    return [
        {"context": f"Sono il cliente {at}.\n{story(_CUISINES[cuisine], street.lower())}"}
        | {"cucina": cuisine.lower(), "via": street.lower()}
        for at, (cuisine, street) in enumerate(drawn)
    ]


@functools.cache
def model():
    return relnet.train(rows(40), task="bookings", fields=FIELDS, choices=CHOICES, epochs=2)

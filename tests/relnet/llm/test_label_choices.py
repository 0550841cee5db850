"""Labels from a language model, for questions whose values are known beforehand."""

import json
from pathlib import Path

import pytest

import relnet
from relnet.llm.tokens import estimate_tokens
from tests.helpers import bookings
from tests.helpers.bookings import CHOICES, FIELDS, story
from tests.helpers.files import write
from tests.helpers.language_model import completion, endpoint
from tests.helpers.support import relnet as command

ROW = {"context": story("messicana", "mazini")}


@pytest.fixture(autouse=True)
def data(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write(Path("in.jsonl"), [ROW])


def prompt(choices=CHOICES, fields=FIELDS, **options):
    return relnet.label(
        "in.jsonl", "out.jsonl", fields=fields, choices=choices, dry_run=True, **options
    ).prompt


def records(name):
    return list(map(json.loads, Path(name).read_text().splitlines()))


def test_a_prompt_offers_a_short_list_whole_and_of_a_long_one_what_the_story_may_mention():
    assert prompt()[-1]["content"].splitlines()[-2:] == [
        f'"Quale cucina?" Choices: {json.dumps(CHOICES["cucina"])}',
        '"via" Choices include: ["Mazzini"]',
    ]


def test_a_prompt_offers_fewer_choices_to_stay_within_its_budget():
    choices = {"via": CHOICES["via"][:90]}
    whole = prompt(choices)
    budget = estimate_tokens(whole) - 1

    fewer = prompt(choices, max_prompt_tokens=budget)

    assert json.dumps(choices["via"]) in whole[-1]["content"]
    assert estimate_tokens(fewer) <= budget
    assert "Mazzini" in fewer[-1]["content"]


def test_a_labelled_story_is_shown_as_the_list_spells_it_and_never_outside_it():
    known = {"context": story("greca", "Lunga"), "cucina": "greco", "via": "Lunga"}
    write(Path("in.jsonl"), [known, ROW])

    _, asked, answered, _ = prompt()

    assert asked["content"].endswith('"Quale cucina?" Choices include: ["Greco"]')
    assert json.loads(answered["content"]) == {"Quale cucina?": "Greco"}


def test_an_answer_is_spelt_as_the_list_spells_it_and_one_outside_it_is_set_aside():
    Path("my choices.json").write_text(json.dumps(CHOICES))
    reply = completion(json.dumps({"Quale cucina?": "messicano", "via": "mazini"}))
    options = "--fields", FIELDS, "--choices", "my choices.json", "--llm-model", "m"

    with endpoint(lambda _: reply) as server:
        done = command(
            "label", "--data", "in.jsonl", "--out", "out.jsonl", *options, "--llm-url", server.url
        )

    (kept,), (aside,) = records("out.jsonl"), records("out-review.jsonl")
    assert kept["answer"] == "Messicano"
    assert (aside["set_aside"], aside["proposed"]) == ("not_in_choices", "mazini")
    assert done.stderr.endswith("--choices 'my choices.json'\n")


def test_an_archive_gives_its_lists_to_label_and_to_train():
    bookings.model().save("model.mar")

    again = relnet.train(bookings.rows(10), fields="cucina,via", choices="model.mar", epochs=1)

    assert prompt("model.mar") == prompt()
    assert prompt("model.mar", "cucina=Che cibo?,via") == prompt(CHOICES, "cucina=Che cibo?,via")
    assert again.choices == CHOICES


@pytest.mark.parametrize(
    ("choices", "fault"),
    [
        ({"colore": ["rosso"]}, "name no question"),
        ("gone.mar", "cannot read"),
        ("in.jsonl", "must hold"),
    ],
)
def test_choices_that_cannot_be_used_are_refused(choices, fault):
    with pytest.raises(relnet.InputError, match=fault):
        prompt(choices)

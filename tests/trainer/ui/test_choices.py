"""Labelling questions that have choices, in a real Chromium."""

import pytest
from playwright.sync_api import expect

import relnet
from tests.helpers import bookings
from tests.helpers.bookings import CHOICES, FIELDS, story
from tests.helpers.files import write
from tests.trainer.ui.driving import press, running, saved, settle, visit


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = tmp_path_factory.mktemp("choices") / "store"
    options = {"task": "bookings", "fields": FIELDS, "choices": CHOICES, "epochs": 2}
    relnet.train(bookings.rows(40), store=store, **options)
    return store


@pytest.fixture
def url(store, tmp_path):
    rows = [{"context": story("italiana", "cavour")}, {"context": story("greca", "verdi")}]
    write(tmp_path / "new.jsonl", rows)
    with running(tmp_path, "--store", store, "--to-label", "new.jsonl") as url:
        yield url


def offered(page):
    return page.get_by_role("group", name="Choices").get_by_role("button")


def box(page, field):
    return page.locator("#label").get_by_label(field, exact=True)


def test_a_short_list_is_buttons_and_a_long_one_is_searched(page, url, tmp_path):
    with page.expect_response("**/api/to_label") as sent:
        visit(page, f"{url}#view=label")

    assert CHOICES["via"][500] not in sent.value.text()
    expect(page.locator("#label mark")).to_have_text("italiana")
    expect(offered(page)).to_have_text(CHOICES["cucina"])
    press(page, "Messicano")
    box(page, "via").focus()
    expect(offered(page)).to_have_text(["Cavour"])
    box(page, "via").fill("dant")
    expect(offered(page)).to_have_text(["<b>Dante</b>"])
    box(page, "via").fill("forli")
    expect(offered(page)).to_have_text(["Forlì, centro"])
    for key in ("ArrowDown", "Enter", "Enter"):
        page.keyboard.press(key)

    expect(page.locator("#number")).to_have_text("Showing 2")
    assert [one["answer"] for one in saved(tmp_path, "bookings.jsonl")] == [
        "Messicano",
        "Forlì, centro",
    ]


def test_a_label_outside_the_list_is_kept_and_saved_only_on_purpose(page, url, tmp_path):
    visit(page, f"{url}#view=label")
    box(page, "cucina").fill("TURCO")
    box(page, "via").fill("Lunghissima")

    page.keyboard.press("Enter")

    expect(page.locator("#label")).to_contain_text("“Lunghissima” is not among the choices of via.")
    assert not (tmp_path / "relnet-labels").exists()
    page.reload()
    settle(page)
    expect(box(page, "via")).to_have_value("Lunghissima")
    press(page, "Save row")
    press(page, "Save it anyway")
    expect(page.locator("#number")).to_have_text("Showing 2")
    assert [one["answer"] for one in saved(tmp_path, "bookings.jsonl")] == ["Turco", "Lunghissima"]

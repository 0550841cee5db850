"""Asking and labelling where rules answer, in a real Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

import relnet
from relnet.data.export import to_record
from relnet.data.generator import generate_logins
from tests.helpers import support
from tests.helpers.files import write
from tests.helpers.rules import rule_text
from tests.trainer.ui.driving import (
    ask,
    find,
    press,
    question_box,
    running,
    settle,
    story_box,
    visit,
)

LOG = (support.ROOT / "examples/auth.log").read_text()
ADDRESSES = ["192.0.2.7", "198.51.100.23"]
COUNTING = rule_text("has(text, 'Failed') AND has(text, $ip)", question="How many from {ip}?")
HOURS = "SELECT date_trunc('hour', time) AS hour, count(*) AS n FROM taken GROUP BY 1 ORDER BY 1"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """It has written rules as `auth`, and the task that the demo learns a rule for."""
    folder = tmp_path_factory.mktemp("ruled")
    (folder / "auth.log").write_text(LOG)
    rules = folder / "rules.toml"
    rules.write_text(COUNTING + rule_text(select=HOURS, question="When?", name="hours"))
    relnet.train(rules=rules, task="auth", store=folder / "store")
    logins = generate_logins(train=10, held_out=10)
    train, valid = (list(map(to_record, split)) for split in (logins.train, logins.valid))
    relnet.train(train, valid=valid, epochs=1, task="demo-logins", store=folder / "store")
    asked = [{"context_file": "auth.log", "question": f"How many from {x}?"} for x in ADDRESSES]
    to_label = write(folder / "picked.jsonl", asked)
    with running(folder, "--store", "store", "--to-label", to_label) as url:
        yield url


def test_every_entry_that_a_rule_took_is_marked_and_the_search_stays(page, url):
    taken = [one for one in LOG.splitlines() if re.search(r"Failed.* 192\.0\.2\.7 ", one)]
    visit(page, f"{url}#view=label&task=auth")

    expect(page.locator("#label .viewer h2")).to_have_text("auth.log")
    expect(page.locator(".entries .evidence [dir]")).to_have_text(taken)
    assert len(taken) > 20
    find(page, "admin")
    admins, by_rule = LOG.count("admin"), sum("admin" in one for one in taken)
    expect(page.locator(".entries li")).to_have_count(admins)
    expect(page.locator(".entries .evidence")).to_have_count(by_rule)
    press(page, f"{admins - by_rule} not taken")
    expect(page.locator(".entries li")).to_have_count(admins - by_rule)
    expect(page.get_by_label("Right answer")).to_have_value(str(len(taken)))
    press(page, "Next")

    expect(page.locator("#number")).to_have_text("Showing 2")
    expect(page.locator("#label").get_by_label("Find")).to_have_value("admin")
    expect(page.locator(".entries li")).to_have_count(admins)


def test_page_down_scrolls_the_log_and_a_double_click_spares_what_was_typed(page, url):
    visit(page, f"{url}#view=label&task=auth")
    box, word = page.get_by_label("Right answer"), page.locator(".entries [dir]").first
    given, on_a_word = box.input_value(), {"x": 170, "y": 8}

    word.dblclick(position=on_a_word)
    expect(box).to_have_value("gate")
    page.keyboard.press("Control+z")
    expect(box).to_have_value(given)
    box.fill("95")
    word.dblclick(position=on_a_word)
    expect(page.get_by_role("button", name="Use “gate” instead")).to_be_visible()
    page.keyboard.press("PageDown")

    expect(page.locator(".entries li").first).not_to_be_in_viewport()
    expect(page.locator("#number")).to_have_text("Showing 1")
    expect(box).to_have_value("95")


def test_a_table_is_shown_as_one_and_a_timeline_has_a_chart(page, url):
    visit(page, f"{url}#task=auth")

    ask(page, "2026-03-12 09:00:00 up\n2026-03-12 10:00:00 down\n2026-03-12 10:30:00 up", "When?")

    cells = ["2026-03-12 09:00:00", "1", "2026-03-12 10:00:00", "2"]
    expect(page.locator("#answer td")).to_have_text(cells)
    expect(page.locator("#answer canvas")).to_be_visible()


def test_a_table_is_saved_as_a_label_with_all_its_columns(page, tmp_path):
    (rules := tmp_path / "rules.toml").write_text(rule_text(select=HOURS, question="When?"))
    relnet.train(rules=rules, task="auth", store=tmp_path / "store")
    with running(tmp_path, "--store", "store") as url:
        visit(page, url)
        ask(page, "2026-03-12 09:00:00 up\n2026-03-12 10:00:00 down", "When?")
        expect(page.locator(".reading")).to_have_text("Read as a table of 2 rows.")
        press(page, "Save label")
        expect(page.locator("#answer .right")).to_contain_text("2026-03-12 10:00:00 1")
        press(page, "Save label")  # What was saved is read back as it was.
        expect(page.locator("#answer")).to_contain_text("has 1 label")

    saved = json.loads((tmp_path / "relnet-labels/auth.jsonl").read_text())
    assert saved["answer"] == [["2026-03-12 09:00:00", "1"], ["2026-03-12 10:00:00", "1"]]


def test_the_demos_rule_has_examples_and_one_wording_that_says_what_to_type(page, url):
    visit(page, f"{url}#task=demo-logins")
    first = story_box(page).input_value()
    expect(page.locator(".score")).to_have_class("score sure")

    page.get_by_role("button", name="Load an example").dblclick()
    expect(story_box(page)).not_to_have_value(first)
    settle(page)
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator("#known button")).to_have_text(["How many logins failed from <ip>?"])
    expect(page.locator("#known")).not_to_contain_text("<A>")

    question_box(page).fill("Mine?")
    page.get_by_label("Task").select_option("auth")
    expect(story_box(page)).to_have_value("")

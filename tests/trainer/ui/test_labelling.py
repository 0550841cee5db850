"""Labelling on the page, in a real Chromium."""

import json
import resource
import shutil
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import expect

import relnet
from tests.helpers import support
from tests.helpers.files import write
from tests.helpers.tables import TABLE_STORE
from tests.trainer.ui.driving import (
    DATA,
    STORY,
    ask,
    held,
    press,
    running,
    saved,
    settle,
    started,
    visit,
)

INVOICE = """Invoice INV-8597 from Eastgate Tools.
Covers order PO-45013.
Covers order PO-28158.
Net amount: $494.00.
Total with tax: $592.80.
Payment is due in 30 days.
Signed by Chen Osei."""


def answer_box(page):
    return page.locator("#label").get_by_label("Right answer")


def showing(page, number):
    expect(page.locator("#number")).to_have_text(f"Showing {number}")
    settle(page)


def test_thirty_records_take_one_key_each_and_train_reads_them(page, url, tmp_path):
    visit(page, f"{url}#view=label")

    for done in range(1, 31):
        expect(page.locator("#label h2")).to_be_in_viewport()
        page.keyboard.press("Enter")
        expect(page.locator("#progress")).to_contain_text(f"{done} of 30 are labelled.")

    expect(page.locator("#label")).to_contain_text("as a further --data")
    labels = tmp_path / "relnet-labels/orders.jsonl"
    assert sum(one.questions for one in relnet.check_data(labels).sizes.values()) == 30
    right = [
        one["answer"] == x.answer[0] for one, x in zip(saved(tmp_path), DATA.valid, strict=False)
    ]
    assert sum(right) >= 27


def test_labels_outlast_a_crash_and_a_stale_tab_cannot_label_another_record(
    page, folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("RELNET_UI_TOKEN", "the-same-after-a-restart")
    store = "--store", folder / "store"
    with running(tmp_path, *store, "--to-label", folder / "picked.jsonl") as url:
        visit(page, f"{url}#view=label")
        press(page, "Story has none")
        showing(page, 2)
    port = urlsplit(url).port

    with running(tmp_path, *store, "--to-label", folder / "test.jsonl", port=port):
        page.keyboard.press("Enter")
        expect(page.locator("#label")).to_contain_text("Not saved: relnet ui now has other records")
    with running(tmp_path, *store, "--to-label", folder / "picked.jsonl", port=port):
        visit(page, f"{url}#view=label")
        showing(page, 2)
        page.keyboard.press("PageUp")
        expect(page.locator("#label")).to_contain_text("Saved: (no answer)")

    assert [one["answer"] for one in saved(tmp_path)] == [[]]


def test_an_answer_is_typed_as_in_a_cell_and_is_saved_unchanged_again(page, url, tmp_path):
    typed = {
        "[]": [],
        '["12","14"]': ["12", "14"],
        "a,b": ["a", "b"],
        '["a,b"]': "a,b",
        "1,000": "1,000",
        "192.0.2.1,192.0.2.2": ["192.0.2.1", "192.0.2.2"],
        '["4,50"]': "4,50",
    }
    visit(page, f"{url}#view=label")
    page.keyboard.type("12,14")
    expect(page.locator(".reading .item")).to_have_text(["12", "14"])
    press(page, "Make it one item")
    expect(page.locator(".reading .item")).to_have_text(["12,14"])
    answer_box(page).select_text()

    for number, text in enumerate(typed, start=2):
        page.keyboard.type(f"{text}\n")
        showing(page, number)
    for number in range(1, len(typed) + 1):
        visit(page, f"{url}#view=label&record={number}")
        page.keyboard.press("Enter")
        showing(page, len(typed) + 1)

    assert [one["answer"] for one in saved(tmp_path)] == list(typed.values())


def test_a_draft_is_kept_and_a_label_can_be_undone_or_removed(page, url, tmp_path):
    visit(page, f"{url}#view=label")
    page.keyboard.type("draft")
    press(page, "Next")
    showing(page, 2)
    page.reload()
    showing(page, 2)
    press(page, "Previous")
    expect(answer_box(page)).to_have_value("draft")

    page.keyboard.press("Enter")
    showing(page, 2)
    page.keyboard.press("PageUp")
    showing(page, 1)
    page.keyboard.type("slip\n")
    showing(page, 2)
    page.keyboard.press("Control+z")
    showing(page, 1)
    assert [one["answer"] for one in saved(tmp_path)] == ["draft"]

    press(page, "Remove label")
    expect(page.locator("#progress")).to_have_text("0 of 30 are labelled.")
    assert saved(tmp_path) == []
    press(page, "Undo")
    expect(page.locator("#progress")).to_have_text("1 of 30 are labelled.")


def test_keys_pressed_while_the_server_is_slow_reach_no_other_record(page, url, tmp_path):
    visit(page, f"{url}#view=label")
    page.keyboard.type("one\n")
    showing(page, 2)

    release = held(page, "to_label")
    page.keyboard.press("PageDown")
    page.keyboard.type("thr")
    release()
    showing(page, 3)
    release = held(page, "save")
    page.keyboard.type("ee\n12\n14\n")
    page.keyboard.press("Control+z")
    release()
    showing(page, 4)
    expect(answer_box(page)).to_have_value("12")
    expect(page.locator("#notice")).to_contain_text("were not used: 14")
    page.keyboard.press("PageDown")
    showing(page, 5)

    labels = [(one["question"], one["answer"]) for one in saved(tmp_path)]
    assert labels == [(DATA.valid[n].query.question.text, x) for n, x in [(0, "one"), (2, "three")]]
    for number in (3, 1):
        page.locator("#label h2").click()
        page.keyboard.press("Control+z")
        showing(page, number)
    assert saved(tmp_path) == []


def test_one_tab_cannot_undo_what_another_has_saved_since(page, browser, url, tmp_path):
    visit(page, f"{url}#view=label")
    page.keyboard.type("mine\n")
    showing(page, 2)
    with browser.new_page() as other:
        visit(other, f"{url}#view=label&record=1")
        other.keyboard.type("later\n")
        showing(other, 2)

    press(page, "Undo")

    expect(page.get_by_role("alert")).to_contain_text("changed elsewhere")
    assert [one["answer"] for one in saved(tmp_path)] == ["later"]


def test_of_several_tasks_one_must_be_chosen_before_labelling(page, folder, tmp_path):
    options = "--store", support.FORMAT_1_STORE, "--to-label", folder / "picked.jsonl"
    with running(tmp_path, *options) as url:
        visit(page, url)
        press(page, "To label")
        expect(page.locator("#empty")).to_contain_text("Choose above the task")

        page.locator("#task").select_option("demo-who")

        expect(page.locator("#label")).to_contain_text("Labels go to relnet-labels/demo-who.jsonl")


def test_words_selected_in_the_story_become_the_answer(page, url, tmp_path):
    visit(page, url)
    ask(page, "Zanzibar took ORD-1.", "Who has ORD-1?")

    page.locator(".story [dir]").dblclick(position={"x": 15, "y": 8})
    page.keyboard.press("Enter")

    expect(page.locator("#answer")).to_contain_text("Saved: Zanzibar")


def test_a_failed_write_loses_nothing_and_can_be_tried_again(page, folder, tmp_path):
    options = "--store", folder / "store", "--to-label", folder / "picked.jsonl"
    with started(tmp_path, *options) as (process, url):
        visit(page, f"{url}#view=label")
        page.keyboard.type("first\n")
        showing(page, 2)
        server = psutil.Process(process.pid)
        usual = server.rlimit(resource.RLIMIT_FSIZE)

        server.rlimit(resource.RLIMIT_FSIZE, (100, usual[1]))  # As if the disk had filled.
        page.keyboard.type("second\n")
        expect(page.locator("#label")).to_contain_text("Not saved: cannot write")
        assert [one["answer"] for one in saved(tmp_path)] == ["first"]
        server.rlimit(resource.RLIMIT_FSIZE, usual)
        page.keyboard.press("Enter")
        showing(page, 3)

    assert [one["answer"] for one in saved(tmp_path)] == ["first", "second"]


def test_a_tables_fields_are_labelled_together(page, tmp_path):
    stories = [{"context": INVOICE}, {"context": INVOICE.replace("Chen", "Dana")}]
    with running(
        tmp_path, "--store", TABLE_STORE, "--to-label", write(tmp_path / "a.csv", stories)
    ) as url:
        visit(page, f"{url}#view=label")

        expect(page.locator("#label mark")).to_have_text("$592.80")
        page.keyboard.press("Tab")
        expect(page.locator("#label mark")).to_have_text("Chen Osei")
        page.keyboard.press("Backspace")
        page.keyboard.press("Enter")
        expect(page.locator("#progress")).to_have_text("1 of 2 are labelled.")

    assert {one["field"]: one["answer"] for one in saved(tmp_path, "invoices.jsonl")} == {
        "total": "$592.80",
        "signer": [],
        "orders": ["PO-45013", "PO-28158"],
    }


def test_a_language_models_answers_are_shown_as_its_own_until_saved(page, folder, tmp_path):
    asked = {"context": STORY, "question": "Who has ORD-1?"}
    aside = {"answer": None, "set_aside": "not_in_story", "proposed": "Ida", "proposed_by": "tiny"}
    records = [
        asked | {"answer": "Ada", "labelled_by_model": "tiny"},
        asked | aside | {"question": "Who?"},
    ]
    file = write(tmp_path / "labels.jsonl", records)
    with running(tmp_path, "--store", folder / "store", "--to-label", file) as url:
        visit(page, f"{url}#view=label")

        expect(page.locator(".proposal")).to_have_text("Proposed by the language model tiny: Ada")
        page.keyboard.press("Enter")
        expect(page.locator(".proposal")).to_contain_text(
            "Ida, which was set aside as not in story"
        )
        page.keyboard.type("Bo\n")
        expect(page.locator("#progress")).to_contain_text("2 of 2")

    assert [one["answer"] for one in saved(tmp_path)] == ["Ada", "Bo"]
    assert "tiny" not in json.dumps(saved(tmp_path))


def test_the_label_file_of_a_release_opens_whole(page, tmp_path):
    shutil.copytree(support.ROOT / "tests/stores/labels-f8e7f2c", tmp_path / "relnet-labels")
    before = saved(tmp_path, name := "demo-where.jsonl")
    file = write(tmp_path / "a.jsonl", [*before, support.WHO])
    with running(tmp_path, "--store", support.RECURRENT_STORE, "--to-label", file) as url:
        visit(page, f"{url}#view=label")
        expect(page.locator("#progress")).to_have_text("3 of 4 are labelled.")
        page.keyboard.press("Enter")
        expect(page.locator("#progress")).to_contain_text("4 of 4")

    assert saved(tmp_path, name)[:3] == before


def test_a_users_own_file_is_never_overwritten(page, url, tmp_path):
    (own := tmp_path / "relnet-labels/orders.jsonl").parent.mkdir()
    own.write_text(text := json.dumps({"context": STORY, "question": "Who?", "answer": "Ada"}))
    visit(page, url)

    page.get_by_role("button", name="Save label").click()

    expect(page.locator("#answer")).to_contain_text("Not saved")
    assert own.read_text() == text

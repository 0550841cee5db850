"""The page's Ask view, in a real Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect

import relnet
from relnet.data.generator import generate_logins
from tests.helpers import support
from tests.helpers.files import write
from tests.trainer.ui.driving import (
    MARKUP,
    STORY,
    ask,
    find,
    held,
    press,
    question_box,
    running,
    saved,
    settle,
    story_box,
    visit,
)

TICKET = """[2026-12-27 12:06] Rosa Lopez raised INC-28987 (cert expiring)

[2026-12-27 12:12] Kofi Lopez picked up INC-28987. Thanks, all.
[2026-12-27 12:21] INC-28987 is blocked on the vendor"""


def test_it_opens_with_an_example_that_works_even_without_data(page, folder, tmp_path):
    with running(tmp_path, "--store", folder / "store") as url:
        visit(page, url)

        answer = page.locator(".given strong").inner_text()
        assert answer in story_box(page).input_value()
        expect(page.locator(".evidence mark")).to_have_text(answer)
        expect(page.locator(".score")).to_have_class("score sure")
        expect(page.locator("#answer")).not_to_contain_text(" 0.00")
        press(page, "What does <id> cost?")
        page.keyboard.type("ORD-7")
        expect(question_box(page)).to_have_value("What does ORD-7 cost?")
        press(page, "Mistakes")
        expect(page.locator("#empty")).to_contain_text("--data")
    press(page, "Ask")
    expect(page.get_by_role("alert")).to_contain_text("Is it still running?")


@pytest.mark.slow
def test_examples_come_from_the_training_files_wherever_the_page_is_started(page, tmp_path):
    records = [
        {
            "log": "\n".join(one.query.context).replace("Failed login", "Refused call"),
            "question": one.query.question.text.replace("logins failed", "calls were refused"),
            "answer": one.answer,
        }
        for one in generate_logins(train=24, held_out=0).train
    ]
    files = (
        write(tmp_path / "a/one.jsonl", records[:12]),
        write(tmp_path / "b/two.jsonl", records[12:]),
    )
    relnet.train(
        list(files), task="logins", store=tmp_path / "store", columns="context=log", epochs=1
    )

    with running(tmp_path / "store", "--store", ".") as url:
        visit(page, url)
        first = story_box(page).input_value()
        press(page, "Load an example")
        settle(page)

        assert len({first, story_box(page).input_value()} & {one["log"] for one in records}) == 2
        expect(page.locator("#known")).to_contain_text("Count them.")
        shutil.rmtree(tmp_path / "a"), shutil.rmtree(tmp_path / "b")
    with running(tmp_path, "--store", "store") as url:
        visit(page, url)
        press(page, "Load an example")

        expect(page.locator("#notice")).to_contain_text("training data is not here")


def test_the_answer_is_marked_in_a_story_that_stays_text(page, url):
    visit(page, url)

    ask(page, f"🙂 {MARKUP} ORD-1 was quoted at $4.50.", "What does ORD-1 cost?")
    expect(page.locator("#answer mark")).to_have_text("$4.50")
    expect(page.locator("#answer")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0

    ask(page, STORY, "?")
    expect(page.get_by_role("alert")).to_have_text("the question has no words")
    expect(page.locator("#answer")).to_be_empty()


def test_a_low_score_is_plain_to_see_and_says_why(page, url):
    visit(page, url)

    ask(page, STORY, "Who has ORD-777?")

    expect(page.locator(".score")).to_contain_text("not sure: score 0.")
    expect(page.locator("#answer .warning")).to_contain_text("is not in the story")
    expect(page.locator("#answer")).to_contain_text("Share of the evidence")


def test_a_class_is_marked_on_its_line_and_offered_as_a_label(page, tmp_path):
    with running(tmp_path, "--store", support.ENTRIES_STORE, "--task", "incidents") as url:
        visit(page, url)
        ask(page, TICKET, "What is the status of INC-28987?")

        expect(page.locator("mark")).to_have_text("blocked")
        expect(page.locator(".story li > :first-child")).to_have_text(["1", "3", "", "4"])
        press(page, "in progress")
        page.keyboard.press("Enter")
        expect(page.locator("#answer")).to_contain_text("Saved: in progress")


@pytest.mark.parametrize("box", [story_box, question_box])
def test_an_answer_goes_once_its_story_or_question_changes(page, url, box):
    visit(page, url)
    ask(page, STORY, "Who has ORD-1?")

    box(page).press("x")

    expect(page.get_by_role("button", name="Save label")).to_have_count(0)


def test_what_was_typed_outlasts_another_version_another_view_and_a_reload(page, url):
    visit(page, url)
    example = story_box(page).input_value()
    question_box(page).fill("Who has ORD-5?")

    page.locator("#version").select_option(index=1)
    press(page, "Rules")
    page.go_back()
    settle(page)
    page.reload()
    settle(page)

    expect(page.locator("#answer h2")).to_have_text("Who has ORD-5?")
    expect(story_box(page)).to_have_value(example)
    press(page, "Load an example")
    press(page, "Bring back my story")
    expect(page.locator("#answer h2")).to_have_text("Who has ORD-5?")


def test_a_typed_story_outlasts_examples_and_files_and_messages_are_in_view(page, url, tmp_path):
    (other := tmp_path / "other.txt").write_text("Bo has ORD-3.")
    page.set_viewport_size({"width": 420, "height": 300})
    visit(page, url)
    ask(page, STORY, "Who has ORD-1?")

    for _ in range(2):
        press(page, "Load an example")
        settle(page)
        question_box(page).fill("Who has ORD-2?")
    release = held(page, "upload")
    page.locator("#file").set_input_files(other)
    expect(page.get_by_text("Opening other.txt")).to_be_in_viewport()
    release()
    expect(story_box(page)).to_have_value("Bo has ORD-3.")
    for story in (STORY, "Bo has ORD-3.", STORY):
        press(page, "Bring back my story")
        expect(story_box(page)).to_have_value(story)
    ask(page, STORY, "?")

    assert page.evaluate("scrollY") > 100
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)


def test_a_large_file_stays_out_of_the_text_box_and_can_be_searched(page, url, tmp_path):
    lines = [f"ORD-{number} was quoted at ${number}.25." for number in range(10_000)]
    (log := tmp_path / "log.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    page.set_viewport_size({"width": 420, "height": 600})
    visit(page, url)

    for _ in range(2):  # The same file can be chosen again.
        page.locator("#file").set_input_files(log)
        expect(page.locator("#upload")).to_contain_text("log.txt has 10,000 lines")
        assert page.locator("#file").input_value() == ""
        press(page, "Remove it")
    page.locator("#file").set_input_files(log)
    expect(question_box(page)).to_be_focused()
    page.keyboard.type("What does ORD-4321 cost?\n")

    expect(page.locator("mark")).to_have_text("$4321.25")
    expect(page.locator("mark")).to_be_in_viewport()
    assert len(story_box(page).input_value()) < 10_000
    assert page.evaluate("document.documentElement.scrollWidth") == 420
    assert page.locator("#answer li").count() < 200
    page.reload()
    expect(page.locator("li:has(mark) > :first-child")).to_have_text("4,322")
    rows = page.locator(".read li")
    unread = [int(re.sub(r"\D", "", one)) for one in rows.locator("i").all_inner_texts()]
    assert sum(unread) + rows.count() - len(unread) == len(lines)
    expect(page.locator("#answer .viewer h2")).to_have_text("log.txt")
    find(page, "ORD-77")
    expect(page.locator(".entries li > *")).to_have_text(["78", lines[77]])
    page.locator("li:has(mark) + .gap").get_by_text("Show").click()
    expect(page.locator(".entries [dir]").first).to_have_text(lines[4322])
    press(page, "Save label")
    expect(page.locator("#answer")).to_contain_text("Saved: $4321.25")
    assert saved(tmp_path)[0]["context_file"].startswith("relnet-stories/")


def test_a_long_paste_or_a_dropped_file_is_kept_out_of_it_too(page, url):
    send = """([kind, text]) => {
        const data = new DataTransfer();
        if (kind === "drop") data.items.add(new File([text], "log.txt"));
        else data.setData("text/plain", text);
        const event = kind === "drop" ? new DragEvent(kind, {dataTransfer: data, bubbles: true})
            : new ClipboardEvent(kind, {clipboardData: data});
        document.getElementById("story").dispatchEvent(event);
    }"""
    visit(page, url)
    story_box(page).fill("")

    page.evaluate(send, ["paste", "Ada left.\n" * 20_000])
    expect(page.locator("#upload")).to_contain_text("The pasted text has 20,000 lines")
    page.evaluate(send, ["drop", STORY])

    expect(story_box(page)).to_have_value(STORY)
    expect(story_box(page)).to_be_editable()


@pytest.mark.slow
def test_a_rule_is_shown_with_its_answer_and_in_a_view_of_its_own(page, tmp_path):
    line = '10.0.0.1 - - [11/Oct/2026:09:00:18 +0000] "GET /a HTTP/1.1" 200 718 rt=1.441'
    with running(tmp_path, "--store", support.RULES_STORE) as url:
        visit(page, url)
        ask(page, f"{line}\n{line}", "How many requests came from 10.0.0.1?")

        expect(page.locator(".given strong")).to_have_text("2")
        expect(page.locator("#answer")).to_contain_text("It took 2 entries.")
        page.get_by_role("button", name="Rules").click()
        expect(page.locator("#learnt")).to_contain_text("How many requests came from <ip>?")

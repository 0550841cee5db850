"""The page's view of mistakes, its address, and who may call its routes."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import relnet
from relnet.registry.store import open_store
from tests.helpers import support
from tests.helpers.files import write
from tests.trainer.ui.driving import MARKUP, STORY, ask, post, press, running, saved, settle, visit


def test_mistakes_are_grouped_filtered_and_compared(page, url):
    visit(page, f"{url}#view=review")
    expect(page.locator("#summary")).to_contain_text("of 61 questions")

    page.get_by_label("Group by").select_option("kind")
    expect(page.locator("#group-0")).to_have_text(MARKUP)
    page.locator("#group-0").press("Enter")
    expect(page.locator("#records h2")).to_have_text([f"Is {MARKUP} late?"])
    expect(page.locator("#group-0")).to_be_focused()
    page.reload()
    expect(page.locator("#group-0")).to_have_attribute("aria-pressed", "true")
    page.locator("#group-0").press("Enter")

    page.get_by_label("Compare with").select_option(index=1)
    expect(page.locator("#summary")).to_contain_text("That is more than chance.")
    page.get_by_label("Show").select_option("fixed")
    expect(page.locator("#records article")).to_have_count(10)
    expect(page.locator("#records strong.wrong")).to_have_count(10)
    expect(page.locator("#records strong.right")).to_have_count(10)
    press(page, "Next")
    expect(page.locator("#records")).to_contain_text("11 to 20 of")
    page.get_by_label("Search").fill("no such words")
    page.keyboard.press("Enter")
    expect(page.locator("#records")).to_have_text('No record matches. Show is set to "fixed".')

    page.get_by_label("Search").fill("quoted")  # Many stories have that word, and no question.
    page.keyboard.press("Enter")
    settle(page)
    expect(page.locator("#records article")).to_have_count(0)
    page.get_by_label("in stories too").check()
    expect(page.locator("#records article")).to_have_count(10)


def test_a_comparison_runs_from_older_to_newer_whichever_is_chosen(page, url, folder):
    older, newer = open_store(str(folder / "store")).records()
    summaries = set()
    for one, other in [(older, newer), (newer, older)]:
        visit(page, f"{url}#view=review&version={one.version}&against={other.version}")
        summaries.add(page.locator("#summary").inner_text())

    (summary,) = summaries
    assert summary.index(f"older, {older.version}") < summary.index(f"newer, {newer.version}")
    accuracy = f"{older.metrics['valid_accuracy']:.1%} on validation"
    expect(page.locator("#version option").last).to_contain_text(accuracy)


def test_a_corrected_test_record_is_marked_again_and_kept_from_training(page, folder, tmp_path):
    cost = {"context": STORY, "question": "What does ORD-1 cost?"}
    answers = [
        cost | {"answer": "$9.00"},
        cost | {"question": "Who?", "answers": [["12", "14"], "a,b"]},
    ]
    data = write(tmp_path / "mine.jsonl", answers)
    with running(tmp_path, "--store", folder / "store", "--data", data) as url:
        visit(page, f"{url}#view=review")
        wrong, listed = page.locator("article").nth(0), page.locator("article").nth(1)

        wrong.get_by_label("Right answer").fill("$4.50")
        page.keyboard.press("Enter")
        expect(wrong).to_contain_text("kept apart from training")
        listed.get_by_role("button", name="Save label").click()
        expect(listed).to_contain_text("Corrected to")
        page.reload()
        expect(wrong.locator("strong")).to_have_class("right")
        expect(page.locator("#summary")).to_contain_text("0.0% of 2")  # As `evaluate` has it.
        press(page, "Ask")
        ask(page, *cost.values())
        expect(page.locator("#answer")).to_contain_text("also a record of --data")

    corrected, untouched = saved(tmp_path, "corrections/orders/test.jsonl")
    assert (corrected["answer"], untouched["answers"]) == ("$4.50", answers[1]["answers"])
    assert not (tmp_path / "relnet-labels/orders.jsonl").exists()
    with pytest.raises(relnet.InputError, match="never trained on"):
        relnet.train(tmp_path / "relnet-labels/corrections/orders/test.jsonl")


def test_an_old_address_still_leads_somewhere_and_back_stays_on_the_page(page, url):
    visit(page, f"{url}#view=review&by=gone&group=gone&start=900&show=odd&version=gone")
    expect(page.locator("#notice")).to_contain_text("no version gone")
    expect(page.locator("#records")).to_contain_text("1 to ")
    assert "gone" not in page.url

    page.get_by_label("Show").select_option("all")
    expect(page.locator("#records")).to_contain_text("of 61")
    page.go_back()
    expect(page.get_by_label("Show")).to_have_value("mistakes")

    visit(page, f"{url}#task=ordres")
    expect(page.locator("#empty")).to_contain_text("no task called ordres")
    page.get_by_label("Task").select_option("orders")
    expect(page.locator(".given")).to_be_visible()


def test_a_mistyped_task_is_refused(folder):
    done = support.relnet("ui", "--store", folder / "store", "--task", "ordres", status=2)

    assert "no task ordres (it has orders)" in done.stderr


def test_on_s3_a_reload_follows_the_current_version(page, folder, bucket, tmp_path):
    local, remote = open_store(str(folder / "store")), open_store(f"{bucket}/models")
    older, newer = (remote.add(local.load(one.task, one.version)) for one in local.records())
    remote.promote(older)
    open_store(bucket).objects.put("test.jsonl", (folder / "test.jsonl").read_bytes())
    with running(tmp_path, "--store", remote.location, "--data", f"{bucket}/test.jsonl") as url:
        visit(page, f"{url}#view=review")
        expect(page.locator("#version")).to_have_value(older.version)

        remote.promote(newer)
        page.reload()

        expect(page.locator("#version")).to_have_value(newer.version)
        expect(page.locator("#summary")).to_contain_text("of 61 questions")


def test_an_empty_store_says_what_to_do(page, tmp_path):
    (tmp_path / "store").mkdir()
    with running(tmp_path, "--store", "store") as url:
        visit(page, url)

        expect(page.locator("#empty")).to_contain_text("Run relnet train or relnet demo")


def test_only_the_page_itself_may_call_its_routes_and_only_with_its_token(url, tmp_path):
    def status(route, body, **headers):
        return post(url, route, body, **headers)[0]

    assert status("models", {}) == 200
    for wrong in (None, "Bearer ", "Bearer guess", "Bearer \xe9"):
        assert status("models", {}, Authorization=wrong) == 401
    for other in (None, "http://site.example", f"http://127.0.0.1:{urlsplit(url).port + 1}"):
        assert status("models", {}, Origin=other) == 403
    assert status("models", {}, Origin="http://site.example", Host="site.example") == 400
    typed = {"source": "typed", "context": "a", "question": "a", "version": "x"}
    assert status("save", typed | {"task": "../up", "changes": [{"answers": ["a"]}]}) == 400
    assert status("ask", {"task": 5}) == 400
    assert list(tmp_path.iterdir()) == []

"""`relnet ui`, as a real process, in a real Chromium."""

import contextlib
import json
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import relnet
from relnet.data.export import json_lines, to_record
from relnet.data.generator import generate_orders
from serving.supervisor.network import call
from tests import support

pytestmark = pytest.mark.xdist_group("ui")
expect.set_options(timeout=60_000)

DATA = generate_orders(train=1_500, held_out=60)
STORY = "ORD-1 was quoted at $4.50.\nAda Okafor picked up ORD-1.\nORD-2 was quoted at $9.00."
MARKUP = "<img src=x onerror=alert(1)>"


def records(examples, **fields):
    return [to_record(example, **fields) for example in examples]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A store with a poor version and then a good one, and files of records."""
    folder = tmp_path_factory.mktemp("ui")
    options = {"task": "orders", "store": folder / "store", "valid": records(DATA.valid)}
    relnet.train(records(DATA.train[:8]), epochs=1, **options)
    relnet.train(records(DATA.train), epochs=8, **options)
    untaught = {"context": STORY, "question": f"Is {MARKUP} late?", "answer": "no", "kind": MARKUP}
    test = [*records(DATA.test, kind="usual"), untaught]
    (folder / "test.jsonl").write_bytes(b"".join(json_lines(test)))
    (folder / "picked.jsonl").write_bytes(
        b"".join(json_lines(to_record(one, labelled=False) for one in DATA.test[:12]))
    )
    return folder


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=support.program("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """Fails its test if a script does, opens a dialog, or asks another host for anything."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda one: "//127.0.0.1:" in one.url or faults.append(one.url))
    yield page
    page.close()
    assert faults == []


@contextlib.contextmanager
def running(cwd, *options):
    """It ends as in a crash."""
    command = [*support.RELNET, "ui", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.fixture
def url(folder, tmp_path):
    files = "--data", folder / "test.jsonl", "--to-label", folder / "picked.jsonl"
    with running(tmp_path, "--store", folder / "store", *files) as url:
        yield url


def visit(page, url):
    page.goto(url)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def ask(page, story, question):
    page.get_by_label("Story", exact=True).evaluate("(box, text) => box.value = text", story)
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def saved(tmp_path):
    lines = (tmp_path / "relnet-labels/orders.jsonl").read_text().splitlines()
    return list(map(json.loads, lines))


def test_it_opens_with_an_example_that_works_even_without_data(page, folder, tmp_path):
    with running(tmp_path, "--store", folder / "store") as url:
        visit(page, url)

        answer = page.locator(".given strong").inner_text()
        assert answer in page.get_by_label("Story", exact=True).input_value()
        expect(page.locator(".evidence mark")).to_have_text(answer)
        expect(page.locator("#answer")).to_contain_text("Runners-up")
        page.get_by_role("button", name="Mistakes").click()
        expect(page.locator("#empty")).to_contain_text("--data")
    page.get_by_role("button", name="Ask").click()
    expect(page.get_by_role("alert")).to_contain_text("Is it still running?")


def test_the_answer_is_marked_in_a_story_that_stays_text(page, url):
    visit(page, url)

    ask(page, f"🙂 {MARKUP} ORD-1 was quoted at $4.50.", "What does ORD-1 cost?")
    expect(page.locator("#answer mark")).to_have_text("$4.50")
    expect(page.locator("#answer")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0

    ask(page, STORY, "?")
    expect(page.get_by_role("alert")).to_have_text("the question has no words")
    expect(page.locator("#answer")).to_be_empty()


def test_a_dropped_file_of_ten_thousand_sentences_gives_a_short_page(page, url):
    lines = [f"ORD-{number} was quoted at ${number}.25." for number in range(10_000)]
    visit(page, url)
    drop = """text => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "log.txt"));
        document.dispatchEvent(new DragEvent("drop", {dataTransfer}));
    }"""

    page.evaluate(drop, "\ufeff" + "\r\n".join(lines))
    expect(page.get_by_label("Question")).to_be_focused()
    page.keyboard.type("What does ORD-4321 cost?\n")

    expect(page.locator("#answer mark")).to_have_text("$4321.25")
    expect(page.locator("#answer")).to_contain_text("sentences not read")
    assert page.locator("#answer li").count() < 100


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
    expect(page.locator("#records .given .wrong")).to_have_count(10)
    expect(page.locator("#records .given .right")).to_have_count(10)
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#records")).to_contain_text("11 to 20 of")
    page.get_by_label("Search").fill("no such words")
    page.keyboard.press("Enter")
    expect(page.locator("#records")).to_have_text("No record matches.")


def test_labels_outlast_a_crash_and_train_reads_them(page, folder, tmp_path):
    options = "--store", folder / "store", "--to-label", folder / "picked.jsonl"
    with running(tmp_path, *options) as url:
        visit(page, url)
        ask(page, STORY, "Who has ORD-1?")
        expect(page.locator("#answer h2")).to_have_text("Who has ORD-1?")
        for answer in ("Bruno", "Ada Okafor"):
            page.get_by_label("Right answer").fill(answer)
            page.keyboard.press("Enter")
            expect(page.locator("#answer")).to_contain_text(f"Saved: {answer}.")
        page.get_by_role("button", name="To label").click()
        cards = page.locator("#unlabelled article")
        cards.nth(0).get_by_role("button", name="Save label").click()
        cards.nth(1).get_by_role("button", name="Story has none").click()
        expect(page.locator("#progress")).to_have_text("2 of 12 are labelled.")

    with running(tmp_path, *options) as url:
        visit(page, f"{url}#view=label")
        expect(cards.nth(1)).to_contain_text("Saved: (no answer)")
    assert [one["answer"] for one in saved(tmp_path)] == ["Ada Okafor", DATA.test[0].answer[0], []]
    check = relnet.check_data([folder / "test.jsonl", tmp_path / "relnet-labels/orders.jsonl"])
    assert check.contradictory_questions > 0  # The second record's label now differs.


def test_a_users_own_file_is_never_overwritten(page, url, tmp_path):
    (own := tmp_path / "relnet-labels/orders.jsonl").parent.mkdir()
    own.write_text(text := json.dumps({"context": STORY, "question": "Who?", "answer": "Ada"}))
    visit(page, url)

    page.get_by_role("button", name="Save label").click()

    expect(page.locator("#answer")).to_contain_text("Not saved")
    assert own.read_text() == text


def test_an_empty_store_says_what_to_do(page, tmp_path):
    (tmp_path / "store").mkdir()
    with running(tmp_path, "--store", "store") as url:
        visit(page, url)

        expect(page.locator("#empty")).to_contain_text("Run relnet train or relnet demo")


def test_only_the_page_itself_may_call_its_routes(url, tmp_path):
    port, own = urlsplit(url).port, url.rstrip("/")

    def status(route, body, **headers):
        return call("127.0.0.1", port, f"/api/{route}", body, headers)[0]

    assert status("models", {}, Origin=own) == 200
    assert status("models", {}) == status("models", {}, Origin="http://site.example") == 403
    assert status("models", {}, Origin=f"http://127.0.0.1:{port + 1}") == 403
    assert status("models", {}, Origin="http://site.example", Host="site.example") == 400
    label = {"answer": "a", "source": "typed", "context": "a", "question": "a", "version": "x"}
    assert status("label", label | {"task": "../up"}, Origin=own) == 400
    assert status("ask", {"task": 5}, Origin=own) == 400
    assert list(tmp_path.iterdir()) == []


def test_a_rule_is_shown_with_its_answer_and_in_a_view_of_its_own(page, tmp_path):
    line = '10.0.0.1 - - [11/Oct/2026:09:00:18 +0000] "GET /a HTTP/1.1" 200 718 rt=1.441'
    with running(tmp_path, "--store", support.RULES_STORE) as url:
        visit(page, url)
        ask(page, f"{line}\n{line}", "How many requests came from 10.0.0.1?")

        expect(page.locator(".given strong")).to_have_text("2")
        expect(page.locator("#answer")).to_contain_text("Count them. It took 2 entries.")
        page.get_by_role("button", name="Rules").click()
        expect(page.locator("#learnt")).to_contain_text("how many requests came from <A>")

import pytest
from playwright.sync_api import expect, sync_playwright

import relnet
from relnet.data.export import to_record
from tests.helpers import support
from tests.helpers.files import write
from tests.trainer.ui.driving import DATA, MARKUP, STORY, running

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    """A store with a poor version and then a good one, and files of records."""
    folder = tmp_path_factory.mktemp("ui")
    train, valid = (list(map(to_record, split)) for split in (DATA.train, DATA.valid))
    options = {"task": "orders", "store": folder / "store", "valid": valid}
    relnet.train(train[:8], epochs=1, **options)
    relnet.train(train, epochs=8, **options)
    untaught = {"context": STORY, "question": f"Is {MARKUP} late?", "answer": "no", "kind": MARKUP}
    write(folder / "test.jsonl", [*(to_record(one, kind="usual") for one in DATA.test), untaught])
    write(folder / "picked.jsonl", [to_record(one, labelled=False) for one in DATA.valid[:30]])
    return folder


@pytest.fixture(scope="package")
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


@pytest.fixture
def url(folder, tmp_path):
    files = "--data", folder / "test.jsonl", "--to-label", folder / "picked.jsonl"
    with running(tmp_path, "--store", folder / "store", *files) as url:
        yield url

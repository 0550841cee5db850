"""Starting `relnet ui` as a real process, and using its page as a person would."""

import contextlib
import json
import subprocess
from urllib.parse import urlsplit

from playwright.sync_api import expect

from relnet.data.generator import generate_orders
from serving.supervisor.network import call
from tests.helpers import support

DATA = generate_orders(train=1_500, held_out=60)
STORY = "ORD-1 was quoted at $4.50.\nAda Okafor picked up ORD-1.\nORD-2 was quoted at $9.00."
MARKUP = "<img src=x onerror=alert(1)>"


@contextlib.contextmanager
def started(cwd, *options, port=0):
    """Yield the process and its address. It ends as in a crash."""
    command = [*support.RELNET, "ui", "--port", str(port), *map(str, options)]
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


@contextlib.contextmanager
def running(cwd, *options, port=0):
    with started(cwd, *options, port=port) as (_, url):
        yield url


def post(url, route, body, **headers):
    """Call a route as the page does. Return the status and the reply."""
    address = urlsplit(url)
    token = address.query.removeprefix("token=")
    own = {"Origin": f"http://{address.netloc}", "Authorization": f"Bearer {token}"} | headers
    given = {name: value for name, value in own.items() if value}
    return call("127.0.0.1", address.port, f"/api/{route}", body, given)


def held(page, route):
    """Keep the page's next request to a route waiting. Return a function that lets it go."""
    waiting = []
    page.route(f"**/api/{route}", waiting.append, times=1)

    def release():
        while not waiting:
            page.wait_for_timeout(10)
        waiting[0].continue_()

    return release


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def visit(page, url):
    page.goto("about:blank")
    page.goto(url)
    settle(page)


def story_box(page):
    return page.get_by_label("Story", exact=True)


def question_box(page):
    return page.get_by_label("Question", exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def find(page, words):
    with page.expect_response(lambda reply: words in (reply.request.post_data or "")):
        page.get_by_role("searchbox", name="Find").fill(words)
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def ask(page, story, question):
    settle(page)  # Or an example could arrive between selecting the old text and typing.
    story_box(page).fill(story)
    question_box(page).fill(question)
    page.keyboard.press("Enter")
    settle(page)


def saved(folder, name="orders.jsonl"):
    return list(map(json.loads, (folder / "relnet-labels" / name).read_text().splitlines()))

"""Exploring a log on the page and making its rules, in a real Chromium."""

import re
from collections import Counter
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

import relnet
from tests.helpers import support
from tests.helpers.language_model import FAILED_LOGINS, endpoint, in_turn
from tests.trainer.ui.driving import MARKUP, find, press, running, settle, visit

LOG = (support.ROOT / "examples/auth.log").read_text() + f"2026-03-12T10:59:00Z gate x: {MARKUP}\n"
LINES = LOG.splitlines()
FAILED = "Failed password for <*> from <*> port <*>"
FAILURES = Counter(re.findall(r"Failed password for \S+ from (\S+)", LOG))


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One server, with no store, for all of these tests."""
    folder = tmp_path_factory.mktemp("log")
    (folder / "auth.log").write_text(LOG)
    with (
        endpoint() as model,
        running(folder, "auth.log", "--llm-url", model.url, "--llm-model", "tiny") as url,
    ):
        yield SimpleNamespace(url=url, rules=folder / "rules.toml", model=model)


@pytest.fixture
def log(page, served):
    served.rules.unlink(missing_ok=True)
    visit(page, served.url)
    return served


def click_value(page, text):
    page.locator(".entries").get_by_role("button", name=text, exact=True).first.click()


def save(page, wording):
    page.get_by_label("The question that this rule answers").fill(wording)
    press(page, "Save rule")


def trained(rules):
    with pytest.warns(relnet.TrainingWarning, match="unchecked"):
        return relnet.train(rules=rules)


def test_clicks_alone_make_a_top_three_that_a_trained_task_then_gives(page, log):
    press(page, FAILED)
    expect(page.locator(".figure")).to_have_text(str(FAILURES.total()))
    click_value(page, "192.0.2.7")
    press(page, "Break down by this")
    settle(page)
    page.get_by_label("How many").select_option("top 3")
    top = [list(one) for one in FAILURES.most_common(3)]
    expect(page.locator("#result td")).to_have_text([str(cell) for row in top for cell in row])
    save(page, "Who fails most?")
    expect(page.locator("#saved")).to_contain_text("relnet train --task log --rules rules.toml")

    model = trained(log.rules)
    assert model.ask(LOG, "Who fails most?").table["rows"] == top
    # Two lines would get other patterns than the whole log does.
    assert model.ask(LINES[:2], "Who fails most?").table["rows"][0][0] == "203.0.113.5"


def test_a_kept_value_in_the_wording_becomes_a_slot_and_a_wording_is_saved_once(page, log):
    press(page, FAILED)
    settle(page)
    click_value(page, "203.0.113.5")
    press(page, "Keep 192.0.2.7")
    expect(page.locator(".figure")).to_have_text(str(FAILURES["192.0.2.7"]))
    save(page, "How many failed from 192.0.2.7?")
    expect(page.locator("#saved")).to_contain_text("Saved: How many failed from {ip}?")
    before = log.rules.read_text()
    save(page, "How many failed from 192.0.2.7?")

    expect(page.locator("#save-error")).to_contain_text("has its wording")
    assert log.rules.read_text() == before
    given = trained(log.rules).ask(LOG, "How many failed from 198.51.100.23?")
    assert given.answer == str(FAILURES["198.51.100.23"])


def test_find_counts_and_lists_its_matches_as_text_and_outlasts_a_reload(page, log):
    wanted = [one for one in LINES if "Failed" in one and "root" not in one]

    find(page, "failed -root")
    page.reload()
    expect(page.locator(".matches")).to_have_text(f"{len(wanted)} of {len(LINES)} entries")
    expect(page.locator(".entries [dir]")).to_have_text(wanted)
    find(page, "onerr")
    press(page, "Find parts of words too")

    expect(page.locator(".found")).to_have_text("onerr")
    expect(page.locator(".entries")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0


def test_dragging_narrows_the_time_a_timeline_is_a_chart_and_back_undoes(page, log):
    page.get_by_label("Break down").select_option("by hour")
    hours = Counter(one[11:13] for one in LINES)
    expect(page.locator("#result td:last-child")).to_have_text(list(map(str, hours.values())))
    expect(page.locator("#result canvas")).to_be_visible()

    chart = page.locator(".timeline .u-over")
    chart.drag_to(chart, source_position={"x": 100, "y": 9}, target_position={"x": 300, "y": 9})
    since, until = re.findall(r"\d\d:\d\d", page.locator(".chips").get_by_text("From").inner_text())
    inside = [one for one in LINES if since <= one[11:16] < until]

    assert 0 < len(inside) < len(LINES) / 2
    expect(page.locator(".entries [dir]")).to_have_text(inside)
    page.go_back()
    press(page, "Last")
    expect(page.locator(".entries [dir]")).to_have_text(LINES[200:])


def test_a_pattern_is_left_out_and_a_value_is_added_up(page, log):
    page.locator(".patterns li", has_text=FAILED).get_by_text("Leave out").click()
    settle(page)
    ports = re.findall(r"Accepted .* port (\d+)", LOG)
    click_value(page, ports[0])
    press(page, "Add up")

    expect(page.locator(".figure")).to_have_text(str(sum(map(int, ports))))
    page.get_by_label("Work out").select_option("Greatest: port")
    expect(page.locator(".figure")).to_have_text(max(ports, key=int))


def test_edited_sql_runs_later_clicks_add_to_it_and_bad_sql_loses_nothing(page, log):
    where = page.get_by_label("Entries to take")
    for bad, cause in [("lin = 1", "lin"), ("EXISTS (FROM read_text('auth.log'))", "reads only")]:
        where.fill(bad)
        press(page, "Run edited SQL")
        expect(page.locator("#sql-error")).to_contain_text(cause)
        expect(where).to_have_value(bad)
    expect(page.locator(".figure")).to_have_text(str(len(LINES)))

    where.fill("line <= 10 OR line > 200 -- The ends.")
    press(page, "Run edited SQL")
    expect(page.locator(".figure")).to_have_text(str(len(LINES) - 190))
    press(page, FAILED)

    failed = sum("Failed" in one for one in LINES[:10] + LINES[200:])
    expect(page.locator(".figure")).to_have_text(str(failed))


def test_an_edit_that_was_not_run_outlasts_a_search_until_it_is_discarded(page, log):
    (where := page.get_by_label("Entries to take")).fill("line < 5")

    find(page, "root")
    expect(page.locator(".figure")).to_have_text(str(sum("root" in one for one in LINES)))
    expect(where).to_have_value("line < 5")
    press(page, "Discard the edit")

    expect(where).to_have_value("has(text, 'root')")


def test_a_language_model_writes_the_rule_for_a_typed_question(page, log):
    log.model.respond = in_turn('cannot = "No weather is logged."', FAILED_LOGINS)
    page.get_by_label("Ask in words").fill("Is it raining?")
    press(page, "Write the rule")
    expect(page.locator("#write-error")).to_contain_text("No weather is logged.")

    page.get_by_label("Ask in words").fill("How many failed logins came from 192.0.2.7?")
    press(page, "Write the rule")
    expect(page.locator(".matches")).to_contain_text(f"{FAILURES['192.0.2.7']} of")
    expect(page.locator("#result")).to_contain_text("The language model tiny wrote this")
    expect(page.locator("#write")).to_have_attribute("aria-busy", "false")
    press(page, "Save rule")

    expect(page.locator("#saved")).to_contain_text("Saved: How many failed logins came from {addr")
    assert 'written_by_model = "tiny"' in log.rules.read_text()


def test_without_its_token_the_page_shows_nothing_of_the_log(page, served):
    visit(page, re.sub(r"token=[^#]*", "token=guess", served.url))

    expect(page.locator("#error")).to_contain_text("Open the whole address")
    assert "sshd" not in page.content()


@pytest.mark.slow
def test_a_missing_log_or_a_bad_rules_file_is_refused_at_once(tmp_path):
    (tmp_path / "a.log").write_text(LOG)
    (tmp_path / "rules.toml").write_text("not rules")

    for log, cause in [("b.log", "does not exist"), ("a.log", "rules.toml is not TOML")]:
        assert cause in support.relnet("ui", log, "--port", 0, status=2, cwd=tmp_path).stderr

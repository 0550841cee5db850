import base64
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from relnet import load
from relnet.data.examples import Example
from relnet.evaluation.scorecard import score
from tests.helpers.support import (
    FORMAT_1_STORE,
    RECURRENT_STORE,
    STORY,
    json_lines,
    make_query,
    relnet,
)
from trainer.report.assessment import assess

HOSTILE = '<script src="x">alert(1)</script> & <img src=x> {{ 7*7 }} $'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.marked = [], "", []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data
        if self.tags and self.tags[-1][0] == "mark":
            self.marked.append(data.strip())


def example(story, question, answer):
    return Example(make_query(story, question), (answer,))


def test_outcomes_are_grouped_by_length_and_score_and_the_surest_mistakes_come_first():
    predictor = load(RECURRENT_STORE, "demo-where")
    moves = ["Chen walked to the museum."] * 50 + ["Ada drove to the market."]
    examples = [
        example(STORY, "Hvor er hun?", "nowhere"),
        example(STORY, "Where is Ada?", "LIBRARY"),
        example(STORY, "Where is Bruno?", "nowhere"),
        example(moves[-1:], "Where is Ada?", "market"),
        example(moves, "Where is Ada?", "nowhere"),
    ]
    scores = [prediction.score for prediction in predictor.predict([e.query for e in examples[:3]])]

    found, few = (
        assess("t", predictor, score(predictor, some), "f") for some in (examples, examples[:3])
    )

    assert (found.overall.accuracy, found.baseline, found.mistake_count) == (0.4, 0.6, 3)
    assert [(g.name, g.questions, g.accuracy) for g in found.by_length] == [
        ("1\N{EN DASH}3", 4, 0.5),
        (">40", 1, 0),
    ]
    assert [mistake.example for mistake in few.mistakes] == [examples[2], examples[0]]
    assert (few.thresholds[0].answered, few.thresholds[0].precision) == (1, 1 / 3)
    assert few.confident.answered == sum(one >= 0.9 for one in scores) / 3


@pytest.mark.parametrize("store", [FORMAT_1_STORE, RECURRENT_STORE], ids=["paper", "recurrent"])
@pytest.mark.slow
def test_the_page_is_self_contained_and_keeps_stories_as_text(store, tmp_path):
    story = ["", HOSTILE, "Chen drove to the market.", "Ada walked to the museum."]
    records = [
        {"context": story, "question": f"Where is Ada? {HOSTILE}", "answer": HOSTILE},
        {"context": [HOSTILE] * 50 + story, "question": "Where is Ada?", "answer": "home"},
        {"context": STORY, "question": "Where is Ada?", "answer": "library"},
    ]
    data, report = tmp_path / "<b>.jsonl", tmp_path / "new/report.html"
    data.write_text("\n".join(map(json.dumps, records)))
    options = ["evaluate", "--data", data, "--task", "demo-where", "--store", store, "--json"]

    (row,) = json_lines(relnet(*options, "--report", report, "--by", "answer"))

    page = Page(report)
    sources = [values["src"] for _, values in page.tags if "src" in values]
    charts = [base64.b64decode(s.removeprefix("data:image/svg+xml;base64,")) for s in sources]
    assert [ElementTree.fromstring(chart).tag[-3:] for chart in charts] == ["svg"] * 3
    assert all(values["href"][0] == "#" for _, values in page.tags if "href" in values)
    assert not {"script", "link"} & {tag for tag, _ in page.tags}
    assert HOSTILE[:-1] in page.text
    assert "<b>.jsonl:2" in page.text
    assert page.text.index("Accuracy by answer") < page.text.index("Where is <name>?")
    assert "did not read" in page.text
    assert story[-1] in page.marked
    assert row["accuracy"] == 1 / 3
    assert "33.3%" in page.text


def test_a_task_that_fails_is_named_on_the_page_and_data_is_never_overwritten(tmp_path):
    text = f"context,question,answer\n{STORY},Where is Ada?,library\n"
    for task, content in (("demo-where", text), ("demo-who", "broken")):
        (tmp_path / task).mkdir()
        (tmp_path / task / "test.csv").write_text(content)
    options = ["evaluate", "--data", tmp_path, "--store", FORMAT_1_STORE, "--report"]

    relnet(*options, tmp_path / "demo-where/test.csv", status=2)
    relnet(*options, tmp_path / "report.html", status=2)

    assert (tmp_path / "demo-where/test.csv").read_text() == text
    assert "Could not be scored: demo-who." in Page(tmp_path / "report.html").text

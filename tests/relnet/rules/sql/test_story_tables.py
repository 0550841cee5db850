"""A story gives a rule the table that `query` gives for the same text, however long it is."""

import pytest

import relnet
from relnet.data.records import RecordParser
from relnet.rules import running
from relnet.rules.sql import long_stories
from relnet.text.query import QuerySplitter
from tests.helpers.rules import answer, rule_text, written

SELECTS = [
    "SELECT lower(text) || count(*), count(COLUMNS('^l')) FROM entries GROUP BY text ORDER BY 1",
    "SELECT lower(text), count(*) FROM entries GROUP BY text ORDER BY 1",
    "SELECT line, text, repeats, fields->>'a' FROM entries ORDER BY line, text",
    "SELECT position, line FROM entries ORDER BY position",
    "SELECT position, time::VARCHAR, stamp, regexp_extract(text, '[a-z]+') FROM entries ORDER BY 1",
]
STORIES = {
    "trace": [f"2026-03-12 10:00:{n:02} step a={n}\n  at line {n}" for n in range(12)],
    "newest first": [f"Mar 12 10:00:{30 - n} gate app: step {n}" for n in range(12)],
    "folds": [
        f"Mar 12 10:00:{n:02} gate {'last message repeated 4 times' if n % 3 else 'app: up'}"
        for n in range(12)
    ],
    "table": ["time,a,b", *(f"2026-03-12 10:00:{n:02},{n},x" for n in range(12))],
    "json": [f'{{"ts": "2026-03-12T10:00:{n:02}Z", "a": "it\'s {n}"}}' for n in range(12)],
    "prose": [f"Ada went to room {n}. Bo stayed." for n in range(12)],
}


@pytest.mark.parametrize("select", SELECTS)
@pytest.mark.parametrize("kind", STORIES)
def test_short_long_and_growing_stories_agree_with_query(kind, select, tmp_path, monkeypatch):
    (log := tmp_path / "a.log").write_text(text := "\n".join(STORIES[kind]))
    expected = list(map(list, relnet.query(log, select).rows))
    rules = written(rule_text(select=select))

    assert answer(rules, text).rows == expected
    for module, name, size in [
        (running, "_SHORT_CHARACTERS", 0),
        (long_stories, "_TAIL", 250),
        (long_stories, "_HEAD", 130),
    ]:
        monkeypatch.setattr(module, name, size)
    splitter = QuerySplitter(RecordParser().tokeniser)
    story = splitter.new_story(is_list=False)
    for lines in (STORIES[kind][:8], STORIES[kind][8:9], STORIES[kind][9:]):
        story = splitter.extend(story, lines)
        result = running.run(rules.rules[0], story, None, {})
    assert result.answer.rows == expected

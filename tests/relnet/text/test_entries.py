"""How a story is split into entries, and in which order they are read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relnet.data.config import DataConfig
from relnet.data.records import RecordParser
from relnet.errors import InputError
from relnet.text.entries import Entries
from relnet.text.order import oldest_first
from relnet.text.query import MAX_WORDS
from relnet.text.tokeniser import Tokeniser

JAVA = "java.lang.Error: closed\n\tat org.Worker.run(Worker.java:10)\nCaused by: nothing"
DEBIAN = (
    "foo (1.{0}-1) unstable; urgency=low\n\n  * Mend a leak. It was old.\n  * Update\n\n"
    " -- Ada J. Lane <a@example.org>  Mon, 0{0} Jan 2023 10:00:00 +0100"
)
GIT = (
    "commit 4f{0}a9c\nAuthor: Ada <a@x.org>\nDate:   Mon Jan {0} 10:00:00 2023 +0100\n\n    Mend it"
)
APT = "Start-Date: 2026-01-0{0}  10:00:00\nInstall: foo (1.2)\nEnd-Date: 2026-01-0{0}  10:01:00"
PATCH = f"{GIT}\n\ndiff --git a/x b/x\nindex 83db48f..f735c2d\n@@ -1 +1 @@\n-old\n+new"
RPM = "* Mon Jan 0{0} 2023 Ada <a@x.org> - 1.{0}-1\n- Mend it\n- Update"
MARKDOWN = "## 1.{0}.0 (2026-01-0{0})\n\n### Added\n\n- A flag\n- A page"


def story_of(context, **options):
    return RecordParser(Tokeniser(**options)).query(context, "Who?").story


def entries(context, **options):
    story = story_of(context, **options)
    return [[story[at].text for at in span] for span in Entries.of(story).spans(len(story))]


@pytest.mark.parametrize("as_given", [str, str.splitlines, lambda text: text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("entry", "between", "sentences"),
    [
        (DEBIAN, "\n\n", 5),
        (GIT, "\n\n", 4),
        (PATCH, "\n\n", 9),
        (RPM, "\n\n", 3),
        (APT, "\n\n", 3),
        (MARKDOWN, "\n\n", 4),
        (f"[10:0{{0}}] job failed\n{JAVA}", "\n", 4),
        ("Jan  {0} 00:02:00 gate lockd[41]: amber was freed. New owner is Ada", "\n", 2),
        ("Agent{0}: Sorry. We have none.\nTry again", "\n", 3),
        ("job amber failed\n  at step {0}", "\n", 2),
    ],
    ids=[
        "Debian",
        "git",
        "patches",
        "RPM",
        "apt",
        "Markdown",
        "trace",
        "syslog",
        "chat",
        "indented",
    ],
)
def test_entries_are_found_by_how_their_first_lines_begin(entry, between, sentences, as_given):
    text = between.join(entry.format(number) for number in (1, 2, 3))

    assert list(map(len, entries(as_given(text)))) == [sentences] * 3


def test_each_sentence_of_prose_is_an_entry_even_if_it_is_wrapped():
    assert entries("Ada left. Bruno went to\nthe harbour. Chen stayed.") == [
        ["Ada left."],
        ["Bruno went to\nthe harbour."],
        ["Chen stayed."],
    ]


LOGS = [
    [f"[10:0{n}] INC-{n} assigned to Ada Lane" for n in range(8)],
    [f"Dec 31 23:5{n}:00 gate lockd[41]: amber was freed. New owner is Ada" for n in range(8)],
    [f"job {name} took a long while" for name in ("ab", "cd", "ef", "gh", "ij", "kl", "mn", "op")],
    [f"{name} was freed. New owner is Ada" for name in ("Ab", "Cd", "Ef", "Gh", "Ij", "Kl", "Mn")],
]
ODD = [
    "It ended.",
    "and so it goes on. Or not.",
    "Caused by: x",
    "  indented",
    "# Title",
    "word " * 300,
]


@given(st.sampled_from(LOGS), st.sampled_from(ODD), st.integers(0, 8))
def test_one_odd_line_never_changes_how_the_others_are_split(lines, odd, place):
    clean = entries("\n".join(lines))

    found = entries("\n".join([*lines[:place], odd, *lines[place:]]))

    own = {sentence for entry in clean for sentence in entry}
    assert list(filter(None, ([one for one in entry if one in own] for entry in found))) == clean


def test_a_list_that_grows_is_split_as_each_of_its_states_is_alone():
    lines, parser = f"It began\n[10:01] one\n{JAVA}\n[10:02] two".splitlines(), RecordParser()

    states = [parser.query(lines[:count], "Who?").story for count in range(1, len(lines) + 1)]

    for count, story in enumerate(states, start=1):
        assert len(list(Entries.of(story).spans(len(story)))) == len(entries(lines[:count]))


def test_running_text_that_grows_by_lines_is_split_as_the_whole_is():
    parser, text = RecordParser(), "\n\n".join(map(APT.format, (1, 2, 3)))
    story = parser.new_story(is_list=False)

    for line in text.splitlines():
        story = parser.extend(story, [line])

    assert list(map(len, Entries.of(story).spans(len(story)))) == [3, 3, 3]


def test_the_user_can_say_where_entries_start():
    text = "Order from Ada came by\nthe usual post.\nOrder from Bo\nPaid"

    assert list(map(len, entries(text, entry_start="Order"))) == [2, 2]
    assert list(map(len, entries(text, entry_start="^"))) == [1, 1, 1, 1]
    with pytest.raises(InputError, match="no regular expression"):
        DataConfig(entry_start="(")
    with pytest.raises(InputError, match="takes too long"):
        story_of("a" * 60 + "b", entry_start=r"(a|aa)+\1$")


def test_a_line_of_any_length_is_read_in_parts_that_lose_no_word():
    words = [f"w{number}" for number in range(5 * MAX_WORDS)]

    story = story_of(f"[10:00] {' '.join(words)}\n[10:01] done")

    assert [word for one in story for word in one.words] == ["10:00", *words, "10:01", "done"]
    assert max(len(one.words) for one in story) <= MAX_WORDS
    assert len(list(Entries.of(story).spans(len(story)))) == 2


@pytest.mark.parametrize(
    ("lines", "order"),
    [
        (["[2026-05-09 09:58] b", "[2026-05-09 09:55] a"], "ab"),
        (["[09:58] c", "[09:57] b", "[09:57] a"], "abc"),
        (["081109 203619 b", "081109 203615 a"], "ab"),
        (["1700000300 b", "1700000100 a"], "ab"),
        (["INFO: [2026-06-18 11:38] b", "WARN: [2026-06-18 11:30] a"], "ab"),
        (["  [11:38] b", "  [11:30] a"], "ab"),
        (["[26/06/18 11:31] b", "[26/06/18 11:28] a"], "ab"),
        (["[26/06/18 12:28] a", "[26/06/19 11:31] b"], "ab"),
        (["[05/06/2026 11:28] a", "[06/01/2026 11:31] b"], "ab"),
        (["Mon 10:00 a", "Tue 09:00 b"], "ab"),
        (["[17:28] a", "[09:31] b"], "ab"),
        (["# Changes", "## Next", "## 2026-01-03 c", "## 2026-01-02 b", "## 2026-01-01 a"], "abc"),
        (["[23:58] a", "[00:03] b"], "ab"),
        (["[09:00] a", "[22:00] b"], "ab"),
        (["Dec 31 23:50:00 a", "Jan  1 00:02:00 b"], "ab"),
        (["2026-01-01 00:02 b", "2025-12-31 23:50 a"], "ab"),
        (["2026-03-01T10:00:00+02:00 a", "2026-03-01T09:00:00+00:00 b"], "ab"),
        (
            [
                '{"msg": "it is b", "ts": "2026-03-02T10:00"}',
                '{"msg": "it is a", "ts": "2026-03-01T10:00"}',
            ],
            "ab",
        ),
        (["job due at 11:00 is a", "job due at 9:00 is b"], "ab"),
        (["Customer: 7:00 a", "Agent: 6:00 b"], "ab"),
        (["Customer: c", "> Agent: a", "> Customer: b"], "abc"),
    ],
)
@pytest.mark.parametrize("space", [" ", "\xa0"])
def test_a_story_is_read_oldest_first(lines, order, space):
    story = oldest_first(story_of("\n".join(lines).replace(" ", space)))

    assert "".join(w for one in story for w in one.words if w in ("a", "b", "c")) == order


@pytest.mark.parametrize(
    "entry", [DEBIAN, GIT, GIT.replace("Author", "Merge: a b\nAuthor"), PATCH, RPM, MARKDOWN]
)
def test_an_entry_that_moves_keeps_its_own_order_and_its_spans(entry):
    falling, rising = ("\n\n".join(map(entry.format, one)) for one in ([3, 2, 1], [1, 2, 3]))

    story = oldest_first(story_of(falling))

    spans = [story.span(at, 0, len(one.text)) for at, one in enumerate(story)]
    assert [falling[s.start : s.end] for s in spans] == [one.text for one in story_of(rising)]
    assert story.context == falling

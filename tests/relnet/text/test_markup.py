"""Escapes and markup are read as their text, and spans point into what the user sent."""

import html
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relnet.text.markup import plain
from tests.helpers.support import make_query


def read(context):
    return [" ".join(one.words) for one in make_query(context, "Who?").story]


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("\x1b[1;36mINC-7\x1b[0m left\x1b[K", ["inc-7 left"]),
        ("#033[36mINC-7#033[0m left", ["inc-7 left"]),
        ("\x1b]8;;http://x.org\x1b\\Ada\x1b]8;;\x1b\\ left", ["ada left"]),
        ('{"msg": "It went to Jos\\u00e9 \\ud83d\\ude00"}', ["it went to josé 😀"]),
        ('{"msg": "\\u001b[1mAda\\u001b[0m went \\"out\\""}', ["ada went out"]),
        ('{"t": "10:25", "m": "Ada went out", "host": "a1"}', ["10:25 ada went out", "host a1"]),
        ('{"user": "ada", "bytes": 512}', ["user ada bytes 512"]),
        ('{"m": "half of one: \\ud83d"}', ["half of one"]),
        ('10:25 out {"msg": "it went to Jos\\u00e9"}', ["10:25 out it went to josé"]),
        ("<p>Ada left.</p><p>Bo <b>came</b></p>", ["ada left", "bo came"]),
        ("<style>p {a: b}</style>R&amp;D left<br>Bo came", ["r&d left", "bo came"]),
        ("<tr><td>Ada</td><td>left</td></tr>", ["ada left"]),
        ("**Ada left.** Bo saw [the `hall`](http://x.org).", ["ada left", "bo saw the hall"]),
        ("## Ada _left_", ["ada left"]),
    ],
)
def test_markup_is_read_as_its_text(text, sentences):
    assert read(text) == sentences


@pytest.mark.parametrize(
    "text",
    [
        "Ada <a@example.org> wrote List<String> and <none>",
        "<b> said that 2 * 3 * 4 < 25",
        "rm *.log and __init__ in snake_case_name",
        "deleted *.tmp and *.log* at */5 * * * * or */2*",
        "[10:00] <script> in a title\n[10:01] Ada left\n[10:02] a stray </script>",
        '{"not": JSON}',
        "see a?x=1&copy=2; or array[i](x)",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert plain(text).text == text


NAMES = st.sampled_from(["Ada", "José", "O'Neil", "R&D", "INC-7", "::1", "../a.log", "東京", "4.5"])
WRAPS = st.sampled_from(["{}", "\x1b[1m{}\x1b[0m", "**{}**", "<b>{}</b>", "[{}](/x)", "`{}`"])
PHRASES = st.lists(st.tuples(WRAPS, NAMES), min_size=1, max_size=5)
LINES = st.sampled_from(
    [
        str,
        "[10:25] {}.".format,
        "<li>{}</li>".format,
        lambda text: json.dumps({"ts": "10:25", "msg": f"it says that {text}", "n": 1}),
    ]
)


@settings(max_examples=200)
@given(st.lists(st.tuples(LINES, PHRASES), min_size=1, max_size=4), st.booleans(), st.booleans())
def test_the_span_of_any_token_gives_it_back_from_the_original(lines, is_list, is_escaped):
    escape = html.escape if is_escaped else str
    texts = [line(" ".join(w.format(escape(n)) for w, n in phrase)) for line, phrase in lines]
    context = texts if is_list else "\n".join(texts)

    story = make_query(context, "Who?").story

    for at, sentence in enumerate(story):
        for start, end in zip(sentence.starts, sentence.ends, strict=True):
            span = story.span(at, start, end)
            original = (context[span.index] if is_list else context)[span.start : span.end]
            assert html.unescape(json.loads(f'"{original}"')) == sentence.text[start:end]


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*'ab1 .\n*_`<>/&;"{}:,\\[]()#\x1b\u00ad', "<p>", "</p>"]), max_size=30
    )
)
def test_any_text_has_tokens_whose_spans_lie_within_it_in_order(pieces):
    story = make_query(text := f"a {''.join(pieces)}", "Who?").story

    spans = [
        story.span(at, *token)
        for at, one in enumerate(story)
        for token in zip(one.starts, one.ends, strict=True)
    ]

    edges = [edge for span in spans for edge in (span.start, span.end)]
    assert edges == sorted(edges)
    assert len(spans) == sum(len(one.words) for one in story)
    assert edges[-1] <= len(text)

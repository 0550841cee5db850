"""How new models split text. `test_text.py` has the first release's way, which archives keep."""

import textwrap
import time
from itertools import pairwise

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from relnet.legacy.quantities import as_written
from relnet.text.characters import as_seen
from relnet.text.markup import plain
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Tokeniser
from relnet.text.values import Kind, dates_are_day_first, kind_of
from tests.helpers.support import make_query
from tests.helpers.texts import ANY_TEXTS, INVISIBLE, PIECES

TOKENISER = Tokeniser()
TEXTS = st.lists(PIECES, max_size=40).map("".join)


def words(text):
    return list(TOKENISER.tokenise(text).words)


def sentences(text):
    return [text[start:end] for start, end in TOKENISER.sentence_spans(text)]


@pytest.mark.parametrize(
    ("kind", "tokens"),
    [
        (Kind.ID, "INC-20464 bay-5 db_03 1:2.3-4 12kg 1/2 00:1a:2b:3c:4d:5e"),
        (Kind.NUMBER, "7 -5 .5 3.5 1,000 1.234.567 1.234,5 1'000 ١٢٣"),
        (Kind.AMOUNT, "$4.50 $19,570.00 -$3 5€ 12% £.5"),
        (Kind.DATE, "2024-03-30 03/04/2024 30.03.2024 2026-07-20T10:25:00Z"),
        (Kind.TIME, "9:05 10:25:00.123"),
        (Kind.VERSION, "v1.2 4.18.1"),
        (Kind.ADDRESS, "josé.álvarez@acme.io https://x.io/a?b=c&d=1 /var/log/app.log ~/notes"),
        (Kind.WORD, "C C# C++ A+ A- R&D Jean-Luc सीता キッチン"),
    ],
)
def test_a_value_is_one_token_wherever_it_stands(kind, tokens):
    for token in tokens.split():
        for frame in ("{}", "It is {}.", "See ({}), then go.", 'Is it "{}"?', "x = {}; y"):
            text = frame.format(token)
            sentence = TOKENISER.tokenise(text)

            assert sentences(text) == [text]
            assert text[slice(*sentence.find([TOKENISER.fold(token)]))] == token
        assert kind_of(TOKENISER.fold(token)) == kind, token


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("[2026-07-20 10:25] owner=alice #12", "2026-07-20|10:25|owner|=|alice|#|12"),
        ("It cost 14 500 € in all", "it|cost|14 500|€|in|all"),
        ("Bays 14 500 and 3", "bays|14|500|and|3"),
        ("O'Neil's Ltd. last", "o|neil|s|ltd|last"),
        ("美咲はキッチンに100円INC-2を", "美|咲|は|キッチン|に|100|円|inc-2|を"),
        ("李明去了厨房。", "李|明|去|了|厨|房"),
        ("ไปที่ห้อง", "ไป|ที่|ห้|อ|ง"),
        ("철수는 왔다", "철|수|는|왔|다"),
        ("done ✅ ...", "done|✅"),
    ],
)
def test_text_is_cut_into_words_values_symbols_and_unspaced_characters(text, wanted):
    assert words(text) == wanted.split("|")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("O\u2019Neil", "o'neil"),
        ("gar\u00adden", "GAR\u200bDEN"),
        ("Cafe\u0301", "CAF\u00c9"),
        ("\uff29\uff2e\uff23\uff0d\uff17", "INC\u20117"),
        ("İzmir", "izmir"),
        ("cellar.", "Cellar"),
        ("Bluefin Ltd.", "bluefin  ltd"),
    ],
)
def test_answers_that_read_the_same_are_the_same(one, other):
    assert TOKENISER.key(one) == TOKENISER.key(other)


def test_answers_that_differ_by_a_symbol_differ():
    answers = ["C", "C#", "C++", "A", "A+", "A-", "5", "-5", ".5", "$5", "€5", "5%", "+", "-", "?"]

    assert len(set(map(TOKENISER.key, answers))) == len(answers)


@pytest.mark.parametrize(
    "wanted",
    [
        "Prof. Lee went home.|Ada gave it to Max.|Did Bo?|Yes!",
        "A is left of B.|B is above C.",
        "Mary J. Okafor went to the garden.|Bo left.",
        "Sold by Sofunu Ltd. last week.|The sofa was sold by Dusabe Inc.|The end.",
        "ada left.|dr. lee took it.|it went to hq.|it is 5 p.m. now",
        "DR. LEE TOOK IT.|X IS LEFT OF K.|K IS ABOVE B.|ADA LEFT.",
        'He is 6" tall.|Bo is 5" tall.|It\'s Bo\'s.|Ada said "Go."|Ok.',
        "Mail a@b.org.|Then go to x.io/a?b=c.|It weighs 3.5 kg.|Bo left.",
        "The answer is no.|It fell 3 ft.|Ada is in Lab 3.|3 fell.",
        "Capt. Ito left.|No. 5 is here.|Di is at St. Mary's Clinic.|The end.",
        "Ada is in Cold Room B.|Hannah Kim is out.|Bo gave it to Mary J. Okafor.|Cy left.",
        "Cy gave it to Al K. Ito for the night.|J. R. R. Tolkien wrote it.",
        "Mary at 5 p.m. went to the garden.|At 5 p.m. Ada left.|Bo left at 3 p.m.|Cy came.",
        "Mary went to the kitchen.|John moved to the office.|Mary\ntravelled to the garden.",
        "Mary went to the kitchen.|John gave the milk to\nSandra.|Sandra went to the hallway.",
        "सीता गयी।|राम आया॥|कौन",
        "สมชายไปที่ห้องครัว|สมหญิงไปที่สวนสาธารณะ",
    ],
)
def test_prose_is_cut_at_its_stops_but_not_at_abbreviations_or_wrapped_lines(wanted):
    assert sentences(wanted.replace("|", " ")) == wanted.split("|")


@pytest.mark.parametrize(
    "wanted", ["美咲は台所に行った。|直子は病院に行った。", "Ada left.|Chen came"]
)
def test_a_sentence_can_end_without_a_space(wanted):
    assert sentences(wanted.replace("|", "")) == wanted.split("|")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n\n"])
@pytest.mark.parametrize(
    "lines",
    [
        ["ada opened x", "bo closed x", "any lunch?"],
        ["Ada opened X", "Bo closed X", "Cy left."],
        ["[10:25] INC-1 opened by Ada Lee", "[10:26] it was assigned to Bo", "[10:31] Bo left."],
        ["- buy milk", "- call Dr. Lee", "- go home."],
        ["Ada Lee: who has it", "Bo: not me", "Cy: I do."],
    ],
)
def test_each_line_of_a_log_is_a_sentence(lines, line_end):
    assert sentences(line_end.join(lines) + line_end) == lines


@pytest.mark.parametrize("width", range(24, 100, 5))
def test_prose_is_split_the_same_at_whatever_width_it_is_wrapped(width):
    wanted = [
        "Ada Okafor signed for the parcel at the north depot.",
        "It was insured for $1,249.50.",
        "Later that day Dr. Lee drove it to the customs shed.",
        "Bruno left.",
        "Nobody has seen it since then.",
    ]

    assert list(map(as_seen, sentences(textwrap.fill(" ".join(wanted), width)))) == wanted


def test_a_lists_entry_is_split_into_sentences_that_keep_its_number():
    query = make_query(["Ada left. Bo came.", "", "Cy left"], "Who?")

    assert [sentence.text for sentence in query.story] == ["Ada left.", "Bo came.", "Cy left"]
    assert list(map(query.story.place, range(3))) == [0, 0, 2]


@given(st.lists(ANY_TEXTS, min_size=1, max_size=3), st.booleans())
@example(["\u00adİﬁ gar\u00adden.\u200b ß\r\nx"], False)
def test_every_tokens_span_gives_its_text_in_the_context_as_it_was_given(texts, is_list):
    entries = [*texts, "End"]
    context = entries if is_list else "\n".join(entries)

    query = make_query(context, "Who?")

    places = []
    for number, sentence in enumerate(query.story):
        for word, start, end in zip(sentence.words, sentence.starts, sentence.ends, strict=True):
            span = query.story.span(number, start, end)
            text = (context[span.index] if is_list else context)[span.start : span.end]
            assert TOKENISER.fold(text).removesuffix(".") == word
            places += (span.index, span.start), (span.index, span.end)
    assert places == sorted(places)


@given(ANY_TEXTS)
def test_splitting_loses_no_letter_or_digit(text):
    def letters(text):
        return [char for char in text if char.isalnum() and words(char)]

    found = map(TOKENISER.tokenise, sentences(text))
    tokens = (one.text[a:b] for one in found for a, b in zip(one.starts, one.ends, strict=True))

    assert letters("".join(tokens)) == letters(text)


@given(TEXTS, st.lists(st.tuples(st.integers(0, 80), st.sampled_from(INVISIBLE)), max_size=8))
def test_invisible_characters_change_nothing(text, insertions):
    marked = text
    for place, char in insertions:
        marked = marked[:place] + char + marked[place:]

    assert list(map(words, sentences(marked))) == list(map(words, sentences(text)))


def check_time_is_linear(unit, end="x!y"):
    def seconds(length):
        text, started = f"x {unit * (length // len(unit))}{end}", time.thread_time()
        plain(text), sentences(text), list(map(kind_of, words(text))), as_seen(text)
        return time.thread_time() - started

    # Quadratic time would be 64 times as long. A pause seldom falls in all of three tries.
    assert any(seconds(16_000) < 24 * seconds(2_000) + 0.01 for _ in range(3))


@pytest.mark.parametrize(
    "unit",
    [".", " ", "\n", ")", "a.", "A. ", "Dr. ", "1,", "123 ", "a:", "/a", "a@", "\u0316\u0301"],
)
def test_splitting_a_long_run_takes_linear_time(unit):
    check_time_is_linear(unit)


@pytest.mark.parametrize("unit", ["a1", "1h", "*a ", "[", "<a ", '{"a":', "&a", "\x1b]", "10:00 "])
def test_markup_and_values_take_linear_time(unit):
    check_time_is_linear(unit, end=":1:2")


@given(st.lists(PIECES | st.sampled_from(INVISIBLE), min_size=1, max_size=4))
def test_splitting_any_repeated_text_takes_linear_time(pieces):
    check_time_is_linear("".join(pieces))


@pytest.mark.parametrize(
    "rising",
    [
        "-$3 0.125 .5 4,50 12% $900 1,000 1.234,5 $1,234.75 1'500 $19,570.00 1.234.567",
        "2023-12-31 03/02/2024 2024-03-01 2024-03-01T09:00 01.04.2024",
        "9:05 10:25 10:25:01",
        "v1.2 1.9.3 1.10.0 v2.0",
    ],
)
def test_values_are_ordered_by_what_they_mean(rising):
    sizes = [one.size for one in as_written(TOKENISER.tokenise(rising), day_first=True).values()]

    assert len(sizes) == len(rising.split())
    assert all(smaller < larger for smaller, larger in pairwise(sizes))


def test_ids_and_words_have_no_order():
    assert not as_written(TOKENISER.tokenise("INC-7 a@b.org ten"), day_first=True)


def test_the_other_dates_say_whether_the_day_comes_first():
    assert dates_are_day_first(["03/04/2024", "30/04/2024", "2024-04-30"])
    assert not dates_are_day_first(["03/04/2024", "04/30/2024", "2024-04-30"])
    assert as_written(TOKENISER.tokenise("03/04/2024"), day_first=False)[0].size == (2024, 3, 4)


@pytest.mark.parametrize("form", ["{}issa", "kwa{}"])
def test_an_affix_that_alternates_on_several_stems_is_stripped_from_new_words_too(form):
    rooms = ["kitchen", "garden", "office", "bedroom"]

    stemmer = Stemmer.learn([{room, form.format(room), "is"} for room in rooms])

    assert stemmer.stem(form.format("cellar")) == stemmer.stem("cellar")
    assert len({stemmer.stem(room) for room in rooms}) == len(rooms)


def test_a_frequent_word_matches_its_other_form_without_a_rule():
    stemmer = Stemmer.learn([{"wolf", "wolfs", "the", "then"}] * 5)

    assert list(map(stemmer.stem, ["wolfs", "cats", "then"])) == ["wolf", "cats", "then"]


def test_ids_and_words_that_never_meet_are_not_stemmed():
    names = [{name + ending} for name in ("daniel", "paul", "martin") for ending in ("", "a")]
    ids = [{f"{team}-204", f"{team}-2041"} for team in ("inc", "ops", "sec")]

    assert not Stemmer.learn([*names, *ids] * 5)
    assert Stemmer(suffixes=("s",)).stem("inc-204s") == "inc-204s"

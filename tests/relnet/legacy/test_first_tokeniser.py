import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relnet.data.examples import ExactMatch
from relnet.errors import InputError, LimitError
from relnet.legacy.tokenisers import Tokeniser1
from relnet.legacy.version1 import fold
from relnet.tasks import task_list, task_name, task_order
from relnet.text.query import MAX_WORDS
from relnet.text.tokeniser import Tokeniser
from tests.helpers.support import make_query


def split_words(text, keep_case=False):
    return list(Tokeniser1(keep_case=keep_case).tokenise(text).words)


def split_sentences(text):
    return [text[start:end] for start, end in Tokeniser1().sentence_spans(text)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Where is  MARY? ", ["where", "is", "mary"]),
        ("3.5 kg, 1,000 crates, bay 7.", ["3.5", "kg", "1,000", "crates", "bay", "7"]),
        ("-4.5 or (.5), bay-5, 3-4...5", ["-4.5", "or", ".5", "bay", "5", "3", "4", "5"]),
        ("Cafe\u0301 CAF\u00c9 Stra\u00dfe", ["caf\u00e9", "caf\u00e9", "strasse"]),
        ("सीता रसोई में गयी।", ["सीता", "रसोई", "में", "गयी"]),
        ("می\u200cرود \u200cx\u200c", ["می\u200cرود", "x"]),
        ("அவள் வீட்டுக்குச் சென்றாள்.", ["அவள்", "வீட்டுக்குச்", "சென்றாள்"]),
        ("\ufeff... \ud800 _", []),
    ],
)
def test_words_are_folded_and_kept_whole(text, words):
    assert split_words(text) == words


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Ada left. Did she? Yes!", ["Ada left.", "Did she?", "Yes!"]),
        ("Ada left.Chen came", ["Ada left.", "Chen came"]),
        ("Ada left\r\n\r\nChen came\n", ["Ada left", "Chen came"]),
        ("It weighs 3.5 kg... 2 fell.", ["It weighs 3.5 kg.", "2 fell."]),
        ("सीता गयी। राम आया॥ कौन", ["सीता गयी।", "राम आया॥", "कौन"]),
        ("a\u06d4 b\u061f c\u1362 d", ["a\u06d4", "b\u061f", "c\u1362", "d"]),
        ("她走了。他来了。", ["她走了。", "他来了。"]),
    ],
)
def test_sentences_end_at_punctuation_and_line_ends(text, sentences):
    assert split_sentences(text) == sentences


@pytest.mark.parametrize("case", [str, str.lower, str.upper, str.title])
@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee took 3.5 kg.", "Ada gave Mrs. Osei the key.", "It went to Mr. Ito."],
        ["Ada left at 3 p.m.", "On day 2 Dr. Lee came home.", "Sgt. Ito is in St. Ives."],
        ["It fell 3 ft.", "Ada sold the TV.", "Chen ran to the gym.", "It went to HQ.", "Bo left."],
        ["X is left of K.", "K is above B.", "It weighs 2 kg.", "Ada left."],
        ["It is the first.", "Ada's is Ben's.", "Chen didn't.", "It is 1st.", "Bo left."],
    ],
)
def test_abbreviations_end_no_sentence_in_any_letter_case(sentences, case):
    wanted = [case(sentence) for sentence in sentences]

    assert split_sentences(" ".join(wanted)) == wanted


@given(st.text("Dr. \n3a!?"))
def test_splitting_into_sentences_loses_no_letter_or_digit(text):
    assert re.sub(r"\W", "", "".join(split_sentences(text))) == re.sub(r"\W", "", text)


@given(st.text("aZ 1.\u00e9\u0301\u00df\u212a", max_size=12))
def test_folding_equals_unicodes_own_with_or_without_accents(text):
    assert fold(text) == unicodedata.normalize("NFC", text.casefold())


def test_a_long_sentence_stays_whole():
    sentences = ["x" * length + " Dr. Lee left." for length in range(490, 510)]

    assert split_sentences(" ".join(sentences)) == sentences


def test_letter_case_can_be_kept():
    assert split_words("A is a Cafe\u0301", keep_case=True) == ["A", "is", "a", "Caf\u00e9"]
    assert ExactMatch(Tokeniser(keep_case=True), False).key(("A",)) == ("A",)


@pytest.mark.parametrize(
    ("words", "spelt"),
    [(["strasse"], "Straße"), (["o", "neil"], "O'Neil"), (["neil", "o"], None), (["ran"], None)],
)
def test_a_phrase_is_found_as_it_was_spelt(words, spelt):
    sentence = Tokeniser1().tokenise("Frank O'Neil took the Straße.")

    found = sentence.find(words)

    assert (found and sentence.text[slice(*found)]) == spelt


def test_an_endless_run_of_marks_is_never_sorted_as_a_whole():
    # Sorted, which takes quadratic time, the mark below would come before all those above.
    (word,) = split_words("x" + "\u0301" * 1_000 + "\u0316")

    assert word.index("\u0316") > 970


def test_running_text_and_a_list_make_the_same_query():
    as_list = make_query(["Ada left.", " ", "Chen came."], "Who?")

    assert make_query("Ada left. Chen came.", "Who?") == as_list


@pytest.mark.parametrize(("context", "question"), [("", "Who?"), ([], "Who?"), ("Ada left.", "?")])
def test_a_story_and_a_question_need_words(context, question):
    with pytest.raises(InputError, match="no words"):
        make_query(context, question)


def test_limits_are_inclusive(monkeypatch):
    monkeypatch.setattr("relnet.text.query.MAX_SENTENCES", 50)
    longest = "a " * MAX_WORDS
    assert len(make_query([longest] + ["a"] * 49, longest).story) == 50

    for context, question in [
        (["a"] * 51, "a"),
        (["Go on. Go on."] * 26, "a"),
        ("a\n" * 51, "a"),
        ("a", longest + "a"),
    ]:
        with pytest.raises(LimitError, match="the limit is"):
            make_query(context, question)


def test_order_counts_only_in_ordered_answers():
    assert ExactMatch(Tokeniser(), False).key(("n", "E")) == ("n", "e")
    assert ExactMatch(Tokeniser(), True).key(("n", "E")) == ("e", "n")


def test_tasks_are_named_as_users_type_them():
    assert task_list("1, QA4,06,parcels,qa1") == ["qa1", "qa4", "qa6", "parcels"]
    assert task_list(" ALL") is None
    assert sorted(["qa10", "qa2", "a"], key=task_order) == ["a", "qa2", "qa10"]


@pytest.mark.parametrize("name", ["", "../x", "a/b", "a b", "1-3", "a" * 64, "all", "a\nb"])
def test_bad_task_names_are_refused(name):
    with pytest.raises(InputError):
        task_name(name)

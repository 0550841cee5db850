import pytest

from relnet.examples import Example
from relnet.models.recurrent.lexicon import (
    OpenVocabulary,
    Symbols,
    count_words,
    find_classes,
    match_weights,
)
from relnet.text.selection import Selector
from relnet.text.tokeniser import Tokeniser
from tests.support import make_query

TOKENISER = Tokeniser()
VOCABULARY = OpenVocabulary(["ada", "room", "s", "the"])


def examples(*cases):
    return [
        Example(make_query(tuple(story.split(". ")), "the?"), answer) for story, answer in cases
    ]


def test_only_items_that_cannot_always_be_copied_get_a_class():
    train = examples(
        ("Ada is in the Living Room", ("living room", "Ada")),
        ("The cat sat", ("cat", "Yes")),
        ("The cats sat", ("cat",)),
        ("She got an A+", ("A+",)),
        ("Far away" + ". Then more" * 50, ("far",)),
    )

    assert find_classes(train, TOKENISER) == ["A+", "cat", "Yes"]


def test_rare_words_weigh_more_and_a_word_that_is_everywhere_nothing():
    holding, texts = count_words(
        [Selector(window=40).select(make_query("the ada room. the room s. the room", "the?"))]
    )

    unseen, _, ada, room, _, the = match_weights(VOCABULARY, holding, texts)

    assert ada > unseen > room > the == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Jean-Luc O'Brien", ["jean-luc", "o'brien"]),
        ("Ada-Mae, the-room", ["ada-mae", "the", "room"]),
        ("Zoe's", ["zoe", "s"]),
    ],
)
def test_a_new_compound_stays_whole_unless_it_is_made_of_known_words(text, words):
    assert list(VOCABULARY.words_of(TOKENISER.tokenise(text))) == words


@pytest.mark.parametrize(
    "answer", [("Ada",), ("A+",), ("O'Brien", "Yes"), ("İzmir, Türkiye", "3.5 kg", "Living Room")]
)
def test_an_answer_comes_back_from_its_ids_as_it_was_spelt(answer):
    story = ["Ada and O'Brien left İzmir, Türkiye.", "The Living Room got 3.5 kg."]
    symbols = Symbols(VOCABULARY, ["A+", "Yes"], TOKENISER)

    items = symbols.items(symbols.of_answer(tuple(item.casefold() for item in answer)))

    assert (
        tuple(symbols.spell(item, list(map(TOKENISER.tokenise, story))) for item in items) == answer
    )


def test_a_copied_phrase_and_its_class_are_one_answer():
    symbols = Symbols(VOCABULARY, ["living room"], TOKENISER)

    as_class = symbols.of_answer(("living room",))

    assert len(as_class) == 2
    assert symbols.items(symbols.of_text(TOKENISER.tokenise("Living room"))) == symbols.items(
        as_class
    )

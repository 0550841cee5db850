"""What the default model works out from the training text before it trains."""

import pytest

from relnet.data.examples import Example
from relnet.legacy.compounds import CompoundVocabulary
from relnet.legacy.tokenisers import Tokeniser1
from relnet.networks.recurrent.constants import Column
from relnet.networks.recurrent.features import TOKEN_FEATURES, TokenTable
from relnet.networks.recurrent.lexicon import (
    choose_features,
    choose_words,
    count_words,
    find_classes,
    match_weights,
)
from relnet.networks.recurrent.renaming import Renamer, answers_to_rename
from relnet.networks.recurrent.routes import Routes
from relnet.networks.recurrent.selection.selector import Selector
from relnet.networks.recurrent.spec import RecurrentSpec, Sizes
from relnet.networks.recurrent.spelling import spell
from relnet.networks.recurrent.symbols import Symbols
from relnet.text.cases import Case
from relnet.text.names import Names
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Tokeniser
from relnet.text.values import Kind
from relnet.text.vocabulary import Vocabulary
from tests.helpers.support import make_query

TOKENISER = Tokeniser()
VOCABULARY = Vocabulary(["ada", "room", "s", "the"])


def examples(*cases):
    return [
        Example(make_query(tuple(story.split(". ")), "the?"), answer) for story, answer in cases
    ]


def excerpt(story, question="the?"):
    return Selector(window=40).select(make_query(story, question))


def test_only_items_that_cannot_always_be_copied_get_a_class():
    train = examples(
        ("Ada is in the Living Room", ("living room", "Ada")),
        ("The cat sat", ("cat", "Yes")),
        ("The cats sat", ("cat",)),
        ("She got an A+ and $4.50", ("A+", "$4.50")),
        ("Far away" + ". Then more" * 50, ("far",)),
    )

    selector = Selector(window=40)
    read = [(selector.select(one.query), one.answer) for one in train]
    assert find_classes(read, TOKENISER, selector) == ["cat", "Yes"]


def test_rare_words_weigh_more_and_a_word_that_is_everywhere_nothing():
    holding, texts = count_words([excerpt("the ada room. the room s. the room")])

    unseen, _, ada, room, _, the = match_weights(VOCABULARY, holding, texts)

    assert ada > unseen > room > the == 0


def test_a_rare_word_or_id_gets_no_vector_however_often_its_story_is_asked_about():
    stories = [excerpt(f"Ada took INC-{number} to bay 7.") for number in range(100)]

    words, rare_words = choose_words([*stories, *[excerpt("Zoe took INC-1.")] * 50])

    assert (words, rare_words) == (["7", "ada", "bay", "the", "to", "took"], ["zoe"])


@pytest.mark.parametrize(("distinct", "has_vectors"), [(20, True), (21, False)])
def test_a_small_set_of_codes_gets_vectors_as_words_do(distinct, has_vectors):
    # Each code is in 3% of the stories, which is too few for any other value.
    stories = [excerpt(f"Ada left for INC-{number}.") for number in range(1_000)]
    stories[: 30 * distinct] = [
        excerpt(f"INC-{number} has grade {number % distinct}.") for number in range(30 * distinct)
    ]

    assert ("7" in choose_words(stories)[0]) == has_vectors


@pytest.mark.parametrize(("question", "unmatched"), [("Who?", [Kind.DATE]), ("{}?", [])])
def test_the_date_on_every_line_links_no_lines_unless_questions_give_dates(question, unmatched):
    logs = [
        excerpt([f"{day} Ada paid ${9 - n} for X-{n}" for n in range(4)], question.format(day))
        for day in ("01/13/2026", "01/14/2026")
    ]

    spec = choose_features(logs)

    assert (spec.unmatched, spec.compared, spec.day_first) == (unmatched, [Kind.NUMBER], False)


@pytest.mark.parametrize(
    ("story", "question", "compared"),
    [
        ("09:10 Ada left. 09:25 Bo left.", "Who left?", []),
        ("09:25 Ada left. 09:10 Bo left.", "Who left?", [Kind.TIME]),
        ("09:10 Ada left. 09:25 Bo left.", "Who left before 09:30?", [Kind.TIME]),
    ],
)
def test_values_that_only_rise_are_compared_only_if_asked_about(story, question, compared):
    assert choose_features([excerpt(story, question)]).compared == compared


def test_values_are_ranked_by_size_and_not_by_spelling():
    read = excerpt("Ada has $900. Bo has $1,000.00. Cy has $1000. Di has -5.")
    table = TokenTable(choose_features([read]), VOCABULARY.id)

    rows = [table.rows(sentence)[-1] for sentence in read.sentences]

    assert [table.columns()[row][Column.VALUE_RANK] for row in rows] == [2, 3, 3, 1]


@pytest.mark.parametrize("name", sorted(TOKEN_FEATURES.keys() - {"role", "mention"}))
def test_a_feature_gives_each_token_a_category_within_its_size(name):
    story = "Ada's cats paid $4.50, at 10:25: INC-7 (v1.2) -> a@b.org 2026-01-02 公園 12."
    spec = choose_features([read := excerpt(story, "Ada paid INC-7?")])
    spec.stemmer, spec.routes = Stemmer(suffixes=("s",)), Routes(frozenset(["s", "paid", "at"]))
    sentence, _ = spec.marked(read.texts)
    spec.shapes = ["inc-0"]

    categories = TOKEN_FEATURES[name].compute(sentence, spec)

    assert len(categories) == len(sentence.words)
    assert 0 <= min(categories) < max(categories) < TOKEN_FEATURES[name].size


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Jean-Luc O'Brien", ["jean-luc", "o'brien"]),
        ("Ada-Mae, the-room", ["ada-mae", "the", "room"]),
        ("Zoe's", ["zoe", "s"]),
    ],
)
def test_a_first_release_model_keeps_a_compound_whole_unless_it_knows_its_words(text, words):
    vocabulary = CompoundVocabulary(VOCABULARY.words)

    assert list(vocabulary.words_of(Tokeniser1().tokenise(text))) == words


@pytest.mark.parametrize(
    "item", ["Ada", "A+", "O'Brien", "İzmir, Türkiye", "3.5 kg", "Living Room", "Acme (UK)"]
)
def test_a_copied_item_is_spelt_as_in_the_story_and_a_class_as_in_training(item):
    story = "Ada and O'Brien left İzmir, Türkiye. The Living Room got A+ and 3.5 kg at Acme (UK)."
    read, symbols = excerpt(story), Symbols(VOCABULARY, ["Yes"], TOKENISER)
    ids = symbols.of_answer(("yes", item.casefold()))
    newest_first = [one for text in reversed(read.sentences) for one in symbols.of_text(text)]
    sources = [newest_first.index(one) if one in newest_first else -1 for one in ids]

    named, copied = spell(
        symbols, read, ids, sources, spec=RecurrentSpec(Sizes(steps=1), [], [], max_symbols=9)
    )

    assert named[:2] == ("Yes", None)
    assert copied.text == story[copied.span.start : copied.span.end] == item


def test_a_copied_phrase_and_its_class_are_one_answer():
    symbols = Symbols(VOCABULARY, ["living room"], TOKENISER)

    as_class = symbols.of_answer(("living room",))

    assert len(as_class) == 2
    assert symbols.items(symbols.of_text(TOKENISER.tokenise("Living room"))) == symbols.items(
        as_class
    )


def test_names_are_capitalised_answers_or_else_many_phrases():
    states, people = ["open", "in progress", "INC-7", "EU"], [f"{a} lee" for a in "abcdefghij"]

    assert renamed_of([*states, "Ada Lee", "Bo"]) == {("ada", "lee"), ("bo",)}
    assert renamed_of([*states, *people]) == set()
    assert len(renamed_of([*people, *(f"{one}s" for one in people)])) == 20


def renamed_of(items):
    cases = [
        Case.of((query := make_query(f"It is {one}.", "Who?")).story, query, [one]) for one in items
    ]
    return answers_to_rename(items, TOKENISER, Names(cases))


def renamings(story, question, answer, seed=0):
    rename = Renamer({("ada", "lee"), ("bo", "kim")}, TOKENISER, Stemmer(), seed)
    renamed = [rename(Example(make_query(story, question), (answer,))) for _ in range(300)]
    return [
        (*(text.text for text in e.query.story), e.query.question.text, *e.answer) for e in renamed
    ]


def test_a_name_is_replaced_alike_in_story_question_and_answer_by_names_of_other_lengths():
    case = "Ada Lee paid $5. Bo Kim thanked Ada Lee.", "Whom did Bo Kim thank?", "Ada Lee"

    renamed = renamings(*case)

    for paid, thanked, question, payer in renamed:
        other = question.removeprefix("Whom did ").removesuffix(" thank?")
        assert (paid, thanked) == (f"{payer} paid $5.", f"{other} thanked {payer}.")
    assert {len(payer.split()) for *_, payer in renamed} == {1, 2, 3, 4}
    # A made-up name must be no hint that it is the answer.
    kept = [sum(name in texts[1] for texts in renamed) for name in ("Ada Lee", "Bo Kim")]
    assert kept[0] == pytest.approx(kept[1], abs=20)
    assert renamed == renamings(*case) != renamings(*case, seed=1)


def test_a_name_that_also_occurs_in_part_is_never_replaced():
    renamed = renamings("Ada Lee met Bo Kim. Then Ada left.", "Who left?", "Ada Lee")

    assert {answer for *_, answer in renamed} == {"Ada Lee"}
    assert not all("Bo Kim" in met for met, *_ in renamed)

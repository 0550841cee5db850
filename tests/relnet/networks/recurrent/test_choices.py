"""Questions whose values are known beforehand."""

import json

import pytest

import relnet
from relnet.data.choices import read_choices
from relnet.errors import InputError, TrainingWarning
from relnet.networks.recurrent.model import RecurrentModel
from relnet.registry.archive import Archive
from tests.helpers.takeaway import CHOICES, DISH, SIZE, chat, takeaway_records

RECORDS, VALID = takeaway_records(16), takeaway_records(2, seed=1)


def train(records=RECORDS, **options):
    return relnet.train(records, **{"valid": VALID, "choices": CHOICES, "epochs": 1} | options)


@pytest.fixture(scope="module")
def model():
    return train()


@pytest.mark.parametrize(
    ("said", "choice"),
    [
        ("moussaka", "Moussaka"),
        ("mousaka", "Moussaka"),
        ("moussakaa", "Moussaka"),
        ("gemüsemoussaka", "Moussaka"),
        ("creme brulee", "Crème Brûlée"),
        ("hotdog", "hot dog"),
        ("hot dogs", "hot dog"),
    ],
)
def test_a_value_that_no_label_had_is_found_and_spelt_as_its_list_spells_it(model, said, choice):
    story = chat("I would like paella.", "We also have risotto today.", f"I would like {said}.")

    given = model.ask(story, DISH, explain=True)

    assert given.answer == choice
    assert story[given.spans[0].start : given.spans[0].end] == said
    assert given.evidence[0].index == 2


def test_it_learns_whose_mention_counts_and_which_other_words_stand_for_a_value(model):
    story = chat("I would like paella.", "We also have hot dog today.", "A huge one will do.")

    assert [model.ask(story, one).answer for one in (DISH, SIZE)] == ["paella", "large"]


def test_every_answer_is_in_the_list_or_none(model):
    given = model.ask(chat("I would like sushi."), DISH, top_k=5)

    assert given.items == ()
    assert {item for items, _ in given.ranked for item in items} <= set(CHOICES[DISH])


def test_an_archive_keeps_its_lists_and_torch_answers_as_the_kernel_does(model, monkeypatch):
    story = chat("Make it hotdogs please.")
    monkeypatch.setenv("RELNET_COMPILED", "0")

    loaded = relnet.Predictor(Archive.unpack(model.archive.pack()))

    assert isinstance(loaded.answerer, RecurrentModel)
    assert loaded.choices == CHOICES
    assert loaded.ask(story, DISH).score == pytest.approx(model.ask(story, DISH).score, abs=1e-4)


def test_a_model_that_starts_from_it_keeps_its_lists(model):
    dishes = [one for one in RECORDS if one["question"] == DISH]
    shorter = {DISH.lower(): CHOICES[DISH][:-1]}

    taught = train(dishes, choices=shorter, start_from=model)

    assert taught.choices == {SIZE: CHOICES[SIZE]} | shorter
    assert taught.ask(chat("A huge one will do."), SIZE, min_score=0).answer == "large"


def test_other_lists_make_another_run_and_leaving_them_out_is_warned_of(tmp_path):
    options = {"store": tmp_path, "tolerance": 1}
    first, again = train(RECORDS[:40], **options), train(RECORDS[:40], **options)
    other = train(RECORDS[:40], **options, choices=CHOICES | {SIZE: ["small", "large", "tiny"]})

    with pytest.warns(TrainingWarning, match="leaves out the current version's choices"):
        train(RECORDS[:40], **options, choices=None)

    assert first.version == again.version != other.version


def test_a_label_that_is_not_in_its_list_is_reported_by_line(tmp_path):
    records = [*RECORDS[:30], {"context": chat("Sushi."), "question": DISH, "answer": "sushi"}]
    (path := tmp_path / "train.jsonl").write_text("\n".join(map(json.dumps, records)))

    with pytest.warns(TrainingWarning, match=r"choices: \S*train.jsonl:31: .sushi."):
        trained = train(path)

    assert trained.archive.description.data["train"] == 30


def test_such_a_label_in_validation_counts_as_a_mistake():
    valid = [*VALID, {"context": chat("Sushi."), "question": DISH, "answer": "sushi"}]

    with pytest.warns(TrainingWarning, match="sushi"):
        accuracy = train(valid=valid).archive.description.metrics["valid_accuracy"]

    assert accuracy == pytest.approx(len(VALID) / len(valid))


def test_letter_case_and_a_stray_list_among_the_labels_do_not_hide_a_mention():
    both = {
        "context": chat("Paella and risotto."),
        "question": DISH,
        "answer": ["paella", "risotto"],
    }

    trained = train([*RECORDS, both], keep_case=True)

    assert trained.ask(chat("I would like MOUSSAKA."), DISH).answer == "Moussaka"


def test_a_mention_is_found_far_back_in_a_long_chat(model):
    story = chat("I would like paella.", *(f"Remark {n}." for n in range(80)))

    assert model.ask(story, DISH, min_score=0).answer == "paella"


def test_a_mention_by_an_unknown_speaker_is_not_sure(model):
    assert model.ask("User: I would like paella.\nBot: Make it risotto please.", DISH).score < 0.7


def test_where_the_latest_mention_does_not_count_the_network_answers():
    def records(first, count):
        sizes = ["small", "large", "medium"]
        return [
            {
                "context": [f"Box {n} is {sizes[(n * at + at // 3) % 3]}." for n in (1, 2, 3)]
                + [f"Order {at} holds box {1 + at % 2}."],
                "question": "How big is the box that the order holds?",
                "answer": sizes[((1 + at % 2) * at + at // 3) % 3],
            }
            for at in range(first, first + count)
        ]

    lists = {"How big is the box that the order holds?": ["small", "large", "medium"]}

    trained = train(records(10, 200), valid=records(300, 30), choices=lists, epochs=25)

    assert trained.archive.description.metrics["valid_accuracy"] > 0.9


def test_a_question_with_a_slot_and_one_without_choices_share_a_model():
    def record(number, question, answer):
        story = [f"INC-{number} was closed by Ada.", f"INC-{number + 1} was reopened by Ada."]
        return {"context": story, "question": question.format(number), "answer": answer}

    records = [record(n, "What is the status of INC-{}?", "Closed") for n in range(100, 140, 2)]
    records += (record(n, "Who worked on INC-{}?", "Ada") for n in range(200, 240, 2))
    lists = {"what is the status of {ticket}": ["CLOSED", "REOPENED"]}

    trained = train(records, valid=records[::5], choices=lists, epochs=10)

    story = ["INC-7 was closed by Ada.", "INC-8 was reopened by Ada."]
    asked = ("What is the status of INC-7?", "Who worked on INC-7?")
    assert [trained.ask(story, one).answer for one in asked] == ["CLOSED", "Ada"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1, 2]", "must hold a list of values"),
        ("{}", "must hold a list of values"),
        ('{"q": "a"}', "must hold a list of values"),
        ('{"q": {"a": 1}}', "must hold a list of values"),
        ('{"q": [null]}', "must be text"),
        ('{"q": [" "]}', "has no values"),
        ('{"q": ["a",]}', "is not JSON"),
    ],
)
def test_a_file_of_another_shape_is_refused(tmp_path, text, message):
    (path := tmp_path / "choices.json").write_text(text)

    with pytest.raises(InputError, match=message):
        read_choices(path)


def test_numbers_keep_their_spelling_and_a_question_given_twice_keeps_both_lists(tmp_path):
    (path := tmp_path / "choices.json").write_text('\ufeff{"q": [1.50, " a  b"], "q": [2, "a b"]}')

    assert read_choices(path) == {"q": ["1.50", "a b", "2"]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"choices": {"Which drink?": ["tea"]}}, "name no question or field"),
        ({"model": "paper"}, "takes no choices"),
    ],
)
def test_choices_that_cannot_be_used_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        train(**options)

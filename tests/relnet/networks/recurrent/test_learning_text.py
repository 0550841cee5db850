"""What tiny real models learn from text with ids, amounts and other scripts."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import relnet
from relnet.data.files import find_tasks
from relnet.data.generator import generate_orders
from relnet.data.sources import read_source
from relnet.text.characters import as_seen
from tests.helpers.support import INPUTS
from tests.helpers.texts import ANY_TEXTS

pytestmark = pytest.mark.slow

PEOPLE = ["Ada", "Bruno", "Chen", "Dara", "Emil"]
ROOMS = ["kitchen", "garden", "office", "cellar", "studio"]


def as_records(examples):
    return [
        {"context": e.query.context, "question": e.query.question.text, "answer": e.answer}
        for e in examples
    ]


def learn(make, epochs):
    """Train on what `make` gives: a story, a question and a list of acceptable answers."""
    rng, fields = random.Random(0), ("context", "question", "answers")
    records = [dict(zip(fields, make(rng), strict=True)) for _ in range(1_000)]
    train = records[:800]
    unseen = [record for record in records[800:] if record not in train]
    predictor = relnet.train(train, test=unseen[:100], epochs=epochs, batch_size=32)
    assert predictor.archive.description.metrics["test_accuracy"] >= 0.95
    assert predictor.archive.description.warnings == []
    return predictor


@pytest.fixture(scope="module")
def task_1(babi):
    (files,) = find_tasks(babi, ["qa1"], "train")
    return relnet.train(as_records(files.read("train")[:3_000]), epochs=3)


@pytest.fixture(scope="module")
def orders():
    return relnet.train(as_records(generate_orders(train=1_500, held_out=0).train), epochs=8)


@pytest.mark.parametrize("file", sorted(INPUTS.glob("ask/*")), ids=lambda path: path.name)
def test_wrapped_lines_initials_and_odd_characters_do_not_change_an_answer(task_1, file):
    examples = read_source(file, file.name, task_1.parser(labelled=True))

    assert [one.items for one in task_1.ask_many(file)] == [one.answer for one in examples]


@pytest.mark.parametrize("amount", ["$4.50", "$1,204,000.00", "€18"])
def test_a_new_amount_is_copied_whole_from_its_own_place(orders, amount):
    lines = [f"[09:00] X-{number} was quoted at {amount}" for number in (7, 70, 700)]

    in_list, in_text = (orders.ask(c, "What does X-70 cost?") for c in (lines, "\n".join(lines)))

    start, before = lines[1].index(amount), len(lines[0]) + 1
    end = start + len(amount)
    assert in_list.answer == in_text.answer == amount
    assert in_list.spans == [relnet.Span(index=1, start=start, end=end)]
    assert in_text.spans == [relnet.Span(index=1, start=before + start, end=before + end)]


@pytest.mark.parametrize("name", ["Noor", "Siobhán O\u2019Neil", "Jean-Luc van der Meer"])
def test_a_new_name_of_any_length_comes_whole(orders, name):
    log = f"[09:00] {name} picked up X-1\n[09:05] X-2 was handed to Ada Ito"

    assert orders.ask(log, "Who has X-1?").answer == name


def test_new_ids_and_amounts_are_no_sign_of_drift_but_new_words_are(orders):
    familiar = orders.ask_many(as_records(generate_orders(train=100, held_out=0, seed=1).train))
    reworded = orders.ask("[23:59] Ada Ito mislaid X-1 a@b.org 2031-01-01", "Who has X-1?")

    assert [one.unknown_words for one in familiar] == [[]] * 100
    assert reworded.unknown_words == ["mislaid"]


@given(st.lists(ANY_TEXTS, min_size=1, max_size=3), st.booleans())
def test_whatever_is_answered_its_spans_give_its_items(orders, texts, is_list):
    entries = [f"{text} x" for text in texts]
    context = entries if is_list else "\n".join(entries)

    prediction = orders.ask(context, "Who has x?", min_score=0)

    copied = [(context[s.index] if is_list else context)[s.start : s.end] for s in prediction.spans]
    assert tuple(map(as_seen, copied)) == prediction.items != ()


def test_it_learns_to_give_no_answer_and_to_copy_one_of_several_alternatives():
    def make(rng):
        rooms = dict(zip(rng.sample(PEOPLE, 3), rng.sample(ROOMS, 3), strict=True))
        story, asked = [f"{p} is in the {room}." for p, room in rooms.items()], rng.choice(PEOPLE)
        answers = [f"their usual {rooms[asked]}", rooms[asked]] if asked in rooms else []
        return story, f"Where is {asked}?", answers

    predictor = learn(make, epochs=6)

    story = "Ada is in the attic. Chen is in the garden."
    found, absent = (predictor.ask(story, f"Where is {p}?").reply() for p in ("Ada", "Bruno"))
    assert (found["answer"], found["spans"]) == ("attic", [{"index": 0, "start": 14, "end": 19}])
    assert (absent["answer"], absent["items"], absent["spans"]) == ("", [], [])


@pytest.mark.parametrize(
    ("people", "places", "went", "where"),
    [
        ("李明 王芳 张伟 陈静", "厨房 花园 办公室 图书馆 车站", "{}去了{}。", "{}在哪里"),
        ("สมชาย มานี วิชัย ปิติ", "ห้องครัว สวน ตลาด โรงเรียน วัด", "{}เดินไปที่{} ", "{}อยู่ที่ไหน"),
    ],
    ids=["Chinese", "Thai"],
)
def test_it_learns_a_script_without_spaces(people, places, went, where):
    def make(rng):
        moves = dict(zip(rng.sample(people.split(), 3), rng.sample(places.split(), 3), strict=True))
        asked = rng.choice(list(moves))
        return "".join(map(went.format, moves, moves.values())), where.format(asked), [moves[asked]]

    story, question, (place,) = make(random.Random(1))

    (span,) = learn(make, epochs=6).ask(story, question).spans

    assert story[span.start : span.end] == place


def test_it_learns_to_compare_two_amounts_of_a_story():
    def make(rng):
        paid = dict(zip(rng.sample(PEOPLE, 2), rng.sample(range(1, 20_000), 2), strict=True))
        story = [f"{person} paid ${amount:,}." for person, amount in paid.items()]
        return story, "Who paid more?", [max(paid, key=paid.get)]

    predictor = learn(make, epochs=6)

    for ada, answer in (("$999,999.50", "Bruno"), ("$1,000,001", "Ada")):
        story = f"Ada paid {ada}. Bruno paid $1,000,000."
        assert predictor.ask(story, "Who paid more?").answer == answer


def test_it_matches_the_inflected_forms_of_words_that_it_never_saw():
    def make(rng, rooms=ROOMS):
        rooms, people = rng.sample(rooms, 3), rng.sample(PEOPLE, 3)
        story, asked = list(map("{} is {}issa.".format, people, rooms)), rng.randrange(3)
        return story, f"Who holds the {rooms[asked]}?", [people[asked]]

    predictor = learn(make, epochs=5)

    for seed in range(10):
        story, question, (person,) = make(random.Random(seed), ["attic", "porch", "lobby"])
        assert predictor.ask(story, question).answer == person

"""Free text that is always asked the same questions, and the copies that are trained on."""

import random
import string
from dataclasses import replace

import pytest
import torch

from relnet.answering.catalogue import untrained
from relnet.answering.scores.learning import untrained_judge
from relnet.config import TrainConfig
from relnet.networks.recurrent.padded_tokens import PaddedTokens
from relnet.networks.recurrent.reader import Reader
from tests.helpers.kernel import assert_same_update, dataset_of

FOODS = ["thai", "modern european", "polish", "cuban"]
FOOD, SEATS = "Which food is wanted?", "How many seats?"


def chats(question=lambda food: FOOD, *, is_prose=True):
    chance = random.Random(0)

    def chatter():
        letters = string.ascii_lowercase if is_prose else "a"
        return " ".join("".join(chance.choices(letters, k=6)) for _ in range(3))

    for seats, food in enumerate(FOODS * 6, start=2):
        story = [chatter(), f"Some {food} food for {seats} please", chatter(), f"So {food} it is"]
        yield {"context": story, "question": question(food), "answer": food}
        yield {"context": story, "question": SEATS, "answer": str(seats)}


def model_and_examples(records):
    dataset = dataset_of(list(records))
    model = untrained(dataset, TrainConfig())
    return model, dataset, model.augment(dataset.train, seed=0)


def test_a_copy_has_another_value_of_its_field_throughout_and_numbers_stay():
    model, dataset, examples = model_and_examples(chats())
    copies = list(zip(examples, [*dataset.train] * 6, strict=True))[len(dataset.train) :]

    assert not model.spec.sizes.follow_matches
    for copy, original in copies:
        texts = [sentence.text for sentence in copy.query.story]
        if original.query.question.text == SEATS:
            assert (texts, copy.answer) == (list(original.query.context), original.answer)
        else:
            assert texts[1].startswith(f"Some {copy.answer[0]} food")
            assert texts[3] == f"So {copy.answer[0]} it is"
    assert sum(copy.answer != original.answer for copy, original in copies) > 30


@pytest.mark.parametrize(
    "records",
    [
        chats(is_prose=False),
        (one for one in chats("Is {} wanted?".format) if one["question"] != SEATS),
    ],
    ids=["templates", "questions with a blank"],
)
def test_other_data_still_follows_shared_words_and_gets_no_copies(records):
    model, dataset, examples = model_and_examples(records)

    assert model.spec.sizes.follow_matches
    assert len(examples) == len(dataset.train)


def test_the_kernel_gives_torchs_gradient_for_fields_and_for_shuffled_words():
    model, dataset, _ = model_and_examples(chats())
    model.net.reader.shuffled_share = 0.5

    assert_same_update(model, dataset, seed=0)


def test_shuffling_moves_words_within_their_own_text_and_never_padding():
    story_BSW, question_BW = torch.tensor([[[2, 3, 4, 5, 0, 0], [6, 7, 0, 0, 0, 0]]]), [[8, 9]]
    tokens, reader = PaddedTokens.of(story_BSW, torch.tensor(question_BW)), Reader(10, 8, 4)
    reader.shuffled_share = 1
    torch.manual_seed(0)

    read = tokens.word_U[reader.shuffled_order(tokens)].view(3, 6).tolist()

    assert [sorted(read[1][:4]), read[1][4:], read[2][2:]] == [[2, 3, 4, 5], [0, 0], [0] * 4]
    assert read[1][:4] != [2, 3, 4, 5]
    assert reader.eval().shuffled_order(tokens) is None


@pytest.mark.parametrize("training_quotes", [True, False])
def test_a_question_must_share_a_word_with_its_story_only_if_training_shows_it(training_quotes):
    def asked(count, verb):
        for food in FOODS * count:
            yield {"context": f"{verb} {food} food", "question": FOOD, "answer": food}
            yield {"context": f"{verb} 4 seats", "question": SEATS, "answer": "4"}

    other = {"context": "Thai please", "question": FOOD, "answer": "Thai"}
    train = dataset_of([*asked(5, "Want"), *[other] * 4 * (not training_quotes)])
    dataset = replace(train, valid=dataset_of(list(asked(1, "Need"))).train)

    judge = untrained_judge(untrained(dataset, TrainConfig()), dataset)

    assert (judge.common_words is not None) == training_quotes

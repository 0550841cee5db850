"""Labels that the stories have only with an ending."""

import random

import relnet

ROOMS = ["keittiö", "toimisto", "puutarha", "kellari"]


def records(count, seed):
    draw = random.Random(seed)
    for _ in range(count):
        people, rooms = draw.sample(["Aino", "Eero", "Liisa"], 3), draw.choices(ROOMS, k=3)
        story = [
            f"{a} on {b}{draw.choice(['ssa', 'lla'])}." for a, b in zip(people, rooms, strict=True)
        ]
        yield {
            "context": story,
            "question": f"Missä {people[(at := draw.randrange(3))]} on?",
            "answer": rooms[at],
        }


def test_such_a_label_is_copied_from_its_form_and_spelt_without_the_ending():
    model = relnet.train(
        list(records(300, 0)), valid=list(records(40, 1)), epochs=12, no_rules=True
    )
    story = ["Aino on kellarissa.", "Eero on keittiölla.", "Liisa on toimistossa."]

    given = model.ask(story, "Missä Eero on?")

    span = given.spans[0]
    assert (given.answer, story[span.index][span.start : span.end]) == ("keittiö", "keittiölla")
    assert not model.answerer.classes()
    taught = relnet.train(
        list(records(6, 2)), valid=list(records(40, 1)), start_from=model, epochs=1
    )
    assert taught.archive.description.metrics["valid_accuracy"] > 0.9

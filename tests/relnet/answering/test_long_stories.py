"""Long stories, from a file and from Python, with a tiny real model."""

import json
import random
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import pytest

import relnet
from relnet.data.generator import generate
from relnet.text.index import StoryIndex
from serving.config import LOOPBACK
from serving.supervisor.network import PREDICTION_PATH, call
from tests.helpers import support
from tests.helpers.long_stories import events, prose
from tests.helpers.support import RECURRENT_STORE, Server, json_lines

FACT, QUESTION = "Ada drove to the museum.", "Where is Ada?"
FILLER = [*prose(random.Random(0), 600), *events(random.Random(0), 400)]
STORY = [*FILLER[:100], "Ada walked to the market.", *FILLER[100:200], FACT, *FILLER[200:]]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    examples = generate("demo-where", train=1_200, held_out=0).train
    records = [
        {"context": e.query.context, "question": e.query.question.text, "answer": e.answer}
        for e in examples
    ]
    relnet.train(records, task="where", store=(folder := tmp_path_factory.mktemp("s")), epochs=10)
    return folder


@pytest.fixture(scope="module")
def model(store):
    return relnet.load(store, "where")


def test_spans_and_evidence_point_into_the_whole_story(model):
    text = " ".join(STORY)
    from_list, from_text = (model.ask(story, QUESTION, explain=True) for story in (STORY, text))

    for one in (from_list, from_text):
        assert (one.answer, one.truncated) == ("museum", True)
        assert one.score > 0.5
        assert (one.evidence[0].index, one.evidence[0].sentence) == (201, FACT)
        assert not {"the", *FILLER[0].lower().split()} & set(one.unknown_words)
    assert from_list.spans == [relnet.Span(index=201, start=17, end=23)]
    assert from_text.spans[0].start == text.index(FACT) + 17


def test_an_archive_of_the_first_release_still_reads_the_latest_sentences():
    old = relnet.load(RECURRENT_STORE, "demo-where")

    assert old.ask(STORY, QUESTION).ranked == old.ask(STORY[-40:], QUESTION).ranked


@pytest.mark.parametrize("as_context", [list, "\n".join])
def test_a_prepared_story_answers_as_the_whole_one_does_at_each_length(model, as_context):
    story = model.prepare(as_context(STORY[:10]))
    for start, end in ((10, 150), (150, 202), (202, len(STORY))):
        story.extend(as_context(STORY[start:end]))

        assert len(story) == end
        assert story.ask(QUESTION, explain=True) == model.ask(story.context, QUESTION, explain=True)
    assert story.context == model.parser().query(as_context(STORY), QUESTION).context


def test_a_further_question_indexes_nothing_again(model, monkeypatch):
    story = model.prepare(STORY)
    story.extend("Bruno cycled to the harbour.")
    monkeypatch.delattr(StoryIndex, "add")

    answers = story.ask_many([QUESTION, "Where is Bruno?"])

    assert [one.answer for one in answers] == ["museum", "harbour"]


def test_a_refused_addition_leaves_a_prepared_story_as_it_was(model):
    story = model.prepare()
    with pytest.raises(relnet.InputError, match="no words yet"):
        story.ask(QUESTION)
    story.extend(FACT)

    for bad in (["Ada walked to the market.", "half \ud83d"], [FACT, None]):
        with pytest.raises(relnet.InputError):
            story.extend(bad)

    assert (story.context, story.ask(QUESTION).answer) == ((FACT,), "museum")


@pytest.mark.slow
def test_a_count_scores_low_if_it_rests_on_more_events_than_are_read():
    rng = random.Random(0)

    def story(times, others):
        return rng.sample(["Ada rang."] * times + ["Bo rang."] * others, times + others)

    records = [
        {"context": story(n, rng.randint(1, 4)), "question": "How often did Ada ring?", "answer": n}
        for n in [1, 2, 3] * 150
    ]
    counter = relnet.train(records, valid=records[:60], window=8, epochs=25, no_rules=True)

    few, many = (counter.ask(story(n, 100), "How often did Ada ring?") for n in (2, 20))

    assert (few.answer, few.truncated) == ("2", True)
    assert few.score > 0.5 > many.score


def test_the_latest_state_scores_high_however_many_older_events_are_left_out(model):
    given = model.ask(["Ada walked to the market."] * 100 + [FACT], QUESTION)

    assert given.answer == "museum"
    assert given.score > 0.5


@pytest.mark.slow
def test_a_server_takes_100_000_words_and_answers_short_requests_meanwhile(store, model, tmp_path):
    text = " ".join([*STORY, *prose(random.Random(1), 10_500)])
    long = {"context": text, "question": QUESTION, "explain": True}
    expected = model.ask(text, QUESTION, explain=True).reply()

    def finished(body):
        return server.ask(body), time.monotonic()

    with Server(store, tmp_path / "log") as server, ThreadPoolExecutor(4) as pool:
        server.wait_until_ready()
        waiting = [pool.submit(finished, long) for _ in range(4)]
        wait(waiting, return_when=FIRST_COMPLETED)
        (_, short), short_at = finished({"context": FACT, "question": QUESTION})
        replies = [future.result() for future in waiting]

    assert len(text.split()) > 100_000
    assert short["answer"] == "museum"
    assert short_at < max(at for _, at in replies)
    for (status, reply), _ in replies:
        assert (status, reply["spans"], reply["truncated"]) == (200, expected["spans"], True)
        assert reply["evidence"][0]["index"] == 201


@pytest.mark.slow
def test_the_body_limit_is_an_option(store, tmp_path):
    body = {"context": [FACT] * 30, "question": QUESTION}

    with Server(store, tmp_path / "log", "--max-body-kib", 1) as server:
        assert server.wait_until_ready().ask(body)[0] == 200
        too_long = body | {"context": [FACT] * 60}
        assert call(LOOPBACK, server.port, PREDICTION_PATH, too_long)[0] == 413


def test_predict_shows_only_the_sentences_read(store):
    asked = ("--task", "where", "--context", " ".join(STORY), "--question", QUESTION, "--explain")

    done = support.relnet("predict", "--store", store, *asked)

    assert any(line.startswith(">") and line.endswith(FACT) for line in done.stdout.splitlines())
    assert len(done.stdout.splitlines()) < 45
    assert "of 1,002 sentences" in done.stderr


@pytest.mark.slow
def test_train_and_data_check_say_how_often_the_chosen_sentences_lack_the_answer(tmp_path):
    def record(n):
        moves = [f"Ada went to the room{n}.", *["Ada went to the hall."] * (n % 2 * 9)]
        return {"context": moves, "question": "Where was Ada first?", "answer": f"room{n}"}

    (tmp_path / "rooms.jsonl").write_text("\n".join(json.dumps(record(n)) for n in range(60)))
    check = ("data", "check", tmp_path / "rooms.jsonl", "--window", 4)

    trained = support.relnet(
        "train", "--data", "rooms.jsonl", "--window", 4, "--epochs", 1, "--no-rules", cwd=tmp_path
    )

    for shown in (support.relnet(*check).stdout, trained.stderr):
        assert "30 stories are longer than the window" in shown
        assert "lack the answer in 30 of them (100.0%)" in shown
    (found,) = json_lines(support.relnet(*check, "--json"))
    assert found["selection"] == {"long_stories": 30, "lack_answer": 30}

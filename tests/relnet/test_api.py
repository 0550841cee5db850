import json
import subprocess
import sys

import numpy
import pytest
import torch

import relnet
from relnet.data.generator import generate
from relnet.registry.store import open_store
from tests.helpers.records import records
from tests.helpers.support import RECURRENT_STORE, STORY, WHERE
from tests.helpers.support import relnet as command


@pytest.fixture(scope="module")
def predictor():
    return relnet.load(RECURRENT_STORE, "demo-where")


def test_every_public_name_exists_and_importing_the_package_loads_no_torch():
    code = "import relnet, sys; sys.exit('torch' in sys.modules)"

    assert all(getattr(relnet, name).__name__ == name for name in relnet.__all__)
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_many_questions_are_answered_in_order_as_each_is_alone(predictor):
    examples = generate("demo-where", train=300, held_out=0, seed=3).train

    many = predictor.ask_many(iter(records(examples)), top_k=2, explain=True)
    last = predictor.ask(examples[-1].query.context, examples[-1].query.question.text, top_k=2)

    assert [prediction.items for prediction in many] == [e.answer for e in examples]
    assert (many[-1].answer, many[-1].score) == (last.answer, pytest.approx(last.score))
    assert len(last.reply()["top_k"]) == 2
    assert many[-1].evidence
    assert predictor.ask_many([]) == []
    as_array = WHERE | {"context": numpy.array(["Ada drove to the market."])}
    assert predictor.ask_many([as_array])[0].answer == "market"


def test_a_saved_archive_answers_as_the_store_did(predictor, tmp_path):
    predictor.save(tmp_path / "model.mar")

    loaded = relnet.load_archive(tmp_path / "model.mar")

    assert loaded.ask_many([WHERE]) == predictor.ask_many([WHERE])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda p: p.ask(None, "Who?"), "'context' must be text"),
        (lambda p: p.ask(STORY, "Who?", top_k=0), "top_k must be at least 1"),
        (lambda p: p.ask_many([WHERE, {"context": STORY}]), r"records\[1\]: .*'question'"),
        (lambda p: relnet.load(RECURRENT_STORE, 1), "no model for qa1"),
        (lambda p: relnet.load_archive("nowhere.mar"), "cannot read nowhere.mar"),
        (lambda p: relnet.train(7), "must be a list of mappings"),
        (lambda p: p.ask_many(WHERE), "must be a list of mappings"),
        (lambda p: relnet.train([]), "records is empty"),
        (lambda p: relnet.train([WHERE | {"answer": float("nan")}]), "answer must be"),
        (lambda p: relnet.train([WHERE | {"answer": 1}]), "too few different stories"),
        (lambda p: relnet.train([], model="large"), "not one of recurrent, paper"),
        (lambda p: relnet.train([], window=0), "window must be from 1 to 200"),
        (lambda p: relnet.train([], attention_noise=float("nan")), "noise must be from 0"),
        (lambda p: relnet.train([], steps=33), "steps must be from 1 to 32"),
        (lambda p: relnet.train([], steps=2, model="paper"), "leave out steps"),
    ],
)
def test_bad_input_raises_an_input_error_that_names_the_cause(predictor, call, cause):
    with pytest.raises(relnet.InputError, match=cause):
        call(predictor)


@pytest.mark.slow
def test_records_train_the_same_model_as_a_file_of_them_and_it_is_published(tmp_path, request):
    threads = torch.get_num_threads()
    request.addfinalizer(lambda: torch.set_num_threads(threads))
    torch.set_num_threads(1)  # As the command does. Another number rounds differently.
    given = records(generate("demo-who", train=100, held_out=0).train)
    (tmp_path / "who.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in given))
    options = ["--epochs", 1, "--steps", 2, "--window", 3, "--keep-case", "--unordered-answers"]
    options += ["--batch-size", 32, "--attention-noise", 1]
    command("train", "--data", tmp_path / "who.jsonl", "--store", tmp_path, *options)
    from_file = open_store(str(tmp_path)).load("who")

    settings = {"epochs": 1, "steps": 2, "window": 3, "keep_case": True, "unordered_answers": True}
    settings["batch_size"] = 32
    quiet = relnet.train(given, **settings)
    settings["attention_noise"] = 1
    trained = relnet.train(
        given, test=given[:5], task="Who", store=tmp_path, force=True, **settings
    )

    described = from_file.description
    assert described.spec["sizes"]["steps"] == 2
    assert (described.window, described.tokeniser.keep_case) == (3, True)
    assert from_file.description.unordered_answers
    assert trained.archive.weights == from_file.weights != quiet.archive.weights
    assert from_file.description.training["settings"]["batch_size"] == 32
    assert trained.archive.description.data["test"] == 5
    assert relnet.load(tmp_path, "who").version == trained.version


@pytest.mark.slow
@pytest.mark.parametrize("model", ["recurrent", "paper"])
def test_keeping_case_tells_words_and_answers_apart(model):
    given = [{"context": f"Take {x}.", "question": "Which?", "answer": x} for x in "Aa"] * 8
    folded, kept = (
        relnet.train(given, valid=given, model=model, epochs=60, keep_case=keep_case)
        for keep_case in (False, True)
    )

    assert [prediction.answer for prediction in kept.ask_many(given[:2])] == ["A", "a"]
    assert kept.metric.key(("A",)) != kept.metric.key(("a",))
    assert kept.ask("TAKE a.", "Which?").unknown_words == ["TAKE"]
    assert folded.metric.key(("A",)) == folded.metric.key(("a",))
    assert folded.ask("TAKE a.", "Which?").unknown_words == []

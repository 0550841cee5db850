"""Tuning the encoder under the network: the smallest real one, from the Hugging Face hub."""

import contextlib
import os

import numpy as np
import pytest
import safetensors.numpy
import torch

import relnet
from relnet.config import Tuning
from relnet.networks.encoder.files import RECOMMENDED
from relnet.networks.encoder.hub import fetch_encoder
from relnet.networks.encoder.passages import Passages
from relnet.networks.encoder.pretrained import Encoder
from relnet.networks.encoder.tunable import TunableEncoder
from relnet.networks.encoder.tuned import TUNED_WEIGHTS, TunedEncoder
from relnet.networks.recurrent import tuning
from relnet.registry.archive import Archive
from relnet.release.gate import StoreConfig
from relnet.text.tokeniser import Tokeniser
from tests.helpers.takeaway import CHOICES, DISH, chat, takeaway_records

pytestmark = pytest.mark.slow

tokenise = Tokeniser().tokenise
RECORDS, VALID = takeaway_records(6), takeaway_records(1, seed=1)
STORY = chat("I would like paella.", "What else?", "Make it falafel please.")
TEXTS = [*map(tokenise, ["Ada took INC-204.", "She passed it on, unexpectedly.", "Who has it?"])]


def train(**options):
    defaults = {"valid": VALID, "encoder": RECOMMENDED, "tune": "top", "epochs": 2}
    return relnet.train(RECORDS, **defaults | {"no_rules": True, "device": "cpu"} | options)


@pytest.fixture(scope="module")
def encoder():
    return Encoder(fetch_encoder(RECOMMENDED)[1], "cpu")


@pytest.fixture(scope="module")
def model():
    return train()


@pytest.mark.parametrize("way", [Tuning.TOP, Tuning.LORA, Tuning.ALL])
def test_the_served_vectors_are_those_of_training(encoder, way):
    tunable, long = TunableEncoder(encoder, way, None), [*TEXTS[:2] * 40, TEXTS[2]]
    with torch.no_grad():
        for one in (one for one in tunable.parameters() if one.requires_grad):
            one.add_(0.01 * torch.randn_like(one))
        trained = tunable([TEXTS, long]).numpy()

    served = TunedEncoder(encoder, tunable.changed_weights()).read([TEXTS, long])

    in_order = np.concatenate([one for own in served for one in own[::-1]])
    np.testing.assert_allclose(in_order, trained, atol=0.03)
    assert np.abs(served[0][0] - encoder.vectors(TEXTS[:1])[0]).max() > 0.3


def test_a_sentence_is_read_with_the_question_and_what_came_before_but_not_after(encoder):
    first, second, question = TEXTS
    read = TunedEncoder(encoder, b"").read
    (whole,), (start,), (end,) = (
        read([TEXTS]),
        read([[first, question]]),
        read([[second, question]]),
    )
    (other,) = read([[first, tokenise("When was that?")]])

    np.testing.assert_allclose(start[0], whole[0], atol=0.01)
    assert min(np.abs(end[0] - whole[1]).max(), np.abs(other[0] - whole[0]).max()) > 0.3
    assert len(Passages(encoder.split, [TEXTS, [first, question]]).passages) == 1


def test_the_archive_holds_only_the_changed_layers_and_answers_without_torch(model):
    loaded = relnet.Predictor(Archive.unpack(model.archive.pack()))
    changed = safetensors.numpy.load(loaded.archive.contents[TUNED_WEIGHTS])

    assert {name.split(".")[2] for name in changed} == {"3", "4", "5"}
    assert not loaded.uses_torch
    excerpts = loaded.answerer.read([loaded.parser().query(STORY, DISH)])
    quick, plain = (
        one.answer(excerpts, 1, unordered=False, explain=True)[0]
        for one in (loaded.answerer, loaded.answerer.reference)
    )
    assert quick.answers == plain.answers
    assert quick.logits[0] == pytest.approx(plain.logits[0], abs=1e-3)


def test_a_model_that_starts_from_it_goes_on_tuning(model):
    taught = relnet.train(RECORDS, valid=VALID, start_from=model, epochs=1, no_rules=True)

    assert taught.archive.contents[TUNED_WEIGHTS] != model.archive.contents[TUNED_WEIGHTS]


def test_a_run_that_is_cut_off_while_tuning_goes_on_to_the_same_weights(
    model, tmp_path, monkeypatch
):
    monkeypatch.setattr("relnet.api.StoreConfig", lambda **_: StoreConfig(checkpoint_seconds=1e-9))
    loss, calls = tuning.TuningModel.loss, []

    def counted(self, *arguments):
        calls.append(self)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return loss(self, *arguments)

    monkeypatch.setattr(tuning.TuningModel, "loss", counted)
    with contextlib.suppress(KeyboardInterrupt):
        train(store=tmp_path, promote=False)
    resumed = train(store=tmp_path, promote=False)

    assert resumed.archive.contents[TUNED_WEIGHTS] == model.archive.contents[TUNED_WEIGHTS]
    assert calls.count(calls[-1]) == 2 * 6 - 4  # Two epochs of six updates, less those made.


def test_tuning_needs_an_encoder():
    with pytest.raises(relnet.InputError, match="give --encoder"):
        train(encoder=None)


def test_with_a_frozen_encoder_a_choice_is_found_by_its_meaning():
    lists = CHOICES | {DISH: [*CHOICES[DISH], "prawns"]}
    frozen = relnet.train(takeaway_records(16), choices=lists, encoder=RECOMMENDED, epochs=1)

    assert frozen.ask(chat("I would like shrimp."), DISH).answer == "prawns"


def test_the_hub_gets_no_telemetry_and_gives_no_kernels(encoder):
    assert (os.environ["HF_HUB_DISABLE_TELEMETRY"], os.environ["USE_HUB_KERNELS"]) == ("1", "0")


def test_no_tensor_is_made_on_the_default_device(encoder):
    tunable = TunableEncoder(encoder, Tuning.TOP, None)

    with torch.device("meta"):
        vectors = tunable([TEXTS])

    assert vectors.isfinite().all()


@pytest.mark.cuda
@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
def test_vectors_and_gradients_on_a_gpu_are_the_cpus(encoder, precision):
    results = []
    for device in ("cpu", "cuda"):
        tunable = TunableEncoder(encoder, Tuning.ALL, None).to(device)
        with torch.autocast("cuda", precision, enabled=precision == torch.bfloat16):
            vectors = tunable([TEXTS, TEXTS[1:]])
        vectors[:, 0].sum().backward()
        results.append((vectors.detach().cpu(), next(tunable.parameters()).grad.cpu()))

    for on_cpu, on_gpu in zip(*results, strict=True):
        assert torch.cosine_similarity(on_cpu.flatten(), on_gpu.flatten(), 0) > 0.99


@pytest.mark.cuda
def test_a_model_tuned_on_a_gpu_answers_alike_on_both():
    archive = train(device="cuda", epochs=20).archive

    on_cpu, on_gpu = (relnet.Predictor(archive, one).ask(STORY, DISH) for one in ("cpu", "cuda"))

    assert on_gpu.answer == on_cpu.answer
    assert on_gpu.score == pytest.approx(on_cpu.score, abs=0.05)

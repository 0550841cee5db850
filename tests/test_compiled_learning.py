"""The kernel's losses and gradients, against torch's autograd."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from relnet.config import RecurrentConfig, TrainConfig
from relnet.data.generator import generate
from relnet.data.records import RecordParser
from relnet.data.sources import read_source
from relnet.examples import Dataset
from relnet.models.catalogue import fit, untrained
from relnet.models.fitting import Fitting
from relnet.models.recurrent.compiled import machine_code
from relnet.models.recurrent.compiled.learning import compiled_loss
from relnet.models.recurrent.compiled.library import SWITCH
from relnet.runtime.hardware import Hardware

CPU = Hardware(torch.device("cpu"), torch.float32)
WORDS = ["Ada", "Bruno Lee", "took", "takes", "the", "lamp", "lamps", "INC-4", "12", "7", "10:25"]

texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(" ".join)
records = st.fixed_dictionaries(
    {
        "context": st.lists(texts, min_size=1, max_size=5) | st.lists(texts, min_size=33),
        "question": texts,
        "answer": st.lists(st.sampled_from([*WORDS, "yes", "no"]), max_size=2),
    }
)


def dataset_of(records):
    examples = read_source(records, "records", RecordParser(labelled=True))
    return Dataset(source="records", train=examples, valid=examples)


def assert_same_update(model, dataset, seed, *, stochastic=True):
    torch.manual_seed(seed)
    for parameter in model.net.parameters():
        parameter.data += 0.08 * torch.randn_like(parameter) * (parameter != 0)
    examples, rows = model.encode(dataset.train, dataset.metric), torch.arange(len(dataset.train))
    weights = {name: one for name, one in model.net.named_parameters() if one.requires_grad}
    model.start_training(stochastic=stochastic)

    torch.manual_seed(seed)
    expected = model.loss(examples, rows, CPU)
    torch.manual_seed(seed)
    losses, objective = compiled_loss(model)(examples, rows)

    torch.testing.assert_close(losses, expected.detach(), rtol=1e-3, atol=1e-4)
    ours, theirs = (
        torch.autograd.grad(loss, list(weights.values()), materialize_grads=True)
        for loss in (objective, expected.mean())
    )
    for name, one, other in zip(weights, ours, theirs, strict=True):
        # A ReLU's input within rounding of zero may fall on either side.
        assert (one - other).norm() <= 0.01 * other.norm() + 1e-5, name


@settings(max_examples=40)
@given(
    st.lists(records, min_size=1, max_size=5),
    st.integers(1, 4),
    st.sampled_from([0.0, 1.0]),
    st.booleans(),
    st.integers(0, 2**16),
)
def test_every_weight_gets_torchs_gradient(records, steps, noise, stochastic, seed):
    dataset = dataset_of(records)
    torch.manual_seed(seed)
    config = TrainConfig(model=RecurrentConfig(steps=steps, attention_noise=noise))

    assert_same_update(untrained(dataset, config), dataset, seed, stochastic=stochastic)


def test_stems_and_compared_values_get_theirs_and_little_memory_changes_nothing(monkeypatch):
    monkeypatch.setattr(machine_code, "_KEPT_BYTES", 64)
    things = ["lamp", "kettle", "ladder", "basket"]
    dataset = dataset_of(
        [
            {
                "context": f"Ada has {n + 9} {thing}s. Bo has {n} {thing}s. Cy broke a {thing}.",
                "question": f"Who has a {thing} more than {n + 3} times?",
                "answer": "Ada",
            }
            for n, thing in enumerate(things * 3)
        ]
    )
    model = untrained(dataset, TrainConfig())

    assert model.net.stem_gap
    assert model.net.compare
    with ThreadPoolExecutor(1) as new_thread:
        new_thread.submit(assert_same_update, model, dataset, 0).result()


def test_a_run_through_the_kernel_follows_torchs(monkeypatch):
    dataset, config = generate("demo-where", train=64, held_out=64), TrainConfig(epochs=2)
    ours = fit(dataset, config, Fitting(CPU)).epochs
    monkeypatch.setenv(SWITCH, "0")

    theirs = fit(dataset, config, Fitting(CPU)).epochs

    assert ours != theirs
    assert [e.train_loss for e in ours] == pytest.approx([e.train_loss for e in theirs], rel=1e-3)

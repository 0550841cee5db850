"""The kernel's losses and gradients, against torch's autograd."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from relnet.answering.catalogue import fit, untrained
from relnet.config import RecurrentConfig, TrainConfig
from relnet.data.generator import generate
from relnet.networks.fitting import Fitting
from relnet.networks.recurrent.compiled import machine_code
from relnet.networks.recurrent.compiled.library import SWITCH
from tests.helpers.kernel import CPU, assert_same_update, dataset_of, records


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

"""The fixed-shape updates that a GPU replays, tested on the CPU against the plain ones."""

import dataclasses
from functools import partial

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from relnet.answering.catalogue import fit, untrained
from relnet.config import ModelName
from relnet.networks.fitting import Fitting
from relnet.networks.hardware import Hardware
from relnet.networks.recurrent.features import TOKEN_FEATURES
from relnet.networks.training import updates
from tests.helpers.support import configured
from tests.helpers.training import (
    CPU,
    PLAIN,
    both_models,
    learn,
    one_sentence,
    prepare,
)

FIXED = dataclasses.replace(CPU, fixed_shapes=True)


def test_word_dropout_is_scaled_down_for_little_data():
    sets = PLAIN, dataclasses.replace(PLAIN, train=[*PLAIN.train] * 5)

    rates = [untrained(dataset, configured()).net.max_hiding for dataset in sets]

    assert rates == pytest.approx([0.3 * 200 / 900, 0.3])


def test_these_stories_use_every_part_of_the_default_model():
    model, _, _ = prepare(ModelName.RECURRENT, CPU)

    # The last four are found before any update, and reach it as more of the same.
    assert [*model.spec.features.names, "route", "role", "shape", "mention"] == list(TOKEN_FEATURES)
    assert None not in (model.net.stem_gap, model.net.compare)
    assert model.net.decoder.allow_empty


@both_models
@pytest.mark.slow
def test_fixed_shapes_learn_what_plain_batches_do(model):
    # In float64, since both optimisers turn a gradient's rounding error into a step of full size.
    plain, fixed = (
        learn(
            model, Hardware(CPU.device, torch.float64, is_on), stochastic=False, dtype=torch.float64
        )
        for is_on in (False, True)
    )

    torch.testing.assert_close(fixed, plain, atol=1e-6, rtol=1e-5)


class Recording(TorchDispatchMode):
    """The operations of a step with their very arguments, which is all that a CUDA graph holds."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(op.tags)
        if op is torch.ops.aten.index.Tensor:  # Only a mask makes its shape depend on the data.
            waits = any(index is not None and index.dtype == torch.bool for index in args[1])
        assert not waits, f"{op} would wait for the GPU"
        assert op is not torch.ops.aten.lift_fresh.default, "a tensor would be copied to the GPU"
        result = op(*args, **(kwargs or {}))
        self.calls.append((op, args, kwargs or {}, result))
        return result

    def replay(self):
        fresh = {}
        latest = partial(tree_map_only, torch.Tensor, lambda old: fresh.get(id(old), old))
        for op, args, kwargs, result in self.calls:
            again = op(*latest(args), **latest(kwargs))
            fresh.update(zip(map(id, tree_leaves(result)), tree_leaves(again), strict=True))


@both_models
@pytest.mark.parametrize("stochastic", [False, True])
@pytest.mark.slow
def test_a_recorded_step_never_waits_and_replays_on_other_rows(monkeypatch, model, stochastic):
    replayed = []

    class Replays(dict):
        def run(self, key, step):
            if key in self:
                replayed.append(key)
                with torch.no_grad():
                    self[key].replay()
            else:
                with Recording() as self[key]:
                    step()

    monkeypatch.setattr(updates, "CudaGraphs", Replays)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # Its LSTM hides its workspace.

    from_graphs = learn(model, dataclasses.replace(FIXED, cuda_graphs=True), stochastic=stochastic)

    assert len(replayed) >= 3
    torch.testing.assert_close(from_graphs, learn(model, FIXED, stochastic=stochastic))


@both_models
def test_a_batch_too_large_to_pad_is_learnt_as_it_is(monkeypatch, model):
    monkeypatch.setattr(updates, "_MAX_PADDED", 0)

    fixed, plain = (learn(model, hardware, stochastic=True) for hardware in (FIXED, CPU))

    torch.testing.assert_close(fixed, plain, atol=0, rtol=0)


def test_batches_take_few_shapes():
    _, steps, batches = prepare(ModelName.RECURRENT, FIXED)

    assert len({steps.shape(rows) for rows in batches}) <= 4 < len(batches) / 3


@both_models
def test_bfloat16_changes_the_losses_only_by_rounding(model):
    def first_losses(dtype):
        _, steps, (rows, *_) = prepare(model, dataclasses.replace(FIXED, dtype=dtype))
        return steps.run(rows, 1, stochastic=False)

    rounded, exact = map(first_losses, (torch.bfloat16, torch.float32))

    assert not torch.equal(rounded, exact)
    assert (rounded - exact).norm() < 0.02 * exact.norm()


@both_models
@pytest.mark.slow
def test_a_whole_run_learns_with_fixed_shapes(model):
    dataset = one_sentence([("red", ("a",)), ("dark blue", ("b",)), ("green", ("c",))])

    assert fit(dataset, configured(model=model, epochs=48), Fitting(FIXED)).best.valid_accuracy == 1

import copy

import pytest
import torch

from relnet.answering.catalogue import untrained
from relnet.config import ModelName
from relnet.networks.training.muon import Muon, orthogonalise
from relnet.networks.training.optimiser import Optimiser
from tests.helpers.support import configured
from tests.helpers.training import CPU, SMALL


@pytest.mark.parametrize("shape", [(2, 16, 48), (2, 48, 16)])
def test_orthogonalising_approaches_the_exact_result(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, vh = torch.linalg.svd(matrices, full_matrices=False)

    error = torch.linalg.matrix_norm(orthogonalise(matrices) - u @ vh, ord=2)

    assert error.max() < 0.35


def test_muon_follows_torchs_own():
    torch.manual_seed(0)
    start = [torch.randn(shape) for shape in [(8, 24), (8, 24), (24, 8)]]
    ours, theirs = ([torch.nn.Parameter(m.clone()) for m in start] for _ in range(2))
    muon = Muon(ours, weight_decay=0.3, dtype=torch.float32)
    reference = torch.optim.Muon(theirs, lr=0.01, weight_decay=0.3, adjust_lr_fn="match_rms_adamw")

    for _ in range(4):
        for mine, other in zip(ours, theirs, strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        muon.step(torch.tensor(0.01))
        reference.step()

    for first, mine, other in zip(start, ours, theirs, strict=True):
        assert (mine - other).norm() < 0.03 * (first - other).norm()  # Theirs rounds to bfloat16.


def test_the_other_weights_follow_torchs_adamw_at_a_changing_rate():
    torch.manual_seed(0)
    config = configured(model=ModelName.PAPER, adam_rate=0.1)
    model = untrained(SMALL, config)
    optimiser = Optimiser(model, config, CPU)
    ours = [model.net.emb.weight, model.net.f3.weight, model.net.f3.bias]
    theirs = copy.deepcopy(ours)
    reference = torch.optim.AdamW(theirs, weight_decay=config.weight_decay, foreach=False)

    for scale in (0.5, 1, 0.25):
        optimiser.set_scale(scale)
        optimiser.step(sum(weight.sin().sum() for weight in ours))
        reference.param_groups[0]["lr"] = 0.1 * scale
        reference.zero_grad()
        sum(weight.sin().sum() for weight in theirs).backward()
        torch.nn.utils.clip_grad_norm_(theirs, 1)
        reference.step()

    torch.testing.assert_close(ours, theirs)

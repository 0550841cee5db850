"""Holding the kernel's updates to torch's."""

import torch
from hypothesis import strategies as st

from relnet.data.examples import Dataset
from relnet.data.records import RecordParser
from relnet.data.sources import read_source
from relnet.networks.hardware import Hardware
from relnet.networks.recurrent.compiled.learning import compiled_loss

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

"""With `meta` as the default device and the model on the CPU, a tensor that is made without
`device=` fails, as it would beside a model on a GPU.
"""

import pytest
import torch

from relnet.answering.catalogue import fit, untrained
from relnet.answering.predictor import Predictor
from relnet.data.examples import Dataset
from relnet.data.records import RecordParser
from relnet.networks.fitting import Fitting
from relnet.networks.hardware import Hardware
from relnet.networks.recurrent.compiled.library import SWITCH
from relnet.networks.training.updates import make_updates
from relnet.release.packing import make_archive
from tests.helpers.support import configured

CPU = Hardware(torch.device("cpu"), torch.float32)
EXAMPLES = [
    RecordParser().record(
        {
            "context": f"Ada has {n} {thing}s. At 9:{10 + n} Bruno took {n // 2 + 7} to {place}.",
            "question": f"Where is the {thing}?",
            "answer": place,
        }
    )
    for n, (thing, place) in enumerate(
        (thing, place) for thing in ("key", "lamp", "coin") for place in ("hall", "north yard") * 4
    )
]
DATASET = Dataset(source="test", train=EXAMPLES, valid=EXAMPLES[:8])

both_models = pytest.mark.parametrize("name", ["recurrent", "paper"])


def test_the_data_turns_on_features_stems_and_comparisons():
    net = untrained(DATASET, configured()).net

    assert None not in (net.reader.features, net.stem_gap, net.compare)


@both_models
@pytest.mark.parametrize("fixed_shapes", [False, True])
def test_an_update_makes_its_tensors_on_the_models_device(name, fixed_shapes, monkeypatch):
    monkeypatch.setattr("relnet.networks.recurrent.tokens.MAX_MATCHES", 4)  # So that it applies.
    monkeypatch.setenv(SWITCH, "0")  # As on a GPU.
    config, hardware = configured(model=name), Hardware(CPU.device, CPU.dtype, fixed_shapes)

    def losses(default):
        torch.manual_seed(0)
        model = untrained(DATASET, config)
        with torch.device(default):
            examples = model.encode(DATASET.train, DATASET.metric)
        batches = model.batches(examples, 12, torch.Generator().manual_seed(0))
        updates = make_updates(model, examples, config, hardware)
        # Before the step itself, fixed shapes gather a batch's row numbers on the host.
        step = getattr(updates, method := "_step" if fixed_shapes else "_learn")

        def step_with_default(*args):
            with torch.device(default):
                return step(*args)

        setattr(updates, method, step_with_default)
        return [updates.run(rows, 1, stochastic=True) for rows in batches]

    torch.testing.assert_close(losses("meta"), losses("cpu"))


@both_models
def test_validation_ranking_and_evidence_make_their_tensors_on_the_models_device(name):
    config = configured(model=name, epochs=1)
    model = Predictor(
        make_archive("a", fit(DATASET, config, Fitting(CPU)), DATASET, config, CPU)
    ).answerer.reference
    excerpts = [model.select(example.query) for example in DATASET.valid]

    def results(default):
        with torch.device(default):
            examples = model.encode(DATASET.valid, DATASET.metric)
            loss_B, _ = model.eval_step(examples, torch.arange(8, device="cpu"))
            given = model.answer(excerpts, 3, unordered=False, explain=True)
            return loss_B.tolist(), [(one.answers, one.spans, one.evidence) for one in given]

    assert results("meta") == results("cpu")

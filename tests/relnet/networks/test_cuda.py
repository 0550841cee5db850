import dataclasses

import pytest
import torch

from relnet.answering.catalogue import fit
from relnet.answering.predictor import Predictor
from relnet.config import HardwareConfig, ModelName, Precision
from relnet.data.generator import generate
from relnet.networks.fitting import Fitting
from relnet.networks.hardware import Hardware, choose_hardware
from relnet.registry.store import open_store
from relnet.release.packing import make_archive
from tests.helpers import recurrent_nets as recurrent
from tests.helpers.paper_nets import make_batch, make_net, outputs_and_gradients
from tests.helpers.support import (
    FORMAT_1_STORE,
    RECURRENT_STORE,
    STORY,
    configured,
    json_lines,
    relnet,
)
from tests.helpers.training import both_models, learn, prepare

pytestmark = pytest.mark.cuda
PLAIN = Hardware(torch.device("cuda"), torch.float32)
FIXED = dataclasses.replace(PLAIN, fixed_shapes=True)
GRAPHS = dataclasses.replace(FIXED, cuda_graphs=True)


def test_outputs_and_gradients_equal_the_cpus():
    net, (story, question) = make_net(), make_batch([3, 20, 1, 8])
    on_cpu = outputs_and_gradients(net, net(story, question))

    net.cuda()
    on_gpu = outputs_and_gradients(net, net(story.cuda(), question.cuda()).cpu())

    torch.testing.assert_close(on_gpu, on_cpu, check_device=False)


def test_the_recurrent_nets_outputs_and_gradients_equal_the_cpus():
    net = recurrent.make_net(**recurrent.FULL)
    inputs = *recurrent.make_batch([3, 9, 1]), recurrent.answers(3), recurrent.make_table()
    on_cpu = recurrent.with_gradients(net(*inputs), list(net.parameters()))

    net.cuda()
    on_gpu = recurrent.with_gradients(
        net(*(part.cuda() for part in inputs)).cpu(), list(net.parameters())
    )

    torch.testing.assert_close(on_gpu, on_cpu, check_device=False)


@both_models
@pytest.mark.parametrize("hardware", [FIXED, GRAPHS], ids=str)
def test_fixed_shapes_and_their_graphs_give_the_losses_of_plain_batches(model, hardware):
    plain, fast = (learn(model, way, stochastic=False)[0] for way in (PLAIN, hardware))

    torch.testing.assert_close(fast, plain, atol=0.02, rtol=0.02)  # Additions come in any order.


@both_models
@pytest.mark.parametrize("hardware", [FIXED, GRAPHS], ids=str)
def test_a_warm_update_never_waits_and_draws_fresh_noise(model, hardware):
    _, steps, (rows, *_) = prepare(model, hardware)
    for _ in range(2):
        steps.run(rows, 0, stochastic=True)

    torch.cuda.set_sync_debug_mode("error")
    try:
        first, second = (steps.run(rows, 0, stochastic=True) for _ in range(2))
    finally:
        torch.cuda.set_sync_debug_mode("default")

    assert torch.allclose(first, second, atol=1e-4) == (model == ModelName.PAPER)  # It has none.


def test_several_tasks_train_at_once_on_one_card(small_data, tmp_path):
    options = ["--data", small_data, "--store", tmp_path, "--epochs", 3, "--json"]

    done = relnet("train", "--jobs", 2, "--cuda-graphs", *options)

    assert [row["task"] for row in json_lines(done)] == ["qa1", "qa2"]
    assert done.stderr.count("(cuda, float32, graphs)") == 2


@pytest.mark.parametrize("store", [FORMAT_1_STORE, RECURRENT_STORE])
def test_answers_on_a_gpu_equal_the_cpus(store):
    archive = open_store(str(store)).load("demo-where")

    on_cpu, on_gpu = (
        Predictor(archive, device).ask(STORY, "Where is Ada?", explain=True)
        for device in ("cpu", "cuda")
    )

    assert (on_gpu.answer, on_gpu.evidence[0].index) == (on_cpu.answer, on_cpu.evidence[0].index)
    assert on_gpu.score == pytest.approx(on_cpu.score, abs=1e-3)


@both_models
@pytest.mark.parametrize("graphs", [False, True])
@pytest.mark.parametrize("precision", [Precision.FLOAT32, Precision.BFLOAT16])
def test_a_model_trained_on_a_gpu_answers_without_one(tmp_path, precision, graphs, model):
    dataset = generate("demo-where", train=3_200, held_out=300)
    config = configured(model=model, epochs=10)
    hardware = choose_hardware(
        HardwareConfig(precision=precision, cuda_graphs=graphs), config.model
    )
    store = open_store(str(tmp_path))

    trained = fit(dataset, config, Fitting(hardware))
    record = store.add(make_archive("where", trained, dataset, config, hardware))
    store.promote(record)

    assert hardware.device.type == "cuda"
    assert record.metrics["test_accuracy"] >= 0.95
    options = ["--store", tmp_path, "--task", "where", "--context", STORY]
    done = relnet(
        "predict", *options, "--question", "Where is Bruno?", env={"CUDA_VISIBLE_DEVICES": ""}
    )
    assert done.stdout.startswith("harbour")

import pytest
import torch

from relnet.config import DeviceName, ModelName, Precision, TrainConfig
from relnet.data.generator import generate
from relnet.hardware import choose_hardware
from relnet.packing import make_archive
from relnet.store import open_store
from relnet.training import train
from tests import test_recurrent_net as recurrent
from tests.support import STORY, relnet
from tests.test_relation_net import make_batch, make_net, outputs_and_gradients

pytestmark = pytest.mark.cuda


def test_outputs_and_gradients_equal_the_cpus():
    net, (story, question) = make_net(), make_batch([3, 20, 1, 8])
    on_cpu = outputs_and_gradients(net, net(story, question))

    net.cuda()
    on_gpu = outputs_and_gradients(net, net(story.cuda(), question.cuda()).cpu())

    torch.testing.assert_close(on_gpu, on_cpu, check_device=False)


def test_the_recurrent_nets_outputs_and_gradients_equal_the_cpus():
    net, inputs = recurrent.make_net(), (*recurrent.make_batch([3, 9, 1]), recurrent.answers(3))
    on_cpu = recurrent.with_gradients(net(*inputs), list(net.parameters()))

    net.cuda()
    on_gpu = recurrent.with_gradients(
        net(*(part.cuda() for part in inputs)).cpu(), list(net.parameters())
    )

    torch.testing.assert_close(on_gpu, on_cpu, check_device=False)


@pytest.mark.parametrize("model", list(ModelName))
@pytest.mark.parametrize("precision", [Precision.FLOAT32, Precision.BFLOAT16])
def test_a_model_trained_on_a_gpu_answers_without_one(tmp_path, precision, model):
    hardware = choose_hardware(DeviceName.AUTO, precision)
    dataset = generate("demo-where", train=3_200, held_out=300)
    config = TrainConfig(model=model, epochs=10)
    store = open_store(str(tmp_path))

    trained = train(dataset, config, hardware)
    record = store.add(make_archive("where", trained, dataset, config, hardware))
    store.promote(record)

    assert hardware.device.type == "cuda"
    assert record.metrics["test_accuracy"] >= 0.95
    options = ["--store", tmp_path, "--task", "where", "--context", STORY]
    done = relnet(
        "predict", *options, "--question", "Where is Bruno?", env={"CUDA_VISIBLE_DEVICES": ""}
    )
    assert done.stdout.startswith("harbour")

"""What a GPU would trip over, as far as a CPU can show it."""

import subprocess
import sys

import pytest
import torch
from torch import nn

from relnet.config import DeviceName
from relnet.errors import InputError
from relnet.networks.hardware import choose_device
from relnet.networks.paper.net import RelationNet, step_lstm


@pytest.fixture
def card_without_kernels(monkeypatch):
    def fail(*_, **__):
        raise torch.AcceleratorError("CUDA error: no kernel image is available\nFor debugging...")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)


def test_auto_passes_over_a_card_that_cannot_run_a_kernel(card_without_kernels, caplog):
    assert choose_device(DeviceName.AUTO).type == "cpu"
    assert "using the CPU" in caplog.text
    assert "(CUDA error: no kernel image is available)" in caplog.text


def test_cuda_on_such_a_card_is_bad_input(card_without_kernels):
    with pytest.raises(InputError, match=r"no kernel image.*or use --device cpu"):
        choose_device(DeviceName.CUDA)


_TRITON_ON_THE_CPU = """
import sys, torch
from torch._native import registry
from torch._native.ops.bmm_outer_product.triton_impl import _is_outer_product
from relnet.config import DeviceName
from relnet.networks import hardware, torch_settings
from tests.helpers.recurrent_nets import answers, make_batch, make_net

def compile_kernel(*_):
    raise RuntimeError("no compiler")

def backward():
    try:
        make_net()(*make_batch([3, 9]), answers(2)).sum().backward()
    except RuntimeError as error:
        return str(error)
    return "ran"

registry.register_op_override("triton", "aten", "bmm", "CPU", _is_outer_product, compile_kernel)
registry._register_all_overrides()
hardware._why_no_cuda = lambda: None
for start in (torch_settings.tune_process, lambda: hardware.choose_device(DeviceName.CUDA)):
    torch.backends.python_native.triton.enabled = True
    print(backward())
    start()
    print(backward())
"""


def test_no_product_goes_to_triton_in_a_job_or_once_a_gpu_is_chosen():
    """torch's own rule for CUDA is registered for the CPU, with a kernel that cannot be built."""
    command = [sys.executable, "-c", _TRITON_ON_THE_CPU]

    done = subprocess.run(command, capture_output=True, text=True)

    assert done.stdout.splitlines() == ["no compiler", "ran"] * 2, done.stderr


def test_an_lstm_run_a_cell_at_a_time_gives_the_same_states_and_gradients():
    rnn, inputs = nn.LSTM(5, 7, 2, batch_first=True).double(), torch.randn(3, 4, 5).double()

    stepped, whole = (
        (states, *torch.autograd.grad(states.square().sum(), list(rnn.parameters())))
        for states in (step_lstm(rnn, inputs), rnn(inputs)[0])
    )

    torch.testing.assert_close(stepped, whole)


def test_off_the_cpu_the_papers_lstms_stay_away_from_cudnn():
    net, calls = RelationNet(9, 3).to("meta"), []
    for rnn in (net.story_rnn, net.question_rnn):
        rnn.register_forward_pre_hook(lambda *call: calls.append(call))
    story = torch.ones(2, 3, 4, dtype=torch.int64, device="meta")

    assert net._last_states(net.story_rnn, story[0]).shape == (3, 32)
    assert calls == []

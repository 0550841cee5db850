"""Choosing the device and the number type to train in."""

import logging
from dataclasses import dataclass

import torch

from relnet.config import DeviceName, HardwareConfig, ModelConfig, Precision
from relnet.errors import InputError
from relnet.networks.torch_settings import disable_triton

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype  # Of the large matrix products. Weights and sums are always float32.
    fixed_shapes: bool = False  # Pad batches to a few shapes, and never wait inside an update.
    cuda_graphs: bool = False  # Replay those updates. It needs fixed shapes.

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def __str__(self) -> str:
        extra = ", graphs" if self.cuda_graphs else ", fixed shapes" if self.fixed_shapes else ""
        return f"{self.device.type}, {str(self.dtype).removeprefix('torch.')}{extra}"


def choose_device(device: DeviceName) -> torch.device:
    """`auto` takes a GPU only if a kernel runs on it, and warns of one that it passes over."""
    if device == DeviceName.CPU:
        return torch.device("cpu")
    if (why := _why_no_cuda()) is None:
        disable_triton()
        return torch.device("cuda")
    if device == DeviceName.CUDA:
        raise InputError(f"--device cuda: {why}, or use --device cpu")
    if torch.cuda.is_available():
        logger.warning("warning: using the CPU, since %s", why)
    return torch.device("cpu")


def choose_hardware(config: HardwareConfig, model: ModelConfig) -> Hardware:
    chosen = choose_device(config.device)
    use_cuda = chosen.type == "cuda"
    if config.cuda_graphs and not use_cuda:
        why = "leave out --device cpu" if config.device == DeviceName.CPU else _why_no_cuda()
        raise InputError(f"--cuda-graphs needs a GPU: {why}, or train without graphs")
    # Emulated bfloat16 is many times slower than float32. On a GPU its gain is unmeasured.
    pays = model.is_compute_bound and not use_cuda and _cpu_has_bfloat16()
    choices = {Precision.AUTO: pays, Precision.FLOAT32: False, Precision.BFLOAT16: True}
    dtype = torch.bfloat16 if choices[config.precision] else torch.float32
    return Hardware(chosen, dtype, config.fixed_shapes or config.cuda_graphs, config.cuda_graphs)


def _cpu_has_bfloat16() -> bool:
    # Processors with AMX have these instructions too.
    return bool(torch.cpu._is_avx512_bf16_supported())


def _why_no_cuda() -> str | None:
    if torch.cuda.is_available():
        return _why_no_kernel()
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA; install a CUDA build"
    return "no GPU is visible; check the driver, CUDA_VISIBLE_DEVICES and the container's runtime"


def _why_no_kernel() -> str | None:
    """torch calls a card available even if it has no kernels for it, or the card has no room."""
    try:
        ones = torch.ones(2, 2, device="cuda")
        (ones @ ones).sum().item()
    except Exception as error:  # Its type depends on which of CUDA's libraries fails first.
        cause = str(error).partition("\n")[0]
        return (
            f"torch {torch.__version__} cannot run on this GPU ({cause}); "
            "free the card, or install a build of torch for it and its driver"
        )
    return None

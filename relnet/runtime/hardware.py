"""Choosing the device and the number type to train in."""

from dataclasses import dataclass

import torch

from relnet.config import DeviceName, HardwareConfig, ModelConfig, Precision
from relnet.errors import InputError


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
    use_cuda = device != DeviceName.CPU and torch.cuda.is_available()
    if device == DeviceName.CUDA and not use_cuda:
        raise InputError(f"--device cuda: {_why_no_cuda()}, or use --device cpu")
    return torch.device("cuda" if use_cuda else "cpu")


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


def _why_no_cuda() -> str:
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA; install a CUDA build"
    return "no GPU is visible; check the driver, CUDA_VISIBLE_DEVICES and the container's runtime"

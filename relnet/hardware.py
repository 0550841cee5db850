"""Choosing the device and the number type to train in."""

from dataclasses import dataclass

import torch

from relnet.config import DeviceName, ModelName, Precision
from relnet.errors import InputError


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype  # Of the large matrix products. Weights and sums are always float32.

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def __str__(self) -> str:
        return f"{self.device.type}, {str(self.dtype).removeprefix('torch.')}"


def choose_hardware(
    device: DeviceName, precision: Precision, model: ModelName = ModelName.PAPER
) -> Hardware:
    use_cuda = device != DeviceName.CPU and torch.cuda.is_available()
    if device == DeviceName.CUDA and not use_cuda:
        raise InputError(f"--device cuda: {_why_no_cuda()}, or use --device cpu")
    if precision == Precision.AUTO:
        # Emulated bfloat16 is many times slower than float32. On a GPU its gain is unmeasured.
        # Only the paper's model has products that are large enough to gain.
        use_bfloat16 = model == ModelName.PAPER and not use_cuda and _cpu_has_bfloat16()
    else:
        use_bfloat16 = precision == Precision.BFLOAT16
    return Hardware(
        torch.device("cuda" if use_cuda else "cpu"),
        torch.bfloat16 if use_bfloat16 else torch.float32,
    )


def _cpu_has_bfloat16() -> bool:
    # Processors with AMX have these instructions too.
    return bool(torch.cpu._is_avx512_bf16_supported())


def _why_no_cuda() -> str:
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA; install a CUDA build"
    return "no GPU is visible; check the driver, CUDA_VISIBLE_DEVICES and the container's runtime"
